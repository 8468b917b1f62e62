"""Make a plan's clips. Each slot has a thread, which takes a job, claims its clip, and watches the slot record it."""

import threading
import time
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from pathlib import Path

from simgen.dataset.info.run_status import read_notes, write_note
from simgen.dataset.verify import shard_problems
from simgen.errors import SimgenError, UnavailableError
from simgen.files.atomic import remove_leftovers, write_errors
from simgen.files.paths import work_folder
from simgen.formatting import duration_text, size_text
from simgen.runner.folder.changes import changed_clip, is_other_draw, set_aside, stored_change
from simgen.runner.folder.claims import Claims
from simgen.runner.folder.disk_budget import DiskBudget
from simgen.runner.folder.heartbeat import heartbeat
from simgen.runner.folder.prepare import clip_record
from simgen.runner.job import Job
from simgen.runner.job_queue import JobQueue, QueueEntry
from simgen.runner.outcome import Outcome
from simgen.runner.plan.cost import Cost
from simgen.runner.plan.forecast import SAMPLED_CLIPS, Forecast
from simgen.runner.plan.report import describe_forecast, is_worth_describing
from simgen.runner.plan.run_plan import RunPlan
from simgen.runner.progress import Progress
from simgen.runner.slot import JobCancelledError, JobProgress, NodeLostError, Slot, StopRunError, is_disk_full

_SIGNAL_GRACE_S = 0.3
"""Ctrl-C reaches the workers too, and may end one this long before it reaches the run. That is no failure."""
_MAX_LOSSES_IN_A_ROW = 10
"""A slot that keeps coming back but never lasts a clip is given up after this many."""


