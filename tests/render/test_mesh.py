import numpy as np
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st

from simgen.render.materials import Material
from simgen.render.mesh import MeshBuilder, area_vectors_m2, join
from simgen.semantics import Semantic

WALL = Material(Semantic.WALL, tile_m=(2.0, 4.0))


def built(corners, material=WALL, **more):
    builder = MeshBuilder()
    builder.add(corners, material, **more)
    return builder.build()


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=4, max_size=4, unique=True))
def test_any_simple_quad_becomes_convex_faces_of_the_same_shape(corners):
    outline = shapely.Polygon(corners)
    assume(outline.is_valid)
    faces = shapely.polygons(built([(*corner, 0) for corner in corners]).corners_m[..., :2])
    assert shapely.area(shapely.convex_hull(faces)).sum() == pytest.approx(outline.area)
    assert shapely.union_all(faces).equals(outline)


def test_only_bent_or_unevenly_mapped_quads_are_split():
    square, uv = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 0], [1, 0], [1, 1], [0, 1]]
    assert len(built(square, uv=uv)) == 1
    assert len(built([*square[:3], [0, 1, 0.1]])) == 2
    assert len(built(square, uv=[*uv[:3], [0.3, 1]])) == 2


def test_a_texture_laid_out_by_position_is_upright():
    uv = built([[0, 0, 0], [2, 0, 0], [2, 0, 4], [0, 0, 4]]).uv[0]
    np.testing.assert_allclose(uv - uv[0], [[0, 0], [1, 0], [1, -1], [0, -1]])


def test_placing_and_joining_keep_materials_and_turn_normals():
    triangle, sign = [[0, 0, 0], [0, 1, 0], [0, 0, 1]], Material(Semantic.SIGN)
    mesh = join([built(triangle), built(triangle, sign).placed((5, 0, 0), np.pi / 2, scale=2, instance=7)])
    assert [mesh.materials[index] for index in mesh.material] == [WALL, sign]
    assert list(mesh.instance) == [0, 7]
    np.testing.assert_allclose(area_vectors_m2(mesh.corners_m), [[0.5, 0, 0], [0, 2, 0]], atol=1e-6)
    np.testing.assert_allclose(mesh.normals[1, 0], [0, 1, 0], atol=1e-6)
