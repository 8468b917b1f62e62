"""The lens models, against OpenCV's."""

import cv2
import numpy as np
import pytest

from simgen.calibration.camera import Camera
from simgen.calibration.pixels import Size
from simgen.calibration.rectification import plan_rectification
from tests.calibration import true_rig

DOTS_M = true_rig.scatter_dots()


@pytest.mark.parametrize("model", true_rig.LENSES)
def test_lenses_agree_with_opencv(model):
    (true,) = true_rig.make_rig([(0, 0)], model)
    camera = Camera(Size(*true_rig.SIZE), tuple(true.matrix[[0, 1, 0, 1], [0, 1, 2, 2]]), model, tuple(true.lens))
    project = cv2.projectPoints if model == "radtan" else cv2.fisheye.projectPoints
    pixels = project(DOTS_M[None], np.zeros(3), np.zeros(3), true.matrix, true.lens)[0].reshape(-1, 2) @ [1, 1j]
    points = DOTS_M[:, :2] @ [1, 1j] / DOTS_M[:, 2]
    assert np.abs(camera.project(points) - pixels).max() < 1e-9
    assert np.abs(camera.unproject(pixels) - points).max() < 1e-9


def test_a_lens_that_folds_back_shows_nothing_twice():
    camera = Camera(Size(100, 100), (40, 40, 49.5, 49.5), "radtan", (-0.4, 0, 0, 0))
    valid = plan_rectification([camera], "").maps(camera).valid
    radius = np.hypot(*np.mgrid[-49.5:50, -49.5:50]) / 40
    assert valid[radius < 0.7].all() and not valid[radius > 1.0].any()
