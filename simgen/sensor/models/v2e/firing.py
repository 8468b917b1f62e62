"""The second half of a v2e step: fire the candidates, in continuous time.

A *place* is a time as a fraction of the step, like s in ``lowpass``. An *arrival* is a shot-noise event, or the start
of a new leak cycle (see ``noise``).

A pixel's step is cut into pieces at its arrivals and at its filter's turning point. Within a piece the filter's output
is monotonic, so the piece's ends say how many thresholds are crossed. Most steps are one piece, whose crossings
screening has counted. Keys are written without their times, which are then solved for in batches, eight at a time.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import prefetch
from simgen.sensor.kernels.candidates import LOOK_AHEAD, ZERO_COUNT
from simgen.sensor.kernels.comparator import SCREENING_MARGIN, count_crossings, signed_threshold
from simgen.sensor.kernels.keys import pack, timestamp
from simgen.sensor.models.v2e.lowpass import BATCH, PLACE, rise_and_slope, solve_crossings, turning_point
from simgen.sensor.models.v2e.noise import next_leak_cycle, next_shot, shot_happens, shot_sign
from simgen.sensor.models.v2e.screening import (
    DUE_US,
    LEAK_PER_US,
    ROUGH_REFERENCE,
    TURNS,
    Candidate,
    StepConstants,
    V2eState,
)

Output: TypeAlias = Any
"""Where ``add_event`` puts events: on the CPU a batch of crossings and the keys, and on a GPU a ``Sink``."""

_ZERO, _ONE = np.float32(0), np.float32(1)
_JUST_BEFORE = 1 - 2.0**-22  # A time multiplied by this is still no later once it is rounded to float32.
_TOLERANCE_US = 0.5
_MIN_TOLERANCE = 1e-6  # A float32 fraction of a long step can be no more exact.
_MIN_PIECE = np.float32(1e-6)  # Keeps a piece that starts at the turning point from finding it again.


@subkernel
def _arrival(state: V2eState, pixel: Candidate, step: StepConstants) -> float:
    """The place at which the pixel's next shot or leak cycle arrives, or 1 if none does in this step."""
    end_us, per_us = step.start_us + step.length_us, 1.0 / step.length_us
    if pixel.due_us > end_us:
        return 1.0
    noise, change = state.noise[pixel.number], pixel.last_brightness - pixel.brightness
    while noise.shot_us < end_us:  # Pass over the shots that thinning rejects.
        if shot_happens(noise, pixel.brightness + change * (noise.shot_us - step.start_us) * per_us, step.noise_ratio):
            break
        next_shot(noise)
    arrival_us = min(noise.shot_us, noise.cycle_us)
    state.properties[DUE_US, pixel.number] = arrival_us * _JUST_BEFORE
    return min((arrival_us - step.start_us) * per_us, _JUST_BEFORE) if arrival_us < end_us else 1.0


@subkernel
def _take_arrival(
    state: V2eState, pixel: Candidate, level: float, leak_per_us: float, step: StepConstants
) -> tuple[int, float]:
    """Act on the next arrival, which finds the output at ``level``. Returns its polarity or 0, and the new leak."""
    noise = state.noise[pixel.number]
    if noise.cycle_us < noise.shot_us:
        # A new leak cycle has a new rate. References are stored as extrapolated back to time 0 at the present rate,
        # so the stored value must change for the present value to stay the same.
        now_us = noise.cycle_us
        next_leak_per_us = np.float64(np.float32(pixel.pos / next_leak_cycle(noise, step.leak_jitter)))
        state.properties[LEAK_PER_US, pixel.number] = next_leak_per_us
        state.references[pixel.number] += (next_leak_per_us - leak_per_us) * now_us
        return 0, next_leak_per_us
    # A shot event resets the reference to the present output.
    state.references[pixel.number] = level + leak_per_us * noise.shot_us
    sign = shot_sign(noise)
    next_shot(noise)
    return sign, leak_per_us


@kernel
def _add_times(batch: np.ndarray, keys: np.ndarray, first: int, count: int, step: StepConstants) -> None:
    """Solve a batch of crossings, and put their times into the keys from ``first`` on."""
    solve_crossings(batch, count, step.gentle)
    for n in range(count):
        keys[np.uint64(first + n)] |= pack(timestamp(batch[PLACE, n] * step.length_us, step.length_us), 0, False)


@subkernel
def add_event(key: int, crossing: tuple[np.float32, ...], output: Output, count: int, step: StepConstants) -> int:
    """Append a key that has no time yet, and the crossing that will give it one. Returns the new count.

    ``crossing`` has a value for each row of a batch, from ``PLACE`` to ``TOLERANCE`` in ``lowpass``.
    """
    batch, keys = output
    if count == len(keys):
        raise OverflowError("a step made more events than its upper bound")
    keys[np.uint64(count)] = key
    slot = count & (BATCH - 1)
    for row in range(len(crossing)):
        batch[row, slot] = crossing[row]
    if slot == BATCH - 1:
        _add_times(batch, keys, count - slot, slot + 1, step)
    return count + 1


@subkernel
def _clamped(place: np.float32, low: np.float32, high: np.float32) -> np.float32:
    return min(place, high) if place > low else low  # NaN gives ``low``.


@subkernel
def _tolerance(step: StepConstants) -> np.float32:
    return np.float32(max(_TOLERANCE_US / step.length_us, _MIN_TOLERANCE))


