"""Interpolate a pixel's brightness in time with a cubic Hermite spline, whose slopes come from six nearby samples.

With straight lines between samples, every pixel turns at a sample's time, and after a turn it has further to go before
it fires. The event rate then swings by a fifth within each step, and peaks that fall between samples are lost.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import WIDTH, Simd

NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])
"""The samples that give a sample its slope, counted from it."""
STEEPENING = 4.0
"""A sample's slope is that of the quartic through five samples, plus this many times the correction that the sextic
through seven samples would make. 1 would suit smooth signals best, but pictures also hold detail that is too fine for
their samples. On a video, this value keeps the event rate flat within a step, and sharper pictures need more. Any value
gives the exact slope of a polynomial up to degree four."""
PLATEAU_RATIO = 8.0
"""A slope is at most this many times the steeper of the two nearest chords on the sample's flatter side, so that an
edge does not ring into a flat area."""
OVERSHOOT = 0.05
"""Between two samples the curve leaves their range by at most this share of the darker one."""

Stencil = Any
"""Twelve float32 for one sample: the weights of the chords to its ``NEIGHBOURS``, and 1 / the time to each. A *chord*
is the slope of the straight line between two samples."""
STENCIL_SIZE = 2 * len(NEIGHBOURS)


Ends = tuple[Any, Any, Any, Any]
"""A cubic as the first four arguments of ``value_at``: float32 numbers, or SIMD vectors of them."""


class Segment(NamedTuple):
    """Each pixel's cubic over one step: flat float32 brightness, and its slope per microsecond, at both ends."""

    first: Any
    first_slope: Any
    last: Any
    last_slope: Any


@subkernel
def fill_stencil(offsets_us: tuple[float, ...], steepening: float, near: np.ndarray, stencil: Stencil) -> None:
    """Work out finite-difference weights for a sample whose neighbours are unevenly spaced in time.

    ``offsets_us`` has the times of its ``NEIGHBOURS`` from its own, and NaN for a missing one. ``near`` (6) gets the
    samples to pass to ``slope_at``, counted from the sample itself. A neighbour that exists stands in for a missing
    one, with no weight.
    """
    has_all = not math.isnan(offsets_us[0] + offsets_us[5])
    for i in range(6):
        # The slope of a polynomial through the samples is a weighted mean of the chords to its neighbours.
        # The weights are those of Lagrange interpolation.
        weight, quartic = 1.0, 1.0 if 0 < i < 5 else 0.0
        for j in range(6):
            if j != i and not math.isnan(offsets_us[j]):
                factor = offsets_us[j] / (offsets_us[j] - offsets_us[i])
                weight, quartic = weight * factor, quartic * (factor if 0 < j < 5 else 1.0)
        stencil[i], chosen = quartic + steepening * (weight - quartic) if has_all else weight, i
        if math.isnan(offsets_us[i]):
            # Indices 2 and 3 are the samples just before and just after. Each stands in on its own side.
            nearest = 2 if i < 3 else 3
            stencil[i], chosen = 0, 5 - nearest if math.isnan(offsets_us[nearest]) else nearest
        is_alone = math.isnan(offsets_us[chosen])
        stencil[6 + i] = 0 if is_alone else 1 / offsets_us[chosen]
        near[i] = 0 if is_alone else chosen - 3 if chosen < 3 else chosen - 2


@kernel
def _fill_stencil(offsets_us: tuple[float, ...], steepening: float, near: np.ndarray, stencil: Stencil) -> None:
    fill_stencil(offsets_us, steepening, near, stencil)


def stencils(offsets_us: np.ndarray, steepening: float = STEEPENING) -> tuple[np.ndarray, np.ndarray]:
    """Return what ``fill_stencil`` fills, for float64 ``offsets_us`` (6)."""
    near, stencil = np.empty(len(NEIGHBOURS), np.int32), np.empty(STENCIL_SIZE, np.float32)
    _fill_stencil(tuple(offsets_us.tolist()), float(steepening), near, stencil)
    return near, stencil


@subkernel
def slope_at(value: Simd, near: tuple[Simd, ...], stencil: Stencil) -> Simd:
    """The slope per microsecond at a sample, limited so that the spline does not ring.

    It is exactly 0 where the two samples before, or the two after, equal ``value``.
    """
    earliest, latest = (near[0] - value) * stencil[6], (near[5] - value) * stencil[11]
    earlier, later = (near[1] - value) * stencil[7], (near[4] - value) * stencil[10]
    before, after = (near[2] - value) * stencil[8], (near[3] - value) * stencil[9]
    slope = earliest * stencil[0] + earlier * stencil[1] + before * stencil[2]
    slope += after * stencil[3] + later * stencil[4] + latest * stencil[5]
    most = min(max(abs(earlier), abs(before)), max(abs(after), abs(later))) * PLATEAU_RATIO
    # A cubic is monotonic while its slopes lie from 0 to 3 times its chord (Fritsch and Carlson). A slope that
    # exceeds this range moves the curve by at most a quarter of the excess times the interval, hence the 4 below.
    # At the first or last sample, one side's chord serves for both.
    spare_before = min(value, near[2]) * (abs(stencil[8]) * (4 * OVERSHOOT))
    spare_after = min(value, near[3]) * (abs(stencil[9]) * (4 * OVERSHOOT))
    highest = min(max(before * 3.0, 0.0) + spare_before, max(after * 3.0, 0.0) + spare_after)
    lowest = max(min(before * 3.0, 0.0) - spare_before, min(after * 3.0, 0.0) - spare_after)
    return max(min(slope, min(highest, most)), max(lowest, -most))


@subkernel
def value_at(first: Simd, first_rise: Simd, last: Simd, last_rise: Simd, share: Simd) -> Simd:
    """The cubic at the fraction ``share`` of an interval. A rise is a slope times the interval's length."""
    change, rest = last - first, 1.0 - share
    bulge = (first_rise - change) * rest - (last_rise - change) * share
    return max(first + (change + bulge * rest) * share, 0.0)


@subkernel
def rise_at(first: Simd, first_rise: Simd, last: Simd, last_rise: Simd, share: Simd) -> Simd:
    """The derivative of ``value_at`` by ``share``."""
    change, rest = last - first, 1.0 - share
    early, late = (first_rise - change) * rest, (last_rise - change) * share
    return change + early * (1.0 - share * 3.0) + late * (share * 3.0 - 2.0)


@kernel
def fill_slopes(frame: np.ndarray, near: tuple[np.ndarray, ...], stencil: np.ndarray, out: np.ndarray) -> None:
    """Write ``slope_at`` for every pixel of flat, padded frames to ``out``."""
    a, b, c, d, e, f = near
    for i in range(0, len(out), WIDTH):
        values = load(a, i), load(b, i), load(c, i), load(d, i), load(e, i), load(f, i)
        store(out, i, slope_at(load(frame, i), values, stencil))


@subkernel
def ends_at(segment: Segment, step_us: np.float32, i: int) -> Ends:
    """The cubics of the eight pixels from ``i`` on."""
    first_rise, last_rise = load(segment.first_slope, i) * step_us, load(segment.last_slope, i) * step_us
    return load(segment.first, i), first_rise, load(segment.last, i), last_rise


@kernel
def fill_values(segment: Segment, step_us: np.float32, share: np.float32, out: np.ndarray) -> None:
    """Write ``value_at`` for every pixel of a padded segment to ``out``."""
    for i in range(0, len(out), WIDTH):
        first, first_rise, last, last_rise = ends_at(segment, step_us, i)
        store(out, i, value_at(first, first_rise, last, last_rise, share))
