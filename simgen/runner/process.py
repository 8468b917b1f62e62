"""A clip in a process of its own, so that a crash costs that clip alone.

It is a fresh interpreter and not a ``multiprocessing`` child, which would run the caller's script again.
"""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Pipe
from pathlib import Path

from simgen.errors import SimgenError

_WATCH_EVERY_S = 0.1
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


def run_in_process(job: object, log: Path, watch: Callable[[float], None]) -> int:
    """Make a ``Job``'s shard and return its number of events, or raise ``SimgenError``.

    ``watch`` gets the share done several times a second, and ends the process by raising.
    """
    log.parent.mkdir(parents=True, exist_ok=True)
    compile_lock = log.parent.parent / f"compile-{socket.gethostname()}.lock"
    ours, theirs = Pipe()
    worker = [sys.executable, "-P", "-X", "faulthandler", "-m", "simgen.runner.worker"]
    with theirs, log.open("wb") as output:
        process = subprocess.Popen(
            [*worker, str(theirs.fileno()), compile_lock],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    try:
        ours.send(job)
        message = 0.0
        while isinstance(message, float):
            watch(message)
            if ours.poll(_WATCH_EVERY_S):
                message = ours.recv()
    except (EOFError, ConnectionError):
        raise SimgenError(_cause_of_death(process.wait())) from None
    finally:
        process.kill()
        process.wait()
        ours.close()
    if isinstance(message, SimgenError):
        raise message
    return message


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, perhaps for want of memory; try fewer --workers"
    return f"its process ended with {f'status {status}' if status >= 0 else signal.strsignal(-status)}"
