"""Compile each kernel only once, however many workers start with an empty cache, and time the compiler."""

import fcntl
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from numba.core import event

from simgen.compute.jit import KERNEL_EVENT

_TIMER = event.TimingListener()


def byte_of(kernel: str) -> int:
    """The byte of the lock file that stands for the kernel of this name."""
    return zlib.crc32(kernel.encode())


class _KernelLocks(event.Listener):
    """These are no leases, as folders have: they are for one machine, and the system frees a killed worker's."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def on_start(self, started: event.Event) -> None:
        self._set(fcntl.LOCK_EX, started.data)

    def on_end(self, ended: event.Event) -> None:
        self._set(fcntl.LOCK_UN, ended.data)

    def _set(self, operation: int, kernel: str) -> None:
        with suppress(OSError):
            fcntl.lockf(self._descriptor, operation, 1, byte_of(kernel))


@contextmanager
def share_compile_lock(lock_path: str) -> Iterator[bool]:
    """Let only one of the processes that name this file work on a kernel. The others then find it in the cache.

    Of the processes that are in this block at the same time, the first gets True.
    """
    with ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:compiler_lock", _TIMER))
        is_first = False
        with suppress(OSError):  # Taking turns only saves work, so a disk without locks is no reason to fail.
            descriptor = os.open(lock_path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            stack.callback(os.close, descriptor)
            stack.enter_context(event.install_listener(KERNEL_EVENT, _KernelLocks(descriptor)))
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte_of("the first process"))
            is_first = True
        yield is_first


def compile_seconds() -> float:
    """Return how long this process has compiled under ``share_compile_lock``, or has waited for another to."""
    return _TIMER.duration if _TIMER.done else 0.0
