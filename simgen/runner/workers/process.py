"""A clip in a process of its own, so that a crash costs that clip alone.

It is a fresh interpreter and not a ``multiprocessing`` child, which would run the caller's script again.
"""

import errno
import os
import signal
import socket
import subprocess
import sys
import zlib
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Pipe
from pathlib import Path

from simgen.errors import SimgenError
from simgen.formatting import duration_text
from simgen.runner.locks import local_lock_path

WATCH_EVERY_S = 0.1
PATIENCE_S = 7200.0
"""For one step in the built-in world. The largest rig that fits a machine takes minutes."""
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


class DiskFullError(SimgenError):
    """There is no room for a clip, or for the rest of one."""


class GpuError(SimgenError):
    """A GPU has failed its self-check."""


@dataclass(frozen=True)
class Order:
    """What a machine needs to make a clip. The ``Job`` stays pickled, so that only the worker imports the worlds."""

    job: bytes
    log: Path
    patience_s: float
    """A worker that reports nothing for this long has hung."""
    gpu: str | None = None
    """The worker's ``CUDA_VISIBLE_DEVICES``, if it is to use a GPU."""

    @property
    def place(self) -> str:
        """As seen by the machine that has it."""
        return socket.gethostname() + ("" if self.gpu is None else f" GPU {self.gpu}")


@dataclass(frozen=True)
class Report:
    where: str = ""
    """The machine, and any GPU; empty until one has started on the clip."""
    done: float = 0.0
    events: int | None = None
    """Set in the last report, when the shard exists."""


Reports = Generator[Report, None, None]
"""Several a second. A failure raises ``SimgenError``, and closing it ends the work."""


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def python_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-X", "faulthandler", "-m", module]


def python_environment() -> dict[str, str]:
    """Lets a child import whatever this process can."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}


def run_in_process(order: Order) -> Reports:
    """Make a shard on this machine."""
    order.log.parent.mkdir(parents=True, exist_ok=True)
    place, gpu = order.place, {} if order.gpu is None else {"CUDA_VISIBLE_DEVICES": order.gpu}
    # One for each data set, so that a run which is suspended while it compiles holds up no other.
    compile_lock = local_lock_path(f"compile-{zlib.crc32(bytes(order.log.parent)):08x}")
    ours, theirs = Pipe()
    with theirs, order.log.open("ab") as output:
        process = subprocess.Popen(
            [*python_command("simgen.runner.workers.worker"), str(theirs.fileno()), compile_lock],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=python_environment() | _ONE_THREAD | gpu,
        )
    try:
        ours.send_bytes(order.job)
        message, silent_s = 0.0, 0.0
        while isinstance(message, float):
            yield Report(place, message)
            if ours.poll(WATCH_EVERY_S):
                message, silent_s = ours.recv(), 0.0
            elif (silent_s := silent_s + WATCH_EVERY_S) > order.patience_s:  # Time spent suspended does not count.
                raise SimgenError(f"it hung, with no step in {duration_text(order.patience_s)}")
    except (EOFError, ConnectionError):
        raise SimgenError(_cause_of_death(process.wait())) from None
    finally:
        process.kill()
        process.wait()
        ours.close()
    if isinstance(message, SimgenError):
        raise message
    yield Report(place, 1.0, message)


def run_trial(order: Order, gpu_name: str) -> Reports:
    """A ``Trial`` on this machine. Its reports say nothing, and any failure raises ``GpuError``."""
    try:
        with closing(run_in_process(order)) as reports:
            yield from (Report() for _ in reports)
    except DiskFullError:
        raise
    except SimgenError as error:
        raise GpuError(f"{gpu_name} failed its self-check: {error} (see {order.log})") from None


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, perhaps for want of memory; try fewer --workers"
    return f"its process ended with {f'status {status}' if status >= 0 else signal.strsignal(-status)}"
