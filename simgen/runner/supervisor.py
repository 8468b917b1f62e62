"""Many clips on one machine. Each of joblib's threads claims a clip and watches the process that makes it."""

import threading
import time
from dataclasses import dataclass, field

from joblib import Parallel, delayed

from simgen.dataset import layout
from simgen.dataset.commit import remove_leftovers
from simgen.errors import SimgenError
from simgen.runner import estimate, machine
from simgen.runner.folder import claim
from simgen.runner.machine import size_text
from simgen.runner.planning import RunPlan
from simgen.runner.process import DiskFullError, run_in_process
from simgen.runner.progress import Progress
from simgen.runner.record import Job
from simgen.runner.report import counted, duration_text

_RETRY_CLAIM_S = 0.5
_SIGNAL_GRACE_S = 0.3


@dataclass
class Outcome:
    events: dict[str, int] = field(default_factory=dict)
    """For each clip that this run made."""
    failures: dict[str, str] = field(default_factory=dict)
    disk_full: bool = False


class _StoppedError(Exception):
    """The run is ending, and this clip with it."""


class Supervisor:
    def __init__(self, plan: RunPlan, progress: Progress) -> None:
        self._plan, self._progress = plan, progress
        self._outcome = Outcome()
        self._stop = threading.Event()
        self._changed = threading.Condition()
        self._promised_bytes: dict[str, float] = {}
        """What each running clip is still expected to write."""
        self._shares_done: dict[str, float] = {}

    def run(self) -> Outcome:
        """Make the plan's clips. However this ends, no process or temporary file is left."""
        try:
            if taken := self._round(self._plan.jobs):
                self._progress.say(f"Waiting for another run on this folder, which has {counted(len(taken), 'clip')}.")
            while taken:
                time.sleep(_RETRY_CLAIM_S)
                taken = self._round(taken)
        finally:
            with self._changed:
                self._stop.set()
                self._changed.wait_for(lambda: not self._promised_bytes)
        return self._outcome

    def _round(self, jobs: list[Job]) -> list[Job]:
        """Try each job, and return those that another run holds."""
        threads = Parallel(n_jobs=self._plan.workers, backend="threading", batch_size=1)
        settled = threads(delayed(self._settle)(job) for job in jobs)
        return [job for job, done in zip(jobs, settled, strict=True) if not done]

    def _settle(self, job: Job) -> bool:
        if self._stop.is_set() or self._outcome.disk_full:
            return True
        with claim(self._plan.folder, job.clip.name) as claimed:
            if claimed and job.shard.exists():
                self._progress.end(job.clip.name, "made by another run")
            elif claimed:
                self._attempt(job)
        return claimed

    def _attempt(self, job: Job) -> None:
        name, start_s = job.clip.name, time.monotonic()
        log = layout.work_folder(self._plan.folder.absolute()) / "logs" / f"{name}.log"
        size_bytes = estimate.clip_cost(job.settings, job.clip).disk_bytes
        try:
            remove_leftovers(job.shard)
            self._admit(name, size_bytes)
            events = run_in_process(job, log, lambda done: self._watch(name, size_bytes, done))
            self._outcome.events[name] = events
            counts = f"{events:,} events, " if job.settings.events else ""
            took = duration_text(time.monotonic() - start_s)
            self._progress.end(name, f"{counts}{size_text(job.shard.stat().st_size)}, {took}")
        except _StoppedError:
            pass
        except DiskFullError:
            self._outcome.disk_full = True
            if name in self._shares_done:
                self._progress.end(name, "abandoned, since the disk is nearly full")
        except SimgenError as error:
            # Ctrl-C reaches the workers too, and may do so before it reaches us.
            if not self._stop.wait(_SIGNAL_GRACE_S):
                self._outcome.failures[name] = f"{error} (see {log})"
                self._progress.end(name, f"failed: {self._outcome.failures[name]}")
        finally:
            try:
                remove_leftovers(job.shard)
                if name not in self._outcome.failures:
                    log.unlink(missing_ok=True)
            finally:
                self._dismiss(name)

    def _admit(self, name: str, size_bytes: float) -> None:
        """Start a clip only if it should fit beside those that are running, so that none is made in vain."""
        with self._changed:
            while not self._stop.is_set():
                if size_bytes + sum(self._promised_bytes.values()) <= self._room_bytes(len(self._promised_bytes) + 1):
                    self._promised_bytes[name] = size_bytes
                    return
                if not self._promised_bytes or self._outcome.disk_full:
                    raise DiskFullError
                self._changed.wait()  # The running clips may turn out smaller than expected.
        raise _StoppedError

    def _dismiss(self, name: str) -> None:
        with self._changed:
            self._promised_bytes.pop(name, None)
            self._shares_done.pop(name, None)
            self._changed.notify_all()

    def _watch(self, name: str, size_bytes: float, done: float) -> None:
        if self._stop.is_set():
            raise _StoppedError
        with self._changed:
            self._promised_bytes[name] = size_bytes * (1 - done)
            self._shares_done[name] = done
            running, last = len(self._promised_bytes), min(self._shares_done, key=self._shares_done.__getitem__)
        # Only the clip that is furthest behind gives way; the room that it frees may let the others finish.
        if name == last and self._room_bytes(running) < 0:
            raise DiskFullError
        self._progress.update(name, done)

    def _room_bytes(self, running: int) -> int:
        return machine.usable_disk_bytes(self._plan.folder) - running * self._plan.burst_bytes
