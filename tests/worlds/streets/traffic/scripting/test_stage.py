"""Scripts on a two-lane track, whose lower straight runs east with its lanes at y = -43.5 (right) and y = -40."""

import json
import textwrap
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from simgen import SimgenError
from simgen.render.materials import Material, Surface
from simgen.render.mesh import MeshBuilder
from simgen.scenario.script import Script
from simgen.semantics import Semantic
from simgen.worlds.streets.traffic.simulation import Traffic
from tests.worlds.streets.traffic.drives import clip, collisions, lane, line, longest_wait_s, record, town, yaw

STEP_S = 0.05
MID_STRAIGHT = 4


def track(straight_m=2000, wall=False):
    rings = [
        shapely.LineString([(0, 0), (straight_m, 0)]).buffer(radius_m, quad_segs=64).exterior for radius_m in (43.5, 40)
    ]
    builder, floor = MeshBuilder(), Material(Semantic.ROAD, surface=Surface.GROUND)
    for south_m, north_m, z_m in [(-60, -45.5, 0.12), (-45.5, 45.5, 0), (45.5, 60, 0.12)]:
        builder.add([(-99, south_m, z_m), (2099, south_m, z_m), (2099, north_m, z_m), (-99, north_m, z_m)], floor)
    for y_m in (-38, 38) * wall:
        builder.add([(-99, y_m, 0), (2099, y_m, 0), (2099, y_m, 1), (-99, y_m, 1)], Material(Semantic.WALL))
    lanes = [lane(line(*ring.coords[::-1]), [number]) for number, ring in enumerate(rings)]
    return replace(town(lanes), mesh=builder.build())


def script(body):
    return Script("test.py", "def direct(scene):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    "))


def perform(body, duration_s, place=None, **load):
    """The traffic, and each actor's poses and speeds as seen from where the camera vehicle starts."""
    load = {"vehicles": 0, "walkers": 0, "speed_m_s": 10, "region": MID_STRAIGHT} | load
    traffic = Traffic(place or track(), clip(**load, duration_us=round(duration_s * 1e6)), script(body))
    poses, speeds = record(traffic, duration_s, STEP_S)
    return traffic, np.linalg.inv(poses[0, 0]) @ poses, speeds


def actions(traffic):
    return [(action["t_us"] / 1e6, action["action"]) for action in json.loads(traffic.attributes["script_actions"])]


@pytest.fixture(scope="module")
def other_lane():
    """1 if the second lane is to the camera vehicle's left, else -1."""
    start = Traffic(track(), clip(0, 0, 10, region=MID_STRAIGHT)).at(0).world_from_actor[0]
    return 1 if abs(start[1, 3]) > 42 else -1


def test_a_script_that_does_nothing_changes_nothing():
    plain = record(Traffic(track(200), clip()), 5)[0]
    assert np.array_equal(record(Traffic(track(200), clip(), script("yield 1")), 5)[0], plain)


def test_braking_stops_within_the_distance_that_physics_gives_and_the_vehicle_drives_on_later():
    _, poses, speeds = perform("yield 1\nscene.ego.brake()\nyield 4\nscene.ego.set_speed(None)", 14)
    x_m = poses[:, 0, 0, 3]
    assert speeds[: round(0.9 / STEP_S), 0] == pytest.approx(10, abs=0.01)
    assert 10**2 / (2 * 7.5) < x_m[round(4 / STEP_S)] - 10 < 10**2 / (2 * 7.5) + 10 * 0.25
    assert np.ptp(x_m[round(3 / STEP_S) : round(4.9 / STEP_S)]) == 0
    assert speeds[-1, 0] == pytest.approx(10, abs=0.05)


