import numpy as np

from simgen.evaluation import baseline, corners_of, grid_coordinates
from tests.evaluation.scenes import count_field


def test_the_plane_sweep_finds_a_flat_scene():
    truth = count_field(disparity=-1)
    made = baseline("plane-sweep").generate(corners_of(truth), grid_coordinates(5, 5), (0, 1), 0)
    assert np.abs(made.reshape(truth.shape) - truth)[..., 8:-8, 8:-8].mean() < 0.05 * truth.mean()
