"""Measure shot noise and leak where nothing is still, from the events that the level's change does not explain."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from simgen.exchange.fit.crossings import Crossings, Steps
from simgen.exchange.fit.levels import shot_factor
from simgen.exchange.fit.noise import NORMAL_WEIGHTS, Noise, shot_gains
from simgen.exchange.fit.thresholds import Thresholds

_MIN_EVENTS = 50
_WAIT_EDGES_S = np.geomspace(0.05, 100, 100)
_LEAKS_HZ = np.geomspace(0.02, 5, 300)
_PERIOD_LN_SPREADS = np.geomspace(0.1, 0.6, 10)
_MIN_LOG_LIKELIHOOD = 10
"""By how much a leak must explain the ON events better than none."""
_LEAST_LEAK_ERROR = 0.05
"""What the levels do unseen between frames leaves an error of about this share."""


def with_moving_noise(at_rest: Noise | None, crossings: Crossings, thresholds: Thresholds) -> Noise | None:
    """Return the still areas' noise, with each rate replaced if the moving areas tell it better."""
    least = min(thresholds.pos, thresholds.neg)
    events, probes = crossings.at_events, crossings.at_probes
    is_noise, is_probed = events.near_reference(least), probes.near_reference(least)
    is_on, dark_s = events.sign[is_noise] > 0, shot_factor(probes.grey[is_probed]) * crossings.probe_s
    if len(is_on) < _MIN_EVENTS or not len(dark_s):
        return at_rest
    off_gain, on_gain = shot_gains(thresholds) @ NORMAL_WEIGHTS
    off = int((~is_on).sum())
    shot_hz = float(2 * off / off_gain / dark_s.sum())

    on_periods_s, periods_s = _leak_periods_s(events, thresholds.pos), _leak_periods_s(probes, thresholds.pos)
    tested_s = _progress(probes, periods_s)[is_probed] * crossings.probe_s
    leak_hz, leak_error = _leak(
        np.histogram(on_periods_s[is_noise][is_on], _WAIT_EDGES_S)[0],
        np.histogram(periods_s[is_probed], _WAIT_EDGES_S, weights=dark_s)[0] * shot_hz / 2 * on_gain,
        np.histogram(periods_s[is_probed], _WAIT_EDGES_S, weights=tested_s)[0],
    )
    if not (at_rest and at_rest.is_steady):
        return Noise(shot_hz, leak_hz, leak_error, None, off, None, is_steady=True)
    if off > 2 * at_rest.shot_events:  # Still areas give the cleaner count.
        at_rest = replace(at_rest, shot_hz=shot_hz, shot_events=off, still_share=None)
    return replace(at_rest, leak_hz=leak_hz, leak_error=leak_error) if leak_error < at_rest.leak_error else at_rest


def _leak_periods_s(steps: Steps, pos: float) -> np.ndarray:
    """Return the leak period with which a pixel would fire at each step. A risen level leaves the leak less to do."""
    return steps.wait_s / np.maximum(1 - steps.change / pos, 0.1)


def _progress(probes: Steps, periods_s: np.ndarray) -> np.ndarray:
    """Return how fast the longest of ``periods_s`` since the pixel's last event grows at each probe; 1 at rest.

    A pixel fires when that first reaches its own period. Under a wavering level it does so in leaps, and so earlier.
    """
    is_first = np.diff(probes.last_event, prepend=-1) != 0
    apart_s = np.cumsum(is_first) * periods_s.max()  # Starts the running maximum anew after each event.
    longest_s = np.maximum.accumulate(periods_s + apart_s) - apart_s
    grown_s, passed_s = (np.where(is_first, s, np.diff(s, prepend=0)) for s in (longest_s, probes.wait_s))
    return grown_s / passed_s


def _leak(counts: np.ndarray, shots: np.ndarray, time_s: np.ndarray) -> tuple[float, float]:
    """Return the most likely leak rate, or 0 if it is not clear, and its relative standard error.

    A leak event comes one period after the pixel's last event. For each bin of that wait, the arguments are the ON
    events, the number expected from shot noise, and the time by which pixels advanced there.
    """
    waits_s = np.sqrt(_WAIT_EDGES_S[:-1] * _WAIT_EDGES_S[1:])
    # The hazard of a log-normal period. scipy.stats has it too, but takes a third of a second to import.
    spreads = _PERIOD_LN_SPREADS[:, None, None]
    z = np.log(waits_s * _LEAKS_HZ[:, None]) / spreads
    hazard_hz = np.exp(-(z**2) / 2 - log_ndtr(-z)) / (waits_s * spreads * math.sqrt(2 * math.pi))

    def log_likelihood(leaks: np.ndarray | float) -> np.ndarray:
        expected = shots + leaks + 0.1  # One stray event in an empty bin must not decide.
        return (counts * np.log(expected) - expected).sum(axis=-1)

    likelihood = log_likelihood(hazard_hz * time_s).max(axis=0)
    if likelihood.max() - log_likelihood(0) < _MIN_LOG_LIKELIHOOD:
        return 0.0, 1.0
    likely_hz = _LEAKS_HZ[likelihood > likelihood.max() - 0.5]
    return float(_LEAKS_HZ[likelihood.argmax()]), math.hypot(np.ptp(np.log(likely_hz)) / 2, _LEAST_LEAK_ERROR)
