"""The second half of a step of v2e pixels: fire those that the survey listed, in continuous time.

A pixel's step is cut into pieces at its noise arrivals and at its filter's turning point. Within a piece the signal is
monotonic, so its ends say how many thresholds are crossed. Most steps are one piece, which the survey has counted.
The crossings are then timed in vectorised batches.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import prefetch
from simgen.sensor.kernels.comparator import count_crossings, signed_threshold
from simgen.sensor.kernels.keys import pack, stamp
from simgen.sensor.kernels.rows import LOOK_AHEAD
from simgen.sensor.models.v2e.lowpass import BATCH, PLACE, place_crossings, rise_and_slope, turning_point
from simgen.sensor.models.v2e.noise import next_leak_cycle, next_shot, shot_happens, shot_sign
from simgen.sensor.models.v2e.screening import DUE_US, LEAK_PER_US, ROUGH_REFERENCE, TURNS, Pixel, State, Step

Outlet: TypeAlias = Any
"""Where ``add_event`` puts events: here a batch of crossings and the keys."""

_ZERO, _ONE = np.float32(0), np.float32(1)
_JUST_BEFORE = 1 - 2.0**-22
_TOLERANCE_US = 0.5
_MIN_TOLERANCE = 1e-6
_MIN_PIECE = np.float32(1e-6)


@subkernel
def _arrival(state: State, pixel: Pixel, step: Step) -> float:
    """The fraction of the step at which the pixel's next noise arrives; 1 or more if it does not."""
    end_us, per_us = step.start_us + step.length_us, 1.0 / step.length_us
    if pixel.due_us > end_us:
        return 1.0
    noise, change = state.noise[pixel.number], pixel.last_brightness - pixel.brightness
    while noise.shot_us < end_us:
        if shot_happens(noise, pixel.brightness + change * (noise.shot_us - step.start_us) * per_us):
            break
        next_shot(noise)
    arrival_us = min(noise.shot_us, noise.cycle_us)
    state.traits[DUE_US, pixel.number] = arrival_us * _JUST_BEFORE
    return min((arrival_us - step.start_us) * per_us, _JUST_BEFORE) if arrival_us < end_us else 1.0


@subkernel
def _take_arrival(state: State, pixel: Pixel, level: float, leak_per_us: float, step: Step) -> tuple[int, float]:
    """Act on the pixel's next noise, which finds it at ``level``. Returns +1 for ON, -1 for OFF or 0, and its leak."""
    noise = state.noise[pixel.number]
    if noise.cycle_us < noise.shot_us:
        now_us = noise.cycle_us
        next_leak_per_us = np.float64(np.float32(pixel.pos / next_leak_cycle(noise, step.leak_jitter)))
        state.traits[LEAK_PER_US, pixel.number] = next_leak_per_us
        state.references[pixel.number] += (next_leak_per_us - leak_per_us) * now_us
        return 0, next_leak_per_us
    state.references[pixel.number] = level + leak_per_us * noise.shot_us
    sign = shot_sign(noise)
    next_shot(noise)
    return sign, leak_per_us


@kernel
def _time_batch(batch: np.ndarray, keys: np.ndarray, first: int, count: int, step: Step) -> None:
    place_crossings(batch, count, step.gentle)
    for n in range(count):
        keys[np.uint64(first + n)] |= pack(stamp(batch[PLACE * BATCH + n] * step.length_us, step.length_us), 0, False)


@subkernel
def add_event(key: int, crossing: tuple[np.float32, ...], outlet: Outlet, count: int, step: Step) -> int:
    """Append a key that has no time yet, and the crossing that will give it one. Returns the new count."""
    batch, keys = outlet
    if count == len(keys):
        raise OverflowError("a step made more events than its upper bound")
    keys[np.uint64(count)] = key
    slot = count & (BATCH - 1)
    for row in range(len(crossing)):
        batch[row * BATCH + slot] = crossing[row]
    if slot == BATCH - 1:
        _time_batch(batch, keys, count - slot, slot + 1, step)
    return count + 1


@subkernel
def _clamped(place: np.float32, low: np.float32, high: np.float32) -> np.float32:
    return min(place, high) if place > low else low  # NaN gives ``low``.


