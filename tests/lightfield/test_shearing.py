import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simgen.lightfield import (
    LightField,
    Recipe,
    find_scenes,
    make_pair,
    shear,
)
from tests.lightfield.fields import field_of, measured_disparity, plane


@given(st.integers(2, 5), st.integers(2, 5), st.integers(-3, 3))
def test_shearing_by_minus_the_disparity_makes_all_views_alike(rows, cols, disparity):
    views = plane(rows, cols, disparity=disparity)
    flat, margin = shear(field_of(views, disparity), -disparity), abs(disparity) * (max(rows, cols) // 2)
    assert (flat.views == views[rows // 2, cols // 2, margin : 40 - margin, margin : 48 - margin]).all()
    assert flat.disparity.shape == flat.size and not flat.disparity.any()


@given(st.floats(-3, 3), st.integers(2, 5))
def test_a_fractional_shear_samples_only_valid_pixels_at_the_right_place(shear_px, side):
    def surface(y, x):
        return 0.1 + y / 90 + (x / 60) ** 2

    y, x = np.mgrid[:30, :34]
    sheared = shear(LightField(np.broadcast_to(surface(y, x)[..., None], (side, side, 30, 34, 1))), shear_px)
    margin = (30 - sheared.size[0]) // 2
    y, x = np.mgrid[margin : 30 - margin, margin : 34 - margin]
    for u, v in np.ndindex(side, side):
        expected = surface(y + shear_px * (u - side // 2), x + shear_px * (v - side // 2))
        np.testing.assert_allclose(sheared.views[u, v, ..., 0], expected, atol=1e-6)


@pytest.mark.reference
def test_shearing_cotton_changes_its_measured_disparity_on_both_axes(reference_data):
    cotton = find_scenes(reference_data / "lightfields/hci_cotton")[0].load(3)
    measured = {}
    for variant in Recipe(views=3, scales=(2,), shears=(-2, 0, 0.75, 3)).variants():
        pair = make_pair(cotton, variant)
        measured[variant.shear] = np.array(measured_disparity(pair.input.clip(0, 1)))
        assert np.median(np.abs(measured[variant.shear] - pair.input_disparity)) < 0.1
    for shear_px, disparity in measured.items():
        np.testing.assert_allclose(np.median(disparity - measured[0], axis=(1, 2)), shear_px, atol=0.05)
