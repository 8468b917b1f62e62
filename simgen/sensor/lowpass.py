"""The photoreceptor: a first-order low-pass filter, solved exactly for an input that ramps between frames.

Time is the fraction s of the step, and ``decay`` is the step's length in time constants. The output is

    V(s) = origin + ramp * s + bend * (1 - exp(-decay * s)) / decay.
"""

import math
from typing import NamedTuple

import numpy as np

from simgen.jit import subkernel

_HALVINGS = 5
_PER_HALVINGS = np.float32(2.0**-_HALVINGS)
_SETTLED_DECAY = np.float32(20)
_SERIES = tuple(np.float32((-1) ** n / math.factorial(n + 1)) for n in range(5))
_SERIES_LIMIT = 0.5
_LONG_SERIES = tuple((-1) ** n / math.factorial(n + 1) for n in range(8))
_ONE, _TWO = np.float32(1), np.float32(2)
_NEGLIGIBLE_LAG = np.float32(1e-12)
_MAX_ITERATIONS = 60


class Curve(NamedTuple):
    origin: float
    ramp: float
    bend: float
    decay: float


@subkernel
def next_lag(lag: np.float32, ramp: np.float32, decay: np.float32) -> np.float32:
    """The input less the output at the end of a step, without calls or branches so that loops over it vectorise."""
    x = min(decay, _SETTLED_DECAY) * _PER_HALVINGS
    c0, c1, c2, c3, c4 = _SERIES
    settled = x * (c0 + x * (c1 + x * (c2 + x * (c3 + x * c4))))
    for _ in range(_HALVINGS):
        settled *= _TWO - settled  # 1 - exp(-2x), from 1 - exp(-x)
    lag = lag * (_ONE - settled) + ramp * (settled / decay)
    return lag if abs(lag) > _NEGLIGIBLE_LAG else np.float32(0)  # Subnormal numbers are slow.


@subkernel
def evaluate(curve: Curve, s: float) -> tuple[float, float]:
    """V(s) and its slope."""
    x = curve.decay * s
    if x < _SERIES_LIMIT:
        c0, c1, c2, c3, c4, c5, c6, c7 = _LONG_SERIES
        x2 = x * x
        mean = (c0 + c1 * x) + x2 * (c2 + c3 * x) + x2 * x2 * ((c4 + c5 * x) + x2 * (c6 + c7 * x))
    else:
        mean = (1.0 - math.exp(-x)) / x
    return curve.origin + (curve.ramp + curve.bend * mean) * s, curve.ramp + curve.bend * (1.0 - x * mean)


@subkernel
def turning_point(curve: Curve) -> float:
    """Where the slope is zero. A curve has one such place at most, and the caller knows that this one does."""
    return math.log(-curve.bend / curve.ramp) / curve.decay


@subkernel
def solve(curve: Curve, level: float, low: float, high: float, guess: float, tolerance: float) -> float:
    """Where V, monotonic from ``low`` to ``high``, reaches ``level``: Newton's method, kept in bounds by bisection."""
    s = guess
    for _ in range(_MAX_ITERATIONS):
        value, slope = evaluate(curve, s)
        move = (level - value) / slope
        if abs(move) < tolerance:
            return min(max(s + move, low), high)
        low, high = (s, high) if move > 0 else (low, s)
        s = s + move if low < s + move < high else 0.5 * (low + high)
    return s
