"""Pose the bodies of many frames, and list the clusters, moving shadows, spotlights and glares in sight in each.

This is ``Renderer.cull`` with a thread for each thing. A record stays at its own number, and lists refer to it.
"""

import math
from typing import Any

import numpy as np

from simgen.compute.cuda.atomics import atomic_add
from simgen.compute.cuda.device_functions import device_override
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.render.cuda.tables import CLUSTERS, GLARES, SEEN_KINDS, SHADOWS, SPOTLIGHTS, Frames, key_of, rank_of
from simgen.render.hinges import fill_hinged_pose, parent_frame
from simgen.render.light_tables import LINING_M, is_in_tunnel
from simgen.render.raster.culling import (
    box_corners,
    box_out_of_sight,
    is_outside,
    place_shadow,
    pose_body,
    reach_inside,
)
from simgen.render.raster.records import NEAR_M, NO_TUNNEL, SceneBuffers
from simgen.render.raster.spotlight_culling import place_spotlight
from simgen.render.raster.vectors import Vector, column, dot, subtract, vector


@GpuKernel
def pose_hinged(
    thread: int, hinges: DeviceArray, joints: DeviceArray, length: int, world_from_all: DeviceArray
) -> None:
    """Fill one moving body's pose in (times, 1 + B, 4, 4). Each time has ``length`` of the ``joints``."""
    time, body = thread // len(hinges), thread % len(hinges)
    own, hinge = joints[time * length : (time + 1) * length], hinges[body]
    fill_hinged_pose(parent_frame(own, len(hinges), hinge.parent), hinge, own[body], world_from_all[time, 1 + body])


@subkernel
def _tunnel_at(rows: DeviceArray, point_m: Vector) -> int:
    """``TunnelFinder.at`` for one point."""
    least_m2, nearest = math.inf, 0
    for row in range(len(rows)):
        squared_m2 = (rows[row, 0] - point_m[0]) ** 2 + (rows[row, 1] - point_m[1]) ** 2
        if squared_m2 < least_m2:
            least_m2, nearest = squared_m2, row
    if len(rows) and is_in_tunnel(
        math.sqrt(least_m2), point_m[2] - rows[nearest, 2], rows[nearest, 3], rows[nearest, 4] + LINING_M
    ):
        return int(rows[nearest, 5])
    return NO_TUNNEL


@GpuKernel
def pose_bodies(
    thread: int,
    world_from_rig: DeviceArray,
    world_from_all: DeviceArray,
    rig_from_all: DeviceArray,
    with_motion: bool,
    tunnel_rows: DeviceArray,
    bodies: DeviceArray,
) -> None:
    """Fill one ``BODY`` of one frame. ``with_motion`` there is one frame, and the next two poses are its others."""
    frame, number = thread // bodies.shape[1], thread % bodies.shape[1]
    earlier, later = (frame + 1, frame + 2) if with_motion else (frame, frame)
    for time in range(frame, later + 1):
        rig, body, out = world_from_rig[time], world_from_all[time, number], rig_from_all[time, number]
        for i in range(3):
            for j in range(3):
                out[i, j] = dot(column(rig, i), column(body, j))
            out[i, 3] = dot(column(rig, i), subtract(column(body, 3), column(rig, 3)))
    others, world_from_body = (
        (rig_from_all[earlier, number], rig_from_all[later, number]),
        world_from_all[frame, number],
    )
    record = bodies[frame, number]
    pose_body(rig_from_all[frame, number], others, world_from_body, record)
    record.tunnel = _tunnel_at(tunnel_rows, column(world_from_body if number else world_from_rig[frame], 3))


@subkernel
def _reach_of_box(camera: Any, rig_from_body: DeviceArray, centre_m: Vector, half_m: Vector) -> Any:
    """Return the ``reach_inside`` of a box and its least depth. A thread takes the eight corners in turn."""
    a = b = c = d = e = -math.inf
    nearest_m = math.inf
    for number in range(8):
        corner_m = box_corners(rig_from_body, centre_m, half_m, number)
        reach_m = reach_inside(camera, corner_m)
        a, b, c, d, e = (
            max(a, reach_m[0]),
            max(b, reach_m[1]),
            max(c, reach_m[2]),
            max(d, reach_m[3]),
            max(e, reach_m[4]),
        )
        nearest_m = min(nearest_m, corner_m[2])
    return (a, b, c, d, e), nearest_m


@device_override(box_out_of_sight)
def _box_out_of_sight(
    camera: Any, rig_from_body: DeviceArray, centre_m: Vector, half_m: Vector, margin_m: float
) -> bool:
    return is_outside(camera, _reach_of_box(camera, rig_from_body, centre_m, half_m)[0], margin_m)


@subkernel
def _note(keys: DeviceArray, counts: DeviceArray, frame: int, kind: int, number: int, inverse_depth: float) -> None:
    keys[frame, kind, atomic_add(counts, (frame, kind), 1)] = key_of(np.float32(inverse_depth), number)  # type: ignore[arg-type]


@GpuKernel
def find_seen(thread: int, scene: SceneBuffers, frames: Frames, present: DeviceArray, keys: DeviceArray) -> None:
    """Test one frame's cluster, shadow box and spotlight of one number, and note the keys of those in sight.

    ``present`` has each frame's number of bodies, with the static mesh.
    """
    frame, number = thread // keys.shape[2], thread % keys.shape[2]
    camera, bodies, counts = frames.camera[0], frames.bodies[frame], frames.seen_counts
    if number < len(scene.clusters) and scene.clusters[number].body < present[frame]:
        cluster = scene.clusters[number]
        pose = bodies[cluster.body].rig_from_body
        reach_m, nearest_m = _reach_of_box(camera, pose, vector(cluster.centre_m), vector(cluster.half_m))
        if not is_outside(camera, reach_m, 0.0):
            _note(keys, counts, frame, CLUSTERS, number, 1 / max(nearest_m, NEAR_M))
    if number < len(scene.shadow_boxes):
        box = scene.shadow_boxes[number]
        if box.body < present[frame] and place_shadow(scene, camera, bodies, box, frames.shadows[frame, number]):
            _note(keys, counts, frame, SHADOWS, number, 0.0)
    if number < len(scene.spotlights) and scene.spotlights[number].body < present[frame]:
        lamp, posed, glare = scene.spotlights[number], frames.spotlights[frame, number], frames.glares[frame, number]
        shines, is_glaring = place_spotlight(scene, camera, bodies, frames.switches[frame], lamp, posed, glare)
        if shines:
            _note(keys, counts, frame, SPOTLIGHTS, number, 0.0)
        if is_glaring:
            _note(keys, counts, frame, GLARES, number, 0.0)


@GpuKernel
def order_seen(thread: int, keys: DeviceArray, counts: DeviceArray, seen: DeviceArray) -> None:
    """Put the lists into the CPU's order: clusters nearest first, and all else by number (an enumeration sort)."""
    frame, at = thread // keys.shape[2], thread % keys.shape[2]
    for kind in range(SEEN_KINDS):
        if at < counts[frame, kind]:
            key, place = keys[frame, kind, at], 0
            for other in range(counts[frame, kind]):
                place += keys[frame, kind, other] > key
            seen[frame, kind, place] = rank_of(key)
