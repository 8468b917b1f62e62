"""Solids, against their known volumes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simgen.render.materials import Material
from simgen.render.mesh import area_vectors_m2
from simgen.semantics import Semantic
from simgen.worlds.modelling.solids import SolidBuilder

PLAIN = Material(Semantic.STATIC)


def volume_m3(mesh):
    """By the divergence theorem, so it is right only for a closed solid whose faces look outward."""
    corners_m = mesh.corners_m.astype(float)
    return (area_vectors_m2(corners_m) * corners_m[:, 0]).sum() / 3


@given(st.integers(3, 12), st.floats(0.05, 0.3))
def test_a_lathed_cylinder_and_a_bent_rod_are_closed_and_have_a_prisms_volume(sides, radius_m):
    section_m2 = sides / 2 * radius_m**2 * np.sin(2 * np.pi / sides)
    cylinder, rod = SolidBuilder(), SolidBuilder()
    cylinder.lathe([(0, 0), (radius_m, 0), (radius_m, 2), (0, 2)], PLAIN, sides, at_m=(1, 2, 3))
    rod.rod([(1, 1, 1), (1, 1, 3), (4, 1, 7)], radius_m, PLAIN, sides)
    assert volume_m3(cylinder.build()) == pytest.approx(2 * section_m2, rel=1e-3)
    assert volume_m3(rod.build()) == pytest.approx((2 + 5) * section_m2, rel=1e-3)


@pytest.mark.parametrize(("builder", "faces"), [(SolidBuilder(), 0), (SolidBuilder(resolution_m=0), 6)])
def test_a_tiny_solid_is_kept_only_on_request(builder, faces):
    builder.box((0, 0, 0), (5e-4, 5e-4, 5e-4), PLAIN)
    assert len(builder.build()) == faces
