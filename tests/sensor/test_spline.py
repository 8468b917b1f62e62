"""The curve between samples, against closed forms, SciPy's Hermite spline and densely sampled signals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import gaussian_filter1d

from simgen.errors import InputError
from simgen.events import Events
from simgen.sensor import IdealSensor, SplineSensor, V2eSensor
from simgen.sensor.spline import OVERSHOOT
from tests.sensor.helpers import assert_same, matched_fraction, pixel_sums, quiet_v2e, random_frames, run

MODELS = {
    "ideal": lambda: IdealSensor(threshold_pos=0.11, threshold_neg=0.14),
    "mismatch": lambda: V2eSensor(preset="clean", pos_thres=0.11, neg_thres=0.14),
    "leak": lambda: quiet_v2e(leak_rate_hz=0.1, pos_thres=0.11, neg_thres=0.14),
}
GAPS_US = st.lists(st.sampled_from([1, 700, 1000, 5000, 40_000]), min_size=2, max_size=7)


class Recorder:
    """In place of a sensor."""

    def __init__(self):
        self.frames, self.slopes = [], []

    def step(self, frame, t_us, slope):
        self.frames.append(frame.copy())
        self.slopes.append(slope.copy())
        return Events.empty()


def along_spline(sensor, frames, times_us):
    spline = SplineSensor(sensor)
    return Events.joined([run(spline, frames, times_us), spline.finish()])


def slopes_of(frames, times_us):
    along_spline(seen := Recorder(), frames, times_us)
    np.testing.assert_array_equal(seen.frames, np.float32(frames))
    return np.array(seen.slopes)


@given(st.lists(st.integers(500, 4000), min_size=2, max_size=7))
def test_a_parabola_gets_its_own_slopes_up_to_both_ends(gaps_us):
    times_us = np.cumsum([0, *gaps_us])
    frames = 0.2 + 1e-5 * times_us + 3e-10 * times_us**2
    np.testing.assert_allclose(slopes_of(frames[:, None, None], times_us).ravel(), 1e-5 + 6e-10 * times_us, rtol=2e-3)


@given(GAPS_US, st.integers(0, 99))
def test_the_curve_stays_close_to_the_range_of_its_two_samples(gaps_us, seed):
    times_us = np.cumsum([0, *gaps_us])
    frames = random_frames(seed, len(times_us)) * (np.random.default_rng(seed).random((len(times_us), 9, 13)) > 0.1)
    curve = CubicHermiteSpline(times_us, frames, slopes_of(frames, times_us))
    values = curve(times_us[:-1] + np.linspace(0, 1, 20)[:, None] * gaps_us)
    low, high = np.minimum(frames[:-1], frames[1:]), np.maximum(frames[:-1], frames[1:])
    assert (np.maximum(low - values, values - high) <= OVERSHOOT * low + 1e-5).all()


@pytest.mark.parametrize("model", MODELS)
def test_an_edge_fires_only_while_it_passes_and_never_the_other_way(model):
    greys = np.linspace(0.1, 0.3, 200)[None]
    frames = [greys * gain for gain in (1, 1, 1, 1, 3, 3, 3, 3)]
    events = along_spline(MODELS[model](), frames, np.arange(8) * 1000)
    assert len(events) > 200 * 8 and events.p.all()
    assert events.t.min() >= 3000 and events.t.max() < 4000


@pytest.mark.parametrize(
    ("model", "tolerance_us", "share"), [("ideal", 40, 0.95), ("mismatch", 40, 0.95), ("leak", 150, 0.9)]
)
def test_events_are_those_of_the_cubic_sampled_densely(model, tolerance_us, share):
    times_us, rng = np.array([0, 1000, 3000, 3800]), np.random.default_rng(0)
    frames, slopes = rng.uniform(0.3, 0.9, (4, 30, 31)), rng.uniform(-4e-4, 4e-4, (4, 30, 31))
    dense_us = np.arange(0, 3801, 10)
    expected = run(MODELS[model](), CubicHermiteSpline(times_us, frames, slopes)(dense_us), dense_us)
    sensor = MODELS[model]()
    found = Events.joined([sensor.step(*step) for step in zip(frames, times_us, slopes, strict=True)])
    assert matched_fraction(found, expected, tolerance_us) > share
    assert matched_fraction(run(MODELS[model](), frames, times_us), expected, tolerance_us) < 0.7
    assert (np.lexsort((found.x, found.y, found.t)) == np.arange(len(found))).all()


@given(GAPS_US, st.integers(0, 99), st.sampled_from([0.01, 0.1, 1]))
def test_events_add_up_to_the_change_between_any_two_frames(gaps_us, seed, threshold):
    times_us = np.cumsum([0, *gaps_us])
    frames = random_frames(seed, len(times_us))
    events = along_spline(IdealSensor(threshold_pos=threshold, threshold_neg=threshold), frames, times_us)
    for frame, t_us in zip(frames, times_us, strict=True):
        summed = pixel_sums(events, frame.shape, (events.t < t_us) * np.where(events.p, threshold, -threshold))
        np.testing.assert_allclose(summed, np.log((frame + 0.001) / (frames[0] + 0.001)), atol=threshold * 1.001)


@pytest.mark.parametrize("blur_steps", [0.8, 1.5])
def test_the_rate_is_level_within_a_step_and_few_events_are_lost(blur_steps):
    """A texture whose amplitude falls with frequency, as a photograph's does, against 8 times as many samples."""
    walk = np.random.default_rng(0).normal(size=(793, 40, 50)).cumsum(axis=0)
    texture = gaussian_filter1d(walk, 8 * blur_steps, axis=0) - gaussian_filter1d(walk, 100, axis=0)
    frames, times_us = 0.4 * np.exp(0.5 * texture / texture.std()), np.arange(793) * 125

    def ripple_and_count(events):
        return 2 * abs(np.exp(2j * np.pi * (events.t + 0.5) / 1000).mean()), len(events)

    dense = len(along_spline(MODELS["ideal"](), frames, times_us))
    ripple, count = ripple_and_count(along_spline(MODELS["ideal"](), frames[::8], times_us[::8]))
    assert ripple < 0.02 and count == pytest.approx(dense, rel=0.01)
    assert ripple_and_count(run(MODELS["ideal"](), frames[::8], times_us[::8]))[0] > 0.04


