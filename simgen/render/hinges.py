"""Describe many bodies' poses by a few numbers each, as parts that turn on the hinges of moving parents.

A town has thousands of wheels and limbs. Their matrices are made only if they are asked for, and a GPU makes its own.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.render.scene import ScenePoses

HINGE = np.dtype([("parent", "i8"), ("pivot_m", "f8", 3)], align=True)
"""A body's parent, and the point in that parent's axes through which the body turns about y."""
PARENT_COORDINATES = 5
"""A parent's x, y and z in metres, and its yaw and pitch in radians. Its x is forward, y left and z up."""


class HingedPoses(ScenePoses):
    """``ScenePoses`` whose bodies follow from ``hinges`` and ``joints``. A copy by ``replace`` has neither."""

    hinges: np.ndarray
    """``HINGE`` (B,)."""
    joints: np.ndarray
    """float64: each body's angle in radians, and then the parents' coordinates (``PARENT_COORDINATES``, parents)."""

    @classmethod
    def of(
        cls,
        world_from_rig: np.ndarray,
        hinges: np.ndarray,
        joints: np.ndarray,
        present: int | None,
        switches: np.ndarray,
    ) -> "HingedPoses":
        poses = cls.__new__(cls)
        vars(poses).update(world_from_rig=world_from_rig, hinges=hinges, joints=joints)
        vars(poses).update(present=present, switches=switches)
        return poses

    @cached_property
    def world_from_body(self) -> np.ndarray:
        return hinged_poses(self.hinges, self.joints)


def hinged_poses(hinges: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Return each body's ``world_from_body``, float64 (B, 4, 4)."""
    poses = np.empty((len(hinges), 4, 4))
    _fill_poses(hinges, joints, poses)
    return poses


def parent_poses(coordinates: np.ndarray) -> np.ndarray:
    """Convert parents' coordinates (``PARENT_COORDINATES``, parents) into their poses (parents, 4, 4)."""
    hinges = np.zeros(coordinates.shape[1], HINGE)
    hinges["parent"] = np.arange(len(hinges))
    return hinged_poses(hinges, np.concatenate([np.zeros(len(hinges)), coordinates.ravel()]))


@subkernel
def parent_frame(joints: np.ndarray, bodies: int, parent: int) -> Any:
    """Return the three rows of a parent's pose."""
    first, stride = bodies + parent, (len(joints) - bodies) // PARENT_COORDINATES
    yaw, pitch = joints[first + 3 * stride], joints[first + 4 * stride]
    cos_yaw, sin_yaw, cos_pitch, sin_pitch = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    return (
        (cos_yaw * cos_pitch, -sin_yaw, -cos_yaw * sin_pitch, joints[first]),
        (sin_yaw * cos_pitch, cos_yaw, -sin_yaw * sin_pitch, joints[first + stride]),
        (sin_pitch, 0.0, cos_pitch, joints[first + 2 * stride]),
    )


@subkernel
def fill_hinged_pose(frame: Any, hinge: Any, angle_rad: float, pose: np.ndarray) -> None:
    """Fill a body's pose (4, 4): a rotation about y through its pivot, and then its ``parent_frame``."""
    cos, sin, x_m, z_m = math.cos(angle_rad), math.sin(angle_rad), hinge.pivot_m[0], hinge.pivot_m[2]
    shift_x_m, shift_z_m = x_m - cos * x_m - sin * z_m, z_m + sin * x_m - cos * z_m
    for i in range(3):
        x, y, z, origin_m = frame[i]
        pose[i, 0], pose[i, 1], pose[i, 2] = x * cos - z * sin, y, x * sin + z * cos
        pose[i, 3], pose[3, i] = x * shift_x_m + z * shift_z_m + origin_m, 0
    pose[3, 3] = 1


@kernel
def _fill_poses(hinges: np.ndarray, joints: np.ndarray, poses: np.ndarray) -> None:
    body = 0
    while body < len(hinges):
        parent = hinges[body].parent
        frame = parent_frame(joints, len(hinges), parent)
        while body < len(hinges) and hinges[body].parent == parent:
            fill_hinged_pose(frame, hinges[body], joints[body], poses[body])
            body += 1
