"""Which clip a free worker makes next, and when a clip or a map is given up."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from simgen.runner.job import Job

ATTEMPTS = 3
_MOST_LOST_NODES = 10
"""For one clip. They are seldom its fault."""
_DEADLY_CLIPS_A_MAP = 2
_RETRY_CLAIM_S = 0.5


@dataclass(eq=False)
class Task:
    job: Job
    failures: int = 0
    lost_nodes: int = 0
    failed_on: set[str | None] = field(default_factory=set)
    """Servers, by address."""
    not_before_s: float = 0.0

    @property
    def has_attempts_left(self) -> bool:
        return self.failures < ATTEMPTS and self.lost_nodes < _MOST_LOST_NODES


class Backlog:
    """Safe to call from several threads. A task that is taken must come back by ``finish``, ``defer`` or ``fail``.

    A server is named by its address, and a worker that has none by None.
    """

    def __init__(self, jobs: Iterable[Job], servers: Collection[str] = ()) -> None:
        self._waiting = [Task(job) for job in jobs]
        self._taken: set[Task] = set()
        self._closed = False
        self._changed = threading.Condition()
        self._loaded: dict[str | None, str | None] = dict.fromkeys(servers)
        """The map of each server that is in service."""
        self._lost_servers: Counter[str] = Counter()
        self._deadly_clips: Counter[str] = Counter()
        """Both by map, since its last success."""

    def take(self, server: str | None = None) -> Task | None:
        """Wait for a task. None means that there will be no more."""
        with self._changed:
            while not self._is_over():
                if ready := [task for task in self._waiting if self._is_ready(task, server)]:
                    task = min(ready, key=lambda task: self._rank(task, server))
                    self._waiting.remove(task)
                    self._taken.add(task)
                    if server:
                        self._loaded[server] = task.job.clip.map
                    return task
                self._changed.wait(_RETRY_CLAIM_S)
            return None

    def finish(self, task: Task, *, made: bool) -> None:
        with self._changed:
            if made:
                del self._lost_servers[task.job.clip.map], self._deadly_clips[task.job.clip.map]
            self._hand_back(task, again=False)

    def defer(self, task: Task) -> None:
        """Another run has the clip, and may yet fail or die."""
        with self._changed:
            task.not_before_s = time.monotonic() + _RETRY_CLAIM_S
            self._hand_back(task, again=True)

    def fail(self, task: Task, *, lost_server: bool) -> list[Job]:
        """Take back a task whose failure has been counted. Returns the clips that are given up with its map."""
        name = task.job.clip.map
        with self._changed:
            self._lost_servers[name] += lost_server
            self._deadly_clips[name] += lost_server and not task.has_attempts_left
            self._hand_back(task, again=task.has_attempts_left)
            if self._deadly_clips[name] < _DEADLY_CLIPS_A_MAP:
                return []
            dropped = [task.job for task in self._waiting if task.job.clip.map == name]
            self._waiting = [task for task in self._waiting if task.job.clip.map != name]
            return dropped

    def set_in_service(self, server: str, in_service: bool) -> None:
        with self._changed:
            self._loaded.pop(server, None)
            self._loaded |= {server: None} if in_service else {}
            self._changed.notify_all()

    def close(self) -> None:
        """Hand out no more."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def wait_until_over(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(self._is_over, timeout_s)

    def clip_names(self) -> list[str]:
        """Of the clips that are waiting or being made."""
        with self._changed:
            return [task.job.clip.name for task in (*self._taken, *(() if self._closed else self._waiting))]

    def _is_over(self) -> bool:
        return self._closed or not (self._waiting or self._taken)

    def _is_ready(self, task: Task, server: str | None) -> bool:
        """A clip goes back to a server that failed it only if it has failed on all."""
        untried = self._loaded.keys() - task.failed_on
        return task.not_before_s <= time.monotonic() and (not untried or server in untried)

    def _rank(self, task: Task, server: str | None) -> tuple[bool, int, int]:
        """Lower goes first, and equals go in the plan's order.

        A map that has cost a server waits until the others are made, in case no server ever comes back. Its clips are
        then tried to the end one by one, so that a bad map is found out quickly.
        """
        name = task.job.clip.map
        if self._lost_servers[name]:
            return True, -task.failures, 0
        distance = 0 if self._loaded.get(server) == name else 2 if name in self._loaded.values() else 1
        return False, task.failures, distance

    def _hand_back(self, task: Task, *, again: bool) -> None:
        self._taken.remove(task)
        if again:
            self._waiting.append(task)
        self._changed.notify_all()
