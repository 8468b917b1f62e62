"""Threshold crossings of pixels whose brightness follows a cubic between frames.

A survey finds the few pixels whose curve may reach a threshold. Only those are followed, along eight short ramps.
"""

from functools import partial
from typing import Any, TypeAlias

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import load, prefetch
from simgen.compute.simd import (
    WIDTH,
    Simd,
    counting_from,
    extract,
    floats,
    ints,
    lowest_bit,
    mask_bits,
    to_float,
    where,
)
from simgen.sensor.base import Begun
from simgen.sensor.kernels.candidates import BLOCK, flag, list_flagged
from simgen.sensor.kernels.comparator import (
    FLAG_MARGIN,
    Comparators,
    Thresholds,
    fire_ramp,
    may_cross,
    thresholds_of,
)
from simgen.sensor.kernels.keys import refuse_flood
from simgen.sensor.kernels.response import heads_of, response, surely_sound
from simgen.sensor.kernels.rows import LOOK_AHEAD
from simgen.sensor.spline import Segment, ends_at, value_at

RAMPS = WIDTH
_THIRD, _BLACK = np.float32(1 / 3), np.float32(0)

Ends: TypeAlias = tuple[Any, Any, Any, Any]
"""The first four arguments of ``value_at``: float32, or lanes of them."""


@subkernel
def handles(ends: Ends) -> tuple[Simd, Simd]:
    """The cubic's inner Bezier points. It crosses no level more often than the polygon through all four does."""
    first, first_rise, last, last_rise = ends
    return max(first + first_rise * _THIRD, _BLACK), max(last - last_rise * _THIRD, _BLACK)


@subkernel
def pixel_ends(segment: Segment, step_us: np.float32, pixel: Any) -> Ends:
    first_rise, last_rise = segment.first_slope[pixel] * step_us, segment.last_slope[pixel] * step_us
    return segment.first[pixel], first_rise, segment.last[pixel], last_rise


@subkernel
def level_of(value: np.float32, log_eps: np.float32) -> np.float32:
    return np.float32(extract(response(floats(value), log_eps), 0))


@subkernel
def most_crossings(ends: Ends, log_eps: np.float32, thresholds: Thresholds) -> int:
    """A bound on a pixel's events: after the first, each takes a whole threshold of travel."""
    early, late = handles(ends)
    a, b = level_of(ends[0], log_eps), level_of(early, log_eps)
    c, d = level_of(late, log_eps), level_of(ends[2], log_eps)
    travel = (abs(b - a) + abs(c - b) + abs(d - c)) * FLAG_MARGIN / np.float32(min(thresholds[0], thresholds[1]))
    return int(min(travel, np.float32(2**30))) + 1


@subkernel
def level_after(ends: Ends, log_eps: np.float32, ramps: Simd) -> Simd:
    """The level at the end of so many ``ramps``."""
    first, first_rise, last, last_rise = ends
    value = value_at(floats(first), floats(first_rise), floats(last), floats(last_rise), to_float(ramps) * (1 / RAMPS))
    return response(where(ramps < RAMPS, value, floats(last)), log_eps)


@subkernel
def ramp_levels(ends: Ends, log_eps: np.float32) -> Any:
    """What ``ramp_level`` picks from: here all the levels at once."""
    return level_after(ends, log_eps, counting_from(1))


@subkernel
def ramp_level(levels: Any, ramp: int) -> np.float32:
    return np.float32(extract(levels, ramp))


@subkernel
def next_ramp(levels: Any, ramp: Any, reference: float, thresholds: Thresholds) -> int:
    """The first from ``ramp`` on that may cross a threshold, or ``RAMPS``. Trying each in turn costs twice as much."""
    excess = (levels - reference) * FLAG_MARGIN
    may_fire = mask_bits(max(excess - thresholds[0], -excess - thresholds[1]) >= 0)
    return lowest_bit((may_fire | 1 << RAMPS) >> ramp << ramp)


