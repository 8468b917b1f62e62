"""Find the rows and columns of a camera array from its cameras' positions."""

from dataclasses import dataclass

import numpy as np
import scipy  # It loads `optimize` at first use, which most clips are spared.
from scipy.spatial.distance import pdist

from simgen.calibration.camera import Camera
from simgen.errors import InputError

_MAX_DEVIATION = 0.25
"""How far a camera may be from its place, as a share of the distance between neighbours."""
_MAX_TILT_DEG = 45
_SAME_PLACE_M = 1e-6


@dataclass(frozen=True)
class CameraGrid:
    """How N cameras are arranged in rows and columns."""

    rows: int
    cols: int
    views: list[tuple[int, int]]
    """Each camera's row and column, in the order of the cameras."""
    from_first: np.ndarray
    """(3, 3): rotates the first camera's axes into the array's, with x along the rows and y down the columns."""
    offsets_m: np.ndarray
    """(N, 3): each camera's position relative to the array's centre, in the array's axes."""
    is_grid: bool = True
    """False if the cameras are only listed in a row."""

    @property
    def nearest_m(self) -> float:
        """The distance between the two cameras that are nearest to each other; 0 for one camera."""
        return float(min(pdist(self.offsets_m), default=0))

    @property
    def steps(self) -> np.ndarray:
        """(N, 3): the offsets in a regular grid whose baseline is 1."""
        return _steps(self.rows, self.cols, self.views)

    @property
    def baseline_m(self) -> float:
        """The spacing of the regular grid that fits best, by least squares; 0 for one camera or no grid."""
        return float((self.offsets_m * self.steps).sum() / ((self.steps**2).sum() or 1)) if self.is_grid else 0.0

    @property
    def deviations_m(self) -> np.ndarray:
        """(N, 3): each camera's offset from its place in that regular grid."""
        return self.offsets_m - self.baseline_m * self.steps


def find_grid(cameras: list[Camera], name: str) -> CameraGrid:
    """Return the grid that fits, or else a row. Cameras that share a place get an ``InputError`` with ``name``."""
    grid = fit_grid(cameras) or listed_in_a_row(cameras)
    if not grid.is_grid and grid.nearest_m < _SAME_PLACE_M:
        places = ", ".join("({:.3f}, {:.3f}, {:.3f})".format(*camera.position_m + 0.0) for camera in cameras)
        raise InputError(f"{name}: the cameras form no full grid, and two share a place; they are at {places} m")
    return grid


def fit_grid(cameras: list[Camera]) -> CameraGrid | None:
    """Return the full grid that fits the cameras best, if any, with right and down as the first camera sees them."""
    count = len(cameras)
    if count == 1:
        return CameraGrid(1, 1, [(0, 0)], np.eye(3), np.zeros((1, 3)))
    positions = np.array([camera.position_m for camera in cameras])
    forward = np.mean([camera.from_first[2, :3] for camera in cameras], axis=0)
    shapes = [(rows, count // rows) for rows in range(1, count + 1) if count % rows == 0]
    fits = [fit for shape in shapes if (fit := _fit(positions - positions.mean(axis=0), forward, *shape))]
    return min(fits, key=lambda fit: fit[0])[1] if fits else None


def listed_in_a_row(cameras: list[Camera]) -> CameraGrid:
    """Number cameras that form no grid as one row, in their order. The array's axes are the first camera's."""
    positions = np.array([camera.position_m for camera in cameras])
    views = [(0, number) for number in range(len(cameras))]
    return CameraGrid(1, len(cameras), views, np.eye(3), positions - positions.mean(axis=0), is_grid=False)


def _steps(rows: int, cols: int, views: list[tuple[int, int]]) -> np.ndarray:
    return np.array([(v - (cols - 1) / 2, u - (rows - 1) / 2, 0) for u, v in views])


def _fit(positions: np.ndarray, forward: np.ndarray, rows: int, cols: int) -> tuple[float, CameraGrid] | None:
    """Return the largest deviation from a grid of this shape, in spacings, and the grid; or None if it does not fit."""
    places = list(np.ndindex(rows, cols))
    # Assign cameras to places. Maximising dot products minimises the squared distances, whatever the spacing.
    _, chosen = scipy.optimize.linear_sum_assignment(positions @ _steps(rows, cols, places).T, maximize=True)
    views = [(int(u), int(v)) for u, v in np.array(places)[chosen]]
    steps = _steps(rows, cols, views)[:, :2]
    right, down = strides = np.linalg.lstsq(steps, positions, rcond=None)[0]
    spacing_m = np.linalg.norm(strides, axis=1)[[cols > 1, rows > 1]].min()
    if spacing_m < _SAME_PLACE_M:
        return None
    # One row or column does not fix the rotation about its own line, so the mean viewing direction decides it.
    axes = np.array([right if cols > 1 else np.cross(down, forward), down if rows > 1 else np.cross(forward, right)])
    # The SVD gives the nearest pair of orthonormal axes.
    left, _, across = np.linalg.svd(axes / np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-12), full_matrices=False)
    x_axis, y_axis = left @ across
    from_first = np.array([x_axis, y_axis, np.cross(x_axis, y_axis)])
    offsets_m = positions @ from_first.T
    square = steps * (strides @ from_first.T).diagonal()
    deviation = np.linalg.norm(offsets_m - np.pad(square, ((0, 0), (0, 1))), axis=1).max() / spacing_m
    least_cosine = min(from_first.diagonal().min(), *(from_first[2:] @ forward / np.linalg.norm(forward)))
    if deviation > _MAX_DEVIATION or least_cosine < np.cos(np.radians(_MAX_TILT_DEG)):
        return None
    return deviation, CameraGrid(rows, cols, views, from_first, offsets_m)
