"""Traffic in whole towns."""

import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from simgen import load_scenario
from simgen.scenario.plan import plan_map
from simgen.worlds.regions import REGIONS
from simgen.worlds.streets.traffic.simulation import Traffic
from simgen.worlds.streets.traffic.stepper import town_paths
from tests.worlds.streets.traffic.drives import clip, collisions, footprints, longest_wait_s, record, yaw

BUILT_IN = ("downtown", "highway")
OPENDRIVE = [pytest.param(name, marks=pytest.mark.reference) for name in ("Town01", "Town03", "Town04")]
STEP_S = 0.25


@pytest.fixture(scope="module", params=[*BUILT_IN, *OPENDRIVE])
def town(request, map_cache):
    if request.param in BUILT_IN:
        return map_cache.town(request.param)
    pytest.importorskip("carla")
    return map_cache.town(request.getfixturevalue("reference_data") / "xodr" / f"{request.param}.xodr")


@pytest.fixture(scope="module")
def minute(town):
    traffic = Traffic(town, clip(region=4))
    return np.array(traffic.kinds), *record(traffic, 60, STEP_S)


def test_no_two_bodies_ever_meet(minute):
    kinds, poses, _ = minute
    assert len(kinds) > 20
    assert not collisions(kinds, poses)


def test_no_two_bodies_meet_in_the_heaviest_traffic(town):
    traffic = Traffic(town, clip(vehicles=4, walkers=4, speed_m_s=40))
    assert not collisions(traffic.kinds, record(traffic, 10, 0.5)[0])


def test_the_shipped_cut_in_ends_in_front_of_the_cameras(map_cache):
    town, scenario = map_cache.town("highway"), load_scenario("cut-in")
    assert list(scenario.settings.maps) == ["highway"]
    traffic = Traffic(town, plan_map(scenario.settings, "highway", "train")[0], scenario.script)
    poses, _ = record(traffic, scenario.settings.duration_s + 1, STEP_S)
    ego_m, car_m = poses[:, 0, :2, 3], poses[:, -1, :2, 3]
    off_our_way_m = shapely.distance(shapely.LineString(car_m), shapely.points(ego_m))
    assert off_our_way_m[0] > 3 and off_our_way_m[-1] < 0.5
    assert traffic.attributes["script_finished"] == 1


def test_vehicles_stay_on_their_lanes(town, minute):
    kinds, poses, _ = minute
    vehicles = kinds != "person"
    lanes = town.network.lanes
    strips = [shapely.LineString(lane.centre_m).buffer(lane.width_m.max() / 2 + 0.25) for lane in lanes]
    road = shapely.union_all(strips)
    shapely.prepare(road)
    for now in poses[::4, vehicles]:
        assert shapely.contains(road, footprints(kinds[vehicles], now)).all()

    starts, ends = (np.concatenate([lane.centre_m[part] for lane in lanes]) for part in (np.s_[:-1], np.s_[1:]))
    surface = KDTree(np.linspace(starts, ends, 10).reshape(-1, 3))
    assert surface.query(poses[:, vehicles][..., :3, 3])[0].max() < 0.6


def test_the_camera_vehicle_keeps_going_and_turns(minute):
    _, poses, speeds = minute
    assert speeds[:, 0].mean() > 4.5
    assert longest_wait_s(speeds)[0] < 12
    assert np.abs(np.diff(yaw(poses)[:, 0])).sum() > np.radians(80)


@pytest.mark.reference
def test_nobody_holds_up_traffic_to_follow_someone_across_the_street(map_cache, reference_data):
    """On this drive, two people head the same way on opposite pavements, towards the ends of one wide crossing."""
    pytest.importorskip("carla")
    town = map_cache.town(reference_data / "xodr/Town03.xodr")
    _, speeds = record(Traffic(town, clip(vehicles=1.4, walkers=1.4, map="Town03", region=4)), 60, STEP_S)
    assert longest_wait_s(speeds)[0] < 12


def test_nobody_is_gridlocked_or_thrown_about(minute):
    kinds, poses, speeds = minute
    vehicles = kinds != "person"
    assert longest_wait_s(speeds[:, vehicles]).max() < 45
    forward = np.diff(speeds, axis=0) / STEP_S
    sideways = np.diff(yaw(poses), axis=0) / STEP_S * (speeds[1:] + speeds[:-1]) / 2
    assert -7.6 < forward.min() < forward.max() < 2.6
    assert np.abs(sideways[:, vehicles]).max() < 4


def test_each_region_has_its_share_of_road_and_a_start_at_speed(town):
    paths = town_paths(town)
    for region in range(REGIONS):
        traffic = Traffic(town, clip(region=region, walkers=0))
        state = traffic.at(0)
        assert KDTree(paths.roads.centre_m[paths.regions[region]]).query(state.world_from_actor[0, :3, 3])[0] < 1
        assert min(state.speed_m_s[0], traffic.at(1).speed_m_s[0]) > 5
        x, y, z, _ = (np.linalg.inv(state.world_from_actor[0]) @ state.world_from_actor[1:])[..., 3].T
        assert not ((x > 0) & (x < 15) & (np.abs(y) < 1) & (np.abs(z) < 4)).any()
    sizes = [len(points) for points in paths.regions]
    assert len(sizes) == REGIONS
    assert max(sizes) - min(sizes) <= 1
