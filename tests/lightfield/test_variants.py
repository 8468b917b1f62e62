import numpy as np
import pytest

from simgen.errors import InputError
from simgen.lightfield import (
    Recipe,
    imresize,
    make_pair,
    parse_numbers,
)
from tests.lightfield.fields import field_of, plane


def test_all_shears_of_a_scale_share_one_crop_and_zero_alone_has_none():
    field = field_of(plane(height=83, width=90))
    recipe = Recipe().changed(scales="2,3,4", shears="-2,0,0.5")
    assert recipe.crops_px() == {2: 8, 3: 12, 4: 16}
    for variant in recipe.variants():
        pair, size = make_pair(field, variant), {2: (64, 72), 3: (57, 66), 4: (48, 56)}[variant.scale]
        centre = field.crop(variant.crop_px, variant.crop_px, *size).views[2, 2]
        np.testing.assert_allclose(pair.target[2, 2], centre / 255, atol=1e-7)
        np.testing.assert_array_equal(pair.input, imresize(pair.target, 1 / variant.scale))
        np.testing.assert_array_equal(pair.disparity, np.full(size, 1 + variant.shear * variant.scale))
        np.testing.assert_allclose(
            pair.input_disparity, np.full(pair.input.shape[2:4], 1 / variant.scale + variant.shear)
        )
    assert make_pair(field, Recipe().variants()[0]).target.shape == (5, 5, 80, 88, 3)


def test_lists_of_numbers():
    assert parse_numbers("-2..1, 3.5", "--shears") == [-2, -1, 0, 1, 3.5]
    assert parse_numbers("-0.1..0.2:0.1", "--shears") == [-0.1, 0, 0.1, 0.2]
    assert Recipe().changed(shears="1,-0,0", scales="4,2.0") == Recipe(shears=(0, 1), scales=(2, 4))


@pytest.mark.parametrize(
    "changes",
    [{"shears": text} for text in ("", "a", "4..-4", "0..1:0.3", "0..1:0", "nan", "inf", "0..1e9", "99", "1...3")]
    + [{"scales": "5"}, {"scales": "2.5"}, {"views": 18}, {"blur": -1}, {"noise": float("nan")}]
    + [{"task": "angular", "views": 2}, {"task": "angular", "scales": "2"}],
)
def test_wrong_options_are_named(changes):
    with pytest.raises(InputError, match=f"--{list(changes)[-1]}"):
        Recipe().changed(**changes)
