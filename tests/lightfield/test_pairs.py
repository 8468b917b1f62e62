import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from simgen.errors import InputError
from simgen.lightfield import (
    LightField,
    Recipe,
    Variant,
    imresize,
    make_pair,
    rgb_to_y,
)
from tests.lightfield.fields import measured_disparity, plane


def test_shear_is_in_input_pixels():
    pair = make_pair(LightField(plane(height=96, width=96, disparity=2)), Variant(2, shear=1.5))
    np.testing.assert_allclose([np.median(axis) for axis in measured_disparity(pair.input)], 2.5, atol=0.1)


def test_black_fill_keeps_the_size():
    views = plane()
    pair = make_pair(LightField(views), Variant(2, shear=1, fill="black"))
    np.testing.assert_allclose(pair.target[0, 4, 4:, :-4], views[0, 4, :-4, 4:] / 255, atol=1e-7)
    assert not pair.target[0, 4, :4].any() and not pair.target[0, 4, :, -4:].any()
    assert not make_pair(LightField(views), Variant(2, shear=30, fill="black")).target[0, 0].any()


def test_the_angular_input_is_the_corners_of_the_central_seven():
    views = plane(9, 9)
    (variant,) = Recipe().changed(task="angular").variants()
    pair = make_pair(LightField(views), variant)
    assert pair.target.shape == (7, 7, 40, 48, 3)
    np.testing.assert_allclose(pair.input, views[1::6, 1::6] / 255, atol=1e-7)


def test_blur_and_noise_touch_the_input_alone():
    field = LightField(plane())
    plain, blurred, noisy = (make_pair(field, Variant(**more), name="a") for more in ({}, {"blur": 1.5}, {"noise": 10}))
    expected = imresize(gaussian_filter(plain.target, 1.5, mode="mirror", axes=(2, 3)), 0.5)
    np.testing.assert_allclose(blurred.input, expected, atol=1e-5)
    assert (noisy.input - plain.input).std() * 255 == pytest.approx(10, rel=0.02)
    assert (noisy.target == plain.target).all() and (blurred.target == plain.target).all()
    luma = make_pair(field, Variant(noise=10), name="a", luma=True)
    np.testing.assert_allclose(luma.input[..., 0], rgb_to_y(noisy.input), atol=1e-6)
    for other in (make_pair(field, Variant(noise=10), name="b"), make_pair(field, Variant(noise=10, seed=1), name="a")):
        assert (other.input != noisy.input).any()


def test_a_variant_that_does_not_fit_is_refused():
    for variant, cause in ((Variant(4, 4), "too small"), (Variant(2, 2, crop_px=4), "needs a crop of 8")):
        with pytest.raises(InputError, match=cause):
            make_pair(LightField(plane()), variant)


def test_the_noise_of_stored_benchmarks_never_changes():
    """Version 1 derives noise on reading, so other values would change every stored noisy benchmark."""
    pair = make_pair(LightField(np.zeros((1, 1, 4, 4, 3))), Variant(views=1, noise=255), name="a")
    np.testing.assert_allclose(pair.input[0, 0, 0, 0], [-1.47861, 0.54681, -0.6779], atol=1e-5)
