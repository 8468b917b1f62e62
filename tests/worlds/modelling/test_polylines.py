"""Polylines, against shapely and against circles."""

import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from simgen.worlds.modelling.polylines import connecting_curve, resample, true_runs


@given(st.floats(0.4, 2.4), st.floats(6, 30))
def test_a_connecting_curve_between_tangents_of_a_circle_follows_it(angle, radius_m):
    end = np.array([np.cos(angle), np.sin(angle), 0])
    way_m = connecting_curve(
        np.array([radius_m, 0, 0]), np.array([0.0, 1, 0]), radius_m * end, np.cross([0, 0, 1], end)
    )
    np.testing.assert_allclose(np.linalg.norm(way_m, axis=1), radius_m, rtol=0.004)


@given(st.integers(0, 10_000), st.floats(0.3, 9))
def test_resampling_agrees_with_shapely(seed, step_m):
    line_m = np.random.default_rng(seed).uniform(-20, 20, (5, 2))
    line, points_m = shapely.LineString(line_m), resample(line_m, step_m=step_m)
    expected = line.interpolate(np.linspace(0, 1, len(points_m)), normalized=True)
    np.testing.assert_allclose(points_m, shapely.get_coordinates(expected), atol=1e-9)
    assert len(points_m) - 1 == np.ceil(line.length / step_m)


@given(st.lists(st.booleans(), min_size=1, max_size=20))
def test_true_runs_are_scipys_connected_parts(mask):
    assert true_runs(np.array(mask)) == [part for (part,) in ndimage.find_objects(ndimage.label(mask)[0])]
