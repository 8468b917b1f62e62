"""A sensor's size, and maps that hold an (x, y) position for each of its pixels."""

from typing import NamedTuple

import numpy as np


class Size(NamedTuple):
    """A sensor's or an image's size in pixels. It prints as ``346x260``."""

    width: int
    height: int

    @classmethod
    def of(cls, image: np.ndarray) -> "Size":
        """Return the size of an image (H, W) or (H, W, C)."""
        return cls(image.shape[1], image.shape[0])

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def pixel_grid(height: int, width: int) -> np.ndarray:
    """Return each pixel's own (x, y), float32 (H, W, 2)."""
    return np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))


def on_sensor(source_map: np.ndarray) -> np.ndarray:
    """Return which positions of a map (H, W, 2) fall on one of the sensor's pixels, bool (H, W)."""
    height, width = source_map.shape[:2]
    x, y = np.rint(source_map[..., 0]), np.rint(source_map[..., 1])
    return (x >= 0) & (x < width) & (y >= 0) & (y < height)
