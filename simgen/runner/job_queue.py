"""Decide which job a free slot gets next, and when a job or a whole map is given up."""

import threading
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from simgen.runner.job import Job
from simgen.runner.slot import Slot

_ATTEMPTS = 3
_MAX_LOST_NODES = 10
"""For one job. They are counted apart from its attempts, since they are seldom its fault."""
_FATAL_JOBS_PER_MAP = 2
"""A map is given up when this many of its jobs have brought a slot down on their last attempt."""
_RETRY_CLAIM_S = 0.5


@dataclass(eq=False)
class QueueEntry:
    """A job, with the record of its attempts."""

    job: Job
    failures: int = 0
    lost_nodes: int = 0
    failed_on: set[Slot] = field(default_factory=set)
    not_before_s: float = 0.0

    @property
    def has_attempts_left(self) -> bool:
        return self.failures < _ATTEMPTS and self.lost_nodes < _MAX_LOST_NODES


class JobQueue:
    """The jobs of a run. It is thread-safe. An entry that is taken comes back by ``finish``, ``defer`` or ``fail``."""

    def __init__(self, jobs: Iterable[Job], slots: Iterable[Slot]) -> None:
        self._waiting = [QueueEntry(job) for job in jobs]
        self._taken: set[QueueEntry] = set()
        self._closed = False
        self._changed = threading.Condition()
        self._loaded_maps: dict[Slot, str | None] = dict.fromkeys(slot for slot in slots if slot.keeps_state)
        """For each slot that keeps state and is in service."""
        # Both of these count by map, since that map's last success.
        self._lost_slots: Counter[str] = Counter()
        self._fatal_jobs: Counter[str] = Counter()

    def take(self, slot: Slot) -> QueueEntry | None:
        """Wait for the slot's next job. None means that there will be no more."""
        with self._changed:
            while not self._is_over():
                if ready := [entry for entry in self._waiting if self._is_ready(entry, slot)]:
                    entry = min(ready, key=lambda entry: self._rank(entry, slot))
                    self._waiting.remove(entry)
                    self._taken.add(entry)
                    if slot.keeps_state:
                        self._loaded_maps[slot] = entry.job.clip.map
                    return entry
                self._changed.wait(_RETRY_CLAIM_S)
            return None

    def finish(self, entry: QueueEntry, *, made: bool) -> None:
        """Take back a job that needs no further attempt. ``made`` says that this run wrote its shard."""
        with self._changed:
            if made:
                del self._lost_slots[entry.job.clip.map], self._fatal_jobs[entry.job.clip.map]
            self._take_back(entry, again=False)

    def defer(self, entry: QueueEntry) -> None:
        """Offer the job again shortly. Another run has its clip, and may yet fail or die."""
        with self._changed:
            entry.not_before_s = time.monotonic() + _RETRY_CLAIM_S
            self._take_back(entry, again=True)

    def fail(self, entry: QueueEntry, *, lost_slot: bool) -> list[Job]:
        """Take back a job whose failure has been counted in its entry. Returns the jobs given up with its map."""
        name = entry.job.clip.map
        with self._changed:
            self._lost_slots[name] += lost_slot
            self._fatal_jobs[name] += lost_slot and not entry.has_attempts_left
            self._take_back(entry, again=entry.has_attempts_left)
            if self._fatal_jobs[name] < _FATAL_JOBS_PER_MAP:
                return []
            dropped = [other.job for other in self._waiting if other.job.clip.map == name]
            self._waiting = [other for other in self._waiting if other.job.clip.map != name]
            return dropped

    def set_in_service(self, slot: Slot, in_service: bool) -> None:
        """Say whether a slot can take jobs, so that none is kept back for one that cannot."""
        with self._changed:
            self._loaded_maps.pop(slot, None)
            if in_service and slot.keeps_state:
                self._loaded_maps[slot] = None
            self._changed.notify_all()

    def close(self) -> None:
        """Hand out no more jobs."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def wait_until_over(self, timeout_s: float) -> bool:
        """Wait until the queue is closed or all its jobs are finished, and return whether that has happened."""
        with self._changed:
            return self._changed.wait_for(self._is_over, timeout_s)

    def clip_names(self) -> list[str]:
        """Name the clips that are waiting or being made."""
        with self._changed:
            return [entry.job.clip.name for entry in (*self._taken, *(() if self._closed else self._waiting))]

    def _is_over(self) -> bool:
        return self._closed or not (self._waiting or self._taken)

    def _is_ready(self, entry: QueueEntry, slot: Slot) -> bool:
        """Among slots that keep state, a job goes back to one that has failed it only after failing on all."""
        untried = self._loaded_maps.keys() - entry.failed_on
        return entry.not_before_s <= time.monotonic() and (not untried or slot in untried)

    def _rank(self, entry: QueueEntry, slot: Slot) -> tuple[bool, int, int]:
        """Give the sort key of a waiting job. Lower goes first, and equals go in the plan's order.

        A map that has brought a slot down waits until the others are made, in case no slot ever comes back. Its jobs
        are then tried to the end one by one, so that a bad map is found out quickly.
        """
        name = entry.job.clip.map
        if self._lost_slots[name]:
            return True, -entry.failures, 0
        # The slot's own map is best, then one that no slot has loaded, and last another slot's.
        affinity = 0 if self._loaded_maps.get(slot) == name else 2 if name in self._loaded_maps.values() else 1
        return False, entry.failures, affinity

    def _take_back(self, entry: QueueEntry, *, again: bool) -> None:
        self._taken.remove(entry)
        if again:
            self._waiting.append(entry)
        self._changed.notify_all()
