"""The built-in world and the sensor together, on the float luminance that no shard holds."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import maximum_filter, minimum_filter

import simgen
from simgen.scenario.clip import Sampling, TrafficLoad
from simgen.scenario.plan import plan_map
from simgen.worlds.streets.scene import drive_through
from tests.contract.shards import summed

DOWNTOWN_BY_DAY = {
    "regions": 1,
    "duration_s": 0.25,
    "rig.rows": 1,
    "rig.cols": 1,
    "traffic.speed_m_s": 10,
    "weather.time_of_day_h": 11,
    "weather.visibility_m": 4000,
    "weather.wetness": 0,
}
THRESHOLDS = {"threshold_pos": 0.11, "threshold_neg": 0.14}


@pytest.fixture(scope="module")
def film(map_cache):
    """Gives the luminance and the events of every step by its time, for a clip with some fields changed."""
    town = map_cache.town("downtown")
    clip = plan_map(simgen.load_scenario("lfe-syn", DOWNTOWN_BY_DAY).settings, "downtown", "train")[0]

    @cache
    def film(end_us=150_000, **changes):
        drive, sensor = drive_through(town, replace(clip, **changes)), simgen.IdealSensor(**THRESHOLDS)
        pictures, fired, t_us = {}, {}, -np.inf
        for until_us in (0, 30_000, 90_000, end_us):
            while t_us < until_us:
                step = drive.advance(until_us, key_frame=False)
                t_us = step.t_us
                pictures[t_us] = step.luminance[0, 0].copy()
                fired[t_us] = sensor.step(pictures[t_us], t_us, step.slope[0, 0])
        return [{t_us: value for t_us, value in steps.items() if t_us >= 0} for steps in (pictures, fired)]

    return film


@pytest.mark.parametrize("changes", [{}, {"domain": "linear", "end_us": 90_000}], ids=["display", "linear"])
def test_events_add_up_to_the_change_in_float_luminance_at_every_pixel(film, changes):
    pictures, fired = film(**changes)
    before, after = pictures[30_000].astype(float), pictures[90_000].astype(float)
    between = [events for t_us, events in fired.items() if 30_000 < t_us <= 90_000]
    change = sum(summed(before.shape, events.x, events.y, events.p, **THRESHOLDS) for events in between)
    assert abs(change).max() > 1
    assert abs(change - np.log((after + 0.001) / (before + 0.001))).max() <= 0.11 + 0.14


def test_halving_the_motion_limit_hardly_changes_the_event_count(film):
    films = film(), film(sampling=Sampling(max_motion_px=0.5, max_rate_hz=4000))
    coarse, fine = (sum(map(len, fired.values())) for _, fired in films)
    assert coarse != fine
    assert fine == pytest.approx(coarse, rel=0.1)


def test_nothing_pops_or_flickers(film):
    """From one step to the next, a pixel stays within the range of its neighbours, as pictures that only move do."""
    pictures, _ = film()
    assert len(pictures) > 100
    for before, after in pairwise(map(np.log, pictures.values())):
        beyond = np.maximum(after - maximum_filter(before, 3), minimum_filter(before, 3) - after)
        assert (beyond[1:-1, 1:-1] > 0.25).mean() < 1e-3


def test_a_still_scene_is_silent(film):
    """Not one bit of the luminance changes, so no threshold is small enough to fire."""
    pictures, fired = film(traffic=TrafficLoad(vehicles=0, walkers=0, speed_m_s=0), end_us=250_000)
    assert len(pictures) > 20
    assert pictures[0].std() > 20 / 255
    assert all(np.array_equal(picture, pictures[0]) for picture in pictures.values())
    assert not any(map(len, fired.values()))
