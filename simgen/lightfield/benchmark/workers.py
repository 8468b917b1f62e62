"""Run a conversion's calls in child processes, so that one bad source does not stop the others."""

import os
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from queue import SimpleQueue
from typing import Any, Self

import psutil
from tqdm import tqdm

from simgen import machine
from simgen.child_process import ChildCrashError, ChildProcess
from simgen.errors import InputError, SimgenError, WriteError

_WORKER_MEMORY_BYTES = 2_000_000_000
"""Enough for a ``.mat`` file of 9x9 views in double precision."""
_MIN_CALLS_PER_WORKER = 2
"""Starting a process takes about as long as converting a scene."""
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class WorkerPool:
    """Up to ``workers`` child processes, by default as many as fit. They start when needed, and end with the block."""

    def __init__(self, workers: int | None, progress: bool) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"--workers must be 1 or more, not {workers}")
        self.workers, self.progress = workers, progress
        self._idle: SimpleQueue[ChildProcess] = SimpleQueue()
        self._children, self._threads_and_bars = ExitStack(), ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._children.close()  # First, since the threads wait for them.
        self._threads_and_bars.close()
        if isinstance(error, MemoryError) or (isinstance(error, ChildCrashError) and error.status < 0):
            raise SimgenError(
                "a worker was killed or ran out of memory; finished work is kept, so run again, with fewer --workers"
            ) from None

    def map(self, function: Callable[..., Any], calls: Sequence[tuple], unit: str, title: str = "") -> Iterable[Any]:
        """Yield each call's result or ``SimgenError``, in order. With one worker, no child process starts."""
        count = min(self.workers or _default_workers(len(calls)), len(calls))
        results: Iterable[Any] = (result_or_error(function, *arguments) for arguments in calls)
        if count > 1:
            self._start_children(count)
            threads = ThreadPoolExecutor(count)
            self._threads_and_bars.callback(threads.shutdown, cancel_futures=True)
            results = threads.map(partial(self._call_in_child, function), calls)
        bar = tqdm(results, title, len(calls), not title, unit=unit, disable=None if self.progress and calls else True)
        return self._threads_and_bars.enter_context(bar)

    def _start_children(self, count: int) -> None:
        # Each library would otherwise start a thread for every core, in every worker.
        environment = {name: os.environ.get(name, str(max(machine.cores() // count, 1))) for name in _THREAD_LIMITS}
        while self._idle.qsize() < count:
            child = ChildProcess("simgen.child_process:serve_calls", environment=environment, joins_group=True)
            self._idle.put(self._children.enter_context(child))

    def _call_in_child(self, function: Callable[..., Any], arguments: tuple) -> Any:
        child = self._idle.get()
        try:
            result, error = child.call(f"{__name__}:_outcome", function, *arguments)
        finally:
            self._idle.put(child)
        if error:
            raise error
        return result


def _default_workers(calls: int) -> int:
    if (worthwhile := calls // _MIN_CALLS_PER_WORKER) < 2:
        return 1
    return min(worthwhile, machine.cores(), psutil.virtual_memory().available // _WORKER_MEMORY_BYTES)


def _outcome(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Exception | None]:
    """Return a call's result, or its unexpected exception. If raised, that would reach the parent only as text."""
    try:
        return result_or_error(function, *arguments), None
    except Exception as error:
        error.add_note(traceback.format_exc())
        return None, error


def result_or_error(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call the function, and return its result or the ``SimgenError`` that it raised."""
    try:
        return function(*arguments)
    except WriteError:
        raise  # The next call would find the disk full too.
    except SimgenError as error:
        return error.with_traceback(None)


def raise_first(failures: Sequence[SimgenError], total: int, unit: str, note: Callable[[str], None]) -> None:
    """Raise the first failure, if any. The others go to ``note``, unless all failed, as they do for a wrong option."""
    if not failures:
        return
    kept = "; the rest are kept" if total > len(failures) else ""
    for error in failures[1:] if kept else ():
        note(f"also failed: {error}")
    others = f" ({len(failures)} of {total} {unit}s failed{kept})" if total > 1 else ""
    raise type(failures[0])(f"{failures[0]}{others}")