@pytest.mark.parametrize("model", MODELS)
def test_a_bad_frame_or_slope_is_refused_and_changes_nothing(model):
    frames, flat = random_frames(0, 2), np.zeros((9, 13))
    sensor, untouched = MODELS[model](), MODELS[model]()
    for one in (sensor, untouched):
        one.step(frames[0], 0, flat)
    for frame, slope, message in [
        (frames[1] - 1, flat, "at least 0"),
        (frames[1], flat + np.nan, "slope at 1000 us is not finite"),
        (frames[1], flat[1:], "shape"),
        (frames[1], None, "with every frame or with none"),
    ]:
        with pytest.raises(InputError, match=message):
            sensor.step(frame, 1000, slope)
    assert_same(sensor.step(frames[1], 1000, flat), untouched.step(frames[1], 1000, flat))


@pytest.mark.parametrize("slopes", [(None, np.zeros((1, 1))), (np.zeros((1, 1)), None)])
def test_a_spline_takes_slopes_with_every_frame_or_with_none(slopes):
    spline = SplineSensor(MODELS["ideal"]())
    spline.step(np.ones((1, 1)), 0, slopes[0])
    with pytest.raises(InputError, match="with every frame or with none"):
        spline.step(np.ones((1, 1)), 1000, slopes[1])


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_frames_for_a_curve_give_a_straight_line(count):
    spline = SplineSensor(IdealSensor(threshold_pos=0.2, threshold_neg=0.2, log_eps=1e-9))
    for grey, t_us in [(0.4, 0), (0.5, 1000)][:count]:
        spline.step(np.full((1, 1), grey), t_us)
    np.testing.assert_allclose(spline.finish().t, [(0.4 * np.exp(0.2) - 0.4) * 10_000] * (count == 2), atol=1.5)


def ramp_by_ramp(frames, slopes, times_us, level_of, pos, neg):
    """ESIM's rule in float64 on eight ramps a step, with no screening. Returns each pixel's ON and OFF counts."""
    places_us = np.ravel(times_us[:-1, None] + np.diff(times_us)[:, None] * np.arange(1, 9) / 8)
    reference, counts = level_of(frames[0]), np.zeros((2, *frames[0].shape))
    for level in level_of(np.maximum(CubicHermiteSpline(times_us, frames, slopes)(places_us), 0)):
        ons, offs = np.maximum([(level - reference) // pos, (reference - level) // neg], 0)
        reference += ons * pos - offs * neg
        counts += ons, offs
    return counts


@given(st.integers(0, 999), st.sampled_from([0.01, 0.2, 3]), st.sampled_from([1e-9, 1e-3, 1]), st.floats(0.01, 3))
def test_screening_hides_no_event_at_any_brightness(seed, threshold, log_eps, pace):
    """Each pixel wanders by ``pace`` thresholds a step. A fast pace overflows the room that a step first gets."""
    rng, times_us = np.random.default_rng(seed), np.arange(12) * 1000
    walk = rng.normal(0, min(pace * threshold, 0.5), (12, 23, 29)).cumsum(axis=0)
    frames = np.float32(np.exp(rng.uniform(-20, 20, (23, 29)) + walk)).astype(float)
    slopes = np.float32(frames * rng.normal(0, min(pace * threshold, 0.3) / 1000, frames.shape))
    sensor = IdealSensor(threshold_pos=threshold, threshold_neg=1.37 * threshold, log_eps=log_eps)
    events = Events.joined([sensor.step(*step) for step in zip(frames, times_us, slopes, strict=True)])
    expected = ramp_by_ramp(frames, slopes, times_us, lambda v: np.log(v + log_eps), threshold, 1.37 * threshold)
    found = np.array([pixel_sums(events, (23, 29), events.p == polarity) for polarity in (1, 0)])
    assert (found != expected).mean() < 0.005  # Only where float32 decides a near tie.


def test_a_step_that_is_taken_again_gives_the_same_events():
    """-0.0 is valid, but puts a frame in doubt. A bright pixel that is black at once must not count as still."""
    frames, slopes = np.float32([[[1, 0.5]], [[0, 0.7]]]), np.float32([[[-1, 0]], [[0, 0]]])
    runs = []
    for zero in (0.0, -0.0):
        sensor, frames[1, 0, 0] = MODELS["ideal"](), zero
        runs.append([sensor.step(*step) for step in zip(frames, (0, 1000), slopes, strict=True)][1])
    assert_same(*runs)
    assert np.bincount(runs[0].x).tolist() == [int(np.log(1.001 / 0.001) / 0.14), int(np.log(0.701 / 0.501) / 0.11)]


def test_a_flood_along_curves_is_refused_and_changes_nothing():
    dark, dim, flash, flat = (np.full((600, 600), value) for value in (0.1, 0.1015, 1e30, 0))
    sensor = IdealSensor(threshold_pos=0.01, threshold_neg=0.01)
    sensor.step(dark, 0, flat)
    with pytest.raises(InputError, match="over 50,000,000 events"):
        sensor.step(flash, 1000, flat)
    assert len(sensor.step(dim, 1000, flat)) == dim.size
