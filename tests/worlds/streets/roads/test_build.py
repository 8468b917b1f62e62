from functools import cache
from itertools import combinations

import numpy as np
import pytest
import shapely
from scipy import sparse
from scipy.spatial import KDTree

from simgen.render.materials import Surface
from simgen.render.mesh import area_vectors_m2
from simgen.semantics import Semantic
from simgen.worlds.streets.maps import MAPS
from simgen.worlds.streets.roads.build import build_ground, build_network
from tests.worlds.streets.roads import ray_casting

BY_NAME = {each.name: each for each in MAPS}
FEATURES = {"highway": Semantic.BRIDGE, "harbour": Semantic.WATER, "lakeside": Semantic.WATER, "tunnel": Semantic.WALL}


@cache
def network_of(name):
    return build_network(BY_NAME[name])


@pytest.fixture(scope="module", params=BY_NAME)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def network(name):
    return network_of(name)


@pytest.fixture(scope="module")
def ground(name, map_cache):
    return map_cache.ground(name)


def test_every_lane_leads_to_every_other(network):
    links = np.array([(index, other) for index, lane in enumerate(network.lanes) for other in lane.successors])
    graph = sparse.coo_array((np.ones(len(links)), links.T), (len(network.lanes),) * 2)
    assert sparse.csgraph.connected_components(graph, connection="strong")[0] == 1
    ray_casting.assert_continuous(network, sharpest_rad=0.08)


def test_roads_reach_all_nine_cells(network):
    assert np.histogram2d(*ray_casting.lane_points_m(network)[:, :2].T, bins=3)[0].min() > 50


def test_traffic_keeps_right(network):
    streets = [lane for lane in network.lanes if lane.junction < 0]
    tree = KDTree(np.vstack([lane.centre_m for lane in streets]))
    ways = np.concatenate([np.gradient(lane.centre_m[:, :2] @ [1, 1j]) for lane in streets])
    for lane in streets:
        middle = len(lane.centre_m) // 2
        here_m, way = lane.centre_m[middle], np.gradient(lane.centre_m[:, :2] @ [1, 1j])[middle]
        near = np.array(tree.query_ball_point(here_m, 16))
        oncoming = near[(ways[near] / way).real < -0.8]
        assert len(oncoming)
        assert min((tree.data[oncoming] - here_m)[:, :2] @ [1, 1j] / way, key=abs).imag > 2.5
        for other, side in ((lane.left, 1), (lane.right, -1)):
            if other >= 0:
                assert side * ((network.lanes[other].centre_m[middle] - here_m)[:2] @ [1, 1j] / way).imag > 3


def test_lanes_lie_on_open_road(ground, network):
    ray_casting.assert_drivable(ground, network)
    ray_casting.assert_continuous(ground.network, sharpest_rad=0.08)


def test_a_bus_clears_the_kerbs(ground):
    """It is 9 m by 2.5 m, and its axles, 5.2 m apart, follow the lane."""
    lanes, bodies = ground.network.lanes, []
    for before in lanes:
        for turn in (lanes[index] for index in before.successors if lanes[index].junction >= 0):
            path_m = np.vstack([before.centre_m[-9:-1], turn.centre_m, lanes[turn.successors[0]].centre_m[1:9]])
            path = shapely.LineString(path_m[:, :2])
            along_m = np.arange(0, path.length - 5.2, 2.0)
            rear, front = (shapely.get_coordinates(path.interpolate(along_m + each)) @ [1, 1j] for each in (0, 5.2))
            outline = np.array([-4.5 - 1.25j, 4.5 - 1.25j, 4.5 + 1.25j, -4.5 + 1.25j])
            bodies.append((rear + front)[:, None] / 2 + np.exp(1j * np.angle(front - rear))[:, None] * outline)
    corners = np.vstack(bodies)
    between_kerbs = ground.carriageway.buffer(-0.16)
    shapely.prepare(between_kerbs)
    inside = shapely.contains(between_kerbs, shapely.polygons(np.stack([corners.real, corners.imag], axis=-1)))
    assert inside.all(), corners[~inside].mean(axis=1)


def test_no_hole_and_no_edge_of_the_world_is_seen(ground):
    points_m = ray_casting.lane_points_m(ground.network)
    for index in (points_m[:, 2].argmax(), points_m[:, 1].argmin()):
        ray_casting.assert_closed(ground.mesh, points_m[index] + [0.01, 0.02, 1.6], rays=200)


def test_height_is_that_of_the_faces(ground):
    lanes_m = ray_casting.lane_points_m(ground.network)[:, :2]
    points_m = np.random.default_rng(0).uniform(lanes_m.min(axis=0) - 150, lanes_m.max(axis=0) + 150, (3000, 2))
    points_m = points_m[~shapely.contains_xy(ground.reserved, points_m)]
    points_m = np.column_stack([points_m, ground.height_m(points_m)])
    resting, free = ray_casting.on(ground.mesh, points_m, [Semantic.TERRAIN, Semantic.GROUND], 0.002)
    assert resting.all() and free.all(), points_m[~(resting & free)]


