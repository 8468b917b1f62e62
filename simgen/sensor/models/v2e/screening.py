"""The first half of a v2e step: run every pixel's filter, and copy out the candidates. It changes no state.

``before`` and ``after`` are the photoreceptors' tables at the step's two ends. A pixel fires on its filter's *output*,
which is its level less its lag. The leak lowers its reference steadily, which is the same as raising that output.
"""

from typing import Any, NamedTuple

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import load, load_wide, prefetch, store, store_records
from simgen.compute.simd import (
    WIDE,
    WIDTH,
    Simd,
    bits_as_float,
    counting_from,
    floor,
    ints,
    mask_bits,
    reduce_sum,
    where,
)
from simgen.sensor.kernels.candidates import BLOCK, MASKS, ZERO_COUNT, flag, list_flagged
from simgen.sensor.kernels.comparator import SCREENING_MARGIN, TIE_MARGIN
from simgen.sensor.kernels.pixel_table import read, read_wide, reference_minus, write
from simgen.sensor.kernels.response import LIN_LOG, brightness_factor, exponent_bits, lin_log, response, surely_valid
from simgen.sensor.models.v2e.lowpass import Floats, next_lag

PHOTORECEPTOR_ROWS, PROPERTY_ROWS = 3, 5
LEVEL, LAG, BRIGHTNESS = range(PHOTORECEPTOR_ROWS)
"""The rows of a photoreceptor table: the level, that less the filter's output, and the *brightness factor*, which is
the pixel's cutoff as a fraction of the highest."""
POS, NEG, LEAK_PER_US, DUE_US, ROUGH_REFERENCE = range(PROPERTY_ROWS)
"""The rows of a pixel's properties: its ON and OFF thresholds, its present leak rate, a time no later than its next
noise arrival, and its reference rounded to float32. Screening reads that copy, since it is half the size."""


class Candidate(NamedTuple):
    """All that firing needs to know of one pixel, so that it reads one cache line and not a dozen tables.

    Fields that begin with ``last_`` are those at the step's end.
    """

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
    """``ramp``, ``bend`` and ``decay`` are the terms of the formula in ``lowpass``."""
    bend: Floats
    decay: Floats
    reference: Floats
    """The reference less the filter's output, at the start of the step."""
    rise: Floats
    """How much the filter's output rises over the step, plus the leak."""
    crossings: Floats
    """The number of events, unless noise arrives. It is negative for OFF, and ``TURNS`` if the output turns round."""


CANDIDATE = np.dtype([(name, np.uint32 if name == "number" else np.float32) for name in Candidate._fields], align=True)
"""A ``Candidate`` as a record of an array."""
TURNS = np.float32(np.inf)

NO_ROOM = -1.0
_ROUNDING = 2.0**-21
"""A bound on float32's relative rounding error in the total leak since time 0."""
_PART_CYCLES = 2
"""Added to the event bound of a pixel with noise due. On average, a pixel starts no more than this many leak cycles in
a step beyond what its mean rate gives."""


class StepConstants(NamedTuple):
    """What all pixels share in one step."""

    start_us: int
    """Since the first frame."""
    length_us: int
    decay_at_white: float
    """The step's length in time constants of the filter."""
    gentle: bool
    """Whether ``decay_at_white`` is at most ``GENTLE_DECAY``."""
    leak_jitter: float
    log_eps: float
    """``LIN_LOG`` for v2e's curves of level, cutoff and noise. For photometric ones, the dark current in whites."""
    half_cutoff: float
    """Photometric: the light, in whites, at which the cutoff is half of the highest."""
    noise_ratio: float
    """Photometric: ``half_cutoff`` over the light at which shot noise is half of the highest."""


class V2eState(NamedTuple):
    """What firing changes in N pixels."""

    references: np.ndarray
    """float64 (N,), extrapolated back to time 0 at the present leak rate, so that they need no update between
    events."""
    properties: np.ndarray
    """float32 (5, N)."""
    noise: np.ndarray
    """``NOISE`` (N,)."""


