"""Geometry and time in finished shards, read with nothing but h5py."""

from dataclasses import replace

import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import pytest
from scipy.ndimage import map_coordinates, maximum_filter, minimum_filter

import simgen
from simgen.luminance import luminance
from simgen.scenario.clip import Sampling
from simgen.scenario.plan import plan_map
from simgen.semantics import Semantic
from simgen.worlds.builtin.cast import FIRST_INSTANCE
from simgen.worlds.builtin.stage import stage
from simgen.worlds.builtin.town.build import build_town
from simgen.worlds.builtin.world import BuiltinWorld

DOWNTOWN_BY_DAY = {
    "maps": "downtown",
    "regions": 1,
    "duration_s": 0.25,
    "rig.rows": 2,
    "rig.cols": 2,
    "rig.baseline_m": 0.3,
    "frames.rate_hz": 25,
    "frames.labels": ["depth", "semantic", "instance", "flow"],
    "traffic.speed_m_s": 10,
    "weather.time_of_day_h": 11,
    "weather.visibility_m": 4000,
    "weather.wetness": 0,
}
PIXELS = np.dstack([*np.indices((260, 346))[::-1], np.ones((260, 346))])


def generate(folder, **changes):
    scenario = simgen.load_scenario("lfe-syn", DOWNTOWN_BY_DAY | changes)
    return h5py.File(simgen.run(scenario, folder, quiet=True).shards[0])


@pytest.fixture(scope="module")
def shard(tmp_path_factory):
    with generate(tmp_path_factory.mktemp("downtown")) as file:
        yield file


@pytest.fixture(scope="module")
def town():
    return build_town(BuiltinWorld().find_map("downtown"))


@pytest.fixture(scope="module")
def clip():
    settings = simgen.load_scenario("lfe-syn", DOWNTOWN_BY_DAY | {"rig.rows": 1, "rig.cols": 1}).settings
    return plan_map(settings, "downtown", "train")[0]


def label(shard, name, frame, view):
    return shard[f"labels/{name}"][frame, shard["labels/views"][:].tolist().index(list(view))]


def world_from_camera(shard, frame, view):
    pose = shard["poses/world_from_rig"][shard["poses/t"][:].tolist().index(shard["frames/t"][frame])]
    pose[:3, 3] += pose[:3, :3] @ shard["calibration/offsets"][view]
    return pose


def reproject(shard, source, target):
    """Where each pixel of one (frame, view) lies in another, if it stands still, and its depth there."""
    depth = np.minimum(label(shard, "depth", *source), 1e7)
    points = PIXELS @ np.linalg.inv(shard["calibration/K"][source[1]]).T * depth[..., None]
    move = np.linalg.inv(world_from_camera(shard, *target)) @ world_from_camera(shard, *source)
    seen = (points @ move[:3, :3].T + move[:3, 3]) @ shard["calibration/K"][target[1]].T
    return seen[..., :2] / seen[..., 2:], seen[..., 2]


def sample(image, places):
    return map_coordinates(image, np.moveaxis(places[..., ::-1], -1, 0), order=1, cval=np.nan)


def assert_aligned(shard, source, target, places, mask):
    """The warp explains the difference between two pictures, and no warp half a pixel away does better."""
    here, there = (luminance(shard["frames/rgb"][frame][view]) for frame, view in (source, target))

    def error(places):
        return np.nanmean(np.minimum(abs(sample(there, places) - here), 0.1)[mask])

    assert error(places) < 0.012
    assert error(places) < 0.45 * error(PIXELS[..., :2])
    for shift in ((0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)):
        assert error(places) < 0.9 * error(places + shift)


def stands_still(shard, frame, view):
    return label(shard, "instance", frame, view) < FIRST_INSTANCE


@pytest.mark.parametrize("view", [(0, 1), (1, 0), (1, 1)])
def test_depth_and_calibration_warp_one_view_onto_another(shard, view):
    places, depth = reproject(shard, (1, (0, 0)), (1, view))
    seen_by_both = abs(sample(1 / label(shard, "depth", 1, view), places) - 1 / depth) < 1e-3
    assert seen_by_both.mean() > 0.7
    assert_aligned(shard, (1, (0, 0)), (1, view), places, seen_by_both)
    disparity = 173 / np.tan(np.radians(35)) * 0.3 / depth
    np.testing.assert_allclose(PIXELS[..., :2] - places, disparity[..., None] * view[::-1], atol=1e-3)


