"""Use a town's mesh to find whether a person can walk along a straight line, and the ground's height along it."""

import math
from functools import lru_cache

import numpy as np
import shapely

from simgen.render.materials import Surface
from simgen.render.mesh import Mesh

_BODY_RADIUS_M = 0.3
_BODY_HEIGHTS_M = (0.3, 1.8)
_HIGHEST_STEP_M = 0.25
_FIRST_REACH_M = 1.5
"""How far the ground may lie above or below the starting point that a script gives."""
_SAMPLE_M = 0.25
_REMEMBERED_WAYS = 256
"""The size of the cache of paths. A person who waits for a gap in the traffic asks for the same path at every tick."""


class WalkableGround:
    def __init__(self, mesh: Mesh) -> None:
        self._corners_m = mesh.corners_m
        self._low_m, self._high_m = mesh.corners_m.min(axis=1), mesh.corners_m.max(axis=1)
        self._is_floor = np.array([Surface.GROUND in material.surface for material in mesh.materials])[mesh.material]
        self._trace_once = lru_cache(_REMEMBERED_WAYS)(self._trace)

    def way(self, start_m: np.ndarray, end_m: np.ndarray) -> np.ndarray | None:
        """Return evenly spaced points (N, 3) on the ground, or None if the way is blocked or too steep."""
        return self._trace_once(tuple(start_m), tuple(end_m))

    def _trace(self, start_m: tuple[float, ...], end_m: tuple[float, ...]) -> np.ndarray | None:
        count = max(round(math.dist(start_m[:2], end_m[:2]) / _SAMPLE_M), 1) + 1
        points_m = np.linspace(start_m, end_m, count)
        low_m, high_m = points_m[:, :2].min(axis=0) - _BODY_RADIUS_M, points_m[:, :2].max(axis=0) + _BODY_RADIUS_M
        near = np.flatnonzero(((self._high_m[:, :2] >= low_m) & (self._low_m[:, :2] <= high_m)).all(axis=1))
        outlines = shapely.convex_hull(shapely.multipoints(self._corners_m[near, :, :2]))
        tree, spots = shapely.STRtree(outlines), shapely.points(points_m[:, :2])
        height_m, reach_m = start_m[2], _FIRST_REACH_M
        for point_m, spot in zip(points_m, spots, strict=True):
            floors = near[tree.query(spot, "dwithin", 1e-3)]
            heights_m = self._heights_m(floors[self._is_floor[floors]], point_m)
            heights_m = heights_m[np.abs(heights_m - height_m) <= reach_m]
            if not len(heights_m):
                return None
            point_m[2] = height_m = heights_m.max()
            reach_m = _HIGHEST_STEP_M
            around = near[tree.query(spot, "dwithin", _BODY_RADIUS_M)]
            low, high = np.add(height_m, _BODY_HEIGHTS_M)
            if (~self._is_floor[around] & (self._high_m[around, 2] > low) & (self._low_m[around, 2] < high)).any():
                return None
        return points_m

    def _heights_m(self, faces: np.ndarray, point_m: np.ndarray) -> np.ndarray:
        """Return the height of each face's plane at ``point_m``. Upright faces, such as kerbs, are left out."""
        a, b, c = self._corners_m[faces, :3].astype(float).transpose(1, 0, 2)
        normal = np.cross(b - a, c - a)
        level = np.abs(normal[:, 2]) > 0.5 * np.linalg.norm(normal, axis=1)
        return a[level, 2] - ((point_m - a[level])[:, :2] * normal[level, :2]).sum(axis=1) / normal[level, 2]
