"""Keep props out of the space that traffic and walkers need."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from simgen.render.mesh import Mesh
from simgen.worlds.modelling.polylines import resample
from simgen.worlds.streets.roads.network import RoadNetwork

_LANE_MARGIN_M = 0.2
_LANE_HEIGHT_M = 4.2
_WALKWAY_HALF_WIDTH_M = 0.7
_WALKWAY_HEIGHT_M = 2.1
_STEP_M = 0.5
_TOLERANCE_M = 0.02


class Corridors:
    """The space to keep clear, as upright cylinders that together cover every lane and footpath."""

    def __init__(self, network: RoadNetwork, footpaths_m: Iterable[np.ndarray]) -> None:
        sweeps = [_sweep(lane.centre_m, lane.width_m / 2 + _LANE_MARGIN_M, _LANE_HEIGHT_M) for lane in network.lanes]
        sweeps += [_sweep(path_m, _WALKWAY_HALF_WIDTH_M, _WALKWAY_HEIGHT_M) for path_m in footpaths_m]
        samples = np.concatenate(sweeps)
        self._feet_m = samples[:, :3]
        # The radius also covers the gap between one cylinder and the next.
        self._radii_m = np.hypot(samples[:, 3], _STEP_M / 2) + _TOLERANCE_M
        self._heights_m = samples[:, 4] + _TOLERANCE_M
        self._tree = KDTree(samples[:, :2])

    def margin_m(self, points_m: np.ndarray) -> np.ndarray:
        """Return how far (N,) points (N, 2) are from the nearest corridor, seen from above. Inside, it is negative."""
        distances_m, nearest = self._tree.query(points_m, k=8, distance_upper_bound=10)
        # Missing neighbours have an infinite distance, and an index past the end.
        return (distances_m - self._radii_m.take(nearest, mode="clip")).min(axis=1)

    def are_clear(self, mesh: Mesh, poses: np.ndarray) -> np.ndarray:
        """Return which (P,) copies of a mesh touch no corridor. ``poses`` (P, 4, 4) are upright and may scale."""
        lows, highs = mesh.corners_m.min(axis=1), mesh.corners_m.max(axis=1)
        scales = np.linalg.norm(poses[:, :3, 0], axis=1)
        reach_m = np.linalg.norm(np.maximum(-lows, highs)[:, :2], axis=1).max()
        near = self._tree.query_ball_point(poses[:, :2, 3], reach_m * scales + self._radii_m.max())
        copy = np.repeat(np.arange(len(poses)), [len(samples) for samples in near])
        sample = np.fromiter(chain.from_iterable(near), int, len(copy))
        # Move the cylinders into the mesh's own axes. Test them against its bounding box, and then against each face's.
        shrink = 1 / scales[copy, None]
        feet = np.einsum("pi,pij->pj", self._feet_m[sample] - poses[copy, :3, 3], poses[copy, :3, :3]) * shrink**2
        radii_m, heights_m = self._radii_m[sample, None] * shrink, self._heights_m[sample, None] * shrink
        cylinders = np.column_stack([feet, radii_m, heights_m])
        suspect = np.flatnonzero(_touches(cylinders, lows.min(axis=0, keepdims=True), highs.max(axis=0, keepdims=True)))
        clear = np.ones(len(poses), bool)
        clear[copy[suspect[_touches(cylinders[suspect], lows, highs)]]] = False
        return clear


def _sweep(path_m: np.ndarray, radius_m: np.ndarray | float, height_m: float) -> np.ndarray:
    """Return cylinders (N, 5) along a path, as (x, y, z, radius, height)."""
    return resample(np.column_stack(np.broadcast_arrays(*path_m.T, radius_m, height_m)), step_m=_STEP_M)


def _touches(cylinders: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Return whether (C,) each cylinder meets any of the boxes with these lowest and highest corners (B, 3)."""
    x, y, z, radius, height = cylinders.astype(np.float32).T[..., None]
    gap_x, gap_y = x - x.clip(lows[:, 0], highs[:, 0]), y - y.clip(lows[:, 1], highs[:, 1])
    return ((gap_x**2 + gap_y**2 < radius**2) & (highs[:, 2] > z) & (lows[:, 2] < z + height)).any(axis=1)