@subkernel
def _decay(first_brightness: Simd, last_brightness: Simd, step: StepConstants) -> Simd:
    """Return the step's length in time constants of the filter.

    The cutoff is proportional to the brightness factor. Holding that at its mean over the step gives the filter a
    closed-form solution. A photometric pixel may get a thousand times slower within a step, as a lamp leaves it. At
    the mean it would follow all that fall and leave no trail, so the factor is at most twice that at the step's end.
    """
    twice_mean = first_brightness + last_brightness
    if step.log_eps != LIN_LOG:
        twice_mean = min(twice_mean, last_brightness * 4.0)
    return twice_mean * (0.5 * step.decay_at_white)


@subkernel
def respond(i: int, values: Simd, after: np.ndarray, step: StepConstants) -> None:
    """Fill in the levels and brightness factors of the sixteen pixels from ``i``."""
    if step.log_eps == LIN_LOG:
        write(after, LEVEL, i, lin_log(values))
        write(after, BRIGHTNESS, i, brightness_factor(values))
    else:
        light = values + step.log_eps
        write(after, LEVEL, i, response(values, np.float32(step.log_eps)))
        write(after, BRIGHTNESS, i, light / (light + step.half_cutoff))


@subkernel
def low_pass(i: int, before: np.ndarray, after: np.ndarray, step: StepConstants, gentle: bool) -> tuple[Simd, Simd]:
    """Run the low-pass filter of the sixteen pixels from ``i`` over the step, and write their lags to ``after``.

    Returns the output at the step's end, and a level such that the output at any turning point lies between the two.
    """
    level = read_wide(after, LEVEL, i)
    decay = _decay(read_wide(before, BRIGHTNESS, i), read_wide(after, BRIGHTNESS, i), step)
    lag = next_lag(read_wide(before, LAG, i), level - read_wide(before, LEVEL, i), decay, gentle)
    write(after, LAG, i, lag)
    # The output's slope at the step's end is lag * decay. Since its turning point, the slope has only grown in size.
    return level - lag, (level - lag) - lag * decay


@subkernel
def may_fire(i: int, outputs: tuple[Simd, Simd], properties: np.ndarray, step: StepConstants) -> Simd:
    """Return a mask of the sixteen pixels from ``i`` that may reach a threshold in this step, or have noise due in it.

    ``outputs`` are the results of ``low_pass``.
    """
    (last, turn), end_us = outputs, step.start_us + step.length_us
    reference, leak_per_us = read_wide(properties, ROUGH_REFERENCE, i), read_wide(properties, LEAK_PER_US, i)
    # The reference is lowest at the step's end, which favours ON, and highest at its start, which favours OFF.
    above = max(turn, last) - (reference - leak_per_us * (end_us * (1 + _ROUNDING)))
    below = (reference - leak_per_us * (step.start_us * (1 - _ROUNDING))) - min(turn, last)
    pos, neg = read_wide(properties, POS, i), read_wide(properties, NEG, i)
    beyond = max(above * SCREENING_MARGIN - pos, below * SCREENING_MARGIN - neg)
    return max(beyond, end_us - read_wide(properties, DUE_US, i)) >= 0


@subkernel
def candidate_fields(
    at: Simd, before: np.ndarray, after: np.ndarray, state: V2eState, step: StepConstants
) -> tuple[Any, Simd]:
    """Return the fields of ``Candidate`` after ``number``, and a bound on its events other than new noise."""
    pos, neg = read(state.properties, POS, at), read(state.properties, NEG, at)
    leak_per_us, due_us = read(state.properties, LEAK_PER_US, at), read(state.properties, DUE_US, at)
    level, lag, last_lag = read(before, LEVEL, at), read(before, LAG, at), read(after, LAG, at)
    brightness, last_brightness = read(before, BRIGHTNESS, at), read(after, BRIGHTNESS, at)
    ramp, decay = read(after, LEVEL, at) - level, _decay(brightness, last_brightness, step)
    reference = reference_minus(state.references, at, level, leak_per_us, step.start_us) + lag

    rise = ramp + (lag - last_lag)
    leak, quiet = leak_per_us * step.length_us, due_us > step.start_us + step.length_us
    excess = rise + leak - reference
    count = floor(abs(excess) / where(excess > 0, pos, neg) + TIE_MARGIN)
    # The output's slope is decay * lag, and it changes sign once at most.
    monotonic = (decay * lag + leak) * (decay * last_lag + leak) >= 0
    crossings = where(monotonic, where(excess > 0, count, -count), TURNS)

    own = pos, neg, leak_per_us, due_us, level, lag, last_lag, brightness, last_brightness
    fields = (*own, ramp, decay * lag - ramp, decay, reference, rise + leak, crossings)

    # The bound counts the thresholds in the longest possible way up and way down. The output turns round where its
    # lag changes sign, and no further out than this.
    overshoot = where(lag * last_lag > 0, 0, lag * min(step.decay_at_white, 1.0))
    top, bottom = max(max(overshoot, 0), rise), min(min(overshoot, 0), rise)
    up, down = max(top, rise - bottom) + min(leak, pos), max(-bottom, top - rise)
    most = floor((up / pos + down / neg) * SCREENING_MARGIN) + 1
    return fields, where(quiet, most, most + _PART_CYCLES)