def test_roadsides_have_the_road_on_their_left_and_their_pavement_on_their_right(ground):
    left_m, right_m = [], [np.empty((0, 3))]
    for side in ground.roadsides:
        way = np.gradient(side.kerb_m[:, :2] @ [1, 1j])
        right = np.column_stack([way.imag, -way.real, 0 * way.real]) / np.abs(way)[:, None]
        left_m.append((side.kerb_m - 0.5 * right)[1:-1])
        if side.pavement_width_m:
            right_m += [(side.kerb_m + across_m * right)[2:-2] for across_m in (0.2, side.pavement_width_m - 0.35)]
    assert sum(map(len, left_m)) > 4000
    assert shapely.contains_xy(ground.carriageway, np.vstack(left_m)[:, :2]).all()
    points_m = np.vstack(right_m)
    resting, _ = ray_casting.on(ground.mesh, points_m, [Semantic.SIDEWALK])
    assert resting.all(), points_m[~resting]


def test_bays_and_crossings_are_where_they_belong(ground):
    outline = [[x, y, 0, 1] for x in (-2.65, 0, 2.65) for y in (-1, 1)]
    corners_m = np.einsum("pij,cj->pci", ground.parking, outline)[..., :3].reshape(-1, 3)
    assert ray_casting.on(ground.mesh, corners_m, [Semantic.ROAD], 0.04)[0].all()
    assert (KDTree(ray_casting.lane_points_m(ground.network)).query(corners_m)[0] > 1.6).all()
    assert np.allclose(np.linalg.det(ground.parking), 1)
    kerbs = KDTree(np.vstack([side.kerb_m for side in ground.roadsides]))
    assert (kerbs.query(ground.crossings_m)[0] < 0.8).all()


def test_paint_is_flat_quads_just_above_the_road(ground):
    quads_m = ground.mesh.corners_m[ray_casting.semantics(ground.mesh) == Semantic.ROAD_LINE].astype(float)
    assert len(quads_m) > 100
    assert (quads_m[:, 2] != quads_m[:, 3]).any(axis=1).all()
    assert (area_vectors_m2(quads_m)[:, 2] > 0).all()
    point, rise_m, semantic = ray_casting.plumb(ground.mesh, quads_m.mean(axis=1))
    near = np.abs(rise_m) < 1
    assert np.bincount(point[near & (semantic == Semantic.ROAD_LINE)]).max() == 1
    gaps_m = -rise_m[near & (semantic == Semantic.ROAD)]
    assert len(gaps_m) >= len(quads_m) and gaps_m.min() > 0.004 and gaps_m.max() < 0.04


def test_the_mesh_keeps_its_budget_and_its_features(name, ground):
    mesh, classes = ground.mesh, ray_casting.semantics(ground.mesh)
    assert len(mesh) <= 50_000
    assert all(np.isfinite(array).all() for array in (mesh.corners_m, mesh.uv, mesh.normals))
    assert FEATURES.get(name, Semantic.TERRAIN) in classes
    for material in mesh.materials:
        if material.semantic in (Semantic.ROAD, Semantic.BRIDGE):
            assert (Surface.GROUND in material.surface) == (material.semantic == Semantic.ROAD)
    road_m = mesh.corners_m[classes == Semantic.ROAD]
    assert np.linalg.norm(road_m - np.roll(road_m, 1, axis=1), axis=2).max() < 16


def test_no_two_maps_share_their_roads():
    trees = [KDTree(ray_casting.lane_points_m(network_of(name))[::5, :2]) for name in BY_NAME]
    for first, second in combinations(trees, 2):
        assert (first.query(second.data)[0] < 4).mean() < 0.4


def test_the_road_is_lit_and_enclosed_just_where_it_has_a_roof(map_cache):
    ground = map_cache.ground("tunnel")
    mesh = ground.mesh
    road = ray_casting.semantics(mesh) == Semantic.ROAD
    glows = np.array([material.glow > 0 for material in mesh.materials])[mesh.material[road]]
    kerbs_m = np.vstack([side.kerb_m for side in ground.roadsides])
    enclosed = np.concatenate([np.full(len(side.kerb_m), side.enclosed) for side in ground.roadsides])
    for points_m, marked in ((mesh.corners_m[road].mean(axis=1), glows), (kerbs_m, enclosed)):
        point, rise_m, _ = ray_casting.plumb(mesh, points_m)
        roofed = np.isin(np.arange(len(points_m)), point[rise_m > 3])
        assert roofed.mean() > 0.2 and marked[roofed].all() and marked[~roofed].mean() < 0.03


def test_a_map_is_the_same_every_time(map_cache):
    first, second = map_cache.ground("village").mesh, build_ground(BY_NAME["village"]).mesh
    assert np.array_equal(first.corners_m, second.corners_m) and first.materials == second.materials
