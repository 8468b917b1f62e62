import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from simgen.events import Events
from simgen.sensor import V2eSensor
from tests.sensor.helpers import (
    assert_same,
    from_level,
    intervals_us,
    matched_fraction,
    pixel_sums,
    quiet_v2e,
    random_frames,
    run,
    run_still,
)

SIDE = (64, 64)


def lin_log(frames):
    grey = 255 * np.asarray(frames, float)
    return np.where(grey <= 20, grey * np.log(20) / 20, np.log(np.maximum(grey, 20)))


def test_explicit_values_win_over_a_preset():
    parameters = V2eSensor(preset="noisy", cutoff_hz=0, neg_thres=-0.3).parameters
    assert (parameters.cutoff_hz, parameters.neg_thres, parameters.shot_noise_rate_hz) == (0, 0.3, 5)


@pytest.mark.parametrize("values", [{}, {"sigma_thres": 0.05}, {"cutoff_hz": 30, "sigma_thres": 0.05}])
def test_a_still_scene_is_silent_without_noise(values):
    assert len(run(quiet_v2e(**values), [random_frames(0)[0]] * 50, np.arange(50) * 72_000_000)) == 0


def test_the_response_is_linear_in_the_dark():
    events = run(quiet_v2e(), np.array([0, 10], np.uint8).reshape(2, 1, 1), [0, 1000])
    assert events.t.tolist() == [int(1000 * 0.2 * k / (10 * np.log(20) / 20)) for k in range(1, 8)]


@pytest.mark.parametrize("values", [{}, {"cutoff_hz": 1e6}])
def test_mismatch_is_fixed_normal_and_independent_by_polarity(values):
    thresholds = []
    for levels in ([4.0, 5.0], [5.0, 4.0]):
        frames = [np.full(SIDE, from_level(level)) for level in levels]
        events = run(quiet_v2e(sigma_thres=0.03, neg_thres=0.25, **values), frames, [0, 100_000])
        first_us = np.full(SIDE, np.inf)
        np.minimum.at(first_us, (events.y, events.x), events.t)
        thresholds.append(first_us.ravel() / 100_000)
        assert np.abs(pixel_sums(events, SIDE) - (100_000 / first_us - 0.5)).max() < 0.51
    assert stats.kstest(thresholds[0], stats.norm(0.2, 0.03).cdf).pvalue > 0.001
    assert stats.kstest(thresholds[1], stats.norm(0.25, 0.03).cdf).pvalue > 0.001
    assert abs(np.corrcoef(thresholds)[0, 1]) < 0.05


@pytest.mark.parametrize("step_us", [100, 7000, 1_000_000])
@pytest.mark.parametrize("grey", [30, 128, 255, 2000])
def test_a_jump_decays_at_a_cutoff_that_follows_brightness(grey, step_us):
    times_us = [0, *range(1, 200_000 + step_us, step_us)]
    frames = [np.full((1, 1), grey / 255 * np.exp(0.9))] + [np.full((1, 1), grey / 255)] * (len(times_us) - 1)
    tau_us = 1e6 / (2 * np.pi * 30 * (min(grey, 255) + 20) / 275)
    expected_us = 0.5 - tau_us * np.log(1 - 0.2 * np.arange(1, 5) / 0.9)
    np.testing.assert_allclose(run(quiet_v2e(cutoff_hz=30), frames, times_us).t + 0.5, expected_us, atol=2)


def by_brute_force(levels, times_us, cutoff_hz, pos, neg):
    """Bright pixels, one microsecond at a time."""
    kept = np.exp(-2e-6 * np.pi * cutoff_hz)
    rows = []
    for x, column in enumerate(levels.T):
        signal = np.interp(np.arange(times_us[-1]) + 0.5, times_us, column - column[0])
        reference = 0.0
        for t_us, value in enumerate(lfilter([1 - kept], [1, -kept], signal).tolist()):
            while not -neg < value - reference < pos:
                rows.append((x, 0, t_us, value > reference))
                reference += pos if value > reference else -neg
    return Events(*np.array(rows).T)


@pytest.mark.parametrize("cutoff_hz", [3, 30, 300, 3000, 100_000])
def test_the_filter_matches_brute_force_even_where_it_turns_within_a_step(cutoff_hz):
    levels, times_us = (
        np.random.default_rng(0).uniform(5.6, 9, (7, 40)),
        [0, 5000, 5500, 12_000, 12_010, 20_000, 30_000],
    )
    events = run(quiet_v2e(cutoff_hz=cutoff_hz, pos_thres=0.11, neg_thres=0.07), from_level(levels[:, None]), times_us)
    assert matched_fraction(events, by_brute_force(levels, times_us, cutoff_hz, 0.11, 0.07), tolerance_us=1) > 0.999


