"""Keeping a run's note in the folder fresh, for ``simgen info`` on any machine."""

import threading
import time
import uuid

from simgen.dataset.info.run_status import RunningClip, RunStatus, write_run_status
from simgen.runner.job_queue import Backlog
from simgen.runner.plan.run_plan import RunPlan
from simgen.runner.progress import is_pace_known
from simgen.runner.workers.process import Report

_EVERY_S = 2.0


class Bulletin:
    """Safe to call from several threads. The note exists while its ``with`` block runs."""

    def __init__(self, plan: RunPlan, backlog: Backlog) -> None:
        self._plan, self._backlog, self._name = plan, backlog, uuid.uuid4().hex
        self._running: dict[str, RunningClip] = {}
        self._made: set[str] = set()
        self._over = threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._start_s = time.monotonic()

    def __enter__(self) -> None:
        self._writer.start()

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._writer.join()
        write_run_status(self._plan.folder, self._name, None)

    def update(self, clip: str, report: Report) -> None:
        if report.where:
            self._running[clip] = RunningClip(done=report.done, where=report.where)

    def end(self, clip: str, *, made: bool) -> None:
        self._running.pop(clip, None)
        if made:
            self._made.add(clip)

    def _keep_writing(self) -> None:
        while self._plan.jobs and not self._over.is_set():
            running, elapsed_s = self._running.copy(), time.monotonic() - self._start_s
            work = len(self._made) + sum(clip.done for clip in running.values())
            measured = is_pace_known(work, len(self._made), elapsed_s)
            ends_s = self._plan.ends_s
            rate = work / elapsed_s if measured else len(ends_s) / ends_s[-1] if ends_s else 0.0
            note = RunStatus(clips=self._backlog.clip_names(), running=running, clips_per_s=rate)
            write_run_status(self._plan.folder, self._name, note)
            self._over.wait(_EVERY_S)
