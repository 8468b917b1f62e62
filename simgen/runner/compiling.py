"""Compiling each kernel once, however many workers start with a cold cache."""

from contextlib import AbstractContextManager, suppress

from filelock import FileLock
from numba.core import event


class _Turns(event.Listener):
    def __init__(self, path: str) -> None:
        self._lock = FileLock(path)

    def on_start(self, _: event.Event) -> None:
        with suppress(OSError):  # Taking turns only saves work, so a disk without locks is no reason to fail.
            self._lock.acquire()

    def on_end(self, _: event.Event) -> None:
        self._lock.release()


def take_turns(lock_path: str) -> AbstractContextManager[object]:
    """Extend numba's compiler lock to all processes that name this file.

    numba looks in its cache only after taking that lock, so a worker that had to wait finds the kernel there.
    """
    return event.install_listener("numba:compiler_lock", _Turns(lock_path))
