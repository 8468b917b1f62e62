"""The code that runs inside a worker process. ``process.py`` starts it."""

import faulthandler
import gc
import pickle
import time
import traceback
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from simgen.child_process import POLL_S, send_progress
from simgen.errors import NO_ROOM, SimgenError, UnavailableError, WriteError
from simgen.runner.plan.cost import Cost
from simgen.runner.slot import DiskFullError, is_disk_full
from simgen.runner.workers.compile_lock import share_compile_lock
from simgen.runner.workers.first_use import compile_ahead
from simgen.runner.workers.process import WorkerCall


def work(call: WorkerCall, compile_lock: Path) -> object:
    """Make the call and return its result. A failure leaves its traceback in the log, and raises one line."""
    faulthandler.enable()
    sent_s = 0.0

    def on_progress(done: float, cost: Cost | None) -> None:
        nonlocal sent_s
        if time.monotonic() - sent_s > POLL_S or done == 1:
            send_progress((float(done), cost))
            sent_s = time.monotonic()

    try:
        with share_compile_lock(str(compile_lock)) as is_first:
            function, job = resolve_name(call.function), pickle.loads(call.job)
            gc.freeze()  # Else each full collection of garbage would walk through all that has been imported.
            if is_first:
                compile_ahead(job, str(compile_lock))
            return function(job, on_progress)
    except Exception as error:
        with suppress(OSError):  # The log is on the disk that may be full.
            traceback.print_exc()
        raise _plain_error(error) from None


def _plain_error(error: Exception) -> SimgenError:
    """Keep only the types that the runner acts on. Another may fail to unpickle, or import a whole world to do so."""
    if isinstance(error, WriteError) and error.errno in NO_ROOM:
        return DiskFullError(str(error))
    if is_disk_full(error):
        return DiskFullError()
    line = str(error).partition("\n")[0]
    if isinstance(error, UnavailableError):
        return UnavailableError(line)
    return SimgenError(line if isinstance(error, SimgenError) else f"{type(error).__name__}: {line}")
