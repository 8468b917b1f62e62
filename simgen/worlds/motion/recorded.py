"""Replay a user's trajectory: a smooth curve through its poses, turned upright and put somewhere in a world."""

import math

import numpy as np
import scipy  # It loads `interpolate` at first use, which most clips are spared.
from numpy.typing import ArrayLike
from scipy.linalg import solveh_banded
from scipy.sparse import diags_array
from scipy.spatial.transform import Rotation

from simgen.scenario.clip import UpAxis
from simgen.scenario.trajectory import Trajectory
from simgen.worlds.motion.space import LEAD_IN_S, RigPath

CUTOFF_HZ = 15.0
"""Motion at this frequency is halved. Quicker motion is mostly the jitter of motion capture, and fires false events."""
_KNOT_S = 0.01
_KNOTS_PER_STEP = 8
_COAST_S = 0.2
"""Beyond either end of the file, the rig coasts to rest in about this time."""


class Recording:
    """The part of a trajectory that a clip uses, with z up. It is turned so that, on average, it faces +x."""

    positions_m: np.ndarray
    """(N, 3): points whose convex hull holds the whole path, lead-in included."""
    forward: np.ndarray
    """(3,): the mean direction of view."""

    def __init__(self, trajectory: Trajectory, up: UpAxis | None, duration_s: float) -> None:
        count = min(trajectory.count_until(duration_s + 1), trajectory.count_before_gap())
        rotations = Rotation.from_quat(trajectory.poses[:count, 3:])
        axis = up or trajectory.assumed_up
        upright = Rotation.align_vectors([0, 0, 1], np.eye(3)["xyz".index(axis[-1])] * (-1 if "-" in axis else 1))[0]
        x, y, z = (upright * rotations).apply([0, 0, 1]).mean(axis=0)
        turn = Rotation.from_euler("z", -math.atan2(y, x)) * upright
        positions_m = turn.apply(trajectory.poses[:count, :3] - trajectory.poses[0, :3])
        # A product of rotations keeps the quaternions' signs, so they still follow on from each other.
        poses = np.hstack([positions_m, (turn * rotations).as_quat()])
        self._spline = _smoothed(trajectory.t_s[:count], poses, max(_KNOT_S, trajectory.step_s / _KNOTS_PER_STEP))
        self.positions_m = self._spline.c[: np.searchsorted(self._spline.t, duration_s + 0.5) + 1, :3]
        self.forward = np.array([math.hypot(x, y), 0, z])

    def placed(self, yaw_rad: float, shift_m: ArrayLike) -> RigPath:
        """Return the path that is turned about z and then moved."""
        spline, world_from_file = self._spline, np.eye(4)
        world_from_file[:3, :3], world_from_file[:3, 3] = Rotation.from_euler("z", yaw_rad).as_matrix(), shift_m

        def path(t_s: ArrayLike) -> np.ndarray:
            values = spline(np.clip(np.ravel(t_s), spline.t[3], spline.t[-4]))
            poses = np.zeros((len(values), 4, 4))
            poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_quat(values[:, 3:]).as_matrix(), values[:, :3]
            poses[:, 3, 3] = 1
            return (world_from_file @ poses).reshape(*np.shape(t_s), 4, 4)

        return path

    def turned_m(self, yaw_rad: float) -> np.ndarray:
        """Return ``positions_m`` turned about z."""
        return Rotation.from_euler("z", yaw_rad).apply(self.positions_m)


def _smoothed(t_s: np.ndarray, values: np.ndarray, knot_s: float) -> "scipy.interpolate.BSpline":
    """Fit a cubic spline with even knots to rows of values (N, C), by least squares with a penalty on acceleration.

    That is a low-pass filter of gain 1 / (1 + (f / CUTOFF_HZ)^4), which also takes uneven times and bridges gaps.
    scipy's ``make_smoothing_spline`` puts a knot at every time, and is unstable where two times nearly coincide.
    """
    count = math.floor(t_s[-1] / knot_s) + 4
    basis = scipy.interpolate.BSpline.design_matrix(t_s, knot_s * np.arange(-3, count + 1), 3)
    weighted = basis.T @ diags_array(np.gradient(t_s))
    bends = diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(count - 2, count))
    normal = weighted @ basis + bends.T @ bends / (knot_s**3 * (math.tau * CUTOFF_HZ) ** 4)
    bands = [np.pad(normal.diagonal(offset), (offset, 0)) for offset in (3, 2, 1, 0)]
    points = solveh_banded(np.array(bands), weighted @ values)

    extra = math.ceil(LEAD_IN_S / knot_s) + 3
    coast = _COAST_S / knot_s * np.tanh(np.arange(1, extra + 1) * knot_s / _COAST_S)[:, None]
    before, after = points[0] + coast * (points[0] - points[1]), points[-1] + coast * (points[-1] - points[-2])
    return scipy.interpolate.BSpline(
        knot_s * np.arange(-3 - extra, count + 1 + extra), np.vstack([before[::-1], points, after]), 3
    )
