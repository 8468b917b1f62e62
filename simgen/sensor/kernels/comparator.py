"""Fire pixels whose level moves in a straight line between frames, with no filter and no noise: ESIM's rule."""

from typing import Any, NamedTuple

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import load, prefetch, store
from simgen.compute.simd import WIDTH, Simd, floats, from_double, ints, mask_bits
from simgen.sensor.kernels.candidates import BLOCK, LOOK_AHEAD, MASKS, ZERO_COUNT, flag, list_flagged
from simgen.sensor.kernels.keys import append, pack, timestamp
from simgen.sensor.kernels.pixel_table import read
from simgen.sensor.kernels.response import exponent_bits, response, surely_valid

TIE_MARGIN = np.float32(2.0**-16)
"""A level that is within this fraction of a threshold counts as crossing it, so that rounding never decides a tie."""

SCREENING_MARGIN = np.float32(1.001)
"""Screening overrates changes by this factor, so that rounding and ties never hide a pixel that will fire."""
SCREENING_SLACK = np.float32(3e-4)
"""Screening that works on rounded levels lowers the thresholds by this much instead."""

Thresholds = tuple[float, float]
"""The ON and the OFF contrast threshold, both positive."""


class ComparatorState(NamedTuple):
    """What the kernels know of N pixels. Only the references change."""

    references: np.ndarray
    """float64 (N,). In float32, an hour's rounding would add up to whole events."""
    log_eps: np.float32
    """The argument of ``response``."""
    nominal: Thresholds
    mismatched: np.ndarray | None
    """float32 (2, N): each pixel's own ON and OFF threshold, or None if all have the nominal ones."""


@subkernel
def thresholds_of(state: ComparatorState, pixel: Any) -> Thresholds:
    return _own_or_nominal(state.nominal, state.mismatched, pixel)


# numba resolves ``is None`` while it compiles, but only for an argument. A test at run time would cost a tenth.
@subkernel
def _own_or_nominal(nominal: Thresholds, mismatched: np.ndarray | None, pixel: Any) -> Thresholds:
    if mismatched is None:
        return nominal
    return np.float64(mismatched[0, pixel]), np.float64(mismatched[1, pixel])


@subkernel
def thresholds_at(nominal: Thresholds, mismatched: np.ndarray | None, at: Any) -> tuple[Simd, Simd]:
    """The ON and OFF thresholds of eight pixels, which ``at`` names as in ``pixel_table``."""
    if mismatched is None:
        return floats(nominal[0]), floats(nominal[1])
    return read(mismatched, 0, at), read(mismatched, 1, at)


@subkernel
def count_crossings(excess: float, thresholds: Thresholds) -> np.int32:
    """How many thresholds fit between the reference and a level ``excess`` above it, which may be negative."""
    rounded = np.float32(excess)
    return np.int32(max(rounded / np.float32(thresholds[0]), -rounded / np.float32(thresholds[1])) + TIE_MARGIN)


@subkernel
def signed_threshold(thresholds: Thresholds, on: bool) -> np.float64:
    """How far an event moves the reference. Multiplying is faster than a branch, which would be mispredicted."""
    return np.float64(thresholds[0]) * on - np.float64(thresholds[1]) * (not on)


@subkernel
def fire_ramp(
    state: ComparatorState, pixel: Any, levels: Any, span_us: tuple[float, float], step_us: int, keys: Any, count: int
) -> int:
    """Append the events of a pixel whose level ramps between two float32 ``levels``, and move its reference.

    ``span_us`` is the ramp's start within the step, and its length. Returns ``count`` plus those events.
    """
    reference, origin, thresholds = state.references[pixel], np.float64(levels[0]), thresholds_of(state, pixel)
    excess = levels[1] - reference
    on = excess > 0
    stride = signed_threshold(thresholds, on)
    us_per_level = span_us[1] / (np.float64(levels[1]) - origin)
    # Each event moves the reference by one threshold. Its time is where the ramp reaches the new reference.
    for _ in range(count_crossings(excess, thresholds)):
        reference += stride
        offset_us = timestamp(span_us[0] + (reference - origin) * us_per_level, step_us)
        count = append(keys, count, pack(offset_us, pixel, on))
    state.references[pixel] = reference
    return count


@subkernel
def _may_cross(state: ComparatorState, i: int, levels: Simd) -> Simd:
    """Which of the eight pixels from ``i`` may reach a threshold on the way to ``levels``."""
    pos, neg = thresholds_at(state.nominal, state.mismatched, i)
    rise = levels - from_double(load(state.references, i))
    return max(rise - pos, -neg - rise) >= -SCREENING_SLACK


@kernel
def screen_lines(fields: tuple[Any, ...], frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, bool]:
    """Return a padded frame's levels, the candidates, their exact number of events, and whether the frame is valid.

    ``fields`` are those of a ``ComparatorState``, here and in ``fire_lines``.
    """
    state, after = ComparatorState(*fields), np.empty(len(frame), np.float32)
    masks, pixels = np.empty(MASKS, np.int32), np.empty(len(frame) + WIDTH, np.int32)
    listed = crossings = ZERO_COUNT
    exponents = ints(0)
    for start in range(0, len(frame), BLOCK):
        stop, counted = min(start + BLOCK, len(frame)), listed
        for i in range(start, stop, WIDTH):
            prefetch(frame, i + BLOCK)
            prefetch(state.references, i + BLOCK)
            values = load(frame, i)
            exponents = max(exponents, exponent_bits(values))
            store(after, i, response(values, state.log_eps))
        for i in range(start, stop, WIDTH):
            flag(masks, i, mask_bits(_may_cross(state, i, load(after, i))))
        listed = list_flagged(masks, start, stop, pixels, listed)
        for n in range(counted, listed):
            pixel = np.uint32(pixels[np.uint64(n)])  # An unsigned index spares numba's test for a negative one.
            crossings += int(count_crossings(after[pixel] - state.references[pixel], thresholds_of(state, pixel)))
    return after, pixels[:listed], crossings, surely_valid(exponents)


@kernel
def fire_lines(
    fields: tuple[Any, ...], pixels: np.ndarray, before: np.ndarray, after: np.ndarray, step_us: int, keys: np.ndarray
) -> None:
    """Fill ``keys`` with the events of the candidate ``pixels``, whose levels go from ``before`` to ``after``."""
    state = ComparatorState(*fields)
    count, span_us = ZERO_COUNT, (0.0, np.float64(step_us))
    for n in range(len(pixels)):
        pixel, ahead = np.uint32(pixels[n]), pixels[np.uint64(min(n + LOOK_AHEAD, len(pixels) - 1))]
        prefetch(before, ahead)
        prefetch(after, ahead)
        prefetch(state.references, ahead)
        count = fire_ramp(state, pixel, (before[pixel], after[pixel]), span_us, step_us, keys, count)
