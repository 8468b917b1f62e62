"""Convex outlines, against shapely and against areas that are known."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from simgen.worlds.modelling.polygons import area_m2, clip, offset, rectangle


@given(st.floats(0, 6.3), st.floats(0, 6.3), st.floats(-8, 8))
def test_clipping_agrees_with_shapely(yaw, angle, limit):
    outline, normal = rectangle(np.zeros(2), yaw, 12, 7), np.array([np.cos(angle), np.sin(angle)])
    half_plane = shapely.Polygon(rectangle(normal * (limit - 50), angle, 100, 100))
    expected = shapely.intersection(shapely.Polygon(outline), half_plane, grid_size=1e-6).area
    assert area_m2(clip(outline, normal, limit)) == pytest.approx(expected, abs=0.2)


@given(st.floats(0, 6.3), st.lists(st.floats(-1, 2), min_size=4, max_size=4))
def test_offsetting_moves_each_edge_by_its_own_distance(yaw, moves):
    grown = offset(rectangle(np.zeros(2), yaw, 12, 7), moves)
    assert area_m2(grown) == pytest.approx((12 + moves[1] + moves[3]) * (7 + moves[0] + moves[2]), rel=1e-4)
