"""Measure, resample and offset polylines (N, 2) or (N, 3). Lengths and directions are as seen from above."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from simgen.render.mesh import unit

_NEARLY_STRAIGHT_RAD = 0.35  # Below this, two headings meet too far away to fit an arc between them.


def stations_m(line_m: np.ndarray) -> np.ndarray:
    """Return each point's distance (N,) along the line, which road engineers call its station."""
    steps_m = line_m[1:] - line_m[:-1]
    return np.concatenate([[0.0], np.hypot(steps_m[:, 0], steps_m[:, 1]).cumsum()])


def interpolate(at: ArrayLike, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate rows of values (N, C) linearly, as ``np.interp`` does for one column."""
    return np.stack([np.interp(np.asarray(at), known, column) for column in values.T], axis=-1)


def spaced(start: float, end: float, step: float) -> np.ndarray:
    """Return two or more evenly spaced numbers from ``start`` to ``end``, at most ``step`` apart."""
    return np.linspace(start, end, max(2, int(np.ceil(abs(end - start) / step)) + 1))


def resample(line_m: np.ndarray, start_m: float = 0.0, end_m: float | None = None, step_m: float = 1.0) -> np.ndarray:
    """Return evenly spaced points, at most ``step_m`` apart, of the line between two distances along it."""
    along_m = stations_m(line_m)
    return interpolate(spaced(start_m, along_m[-1] if end_m is None else end_m, step_m), along_m, line_m)


def headings(line_m: np.ndarray) -> np.ndarray:
    """Return the line's horizontal unit tangents, in an array of the line's shape."""
    tangents = np.concatenate([line_m[1:], line_m[-1:]]) - np.concatenate([line_m[:1], line_m[:-1]])
    tangents[:, 2:] = 0
    return unit(tangents)


def rightward(heading: np.ndarray) -> np.ndarray:
    """Turn directions (..., 2 or 3) a quarter turn clockwise, and make them horizontal."""
    right = np.zeros_like(heading)
    right[..., 0], right[..., 1] = heading[..., 1], -heading[..., 0]
    return right


def parallel(line_m: np.ndarray, right_m: ArrayLike) -> np.ndarray:
    """Return the lines (..., N, 2 or 3) that run at distances (...) to the right of a line."""
    return line_m + np.asarray(right_m)[..., None, None] * rightward(headings(line_m))


def turn_rad(heading: np.ndarray, new_heading: np.ndarray) -> float:
    """Return the angle from one direction to another. It is positive for a turn to the left."""
    return float(np.arctan2(-rightward(heading) @ new_heading, heading @ new_heading))


def connecting_curve(
    start_m: np.ndarray, heading: np.ndarray, end_m: np.ndarray, end_heading: np.ndarray, straight_m: float = 0.0
) -> np.ndarray:
    """Return a smooth line (N, 3) from one position and heading to another.

    It is the widest circular arc that leaves at least ``straight_m`` straight at each end, or an S-bend if none fits.
    """
    angle = abs(turn_rad(heading, end_heading))
    first_m, last_m, handle_m = start_m, end_m, float(np.linalg.norm(end_m - start_m)) / 3
    if angle > _NEARLY_STRAIGHT_RAD:
        legs_m = np.linalg.solve(np.stack([heading[:2], end_heading[:2]], axis=1), (end_m - start_m)[:2])
        leg_m = legs_m.min() - straight_m
        if leg_m > 0:
            first_m, last_m = start_m + (legs_m[0] - leg_m) * heading, end_m - (legs_m[1] - leg_m) * end_heading
            # Handles of this length make a cubic Bezier curve follow a circle.
            handle_m = leg_m * 4 / 3 * np.tan(angle / 4) / np.tan(angle / 2)
    t = np.linspace(0, 1, 97)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3])
    curve_m = weights @ [first_m, first_m + handle_m * heading, last_m - handle_m * end_heading, last_m]
    return resample(np.vstack([start_m, curve_m, end_m]))


def smoothstep(value: np.ndarray, low: float, high: float) -> np.ndarray:
    """Ease from 0 at ``low`` to 1 at ``high``, and stay constant beyond both. ``low`` may be the larger."""
    share = np.clip((value - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def runs(labels: np.ndarray) -> list[slice]:
    """Return the slices over which labels (N,) stay the same."""
    bounds = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1), len(labels)]
    return [slice(bounds[index], bounds[index + 1]) for index in range(len(bounds) - 1)]


def true_runs(mask: np.ndarray) -> list[slice]:
    """Return the slices over which a mask (N,) is true."""
    return [run for run in runs(mask) if mask[run.start]]


def boundary_lines(area: shapely.Geometry) -> list[np.ndarray]:
    """Return the outlines and holes of polygons as closed lines (N, 2), which repeat their first point."""
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(area))]


def grid_cells(points_m: np.ndarray, size_m: float) -> np.ndarray:
    """Return the grid cell (N,) of each point. A cell is one complex number, on which ``np.unique`` is quick."""
    return np.floor(points_m[:, :2] / size_m) @ [1, 1j]
