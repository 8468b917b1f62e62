import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from simgen.rig import Rig
from simgen.scenario.clip import Clip, Sampling
from simgen.worlds.rendered.drive import RenderedDrive
from tests.render.scenes import body_of, lamp, mesh_of, poses, renderer_of, wall

RIG = Rig(2, 2, 64, 48, 70.0, 0.1)


def shifted(y_m):
    pose = np.eye(4)
    pose[1, 3] = y_m
    return pose


def drive_of(poses_at, origin_m=(0, 0), **sampling):
    """A wall 10 m away, and a 1 m plate on a body that is 2 m away."""
    renderer = renderer_of(mesh_of((wall(10), lamp(0.5))), RIG, bodies=[body_of((wall(2, half_m=0.5), lamp(1)))])
    clip = Clip("c", "m", "train", 0, 0, 1, RIG, 0.1, 0.1, labels=("depth", "flow"), sampling=Sampling(**sampling))
    return RenderedDrive(clip, renderer, poses_at, origin_m)


def steps_until(drive, until_us):
    """From t = 0."""
    while (steps := [drive.advance(0, key_frame=False)])[0].t_us < 0:
        pass
    while steps[-1].t_us < until_us:
        steps.append(drive.advance(until_us, key_frame=True))
    return steps


def sideways(t_s):
    return poses((0, 60 * t_s, 0), [shifted(1e3)])


@pytest.mark.parametrize("limit_px", [0.3, 1.0])
def test_steps_are_as_long_as_the_motion_limit_allows(limit_px):
    steps = steps_until(drive_of(sideways, max_motion_px=limit_px), 100_003)
    moved_px = np.diff([step.t_us for step in steps]) * 1e-6 * 60 * RIG.focal_px / 10
    np.testing.assert_allclose([step.motion_px for step in steps[1:]], moved_px, rtol=1e-3)
    assert 0.8 * limit_px < moved_px.min() <= moved_px.max() <= limit_px
    assert steps[-1].t_us == 100_003
    assert [step.key_frame is not None for step in steps] == [False] * (len(steps) - 1) + [True]


def test_something_fast_that_comes_into_view_keeps_to_the_limit():
    steps = steps_until(drive_of(lambda t_s: poses(bodies=[shifted(3 - 30 * t_s)])), 100_000)
    t_s = np.array([step.t_us for step in steps]) / 1e6
    in_view = 3 - 30 * t_s[1:] - 0.5 < 0.05 + 2 * np.tan(np.radians(35))
    assert np.diff(t_s)[0] == pytest.approx(0.01)
    assert (np.diff(t_s)[in_view] * 30 * RIG.focal_px / 2).max() <= 1


def test_the_highest_rate_wins_and_the_motion_reached_is_reported():
    steps = steps_until(drive_of(sideways, max_motion_px=0.1, max_rate_hz=500), 21_000)
    assert np.diff([step.t_us for step in steps]).min() >= 2000
    assert steps[1].motion_px == pytest.approx(0.0021 * 60 * RIG.focal_px / 10, rel=1e-3)


def test_a_small_spinning_face_seen_almost_edge_on_moves_no_more_than_its_rim():
    rig = Rig(1, 1, 64, 48, 70.0, 0.1)
    renderer = renderer_of(
        mesh_of(), rig, bodies=[body_of(([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], lamp(1)))]
    )

    def turned(angle_rad):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = Rotation.from_euler("y", angle_rad).as_matrix(), [20, 0, -0.875]
        return poses(bodies=[pose])

    luminance = np.empty((1, 1, 48, 64), np.float32)
    motion_px = renderer.draw(turned(-0.1), "linear", luminance, motion_to=(turned(-0.11), turned(-0.1))).max()
    assert luminance.any()
    assert 0 < motion_px < 1.1 * 0.01 * rig.focal_px / 19


def test_a_fixed_rate_keeps_its_grid():
    steps = steps_until(drive_of(sideways, rate_hz=300), 15_000)
    assert [step.t_us for step in steps] == [0, 3333, 6667, 10_000, 13_333, 15_000]


def test_flow_is_each_body_s_image_velocity():
    frame = drive_of(lambda t_s: poses((0, 5 * t_s, 0), [shifted(8 * t_s)])).still(1000).key_frame
    depth, flow = frame.labels["depth"], frame.labels["flow"]
    assert set(np.rint(depth).ravel()) == {2, 10}
    np.testing.assert_allclose(flow[..., 0], RIG.focal_px * np.where(depth < 5, -3 / 2, 5 / 10), rtol=1e-4)
    np.testing.assert_allclose(flow[..., 1], 0, atol=1e-3)


def test_poses_are_reported_in_the_map_s_own_coordinates():
    step = drive_of(sideways, origin_m=(5e5, 4e6)).still(500_000)
    np.testing.assert_array_equal(step.world_from_rig[:3, 3], [5e5, 4e6 + 30, 0])
