"""People. What all models must obey is checked with the street's assets."""

import numpy as np
from hypothesis import given, settings

from simgen.seeds import stream
from simgen.semantics import Semantic
from simgen.worlds.modelling.people import person
from tests.worlds.modelling.measures import assert_inside_throughout, quick, seeds, whole


@settings(quick, max_examples=100)
@given(seeds)
def test_a_person_stays_in_the_box_and_swings_arms_against_legs(seed):
    model = person(stream(seed))
    assert_inside_throughout(model, "person")
    limbs = sorted(model.parts[1:], key=lambda part: (part.pivot_m[2], part.mesh.corners_m[..., 1].mean()))
    assert np.sign([limb.swing_rad for limb in limbs]).tolist() in ([1, -1, -1, 1], [-1, 1, 1, -1])
    assert {material.semantic for material in whole(model).materials} == {Semantic.PEDESTRIAN}
    assert len(whole(model)) <= 135
