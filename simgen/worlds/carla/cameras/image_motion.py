"""Estimate how far the image moved in a step, from one view's depth and the poses of the array and the actors.

It looks at a grid of points and at nearby actors as rigid boxes, so it leaves out limbs, wheels and leaves.
CARLA's own optical flow is not used: it is quantised to 0.2 px or more, and its scale is undocumented.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import carla
import numpy as np

from simgen.calibration.calibrated_rig import CalibratedRig
from simgen.calibration.camera import Camera
from simgen.compute.jit import kernel, subkernel
from simgen.rig import Rig
from simgen.worlds.carla import axes
from simgen.worlds.carla.cameras import decoding

_SAMPLES_PER_SIDE = 64
ACTORS_WITHIN_M = 60.0
_BOX_MARGIN_M = 0.05
_NEAREST_M = 0.1
"""CARLA's cameras show nothing closer."""


@dataclass(frozen=True)
class TickPoses:
    """Where the array and the actors are at one tick, in CARLA's world."""

    rig: np.ndarray
    """The (4, 4) transform from the rig's camera axes to CARLA's world."""
    actors: Mapping[int, tuple[np.ndarray, carla.BoundingBox]]
    """The pose (4, 4) and box of each vehicle and walker nearby."""


def poses_near(
    rig: np.ndarray,
    snapshot: carla.WorldSnapshot,
    boxes: Mapping[int, carla.BoundingBox],
    within_m: float = ACTORS_WITHIN_M,
) -> TickPoses:
    here = carla.Location(*rig[:3, 3])
    transforms = {actor: state.get_transform() for actor in boxes if (state := snapshot.find(actor)) is not None}
    near = {actor: each for actor, each in transforms.items() if each.location.distance(here) < within_m}
    poses = axes.matrices(list(near.values()))
    return TickPoses(rig, {actor: (pose, boxes[actor]) for actor, pose in zip(near, poses, strict=True)})


def sample_points(rig: Rig, depth_bgra: np.ndarray) -> np.ndarray:
    """Unproject a grid of a view's pixels, out to its very edges, to homogeneous points (4, N) in its own axes."""
    ys, xs = (
        np.linspace(0, side - 1, min(side, _SAMPLES_PER_SIDE)).round().astype(int) for side in depth_bgra.shape[:2]
    )
    z = np.minimum(decoding.depth_m(depth_bgra[ys[:, None], xs]), decoding.FAR_M)
    x, y = (xs - (rig.width - 1) / 2) * z / rig.focal_px, (ys[:, None] - (rig.height - 1) / 2) * z / rig.focal_px
    return np.stack([x, y, z, np.ones_like(z)]).reshape(4, -1)


def _cube_from_actor(box: carla.BoundingBox) -> np.ndarray:
    """The (3, 4) transform that takes an actor's box, raised to leave out the road, to the cube from -1 to 1."""
    centre_m, half_m = (np.array([[each.x], [each.y], [each.z]]) for each in (box.location, box.extent))
    centre_m[2] += 2 * _BOX_MARGIN_M
    return np.hstack([np.eye(3), -centre_m]) / (half_m + _BOX_MARGIN_M)


def in_box(points: np.ndarray, box: carla.BoundingBox) -> np.ndarray:
    """Tell which points (4, N), in an actor's axes, lie in its box."""
    return (np.abs(_cube_from_actor(box) @ points) <= 1).all(axis=0)


def largest_motion_px(rig: Rig, points: np.ndarray, now: TickPoses, before: TickPoses) -> float:
    """The furthest that any of the points (4, N) has moved in a corner view, where motion is largest."""
    # Each point is taken back to the tick before: as part of the scenery, or with the actor whose box holds it.
    rig_from_carla = np.linalg.inv(before.rig)
    earlier = rig_from_carla @ now.rig @ points
    for actor, (pose, box) in now.actors.items():
        if actor in before.actors:
            actor_from_rig = np.linalg.solve(pose, now.rig)
            back = rig_from_carla @ before.actors[actor][0] @ actor_from_rig
            _move_inside(points, _cube_from_actor(box) @ actor_from_rig, back, earlier)
    if isinstance(rig, CalibratedRig):
        return max(_motion_through_lens_px(camera, points, earlier) for camera in rig.cameras)
    corners_m = rig.offsets_m()[[0, 0, -1, -1], [0, -1, 0, -1]]
    return _motion_in_pinholes_px(corners_m, rig.focal_px, rig.width, rig.height, points, earlier)


@subkernel
def _row_times(matrix: np.ndarray, row: int, points: np.ndarray, n: int) -> float:
    x, y, z = points[0, n], points[1, n], points[2, n]
    return matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2] * z + matrix[row, 3]


@kernel
def _move_inside(points: np.ndarray, cube_from_rig: np.ndarray, move: np.ndarray, out: np.ndarray) -> None:
    """Write ``move`` of the points that lie in a box to ``out``, and leave the others' columns as they are."""
    for n in range(points.shape[1]):
        for row in range(3):
            if abs(_row_times(cube_from_rig, row, points, n)) > 1:
                break
        else:
            for row in range(3):
                out[row, n] = _row_times(move, row, points, n)


@kernel
def _motion_in_pinholes_px(
    offsets_m: np.ndarray, focal_px: float, width: int, height: int, points: np.ndarray, earlier: np.ndarray
) -> float:
    largest = 0.0
    for n in range(points.shape[1]):
        scale, old_scale = focal_px / max(points[2, n], _NEAREST_M), focal_px / max(earlier[2, n], _NEAREST_M)
        for view in range(len(offsets_m)):
            right_m, down_m = offsets_m[view, 0], offsets_m[view, 1]
            x, y = (points[0, n] - right_m) * scale, (points[1, n] - down_m) * scale
            if abs(x) <= width / 2 and abs(y) <= height / 2:
                old_x, old_y = (earlier[0, n] - right_m) * old_scale, (earlier[1, n] - down_m) * old_scale
                largest = max(largest, (x - old_x) ** 2 + (y - old_y) ** 2)
    return math.sqrt(largest)


def _motion_through_lens_px(camera: Camera, points: np.ndarray, earlier: np.ndarray) -> float:
    now, before = ((x + 1j * y) / z.clip(_NEAREST_M) for x, y, z, _ in camera.from_first @ np.stack([points, earlier]))
    is_px, (width, height) = camera.project(now), camera.size
    in_sight = (np.abs(is_px.real - (width - 1) / 2) <= width / 2) & (
        np.abs(is_px.imag - (height - 1) / 2) <= height / 2
    )
    # Beyond the picture's corners, a lens's polynomial may fold back onto the sensor.
    in_sight &= np.abs(now) <= np.abs(camera.rays[[0, 0, -1, -1], [0, -1, 0, -1]]).max()
    return float(np.abs(is_px - camera.project(before)).max(where=in_sight, initial=0))
