"""Run a conversion's calls on a pool of joblib's processes, so that one bad source does not stop the others."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import joblib
import psutil
from tqdm import tqdm

from simgen.errors import InputError, SimgenError, WriteError

_WORKER_MEMORY_BYTES = 2_000_000_000
"""Enough for a ``.mat`` file of 9x9 views in double precision."""
_LEAST_CALLS_A_WORKER = 2
"""Starting a process takes about as long as converting a scene."""


@contextmanager
def parallel_map(
    function: Callable[..., Any],
    calls: Sequence[tuple],
    workers: int | None,
    progress: bool,
    unit: str,
    title: str | None = None,
) -> Iterator[Iterable[Any]]:
    """Yield an iterable of each call's result or ``SimgenError``, in order. Leaving the block stops the workers."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, not {workers}")
    room = min(joblib.cpu_count(), psutil.virtual_memory().available // _WORKER_MEMORY_BYTES)
    count = max(1, min(workers or min(room, len(calls) // _LEAST_CALLS_A_WORKER), len(calls)))
    parallel = joblib.Parallel(
        count, return_as="generator", batch_size=1, initializer=_exit_with_parent, initargs=(os.getpid(),)
    )
    try:
        with ExitStack() as stack:
            results = parallel(joblib.delayed(result_or_error)(function, *arguments) for arguments in calls)
            stack.callback(_close_quietly, results)
            hidden = None if progress and calls else True
            yield stack.enter_context(tqdm(results, title, len(calls), leave=not title, unit=unit, disable=hidden))
    except (BrokenExecutor, MemoryError):
        raise SimgenError(
            "a worker was killed or ran out of memory; finished work is kept, so run again, with fewer --workers"
        ) from None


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


def _close_quietly(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib warns of the calls that it cancels.
        results.close()


def _exit_with_parent(parent: int) -> None:
    """End this worker when its parent is killed. It would otherwise go on writing."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
