"""Compile each kernel only once, however many workers start with an empty cache, and time the compiler."""

from contextlib import AbstractContextManager, suppress

from filelock import FileLock
from numba.core import event

_TIMER = event.TimingListener()


class _SharedLock(event.Listener):
    def __init__(self, path: str) -> None:
        # This is no lease, as folders have: it is for one machine, and the system frees it when a worker is killed.
        self._lock = FileLock(path)

    def on_start(self, started: event.Event) -> None:
        _TIMER.on_start(started)
        with suppress(OSError):  # Taking turns only saves work, so a disk without locks is no reason to fail.
            self._lock.acquire()

    def on_end(self, ended: event.Event) -> None:
        self._lock.release()
        _TIMER.on_end(ended)


def share_compile_lock(lock_path: str) -> AbstractContextManager[object]:
    """Extend numba's compiler lock to all processes that name this file.

    numba looks in its cache only after taking that lock, so a worker that had to wait finds the kernel there.
    """
    return event.install_listener("numba:compiler_lock", _SharedLock(lock_path))


def compile_seconds() -> float:
    """Return how long this process has compiled under ``share_compile_lock``, or has waited for another to."""
    return _TIMER.duration if _TIMER.done else 0.0
