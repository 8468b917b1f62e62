"""Trees. What all models must obey is checked with the street's assets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simgen.render.materials import Surface
from simgen.seeds import stream
from simgen.worlds.modelling.plants import trees
from tests.worlds.modelling.measures import (
    having,
    quick,
    radius_m,
    seeds,
)


@pytest.mark.parametrize("kind", trees.SPECIES)
@quick
@given(seeds, st.sampled_from([(1.0, 80), (0.6, 60), (0.2, 14)]))
def test_a_tree_keeps_its_stated_room(kind, seed, budget):
    mesh = trees.tree(kind, stream(seed), budget[0])
    assert radius_m(mesh) <= trees.SPECIES[kind].radius_m + 1e-4
    assert mesh.corners_m[having(mesh, Surface.FOLIAGE), :, 2].min() >= trees.SPECIES[kind].clear_m - 1e-4
    assert mesh.corners_m[..., 2].min() == pytest.approx(-0.3)
    assert len(mesh) <= budget[1]