@given(st.integers(0, 2**32), st.floats(0.01, 1), st.floats(0.01, 1), st.sampled_from([0, 10, 1e3, 1e6]))
def test_events_add_up_to_the_change_once_the_filter_has_settled(seed, pos, neg, cutoff_hz):
    frames = random_frames(seed)
    sensor = quiet_v2e(pos_thres=pos, neg_thres=neg, cutoff_hz=cutoff_hz)
    events = run(sensor, [*frames, frames[-1]], [*range(0, 60_000, 10_000), 10_000_000])
    left = lin_log(frames[-1]) - lin_log(frames[0]) - pixel_sums(events, (9, 13), np.where(events.p, pos, -neg))
    assert ((-neg < left) & (left < pos)).all()


@pytest.mark.parametrize(("grey", "step_us"), [(0, 1000), (128, 2_000_000), (255, 100_000), (1000, 100_000)])
def test_shot_noise_is_poisson_in_continuous_time(grey, step_us):
    events = run_still(quiet_v2e(shot_noise_rate_hz=10), grey, 2, step_us)
    counts = pixel_sums(events, SIDE)
    assert counts.mean() == pytest.approx(2 * 10 * (1 - 0.75 * (min(grey, 255) + 20) / 275), rel=0.025)
    assert counts.var() / counts.mean() == pytest.approx(1, abs=0.08)
    assert events.p.mean() == pytest.approx(0.5, abs=0.015)
    assert stats.kstest((events.t % step_us + 0.5) / step_us, "uniform").pvalue > 0.001


def test_rate_spread_applies_to_shot_noise_and_keeps_its_mean():
    counts = pixel_sums(run_still(quiet_v2e(shot_noise_rate_hz=800, noise_rate_cov_decades=0.2), 255, 1), SIDE)
    assert counts.mean() == pytest.approx(200, rel=0.03)
    assert np.log10(counts).std() == pytest.approx(0.2, rel=0.05)


def test_shot_events_reset_the_reference():
    frames = [np.full(SIDE, from_level(level)) for level in (6.0, 7.0)]
    events = run(quiet_v2e(shot_noise_rate_hz=400), frames, [0, 1_000_000])
    assert np.mean(pixel_sums(events, SIDE, np.where(events.p, 1, -1))) == pytest.approx(0, abs=0.6)


def test_leak_is_steady_from_the_start_whatever_the_threshold():
    events = run_still(quiet_v2e(leak_rate_hz=2, sigma_thres=0.05), 128, 2)
    assert events.p.all()
    assert np.abs(intervals_us(events) - 500_000).max() <= 10
    assert stats.kstest(events.t[events.t < 500_000] / 500_000, "uniform").pvalue > 0.001


@pytest.mark.parametrize("step_us", [500, 1_000_000])
def test_leak_jitter_does_not_average_away(step_us):
    intervals = intervals_us(run_still(quiet_v2e(leak_rate_hz=20, leak_jitter_fraction=0.1), 128, 1, step_us, side=32))
    assert intervals.mean() == pytest.approx(50_000, rel=0.005)
    assert intervals.std() == pytest.approx(5000, rel=0.03)


def test_leak_rates_spread_over_decades():
    counts = pixel_sums(run_still(quiet_v2e(leak_rate_hz=100, noise_rate_cov_decades=0.2), 128, 1), SIDE)
    assert (np.log10(counts).mean(), np.log10(counts).std()) == pytest.approx((2, 0.2), abs=0.01)


def test_leak_still_keeps_time_after_an_hour():
    events = run_still(quiet_v2e(leak_rate_hz=50), 128, 3600, 1_000_000, side=1)
    assert len(events) == pytest.approx(180_000, abs=1)
    assert np.abs(intervals_us(events) - 20_000).max() <= 1


def test_hot_pixels_fire_at_their_rate_and_the_rest_not_at_all():
    events = run_still(quiet_v2e(hot_pixel_fraction=0.01, hot_pixel_rate_hz=250), 128, 1)
    counts = pixel_sums(events, SIDE)
    assert counts[counts > 0] == pytest.approx([250] * 41, abs=1)
    assert events.p.all()


