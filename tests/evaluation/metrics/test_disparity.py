import numpy as np
import pytest

from simgen.evaluation.metrics.disparity import disparity_mse, sweep_disparity
from tests.evaluation.scenes import colour_field


@pytest.mark.parametrize("side", [2, 5])
@pytest.mark.parametrize("disparity", [-2, 1])
def test_disparity_is_measured_with_its_sign(side, disparity):
    luma = colour_field(side, disparity, 40, 48)[..., 0] / np.float32(255)
    found = sweep_disparity(luma, (side // 2, side // 2), np.linspace(-3, 3, 25))
    assert np.abs(found[8:-8, 8:-8] - disparity).max() < 0.05


def test_disparity_error_is_a_hundred_times_the_mean_square_where_known():
    luma = colour_field(3, 1, 40, 48)[..., 0] / np.float32(255)
    claimed = np.pad(np.full((24, 32), 1.5), 8, constant_values=np.nan)
    assert disparity_mse(luma, claimed, (1, 1)) == pytest.approx(25, abs=2)
