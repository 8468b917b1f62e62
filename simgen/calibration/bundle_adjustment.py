"""Refining all lenses, camera places and board poses at once.

Fitted camera by camera, a slightly wrong focal length is made up for by a wrong place along the axis, and that tilts
the array's plane. One pose of the board for all cameras leaves far less room for it.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from simgen.calibration.camera import Camera

_STEPS = 6
_LENS, _POSE = 8, 6
"""Numbers in each: fx, fy, cx, cy and radtan's four; a rotation vector and a shift."""


def adjust(
    cameras: list[Camera], corners_m: np.ndarray, seen: list[dict[int, np.ndarray]]
) -> tuple[list[Camera], list[float]]:
    """The cameras after Gauss-Newton steps from a good start, and each one's RMS reprojection error in pixels.

    ``corners_m`` is the board (N, 3), and ``seen`` has each camera's pixels (N, 2) for the moments when it saw them.
    """
    witnesses = {
        moment: (c, pixels) for c, found in zip(cameras, seen, strict=True) for moment, pixels in found.items()
    }
    poses = {moment: _board_pose(corners_m, *witness) for moment, witness in witnesses.items()}
    lenses = [np.r_[camera.intrinsics, camera.coefficients] for camera in cameras]
    places = [_pose(camera.from_first) for camera in cameras]
    values = np.concatenate([*lenses, *places, *poses.values()])
    lens_at, place_at, pose_at = np.split(np.arange(len(values)), np.array([_LENS, _LENS + _POSE]) * len(cameras))
    lens_at, place_at = lens_at.reshape(-1, _LENS), place_at.reshape(-1, _POSE)
    pose_of = dict(zip(poses, pose_at.reshape(-1, _POSE), strict=True))
    free = np.setdiff1d(np.arange(len(values)), place_at[0])
    for _ in range(_STEPS):
        normal, gradient = np.zeros((len(values), len(values))), np.zeros(len(values))
        errors_px = []
        for lens, place, sightings in zip(lens_at, place_at, seen, strict=True):
            squares = 0.0
            for moment, pixels in sightings.items():
                used = np.r_[lens, place, pose_of[moment]]
                expected, slopes = _project(corners_m, *np.split(values[used], [_LENS, _LENS + _POSE]))
                normal[np.ix_(used, used)] += slopes.T @ slopes
                gradient[used] += slopes.T @ (misses := pixels.ravel() - expected)
                squares += misses @ misses
            errors_px.append(float(np.sqrt(squares / len(sightings) / len(corners_m))))
        values[free] += np.linalg.solve(normal[np.ix_(free, free)], gradient[free])
    return list(map(_camera, cameras, values[lens_at], values[place_at])), errors_px


def opencv_lens(lens: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The camera matrix and the coefficients, from a lens's eight numbers."""
    fx, fy, cx, cy, *coefficients = np.ravel(lens)
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(coefficients)


def _board_pose(corners_m: np.ndarray, camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """In the first camera's axes."""
    _, turn, shift_m = cv2.solvePnP(corners_m, pixels, *opencv_lens(camera.intrinsics + camera.coefficients))
    return _pose(np.linalg.inv(camera.from_first) @ _motion(np.r_[turn.ravel(), shift_m.ravel()]))


def _pose(motion: np.ndarray) -> np.ndarray:
    return np.r_[Rotation.from_matrix(motion[:3, :3]).as_rotvec(), motion[:3, 3]]


def _motion(pose: np.ndarray) -> np.ndarray:
    return np.block([[Rotation.from_rotvec(pose[:3]).as_matrix(), pose[3:, None]], [np.eye(4)[3]]])


def _project(corners_m: np.ndarray, lens: np.ndarray, place: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, ...]:
    """The corners' pixels (2N), and their derivatives (2N, 20) by the lens, the camera's place and the board's pose."""
    turn, shift_m, *parts = cv2.composeRT(pose[:3], pose[3:], place[:3], place[3:])
    by_pose_and_place = np.block([parts[:4], parts[4:]])
    pixels, slopes = cv2.projectPoints(corners_m.astype(np.float64), turn, shift_m, *opencv_lens(lens))
    by_pose, by_place = np.hsplit(slopes[:, :_POSE] @ by_pose_and_place, 2)
    return pixels.ravel(), np.c_[slopes[:, _POSE : _POSE + _LENS], by_place, by_pose]


def _camera(camera: Camera, lens: np.ndarray, place: np.ndarray) -> Camera:
    intrinsics, coefficients = tuple(lens[:4].tolist()), tuple(lens[4:].tolist())
    return replace(camera, intrinsics=intrinsics, coefficients=coefficients, from_first=_motion(place))