@pytest.mark.parametrize("preset", ["clean", "noisy"])
@pytest.mark.parametrize("step_us", [100, 50_000])
def test_the_refractory_period_holds_for_every_kind_of_event(preset, step_us):
    sensor = V2eSensor(preset=preset, refractory_period_s=0.002, hot_pixel_fraction=0.1, hot_pixel_rate_hz=5000)
    assert 2000 <= intervals_us(run(sensor, random_frames(0, count=60), np.arange(60) * step_us)).min() < 2020


def test_events_blocked_after_a_jump_never_come_late():
    frames = from_level([3.1, 5.5, 5.5, 5.5]).reshape(4, 1, 1)
    assert run(quiet_v2e(refractory_period_s=0.005), frames, [0, 1000, 11_000, 21_000]).t.tolist() == [83]


def test_noise_and_signal_together_do_not_depend_on_the_step():
    knots = np.random.default_rng(3).uniform(5.6, 8, (5, 20, 20))

    def sampled(steps_per_knot):
        places = np.arange(4 * steps_per_knot + 1) / steps_per_knot
        weights = np.maximum(1 - np.abs(places[:, None] - np.arange(5)), 0)
        sensor = V2eSensor(preset="noisy", shot_noise_rate_hz=100, leak_rate_hz=30, refractory_period_s=0.001)
        return run(sensor, from_level(np.tensordot(weights, knots, 1)), np.rint(places * 20_000))

    assert matched_fraction(sampled(1), sampled(40), tolerance_us=2) > 0.998


def test_a_seed_fixes_the_events_and_zero_is_a_seed():
    def with_seed(seed):
        return run(V2eSensor(preset="noisy", seed=seed), random_frames(0), np.arange(6) * 10_000)

    assert_same(with_seed(0), with_seed(0))
    assert matched_fraction(with_seed(0), with_seed(1), tolerance_us=0) < 0.1


@given(
    st.fixed_dictionaries(
        {
            "pos_thres": st.floats(0.01, 5),
            "neg_thres": st.floats(0.01, 5),
            "sigma_thres": st.floats(0, 1),
            "cutoff_hz": st.floats(0, 1e6),
            "leak_rate_hz": st.floats(0, 1e3),
            "leak_jitter_fraction": st.floats(0, 1),
            "noise_rate_cov_decades": st.floats(0, 1),
            "shot_noise_rate_hz": st.floats(0, 1e3),
            "hot_pixel_fraction": st.floats(0, 1),
            "hot_pixel_rate_hz": st.floats(0, 1e4, exclude_min=True),
        }
    ),
    st.lists(st.integers(1, 20_000), min_size=6, max_size=6),
)
@pytest.mark.filterwarnings("error")
def test_any_allowed_parameters_give_valid_events(values, steps_us):
    frames, times_us = random_frames(0, shape=(3, 5)), np.cumsum(steps_us)
    frames[2, 0], frames[3, 1] = 0, 3e38
    events = run(V2eSensor(**values), frames, times_us)
    assert (np.diff([times_us[0], *events.t, times_us[-1] - 1]) >= 0).all()
    assert (events.x < 5).all() and (events.y < 3).all()


@pytest.mark.parametrize("cutoff_hz", [30, 300])
@pytest.mark.parametrize("shape", [(1, 1), (3, 341), (32, 32), (25, 41), (71, 73)])
def test_a_pixel_fires_as_it_would_alone_when_a_still_scene_bursts_into_motion(shape, cutoff_hz):
    signals = random_frames(1, shape=(1, 5))[[0, 0, 0, 1, 2, 2, 3, 4]]
    choices, times_us = np.random.default_rng(0).integers(5, size=shape), np.arange(8) * 2000
    events = run(quiet_v2e(cutoff_hz=cutoff_hz), signals[:, 0, choices], times_us)
    for choice in range(5):
        alone = run(quiet_v2e(cutoff_hz=cutoff_hz), signals[:, :, [choice]], times_us)
        chosen, copies = choices[events.y, events.x] == choice, np.sum(choices == choice)
        assert (pixel_sums(events, shape)[choices == choice] == len(alone)).all()
        np.testing.assert_array_equal(events.t[chosen], np.repeat(alone.t, copies))


def test_a_signal_on_top_of_a_long_leak_fires_in_the_step_that_it_crosses():
    def after_a_wait(step_us):
        times_us = np.arange(0, 20_001, step_us)
        sensor = quiet_v2e(leak_rate_hz=10, cutoff_hz=30)
        frames = from_level(6 + times_us / 10_000)[:, None, None] * np.ones((2, 4))
        run(sensor, [frames[0]] * 2, [-3_599_000_000, -1000])
        return run(sensor, frames, times_us)

    assert matched_fraction(after_a_wait(20_000), after_a_wait(10), tolerance_us=1) == 1
