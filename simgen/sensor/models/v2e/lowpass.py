"""Solve the photoreceptor's first-order low-pass filter exactly, for an input that ramps between frames.

Time is the fraction s of the step, and ``decay`` is the step's length in time constants. The output rises by

    ramp * s + bend * (1 - exp(-decay * s)) / decay,

where ``ramp`` is the input's rise over the step, ``lag`` is the input less the output at s = 0, and ``bend`` is
``decay * lag - ramp``. The time at which this curve reaches a level has no closed form, so Newton's method finds it.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import WIDTH, Simd, counting_from, mask_bits, where
from simgen.sensor.kernels.pixel_table import read, write
from simgen.sensor.kernels.response import ln

Floats: TypeAlias = Any
"""A float32, or a SIMD vector of them."""

BATCH = 256
"""How many crossings are timed together; a power of two."""
PLACE, LOW, HIGH, RISE, RAMP, BEND, DECAY, TOLERANCE = range(8)
"""The rows of a batch of crossings. PLACE is the s at which the curve has risen by RISE, and starts as a guess. The
curve is monotonic from s = LOW to HIGH, and TOLERANCE has the sign of its slope there."""

GENTLE_DECAY = 0.5
"""A step is *gentle* if its decay is at most this, as most are. A short Taylor series then gives the exponential."""

_HALVINGS = 5
_PER_HALVINGS = np.float32(2.0**-_HALVINGS)
_SETTLED_DECAY = np.float32(20)  # exp(-20) is lost in float32 beside 1.
_SERIES = tuple(np.float32((-1) ** n / math.factorial(n + 1)) for n in range(7))
_ONE, _TWO = np.float32(1), np.float32(2)
_NEGLIGIBLE = np.float32(1e-12)
_NO_LAG = np.float32(1e-18)
"""A smaller lag counts as 0. Even multiplied by the largest decay, this lag is negligible."""
_DONE = np.float32(np.inf)  # The tolerance of a crossing that has converged.
MAX_ITERATIONS = 30


@subkernel
def _series(x: Floats) -> Floats:
    """(1 - exp(-x)) / x for small x: its Taylor series, grouped so that few terms wait for each other (Estrin)."""
    c0, c1, c2, c3, c4, c5, c6 = _SERIES
    return (c0 + c1 * x) + (x * x) * ((c2 + c3 * x) + (x * x) * ((c4 + c5 * x) + c6 * (x * x)))


@subkernel
def _settled(decay: Floats, gentle: bool) -> tuple[Floats, Floats]:
    """Return 1 - exp(-decay), and that over ``decay``. A large decay is halved for the series, and doubled back."""
    if gentle:
        ratio = _series(decay)
        return decay * ratio, ratio
    x = min(decay, _SETTLED_DECAY) * _PER_HALVINGS
    settled = x * _series(x)
    for _ in range(_HALVINGS):
        settled *= _TWO - settled  # 1 - exp(-2x), from 1 - exp(-x)
    return settled, settled / max(decay, _NEGLIGIBLE)


@subkernel
def next_lag(lag: Simd, ramp: Simd, decay: Simd, gentle: bool) -> Simd:
    """The lag at the end of the step."""
    settled, ratio = _settled(decay, gentle)
    lag = (lag - lag * settled) + ramp * ratio
    return where(abs(lag) > _NO_LAG, lag, 0)  # Subnormal numbers are slow.


@subkernel
def rise_and_slope(ramp: Floats, bend: Floats, decay: Floats, s: Floats, gentle: bool) -> tuple[Floats, Floats]:
    """The curve of this module's formula at ``s``, and its derivative by ``s``."""
    settled, ratio = _settled(decay * s, gentle)
    return (ramp + bend * ratio) * s, ramp + bend * (_ONE - settled)


@subkernel
def turning_point(ramp: np.float32, bend: np.float32, decay: np.float32) -> np.float32:
    """The s at which the slope is zero. There is one at most."""
    return ln(-bend / ramp) / decay


@subkernel
def newton_step(place: Simd, curve: tuple[Simd, ...], tolerance: Simd, gentle: bool) -> tuple[Simd, Simd]:
    """Return a better s for a crossing, and whether it moved by more than ``tolerance``.

    ``curve`` holds a batch's rows from LOW to DECAY.
    Each curve is convex or concave throughout, so Newton's method converges from its second step on.
    """
    low, high, level, ramp, bend, decay = curve
    rise, slope = rise_and_slope(ramp, bend, decay, place, gentle)
    # At a turning point, rounding could give the slope the wrong sign.
    better = min(max(place + (level - rise) / where(tolerance > 0, abs(slope), -abs(slope)), low), high)
    return better, abs(better - place) > abs(tolerance)


@subkernel
def solve_crossings(batch: np.ndarray, count: int, gentle: bool) -> None:
    """Move the first ``count`` places of a batch to where their curves reach RISE.

    A place that has converged is not moved again, so that its value does not depend on the rest of the batch.
    """
    for _ in range(MAX_ITERATIONS):
        moving = 0
        for n in range(0, count, WIDTH):
            place, tolerance = read(batch, PLACE, n), read(batch, TOLERANCE, n)
            low, high, level = read(batch, LOW, n), read(batch, HIGH, n), read(batch, RISE, n)
            curve = low, high, level, read(batch, RAMP, n), read(batch, BEND, n), read(batch, DECAY, n)
            better, far = newton_step(place, curve, tolerance, gentle)
            far = far & (counting_from(n) < count)  # The last vector may reach into an earlier batch's leftovers.
            write(batch, PLACE, n, where(tolerance < _DONE, better, place))
            write(batch, TOLERANCE, n, where(far, tolerance, _DONE))
            moving |= mask_bits(far)
        if not moving:
            return
