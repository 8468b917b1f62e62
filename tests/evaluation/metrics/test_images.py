import numpy as np
import pytest

from simgen.errors import InputError
from simgen.evaluation import psnr, ssim


@pytest.mark.parametrize("data_range", [1, 2])
def test_scores_are_those_of_scikit_image(data_range):
    metrics = pytest.importorskip("skimage.metrics")
    rng = np.random.default_rng(0)
    truth = rng.random((2, 3, 17, 23))
    result = truth + rng.normal(0, 1, truth.shape) * rng.uniform(0.01, 0.3, (2, 3, 1, 1))
    for view in np.ndindex(2, 3):
        pair = truth[view], result[view]
        expected = metrics.structural_similarity(*pair, gaussian_weights=True, data_range=data_range)
        assert ssim(result, truth, data_range)[view] == pytest.approx(expected, abs=1e-12)
        assert psnr(result, truth)[view] == pytest.approx(metrics.peak_signal_noise_ratio(*pair, data_range=1))


def test_identical_images_score_a_finite_psnr():
    assert psnr(np.ones((3, 4)), np.ones((3, 4))) == 100


def test_shapes_are_never_broadcast():
    with pytest.raises(InputError, match="shape"):
        psnr(np.ones((1, 12, 12)), np.ones((2, 12, 12)))
    with pytest.raises(InputError, match="11 pixels"):
        ssim(np.ones((10, 12)), np.ones((10, 12)))
