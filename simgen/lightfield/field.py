"""``LightField``: a light field in memory, and the conversions between its pixel types."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from simgen.errors import InputError

Grid = tuple[int, int]
"""Rows and columns of views."""

OPENCV_TYPES = tuple(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))


@dataclass(frozen=True, eq=False)
class LightField:
    """Views (sub-aperture images) on a regular grid. The central view is (U // 2, V // 2)."""

    views: np.ndarray
    """(U, V, H, W, C): uint8, uint16, or float with white at 1. Readers give RGB, also for grey files."""
    disparity: np.ndarray | None = None
    """float32 (H, W), of the central view: how many pixels further left a point lies in the next column, and further
    up in the next row."""
    centring_px: int = 0
    """The shear that centred the scene on its median disparity."""
    reordered: str = ""
    """What was done to the source's order of views, such as ``flip-cols``."""

    @property
    def grid(self) -> Grid:
        return self.views.shape[0], self.views.shape[1]

    @property
    def size(self) -> tuple[int, int]:
        """A view's height and width."""
        return self.views.shape[2], self.views.shape[3]

    def central(self, views: int) -> "LightField":
        """Return the central ``views`` x ``views``, not copied. Disparity is dropped if the central view changes."""
        rows, cols = central_ranges(self.grid, views, "the light field")
        chosen = self.views[rows.start : rows.stop, cols.start : cols.stop]
        return replace(self, views=chosen, disparity=self.disparity if keeps_centre(self.grid, rows, cols) else None)

    def crop(self, top: int, left: int, height: int, width: int) -> "LightField":
        """Return the same window of every view, not copied."""
        if not (0 <= top < top + height <= self.size[0] and 0 <= left < left + width <= self.size[1]):
            raise InputError(
                f"a {width}x{height} window at ({left}, {top}) does not fit views of {self.size[1]}x{self.size[0]}"
            )
        rows, cols = slice(top, top + height), slice(left, left + width)
        disparity = None if self.disparity is None else self.disparity[rows, cols]
        return replace(self, views=self.views[:, :, rows, cols], disparity=disparity)


def central_ranges(grid: Grid, views: int | None, name: object) -> tuple[range, range]:
    """Return the rows and columns of the central ``views`` x ``views`` (None: all), chosen as BasicLFSR does."""
    if views is None:
        return range(grid[0]), range(grid[1])
    if not 1 <= views <= min(grid):
        raise InputError(f"{name}: has a grid of {grid[0]}x{grid[1]} views, too small for --views {views}")
    top, left = ((side - views) // 2 for side in grid)
    return range(top, top + views), range(left, left + views)


def central_view(rows: range, cols: range) -> tuple[int, int]:
    return rows[len(rows) // 2], cols[len(cols) // 2]


def keeps_centre(grid: Grid, rows: range, cols: range) -> bool:
    return central_view(rows, cols) == (grid[0] // 2, grid[1] // 2)


def white_of(images: np.ndarray) -> int:
    return int(np.iinfo(images.dtype).max) if images.dtype.kind == "u" else 1


def to_float(images: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """Return images as floats with white at 1. Those already of ``dtype`` are not copied."""
    if images.dtype.kind == "f":
        return images.astype(dtype, copy=False)
    return np.divide(images, white_of(images), dtype=dtype)


def to_uint8(images: np.ndarray) -> np.ndarray:
    """Return images of any depth clipped and rounded to 8 bits."""
    if images.dtype == np.uint8:
        return images
    levels = np.clip(to_float(images), 0, 1)
    levels *= 255
    return np.rint(levels).astype(np.uint8)


def swap_first_axes(values: np.ndarray) -> np.ndarray:
    """Turn (A, B, C) into (B, A, C) in C order. Where C is a pixel's channels, OpenCV is several times as fast."""
    if values.dtype in OPENCV_TYPES and 1 <= values.shape[2] <= 4 and min(values.shape[:2]) > 1:
        return cv2.transpose(values).reshape(values.shape[1], values.shape[0], -1)
    return np.ascontiguousarray(values.swapaxes(0, 1))
