import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import loadmat

from simgen.errors import InputError
from simgen.lightfield import imresize


@pytest.mark.reference
@pytest.mark.parametrize("scale", [2, 4])
def test_set5_equals_matlab_bit_for_bit(reference_data, scale):
    paths = sorted((reference_data / f"imresize/set5/HR/x{scale}").glob("*.png"))
    assert len(paths) == 5
    for path in paths:
        expected = cv2.imread(str(path.parents[2] / f"LRBI/x{scale}" / path.name.replace("HR", "LRBI")))
        np.testing.assert_array_equal(imresize(cv2.imread(str(path)), 1 / scale), expected)


@pytest.mark.reference
def test_floats_equal_matlab(reference_data):
    folder = reference_data / "imresize/matlab_float"
    corner = np.zeros((4, 4))
    corner[0, 0], corner[0, 3], corner[1, 0], corner[0, 1] = 100, 100, 10, 1
    ramps = {side: np.arange(side * side, dtype=float).reshape(side, side) for side in (4, 8, 15)}
    inputs = {
        "butterfly": np.array(Image.open(folder / "butterfly.png")) / 255,
        "topleft": corner,
        "bottomright": corner[::-1, ::-1],
        "small": ramps[4],
        "x3": ramps[15],
        "x5": ramps[15],
    }
    paths = sorted(folder.glob("*.mat"))
    assert len(paths) == 16
    for path in paths:
        expected, image = loadmat(path)[path.stem], inputs.get(path.stem.split("_")[2], ramps[8])
        result = imresize(image, size=expected.shape[:2], antialias=path.stem.endswith("_aa"))
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-12, err_msg=path.name)


@pytest.mark.parametrize("scale", [1 / 4, 1 / 3, 1 / 2, 2, 3])
def test_away_from_the_border_it_is_pillows_bicubic(scale):
    image = np.random.default_rng(0).random((48, 60), np.float32)
    expected = np.array(Image.fromarray(image).resize((round(60 * scale), round(48 * scale)), Image.BICUBIC))
    rim = int(2 * max(scale, 1))
    np.testing.assert_allclose(imresize(image, scale)[rim:-rim, rim:-rim], expected[rim:-rim, rim:-rim], atol=1e-6)


@given(st.integers(1, 6), st.integers(1, 6), st.sampled_from([2, 3, 4]))
def test_borders_are_mirrored_and_batches_change_nothing(height, width, scale):
    images = np.random.default_rng(0).random((2, 3, height * scale, width * scale, 3))
    padded = np.pad(images[1, 2, ..., 0], 3 * scale, "symmetric")
    result = imresize(images, 1 / scale)
    np.testing.assert_allclose(result[1, 2, ..., 0], imresize(padded, 1 / scale)[3:-3, 3:-3], atol=1e-12)
    np.testing.assert_array_equal(result[..., 1], imresize(images[..., 1], 1 / scale, axes=(-2, -1)))


def test_halves_round_up_and_sizes_round_up():
    stripes = np.tile(np.array([[0], [1]], np.uint8), (8, 5))
    assert imresize(stripes, 0.5)[2:-2].tolist() == [[1, 1, 1]] * 4
    with pytest.raises(InputError, match="either"):
        imresize(stripes)
