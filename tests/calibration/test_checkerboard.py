"""Calibrating from rendered frames of a checkerboard."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from simgen.calibration.checkerboard import Board, BoardFrames, calibrate, fit_cameras
from simgen.calibration.rectification import plan_rectification
from simgen.errors import InputError
from tests.calibration import true_rig

SQUARE = [(1, 0), (0, 0), (1, 1), (0, 1)]
PAIR = [(0, 0), (0, 1)]
DOTS_M = true_rig.scatter_dots()
TARGET_PX = 0.3


def filmed(camera, shots):
    frames = [(t_us, camera.see_board(*pose)) for t_us, pose in shots]
    return BoardFrames("board", lambda: iter(frames))


def test_frames_of_a_moving_board_need_not_be_simultaneous():
    (first, second), poses = true_rig.make_rig(PAIR), list(enumerate(true_rig.board_poses(8)))
    moved = [(n * 10**6 + t, (turn, at + t * 3e-7)) for n, (turn, at) in poses for t in (-10_000, 30_000)]
    recordings = [filmed(first, [(n * 10**6, pose) for n, pose in poses]), filmed(second, moved)]
    cameras, error_px = calibrate(recordings, Board(7, 5, true_rig.SQUARE_M), [0, 0])
    assert error_px < 0.15
    assert np.abs(cameras[1].position_m - first.from_rig @ [0.06, 0, 0]).max() < 0.0015


def test_noisy_corners_that_each_camera_sometimes_misses_still_give_views_that_agree():
    true, board, rng = true_rig.make_rig(SQUARE), Board(7, 5, true_rig.SQUARE_M), np.random.default_rng(0)

    def pixels(camera, points_m):
        in_camera = (points_m - camera.position_m) @ camera.from_rig.T
        return cv2.projectPoints(in_camera, np.zeros(3), np.zeros(3), camera.matrix, camera.lens)[0].reshape(-1, 2)

    boards = [(board.points(1)[0] - [0.12, 0.08, 0]) @ turn.T + at for turn, at in true_rig.board_poses()]
    seen = [
        {m: rng.normal(pixels(camera, b), 0.04).astype("f4").reshape(5, 7, 2) for m, b in enumerate(boards) if m != n}
        for n, camera in enumerate(true)
    ]
    cameras, error_px = fit_cameras([filmed(true[0], [(0, true_rig.board_poses()[0])])] * 4, board, seen)
    assert error_px == pytest.approx(0.04 * 2**0.5, rel=0.1)
    far, rectification = DOTS_M * 1e6, plan_rectification(cameras, "")
    places = [
        [
            map_coordinates(axis, pixels(t, far).T[::-1], order=1)
            for axis in rectification.maps(c).rectify_map.transpose(2, 0, 1)
        ]
        for t, c in zip(true, cameras, strict=True)
    ]
    assert np.linalg.norm(places - np.mean(places, axis=0), axis=1).max() < TARGET_PX


def test_a_board_that_is_missing_or_never_tilted_is_refused():
    (camera,) = true_rig.make_rig([(0, 0)])
    recording = filmed(camera, [(n, (np.eye(3), at)) for n, (_, at) in enumerate(true_rig.board_poses(7))])
    with pytest.raises(InputError, match="tilt it"):
        calibrate([recording], Board(7, 5, 0.04), [0])
    with pytest.raises(InputError, match="9x6 inner corners at 0 of 1"):
        calibrate([filmed(camera, [(0, true_rig.board_poses()[0])])], Board(9, 6, 0.04), [0])
