"""Grids whose axes are reversed or swapped."""

import numpy as np
import pytest

from simgen.errors import InputError
from tests.lightfield.fields import load, plane, write_npy

VIEWS = plane(5, 7, 24, 32)


@pytest.mark.parametrize(
    ("spoiled", "cause", "option"),
    [
        (VIEWS[::-1], "reversed", "flip-rows"),
        (VIEWS[:, ::-1], "reversed", "flip-cols"),
        (VIEWS.swapaxes(0, 1), "swapped", "transpose"),
    ],
)
def test_a_grid_whose_axes_disagree_is_refused_or_mended(tmp_path, spoiled, cause, option):
    path = write_npy(tmp_path / "a.npy", spoiled)
    with pytest.raises(InputError, match=f"a.npy: .*{cause}"):
        load(path, orientation="check")
    with pytest.raises(InputError, match="after --orientation flip-both"):
        load(path, orientation="flip-both")
    np.testing.assert_array_equal(load(path, orientation=option).views, VIEWS)
    np.testing.assert_array_equal(
        load(path, orientation="auto").views, VIEWS[::-1, ::-1] if "rows" in option else VIEWS
    )


def test_grids_that_agree_or_cannot_tell_pass(tmp_path):
    noise = np.random.default_rng(0).random(VIEWS.shape)
    for views in (VIEWS[::-1, ::-1], plane(disparity=0), noise, np.zeros_like(VIEWS), VIEWS[:1]):
        assert not load(write_npy(tmp_path / "a.npy", views), orientation="auto").reordered


@pytest.mark.reference
@pytest.mark.parametrize("name", ["hci_cotton", "epfl_iso_chart_1", "stanford_lego_knights_17x17_jpeg"])
def test_real_scenes_pass_and_their_reversals_do_not(reference_data, tmp_path, name):
    views = load(reference_data / "lightfields" / name, 5, orientation="check").views
    with pytest.raises(InputError, match="reversed"):
        load(write_npy(tmp_path / "a.npy", views[::-1]), orientation="check")
