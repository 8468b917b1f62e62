"""The first half of a step of v2e pixels: filter them all, and copy out the few that may fire. It changes no state."""

from typing import Any, NamedTuple

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import load, prefetch, store, store_records
from simgen.compute.simd import WIDTH, Simd, bits_as_float, counting_from, floor, ints, mask_bits, reduce_sum, where
from simgen.sensor.kernels.candidates import BLOCK, flag, list_flagged
from simgen.sensor.kernels.comparator import FLAG_MARGIN, TIE_MARGIN
from simgen.sensor.kernels.response import brightness_factor, heads_of, lin_log, surely_sound
from simgen.sensor.kernels.rows import read, read_less, write
from simgen.sensor.models.v2e.lowpass import Floats, next_lag

LIGHT_ROWS, TRAIT_ROWS = 3, 5
LEVEL, LAG, BRIGHTNESS = range(LIGHT_ROWS)
"""The rows of a light: at one frame, the lin-log level, that less the filter's output, and v2e's brightness factor."""
POS, NEG, LEAK_PER_US, DUE_US, ROUGH_REFERENCE = range(TRAIT_ROWS)
"""The rows of the traits: two thresholds, the present leak, a time no later than the next noise arrival, and the
reference rounded to float32, which only decides who is listed."""


class Pixel(NamedTuple):
    """What a step needs to know of a pixel that may fire."""

    number: int
    pos: Floats
    neg: Floats
    leak_per_us: Floats
    due_us: Floats
    level: Floats
    lag: Floats
    last_lag: Floats
    brightness: Floats
    last_brightness: Floats
    ramp: Floats
    """This and the next two are as in ``lowpass``."""
    bend: Floats
    decay: Floats
    reference: Floats
    """At the start of the step, counted from the filter's output."""
    rise: Floats
    """Of that output and the leak, over the step."""
    crossings: Floats
    """Unless noise arrives. Negative for OFF events; ``TURNS`` if the signal does."""


PIXEL = np.dtype([(name, np.uint32 if name == "number" else np.float32) for name in Pixel._fields], align=True)
"""The same as a record."""
TURNS = np.float32(np.inf)

NO_ROOM = -1.0
_ROUNDING = 2.0**-21
"""Of the leak since time 0, no more than this share is lost to float32."""
_PART_CYCLES = 2
"""A pixel starts no more than this many leak cycles in a step beyond its mean rate, on average."""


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
    """float32 (5, N)."""
    noise: np.ndarray
    """``NOISE`` (N,)."""


@subkernel
def _decay(first_brightness: Simd, last_brightness: Simd, step: Step) -> Simd:
    return (first_brightness + last_brightness) * (0.5 * step.decay_at_white)


@subkernel
def sense(i: int, values: Simd, after: np.ndarray) -> None:
    write(after, LEVEL, i, lin_log(values))
    write(after, BRIGHTNESS, i, brightness_factor(values))


@subkernel
def low_pass(i: int, before: np.ndarray, after: np.ndarray, step: Step, gentle: bool) -> None:
    ramp = read(after, LEVEL, i) - read(before, LEVEL, i)
    decay = _decay(read(before, BRIGHTNESS, i), read(after, BRIGHTNESS, i), step)
    write(after, LAG, i, next_lag(read(before, LAG, i), ramp, decay, gentle))


@subkernel
def may_fire(i: int, before: np.ndarray, after: np.ndarray, traits: np.ndarray, step: Step) -> Simd:
    lag, end_us = read(after, LAG, i), step.start_us + step.length_us
    last = read(after, LEVEL, i) - lag
    # Since it last turned round, the output has only gained speed, so it turned no further back than this.
    turn = last - lag * _decay(read(before, BRIGHTNESS, i), read(after, BRIGHTNESS, i), step)
    reference, leak_per_us = read(traits, ROUGH_REFERENCE, i), read(traits, LEAK_PER_US, i)
    above = max(turn, last) - (reference - leak_per_us * (end_us * (1 + _ROUNDING)))
    below = (reference - leak_per_us * (step.start_us * (1 - _ROUNDING))) - min(turn, last)
    beyond = max(above * FLAG_MARGIN - read(traits, POS, i), below * FLAG_MARGIN - read(traits, NEG, i))
    return max(beyond, end_us - read(traits, DUE_US, i)) >= 0