@pytest.mark.parametrize(("usual_m_s", "wanted_m_s"), [(10, 4), (10, 20), (0, 6), (None, 20)])
def test_a_vehicle_takes_up_the_speed_that_it_is_given_gently(usual_m_s, wanted_m_s):
    _, _, speeds = perform(f"scene.ego.set_speed({wanted_m_s})", 10, speed_m_s=usual_m_s)
    assert speeds[-1, 0] == pytest.approx(wanted_m_s, abs=0.05)
    assert np.abs(np.diff(speeds[:, 0])).max() / STEP_S < 3


@pytest.mark.parametrize("ahead_m", [-20, 0, 12.3])
def test_a_vehicle_is_spawned_where_and_when_it_was_asked_for_and_under_way(other_lane, ahead_m):
    body = f"yield 1\nscene.spawn_vehicle({ahead_m}, {other_lane}, kind='van', speed_m_s=7)"
    traffic, poses, speeds = perform(body, 2)
    then = round(1 / STEP_S)
    assert traffic.kinds == ("saloon", "van")
    assert poses[then, 1, :2, 3] == pytest.approx([10 + ahead_m, 3.5 * other_lane], abs=0.05)
    assert speeds[then:, 1] == pytest.approx(7, abs=0.02)
    traffic = Traffic(track(), clip(0, 0, 10, region=MID_STRAIGHT), script(body))
    assert [traffic.at(t_s).present for t_s in (0, 0.999999, 1, 2)] == [1, 1, 2, 2]


def test_nothing_is_spawned_where_there_is_no_lane_or_no_time_to_stop(other_lane):
    body = f"""
        assert scene.spawn_vehicle(20, {-other_lane}) is None
        assert scene.spawn_vehicle(8, speed_m_s=0) is None
        assert scene.spawn_person(scene.place(6)) is None
        assert scene.spawn_vehicle(20, speed_m_s=0)
    """
    traffic, poses, speeds = perform(body, 8)
    assert len(traffic.kinds) == 2 and speeds[-1, 0] == 0 and not collisions(traffic.kinds, poses)


def test_a_lane_change_waits_for_someone_who_could_not_stop(other_lane):
    side = "right" if other_lane > 0 else "left"
    traffic, poses, speeds = perform(
        f"scene.spawn_vehicle(2, {other_lane}, speed_m_s=2).change_lane({side!r})", 12, speed_m_s=14
    )
    began = round(actions(traffic)[1][0] / STEP_S)
    assert poses[began, 0, 0, 3] > poses[began, 1, 0, 3] + 4.3
    assert speeds[:, 0] == pytest.approx(14, abs=0.01) and poses[-1, 1, 1, 3] == pytest.approx(0, abs=0.02)


def test_a_lane_change_is_smooth(other_lane):
    body = f"""
        car = scene.spawn_vehicle(-10, {other_lane}, speed_m_s=15)
        car.change_lane("{"right" if other_lane > 0 else "left"}")
        yield car.is_done
        car.brake()
    """
    traffic, poses, speeds = perform(body, 14)
    assert [name for _, name in actions(traffic)] == ["spawn_vehicle", "change_lane", "brake"]
    left_m = poses[:, 1, 1, 3] * other_lane
    assert (left_m[0], left_m[-1]) == pytest.approx((3.5, 0), abs=0.02) and np.diff(left_m).max() < 1e-3
    assert np.abs(np.diff(left_m, 2)).max() / STEP_S**2 < 4
    moved = np.diff(poses[:, 1, :2, 3], axis=0)
    heading_error = np.arctan2(moved[:, 1], moved[:, 0]) - yaw(poses[1:, 1])
    assert np.abs(heading_error[speeds[1:, 1] > 1]).max() < 0.02
    assert speeds[-1].tolist() == [0, 0] and not collisions(traffic.kinds, poses)


CROSSING = """
    right, left = scene.crossing(40)
    person = scene.spawn_person(right, facing=left)
    yield lambda: scene.ego.distance_m(person) < 25
    person.walk_to(left, speed_m_s=1.5)
    yield person.is_done
    assert person.distance_m(left) < 1e-6
"""


