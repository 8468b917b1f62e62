"""Import simgen and record one clip, so that the processes which fork_server.py forks start with that done."""

import gc
import tempfile
from contextlib import suppress
from pathlib import Path

import simgen.cli
from simgen import generate  # noqa: F401
from simgen.runner import record, supervisor  # noqa: F401
from simgen.runner.plan.run_plan import plan_run
from simgen.runner.workers import worker  # noqa: F401
from simgen.slots.cpu import CpuPool
from tests.runner.support import fork_server  # noqa: F401
from tests.runner.support.fake_world import TINY, FakeWorld

with suppress(ImportError):
    import simgen.worlds.carla.clip_setup

with tempfile.TemporaryDirectory() as _folder:
    _plan = plan_run(simgen.load_scenario("lfe-syn", TINY), CpuPool(FakeWorld(Path(_folder, "notes"))), _folder)
    record.record_clip(_plan.jobs[0])
gc.freeze()
