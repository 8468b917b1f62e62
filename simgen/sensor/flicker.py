"""Put mains flicker onto the pictures that a sensor gets, so that the world need not be drawn any more often.

A world gives each pixel's mean light and its *depth* of flicker. Every step is cut at fixed phases of the wave, called
*knots*, and the sensor gets the flickering light and its slope at each. It follows cubics between them, as between any
frames. The knots lie on the wave's peaks and troughs whatever the steps' lengths, so no cycle loses an event.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import aligned_zeros, load, store
from simgen.compute.simd import WIDTH, Simd, full_like, sqrt, where
from simgen.errors import InputError
from simgen.luminance import Domain
from simgen.sensor.mains import Mains
from simgen.sensor.spline import Segment, ends_at, rise_at, value_at

KNOTS_PER_CYCLE = 8
"""Cubics between this many knots are within 0.1% of the wave's amplitude."""
FIRST_CYCLE = -3.25
"""The lamps are steady until this zero of the wave. The lead-in is long, but pixels settle into flicker in a cycle."""
_SRGB_OFFSET, _SRGB_POWER = 0.055, 1 / 2.4
_TINY = 1e-30


class Moment(NamedTuple):
    """What all pixels share at one time within a step. All are float32 but the last."""

    step_us: Any
    share: Any
    """The fraction of the step that has passed."""
    wave: Any
    wave_per_us: Any
    is_display: bool
    """Whether the pictures are sRGB-coded."""


@subkernel
def _to_srgb_power(values: Simd) -> Simd:
    """``values ** (1 / 2.4)``, to within 0.004% from 0.01 to 2, and exactly 1 at 1."""
    quarter = sqrt(sqrt(values))
    eighth = sqrt(quarter)
    # 1 / 2.4 = 1/4 + 1/8 + 1/24, and the last part is the Taylor series of (1 + x) ** (2/3) at the sixteenth root.
    x = sqrt(eighth) - 1.0
    return quarter * eighth * (1.0 + x * (2 / 3 + x * (-1 / 9 + x * (4 / 81 + x * (-7 / 243)))))


@subkernel
def flickering(segment: Segment, depths: tuple[Any, Any], moment: Moment, i: int) -> tuple[Simd, Simd]:
    """The brightness and its slope per microsecond, for the eight pixels from ``i``."""
    first, first_rise, last, last_rise = ends_at(segment, moment.step_us, i)
    share = full_like(first, moment.share)
    # The end is taken as it is. After a lamp, the cubic's rounding error there could exceed all the light that is left.
    mean, mean_slope, depth = last, load(segment.last_slope, i), load(depths[1], i)
    if moment.share < 1:
        mean = value_at(first, first_rise, last, last_rise, share)
        mean_slope = rise_at(first, first_rise, last, last_rise, share) * (np.float32(1) / moment.step_us)
        # The depth is weighted by the light at each end. So a lamp that enters a dark pixel flickers fully at once.
        early, late = (first + _TINY) * (1.0 - share), (last + _TINY) * share
        depth = (load(depths[0], i) * early + depth * late) / (early + late)
    gain, gain_slope = max(1.0 + depth * moment.wave, _TINY), depth * moment.wave_per_us
    value, slope = mean * gain, mean_slope * gain + mean * gain_slope
    if moment.is_display:
        # The sRGB curve is a line near black and a power above. The one that changes less is the one that applies.
        power, lifted = _to_srgb_power(gain), mean + _SRGB_OFFSET
        coded = lifted * power - _SRGB_OFFSET
        # The small term makes the tangents decide where the gain is near 1.
        is_power = lifted * (abs(power - 1.0) + 1e-3 * _SRGB_POWER) < mean * (abs(gain - 1.0) + 1e-3)
        value = where(is_power, coded, value)
        slope = where(is_power, (mean_slope + lifted * (gain_slope * _SRGB_POWER) / gain) * power, slope)
    return value, slope


@kernel
def _fill(first: np.ndarray, last: np.ndarray, moment: Moment, out: np.ndarray) -> None:
    """Fill one view's brightness and slope (2, N) from its brightness, slope and depth (3, N) at a step's two ends."""
    segment, depths = Segment(first[0], first[1], last[0], last[1]), (first[2], last[2])
    for i in range(0, out.shape[1], WIDTH):
        value, slope = flickering(segment, depths, moment, i)
        store(out, i, value)
        store(out, out.shape[1] + i, slope)


def moments_between(mains: Mains | None, from_us: int, to_us: int) -> list[tuple[Any, ...]]:
    """Return the time and the numbers of the ``Moment`` at each knot within a step, and then at its end."""
    step_us = to_us - from_us
    if mains is None:
        return [(to_us, step_us, 1, 0, 0)]
    first, last = (max(mains.cycles(t_us), FIRST_CYCLE) * KNOTS_PER_CYCLE for t_us in (from_us, to_us))
    knots_us = (mains.time_us(n / KNOTS_PER_CYCLE) for n in range(math.floor(first), math.ceil(last) + 1))
    steady_until_us = mains.time_us(FIRST_CYCLE)
    return [
        (t_us, step_us, (t_us - from_us) / step_us, *(mains.wave(t_us) if t_us > steady_until_us else (0, 0)))
        for t_us in [*(t_us for t_us in knots_us if from_us < t_us < to_us), to_us]
    ]


class Flicker:
    """Cuts a rig's steps at the knots. It keeps 32 bytes a pixel. ``each`` is ``map``, or a thread pool's ``map``."""

    def __init__(self, mains: Mains, domain: Domain, each: Callable[..., Iterable[Any]] = map) -> None:
        self._mains, self._is_display, self._each = mains, domain == "display", each
        self._t_us: int | None = None

    def pictures(self, frames: Any, t_us: int, slopes: Any, depths: Any) -> Iterator[tuple[Any, int, Any]]:
        """Yield the arguments of ``SensorArray.step`` at each knot since the last step, and then at ``t_us``.

        The arrays are float32 (rows, cols, H, W). Those that are yielded are overwritten by the next.
        """
        if slopes is None:
            raise InputError(f"the step at {t_us} us has flicker but no slope; a world must give both")
        from_us, self._t_us = self._t_us, t_us
        if from_us is None:
            self._allocate(frames.shape)
            self._keep(frames, slopes, depths)
            from_us = t_us - 1
        self._keep(frames, slopes, depths)
        for now_us, *numbers in moments_between(self._mains, from_us, t_us):
            values, rates = self._sample(Moment._make([*np.array(numbers, np.float32), self._is_display]))
            yield values, now_us, rates

    def _allocate(self, shape: tuple[int, ...]) -> None:
        self._shape, views, pixels = shape, shape[0] * shape[1], shape[2] * shape[3]
        tables: list[Any] = [aligned_zeros((views, rows, pixels + -pixels % WIDTH), np.float32) for rows in (3, 3, 2)]
        self._first, self._last, self._out = tables

    def _keep(self, *arrays: Any) -> None:
        """Make the step's end the next one's start, and copy in a new end."""
        self._first, self._last = self._last, self._first
        for row, array in enumerate(arrays):
            self._as_rig(self._last, row)[:] = array

    def _sample(self, moment: Moment) -> tuple[Any, Any]:
        list(self._each(lambda first, last, out: _fill(first, last, moment, out), self._first, self._last, self._out))
        return self._as_rig(self._out, 0), self._as_rig(self._out, 1)

    def _as_rig(self, table: np.ndarray, row: int) -> np.ndarray:
        return table[:, row, : self._shape[2] * self._shape[3]].reshape(self._shape, copy=False)
