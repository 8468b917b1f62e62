"""The work that all views share at one time: where each body is, what is in sight, and where moving shadows fall."""

import math
from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.simd import counting_from, reduce_max, to_float
from simgen.render.raster.records import BODY, CAST_SHADOW, NEAR_M, VISIBLE_CLUSTER, SceneBuffers
from simgen.render.raster.vectors import (
    Vector,
    add_scaled,
    column,
    cross,
    dot,
    row,
    scaled,
    subtract,
    transformed,
    vector,
)
from simgen.render.scene import ScenePoses

SUN_SOFTNESS_M, AMBIENT_SOFTNESS_M = 0.06, 0.7
"""The widths of the soft edges of a moving body's shadows."""
CAPSULE_REACH = 5.0
"""In a room, a moving body darkens surfaces up to this many of its capsule's radii from the capsule's axis."""
EVERYWHERE_PX = 1e6
"""The image bounds of anything that crosses the near plane, and so may cover any pixel."""


def cull(
    scene: SceneBuffers, camera: np.ndarray, poses: ScenePoses, earlier: ScenePoses, later: ScenePoses
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the posed bodies, and the clusters and moving shadows that any view may see (frustum culling)."""
    bodies = np.empty(len(poses.world_from_all), BODY)
    _pose_bodies(tuple(each.rig_from_all for each in (poses, earlier, later)), poses.world_from_all, bodies)
    clusters = np.empty(len(scene.clusters), VISIBLE_CLUSTER)
    shadows = np.empty(len(scene.shadow_boxes), CAST_SHADOW)
    present = bodies if poses.present is None else bodies[: 1 + poses.present]
    cluster_count, shadow_count = _cull(scene, camera, present, clusters, shadows)
    # Near clusters are drawn first, so that those behind them can be skipped (occlusion culling).
    nearest_first = np.argsort(-clusters["near"][:cluster_count], kind="stable")
    return bodies, np.take(clusters, nearest_first), shadows[:shadow_count]


@subkernel
def pose_body(pose: np.ndarray, others: tuple[np.ndarray, np.ndarray], world_from_body: np.ndarray, body: Any) -> None:
    """Fill a ``BODY`` record. ``pose`` is its ``rig_from_body``, and ``others`` are the earlier and the later one."""
    shift_m = scaled(column(pose, 3), -1.0)
    origin_m = dot(column(pose, 0), shift_m), dot(column(pose, 1), shift_m), dot(column(pose, 2), shift_m)
    for i in range(3):
        for j in range(4):
            body.rig_from_body[i, j], body.world_from_body[i, j] = pose[i, j], world_from_body[i, j]
            body.body_from_rig[i, j] = pose[j, i] if j < 3 else origin_m[i]
        for side in range(2):
            other = others[side]
            # The difference of two poses is taken in float64, since a step's motion is tiny beside their size.
            change = subtract(row(other, i), row(pose, i))
            for j in range(3):
                body.motion[side, i, j] = dot(change, row(pose, j))
            body.motion[side, i, 3] = dot(change, origin_m) + (other[i, 3] - pose[i, 3])


@kernel
def _pose_bodies(rig_from_body: tuple[np.ndarray, ...], world_from_body: np.ndarray, bodies: np.ndarray) -> None:
    """Fill ``BODY`` records from poses (B, 4, 4). ``rig_from_body`` holds the present, earlier and later ones."""
    now, earlier, later = rig_from_body
    for number in range(len(bodies)):
        pose_body(now[number], (earlier[number], later[number]), world_from_body[number], bodies[number])


@subkernel
def reach_inside(camera: Any, points_m: Vector) -> tuple[float, float, float, float, float]:
    """The greatest depth of eight points in the rig's axes, and how far they reach inside each side of the frusta."""
    x, y, z = points_m
    slope_x, slope_y = (camera.width / 2 + 1) / camera.focal_px, (camera.height / 2 + 1) / camera.focal_px
    # The views' frusta coincide at the focus, and spread apart before and behind it. The space beyond one side of them
    # all is still convex, so it is enough to test the points.
    spread_m = abs(1.0 - z * camera.inverse_focus) * camera.max_offset_m
    half_x, half_y = z * slope_x + spread_m, z * slope_y + spread_m
    return reduce_max(z), reduce_max(half_x - x), reduce_max(half_x + x), reduce_max(half_y - y), reduce_max(half_y + y)


@subkernel
def is_outside(camera: Any, reach_m: tuple[float, float, float, float, float], margin_m: float) -> bool:
    """Whether points with this ``reach_inside`` all lie over ``margin_m`` outside one plane of every view's frustum."""
    slope_x, slope_y = (camera.width / 2 + 1) / camera.focal_px, (camera.height / 2 + 1) / camera.focal_px
    per_margin = 1 + camera.max_offset_m * camera.inverse_focus
    return (
        reach_m[0] < NEAR_M - margin_m
        or min(reach_m[1], reach_m[2]) < -margin_m * (per_margin + slope_x)
        or min(reach_m[3], reach_m[4]) < -margin_m * (per_margin + slope_y)
    )


@subkernel
def out_of_sight(camera: Any, points_m: Vector, margin_m: float) -> bool:
    return is_outside(camera, reach_inside(camera, points_m), margin_m)


@subkernel
def fill_bounds(camera: Any, points_m: Vector, bounds: Any) -> None:
    """Fill the ``BOUNDS`` of the hull of eight points in the rig's axes."""
    x, y, z = points_m
    nearest_m = -reduce_max(-z)
    bounds.far, bounds.near = 1 / reduce_max(z), 1 / max(nearest_m, NEAR_M)
    if nearest_m < NEAR_M:
        bounds.left = bounds.top = -EVERYWHERE_PX
        bounds.right = bounds.bottom = EVERYWHERE_PX
    else:
        scale = camera.focal_px / z
        bounds.left, bounds.right = -reduce_max(-x * scale), reduce_max(x * scale)
        bounds.top, bounds.bottom = -reduce_max(-y * scale), reduce_max(y * scale)


@subkernel
def box_corners(rig_from_body: np.ndarray, centre_m: Vector, half_m: Vector, number: Any) -> Vector:
    """The corners of a box that have these numbers, from 0 to 7, in the rig's axes."""
    # The three bits of a corner's number give its signs along x, y and z.
    x = centre_m[0] + (to_float(number & 1) * 2.0 - 1.0) * half_m[0]
    y = centre_m[1] + (to_float(number & 2) - 1.0) * half_m[1]
    z = centre_m[2] + (to_float(number & 4) * 0.5 - 1.0) * half_m[2]
    return transformed(rig_from_body, (x, y, z))


@subkernel
def box_out_of_sight(camera: Any, rig_from_body: np.ndarray, centre_m: Vector, half_m: Vector, margin_m: float) -> bool:
    return out_of_sight(camera, box_corners(rig_from_body, centre_m, half_m, counting_from(0)), margin_m)


@subkernel
def _cast_shadow(box: Any, pose: np.ndarray, light: Vector, shadow: Any) -> None:
    """Fill a box's ``CAST_SHADOW``.

    Seen along ``light``, a box is a hexagon. That is the intersection of three *slabs*, each the space between two
    planes that are parallel to the light and to one axis of the box.
    """
    centre_m = transformed(pose, vector(box.centre_m))
    spot_m = add_scaled(centre_m, light, -box.above_ground_m / light[2])
    shadow.ambient = box.ambient
    # A metre of height covers the slope of the ground under a long shadow.
    shadow.radius_m = AMBIENT_SOFTNESS_M * shadow.scale + math.hypot(box.half_m[0], box.half_m[1])
    shadow.radius_m += (box.half_m[2] + 1.0 * shadow.scale) * math.hypot(light[0], light[1]) / light[2]
    for slab in range(3):
        normal = cross(column(pose, slab), light)
        length = math.sqrt(dot(normal, normal))
        normal = scaled(normal, np.float32(1 / max(length, 1e-4)))
        shadow.centre_m[slab], shadow.spot_m[slab] = centre_m[slab], spot_m[slab]
        # An axis that is nearly parallel to the light gives no reliable slab, so that one is widened.
        shadow.slab_half_m[slab] = 1.0 * shadow.scale if length < 0.3 and box.ambient else 0.0
        for axis in range(3):
            shadow.slab_normals[slab, axis] = normal[axis]
            shadow.slab_half_m[slab] += abs(dot(normal, column(pose, axis))) * box.half_m[axis]


@subkernel
def _place_capsule(box: Any, pose: np.ndarray, shadow: Any) -> None:
    """Fill a box's ``CAST_SHADOW`` in a room: a capsule along its longest side, with the others' mean width."""
    x_m, y_m, z_m = vector(box.half_m)
    longest = 0 if x_m > max(y_m, z_m) else 1 if y_m > z_m else 2
    shadow.capsule_radius_m = max((x_m + y_m + z_m - box.half_m[longest]) / 2, 1e-4)
    half_length_m = max(box.half_m[longest] - shadow.capsule_radius_m, 1e-4)
    shadow.radius_m = half_length_m + CAPSULE_REACH * shadow.capsule_radius_m
    centre_m = transformed(pose, vector(box.centre_m))
    for axis in range(3):
        shadow.centre_m[axis] = shadow.spot_m[axis] = centre_m[axis]
        shadow.capsule_half_m[axis] = pose[axis, longest] * half_length_m


@subkernel
def place_shadow(scene: SceneBuffers, camera: Any, bodies: np.ndarray, box: Any, shadow: Any) -> bool:
    """Fill a box's ``CAST_SHADOW``, and return whether any view may see it."""
    zero, one = np.float32(0), np.float32(1)
    shadow.scale = scene.shadow_maps[0].scale
    if len(scene.room):
        _place_capsule(box, bodies[box.body].world_from_body, shadow)
    else:
        light = (zero, zero, one) if box.ambient else vector(scene.light[0].sun_direction)
        _cast_shadow(box, bodies[box.body].world_from_body, light, shadow)
    half_m = zero, zero, shadow.scale
    return not box_out_of_sight(camera, bodies[0].rig_from_body, vector(shadow.spot_m), half_m, shadow.radius_m)


@kernel
def _cull(
    scene: SceneBuffers, cameras: np.ndarray, bodies: np.ndarray, clusters: np.ndarray, shadows: np.ndarray
) -> tuple[int, int]:
    """Fill ``clusters`` and ``shadows`` for the ``bodies`` that are given, and return their counts."""
    camera = cameras[0]
    cluster_count = shadow_count = 0
    for number in range(len(scene.clusters)):
        cluster = scene.clusters[number]
        if cluster.body >= len(bodies):
            continue
        pose = bodies[cluster.body].rig_from_body
        corners_m = box_corners(pose, vector(cluster.centre_m), vector(cluster.half_m), counting_from(0))
        if not out_of_sight(camera, corners_m, 0.0):
            seen = clusters[cluster_count]
            fill_bounds(camera, corners_m, seen)
            seen.cluster = number
            cluster_count += 1
    for box in scene.shadow_boxes:
        if box.body < len(bodies):
            shadow_count += place_shadow(scene, camera, bodies, box, shadows[shadow_count])
    return cluster_count, shadow_count
