"""Traffic on small networks whose right answers are known."""

import tracemalloc

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from simgen.rig import Rig
from simgen.scenario.clip import Mount
from simgen.worlds.streets.traffic.simulation import Traffic
from tests.worlds.streets.traffic.drives import (
    clip,
    collisions,
    footprints,
    lane,
    line,
    longest_wait_s,
    record,
    town,
    yaw,
)

ALONE = {"vehicles": 0, "walkers": 0}


def stadium(radius_m, straight_m=200.0):
    """A closed line, anticlockwise, whose straights are at y = -radius_m and y = radius_m."""
    ring = shapely.LineString([(0, 0), (straight_m, 0)]).buffer(radius_m, quad_segs=64).exterior
    return line(*ring.coords[::-1])


def track(radius_m=20.0, **people):
    return town([lane(stadium(radius_m), [0])], **people)


def figure_of_eight(rise_m):
    """One lane that crosses itself at the origin, with no junction marked. One pass is ``rise_m`` above the other."""
    angle = np.linspace(0, 2 * np.pi, 2000)
    curve = np.column_stack([110 * np.sin(angle), 55 * np.sin(2 * angle), rise_m / 2 * np.cos(angle)])
    return town([lane(line(*curve), [0])], vehicles_per_km=25)


def street():
    """A track with a walkway on each side of its lower straight, and a crossing at x = 100."""
    walkways = [line((70, y, 0.12), (130, y, 0.12)) for y in (-24.0, -16.0)]
    crossing = [(100, -22.2, 0.12), (100, -17.8, 0.12)]
    return track(walkways=walkways, crossings=crossing, vehicles_per_km=10, walkers_per_km=120)


def is_person(traffic):
    return np.array(traffic.kinds) == "person"


def test_the_camera_vehicle_cruises_on_straights_and_slows_for_bends():
    poses, speeds = record(Traffic(track(), clip(**ALONE)), 60)
    x = poses[:, 0, 0, 3]
    in_bend = (x < -5) | (x > 205)
    assert speeds[(x > 80) & (x < 120)] == pytest.approx(14, abs=0.2)
    assert 2.0 < (speeds[in_bend] ** 2 / 20).min() < (speeds[in_bend] ** 2 / 20).max() < 3.2
    assert shapely.distance(shapely.points(poses[:, 0, :2, 3]), shapely.LineString(stadium(20))).max() < 0.1


@pytest.mark.parametrize("speed_m_s", [0.1, 3.0, 25.0, 40.0])
def test_a_set_speed_holds_from_the_start_whatever_the_limit(speed_m_s):
    _, speeds = record(Traffic(town([lane(line((0, 0), (3000, 0)))]), clip(**ALONE, speed_m_s=speed_m_s)), 10)
    assert speeds == pytest.approx(speed_m_s, rel=0.01)


def test_a_parked_camera_in_an_empty_town_is_perfectly_still():
    traffic = Traffic(street(), clip(**ALONE, speed_m_s=0))
    assert traffic.kinds == ("saloon",)
    first = traffic.at(-0.01)
    for t_s in np.arange(0, 5, 0.037):
        assert np.array_equal(traffic.at(t_s).world_from_rig, first.world_from_rig)
    assert first.speed_m_s[0] == 0


def test_others_queue_behind_a_parked_camera():
    traffic = Traffic(track(), clip(speed_m_s=0))
    poses, speeds = record(traffic, 90)
    assert not collisions(traffic.kinds, poses)
    assert speeds[0, 1:].max() > 5
    assert not speeds[-1].any()


def test_the_mount_places_and_aims_the_rig():
    mount = Mount(forward_m=2.0, height_m=3.0, pitch_deg=30, yaw_deg=90, shake=0)
    uphill = town([lane(line((0, 0, 0), (1000, 0, 100)))])
    state = Traffic(uphill, clip(**ALONE, mount=mount)).at(1.234)
    assert state.world_from_actor[0, :3, 0] == pytest.approx(np.array([10, 0, 1]) / 101**0.5, abs=1e-6)
    assert state.world_from_actor[0, 2, 3] == pytest.approx(state.world_from_actor[0, 0, 3] / 10)
    right, down, forward, centre = (np.linalg.inv(state.world_from_actor[0]) @ state.world_from_rig)[:3].T
    assert centre == pytest.approx([2, 0, 3])
    assert forward == pytest.approx([0, 0.75**0.5, 0.5])
    assert right == pytest.approx([1, 0, 0])
    assert down == pytest.approx([0, 0.5, -(0.75**0.5)])


