"""v2e pixels through one step, in continuous time.

A pixel's step is cut into pieces at its noise arrivals and at its filter's turning point. Within a piece the signal is
monotonic, so its ends say how many thresholds are crossed. The crossings are then timed in vectorised batches.
"""

from typing import NamedTuple

import numpy as np

from simgen.jit import kernel, subkernel
from simgen.sensor.comparator import count_crossings, signed_threshold
from simgen.sensor.keys import pack, stamp
from simgen.sensor.lowpass import BATCH, PLACE, place_crossings, rise_and_slope, turning_point
from simgen.sensor.noise import next_leak_cycle, next_shot, shot_happens, shot_sign

LEVEL, LAG, BRIGHTNESS = range(3)
"""The rows of a light: at one frame, the lin-log level, that less the filter's output, and v2e's brightness factor."""
POS, NEG, LEAK_PER_US, DUE_US = range(4)
"""The rows of the traits: two thresholds, the present leak, and a time no later than the next noise arrival."""

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_JUST_BEFORE = 1 - 2.0**-22
_TOLERANCE_US = 0.5
_MIN_TOLERANCE = 1e-6
_MIN_PIECE = np.float32(1e-6)


class Step(NamedTuple):
    start_us: int
    length_us: int
    decay_at_white: float
    """The step's length in time constants of the filter."""
    gentle: bool
    """Whether that is within ``GENTLE_DECAY``."""
    leak_jitter: float


class State(NamedTuple):
    references: np.ndarray
    """float64 (N,), traced back to time 0 at the present leak, so that they need no update between events."""
    traits: np.ndarray
    """float32 (4, N)."""
    noise: np.ndarray
    """``NOISE`` (N,)."""


@subkernel
def filter_decay(brightness_before: np.float32, brightness_after: np.float32, step: Step) -> np.float32:
    return np.float32(step.decay_at_white) * _HALF * (brightness_before + brightness_after)


@subkernel
def _arrival(state: State, i: int, before: np.ndarray, after: np.ndarray, step: Step) -> float:
    """The fraction of the step at which the pixel's next noise arrives; 1 or more if it does not."""
    end_us, per_us = step.start_us + step.length_us, 1.0 / step.length_us
    if state.traits[DUE_US, i] > end_us:
        return 1.0
    noise, change = state.noise[i], after[BRIGHTNESS, i] - before[BRIGHTNESS, i]
    while noise.shot_us < end_us:
        if shot_happens(noise, before[BRIGHTNESS, i] + change * (noise.shot_us - step.start_us) * per_us):
            break
        next_shot(noise)
    arrival_us = min(noise.shot_us, noise.cycle_us)
    state.traits[DUE_US, i] = arrival_us * _JUST_BEFORE
    return min((arrival_us - step.start_us) * per_us, _JUST_BEFORE) if arrival_us < end_us else 1.0


@subkernel
def _take_arrival(state: State, i: int, level: float, step: Step) -> int:
    """Act on the pixel's next noise, which finds it at ``level``. Returns +1 for ON, -1 for OFF or 0."""
    noise, leak_per_us = state.noise[i], np.float64(state.traits[LEAK_PER_US, i])
    if noise.cycle_us < noise.shot_us:
        now_us = noise.cycle_us
        state.traits[LEAK_PER_US, i] = state.traits[POS, i] / next_leak_cycle(noise, step.leak_jitter)
        state.references[i] += (state.traits[LEAK_PER_US, i] - leak_per_us) * now_us
        return 0
    state.references[i] = level + leak_per_us * noise.shot_us
    sign = shot_sign(noise)
    next_shot(noise)
    return sign


@subkernel
def _time_batch(batch: np.ndarray, keys: np.ndarray, first: int, count: int, step: Step) -> None:
    place_crossings(batch, count)
    for n in range(count):
        keys[np.uint64(first + n)] |= pack(stamp(batch[PLACE * BATCH + n] * step.length_us, step.length_us), 0, False)


@subkernel
def _add(
    key: int, crossing: tuple[np.float32, ...], batch: np.ndarray, keys: np.ndarray, count: int, step: Step
) -> int:
    """Append a key that has no time yet, and the crossing that will give it one. Returns the new count."""
    if count == len(keys):
        raise OverflowError("a step made more events than its upper bound")
    keys[np.uint64(count)] = key
    slot = count & (BATCH - 1)
    for row in range(len(crossing)):
        batch[row * BATCH + slot] = crossing[row]
    if slot == BATCH - 1:
        _time_batch(batch, keys, count - slot, BATCH, step)
    return count + 1


@subkernel
def _run_pixel(
    i: int,
    before: np.ndarray,
    after: np.ndarray,
    state: State,
    step: Step,
    batch: np.ndarray,
    keys: np.ndarray,
    count: int,
) -> int:
    lag, ramp = before[LAG, i], after[LEVEL, i] - before[LEVEL, i]
    decay = filter_decay(before[BRIGHTNESS, i], after[BRIGHTNESS, i], step)
    bend, origin = decay * lag - ramp, np.float64(before[LEVEL, i]) - lag
    tolerance = np.float32(max(_TOLERANCE_US / step.length_us, _MIN_TOLERANCE))
    low, low_rise, low_slope = _ZERO, _ZERO, decay * lag
    while True:
        leak_per_us = np.float64(state.traits[LEAK_PER_US, i])
        leak, arrival = np.float32(leak_per_us * step.length_us), _arrival(state, i, before, after, step)
        high, rise, slope = _ONE, ramp + (lag - after[LAG, i]), decay * after[LAG, i]
        if arrival < 1:
            high = np.float32(arrival)
            rise, slope = rise_and_slope(ramp, bend, decay, high, step.gentle)
        turns = False
        if (low_slope + leak) * (slope + leak) < 0:
            turn = turning_point(ramp + leak, bend, decay)
            turns = bool(low + _MIN_PIECE < turn < high)
            if turns:
                high, rise, slope = turn, rise_and_slope(ramp, bend, decay, turn, step.gentle)[0], -leak

        # From here on, levels count from the origin and include the leak.
        reference = state.references[i] - leak_per_us * step.start_us - origin
        first, last = low_rise + leak * low, rise + leak * high
        on, thresholds = last > reference, (state.traits[POS, i], state.traits[NEG, i])
        stride = signed_threshold(thresholds, on)
        for _ in range(count_crossings(last - reference, thresholds)):
            state.references[i] += stride
            reference += stride
            level = np.float32(reference)
            guess = low + (high - low) * (level - first) / (last - first)
            guess = min(guess, high) if guess > low else low
            crossing = guess, low, high, level, ramp + leak, bend, decay, tolerance if on else -tolerance
            count = _add(pack(0, i, on), crossing, batch, keys, count, step)

        if not turns:
            if arrival >= 1:
                return count
            sign = _take_arrival(state, i, origin + rise, step)
            if sign:
                crossing = high, high, high, rise, ramp, bend, decay, tolerance
                count = _add(pack(0, i, sign > 0), crossing, batch, keys, count, step)
        low, low_rise, low_slope = high, rise, slope


@kernel
def run_pixels(
    indices: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    state: State,
    step: Step,
    batch: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Take these pixels from one light to the next. Writes their events to ``keys`` and returns how many."""
    count = 0
    for i in indices:
        count = _run_pixel(i, before, after, state, step, batch, keys, count)
    _time_batch(batch, keys, count - count % BATCH, count % BATCH, step)
    return count
