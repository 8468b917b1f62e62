"""Use two cores on a machine's first clips, when no kernel has been compiled yet.

The renderer takes longer to compile than all else together. So the first worker begins with it, and the others build
their maps and compile the traffic meanwhile. When a core falls idle, a child prepares what the first worker needs next.
"""

import os
from collections import deque
from dataclasses import replace

import numpy as np

from simgen import machine
from simgen.child_process import ChildProcess
from simgen.rig import Rig
from simgen.runner.job import Job
from simgen.runner.plan.report import is_first_use
from simgen.runner.workers.compile_lock import share_compile_lock
from simgen.scenario.clip import Clip
from simgen.streaming.loop import make_chunks
from simgen.worlds.interface import Step, SupportsCompilingAhead

_LOWEST_PRIORITY = 19
_SMALL_RIG = Rig(rows=1, cols=1, width=16, height=16, fov_deg=90, baseline_m=0.1)
_STEP_US = 1000


def compile_ahead(job: Job, compile_lock: str) -> None:
    """Call this in the first worker, before its job. It does nothing unless that saves time."""
    if job.device == "cpu" and isinstance(job.world, SupportsCompilingAhead) and is_first_use() and machine.cores() > 1:
        # The child only fills caches, so it may fail, or be stopped at any point.
        with ChildProcess(f"{__name__}:fill_caches", job, compile_lock, joins_group=True):
            job.world.compile_ahead()


def fill_caches(job: Job, compile_lock: str) -> None:
    """Compile the job's sensor and build its map, in the time that other processes leave."""
    os.nice(_LOWEST_PRIORITY)
    with share_compile_lock(compile_lock):
        run_sensor(job)
        with replace(job, script=None).open_drive():
            pass


def run_sensor(job: Job) -> None:
    """Give the job's kind of sensor a few small pictures that fade in."""
    clip, shape = job.clip, (1, 1, _SMALL_RIG.height, _SMALL_RIG.width)
    small = Clip(clip.name, clip.map, clip.split, 0, 0, _STEP_US, _SMALL_RIG, 0.2, 0.2, clip.domain, labels=())
    slope = np.zeros(shape, np.float32)
    steps = (
        Step(n * _STEP_US, np.eye(4), 0.0, np.full(shape, 2.0**n / 2, np.float32), None, slope=slope)
        for n in (-1, 0, 1)
    )
    if job.settings.events:
        deque(make_chunks(replace(job, clip=small), steps), maxlen=0)
