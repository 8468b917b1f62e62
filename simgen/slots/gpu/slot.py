"""Having each GPU show that it agrees with the CPU. ``trial.py`` is what its worker then does."""

import pickle
import socket
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

from simgen.files.paths import cache_folder
from simgen.runner.job import Job, Trial
from simgen.runner.workers.process import PATIENCE_S, DiskFullError, GpuError, Order, run_trial
from simgen.slots.gpu.selection import Gpu


def check_gpu(job: Job, gpu: Gpu, is_stopped: Callable[[], bool] = lambda: False) -> None:
    """Raise ``GpuError`` unless a few steps of the job's clip come out right. Nothing is written to the data set."""
    log = cache_folder() / "self-checks" / f"{socket.gethostname()}-gpu{gpu.number}.log"
    order = Order(pickle.dumps(Trial(job)), log, PATIENCE_S, gpu.selector)
    try:
        with closing(run_trial(order, str(gpu))) as reports:
            for _ in reports:
                if is_stopped():
                    return
    except DiskFullError:
        raise DiskFullError(f"{cache_folder()}: no room for kernels; free some space, or set SIMGEN_CACHE") from None


def check_gpus(job: Job, gpus: Sequence[Gpu]) -> None:
    """All at once."""
    stop = Event()
    with ThreadPoolExecutor(len(gpus)) as pool:
        try:
            list(pool.map(lambda gpu: check_gpu(job, gpu, stop.is_set), gpus))
        except GpuError as error:
            others = "choose other --gpus, or " if len(gpus) > 1 else ""
            raise GpuError(f"{error}. No clip was made; {others}use --device cpu") from None
        finally:
            stop.set()