@subkernel
def _fire_whole(pixel: Candidate, state: V2eState, step: StepConstants, output: Output, count: int) -> int:
    """Fire a pixel whose step is one piece."""
    on, leak = pixel.crossings > 0, pixel.leak_per_us * np.float32(step.length_us)
    stride = signed_threshold((pixel.pos, pixel.neg), on)
    state.references[pixel.number] += stride * abs(pixel.crossings)
    tolerance = np.float32(math.copysign(_tolerance(step), pixel.crossings))
    for n in range(int(abs(pixel.crossings))):
        level = np.float32(pixel.reference + stride * (n + 1))
        guess = _clamped(level / pixel.rise, _ZERO, _ONE)  # As if the output moved in a straight line.
        crossing = guess, _ZERO, _ONE, level, pixel.ramp + leak, pixel.bend, pixel.decay, tolerance
        count = add_event(pack(0, pixel.number, on), crossing, output, count, step)
    return count


@subkernel
def _add_shot(pixel: Candidate, sign: int, place: np.float32, step: StepConstants, output: Output, count: int) -> int:
    """A shot's time is known, so its crossing is confined to that one place."""
    crossing = place, place, place, _ZERO, _ONE, _ZERO, _ZERO, _tolerance(step)
    return add_event(pack(0, pixel.number, sign > 0), crossing, output, count, step)


@subkernel
def _fire_in_pieces(
    pixel: Candidate, start: tuple[np.float32, ...], state: V2eState, step: StepConstants, output: Output, count: int
) -> int:
    """Fire a pixel piece by piece. Each runs from ``low`` to ``high``: the next turn, arrival or the step's end.

    ``start`` is the first piece's ``low``, with the output's rise and slope there.
    """
    lag, last_lag, ramp, bend, decay = pixel.lag, pixel.last_lag, pixel.ramp, pixel.bend, pixel.decay
    origin, tolerance = np.float64(pixel.level) - lag, _tolerance(step)
    low, low_rise, low_slope = start
    leak_per_us: float = np.float64(pixel.leak_per_us)
    while True:
        leak, arrival = np.float32(leak_per_us * step.length_us), _arrival(state, pixel, step)
        high, rise, slope = _ONE, ramp + (lag - last_lag), decay * last_lag
        if arrival < 1:
            high = np.float32(arrival)
            rise, slope = rise_and_slope(ramp, bend, decay, high, step.gentle)
        turns = False
        # If the slope changes sign before ``high``, the piece ends at the turning point instead.
        if (low_slope + leak) * (slope + leak) < 0:
            turn = turning_point(ramp + leak, bend, decay)
            turns = bool(low + _MIN_PIECE < turn < high)
            if turns:
                high, rise, slope = turn, rise_and_slope(ramp, bend, decay, turn, step.gentle)[0], -leak

        # From here on, levels count from the output at the step's start, and include the leak.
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
            count = add_event(pack(0, pixel.number, on), crossing, output, count, step)

        if not turns:
            if arrival >= 1:
                return count
            sign, leak_per_us = _take_arrival(state, pixel, origin + rise, leak_per_us, step)
            if sign:
                count = _add_shot(pixel, sign, high, step, output, count)
        low, low_rise, low_slope = high, rise, slope


@subkernel
def fire_pixel(pixel: Candidate, state: V2eState, step: StepConstants, output: Output, count: int) -> int:
    """Take one candidate through the step. Returns ``count`` plus its events."""
    start, is_done = (_ZERO, _ZERO, pixel.decay * pixel.lag), False
    if pixel.crossings != TURNS:
        arrival, noise = _arrival(state, pixel, step), state.noise[pixel.number]
        if arrival >= 1:
            count, is_done = _fire_whole(pixel, state, step, output, count), True
        elif pixel.crossings == 0 and noise.shot_us <= noise.cycle_us:
            # Most shots come to a pixel that reaches no threshold, before the shot or after it.
            place = np.float32(arrival)
            rise, slope = rise_and_slope(pixel.ramp, pixel.bend, pixel.decay, place, step.gentle)
            level, leak_per_us = np.float64(pixel.level) - pixel.lag + rise, np.float64(pixel.leak_per_us)
            sign = _take_arrival(state, pixel, level, leak_per_us, step)[0]
            count, start = _add_shot(pixel, sign, place, step, output, count), (place, rise, slope)
            is_calm = abs(pixel.rise) * SCREENING_MARGIN < min(pixel.pos, pixel.neg)
            is_done = is_calm and _arrival(state, pixel, step) >= 1
    if not is_done:
        count = _fire_in_pieces(pixel, start, state, step, output, count)
    state.properties[ROUGH_REFERENCE, pixel.number] = state.references[pixel.number]
    return count


@kernel
def fire_pixels(
    candidates: np.ndarray, fields: tuple[Any, ...], constants: tuple[Any, ...], batch: np.ndarray, keys: np.ndarray
) -> int:
    """Take ``CANDIDATE`` records through the step. Writes the events to ``keys`` and returns how many."""
    state, step = V2eState(*fields), StepConstants(*constants)
    count, end_us = ZERO_COUNT, step.start_us + step.length_us
    output = batch, keys
    for n in range(len(candidates)):
        ahead = candidates[np.uint64(min(n + LOOK_AHEAD, len(candidates) - 1))]
        noisy = ahead.number * (ahead.due_us <= end_us)  # Otherwise 0, which is in the cache already.
        prefetch(state.noise, noisy)
        prefetch(state.noise, noisy + 1)  # A record may end in the next cache line.
        prefetch(state.references, ahead.number)
        count = fire_pixel(candidates[n], state, step, output, count)
    _add_times(batch, keys, count - count % BATCH, count % BATCH, step)
    return count
