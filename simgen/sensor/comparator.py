"""Threshold crossings of levels that move in straight lines between frames: ESIM's rule."""

import numpy as np

from simgen.jit import kernel, subkernel
from simgen.sensor.flags import flagged, new_flags
from simgen.sensor.keys import pack, refuse_flood, stamp

TIE_MARGIN = np.float32(2.0**-16)
"""A level this fraction of a threshold short of it has reached it, so that rounding never decides an exact tie."""

FLAG_MARGIN = np.float32(1.001)
"""Keeps flags and bounds on the safe side of rounding and of ties."""

Thresholds = tuple[float, float]


@subkernel
def _thresholds(nominal: Thresholds, mismatched: np.ndarray | None, pixel: int) -> Thresholds:
    if mismatched is None:
        return nominal
    return np.float64(mismatched[0, pixel]), np.float64(mismatched[1, pixel])


@subkernel
def count_crossings(excess: float, thresholds: Thresholds) -> np.int32:
    """How many thresholds fit between the reference and a level ``excess`` above it."""
    rounded = np.float32(excess)
    return np.int32(max(rounded / np.float32(thresholds[0]), -rounded / np.float32(thresholds[1])) + TIE_MARGIN)


@subkernel
def signed_threshold(thresholds: Thresholds, on: bool) -> np.float64:
    return np.float64(thresholds[0]) * on - np.float64(thresholds[1]) * (not on)  # A branch would be a coin toss.


@kernel
def _flag(
    levels: np.ndarray, references: np.ndarray, nominal: Thresholds, mismatched: np.ndarray | None, flags: np.ndarray
) -> None:
    """Flag the pixels that have crossed a threshold, or all but."""
    for i in range(len(levels)):
        excess = np.float32(levels[i] - references[i]) * FLAG_MARGIN
        pos, neg = _thresholds(nominal, mismatched, i)
        flags[i] = (excess >= np.float32(pos)) | (excess <= -np.float32(neg))


@kernel
def _count(
    pixels: np.ndarray, levels: np.ndarray, references: np.ndarray, nominal: Thresholds, mismatched: np.ndarray | None
) -> int:
    total = 0
    for pixel in pixels:
        total += int(count_crossings(levels[pixel] - references[pixel], _thresholds(nominal, mismatched, pixel)))
    return total


@kernel
def _fire(
    pixels: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    references: np.ndarray,
    nominal: Thresholds,
    mismatched: np.ndarray | None,
    step_us: int,
    keys: np.ndarray,
) -> None:
    """Write the events of ``pixels`` to ``keys``, and move their references."""
    written = 0
    for pixel in pixels:
        thresholds = _thresholds(nominal, mismatched, pixel)
        reference, origin = references[pixel], np.float64(before[pixel])
        excess = after[pixel] - reference
        on = excess > 0
        stride = signed_threshold(thresholds, on)
        us_per_level = step_us / (np.float64(after[pixel]) - origin)
        for _ in range(count_crossings(excess, thresholds)):
            reference += stride
            keys[written] = pack(stamp((reference - origin) * us_per_level, step_us), pixel, on)
            written += 1
        references[pixel] = reference


class Comparators:
    """An array of pixels with no filter and no noise. ``mismatched`` is float32 (2, N): each pixel's ON and OFF."""

    def __init__(self, levels: np.ndarray, nominal: Thresholds, mismatched: np.ndarray | None = None) -> None:
        self._levels = levels
        self._references = levels.astype(np.float64)  # In float32, an hour's rounding would add up to whole events.
        self._thresholds = nominal, mismatched

    def advance(self, levels: np.ndarray, step_us: int) -> np.ndarray:
        """Move to ``levels``, float32 (N,), and return the event keys in pixel order."""
        flags = new_flags(len(levels))
        _flag(levels, self._references, *self._thresholds, flags)
        pixels = flagged(flags)
        crossings = _count(pixels, levels, self._references, *self._thresholds)
        refuse_flood(crossings)
        keys = np.empty(crossings, np.int64)
        _fire(pixels, self._levels, levels, self._references, *self._thresholds, step_us, keys)
        self._levels = levels
        return keys
