"""Many clips. Each of joblib's threads takes a clip, claims it and watches its making, here or on a Ray node."""

import pickle
import threading
import time
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from joblib import Parallel, delayed

from simgen.dataset.info.run_status import read_notes, write_note
from simgen.dataset.verify import shard_problems
from simgen.errors import SimgenError
from simgen.files.atomic import remove_leftovers, write_errors
from simgen.files.paths import work_folder
from simgen.formatting import duration_text, size_text
from simgen.runner.folder.changes import changed_clip, is_other_draw, set_aside, stored_change
from simgen.runner.folder.claims import Claims
from simgen.runner.folder.disk_budget import DiskBudget
from simgen.runner.folder.heartbeat import Bulletin
from simgen.runner.folder.prepare import clip_record
from simgen.runner.job import Job, Trial
from simgen.runner.job_queue import Backlog, Task
from simgen.runner.outcome import Outcome
from simgen.runner.plan import estimate
from simgen.runner.plan.run_plan import RunPlan, worker_memory_bytes
from simgen.runner.progress import Progress
from simgen.runner.workers.process import (
    PATIENCE_S,
    DiskFullError,
    GpuError,
    Order,
    Reports,
    is_disk_full,
    run_in_process,
)
from simgen.runner.workers.ray_cluster import NodeLostError, NoNodeError
from simgen.slots.carla.slot import Server
from simgen.slots.gpu.selection import Gpu
from simgen.slots.gpu.slot import check_gpu
from simgen.worlds.carla.errors import ServerError

_SIGNAL_GRACE_S = 0.3
_QUIET_S = 3.0
"""After this long with no step, see whether the server is still there."""
_MOST_LOSSES_IN_A_ROW = 10
"""Of a server that keeps coming back, but never lasts a clip."""


class _StoppedError(Exception):
    """The run is ending or has lost its claim, and the clip is not to blame."""