def test_the_body_dives_under_braking_leans_out_of_bends_and_shakes_a_little():
    def ride(shake):
        traffic = Traffic(track(), clip(**ALONE, mount=Mount(shake=shake)))
        states = [traffic.at(t_s) for t_s in np.arange(0, 40, 0.02)]
        rigs = np.array([state.world_from_rig for state in states])
        speeds = np.array([state.speed_m_s[0] for state in states])
        return np.degrees(rigs[:, 2, 2]), np.degrees(rigs[:, 2, 0]), speeds

    nose_up_deg, right_up_deg, speeds = ride(1.0)
    acceleration = np.gradient(speeds, 0.02)
    assert -1 < nose_up_deg[acceleration < -1.5].mean() < -0.2
    assert -2 < right_up_deg[speeds < 8].mean() < -0.5
    assert 0.02 < nose_up_deg[np.abs(speeds - 14) < 1e-3].std() < 0.15
    assert ride(2.0)[0] == pytest.approx(2 * nose_up_deg, abs=0.01)


def test_velocity_is_continuous_and_agrees_with_speed_and_distance():
    traffic, step_s = Traffic(street(), clip()), 0.004
    states = [traffic.at(t_s) for t_s in np.arange(-0.01, 30, step_s)]
    poses = np.array([state.world_from_actor for state in states])
    speeds = np.array([state.speed_m_s for state in states])
    travelled_m = np.array([state.travelled_m for state in states])
    velocity = np.diff(poses[..., :3, 3], axis=0) / step_s
    assert np.linalg.norm(velocity, axis=-1) == pytest.approx((speeds[1:] + speeds[:-1]) / 2, abs=0.03)
    assert np.diff(travelled_m, axis=0) / step_s == pytest.approx((speeds[1:] + speeds[:-1]) / 2, abs=0.001)
    assert np.linalg.norm(np.diff(velocity, axis=0), axis=-1).max() / step_s < 8
    assert np.abs(np.diff(yaw(poses)[:, ~is_person(traffic)], 2, axis=0)).max() / step_s**2 < 2
    rigs = np.array([state.world_from_rig for state in states])
    assert np.abs(np.diff(rigs, 2, axis=0)).max() / step_s**2 < 8
    rotations = np.concatenate([rigs[::100, None], poses[::100]], axis=1)[..., :3, :3]
    assert np.allclose(rotations @ rotations.swapaxes(-1, -2), np.eye(3))
    assert np.allclose(np.linalg.det(rotations), 1)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0, 0.5)), max_size=6))
def test_the_state_depends_on_time_alone(calls):
    wandering = Traffic(street(), clip(duration_us=1000, rig=Rig(3, 3, 32, 32, 40.0, 0.1), name="other"))
    latest_s = t_s = 0.0
    for forward_s, back_s in calls:
        latest_s += forward_s
        wandering.at(latest_s).travelled_m[:] = 0
        t_s = max(latest_s - back_s, -0.01)
        wandering.at(t_s).world_from_actor[:] = 0
    for got, expected in zip(*(vars(t.at(t_s)).values() for t in (wandering, Traffic(street(), clip()))), strict=True):
        assert np.array_equal(got, expected)


def test_the_distant_past_is_refused_rather_than_guessed():
    traffic = Traffic(track(), clip())
    traffic.at(5.0)
    with pytest.raises(ValueError, match="no longer known"):
        traffic.at(3.0)


def test_memory_is_flat_and_traffic_still_flows_after_half_an_hour():
    traffic = Traffic(street(), clip())
    traffic.at(1700)
    tracemalloc.start()
    before = traffic.at(1710).travelled_m
    early_bytes = tracemalloc.get_traced_memory()[0]
    after = traffic.at(1830).travelled_m
    late_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert late_bytes < early_bytes + 20_000
    assert (after - before)[~is_person(traffic)].min() > 300
    assert (after - before).min() > 5


@pytest.mark.parametrize("change", [{"seed": 1}, {"region": 9}, {"map": "other"}])
def test_another_seed_map_or_visit_gives_another_start(change):
    first, second = (Traffic(track(), clip(**fields)).at(0).world_from_rig for fields in ({}, change))
    assert np.linalg.norm(first - second) > 0.5


def test_vehicles_take_turns_at_a_level_crossing_and_ignore_an_overpass():
    closest_m = {}
    for rise_m in (0, 6):
        traffic = Traffic(figure_of_eight(rise_m), clip())
        poses, speeds = record(traffic, 120)
        assert not collisions(traffic.kinds, poses)
        assert longest_wait_s(speeds).max() < 15
        plan = poses[..., :2, 3] @ [1, 1j]
        closest_m[rise_m] = np.sort(np.abs(plan[:, :, None] - plan[:, None]))[..., 1].min()
    assert closest_m[6] < 2 < closest_m[0]


