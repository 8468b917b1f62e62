"""Towns along OpenDRIVE roads."""

import numpy as np
import pytest

from simgen.render.mesh import area_vectors_m2
from simgen.semantics import Semantic
from simgen.worlds.interface import MapInfo
from simgen.worlds.streets.assets.sign_textures import road_sign
from simgen.worlds.streets.roads.build import build_ground
from simgen.worlds.streets.town.build import town_on_ground
from simgen.worlds.streets.town.styles import MIXED
from tests.worlds.streets.roads.opendrive.test_planner import STREET, document, elevation, road, section
from tests.worlds.streets.town.clearance import assert_clear, semantics

PAVED = section({2: ("sidewalk", 2.0), **STREET, -2: ("sidewalk", 4.0)})
ROADS = {
    "stub": [road(length=6)],
    "verges": [road(length=300)],
    "steep bend": [road(length=150, shape='<arc curvature="0.03"/>', lanes=PAVED, more=elevation(40, 0.12))],
    "low bridge": [road(length=300, lanes=PAVED), road("2", 150, -150, 1.57, 300, lanes=PAVED, more=elevation(5.5))],
}


def town_along(folder, roads):
    path = folder / "town.xodr"
    path.write_text(document(*roads))
    ground = build_ground(MapInfo("town", "train", "", path))
    return ground, town_on_ground("town", ground, MIXED)


@pytest.mark.parametrize("name", ROADS)
def test_odd_roads_get_a_town_and_stay_clear(name, tmp_path):
    ground, town = town_along(tmp_path, ROADS[name])
    assert_clear(ground, town)
    assert {Semantic.BUILDING, Semantic.VEGETATION} <= set(semantics(town.mesh).tolist())


@pytest.mark.parametrize(("rule", "side"), [("RHT", -1), ("LHT", 1)])
def test_signs_face_the_traffic_on_their_side_of_the_road(rule, side, tmp_path):
    mesh = town_along(tmp_path, [road(length=500, lanes=PAVED, attributes=f'rule="{rule}"')])[1].mesh
    is_plate = np.array([each.texture is not None and each.texture.paint is road_sign for each in mesh.materials])
    corners = mesh.corners_m[is_plate[mesh.material] & (np.abs(mesh.corners_m[:, 0, 0] - 250) < 240)]
    eastbound = np.sign(corners[:, 0, 1]) == side
    assert len(corners) > 5
    assert ((area_vectors_m2(corners)[:, 0] < 0) == eastbound).all()


@pytest.mark.reference
@pytest.mark.parametrize("name", ["Town03", "Town04"])
def test_an_opendrive_town_is_built_up_and_clear(name, reference_data, map_cache):
    path = reference_data / "xodr" / f"{name}.xodr"
    ground, town = map_cache.ground(path), map_cache.town(path)
    assert_clear(ground, town)
    assert len(np.unique(town.mesh.instance[semantics(town.mesh) == Semantic.BUILDING])) > 100
    assert town.walkways_m
