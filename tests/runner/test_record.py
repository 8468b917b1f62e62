from dataclasses import replace

import numpy as np
import pytest

from simgen import Shard, SimgenError, load_scenario
from simgen.dataset.verify import verify
from simgen.runner.plan.run_plan import plan_run
from simgen.runner.record import record_clip
from simgen.scenario.plan import plan_map
from simgen.slots.cpu import CpuPool
from tests.runner.support.fake_world import FADE_PER_S, FakeDrive


@pytest.fixture
def record(tiny, world, out):
    def record(changes=None, **job_changes):
        job = replace(plan_run(tiny(changes), CpuPool(world), out).jobs[0], **job_changes)
        record_clip(job)
        assert verify(job.shard) == []
        return Shard(job.shard)

    return record


def test_each_view_gets_its_own_events_at_the_true_times(record):
    shard = record({"sensor.threshold_neg": -0.15, "sensor.threshold_pos": 0.5, "sensor.log_eps": 1e-9})
    for (_, v), events in shard.events().items():
        period_us = 0.15 / (FADE_PER_S * (v + 1)) * 1e6
        at_one_pixel = events[(events["x"] == 3) & (events["y"] == 5)]
        np.testing.assert_allclose(at_one_pixel["t"], np.arange(period_us, 100_000, period_us), atol=2)
        assert not events["p"].any()


@pytest.mark.parametrize(("duration_s", "last_key_us"), [(0.08, 40_000), (0.080001, 80_000), (0.001, 0)])
def test_key_frames_lie_below_the_duration_and_the_last_step_on_it(record, duration_s, last_key_us):
    shard = record({"duration_s": duration_s})
    times_us = list(range(0, last_key_us + 1, 40_000))
    assert list(shard.frame_times_us) == times_us
    assert [shard.light_field(i).max() for i in range(len(times_us))] == [t // 1000 for t in times_us]
    t_us, poses = shard.poses()
    assert t_us[-1] == round(duration_s * 1e6)
    np.testing.assert_array_equal(poses[:, 0, 3], t_us / 1e6)


def test_the_shard_says_how_finely_it_was_sampled(record):
    # Each 40 ms has 13 steps of 1.2 px and one of 0.4 px.
    shard = record({"duration_s": 0.08})
    assert len(shard.poses()[0]) == 29
    found = [shard.attributes[name] for name in ("steps", "steps_at_max_rate", "max_motion_px")]
    assert found == [28, 26, pytest.approx(1.2)]


def test_sensors_run_before_the_clip_and_nothing_from_then_is_stored(record, monkeypatch):
    def begin_early(drive, clip, notes):
        drive.clip, drive.notes, drive.t_us = clip, notes, -13_000

    monkeypatch.setattr(FakeDrive, "__init__", begin_early)
    shard = record({"sensor.threshold_neg": -0.15, "sensor.threshold_pos": 0.5, "sensor.log_eps": 1e-9})
    assert shard.poses()[0][0] == 0 and shard.attributes["steps"] == len(shard.poses()[0]) - 1
    for (_, v), events in shard.events().items():
        expected_us = np.arange(-10_000, 100_000, 0.15 / (FADE_PER_S * (v + 1)) * 1e6)[1:]
        at_one_pixel = events[(events["x"] == 3) & (events["y"] == 5)]
        np.testing.assert_allclose(at_one_pixel["t"], expected_us[expected_us >= 0], atol=2)


def test_stills_have_no_events_and_no_steps(record):
    shard = record({"events": False})
    assert not shard.event_views
    assert list(shard.poses()[0]) == list(shard.frame_times_us) == [0, 40_000, 80_000]


def test_noise_differs_between_views_but_not_with_threads(record, tmp_path):
    noisy = {"sensor.model": "v2e", "sensor.shot_noise_rate_hz": 500}
    one, two = (record(noisy, threads=n, shard=tmp_path / f"{n}.h5").events() for n in (1, 2))
    for view in one:
        np.testing.assert_array_equal(one[view], two[view])
    first, second = (set(events[events["p"]]["t"]) for events in one.values())
    assert len(first & second) < len(first) / 4


def test_the_attributes_make_the_clip_again_and_hold_no_path(tiny, world, out, tmp_path):
    (town := tmp_path / "Town05.xodr").write_text("roads")
    job = plan_run(tiny({"seed": 7, "rig.aperture_m": [0.1, 0.2], "maps": [str(town)]}), CpuPool(world), out).jobs[0]
    record_clip(job)
    attributes = Shard(job.shard).attributes
    settings = load_scenario("lfe-syn", attributes["settings"]).settings
    assert plan_map(settings, attributes["map"], attributes["split"])[attributes["region"]] == job.clip
    assert attributes["xodr_sha256"] == job.map_info.xodr_sha256
    assert tmp_path.name.encode() not in job.shard.read_bytes()


def test_a_simgen_that_changed_during_the_run_writes_nothing(record, world, out):
    with pytest.raises(SimgenError, match="another version"):
        record(world=replace(world, revision=2))
    assert not out.exists()
