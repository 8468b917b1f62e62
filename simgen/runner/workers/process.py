"""Run one job in a worker process on this machine, so that a crash costs only that job."""

import signal
import socket
import zlib
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from simgen.child_process import ChildCrashError, ChildProcess, ChildTimeoutError
from simgen.errors import SimgenError
from simgen.files.paths import local_lock_path
from simgen.formatting import duration_text
from simgen.runner.slot import JobProgress

# Each of these libraries would otherwise start a thread for every core, in every worker.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
        "BLOSC_NTHREADS",
    ),
    "1",
)


@dataclass(frozen=True)
class WorkerCall:
    """Everything that a machine needs to start a worker."""

    function: str
    """As for ``Slot.run``."""
    job: bytes
    """The ``Job`` stays pickled on its way, so that only the worker imports its world."""
    log: Path
    timeout_s: float
    """A worker that takes no step for this long has hung."""


class Finished(NamedTuple):
    result: Any


Reports = Generator[JobProgress | Finished, None, None]
"""Several reports a second, and then the result. A failure raises ``SimgenError``, and closing it ends the work."""


def run_worker(call: WorkerCall, environment: Mapping[str, str] | None = None, where: str = "") -> Reports:
    """Start a worker with these extra environment variables, and follow it. ``where`` is by default the host's name."""
    call.log.parent.mkdir(parents=True, exist_ok=True)
    where = where or socket.gethostname()
    # There is one lock for each data set, so that a run which is suspended while it compiles holds up no other.
    compile_lock = local_lock_path(f"compile-{zlib.crc32(bytes(call.log.parent)):08x}")
    with ChildProcess(
        "simgen.runner.workers.worker:work",
        call,
        compile_lock,
        log=call.log,
        environment={**_ONE_THREAD, **(environment or {})},
        joins_group=True,
    ) as worker:
        try:
            for progress in worker.watch(call.timeout_s):
                yield JobProgress(where, *(progress or ()))
        except ChildTimeoutError:
            raise SimgenError(f"it hung, with no step in {duration_text(call.timeout_s)}") from None
        except ChildCrashError as crash:
            raise SimgenError(_cause_of_death(crash.status)) from None
    yield Finished(worker.result)


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, perhaps for want of memory; try fewer --workers"
    return f"its process ended with {f'status {status}' if status >= 0 else signal.strsignal(-status)}"
