"""The geometry of a camera array."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rig:
    """A regular grid of parallel pinhole cameras.

    Axes and pixel centres are OpenCV's: x right, y down, z forward, and pixel (0, 0) is centred on (0, 0).
    View (u, v) is in row u, counted downwards, and column v, counted to the right.
    """

    rows: int
    cols: int
    width: int
    height: int
    fov_deg: float
    """The horizontal field of view, from the image's left edge to its right edge."""
    baseline_m: float

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.fov_deg) / 2)

    @property
    def views(self) -> list[tuple[int, int]]:
        """Every (u, v), row by row."""
        return [(u, v) for u in range(self.rows) for v in range(self.cols)]

    def intrinsics(self) -> np.ndarray:
        """Return the camera matrices, float64 (rows, cols, 3, 3)."""
        f = self.focal_px
        matrix = np.array([[f, 0, (self.width - 1) / 2], [0, f, (self.height - 1) / 2], [0, 0, 1]])
        return np.tile(matrix, (self.rows, self.cols, 1, 1))

    def offsets_m(self) -> np.ndarray:
        """Return each camera's position from the array's centre, float64 (rows, cols, 3)."""
        offsets = np.zeros((self.rows, self.cols, 3))
        offsets[..., 0] = (np.arange(self.cols) - (self.cols - 1) / 2) * self.baseline_m
        offsets[..., 1] = (np.arange(self.rows)[:, None] - (self.rows - 1) / 2) * self.baseline_m
        return offsets