class Supervisor:
    """Hands the jobs of one run to its slots, tries failed ones again, and notes what became of each."""

    def __init__(self, plan: RunPlan, claims: Claims, progress: Progress) -> None:
        self._plan, self._claims, self._progress = plan, claims, progress
        self._root = plan.folder.absolute()
        self._slots_left = list(plan.slots)
        self._queue = JobQueue(plan.jobs, plan.slots)
        self._disk = DiskBudget(self._root, plan.burst_bytes)
        self._forecast, self._forecast_once = Forecast(plan), threading.Lock()
        self._outcome = Outcome()
        self._stop = threading.Event()

    def run(self) -> Outcome:
        """Make the plan's clips. However this ends, no process or temporary file is left."""
        # This thread only waits, so that Ctrl-C never strikes in the middle of cleaning up after a job.
        with heartbeat(self._forecast, self._queue, self._progress):
            threads = ThreadPool(len(self._plan.slots))
            try:
                list(threads.imap_unordered(self._serve, self._plan.slots))
            finally:
                self._stop.set()
                self._queue.close()
                threads.close()
                threads.join()
        return self._outcome

    def _serve(self, slot: Slot) -> None:
        """Keep a slot busy until there are no more jobs, or it cannot recover from a failure."""
        losses = 0
        while entry := self._queue.take(slot):
            if (failure := self._attempt(entry, slot)) is None:
                losses = 0
                continue
            is_lost = isinstance(failure, UnavailableError)
            losses += is_lost
            try:
                if losses >= _MAX_LOSSES_IN_A_ROW:
                    raise SimgenError(f"{slot.name} was lost {losses} times without making a clip")
                self._recover(slot, is_lost=is_lost)
            except (SimgenError, OSError) as error:
                self._retire(slot, error)
                return

    def _attempt(self, entry: QueueEntry, slot: Slot) -> Exception | None:
        """Try a job once, and give it back to the queue. Returns the failure, if the slot may have caused one."""
        name = entry.job.clip.name
        try:
            with write_errors(entry.job.shard), self._claims.hold(name) as claimed:
                if claimed and (job := self._still_due(entry.job)):
                    self._record(job, slot)
            if claimed:
                self._outcome.settled.add(name)
                self._outcome.failures.pop(name, None)
                self._queue.finish(entry, made=name in self._outcome.events)
            else:
                self._progress.wait_for_another_run(name)
                self._queue.defer(entry)
        except JobCancelledError:
            self._progress.drop(name)
            self._queue.defer(entry)
        except (SimgenError, OSError) as error:
            if isinstance(error, StopRunError) or is_disk_full(error):
                # Only a full disk gives no reason of its own.
                why = str(error) or f"stopped before the disk was full; free some space for {self._root}"
                self._end_early(why)
                self._queue.finish(entry, made=False)
                self._progress.end(name, f"put off: {why}")
            elif not self._stop.wait(_SIGNAL_GRACE_S):
                return self._count_failure(entry, slot, error)
        return None

    def _still_due(self, job: Job) -> Job | None:
        """Return the job as the folder now wants it, with any wrong shard set aside, or None if nothing is to do."""
        name, change = job.clip.name, stored_change(self._root, job.clip)
        if not (clip := changed_clip(job.settings, job.clip, change)):
            self._outcome.left_out.add(job.shard)
            self._progress.end(name, "left out by another run")
            return None
        job = replace(job, clip=clip)
        job.shard.parent.mkdir(parents=True, exist_ok=True)
        remove_leftovers(job.shard)  # Listing the folder also makes NFS forget that the shard was absent.
        if job.shard.exists() and (is_other_draw(job.shard, change) or self._is_damaged(job)):
            self._progress.say(f"{name}: its old shard is kept in {set_aside(self._plan.folder, job.shard)}")
        write_note(self._root, "damaged", name, None)
        if job.shard.exists():
            self._progress.end(name, "made by another run")
            return None
        return job

    def _is_damaged(self, job: Job) -> bool:
        """Tell whether ``simgen verify`` has flagged the job's shard, and the damage is still there."""
        made_with, record = job.manifest.model_dump(exclude={"format_version"}), clip_record(job.map_info, job.clip)
        return job.clip.name in read_notes(self._root, "damaged") and bool(shard_problems(job.shard, made_with, record))

    def _record(self, job: Job, slot: Slot) -> None:
        name = job.clip.name

        def on_report(report: JobProgress) -> None:
            if self._stop.is_set() or self._claims.lost(name):
                raise JobCancelledError
            if report.cost:
                self._note_cost(name, report.cost)
            self._disk.watch(name, report.done, report.cost.disk_bytes if report.cost else None)
            self._progress.update(name, report)

        with self._disk.admit(name, self._forecast.cost_of(name).disk_bytes):
            if self._stop.is_set():  # The wait for disk space may have been long.
                raise JobCancelledError
            start_s = time.monotonic()
            try:
                events = slot.record(job, self._log_of(name), on_report)
            finally:
                if not self._claims.lost(name):  # Otherwise the temporary files are the new holder's.
                    remove_leftovers(job.shard)
        self._outcome.sizes_bytes[name] = size_bytes = job.shard.stat().st_size
        self._outcome.events[name] = events
        self._log_of(name).unlink(missing_ok=True)
        write_note(self._root, "failed", name, None)
        counts = f"{events:,} events, " if job.settings.events else ""
        took = duration_text(time.monotonic() - start_s)
        self._progress.end(name, f"{counts}{size_text(size_bytes)}, {took}", made=True)

    def _note_cost(self, name: str, cost: Cost) -> None:
        """Update the forecast, and print it once, as soon as enough of the first clips have been timed."""
        self._forecast.timed[name] = cost
        enough = min(SAMPLED_CLIPS, len(self._plan.slots), len(self._plan.jobs))
        # The lock is never released, so only one thread ever gets past it.
        is_due = len(self._forecast.timed) >= enough and self._forecast_once.acquire(blocking=False)
        if is_due and is_worth_describing(self._forecast):
            self._progress.say(describe_forecast(self._forecast))

    def _count_failure(self, entry: QueueEntry, slot: Slot, error: Exception) -> Exception | None:
        """Report a failed job, and give it back to the queue. Returns the cause, unless that was a lost node."""
        name, failure = entry.job.clip.name, None
        if isinstance(error, NodeLostError):
            why = str(error)
            entry.lost_nodes += 1
        else:
            failure = slot.explain(error)
            why = f"{failure} (see {self._log_of(name)})"
            entry.failures += 1
            entry.failed_on.add(slot)
        self._report_failure(name, why, again=entry.has_attempts_left)
        for job in self._queue.fail(entry, lost_slot=isinstance(failure, UnavailableError)):
            self._report_failure(job.clip.name, f"{job.clip.map} keeps bringing {slot.kind}s down", again=False)
        return failure

    def _report_failure(self, name: str, why: str, *, again: bool) -> None:
        self._outcome.failures[name] = why
        write_note(self._root, "failed", name, why)
        if again:
            self._progress.drop(name)
            self._progress.say(f"{name}: will be tried again: {why}")
        else:
            self._progress.end(name, f"failed: {why}")

    def _recover(self, slot: Slot, *, is_lost: bool) -> None:
        """Get a slot ready for its next job, unless the run has none. Raises if it cannot be."""
        if is_lost:
            self._queue.set_in_service(slot, False)
        if not self._queue.wait_until_over(0):
            slot.recover(self._queue.wait_until_over)
        if is_lost and not self._queue.wait_until_over(0):
            self._queue.set_in_service(slot, True)
            self._progress.say(f"Going on with {slot.name}, which is back.")

    def _retire(self, slot: Slot, error: Exception) -> None:
        """Go on without a slot. The run ends with its last one."""
        self._queue.set_in_service(slot, False)
        if not self._queue.wait_until_over(0):
            self._progress.say(f"Going on without one {slot.kind}, since {error}")
            self._slots_left.remove(slot)
            if not self._slots_left:
                self._end_early(f"no {slot.kind} is left, since {error}")

    def _end_early(self, why: str) -> None:
        """Start no further job. Those that are running may finish."""
        self._outcome.endings.add(why)
        self._queue.close()

    def _log_of(self, name: str) -> Path:
        return work_folder(self._root) / "logs" / f"{name}.log"
