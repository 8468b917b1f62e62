"""The process that makes one clip: ``python -m simgen.runner.workers.worker DESCRIPTOR COMPILE_LOCK``.

It reads a ``Job`` or a ``Trial`` from the socket, and sends back shares done (float) and then its number of events
(int) or an error.
"""

import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from simgen.errors import NO_ROOM, SimgenError, WriteError
from simgen.runner.workers.process import DiskFullError, is_disk_full
from simgen.worlds.carla.errors import ServerError

_REPORT_EVERY_S = 0.1
_NO_GPU_MEMORY = "CUDA_ERROR_OUT_OF_MEMORY"


def main(descriptor: int, compile_lock: str) -> None:
    parent = Connection(descriptor)
    pickled = parent.recv_bytes()
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    try:
        parent.send(_work(pickled, parent, compile_lock))
    except Exception as error:
        with suppress(OSError):  # The log is on the disk that may be full.
            traceback.print_exc()
        parent.send(_portable(error))


def _work(pickled: bytes, parent: Connection, compile_lock: str) -> int:
    # Imported only now, so that even a worker that is starting up dies with its parent.
    from simgen.runner.compiling import take_turns
    from simgen.runner.job import Trial
    from simgen.runner.record import record_clip
    from simgen.slots.gpu.self_check import compare_devices

    reported_s = 0.0

    def report(done: float, cost: object) -> None:
        nonlocal reported_s
        if time.monotonic() - reported_s > _REPORT_EVERY_S or done == 1:
            parent.send(float(done))
            reported_s = time.monotonic()

    with take_turns(compile_lock):
        job = pickle.loads(pickled)
        return compare_devices(job.job, report) if isinstance(job, Trial) else record_clip(job, report)


def _die_with(parent: Connection) -> None:
    parent.poll(None)  # Nothing more is sent, so this returns when the other end closes.
    os._exit(1)


def _portable(error: Exception) -> SimgenError:
    if isinstance(error, WriteError) and error.errno in NO_ROOM:
        return DiskFullError(str(error))
    if is_disk_full(error):
        return DiskFullError()
    if _NO_GPU_MEMORY in str(error):
        return SimgenError(
            "the GPU ran out of memory; end other programs on it, or reduce rig.rows, rig.cols, rig.width or rig.height"
        )
    line = str(error).partition("\n")[0]
    if isinstance(error, ServerError):
        return ServerError(line)
    return SimgenError(line if isinstance(error, SimgenError) else f"{type(error).__name__}: {line}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
