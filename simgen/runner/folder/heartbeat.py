"""Write the run's progress to a status file in the folder, which ``simgen info`` reads from any machine."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from simgen.dataset.info.run_status import RunningClip, RunStatus, write_run_status
from simgen.runner.job_queue import JobQueue
from simgen.runner.plan.forecast import Forecast
from simgen.runner.progress import Progress

_EVERY_S = 2.0


@contextmanager
def heartbeat(forecast: Forecast, queue: JobQueue, progress: Progress) -> Iterator[None]:
    """Rewrite the status file every few seconds while the block runs, and remove it afterwards."""
    plan, name, ended = forecast.plan, uuid.uuid4().hex, threading.Event()

    def keep_writing() -> None:
        while plan.jobs and not ended.is_set():
            reports = progress.reports()
            running = {clip: RunningClip(done=at.done, where=at.where) for clip, at in reports.items() if at.where}
            rate = progress.clips_per_s() or forecast.clips_per_s()
            write_run_status(plan.folder, name, RunStatus(clips=queue.clip_names(), running=running, clips_per_s=rate))
            ended.wait(_EVERY_S)

    writer = threading.Thread(target=keep_writing, daemon=True)
    writer.start()
    try:
        yield
    finally:
        ended.set()
        writer.join()
        write_run_status(plan.folder, name, None)
