"""Running a conversion's tasks side by side, in a folder that no other conversion is using."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import joblib
import psutil
from tqdm import tqdm

from simgen.dataset import layout
from simgen.errors import InputError, SimgenError

_WORKER_MEMORY_BYTES = 2_000_000_000
"""Enough for a ``.mat`` file of 9x9 views in double precision."""
_LEAST_TASKS_A_WORKER = 2
"""Starting a process takes about as long as converting a scene."""


@contextmanager
def claimed(root: Path) -> Iterator[Path]:
    """Hold the folder, and yield an empty place to stage files in. A new folder that stays empty is removed."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root}: is a file, but --out needs a folder")
    is_new, work = not root.exists(), layout.work_folder(root)
    staging, lock = work / "converting", filelock.FileLock(work / "converting.lock")
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise SimgenError(f"{root}: another `simgen convert` is writing there; wait for it to finish") from None
    try:
        shutil.rmtree(staging, ignore_errors=True)
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new and list(root.iterdir()) == [work]:
            with suppress(OSError):
                shutil.rmtree(root)
        lock.release()


def in_order(
    function: Callable[..., Any], tasks: Sequence[tuple], workers: int | None, progress: bool, unit: str
) -> Iterator[Any]:
    """Each task's result, or the ``SimgenError`` that it raised, so that one bad source does not stop the others."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, not {workers}")
    room = min(joblib.cpu_count(), psutil.virtual_memory().available // _WORKER_MEMORY_BYTES)
    count = max(1, min(workers or min(room, len(tasks) // _LEAST_TASKS_A_WORKER), len(tasks)))
    parallel = joblib.Parallel(
        count, return_as="generator", batch_size=1, initializer=_end_with, initargs=(os.getpid(),)
    )
    try:
        results = parallel(joblib.delayed(_caught)(function, *task) for task in tasks)
        yield from tqdm(results, total=len(tasks), unit=unit, disable=None if progress and tasks else True)
    except (BrokenExecutor, MemoryError):
        raise SimgenError(
            "a worker was killed or ran out of memory; finished work is kept, so run again, with fewer --workers"
        ) from None


def raise_first(failures: list[SimgenError], total: int, unit: str) -> None:
    if failures:
        others = f" ({len(failures)} of {total} {unit}s failed; the rest are kept)" if total > 1 else ""
        raise type(failures[0])(f"{failures[0]}{others}")


def _end_with(parent: int) -> None:
    """A worker would outlive a killed conversion, and go on writing."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _caught(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except SimgenError as error:
        return error.with_traceback(None)
