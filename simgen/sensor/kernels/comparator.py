"""Threshold crossings of levels that move in straight lines between frames: ESIM's rule."""

from functools import partial
from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import aligned_zeros, load, padded, prefetch, store
from simgen.compute.simd import WIDTH, Simd, floats, ints, mask_bits
from simgen.sensor.base import Begun
from simgen.sensor.kernels.candidates import BLOCK, flag, list_flagged
from simgen.sensor.kernels.keys import append, pack, refuse_flood, stamp
from simgen.sensor.kernels.response import LIN_LOG, heads_of, response, surely_sound
from simgen.sensor.kernels.rows import LOOK_AHEAD, read, read_less

TIE_MARGIN = np.float32(2.0**-16)
"""A level this fraction of a threshold short of it has reached it, so that rounding never decides an exact tie."""

FLAG_MARGIN = np.float32(1.001)
"""Keeps flags and bounds on the safe side of rounding and of ties."""

Thresholds = tuple[float, float]


@subkernel
def thresholds_of(nominal: Thresholds, mismatched: np.ndarray | None, pixel: Any) -> Thresholds:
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


@subkernel
def fire_ramp(
    pixel: Any,
    levels: tuple[np.float32, np.float32],
    span_us: tuple[float, float],
    references: np.ndarray,
    thresholds: Thresholds,
    step_us: int,
    keys: Any,
    count: int,
) -> int:
    """Append the events of a level that ramps between two ``levels``, and move the pixel's reference.

    ``span_us`` is the ramp's start within the step, and its length. Returns ``count`` plus those events.
    """
    reference, origin = references[pixel], np.float64(levels[0])
    excess = levels[1] - reference
    on = excess > 0
    stride = signed_threshold(thresholds, on)
    us_per_level = span_us[1] / (np.float64(levels[1]) - origin)
    for _ in range(count_crossings(excess, thresholds)):
        reference += stride
        count = append(keys, count, pack(stamp(span_us[0] + (reference - origin) * us_per_level, step_us), pixel, on))
    references[pixel] = reference
    return count


@subkernel
def fire_pixel(
    pixel: Any,
    before: np.ndarray,
    after: np.ndarray,
    references: np.ndarray,
    thresholds: Thresholds,
    step_us: int,
    keys: Any,
    count: int,
) -> int:
    """``fire_ramp`` for a whole step."""
    levels, span_us = (before[pixel], after[pixel]), (0.0, np.float64(step_us))
    return fire_ramp(pixel, levels, span_us, references, thresholds, step_us, keys, count)


@subkernel
def may_cross(
    lows: Simd, highs: Simd, references: np.ndarray, nominal: Thresholds, mismatched: np.ndarray | None, i: int
) -> Simd:
    """Which of the pixels from ``i`` reach a threshold, or all but, if their levels go from ``lows`` to ``highs``."""
    shortfall = read_less(references, i, highs, floats(0), 0)
    rise, fall = shortfall * -FLAG_MARGIN, (shortfall + (highs - lows)) * FLAG_MARGIN
    if mismatched is None:
        return max(rise - nominal[0], fall - nominal[1]) >= 0
    return max(rise - read(mismatched, 0, i), fall - read(mismatched, 1, i)) >= 0


@kernel
def _survey(
    frame: np.ndarray,
    log_eps: np.float32,
    references: np.ndarray,
    nominal: Thresholds,
    mismatched: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, int, bool]:
    """The levels, the pixels that have crossed a threshold or all but, their events, and whether the frame is sound."""
    after = np.empty(len(frame), np.float32)
    masks, pixels = np.empty(BLOCK // WIDTH, np.int64), np.empty(len(frame) + WIDTH, np.int32)
    listed = crossings = int(np.int64(0))  # A literal 0 would compile its callees twice.
    heads = ints(0)
    for start in range(0, len(frame), BLOCK):
        stop, counted = min(start + BLOCK, len(frame)), listed
        for i in range(start, stop, WIDTH):
            prefetch(frame, i + BLOCK)
            prefetch(references, i + BLOCK)
            values = load(frame, i)
            heads = max(heads, heads_of(values))
            store(after, i, response(values, log_eps))
        for i in range(start, stop, WIDTH):
            levels = load(after, i)
            flag(masks, i, mask_bits(may_cross(levels, levels, references, nominal, mismatched, i)))
        listed = list_flagged(masks, start, stop, pixels, listed)
        for n in range(counted, listed):
            pixel = np.uint32(pixels[np.uint64(n)])
            thresholds = thresholds_of(nominal, mismatched, pixel)
            crossings += int(count_crossings(after[pixel] - references[pixel], thresholds))
    return after, pixels[:listed], crossings, surely_sound(heads)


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
    written = int(np.int64(0))
    for n in range(len(pixels)):
        pixel, ahead = np.uint32(pixels[n]), pixels[np.uint64(min(n + LOOK_AHEAD, len(pixels) - 1))]
        prefetch(before, ahead)
        prefetch(after, ahead)
        prefetch(references, ahead)
        thresholds = thresholds_of(nominal, mismatched, pixel)
        written = fire_pixel(pixel, before, after, references, thresholds, step_us, keys, written)


class Comparators:
    """An array of pixels with no filter and no noise, settled on the flattened ``frame``.

    Their response is ln(I + ``log_eps``), or without that v2e's lin-log. ``mismatched`` is float32 (2, N): each
    pixel's ON and OFF threshold.
    """

    def __init__(
        self, frame: np.ndarray, log_eps: float | None, nominal: Thresholds, mismatched: np.ndarray | None = None
    ) -> None:
        self.log_eps = LIN_LOG if log_eps is None else np.float32(log_eps)
        self.thresholds = nominal, None if mismatched is None else padded(mismatched, 1)
        # In float32, an hour's rounding would add up to whole events.
        self.references = aligned_zeros(len(padded(frame)), np.float64)
        self.references[:] = self.levels = self._survey(frame)[0]

    def begin(self, frame: np.ndarray, start_us: int, step_us: int) -> Begun:
        """Survey a flattened frame, and change no state."""
        levels, pixels, crossings, sound = self._survey(frame)
        return partial(self._finish, levels, pixels, crossings, step_us), sound

    def _survey(self, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, bool]:
        return _survey(padded(frame), self.log_eps, self.references, *self.thresholds)

    def _finish(self, levels: np.ndarray, pixels: np.ndarray, crossings: int, step_us: int) -> np.ndarray:
        refuse_flood(crossings)
        keys = np.empty(crossings, np.int64)
        _fire(pixels, self.levels, levels, self.references, *self.thresholds, step_us, keys)
        self.levels = levels
        return keys