@subkernel
def fire_curve(
    pixel: Any,
    ends: Ends,
    log_eps: np.float32,
    references: np.ndarray,
    thresholds: Thresholds,
    step_us: int,
    keys: Any,
    count: int,
) -> int:
    """As ``fire_pixel``, along a cubic."""
    levels, first, ramp_us = ramp_levels(ends, log_eps), level_of(ends[0], log_eps), step_us * (1 / RAMPS)
    ramp = next_ramp(levels, np.int64(0), references[pixel], thresholds)
    while ramp < RAMPS:
        origin = ramp_level(levels, max(ramp - 1, 0))
        ramped, span_us = (origin if ramp else first, ramp_level(levels, ramp)), (ramp * ramp_us, ramp_us)
        count = fire_ramp(pixel, ramped, span_us, references, thresholds, step_us, keys, count)
        ramp = next_ramp(levels, ramp + 1, references[pixel], thresholds)
    return count


@subkernel
def extreme_levels(ends: Ends, log_eps: np.float32) -> tuple[Simd, Simd]:
    """The curve stays between these two and its first level, at which the pixel was at rest."""
    early, late = handles(ends)
    return response(min(min(early, late), ends[2]), log_eps), response(max(max(early, late), ends[2]), log_eps)


@kernel
def _survey(
    segment: Segment,
    step_us: np.float32,
    log_eps: np.float32,
    references: np.ndarray,
    nominal: Thresholds,
    mismatched: np.ndarray | None,
) -> tuple[np.ndarray, int, bool]:
    """The pixels that may cross a threshold, a bound on their events, and whether the frame and slope are sound."""
    size = len(segment.last)
    masks, pixels = np.empty(BLOCK // WIDTH, np.int64), np.empty(size + WIDTH, np.int32)
    listed = bound = int(np.int64(0))  # A literal 0 would compile its callees twice.
    heads = ints(0)
    for start in range(0, size, BLOCK):
        stop, counted = min(start + BLOCK, size), listed
        for i in range(start, stop, WIDTH):
            heads = max(heads, max(heads_of(load(segment.last, i)), heads_of(abs(load(segment.last_slope, i)))))
            low, high = extreme_levels(ends_at(segment, step_us, i), log_eps)
            flag(masks, i, mask_bits(may_cross(low, high, references, nominal, mismatched, i)))
        listed = list_flagged(masks, start, stop, pixels, listed)
        for n in range(counted, listed):
            pixel = np.uint32(pixels[np.uint64(n)])
            thresholds = thresholds_of(nominal, mismatched, pixel)
            bound += most_crossings(pixel_ends(segment, step_us, pixel), log_eps, thresholds)
    return pixels[:listed], bound, surely_sound(heads)


@kernel
def _fire(
    pixels: np.ndarray,
    segment: Segment,
    log_eps: np.float32,
    references: np.ndarray,
    nominal: Thresholds,
    mismatched: np.ndarray | None,
    step_us: int,
    keys: np.ndarray,
) -> int:
    """Write the events of ``pixels`` to ``keys``, and move their references. Returns the number of events."""
    written = int(np.int64(0))
    for n in range(len(pixels)):
        pixel, ahead = np.uint32(pixels[n]), pixels[np.uint64(min(n + LOOK_AHEAD, len(pixels) - 1))]
        prefetch(references, ahead)
        ends, thresholds = pixel_ends(segment, np.float32(step_us), pixel), thresholds_of(nominal, mismatched, pixel)
        written = fire_curve(pixel, ends, log_eps, references, thresholds, step_us, keys, written)
    return written


def begin_curve(array: Comparators, segment: Segment, step_us: int) -> Begun:
    """Survey a segment, and change no state."""
    pixels, bound, sound = _survey(segment, np.float32(step_us), array.log_eps, array.references, *array.thresholds)
    return partial(_finish, array, segment, pixels, bound, step_us), sound


def _finish(array: Comparators, segment: Segment, pixels: np.ndarray, bound: int, step_us: int) -> np.ndarray:
    refuse_flood(bound)
    keys = np.empty(bound, np.int64)
    return keys[: _fire(pixels, segment, array.log_eps, array.references, *array.thresholds, step_us, keys)]
