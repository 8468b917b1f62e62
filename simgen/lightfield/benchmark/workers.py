"""Running a conversion's tasks side by side."""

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
_LEAST_TASKS_A_WORKER = 2
"""Starting a process takes about as long as converting a scene."""


@contextmanager
def in_order(
    function: Callable[..., Any],
    tasks: Sequence[tuple],
    workers: int | None,
    progress: bool,
    unit: str,
    title: str | None = None,
) -> Iterator[Iterable[Any]]:
    """What ``caught`` gives for each task, as the results come in. Leaving the block early stops the workers."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, not {workers}")
    room = min(joblib.cpu_count(), psutil.virtual_memory().available // _WORKER_MEMORY_BYTES)
    count = max(1, min(workers or min(room, len(tasks) // _LEAST_TASKS_A_WORKER), len(tasks)))
    parallel = joblib.Parallel(
        count, return_as="generator", batch_size=1, initializer=_end_with, initargs=(os.getpid(),)
    )
    try:
        with ExitStack() as stack:
            results = parallel(joblib.delayed(caught)(function, *task) for task in tasks)
            stack.callback(_close_quietly, results)
            hidden = None if progress and tasks else True
            yield stack.enter_context(tqdm(results, title, len(tasks), leave=not title, unit=unit, disable=hidden))
    except (BrokenExecutor, MemoryError):
        raise SimgenError(
            "a worker was killed or ran out of memory; finished work is kept, so run again, with fewer --workers"
        ) from None


def caught(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the ``SimgenError`` that was raised, so that one bad source does not stop the others."""
    try:
        return function(*arguments)
    except WriteError:
        raise  # The next task would find the disk full too.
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
    with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that it cancels.
        results.close()


def _end_with(parent: int) -> None:
    """A worker would outlive a killed conversion, and go on writing."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
