"""Estimate the image motion of moving bodies' shadows, which change a picture where no surface moves."""

import math

import numpy as np

from simgen.compute.jit import kernel
from simgen.render.box_motion import (
    Times,
    camera_of_grid,
    corner_of,
    is_behind,
    raise_to_motion,
    store_in_rig,
    times_of,
)
from simgen.render.raster.records import SceneBuffers
from simgen.render.raster.tiles import tile_grid
from simgen.render.raster.vectors import add_scaled, dot, rotated, transformed, vector
from simgen.render.scene import ScenePoses
from simgen.rig import Rig

SOFT_REACH = 2.0
"""In a room, a shadow counts as far as this many of its capsule's radii from its box. Beyond that it is very faint."""
SOFT_EDGE = 0.25
"""The steepest part of such a shadow is at least this many radii wide."""


def shadow_motion_px(scene: SceneBuffers, rig: Rig, first: ScenePoses, last: ScenePoses, least_px: float) -> np.ndarray:
    """Estimate for each tile how far the fastest shadow in it moves between two poses, in pixels.

    Shadows that move less than ``least_px`` are ignored. A shadow counts in all of its bounding box in the picture,
    even where something hides it. The motion of a room's soft shadows is divided by the width of their edges.
    """
    table, times, ends_m = np.zeros(tile_grid(rig), np.float32), times_of(first, last), np.empty((2, 8, 3))
    in_room = bool(len(scene.room))
    _raise_to_shadows(
        scene.shadow_boxes, scene.light, in_room, camera_of_grid(rig), times, float(least_px), ends_m, table
    )
    return table


@kernel
def _raise_to_shadows(
    boxes: np.ndarray,
    light: np.ndarray,
    in_room: bool,
    cameras: np.ndarray,
    times: Times,
    least_px: float,
    ends_m: np.ndarray,
    table: np.ndarray,
) -> None:
    """Outdoors a box's corners are cast onto level ground. In a room the box itself is widened."""
    sun = vector(light[0].sun_direction)
    for box in boxes:
        if box.ambient and not in_room:
            continue
        x_m, y_m, z_m = vector(box.half_m)
        radius_m = (x_m + y_m + z_m - max(x_m, y_m, z_m)) / 2 if in_room else 0.0
        half_m = add_scaled((x_m, y_m, z_m), (radius_m, radius_m, radius_m), SOFT_REACH)
        reach_m = math.sqrt(dot(half_m, half_m))
        reach_m += 0.0 if in_room else (reach_m + abs(box.above_ground_m)) / abs(sun[2])
        if is_behind(times, box.body, vector(box.centre_m), reach_m):
            continue
        for end in range(2):
            world_from_rig, pose = times[end][0], times[end][1][box.body]
            centre_m = transformed(pose, vector(box.centre_m))
            for corner in range(8):
                arm_m = rotated(pose, corner_of(half_m, corner))
                drop = 0.0 if in_room else (arm_m[2] + box.above_ground_m) / sun[2]
                store_in_rig(
                    world_from_rig, add_scaled(add_scaled(centre_m, arm_m, 1.0), sun, -drop), ends_m[end, corner]
                )
        raise_to_motion(table, cameras[0], ends_m, SOFT_EDGE * radius_m, least_px)
