"""Move the camera rig on its vehicle: the mount, the body's lean in bends and under braking, and the road's shake.

Vehicle axes are x forward, y left and z up, from the ground under the vehicle's centre.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from simgen.scenario.clip import Mount

PITCH_RAD_PER_M_S2 = math.radians(0.25)
ROLL_RAD_PER_M_S2 = math.radians(0.4)
SETTLING_S = 0.25  # The time constant with which the body follows a change of acceleration.
STEADY_M_S = 1.5
"""Below about this speed, lean and shake fade smoothly to nothing."""
SHAKE_BAND_HZ = (0.7, 7.0)
SHAKE_WAVES = 16
SHAKE_RMS = (math.radians(0.04), math.radians(0.06), 0.003)
"""Roll and pitch in radians and heave in metres, at ``SHAKE_SPEED_M_S``. They grow as sqrt(speed)."""
SHAKE_SPEED_M_S = 10.0
BODY_PIVOT_M = np.array([0.0, 0.0, 0.5])  # The point about which the body rolls and pitches.
_VEHICLE_FROM_OPENCV = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


def settled_lean(lean_rad: np.ndarray, forward_m_s2: float, leftward_m_s2: float, step_s: float) -> np.ndarray:
    """Return the body's (roll, pitch) after ``step_s``. The body leans out of a bend, and positive pitch is nose up."""
    target = np.array([ROLL_RAD_PER_M_S2 * leftward_m_s2, PITCH_RAD_PER_M_S2 * forward_m_s2])
    return target + (lean_rad - target) * math.exp(-step_s / SETTLING_S)


class VehicleMotion:
    """The rig's pose on a vehicle. The world moves the vehicle, and updates its lean with ``settled_lean``."""

    def __init__(self, mount: Mount, rng: np.random.Generator) -> None:
        self._scale = mount.shake
        aim = Rotation.from_euler("ZY", [mount.yaw_deg, -mount.pitch_deg], degrees=True).as_matrix()
        self._pivot_from_rig = np.eye(4)
        self._pivot_from_rig[:3, :3] = aim @ _VEHICLE_FROM_OPENCV
        self._pivot_from_rig[:3, 3] = np.array([mount.forward_m, 0.0, mount.height_m]) - BODY_PIVOT_M

        # The shake is a sum of sines, so it is smooth and known at any time. Their frequencies are spread evenly on a
        # log scale, and their amplitudes fall as 1 / f and add up to SHAKE_RMS.
        shape = (len(SHAKE_RMS), SHAKE_WAVES)
        low_hz, high_hz = SHAKE_BAND_HZ
        hz = low_hz * (high_hz / low_hz) ** ((np.arange(SHAKE_WAVES) + rng.random(shape)) / SHAKE_WAVES)
        self._rad_s, self._phase = math.tau * hz, rng.uniform(0, math.tau, shape)
        self._amplitude = np.array(SHAKE_RMS)[:, None] / hz / np.sqrt((hz**-2.0).sum(axis=1, keepdims=True) / 2)

    def vehicle_from_rig(self, t_s: ArrayLike, speed_m_s: ArrayLike, lean_rad: np.ndarray) -> np.ndarray:
        """Return the rig's poses (..., 4, 4) at times (...), given speeds and the body's roll and pitch (..., 2)."""
        speed_m_s = np.asarray(speed_m_s)[..., None]
        waves = np.vecdot(self._amplitude, np.sin(np.multiply.outer(t_s, self._rad_s) + self._phase))
        motion = waves * np.sqrt(speed_m_s / SHAKE_SPEED_M_S)
        motion[..., :2] += lean_rad
        motion *= self._scale * speed_m_s**2 / (speed_m_s**2 + STEADY_M_S**2)
        (cos_r, cos_p), (sin_r, sin_p), heave_m = np.cos(motion.T[:2]), np.sin(motion.T[:2]), motion.T[2]
        zero, (x_m, y_m, z_m) = np.zeros_like(heave_m), BODY_PIVOT_M
        columns = [
            [cos_p, zero, sin_p, zero],
            [-sin_p * sin_r, cos_r, cos_p * sin_r, zero],
            [-sin_p * cos_r, -sin_r, cos_p * cos_r, zero],
            [zero + x_m, zero + y_m, heave_m + z_m, zero + 1],
        ]
        return np.array(columns).T @ self._pivot_from_rig
