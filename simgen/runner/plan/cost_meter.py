"""Time the start of a clip while it is being recorded, and project the cost of the whole clip from that."""

import math
import time
from collections.abc import Callable

import psutil

from simgen.dataset.write.shard_writer import ShardWriter
from simgen.runner.job import Job
from simgen.runner.plan.cost import Cost
from simgen.runner.workers.compile_lock import compile_seconds
from simgen.worlds.interface import Step

SAMPLE_S = 5.0
"""How long a clip is timed, from its step at t = 0, before its cost is first projected."""
_MIN_SAMPLE_US = 50_000
"""Our renderer draws in bursts, up to 26 ms of the clip apart, so a shorter part would say little."""
_LONGEST_SAMPLE_S = 60.0
"""A rig that is slower than this for ``_MIN_SAMPLE_US`` gets a rougher figure."""

OnProgress = Callable[[float, Cost | None], object]
"""Takes the share of the clip that is done, and its cost as far as that is known."""


class CostMeter:
    """Follows one recording, in its worker, and calls ``on_progress`` at each step."""

    def __init__(self, job: Job, on_progress: OnProgress) -> None:
        self.cost: Cost | None = None
        self._job, self._on_progress = job, on_progress
        self._key_frames = math.ceil(job.clip.duration_us * job.settings.frames.rate_hz / 1e6)
        self._process = psutil.Process()
        self._memory_bytes = 0
        # So far, a worker has only started Python, imported modules and perhaps compiled, which kept one core busy.
        self._start_s = _clock_s() - max(time.process_time() - compile_seconds(), 0)
        self._first_step_s: float | None = None
        self._next_projection_s = SAMPLE_S
        self._step_us, self._step_s = 0, 0.0

    def add_step(self, step: Step) -> None:
        """Note when the world gave this step. Those up to t = 0 count as start-up, which a clip pays only once."""
        self._step_us, self._step_s = max(step.t_us, 0), _clock_s()
        if step.t_us >= 0 and self._first_step_s is None:
            self._first_step_s = self._step_s
        if self.cost is None:  # Memory does not grow with a clip's length.
            self._memory_bytes = max(self._memory_bytes, self._process.memory_info().rss)
        self._on_progress(self._step_us / self._job.clip.duration_us, self.cost)

    def update(self, writer: ShardWriter, written_us: int) -> None:
        """Project the cost if it is time to. ``writer`` has been given the clip up to ``written_us``."""
        if self._first_step_s is None or not self._step_us:
            return
        timed_s = self._step_s - self._first_step_s
        if timed_s < self._next_projection_s or (self._step_us < _MIN_SAMPLE_US and timed_s < _LONGEST_SAMPLE_S):
            return
        self._next_projection_s = 2 * timed_s  # Seldom, since asking for the sizes makes the writer catch up.
        clip, settings = self._job.clip, self._job.settings
        last_step_us = clip.duration_us if settings.events else (self._key_frames - 1) * 1e6 / settings.frames.rate_hz
        seconds = self._first_step_s - self._start_s + timed_s * last_step_us / self._step_us
        key_frame_bytes, event_bytes = writer.stored_bytes_each()
        events = writer.event_count * clip.duration_us / written_us
        self.cost = Cost(seconds, self._key_frames * key_frame_bytes + events * event_bytes, self._memory_bytes)

    def finish(self) -> Cost:
        """Measure and report the cost of the finished shard."""
        self.cost = Cost(_clock_s() - self._start_s, self._job.shard.stat().st_size, self._memory_bytes)
        self._on_progress(1.0, self.cost)
        return self.cost


def _clock_s() -> float:
    """Read a clock that stands still while kernels are compiled."""
    return time.monotonic() - compile_seconds()
