"""Bundle adjustment: refine all lenses, camera poses and board poses at once.

When cameras are fitted one by one, a slightly wrong focal length is made up for by a wrong position along the optical
axis, which tilts the array's plane. One pose of the board for all cameras leaves far less room for that.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from simgen.calibration.camera import Camera

_STEPS = 6
"""Gauss-Newton steps. They start from OpenCV's fit, which is within a pixel, and each gains a digit or two. So no test
of convergence is needed, and the caller refuses a result whose error is still large."""
_LENS, _POSE = 8, 6
"""The parameters of a lens (fx, fy, cx, cy, k1, k2, p1, p2) and of a pose (a rotation vector and a translation)."""


def bundle_adjust(
    cameras: list[Camera], corners_m: np.ndarray, seen: list[dict[int, np.ndarray]]
) -> tuple[list[Camera], list[float]]:
    """Return the refined cameras, and each one's RMS reprojection error in pixels.

    This takes Gauss-Newton steps, so ``cameras`` must be a good start. ``corners_m`` is the board (N, 3). For each
    camera, ``seen`` maps the moments when it saw the board to the corners' pixels (N, 2).
    """
    observers = {
        moment: (c, pixels) for c, found in zip(cameras, seen, strict=True) for moment, pixels in found.items()
    }
    poses = {moment: _board_pose(corners_m, *observer) for moment, observer in observers.items()}
    lenses = [np.r_[camera.intrinsics, camera.coefficients] for camera in cameras]
    extrinsics = [_pose_of(camera.from_first) for camera in cameras]
    values = np.concatenate([*lenses, *extrinsics, *poses.values()])
    # Where each lens and pose lies in the one vector of parameters.
    lens_at, extrinsic_at, pose_at = np.split(np.arange(len(values)), np.array([_LENS, _LENS + _POSE]) * len(cameras))
    lens_at, extrinsic_at = lens_at.reshape(-1, _LENS), extrinsic_at.reshape(-1, _POSE)
    pose_of = dict(zip(poses, pose_at.reshape(-1, _POSE), strict=True))
    free = np.setdiff1d(np.arange(len(values)), extrinsic_at[0])  # The first camera defines the axes.
    for _ in range(_STEPS):
        normal, gradient = np.zeros((len(values), len(values))), np.zeros(len(values))
        errors_px = []
        for lens, extrinsic, detections in zip(lens_at, extrinsic_at, seen, strict=True):
            squares = 0.0
            for moment, pixels in detections.items():
                used = np.r_[lens, extrinsic, pose_of[moment]]
                expected, jacobian = _project(corners_m, *np.split(values[used], [_LENS, _LENS + _POSE]))
                normal[np.ix_(used, used)] += jacobian.T @ jacobian
                gradient[used] += jacobian.T @ (residuals := pixels.ravel() - expected)
                squares += residuals @ residuals
            errors_px.append(float(np.sqrt(squares / len(detections) / len(corners_m))))
        values[free] += np.linalg.solve(normal[np.ix_(free, free)], gradient[free])
    return list(map(_camera, cameras, values[lens_at], values[extrinsic_at])), errors_px


def opencv_lens(lens: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return OpenCV's camera matrix and distortion coefficients for a lens's eight parameters."""
    fx, fy, cx, cy, *coefficients = np.ravel(lens)
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(coefficients)


def _board_pose(corners_m: np.ndarray, camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """Return the board's pose (6) in the first camera's axes."""
    _, rotation, shift_m = cv2.solvePnP(corners_m, pixels, *opencv_lens(camera.intrinsics + camera.coefficients))
    return _pose_of(np.linalg.inv(camera.from_first) @ _matrix_of(np.r_[rotation.ravel(), shift_m.ravel()]))


def _pose_of(matrix: np.ndarray) -> np.ndarray:
    return np.r_[Rotation.from_matrix(matrix[:3, :3]).as_rotvec(), matrix[:3, 3]]


def _matrix_of(pose: np.ndarray) -> np.ndarray:
    return np.block([[Rotation.from_rotvec(pose[:3]).as_matrix(), pose[3:, None]], [np.eye(4)[3]]])


def _project(
    corners_m: np.ndarray, lens: np.ndarray, extrinsic: np.ndarray, pose: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Return the corners' pixels (2N), and their Jacobian (2N, 20) by the lens, the extrinsics and the board's pose."""
    rotation, shift_m, *parts = cv2.composeRT(pose[:3], pose[3:], extrinsic[:3], extrinsic[3:])
    # The chain rule: ``parts`` are the derivatives of the composed pose by the board's pose and by the extrinsics.
    by_both = np.block([parts[:4], parts[4:]])
    pixels, jacobian = cv2.projectPoints(corners_m.astype(np.float64), rotation, shift_m, *opencv_lens(lens))
    by_pose, by_extrinsic = np.hsplit(jacobian[:, :_POSE] @ by_both, 2)
    return pixels.ravel(), np.c_[jacobian[:, _POSE : _POSE + _LENS], by_extrinsic, by_pose]


def _camera(camera: Camera, lens: np.ndarray, extrinsic: np.ndarray) -> Camera:
    intrinsics, coefficients = tuple(lens[:4].tolist()), tuple(lens[4:].tolist())
    return replace(camera, intrinsics=intrinsics, coefficients=coefficients, from_first=_matrix_of(extrinsic))