class Supervisor:
    def __init__(self, plan: RunPlan, claims: Claims, progress: Progress) -> None:
        self._plan, self._claims, self._progress = plan, claims, progress
        self._root = plan.folder.absolute()
        self._servers = list(plan.farm.servers[: plan.workers])
        self._gpus = list(plan.gpus)
        self._backlog = Backlog(plan.jobs, [server.address for server in self._servers])
        self._disk = DiskBudget(self._root, plan.burst_bytes)
        self._bulletin = Bulletin(plan, self._backlog)
        self._outcome = Outcome()
        self._stop = threading.Event()
        self._busy = 0
        self._busy_changed = threading.Condition()

    def run(self) -> Outcome:
        """Make the plan's clips. However this ends, no process or temporary file is left."""
        posts = list(zip_longest(range(self._plan.workers), self._servers, self._gpus))
        # With one thread joblib would use ours, and Ctrl-C could then strike in the middle of tidying up.
        threads = Parallel(n_jobs=max(len(posts), 2), backend="threading", batch_size=1)
        with self._bulletin:
            try:
                threads(delayed(self._serve)(server, gpu) for _, server, gpu in posts)
            finally:
                self._stop.set()
                self._backlog.close()
                with self._busy_changed:
                    self._busy_changed.wait_for(lambda: not self._busy)
        return self._outcome

    def _serve(self, server: Server | None, gpu: Gpu | None) -> None:
        with self._busy_changed:
            self._busy += 1
        try:
            losses = 0
            while task := self._backlog.take(server.address if server else None):
                if self._settle(task, server, gpu):
                    losses = 0
                    continue
                if server and not self._recover(server, losses := losses + server.is_lost):
                    return
                if gpu and not self._is_sound(gpu):
                    return
        finally:
            with self._busy_changed:
                self._busy -= 1
                self._busy_changed.notify_all()

    def _settle(self, task: Task, server: Server | None, gpu: Gpu | None) -> bool:
        """Try a clip once, and hand it back to the backlog. False if it failed, and its server or GPU may be why."""
        name = task.job.clip.name
        try:
            with write_errors(task.job.shard), self._claims.hold(name) as claimed:
                if claimed and (job := self._due(task.job)):
                    self._make(job, server, gpu)
            if claimed:
                self._outcome.settled.add(name)
                self._outcome.failures.pop(name, None)
                self._backlog.finish(task, made=name in self._outcome.events)
            else:
                self._progress.wait_for_another_run(name)
                self._backlog.defer(task)
        except _StoppedError:
            self._progress.drop(name)
            self._backlog.defer(task)
        except NoNodeError:
            self._put_off(task, "no Ray node is left that can take a clip")
        except GpuError as error:
            self._put_off(task, str(error))
        except (SimgenError, OSError) as error:
            if isinstance(error, DiskFullError) or is_disk_full(error):
                self._put_off(task, str(error) or f"stopped before the disk was full; free some space for {self._root}")
            elif not self._stop.wait(_SIGNAL_GRACE_S):  # Ctrl-C reaches the workers too, maybe before it reaches us.
                self._fail(task, server, error)
                return isinstance(error, NodeLostError)
        return True

    def _put_off(self, task: Task, why: str) -> None:
        self._end_early(why)
        self._backlog.finish(task, made=False)
        self._progress.end(task.job.clip.name, f"put off: {why}")

    def _end_early(self, why: str) -> None:
        """The clips that are running may finish."""
        self._outcome.endings.add(why)
        self._backlog.close()

    def _due(self, job: Job) -> Job | None:
        """The job as the folder now wants it, with any wrong shard out of its way. None if there is nothing to do."""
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
        """``verify`` said so, and it is still true."""
        made_with, record = job.manifest.model_dump(exclude={"format_version"}), clip_record(job.map_info, job.clip)
        return job.clip.name in read_notes(self._root, "damaged") and bool(shard_problems(job.shard, made_with, record))

    def _make(self, job: Job, server: Server | None, gpu: Gpu | None) -> None:
        name, cost = job.clip.name, estimate.clip_cost(job.settings, job.clip)
        with self._disk.admit(name, cost.disk_bytes):
            start_s = time.monotonic()
            try:
                events = self._watch(name, self._start(job, server, gpu), server)
            finally:
                if not self._claims.lost(name):
                    remove_leftovers(job.shard)
                self._bulletin.end(name, made=job.shard.exists())
        self._outcome.sizes_bytes[name] = size_bytes = job.shard.stat().st_size
        self._outcome.events[name] = events
        self._log_of(name).unlink(missing_ok=True)
        write_note(self._root, "failed", name, None)
        counts = f"{events:,} events, " if job.settings.events else ""
        took = duration_text(time.monotonic() - start_s)
        self._progress.end(name, f"{counts}{size_text(size_bytes)}, {took}")

    def _start(self, job: Job, server: Server | None, gpu: Gpu | None) -> Reports:
        if self._stop.is_set():
            raise _StoppedError
        patience_s = server.patience_s if server else PATIENCE_S
        job = replace(job, world=server.world) if server else job
        order = Order(pickle.dumps(job), self._log_of(job.clip.name), patience_s, gpu.selector if gpu else None)
        if not (cluster := self._plan.farm.cluster):
            return run_in_process(order)
        memory_bytes = worker_memory_bytes(job.settings, job.threads, job.device)
        trial = pickle.dumps(Trial(self._plan.jobs[0])) if job.device == "cuda" else None
        node_id = cluster.own_node() if server and server.is_local else None
        return cluster.run(order, cores=job.threads, memory_bytes=memory_bytes, node_id=node_id, trial=trial)

    def _watch(self, name: str, reports: Reports, server: Server | None) -> int:
        done, since_s = 0.0, time.monotonic()
        with closing(reports):
            while (report := next(reports)).events is None:
                if self._stop.is_set() or self._claims.lost(name):
                    raise _StoppedError
                if report.done > done or time.monotonic() - since_s > _QUIET_S:
                    if server and report.done == done < 1:  # A clip that is all there needs its server no more.
                        server.refuse_if_gone()
                    done, since_s = report.done, time.monotonic()
                self._disk.watch(name, report.done)
                self._bulletin.update(name, report)
                self._progress.update(name, report.done)
        return report.events

    def _fail(self, task: Task, server: Server | None, error: Exception) -> None:
        name, why = task.job.clip.name, str(error)
        if isinstance(error, NodeLostError):
            task.lost_nodes += 1
        else:
            if server and (isinstance(error, ServerError) or not server.answers()):
                server.is_lost = True
                why = why if isinstance(error, ServerError) else f"the CARLA server at {server.address} died or hung"
            why = f"{why} (see {self._log_of(name)})"
            task.failures += 1
            task.failed_on.add(server.address if server else None)
        self._report_failure(name, why, again=task.has_attempts_left)
        for job in self._backlog.fail(task, lost_server=bool(server and server.is_lost)):
            self._report_failure(job.clip.name, f"{job.clip.map} keeps bringing servers down", again=False)

    def _report_failure(self, name: str, why: str, *, again: bool) -> None:
        self._outcome.failures[name] = why
        write_note(self._root, "failed", name, why)
        if again:
            self._progress.drop(name)
            self._progress.say(f"{name}: will be tried again: {why}")
        else:
            self._progress.end(name, f"failed: {why}")

    def _recover(self, server: Server, losses: int) -> bool:
        """Whether the server can take another clip. The run ends with its last server."""
        was_lost = server.is_lost
        if was_lost:
            self._backlog.set_in_service(server.address, False)
        if losses < _MOST_LOSSES_IN_A_ROW and server.recover(self._backlog.wait_until_over):
            if was_lost:
                self._backlog.set_in_service(server.address, True)
                self._progress.say(f"The CARLA server at {server.address} is back.")
            return True
        self._backlog.set_in_service(server.address, False)
        if not self._backlog.wait_until_over(0):
            self._progress.say(f"Going on without the CARLA server at {server.address}.")
            self._servers.remove(server)
            if not self._servers:
                self._end_early("no CARLA server is left")
        return False

    def _is_sound(self, gpu: Gpu) -> bool:
        """After a failed clip. A broken GPU would else fail clip after clip, faster than the others could make them."""
        try:
            if not self._backlog.wait_until_over(0):
                check_gpu(self._plan.jobs[0], gpu, lambda: self._backlog.wait_until_over(0))
        except (SimgenError, OSError) as error:
            self._progress.say(f"Going on without a GPU: {error}")
            self._gpus.remove(gpu)
            if not self._gpus:
                self._end_early(f"no GPU is left, since {error}")
            return False
        return True

    def _log_of(self, name: str) -> Path:
        return work_folder(self._root) / "logs" / f"{name}.log"
