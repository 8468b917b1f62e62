import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from simgen.worlds.streets.roads.surface.height_field import NOWHERE, lattice, triangulate


@given(st.integers(0, 10_000))
def test_each_zone_gets_the_area_that_earlier_ones_leave(seed):
    rng = np.random.default_rng(seed)
    areas = [shapely.LineString(rng.uniform(-50, 50, (3, 2))).buffer(rng.uniform(1, 6), quad_segs=3) for _ in range(3)]
    field = triangulate(areas, lattice((-70, -70, 70, 70), 9.0), 6.0)
    triangles = shapely.polygons(field.corners_m[..., :2])
    assert shapely.is_ccw(shapely.get_exterior_ring(triangles)).all()
    for zone, area in enumerate(areas):
        expected = area.difference(shapely.union_all(areas[:zone])).area if zone else area.area
        assert shapely.area(triangles[field.zone == zone]).sum() == pytest.approx(expected, abs=0.3)


def test_sampling_a_plane():
    field = triangulate([shapely.box(0, 0, 30, 20)], lattice((2, 2, 25, 15), 4.0), 5.0)
    field.corners_m[..., 2] = field.corners_m[..., :2] @ [0.3, -0.1]
    zone, height_m = field.sample(np.array([[3.3, 7.1], [29.0, 1.0], [-5.0, 0.0]]))
    assert zone.tolist() == [0, 0, NOWHERE]
    np.testing.assert_allclose(height_m, [0.28, 8.6, np.nan])