def test_depth_and_poses_warp_one_time_onto_another(shard):
    source, target = (1, (1, 0)), (2, (1, 0))
    places, depth = reproject(shard, source, target)
    assert_aligned(shard, source, target, places, stands_still(shard, *source))
    road = label(shard, "semantic", *source) == Semantic.ROAD
    assert np.nanmedian(abs(sample(1 / label(shard, "depth", *target), places) * depth - 1)[road]) < 1e-4


def flow_warp(shard, source, target):
    """Follow the flow by the trapezoidal rule."""
    step_s = (shard["frames/t"][target[0]] - shard["frames/t"][source[0]]) / 1e6
    first, last = label(shard, "flow", *source), label(shard, "flow", *target)
    guess = PIXELS[..., :2] + first * step_s
    return PIXELS[..., :2] + (first + np.dstack([sample(last[..., axis], guess) for axis in (0, 1)])) * step_s / 2


def test_flow_warps_one_time_onto_another_and_agrees_with_the_poses(shard):
    source, target = (1, (0, 1)), (2, (0, 1))
    places, still = flow_warp(shard, source, target), stands_still(shard, *source)
    assert_aligned(shard, source, target, places, np.isfinite(places).all(axis=-1))
    apart_px = np.linalg.norm(places - reproject(shard, source, target)[0], axis=-1)
    assert np.nanmedian(apart_px[still]) < 0.1
    assert (~still).sum() > 100
    assert np.nanmean(apart_px[~still]) > 0.3


def test_labels_agree_with_each_other(shard):
    semantic, depth, instance = (shard[f"labels/{name}"][:] for name in ("semantic", "depth", "instance"))
    np.testing.assert_array_equal(np.isinf(depth), semantic == Semantic.SKY)
    assert not instance[np.isin(semantic, [Semantic.SKY, Semantic.ROAD])].any()
    assert instance[np.isin(semantic, [Semantic.CAR, Semantic.PEDESTRIAN])].all()
    assert {Semantic.ROAD, Semantic.ROAD_LINE, Semantic.SIDEWALK, Semantic.BUILDING, Semantic.CAR} <= set(semantic.flat)
    pose = world_from_camera(shard, 0, (0, 0))
    assert np.linalg.det(pose) == pytest.approx(1)
    np.testing.assert_allclose(pose[:3, 1], [0, 0, -1], atol=0.06)


def test_nothing_visible_moves_further_than_the_limit_in_a_step(shard):
    steps_us = np.diff(shard["poses/t"])
    after_key_frame_s = steps_us[np.searchsorted(shard["poses/t"], shard["frames/t"])] / 1e6
    moved_px = np.linalg.norm(shard["labels/flow"], axis=-1).max(axis=(1, 2, 3)) * after_key_frame_s
    assert shard.attrs["steps_at_max_rate"] == 0
    assert 0.8 < moved_px.max() <= 1.0
    assert shard.attrs["max_motion_px"] == pytest.approx(moved_px.max(), abs=0.1)


def summed(x, y, p, threshold_pos, threshold_neg):
    change = np.zeros((260, 346))
    np.add.at(change, (y, x), np.where(p, threshold_pos, -threshold_neg))
    return change


