"""One v2e pixel through one step, in continuous time: filter, leak, comparators, shot noise and refractory period."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from simgen.jit import subkernel
from simgen.sensor.comparator import TIE_MARGIN
from simgen.sensor.keys import pack, stamp
from simgen.sensor.lowpass import Curve, evaluate, solve, turning_point

PIXEL = np.dtype(
    [
        ("reference", np.float64),
        ("updated_us", np.int64),  # When the reference had that value; it has leaked since.
        ("shot_us", np.float64),  # The next possible shot event.
        ("ready_us", np.int64),  # The end of the refractory period.
        ("random", np.uint64),
        ("threshold_pos", np.float32),
        ("threshold_neg", np.float32),
        ("mean_leak_per_us", np.float32),
        ("leak_per_us", np.float32),
        ("shot_interval_us", np.float32),  # The mean, before thinning by brightness.
        ("shot_on_share", np.float32),
    ]
)
Pixel: TypeAlias = Any
"""One record of ``PIXEL``."""

_SHOT_FALL_AT_WHITE = 0.75
_MAX_JITTER = 0.95
_TOLERANCE_US = 0.25
_TURN_MARGIN = 1e-9


class Step(NamedTuple):
    start_us: int
    length_us: int
    decay_at_white: float
    """The step's length in time constants of the filter; 0 turns the filter off."""
    refractory_us: int
    leak_jitter: float


@subkernel
def _uniform(pixel: Pixel) -> float:
    """A draw from [0, 1) by SplitMix64. A stream for each pixel makes its noise independent of all others."""
    pixel.random += np.uint64(0x9E3779B97F4A7C15)
    bits = pixel.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@subkernel
def _jitter_leak(pixel: Pixel, jitter: float) -> None:
    """Draw the time to the next leak event. The spread is symmetric, so the mean rate stays as it was."""
    unit_spread = math.sqrt(6.0) * (_uniform(pixel) - _uniform(pixel))
    pixel.leak_per_us = pixel.mean_leak_per_us / (1.0 + min(max(jitter * unit_spread, -_MAX_JITTER), _MAX_JITTER))


@subkernel
def _next_crossing(pixel: Pixel, signal: Curve, s: float, end: float, step: Step) -> tuple[float, int]:
    """Follow the signal from ``s`` to a threshold, a turning point or ``end``. Returns that place and +1, -1 or 0."""
    leak = np.float64(pixel.leak_per_us) * step.length_us
    excess = Curve(signal.origin - pixel.reference - leak * s, signal.ramp + leak, signal.bend, signal.decay)
    first, first_slope = evaluate(excess, s)
    last, last_slope = evaluate(excess, end)
    if first_slope * last_slope < 0:
        turn = turning_point(excess)
        if s + _TURN_MARGIN < turn < end:
            end = turn
            last = evaluate(excess, end)[0]
    level = np.float64(pixel.threshold_pos if last > 0 else -pixel.threshold_neg)
    if abs(last) < abs(level) * (1.0 - TIE_MARGIN):
        return end, 0
    sign = 1 if last > 0 else -1
    if (level - first) * sign <= 0:
        return s, sign
    if (level - last) * sign >= 0:
        return end, sign
    guess = s + (end - s) * (level - first) / (last - first)
    return solve(excess, level, s, end, guess, _TOLERANCE_US / step.length_us), sign


@subkernel
def _shot(pixel: Pixel, brightness: float) -> int:
    """Thin one Poisson arrival by the brightness, and draw the next. Returns +1, -1 or 0."""
    pixel.shot_us -= pixel.shot_interval_us * math.log(1.0 - _uniform(pixel))
    kept, draw = 1.0 - _SHOT_FALL_AT_WHITE * brightness, _uniform(pixel)
    if draw >= kept:
        return 0
    return 1 if draw < kept * pixel.shot_on_share else -1


@subkernel
def run_pixel(
    pixel: Pixel, index: int, signal: Curve, brightness: tuple[float, float], step: Step, keys: np.ndarray, count: int
) -> int:
    """Append the pixel's events to ``keys[:count]`` and return the new count, which stops at one more than fit."""
    pixel.reference -= np.float64(pixel.leak_per_us) * (step.start_us - pixel.updated_us)
    pixel.updated_us = step.start_us + step.length_us
    s = 0.0
    while True:
        shot = (pixel.shot_us - step.start_us) / step.length_us
        reached, sign = _next_crossing(pixel, signal, s, min(shot, 1.0), step)
        pixel.reference -= np.float64(pixel.leak_per_us) * step.length_us * (reached - s)
        s = reached
        if sign:
            pixel.reference += pixel.threshold_pos if sign > 0 else -pixel.threshold_neg
            if sign > 0:
                _jitter_leak(pixel, step.leak_jitter)
        elif s >= 1.0:
            return count
        elif s >= shot:
            sign = _shot(pixel, brightness[0] + (brightness[1] - brightness[0]) * s)
            if sign:
                pixel.reference = evaluate(signal, s)[0]
        offset_us = stamp(s * step.length_us, step.length_us)
        if sign and step.start_us + offset_us >= pixel.ready_us:
            if count >= len(keys):
                return len(keys) + 1
            pixel.ready_us = step.start_us + offset_us + step.refractory_us
            keys[count] = pack(offset_us, index, sign > 0)
            count += 1
