"""The interface between the runner and whatever makes its clips.

A ``Slot`` makes one clip at a time, and a ``SlotPool`` provides the slots of a run. The runner calls, in this order:

1. ``SlotPool.start``, while it plans, to get the slots.
2. ``Slot.check`` on each, before anything is written.
3. ``Slot.record`` for job after job, on one thread for each slot.
4. ``Slot.explain`` and ``Slot.recover``, after a job has failed.

``simgen.slots`` has the implementations.
"""

import errno
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from simgen.errors import SimgenError
from simgen.runner.job import Job
from simgen.runner.plan.cost import Cost
from simgen.scenario.settings import Settings
from simgen.worlds.interface import MapInfo, World


class StopRunError(SimgenError):
    """No further job should be started, and this one is not to blame. The jobs that are running may finish."""


class DiskFullError(StopRunError):
    """There is no room for a clip, or for the rest of one."""


class NodeLostError(SimgenError):
    """The machine that ran the job has gone. The job is run again, without using up one of its attempts."""


class JobCancelledError(Exception):
    """Raised by a progress callback to stop work that is no longer wanted."""


class JobProgress(NamedTuple):
    """How far a job has got."""

    where: str = ""
    """The machine and any device of it. It is empty until one has started on the job."""
    done: float = 0.0
    """The share of the clip, from 0 to 1."""
    cost: Cost | None = None


OnJobProgress = Callable[[JobProgress], object]
"""Called several times a second. If it raises, the slot must stop the work and let the error through."""

Wait = Callable[[float], bool]
"""Waits for so many seconds and returns False, or returns True as soon as the run has no more use for the slot."""


class Slot(ABC):
    """Something that makes one clip at a time. Only ``run`` has to be written."""

    name = "a worker"
    """As in "Going on without ...". It must be unique in the run if ``keeps_state`` is set."""
    kind = "worker"
    """As in "no ... is left"."""
    threads = 1
    keeps_state = False
    """Whether it keeps a map loaded, and can fail where its peers would not. Jobs are then routed with that in mind."""

    @abstractmethod
    def run(self, function: str, job: Job, log: Path, on_report: OnJobProgress) -> Any:
        """Call ``"module:function"`` with the job and a callback ``(done, cost)``, and return its result.

        The slot first fits the job to itself, such as by setting its threads. Any failure raises ``SimgenError``.
        """

    def record(self, job: Job, log: Path, on_report: OnJobProgress) -> int:
        """Write the job's shard, and return its number of events."""
        return self.run("simgen.runner.record:record_clip", job, log, on_report)

    def check(self, job: Job, on_report: OnJobProgress) -> None:  # noqa: B027
        """Raise ``SimgenError`` if the slot would give wrong data for jobs like this one. It writes no shard."""

    def explain(self, error: Exception) -> Exception:
        """Return the real cause of a job's failure: an ``UnavailableError`` if the slot itself has gone down."""
        return error

    def recover(self, wait: Wait) -> None:  # noqa: B027
        """Get ready for the next job after a failed one, or raise ``SimgenError`` to leave the run for good."""


@dataclass(frozen=True)
class SlotRequirements:
    """What a run needs of its slots."""

    settings: Settings
    maps: Sequence[MapInfo]
    folder: Path
    jobs: int
    workers: int | None
    """How many slots the user asked for."""


class PoolSummary(NamedTuple):
    """The words for a run's slots in its printed plan."""

    world: str
    """The world's name, and where it is drawn."""
    workers: str
    """Such as "8 workers of 2 threads"."""
    notes: Sequence[str] = ()


class Diagnosis(NamedTuple):
    """What ``simgen doctor`` found out about one slot."""

    rows: dict[str, str]
    fault: str | None


class SlotPool(ABC):
    """The slots of one kind that a run may use. Only ``start`` has to be written."""

    def __init__(self, world: World) -> None:
        self.world = world

    @abstractmethod
    def start(self, requirements: SlotRequirements) -> Sequence[Slot]:
        """Return at least one slot, or raise ``InputError`` if the requirements cannot be met. Nothing is written."""

    def describe(self, slots: Sequence[Slot]) -> PoolSummary:
        return PoolSummary(self.world.name, ", ".join(slot.name for slot in slots))

    def check(self, slots: Sequence[Slot], job: Job, *, quiet: bool) -> None:
        """Check all the slots at once. The first error cancels the checks that are still running."""
        on_each_slot(slots, lambda slot, on_report: slot.check(job, on_report))

    def diagnose(self) -> Iterator[Diagnosis]:
        """Test each slot thoroughly, for ``simgen doctor``."""
        return iter(())


def on_each_slot(slots: Sequence[Slot], work: Callable[[Slot, OnJobProgress], object]) -> None:
    """Do ``work`` on all slots at once. The first error, or Ctrl-C, cancels the rest through their callback."""
    ended = threading.Event()
    with ThreadPoolExecutor(len(slots)) as threads:
        try:
            for done in as_completed([threads.submit(work, slot, cancel_when(ended.is_set)) for slot in slots]):
                done.result()
        finally:
            ended.set()


def cancel_when(condition: Callable[[], bool]) -> OnJobProgress:
    """Make a progress callback that cancels the work once the condition holds."""

    def on_report(_: JobProgress) -> None:
        if condition():
            raise JobCancelledError

    return on_report


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
