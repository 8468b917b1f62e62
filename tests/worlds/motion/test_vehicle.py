"""The rig's motion on a vehicle, with no world around it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from simgen.scenario.clip import Mount
from simgen.seeds import stream
from simgen.worlds.motion.vehicle import VehicleMotion


def poses(times_s, speed_m_s):
    motion = VehicleMotion(Mount(forward_m=0, height_m=0.5), stream("shake"))
    return np.array([motion.vehicle_from_rig(t_s, speed_m_s, np.zeros(2)) for t_s in times_s])


def test_the_shake_has_the_stated_size_and_vanishes_at_a_standstill():
    times_s = np.arange(0, 60, 0.03)
    still, moving = poses(times_s[:9], 0), poses(times_s, 10)
    assert (still == still[0]).all()
    roll_deg, pitch_deg, _ = Rotation.from_matrix(moving[:, :3, :3] @ still[0, :3, :3].T).as_rotvec(degrees=True).T
    assert [roll_deg.std(), pitch_deg.std(), moving[:, 2, 3].std()] == pytest.approx([0.04, 0.06, 0.003], rel=0.1)


def test_the_pose_does_not_depend_on_the_order_of_asking():
    times_s = np.linspace(-1, 3, 9)
    np.testing.assert_array_equal(poses(times_s, 10), poses(times_s[::-1], 10)[::-1])
