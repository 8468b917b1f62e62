"""The finished built-in maps."""

import hashlib
from functools import cache

import numpy as np
import pytest
import shapely

from simgen.render.mesh import area_vectors_m2, unit
from simgen.semantics import Semantic
from simgen.worlds.streets.maps import MAPS
from simgen.worlds.streets.town.build import build_town, town_on_ground
from simgen.worlds.streets.town.styles import STYLES
from tests.worlds.streets.town.clearance import assert_clear, intruders, semantics, standing_faces

BY_NAME = {info.name: info for info in MAPS}
UNPAVED = {"highway", "rural", "forest", "desert"}
EXPECTED = {
    "downtown": {Semantic.TRAFFIC_LIGHT, Semantic.CAR, Semantic.STATIC},
    "suburb": {Semantic.FENCE, Semantic.CAR},
    "industrial": {Semantic.FENCE, Semantic.TRUCK},
    "highway": {Semantic.GUARD_RAIL},
    "village": {Semantic.WALL},
    "midtown": {Semantic.TRAFFIC_LIGHT, Semantic.CAR},
}


@pytest.fixture(scope="module", params=BY_NAME)
def built(request, map_cache):
    return request.param, map_cache.ground(request.param), map_cache.town(request.param)


def instance_plans(mesh, faces):
    """The convex plan of each instance among some faces."""
    faces = faces[np.argsort(mesh.instance[faces], kind="stable")]
    numbers = np.unique(mesh.instance[faces], return_inverse=True)[1]
    corners = mesh.corners_m[faces, :, :2].reshape(-1, 2)
    return shapely.convex_hull(shapely.linestrings(corners, indices=np.repeat(numbers, 4)))


def fingerprint(town):
    arrays = (town.mesh.corners_m, town.mesh.uv, town.mesh.material, town.mesh.instance, *town.walkways_m)
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def test_the_clearance_check_sees_a_wall_a_low_beam_and_nothing_else():
    path = [np.array([[0.0, 0, 0], [1, 0, 0]])]

    def upright(left, right, low, high):
        return [[0.5, left, low], [0.5, right, low], [0.5, right, high], [0.5, left, high]]

    faces = np.array([upright(-9, 9, -1, 9), upright(-9, 9, 4, 5), upright(-9, 9, 4.3, 5), upright(2.1, 9, 0, 3)])
    assert intruders(faces, path, [np.full(2, 2.0)], 4.2) == [[0.5, 0, 4], [0.5, 0, 4.5]]


def test_nothing_stands_in_the_way_of_traffic_or_walkers(built):
    assert_clear(*built[1:])


def test_buildings_overlap_neither_each_other_nor_roads_nor_water(built):
    _, ground, town = built
    faces = standing_faces(ground, town)
    faces = faces[semantics(town.mesh)[faces] == Semantic.BUILDING]
    lowest = town.mesh.corners_m[faces, :, 2].min(axis=1)
    footings = faces[lowest < ground.height_m(town.mesh.corners_m[faces, 0, :2]) - 0.05]
    plans = shapely.buffer(instance_plans(town.mesh, footings), -0.45)
    first, second = shapely.STRtree(plans).query(plans, "intersects")
    assert len(plans) >= 3
    assert not shapely.get_coordinates(shapely.centroid(plans[first[first < second]])).round().tolist()
    assert not shapely.intersects(ground.reserved, plans).any()


def test_everything_is_an_instance_and_nothing_floats(built):
    _, ground, town = built
    mesh, faces = town.mesh, standing_faces(ground, town)
    assert 0 < mesh.instance[faces].min() <= mesh.instance.max() < 1_000_000
    corners, numbers = mesh.corners_m[faces].reshape(-1, 3), np.repeat(mesh.instance[faces], 4)
    order = np.lexsort((corners[:, 2], numbers))
    feet = corners[order[np.unique(numbers[order], return_index=True)[1]]]
    aloft = feet[feet[:, 2] > ground.height_m(feet[:, :2]) + 0.1]
    on_a_container = [(np.abs(feet - foot + [0, 0, 2.59]).max(axis=1) < 0.3).any() for foot in aloft]
    assert not aloft[~np.array(on_a_container, bool)].round(1).tolist()


def test_a_map_has_what_its_kind_needs_within_the_budget(built):
    name, ground, town = built
    present = set(semantics(town.mesh)[len(ground.mesh) :].tolist())
    assert present >= {Semantic.BUILDING, Semantic.VEGETATION, Semantic.POLE, Semantic.SIGN} | EXPECTED.get(name, set())
    assert 60_000 < len(town.mesh) < 220_000
    corners = town.mesh.corners_m.astype(float)
    warp = ((corners[:, 3] - corners[:, 0]) * unit(area_vectors_m2(corners))).sum(axis=1)
    assert np.abs(warp).max() < 0.002
    assert np.isfinite(town.mesh.uv).all()
    textures = {material.texture for material in town.mesh.materials} - {None}
    assert sum(map(checked_texels, textures)) <= 12_000_000


@cache
def checked_texels(texture):
    picture = texture.paint(*texture.args)
    height, width, channels = picture.shape
    assert (height.bit_count(), width.bit_count(), channels) == (1, 1, 4)
    assert 0 <= picture.min() < picture.max() <= 1, texture
    return height * width


def test_walkways_are_smooth_and_lie_on_the_pavement(built):
    name, ground, town = built
    assert (name in UNPAVED) == (not town.walkways_m) == (not len(town.crossings_m))
    for path in town.walkways_m:
        steps = np.diff(path[:, :2], axis=0) @ [1, 1j]
        assert 0.5 < np.abs(steps).min() <= np.abs(steps).max() < 1.1
        assert np.abs(np.angle(steps[1:] / steps[:-1])).max() < 1 / 1.5
        assert np.abs(ground.height_m(path[:, :2]) - path[:, 2]).max() < 0.05
        assert shapely.contains_xy(ground.reserved, path[:, :2]).all()
        assert not shapely.contains_xy(ground.carriageway, path[:, :2]).any()


def test_traffic_is_lively_but_bounded(built):
    town = built[2]
    lanes_km = sum(shapely.LineString(lane.centre_m).length for lane in town.network.lanes) / 1000
    walkways_km = sum(shapely.LineString(path).length for path in town.walkways_m) / 1000
    assert 15 < town.vehicles_per_km * lanes_km < 121
    assert town.walkers_per_km * walkways_km < 401


def test_every_map_has_a_style_of_its_own():
    assert list(STYLES) == list(BY_NAME)
    assert len(set(STYLES.values())) == len(MAPS)


def test_a_town_depends_on_its_name_and_not_on_what_was_built_before(map_cache, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE_GB", "0")
    first = fingerprint(map_cache.town("campus"))
    assert fingerprint(town_on_ground("another name", map_cache.ground("campus"), STYLES["campus"])) != first
    assert fingerprint(build_town(BY_NAME["campus"])) == first
