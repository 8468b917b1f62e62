"""Turn the pixel values of any file into RGB with a known white, and limit the size of a scene."""

from pathlib import Path

import cv2
import numpy as np

from simgen.errors import InputError
from simgen.files.images import check_picture_size
from simgen.lightfield.field import OPENCV_TYPES

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
MAX_SCENE_PIXELS = 1 << 30
"""The limit for all the views that are read. Stanford's largest light field, of 17x17 views, has half as many."""
_OVERSHOOT = 0.5
"""How far values may lie outside 0..1, as Lytro images and networks' results do. Any further means another scale."""
_WHITE_12, _WHITE_16 = 4095, 65535
_BAND_PX = 8


def check_scene_size(path: Path, views: int, width: int, height: int) -> None:
    """Refuse a scene that is too large. Call it with what the header states, before anything is decoded."""
    check_picture_size(path, width, height)
    if views * width * height > MAX_SCENE_PIXELS:
        limit = f"{MAX_SCENE_PIXELS // 10**6:,} million pixels"
        raise InputError(f"{path}: {views} views of {width}x{height} are over the limit of {limit} for a scene")


def as_rgb(values: np.ndarray, white: float | None, path: Path) -> np.ndarray:
    """Return a scene's (U, V, H, W, C) of any type as RGB of uint8, uint16, or float with white at 1.

    ``white`` does not touch 8-bit values or floats that lie in 0..1, so one command can read several kinds of files.
    """
    if values.dtype.kind not in "uif":
        raise InputError(f"{path}: holds {values.dtype}, not pixel values")
    values = _in_c_order(three_channels(values))
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise InputError(f"{path}: holds values that are not finite")
    if values.dtype.kind == "f" and _fits(low, high, 1):
        return values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    if values.dtype == np.uint16 and (white == _WHITE_16 or (white is None and not 0 < high <= _WHITE_12)):
        return values
    if white is not None and _fits(low, high, white):
        return values.astype(np.float64) / white
    if values.dtype.kind != "f" and values.dtype != np.uint16 and low >= 0 and high <= 255:
        return values.astype(np.uint8)
    raise InputError(
        f"{path}: its {values.dtype} values run from {low:g} to {high:g}, so white is unclear; "
        f"give it, such as --white 255, {_WHITE_12} or {_WHITE_16}"
    )


def three_channels(values: np.ndarray) -> np.ndarray:
    """Repeat grey, and drop alpha or Lytro's weight: a second channel after grey, or a fourth after RGB."""
    return values[..., :3] if values.shape[-1] >= 3 else np.repeat(values[..., :1], 3, axis=-1)


def _in_c_order(views: np.ndarray) -> np.ndarray:
    """Return RGB views (U, V, H, W, 3) in C order and this machine's byte order."""
    if views.flags.c_contiguous and views.dtype.isnative:
        return views
    ordered = np.empty(views.shape, views.dtype.newbyteorder("="))
    if views.dtype not in OPENCV_TYPES or views.strides[0] > views.strides[3] or not views.size:
        ordered[:] = views
        return ordered
    # From MATLAB's order, it is several times as fast to transpose a band of rows that stays in the cache.
    rows, cols, height, width, _ = views.shape
    for top in range(0, height, _BAND_PX):
        band = np.s_[:, :, top : top + _BAND_PX]
        planes = [cv2.transpose(plane.reshape(width, -1)) for plane in views[band].T]
        ordered[band] = cv2.merge(planes).reshape(-1, cols, rows, width, 3).swapaxes(0, 2)
    return ordered


def _fits(low: float, high: float, white: float) -> bool:
    return -_OVERSHOOT * white <= low and high <= (1 + _OVERSHOOT) * white
