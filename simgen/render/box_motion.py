"""Bound where boxes lie in a rig's pictures between two poses, and how far they move there.

A box's *ends* are its corners in the rig's axes at the two times: float64 (2, corners, 3).
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.render.raster.records import CAMERA
from simgen.render.raster.tiles import TILE_PX
from simgen.render.raster.vectors import Vector, column, dot, subtract, transformed
from simgen.render.scene import ScenePoses
from simgen.rig import Rig

NEAREST_GROUND_M = 0.5
"""Corners nearer than this, or behind the camera, are moved out to it."""

Times = tuple[tuple[np.ndarray, np.ndarray], ...]
"""The ``world_from_rig`` and the ``world_from_all`` at each of two times."""


def camera_of(rig: Rig) -> np.ndarray:
    """One ``CAMERA`` record."""
    return np.array([(rig.width, rig.height, rig.focal_px, np.abs(rig.offsets_m()).max(), rig.inverse_focus)], CAMERA)


camera_of_grid = lru_cache(maxsize=16)(camera_of)
"""Only for an ideal grid, since calibrated rigs compare equal whatever their cameras."""


def times_of(first: ScenePoses, last: ScenePoses) -> Times:
    return tuple((np.array(each.world_from_rig, float, order="C"), each.world_from_all) for each in (first, last))


@subkernel
def corner_of(half_m: Vector, corner: int) -> Vector:
    """A corner of a box about the origin. The three bits of its number give its signs along x, y and z."""
    return half_m[0] * ((corner >> 1 & 2) - 1.0), half_m[1] * ((corner & 2) - 1.0), half_m[2] * ((corner & 1) * 2 - 1.0)


@subkernel
def store_in_rig(world_from_rig: np.ndarray, point_m: Vector, out_m: np.ndarray) -> None:
    """Take a point from the world's axes to the rig's."""
    relative_m = subtract(point_m, column(world_from_rig, 3))
    for axis in range(3):
        out_m[axis] = dot(relative_m, column(world_from_rig, axis))


@subkernel
def is_behind(times: Times, body: int, centre_m: Vector, radius_m: float) -> bool:
    """Whether a sphere on a body is behind the cameras at both times. This quickly rules out half of a town."""
    for world_from_rig, poses in times:
        relative_m = subtract(transformed(poses[body], centre_m), column(world_from_rig, 3))
        if dot(relative_m, column(world_from_rig, 2)) >= -radius_m:
            return False
    return True


@subkernel
def tiles_of(camera: Any, ends_m: np.ndarray, margin_px: float) -> tuple[int, int, int, int]:
    """Return the top, bottom, left and right of the tiles in which any view may show a box. All are 0 if none does."""
    left = top = math.inf
    right = bottom = farthest_m = -math.inf
    for end in range(2):
        for corner in range(ends_m.shape[1]):
            x_m, y_m, z_m = ends_m[end, corner, 0], ends_m[end, corner, 1], ends_m[end, corner, 2]
            px_per_m, farthest_m = camera.focal_px / max(z_m, NEAREST_GROUND_M), max(farthest_m, z_m)
            spread_px = abs(px_per_m - camera.focal_px * camera.inverse_focus) * camera.max_offset_m + margin_px
            x, y = x_m * px_per_m + camera.width / 2, y_m * px_per_m + camera.height / 2
            left, right = min(left, x - spread_px), max(right, x + spread_px)
            top, bottom = min(top, y - spread_px), max(bottom, y + spread_px)
    if not (farthest_m > 0 and left < camera.width and right > 0 and top < camera.height and bottom > 0):
        return 0, 0, 0, 0
    right, bottom = min(right, camera.width - 1), min(bottom, camera.height - 1)
    return (
        int(max(top, 0)) // TILE_PX,
        int(bottom) // TILE_PX + 1,
        int(max(left, 0)) // TILE_PX,
        int(right) // TILE_PX + 1,
    )


@subkernel
def corner_motion_px(camera: Any, ends_m: np.ndarray, corners: int, edge_m: float) -> float:
    """How far the fastest of a box's first ``corners`` moves, in widths of an edge if that is over a pixel."""
    # A shifted principal point lets the outer views see further to the side.
    shift, most = camera.max_offset_m * camera.inverse_focus, 0.0
    widest_x, widest_y = camera.width / 2 / camera.focal_px + shift, camera.height / 2 / camera.focal_px + shift
    for corner in range(corners):
        x_m, y_m = ends_m[1, corner, 0] - ends_m[0, corner, 0], ends_m[1, corner, 1] - ends_m[0, corner, 1]
        z_m = ends_m[1, corner, 2] - ends_m[0, corner, 2]
        for end in range(2):
            per_m = 1 / max(ends_m[end, corner, 2], NEAREST_GROUND_M)
            ray_x = min(max(ends_m[end, corner, 0] * per_m, -widest_x), widest_x)
            ray_y = min(max(ends_m[end, corner, 1] * per_m, -widest_y), widest_y)
            px_per_m = camera.focal_px * per_m
            moved_px = math.sqrt((x_m - ray_x * z_m) ** 2 + (y_m - ray_y * z_m) ** 2) * px_per_m
            most = max(most, moved_px / max(edge_m * px_per_m, 1.0))
    return most


@subkernel
def raise_tiles(table: np.ndarray, tiles: tuple[int, int, int, int], value: float) -> None:
    for y in range(tiles[0], tiles[1]):
        for x in range(tiles[2], tiles[3]):
            table[y, x] = max(table[y, x], value)


@subkernel
def raise_to_motion(table: np.ndarray, camera: Any, ends_m: np.ndarray, edge_m: float, least_px: float) -> None:
    """Raise the tiles that may show a box to its ``corner_motion_px``, if that is at least ``least_px``."""
    tiles = tiles_of(camera, ends_m, 0.0)
    moved_px = corner_motion_px(camera, ends_m, ends_m.shape[1], edge_m) if tiles[1] else 0.0
    if moved_px >= least_px:
        raise_tiles(table, tiles, moved_px)