@pytest.mark.parametrize(("first", "last"), [(0, 1), (2, 6)])
def test_events_add_up_to_the_change_between_stored_pictures(shard, first, last):
    thresholds = shard.attrs["threshold_pos"], shard.attrs["threshold_neg"]
    for u, v in ((0, 1), (1, 0)):
        x, y, t, p = (shard[f"events/u{u}_v{v}/{name}"][:] for name in "xytp")
        between = (t >= shard["frames/t"][first]) & (t < shard["frames/t"][last])
        rgb = shard["frames/rgb"][[first, last], u, v]
        grey = rgb @ [0.299, 0.587, 0.114] / 255
        clear = ((grey > 0.12) & (rgb.max(axis=-1) < 255)).all(axis=0)
        change = np.log(grey[1] + 0.001) - np.log(grey[0] + 0.001)
        assert clear.mean() > 0.7
        assert (abs(change[clear]) > sum(thresholds)).mean() > 0.05
        error = abs(summed(x[between], y[between], p[between], *thresholds) - change)[clear]
        # The bound is tight, so rounding the pictures to 8 bits may take a rare pixel just past it.
        assert (error <= sum(thresholds)).mean() > 0.9999
        assert (error <= sum(thresholds) + (0.5 / 255 / grey[:, clear]).sum(axis=0)).all()


def sense(town, clip, key_times_us):
    """The luminance at each key time, and the events that lead up to it."""
    drive, sensor = stage(town, clip), simgen.IdealSensor(threshold_pos=0.11, threshold_neg=0.14)
    t_us = -1
    for until_us in key_times_us:
        fired = []
        while t_us < until_us:
            step = drive.advance(until_us, key_frame=False)
            t_us = step.t_us
            fired.append(sensor.step(step.luminance[0, 0], t_us))
        yield step.luminance[0, 0].astype(float), fired


@pytest.mark.parametrize("domain", ["display", "linear"])
def test_events_add_up_to_the_change_in_float_luminance_at_every_pixel(town, clip, domain):
    _, (before, _), (after, fired) = sense(town, replace(clip, domain=domain), [0, 30_000, 90_000])
    change = sum(summed(events.x, events.y, events.p, 0.11, 0.14) for events in fired)
    assert abs(change).max() > 1
    assert abs(change - np.log((after + 0.001) / (before + 0.001))).max() <= 0.11 + 0.14


def test_the_event_rate_downtown_is_realistic(shard):
    path_m = np.linalg.norm(np.diff(shard["poses/world_from_rig"][:, :3, 3], axis=0), axis=1).sum()
    assert path_m / 0.25 == pytest.approx(10, abs=1)
    for view in shard["events"].values():
        assert 10 <= len(view["t"]) / (346 * 260 * 0.25) <= 80


def test_halving_the_motion_limit_hardly_changes_the_event_count(town, clip):
    coarse, fine = (
        sum(len(events) for _, fired in sense(town, each, [0, 150_000]) for events in fired)
        for each in (clip, replace(clip, sampling=Sampling(max_motion_px=0.5, max_rate_hz=4000)))
    )
    assert coarse != fine
    assert fine == pytest.approx(coarse, rel=0.1)


def test_event_times_do_not_pile_up_within_steps(shard):
    steps_us, t = shard["poses/t"][:], shard["events/u1_v1/t"][:]
    phase = np.interp(t + 0.5, steps_us, np.arange(len(steps_us))) % 1
    assert np.histogram(phase, 10, (0, 1))[0].max() / len(t) <= 0.15


def test_a_still_scene_is_silent(tmp_path):
    still = {"traffic.speed_m_s": 0, "traffic.vehicles": 0, "traffic.walkers": 0}
    sensitive = {"sensor.threshold_pos": 0.01, "sensor.threshold_neg": 0.01}
    with generate(tmp_path, **still, **sensitive) as shard:
        assert [len(view["t"]) for view in shard["events"].values()] == [0] * 4
        assert len(shard["poses/t"]) > 20
        assert shard["frames/rgb"][0].std() > 20
        np.testing.assert_array_equal(shard["frames/rgb"][0], shard["frames/rgb"][-1])


def test_nothing_pops_or_flickers(town, clip):
    """From one step to the next, a pixel stays within the range of its neighbours, as pictures that only move do."""
    drive, strays = stage(town, clip), []
    before = np.log(drive.advance(0, key_frame=False).luminance[0, 0])
    for _ in range(100):
        after = np.log(drive.advance(10**6, key_frame=False).luminance[0, 0])
        beyond = np.maximum(after - maximum_filter(before, 3), minimum_filter(before, 3) - after)
        strays.append((beyond[1:-1, 1:-1] > 0.25).mean())
        before = after
    assert max(strays) < 1e-3
