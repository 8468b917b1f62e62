"""Shear a light field: add a constant to every disparity, by shifting each view by its place in the grid."""

import math
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from simgen.errors import InputError
from simgen.lightfield.field import LightField, to_float
from simgen.lightfield.resize import cubic

Fill = Literal["crop", "black"]

_DIGITS = 9
"""Shifts are rounded to this many decimals, so that a third of a pixel taken three times is whole."""
_TAPS = np.arange(-1, 3)


def shear_margin(shear_px: float, views: int) -> int:
    """Return how many pixels on each side a shear leaves invalid in some view of a grid of ``views`` a side."""
    shifts = [round(abs(shear_px) * step, _DIGITS) for step in range(views // 2 + 1)]
    # A fractional shift needs one more pixel, for the bicubic kernel's outer tap.
    return max(math.ceil(shift) + (shift % 1 > 0) for shift in shifts)


def shear(field: LightField, shear_px: float, margin_px: int | None = None) -> LightField:
    """Add ``shear_px`` to every disparity, and cut ``margin_px`` from each side. The central view does not move.

    The default margin is the least that leaves only valid pixels; what a smaller one leaves uncovered is black. Whole
    shifts keep the values and their type. Fractional ones interpolate with the bicubic kernel and give float32.
    """
    (rows, cols), (height, width) = field.grid, field.size
    needed = shear_margin(shear_px, max(rows, cols))
    margin = needed if margin_px is None else margin_px
    if 2 * margin >= min(height, width):
        raise InputError(f"a shear's crop of {margin} pixels a side leaves nothing of views of {width}x{height}")
    inner = field.crop(margin, margin, height - 2 * margin, width - 2 * margin)
    if not needed:
        return inner
    whole = round(shear_px, _DIGITS) % 1 == 0
    views = np.empty(inner.views.shape, field.views.dtype if whole else np.float32)
    for u, v in np.ndindex(rows, cols):
        top, left = (round(margin + shear_px * step, _DIGITS) for step in (u - rows // 2, v - cols // 2))
        image = field.views[u, v]
        views[u, v] = (
            _window(image, int(top), int(left), *inner.size) if whole else _sample(image, top, left, *inner.size)
        )
    disparity = None if inner.disparity is None else inner.disparity + np.float32(shear_px)
    return replace(field, views=views, disparity=disparity)


def _window(image: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    """Return a window of (H, W, C) that is black where it leaves the image."""
    part = image[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    if part.shape[:2] == (height, width):
        return part
    window = np.zeros((height, width, image.shape[2]), image.dtype)
    y, x = max(-top, 0), max(-left, 0)
    window[y : y + part.shape[0], x : x + part.shape[1]] = part
    return window


def _sample(image: np.ndarray, top: float, left: float, height: int, width: int) -> np.ndarray:
    """Interpolate a window whose corner lies between pixels, as float32."""
    extra = len(_TAPS) - 1
    around = to_float(_window(image, math.floor(top) - 1, math.floor(left) - 1, height + extra, width + extra))
    filtered = cv2.sepFilter2D(around, -1, cubic(_TAPS - left % 1), cubic(_TAPS - top % 1), anchor=(0, 0))
    # The kernel overshoots at edges, but a target should stay an image.
    return np.clip(filtered[:height, :width], min(0, around.min()), max(1, around.max())).reshape(height, width, -1)
