"""MATLAB's bicubic ``imresize``, with which the papers make their inputs, for any number of images at once."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from simgen.errors import InputError
from simgen.lightfield.field import swap_first_axes

_KERNEL_WIDTH = 4
_BLOCK_VALUES = 1 << 16
"""About this many are resized at a time, so that they stay in a core's cache."""


def imresize(
    images: np.ndarray,
    scale: float | None = None,
    *,
    size: tuple[int, int] | None = None,
    antialias: bool = True,
    axes: tuple[int, int] | None = None,
) -> np.ndarray:
    """Resize by ``scale`` (sides are rounded up) or to ``size`` (height, width), keeping the type.

    ``images`` is (H, W) or (..., H, W, C), unless ``axes`` names other axes for H and W, such as (-2, -1). Floats
    are neither clipped nor rounded. Integers are, after each of the two passes, with halves going up.
    """
    first, second = axes or ((0, 1) if images.ndim == 2 else (-3, -2))
    sides = (images.shape[first], images.shape[second])
    if size is not None and scale is None and min(size) > 0:
        scales = (size[0] / sides[0], size[1] / sides[1])
    elif scale is not None and size is None and scale > 0:
        scales, size = (scale, scale), (math.ceil(scale * sides[0]), math.ceil(scale * sides[1]))
    else:
        raise InputError("imresize takes either a positive scale or a positive size")
    passes = zip(scales, size, (first, second), strict=True)
    for axis_scale, length, axis in sorted(passes, key=lambda one: one[0]):  # As MATLAB: the smaller scale first.
        images = _resize_axis(images, axis % images.ndim, length, axis_scale, antialias)
    return images


def cubic(distance: np.ndarray) -> np.ndarray:
    """Return Keys' bicubic kernel with a = -0.5. OpenCV and PyTorch use -0.75, so they give other values."""
    x = np.abs(distance)
    near, far = 1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2
    return np.where(x <= 1, near, np.where(x <= 2, far, 0))


def _resize_axis(images: np.ndarray, axis: int, length: int, scale: float, antialias: bool) -> np.ndarray:
    dtype = np.float32 if images.dtype in (np.float32, np.float16) else np.float64
    before, side, after = images.shape[:axis], images.shape[axis], images.shape[axis + 1 :]
    weights = _weights(side, length, scale, antialias, dtype)
    source = images.reshape(math.prod(before), side, math.prod(after))
    out = np.empty((len(source), length, source.shape[2]), dtype)
    count = max(_BLOCK_VALUES // max(side * source.shape[2], 1), 1)
    for start in range(0, len(source), count):
        columns = swap_first_axes(source[start : start + count].astype(dtype, copy=False))
        resized = weights @ columns.reshape(side, -1)
        out[start : start + count] = swap_first_axes(resized.reshape(length, *columns.shape[1:]))
    if images.dtype.kind in "iu":
        limits = np.iinfo(images.dtype)
        out = np.clip(np.trunc(out + np.copysign(0.5, out)), limits.min, limits.max)
    return out.astype(images.dtype, copy=False).reshape(*before, length, *after)


@lru_cache(maxsize=64)
def _weights(side: int, length: int, scale: float, antialias: bool, dtype: type) -> Any:
    """Return the sparse matrix (length, side) of each output pixel's weights. Borders are mirrored.

    A row's entries are neither sorted nor merged, so that they are summed in the order of MATLAB's taps.
    """
    from scipy.sparse import csr_array

    squeeze = scale if antialias and scale < 1 else 1.0  # Antialiasing widens the kernel by 1 / scale.
    width = _KERNEL_WIDTH / squeeze
    centres = np.arange(1, length + 1) / scale + 0.5 * (1 - 1 / scale)  # counted from 1, to round as MATLAB does
    positions = np.floor(centres - width / 2)[:, None] + np.arange(math.ceil(width) + 2)
    weights = squeeze * cubic(squeeze * (centres[:, None] - positions))
    weights /= weights.sum(axis=1, keepdims=True)
    mirrored = np.r_[0:side, side - 1 : -1 : -1].astype(np.int32)
    indices = mirrored[(positions.astype(np.int64) - 1) % (2 * side)]
    used = weights.any(axis=0)
    starts = np.arange(length + 1, dtype=np.int32) * int(used.sum())
    return csr_array((weights[:, used].astype(dtype).ravel(), indices[:, used].ravel(), starts), (length, side))