@settings(max_examples=12)
@given(st.integers(0, 1000), st.floats(0.5, 4), st.floats(9, 30))
def test_a_ring_cut_into_tiny_lanes_is_driven_safely_at_any_load(seed, load, radius_m):
    ring = shapely.LineString(stadium(radius_m))
    lengths_m = np.random.default_rng(seed).choice([0.0, 0.02, 0.4, 3.0, 20.0], 200)
    cuts = np.r_[0, np.cumsum(lengths_m)] / lengths_m.sum()
    lanes = []
    for i in range(len(lengths_m)):
        shares = np.linspace(cuts[i], cuts[i + 1], max(round((cuts[i + 1] - cuts[i]) * ring.length), 1) + 1)
        plan = shapely.get_coordinates(shapely.line_interpolate_point(ring, shares, normalized=True))
        lanes.append(lane(np.pad(plan, [(0, 0), (0, 1)]), [(i + 1) % len(lengths_m)]))
    traffic = Traffic(town(lanes), clip(vehicles=load, seed=seed))
    poses, speeds = record(traffic, 30)
    assert not collisions(traffic.kinds, poses)
    assert speeds.mean(axis=0).min() > 2


def test_large_vehicles_keep_off_narrow_lanes():
    def kinds(width_m):
        return set(Traffic(town([lane(stadium(30, 2000), [0], width_m=width_m)]), clip()).kinds)

    assert {"truck", "bus"} <= kinds(3.5)
    assert kinds(2.6) == {"hatchback", "saloon", "suv", "van"}


def test_nobody_turns_into_a_dead_end():
    ring = stadium(20)
    spur = line(ring[0], ring[0] + 80 * (ring[1] - ring[0]) + [0, 0, 8])
    poses, _ = record(Traffic(town([lane(ring, [0, 1]), lane(spur)]), clip()), 120)
    assert np.abs(poses[..., 2, 3]).max() < 1e-9


@pytest.mark.parametrize("length_m", [2, 12, 40, 400])
@pytest.mark.parametrize("region", [0, 8])
def test_on_a_single_road_everyone_stops_before_the_end(length_m, region):
    traffic = Traffic(town([lane(line((0, 0), (0, length_m)))]), clip(region=region))
    poses, speeds = record(traffic, 90)
    assert not collisions(traffic.kinds, poses)
    assert poses[..., 1, 3].min() >= 0
    assert poses[..., 1, 3].max() <= length_m + 1e-9
    assert yaw(poses) == pytest.approx(np.pi / 2)
    assert not speeds[-1].any()
    assert np.abs(np.diff(speeds, axis=0)).max() / 0.25 < 6
    if length_m == 400:
        assert poses[-1, 0, 1, 3] - poses[0, 0, 1, 3] > 200


def test_people_walk_both_ways_turn_round_pause_and_cross_while_vehicles_wait():
    traffic = Traffic(street(), clip())
    poses, speeds = record(traffic, 240)
    people = is_person(traffic)
    assert not collisions(traffic.kinds, poses)
    x, y, z = np.moveaxis(poses[:, people][..., :3, 3], -1, 0)
    on_walkway = (np.abs(np.abs(y + 20) - 4) < 0.4) & (np.abs(x - 100) < 30)
    on_road = np.abs(y + 20) < 1.5
    assert (on_walkway | (np.abs(x - 100) < 1.5)).all()
    assert z[on_road] == pytest.approx(0, abs=0.02)
    assert z[np.abs(x - 100) > 3] == pytest.approx(0.12)

    heading = poses[:, people, 0, 0]
    assert ((heading.max(axis=0) > 0.99) & (heading.min(axis=0) < -0.99)).mean() > 0.8
    assert np.abs(np.diff(yaw(poses[:, people]), axis=0)).max() / 0.25 < 3.5
    assert np.ptp(np.median(speeds[:, people], axis=0)) > 0.3
    assert speeds[:, people].max() < 1.8
    assert 0 < (longest_wait_s(speeds[:, people]) > 20).mean() < 0.5

    before_crossing = shapely.box(85, -21, 99, -19)
    vehicles = np.array(traffic.kinds)[~people]
    waiting = [
        (shapely.intersects(footprints(vehicles, now), before_crossing) & (speed < 0.5)).any()
        for now, speed in zip(poses[:, ~people], speeds[:, ~people], strict=True)
    ]
    assert (waiting & on_road.any(axis=1)).any()