def test_a_person_crosses_from_kerb_to_kerb_and_the_camera_vehicle_gives_way(other_lane):
    traffic, poses, speeds = perform(CROSSING, 16)
    right_m, left_m = min(0, 3.5 * other_lane) - 2.6, max(0, 3.5 * other_lane) + 2.6
    assert poses[0, 1, :3, 3] == pytest.approx([40, right_m, 0.12], abs=0.03)
    assert poses[-1, 1, :3, 3] == pytest.approx([40, left_m, 0], abs=0.03)
    assert speeds[:, 1].max() == pytest.approx(1.5) and np.degrees(yaw(poses[:, 1])) == pytest.approx(90, abs=0.1)
    assert speeds[:, 0].min() < 5 and poses[-1, 0, 0, 3] > 50 and not collisions(traffic.kinds, poses)
    assert traffic.attributes["script_finished"] == 1


def test_nobody_walks_through_a_wall():
    body = """
        assert scene.crossing(40) is None
        scene.spawn_person(scene.place(40, -6)).walk_to(scene.place(40, 9))
    """
    traffic, _, speeds = perform(body, 2, track(wall=True))
    assert speeds[:, 1].max() == 0
    assert actions(traffic) == [(0, "spawn_person")] and traffic.attributes["script_finished"] == 0


def test_a_script_runs_once_so_that_its_own_randomness_cannot_change_what_it_spawns(capsys):
    traffic, *_ = perform("import random\nprint('once')\nscene.spawn_vehicle(random.uniform(30, 90))", 1)
    assert capsys.readouterr().out == "once\n" and len(traffic.kinds) == 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("yield 1\nscene.ego.set_speed(-3)", "test.py:3: speed_m_s cannot be -3: must be from 0 to 40"),
        ("yield scene.ego.is_done()", "test.py:2: cannot wait for True"),
        ("yield", "test.py:2: cannot wait for None"),
        ("yield 1\nyield lambda: 1 / 0", "test.py:3: ZeroDivisionError"),
        ("scene.ego.change_lane('up')", "the choices are left, right"),
        ("scene.spawn_vehicle(30, kind='tank')", "the choices are car, van, truck, bus"),
        ("scene.spawn_person((1, 2, 3))", "is no place"),
        ("scene.spawn_vehicle(30, 5).brake()", "test.py:2: AttributeError"),
    ],
)
def test_a_scripts_error_names_its_line_before_anything_is_drawn(body, message):
    with pytest.raises(SimgenError, match=message):
        Traffic(track(200), clip(), script(body))


RECKLESS = """
    cars, people, rng = [scene.ego], [], scene.rng
    while scene.time_s < 20:
        car = cars[rng.integers(len(cars))]
        match rng.integers(6):
            case 0: cars += filter(None, [scene.spawn_vehicle(rng.uniform(-30, 50), int(rng.integers(-1, 2)))])
            case 1 | 2: car.change_lane(rng.choice(["left", "right"]))
            case 3: car.set_speed(rng.uniform(3, 25))
            case 4: car.brake()
            case 5:
                if (edges := scene.crossing(rng.uniform(5, 60))) and (person := scene.spawn_person(edges[0])):
                    person.walk_to(edges[1], rng.uniform(1, 5))
        yield rng.uniform(0, 0.6)
    for car in cars:
        car.set_speed(None)
"""


@settings(max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 1000))
def test_whatever_a_script_asks_bodies_never_meet_and_traffic_flows_again(seed):
    traffic = Traffic(track(200), clip(2, 0, seed=seed), script(RECKLESS))
    states = [traffic.at(t_s) for t_s in np.arange(0, 45, 0.25)]
    assert len(actions(traffic)) > 20
    for state in states:
        assert not collisions(traffic.kinds[: state.present], state.world_from_actor[None, : state.present])
    speeds = np.array([state.speed_m_s for state in states])[:, np.array(traffic.kinds) != "person"]
    assert np.diff(speeds, axis=0).min() / 0.25 > -8
    assert longest_wait_s(speeds[-40:]).max() < 9
