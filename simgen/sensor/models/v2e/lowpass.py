"""Solve the photoreceptor's first-order low-pass filter exactly, for an input that ramps between frames.

Time is the fraction s of the step, and ``decay`` is the step's length in time constants. The output rises by

    ramp * s + bend * (1 - exp(-decay * s)) / decay,

where ``ramp`` is the input's rise over the step, ``lag`` is the input less the output at s = 0, and ``bend`` is
``decay * lag - ramp``. The time at which this curve reaches a level has no closed form, so Newton's method finds it.
"""

from typing import Any, TypeAlias

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import WIDTH, Simd, counting_from, lowest_bit, mask_bits, where
from simgen.sensor.kernels.pixel_table import read, write
from simgen.sensor.kernels.response import ln

Floats: TypeAlias = Any
"""A float32, or a SIMD vector of them."""

BATCH = 256
"""How many crossings are timed together; a power of two, and at most 32 vectors."""
PLACE, LOW, HIGH, RISE, RAMP, BEND, DECAY, TOLERANCE = range(8)
"""The rows of a batch of crossings. PLACE is the s at which the curve has risen by RISE, and starts as a guess. The
curve is monotonic from s = LOW to HIGH, and TOLERANCE has the sign of its slope there."""

GENTLE_DECAY = 0.5
"""A step is *gentle* if its decay is at most this, as most are. A short polynomial then gives the exponential."""

_HALVINGS = 5
_PER_HALVINGS = np.float32(2.0**-_HALVINGS)
_SETTLED_DECAY = np.float32(20)  # exp(-20) is lost in float32 beside 1.
_SERIES = tuple(map(np.float32, (-0.49998729, 0.16647199, -0.04072250, 0.00647403)))
"""After the leading 1, the minimax quartic for (1 - exp(-x)) / x, within 3e-7 of it for x up to 0.625."""
_ONE, _TWO = np.float32(1), np.float32(2)
_NEGLIGIBLE = np.float32(1e-12)
_LEAST_RAMP = np.float32(1e-28)
"""Added to every ramp, so that a lag never decays into subnormal numbers, which are slow."""
_DONE = np.float32(np.inf)  # The tolerance of a crossing that has converged.
MAX_ITERATIONS = 30


@subkernel
def _series(x: Floats) -> Floats:
    """(1 - exp(-x)) / x for small x."""
    c1, c2, c3, c4 = _SERIES
    return _ONE + x * (c1 + x * (c2 + x * (c3 + x * c4)))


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
    if gentle:
        return lag + ratio * ((ramp + _LEAST_RAMP) - lag * decay)
    return (lag - lag * settled) + (ramp * ratio + _LEAST_RAMP)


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
    # Each bit stands for a vector that has not converged. Most take two steps, but one near a turning point takes more.
    moving = (1 << (count + WIDTH - 1) // WIDTH) - 1
    for _ in range(MAX_ITERATIONS):
        waiting, moving = moving, 0
        while waiting:
            vector, waiting = lowest_bit(waiting), waiting & (waiting - 1)
            n = vector * WIDTH
            place, tolerance = read(batch, PLACE, n), read(batch, TOLERANCE, n)
            low, high, level = read(batch, LOW, n), read(batch, HIGH, n), read(batch, RISE, n)
            curve = low, high, level, read(batch, RAMP, n), read(batch, BEND, n), read(batch, DECAY, n)
            better, far = newton_step(place, curve, tolerance, gentle)
            far = far & (counting_from(n) < count)  # The last vector may reach into an earlier batch's leftovers.
            write(batch, PLACE, n, where(tolerance < _DONE, better, place))
            write(batch, TOLERANCE, n, where(far, tolerance, _DONE))
            moving |= (mask_bits(far) != 0) << vector
        if not moving:
            return