@subkernel
def describe(at: Simd, before: np.ndarray, after: np.ndarray, state: State, step: Step) -> tuple[Any, Simd]:
    """The fields of ``Pixel`` after its number, and a bound on its events but for those of noise yet to arrive."""
    pos, neg = read(state.traits, POS, at), read(state.traits, NEG, at)
    leak_per_us, due_us = read(state.traits, LEAK_PER_US, at), read(state.traits, DUE_US, at)
    level, lag, last_lag = read(before, LEVEL, at), read(before, LAG, at), read(after, LAG, at)
    brightness, last_brightness = read(before, BRIGHTNESS, at), read(after, BRIGHTNESS, at)
    ramp, decay = read(after, LEVEL, at) - level, _decay(brightness, last_brightness, step)
    reference = read_less(state.references, at, level, leak_per_us, step.start_us) + lag

    rise = ramp + (lag - last_lag)
    leak, quiet = leak_per_us * step.length_us, due_us > step.start_us + step.length_us
    excess = rise + leak - reference
    count = floor(abs(excess) / where(excess > 0, pos, neg) + TIE_MARGIN)
    monotonic = (decay * lag + leak) * (decay * last_lag + leak) >= 0
    crossings = where(monotonic, where(excess > 0, count, -count), TURNS)

    own = pos, neg, leak_per_us, due_us, level, lag, last_lag, brightness, last_brightness
    fields = (*own, ramp, decay * lag - ramp, decay, reference, rise + leak, crossings)

    # The output turns round where its lag changes sign, and no further out than this.
    overshoot = where(lag * last_lag > 0, 0, lag * min(step.decay_at_white, 1.0))
    top, bottom = max(max(overshoot, 0), rise), min(min(overshoot, 0), rise)
    up, down = max(top, rise - bottom) + min(leak, pos), max(-bottom, top - rise)
    most = floor((up / pos + down / neg) * FLAG_MARGIN) + 1
    return fields, where(quiet, most, most + _PART_CYCLES)


@subkernel
def _filter(
    start: int, stop: int, frame: np.ndarray, before: np.ndarray, after: np.ndarray, traits: np.ndarray, step: Step
) -> bool:
    """Fill in a block of the light ``after``, and say whether the frame is surely sound there."""
    heads = ints(0)
    for i in range(start, stop, WIDTH):
        # The logarithms leave time to fetch what the later loops read.
        prefetch(frame, i + BLOCK)
        for row in range(LIGHT_ROWS):
            prefetch(before, row * len(frame) + i)
        for row in range(TRAIT_ROWS):
            prefetch(traits, row * len(frame) + i)
        values = load(frame, i)
        heads = max(heads, heads_of(values))
        sense(i, values, after)
    if step.gentle:  # Each branch is compiled to a loop of its own.
        for i in range(start, stop, WIDTH):
            low_pass(i, before, after, step, True)
    else:
        for i in range(start, stop, WIDTH):
            low_pass(i, before, after, step, False)
    return surely_sound(heads)


@kernel
def survey(
    frame: np.ndarray, before: np.ndarray, state: State, step: Step, room: int
) -> tuple[np.ndarray, np.ndarray, float, bool]:
    """The next light, a sheet of the pixels that may fire, a bound on their events, and whether the frame is sound.

    The bound is ``NO_ROOM`` if it gave up, because there are more such pixels than ``room``.
    """
    after = np.empty_like(before)  # Most likely what the last sensor has just given up, and so still in the cache.
    masks, pixels = np.empty(BLOCK // WIDTH, np.int64), np.empty(room + BLOCK + WIDTH, np.int32)
    sheet = np.empty(len(pixels), PIXEL)
    listed = copied = int(np.int64(0))  # A literal 0 would compile its callees twice.
    bound, sound = 0.0, True
    for start in range(0, len(frame), BLOCK):
        if listed > room:
            return after, sheet, NO_ROOM, False
        stop, fetched = min(start + BLOCK, len(frame)), listed
        sound &= _filter(start, stop, frame, before, after, state.traits, step)
        for i in range(start, stop, WIDTH):
            flag(masks, i, mask_bits(may_fire(i, before, after, state.traits, step)))
        listed = list_flagged(masks, start, stop, pixels, listed)
        store(pixels, listed, ints(0))
        for n in range(fetched, listed):  # These are copied a block later, when their references have come.
            prefetch(state.references, pixels[np.uint64(n)])
        while copied < (fetched - WIDTH if stop < len(frame) else listed):
            at = load(pixels, copied)
            fields, most = describe(at, before, after, state, step)
            store_records(sheet, copied, (bits_as_float(at), *fields))
            bound += reduce_sum(where(counting_from(copied) < listed, most, 0))
            copied += WIDTH
    return after, sheet[:listed], bound, sound
