"""The work that all views of a step share: where each body is, what is in sight, and where shadows fall."""

from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.simd import counting_from, reduce_max, to_float
from simgen.render.maths import Vector, along, column, cross, dot, minus, moved, row, scaled, vector
from simgen.render.poses import Poses
from simgen.render.records import BODY, CAMERA, CAST_SHADOW, NEAR_M, SEEN_CLUSTER, Moment, Scene

AMBIENT_SOFTNESS_M = 0.7
EVERYWHERE_PX = 1e6


def survey(scene: Scene, camera: np.ndarray, poses: Poses, earlier: Poses, later: Poses) -> Moment:
    assert camera.dtype == CAMERA
    bodies = np.empty(len(poses.world_from_body), BODY)
    times = poses, earlier, later
    _place_bodies(tuple(one.rig_from_body for one in times), np.ascontiguousarray(poses.world_from_body), bodies)
    clusters = np.empty(len(scene.clusters), SEEN_CLUSTER)
    shadows = np.empty(len(scene.shadow_boxes), CAST_SHADOW)
    cluster_count, shadow_count = _survey(scene, camera, bodies, clusters, shadows)
    nearest_first = np.argsort(-clusters["near"][:cluster_count], kind="stable")
    return Moment(camera, bodies, np.take(clusters, nearest_first), shadows[:shadow_count])


@kernel
def _place_bodies(rig_from_body: tuple[np.ndarray, ...], world_from_body: np.ndarray, bodies: np.ndarray) -> None:
    """Fill ``BODY`` records from poses (B, 4, 4). ``rig_from_body`` holds the present, earlier and later ones."""
    for number in range(len(bodies)):
        body, pose = bodies[number], rig_from_body[0][number]
        shift_m = scaled(column(pose, 3), -1.0)
        origin_m = dot(column(pose, 0), shift_m), dot(column(pose, 1), shift_m), dot(column(pose, 2), shift_m)
        for i in range(3):
            for j in range(4):
                body.rig_from_body[i, j], body.world_from_body[i, j] = pose[i, j], world_from_body[number, i, j]
                body.body_from_rig[i, j] = pose[j, i] if j < 3 else origin_m[i]
            for side in range(2):
                other = rig_from_body[side + 1][number]
                change = minus(row(other, i), row(pose, i))
                for j in range(3):
                    body.motion[side, i, j] = dot(change, row(pose, j))
                body.motion[side, i, 3] = dot(change, origin_m) + (other[i, 3] - pose[i, 3])


@subkernel
def out_of_sight(camera: Any, points_m: Vector, margin_m: float) -> bool:
    """Whether eight points in the rig's axes all lie more than ``margin_m`` beyond one side of what any view sees."""
    x, y, z = points_m
    slope_x, slope_y = (camera.width / 2 + 1) / camera.focal_px, (camera.height / 2 + 1) / camera.focal_px
    beyond_x, beyond_y = -camera.reach_m - margin_m * (1 + slope_x), -camera.reach_m - margin_m * (1 + slope_y)
    return (
        reduce_max(z) < NEAR_M - margin_m
        or min(reduce_max(z * slope_x - x), reduce_max(z * slope_x + x)) < beyond_x
        or min(reduce_max(z * slope_y - y), reduce_max(z * slope_y + y)) < beyond_y
    )


@subkernel
def bound(camera: Any, points_m: Vector, bounds: Any) -> None:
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
def _box_corners(rig_from_body: np.ndarray, centre_m: Vector, half_m: Vector) -> Vector:
    number = counting_from(0)
    x = centre_m[0] + (to_float(number & 1) * 2.0 - 1.0) * half_m[0]
    y = centre_m[1] + (to_float(number & 2) - 1.0) * half_m[1]
    z = centre_m[2] + (to_float(number & 4) * 0.5 - 1.0) * half_m[2]
    return moved(rig_from_body, (x, y, z))


@subkernel
def _cast(box: Any, pose: np.ndarray, light: Vector, shadow: Any) -> None:
    centre_m = moved(pose, vector(box.centre_m))
    spot_m = along(centre_m, light, -box.above_ground_m / light[2])
    shadow.ambient = box.ambient
    # A metre of height covers the slope of the ground under a long shadow.
    shadow.radius_m = AMBIENT_SOFTNESS_M + np.hypot(box.half_m[0], box.half_m[1])
    shadow.radius_m += (box.half_m[2] + 1) * np.hypot(light[0], light[1]) / light[2]
    for slab in range(3):
        normal = cross(column(pose, slab), light)
        length = np.sqrt(dot(normal, normal))
        normal = scaled(normal, np.float32(1 / max(length, 1e-4)))
        shadow.centre_m[slab], shadow.spot_m[slab] = centre_m[slab], spot_m[slab]
        shadow.slab_half_m[slab] = 1.0 if length < 0.3 and box.ambient else 0.0
        for axis in range(3):
            shadow.slab_normals[slab, axis] = normal[axis]
            shadow.slab_half_m[slab] += abs(dot(normal, column(pose, axis))) * box.half_m[axis]


@kernel
def _survey(
    scene: Scene, cameras: np.ndarray, bodies: np.ndarray, clusters: np.ndarray, shadows: np.ndarray
) -> tuple[int, int]:
    camera = cameras[0]
    cluster_count = shadow_count = 0
    for number in range(len(scene.clusters)):
        cluster = scene.clusters[number]
        corners_m = _box_corners(bodies[cluster.body].rig_from_body, vector(cluster.centre_m), vector(cluster.half_m))
        if not out_of_sight(camera, corners_m, 0.0):
            seen = clusters[cluster_count]
            bound(camera, corners_m, seen)
            seen.cluster = number
            cluster_count += 1
    zero, one = np.float32(0), np.float32(1)
    for box in scene.shadow_boxes:
        shadow = shadows[shadow_count]
        light = (zero, zero, one) if box.ambient else vector(scene.light[0].sun)
        _cast(box, bodies[box.body].world_from_body, light, shadow)
        spot_m = _box_corners(bodies[0].rig_from_body, vector(shadow.spot_m), (zero, zero, one))
        shadow_count += not out_of_sight(camera, spot_m, shadow.radius_m)
    return cluster_count, shadow_count