@subkernel
def _tolerance(step: Step) -> np.float32:
    return np.float32(max(_TOLERANCE_US / step.length_us, _MIN_TOLERANCE))


@subkernel
def _run_whole(pixel: Pixel, state: State, step: Step, outlet: Outlet, count: int) -> int:
    """A step in one piece."""
    on, leak = pixel.crossings > 0, pixel.leak_per_us * np.float32(step.length_us)
    stride = signed_threshold((pixel.pos, pixel.neg), on)
    state.references[pixel.number] += stride * abs(pixel.crossings)
    tolerance = np.float32(math.copysign(_tolerance(step), pixel.crossings))
    for n in range(int(abs(pixel.crossings))):
        level = np.float32(pixel.reference + stride * (n + 1))
        guess = _clamped(level / pixel.rise, _ZERO, _ONE)
        crossing = guess, _ZERO, _ONE, level, pixel.ramp + leak, pixel.bend, pixel.decay, tolerance
        count = add_event(pack(0, pixel.number, on), crossing, outlet, count, step)
    return count


@subkernel
def _run_pieces(pixel: Pixel, state: State, step: Step, outlet: Outlet, count: int) -> int:
    lag, last_lag, ramp, bend, decay = pixel.lag, pixel.last_lag, pixel.ramp, pixel.bend, pixel.decay
    origin, tolerance = np.float64(pixel.level) - lag, _tolerance(step)
    low, low_rise, low_slope = _ZERO, _ZERO, decay * lag
    leak_per_us: float = np.float64(pixel.leak_per_us)
    while True:
        leak, arrival = np.float32(leak_per_us * step.length_us), _arrival(state, pixel, step)
        high, rise, slope = _ONE, ramp + (lag - last_lag), decay * last_lag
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
        reference = state.references[pixel.number] - leak_per_us * step.start_us - origin
        first, last = low_rise + leak * low, rise + leak * high
        on, thresholds = last > reference, (pixel.pos, pixel.neg)
        stride = signed_threshold(thresholds, on)
        for _ in range(count_crossings(last - reference, thresholds)):
            state.references[pixel.number] += stride
            reference += stride
            level = np.float32(reference)
            guess = _clamped(low + (high - low) * (level - first) / (last - first), low, high)
            crossing = guess, low, high, level, ramp + leak, bend, decay, tolerance if on else -tolerance
            count = add_event(pack(0, pixel.number, on), crossing, outlet, count, step)

        if not turns:
            if arrival >= 1:
                return count
            sign, leak_per_us = _take_arrival(state, pixel, origin + rise, leak_per_us, step)
            if sign:
                crossing = high, high, high, rise, ramp, bend, decay, tolerance
                count = add_event(pack(0, pixel.number, sign > 0), crossing, outlet, count, step)
        low, low_rise, low_slope = high, rise, slope


@subkernel
def run_pixel(pixel: Pixel, state: State, step: Step, outlet: Outlet, count: int) -> int:
    """Take a pixel through the step. Returns ``count`` plus its events."""
    if pixel.crossings == TURNS or _arrival(state, pixel, step) < 1:
        count = _run_pieces(pixel, state, step, outlet, count)
    else:
        count = _run_whole(pixel, state, step, outlet, count)
    state.traits[ROUGH_REFERENCE, pixel.number] = state.references[pixel.number]
    return count


@kernel
def run_pixels(sheet: np.ndarray, state: State, step: Step, batch: np.ndarray, keys: np.ndarray) -> int:
    """Take a sheet of ``PIXEL`` through the step. Writes the events to ``keys`` and returns how many."""
    count, end_us = int(np.int64(0)), step.start_us + step.length_us  # A literal 0 would compile its callees twice.
    outlet = batch, keys
    for n in range(len(sheet)):
        ahead = sheet[min(n + LOOK_AHEAD, len(sheet) - 1)]
        noisy = ahead.number * (ahead.due_us <= end_us)
        prefetch(state.noise, noisy)
        prefetch(state.noise, noisy + 1)  # A record may end in the next cache line.
        prefetch(state.references, ahead.number)
        prefetch(state.traits, ROUGH_REFERENCE * len(state.references) + ahead.number)
        count = run_pixel(sheet[n], state, step, outlet, count)
    _time_batch(batch, keys, count - count % BATCH, count % BATCH, step)
    return count
