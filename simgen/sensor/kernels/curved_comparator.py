"""Fire pixels whose brightness follows a cubic between frames, with no filter and no noise.

Screening bounds each curve by its Bezier control points. A candidate's curve is then cut into eight straight ramps,
whose levels fill one SIMD vector, and each ramp is fired as in ``comparator``.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import (
    WIDTH,
    Simd,
    counting_from,
    extract,
    floats,
    lowest_bit,
    mask_bits,
    to_float,
    where,
)
from simgen.sensor.kernels.candidates import ZERO_COUNT
from simgen.sensor.kernels.comparator import (
    SCREENING_MARGIN,
    ComparatorState,
    Thresholds,
    fire_ramp,
    thresholds_of,
)
from simgen.sensor.kernels.response import level_of, response
from simgen.sensor.spline import Ends, Segment, value_at

RAMPS = WIDTH
_THIRD, _BLACK = np.float32(1 / 3), np.float32(0)


@subkernel
def control_points(ends: Ends) -> tuple[Simd, Simd]:
    """The cubic's two inner Bezier points. It crosses no level more often than the polygon through all four does."""
    first, first_rise, last, last_rise = ends
    return max(first + first_rise * _THIRD, _BLACK), max(last - last_rise * _THIRD, _BLACK)


@subkernel
def extreme_levels(ends: Ends, log_eps: np.float32) -> tuple[Simd, Simd]:
    """Return a lower and an upper bound on a curve's levels, from its Bezier control points.

    The first point is left out, since the previous step has already fired up to that level.
    """
    early, late = control_points(ends)
    return response(min(min(early, late), ends[2]), log_eps), response(max(max(early, late), ends[2]), log_eps)


@subkernel
def pixel_ends(segment: Segment, step_us: np.float32, pixel: Any) -> Ends:
    """Return one pixel's cubic over the step, as ``Ends``."""
    first_rise, last_rise = segment.first_slope[pixel] * step_us, segment.last_slope[pixel] * step_us
    return segment.first[pixel], first_rise, segment.last[pixel], last_rise


@subkernel
def most_crossings(ends: Ends, log_eps: np.float32, thresholds: Thresholds) -> int:
    """Bound a pixel's events. After the first, each needs a whole threshold of travel along the control polygon."""
    early, late = control_points(ends)
    a, b = level_of(ends[0], log_eps), level_of(early, log_eps)
    c, d = level_of(late, log_eps), level_of(ends[2], log_eps)
    travel = (abs(b - a) + abs(c - b) + abs(d - c)) * SCREENING_MARGIN / np.float32(min(thresholds[0], thresholds[1]))
    return int(min(travel, np.float32(2**30))) + 1  # The cap keeps an infinite travel from overflowing the integer.


@subkernel
def level_after(ends: Ends, log_eps: np.float32, ramps: Simd) -> Simd:
    """Return a pixel's level after the given number of ``ramps``, from 1 to ``RAMPS``."""
    first, first_rise, last, last_rise = ends
    value = value_at(floats(first), floats(first_rise), floats(last), floats(last_rise), to_float(ramps) * (1 / RAMPS))
    # The end is taken as it is, not from the cubic, so that the next step starts at exactly the same level.
    return response(where(ramps < RAMPS, value, floats(last)), log_eps)


# A GPU thread has no vector to hold all the ramps, so ``cuda/ideal.py`` overrides the next three functions.
@subkernel
def ramp_levels(ends: Ends, log_eps: np.float32) -> Any:
    return level_after(ends, log_eps, counting_from(1))


@subkernel
def ramp_level(levels: Any, ramp: int) -> np.float32:
    """The level at the end of one ramp, given ``ramp_levels``."""
    return np.float32(extract(levels, ramp))


@subkernel
def next_ramp(levels: Any, ramp: Any, reference: float, thresholds: Thresholds) -> int:
    """The first ramp from ``ramp`` on that may fire, or ``RAMPS`` if none. Trying each in turn costs twice as much."""
    excess = (levels - reference) * SCREENING_MARGIN
    may_fire = mask_bits(max(excess - thresholds[0], -excess - thresholds[1]) >= 0)
    # Bit ``RAMPS`` is a sentinel, and the two shifts clear the bits below ``ramp``.
    return lowest_bit((may_fire | 1 << RAMPS) >> ramp << ramp)


@subkernel
def fire_curve(state: ComparatorState, pixel: Any, segment: Segment, step_us: int, keys: Any, count: int) -> int:
    """Append one pixel's events along its cubic, and move its reference. Returns ``count`` plus those events."""
    ends, thresholds = pixel_ends(segment, np.float32(step_us), pixel), thresholds_of(state, pixel)
    levels, first, ramp_us = ramp_levels(ends, state.log_eps), level_of(ends[0], state.log_eps), step_us * (1 / RAMPS)
    ramp = next_ramp(levels, ZERO_COUNT, state.references[pixel], thresholds)
    while ramp < RAMPS:
        origin = ramp_level(levels, max(ramp - 1, 0))
        ramped = origin if ramp else first, ramp_level(levels, ramp)
        count = fire_ramp(state, pixel, ramped, (ramp * ramp_us, ramp_us), step_us, keys, count)
        ramp = next_ramp(levels, ramp + 1, state.references[pixel], thresholds)
    return count