@subkernel
def _screen_block(
    start: int,
    block: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    properties: np.ndarray,
    step: StepConstants,
    masks: np.ndarray,
) -> bool:
    """Fill in ``after`` for a block of the frame, flag its candidates, and return whether it is surely valid."""
    exponents, stop = exponent_bits(load_wide(block, 0)), start + len(block)
    for i in range(0, len(block), WIDE):
        prefetch(block, i + BLOCK)
        values = load_wide(block, i)
        exponents = max(exponents, exponent_bits(values))
        respond(start + i, values, after, step)
    for i in range(start, stop, WIDE):
        fires = mask_bits(may_fire(i, low_pass(i, before, after, step, step.gentle), properties, step))
        flag(masks, i, fires & 2**WIDTH - 1)
        flag(masks, i + WIDTH, fires >> WIDTH)
    return surely_valid(exponents)


@kernel
def screen_pixels(
    frame: np.ndarray, before: np.ndarray, fields: tuple[Any, ...], constants: tuple[Any, ...], room: int
) -> tuple[np.ndarray, np.ndarray, float, bool]:
    """Return ``after``, the ``CANDIDATE`` records, a bound on their events, and whether the flat frame is valid.

    With more candidates than ``room`` it gives up, and the bound is ``NO_ROOM``. ``fields`` are those of a
    ``V2eState``, and ``constants`` of ``StepConstants``, since numba is slower to take a named tuple.
    """
    state, step = V2eState(*fields), StepConstants(*constants)
    after = np.empty_like(before)  # Most likely memory that the last view has just freed, so still in the cache.
    masks, pixels = np.empty(MASKS, np.int32), np.empty(room + BLOCK + WIDTH, np.int32)
    candidates = np.empty(len(pixels), CANDIDATE)
    listed = copied = ZERO_COUNT
    bound, is_valid = 0.0, True
    for start in range(0, len(frame), BLOCK):
        if listed > room:
            return after, candidates, NO_ROOM, False
        stop, fetched, block = min(start + BLOCK, before.shape[1]), listed, frame[start : start + BLOCK]
        if stop > len(frame):
            block = np.zeros(stop - start, np.float32)
            for n in range(len(frame) - start):
                block[n] = frame[start + n]
        if step.gentle and step.log_eps == LIN_LOG:
            # With constants in their place, the usual loops have no branch. ``LIN_LOG`` is 0, and the rest is unused.
            usual = StepConstants(step.start_us, step.length_us, step.decay_at_white, True, 0.0, 0.0, 0.0, 0.0)
            is_valid &= _screen_block(start, block, before, after, state.properties, usual, masks)
        else:
            is_valid &= _screen_block(start, block, before, after, state.properties, step, masks)
        listed = list_flagged(masks, start, stop, pixels, listed)
        store(pixels, listed, ints(0))  # The last vector of candidates is filled up with an index that is safe to read.
        for n in range(fetched, listed):  # These are copied one block later, when the prefetch has finished.
            prefetch(state.references, pixels[np.uint64(n)])
        while copied < (fetched - WIDTH if stop < len(frame) else listed):
            at = load(pixels, copied)
            columns, most = candidate_fields(at, before, after, state, step)
            # The number travels as a float's bits, since all fields are transposed together.
            store_records(candidates, copied, (bits_as_float(at), *columns))
            bound += reduce_sum(where(counting_from(copied) < listed, most, 0))
            copied += WIDTH
    return after, candidates[:listed], bound, is_valid
