"""A cost that is projected from a clip's start, against the same clip recorded whole. The clock is the world's."""

from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from simgen.runner.plan import cost_meter
from simgen.runner.plan.run_plan import plan_run
from simgen.runner.record import record_clip, sample_clip
from simgen.slots.cpu import CpuPool
from tests.runner.support.fake_world import FakeDrive, FakeWorld

SETUP_S, COMPILE_S, PICTURE_S = 7.0, 60.0, 0.2
SIZE = {"rig.width": 64, "rig.height": 48, "duration_s": 0.6, "frames.rate_hz": 20}


class SlowWorld:
    """Its pixels flicker, its key frames do not compress, and each picture takes time on its own clock."""

    name, revision = "slow", 1
    maps, find_map = FakeWorld.maps, FakeWorld.find_map

    def __init__(self):
        self.now_s = self.compiled_s = 0.0

    @contextmanager
    def open(self, map_info, clip, *, threads=1):
        self.now_s, self.compiled_s = self.now_s + SETUP_S + COMPILE_S, self.compiled_s + COMPILE_S
        rng, plain = np.random.default_rng(0), FakeDrive(clip, None)
        phases = rng.uniform(0, 7, (1, 2, 48, 64))

        def drawn(step):
            self.now_s += PICTURE_S
            if frame := step.key_frame:
                frame.rgb[:] = rng.integers(0, 256, frame.rgb.shape)
            return replace(step, luminance=np.exp(2 * np.sin(phases + step.t_us / 3000)).astype(np.float32))

        yield SimpleNamespace(
            advance=lambda *given, **named: drawn(plain.advance(*given, **named)),
            still=lambda t_us: drawn(plain.still(t_us)),
        )


@pytest.fixture
def job_of(tiny, out, monkeypatch):
    world = SlowWorld()
    monkeypatch.setattr(cost_meter, "time", SimpleNamespace(monotonic=lambda: world.now_s, process_time=lambda: 0))
    monkeypatch.setattr(cost_meter, "compile_seconds", lambda: world.compiled_s)

    def job_of(changes):
        job = plan_run(tiny(SIZE | changes), CpuPool(world), out).jobs[0]
        job.shard.parent.mkdir(parents=True)
        return job

    return job_of


@pytest.mark.parametrize("changes", [{}, {"events": False, "duration_s": 10}], ids=["events", "stills"])
def test_a_sample_foretells_the_whole_clip_and_leaves_nothing(job_of, changes):
    job, shares = job_of(changes), []
    cost = sample_clip(job, lambda done, cost: shares.append(done))
    assert max(shares) < 0.2 and not any(job.shard.parent.iterdir())
    start_s = job.world.now_s
    record_clip(job)
    assert cost.seconds == pytest.approx(job.world.now_s - start_s - COMPILE_S, rel=0.03)
    assert cost.disk_bytes == pytest.approx(job.shard.stat().st_size, rel=0.1)
    assert 20e6 < cost.memory_bytes < 20e9


def test_a_clip_that_is_shorter_than_a_sample_is_measured_whole(job_of):
    job = job_of({"duration_s": 0.003})
    cost = sample_clip(job)
    record_clip(job)
    assert cost[:2] == (pytest.approx(SETUP_S + 2 * PICTURE_S), job.shard.stat().st_size)


def test_a_recording_reports_its_cost_early_and_writes_the_same_bytes_as_without(job_of, monkeypatch):
    job, reports = job_of({}), []
    record_clip(job, lambda *report: reports.append(report))
    assert reports[0] == (0, None) and next(done for done, cost in reports if cost) < 0.2
    assert reports[-1][0] == 1 and reports[-1][1].disk_bytes == job.shard.stat().st_size
    monkeypatch.setattr(cost_meter, "SAMPLE_S", np.inf)
    record_clip(unmeasured := replace(job, shard=job.shard.with_name("unmeasured.h5")))
    assert unmeasured.shard.read_bytes() == job.shard.read_bytes()
