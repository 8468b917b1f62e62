"""The real client against the stand-in. tests/contract checks geometry and clocks in both worlds."""

import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest

from simgen import Shard, load_scenario
from simgen.runner.record import Job, manifest_of, record_clip
from simgen.scenario.plan import plan_map
from simgen.scenario.settings import Settings
from simgen.worlds.carla import checkup
from simgen.worlds.carla.errors import ClipError, ServerError, UnfitServerError
from simgen.worlds.carla.world import CarlaWorld
from simgen.worlds.interface import MapInfo

carla = pytest.importorskip("carla")

from simgen.worlds.carla.server import change_settings  # noqa: E402
from simgen.worlds.carla.session import open_session  # noqa: E402
from simgen.worlds.carla.wakeups import find_waker  # noqa: E402
from simgen.worlds.carla.walkers import DROP_M, Gait  # noqa: E402
from tests.carla_server import StandIn, free_port  # noqa: E402

pytestmark = pytest.mark.usefixtures("forked_children")

TINY = {
    "duration_s": 0.05,
    "rig.rows": 1,
    "rig.cols": 2,
    "rig.width": 32,
    "rig.height": 24,
    "traffic.vehicles": 0,
    "traffic.walkers": 0,
    "carla.warm_up_s": 0,
    "carla.exposure_stops": 0,
}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, StandIn() as server:
        patch.setenv("CARLA_CACHE_DIR", str(tmp_path_factory.mktemp("carla-cache")))
        yield server


@pytest.fixture
def server(running):
    running.configure()
    return running


def tiny(changes=None):
    return load_scenario("lfe-syn-carla", TINY | (changes or {})).settings


def job_of(world, settings, shard, town="Town01"):
    clip = plan_map(settings, town, "train")[0]
    return Job(world, settings, manifest_of(world, settings), MapInfo(town, "train", ""), clip, shard)


def record(server, settings, shard, town="Town01"):
    record_clip(job_of(CarlaWorld(server.address), settings, shard, town))
    return Shard(shard)


def left_behind(server):
    """What a clip must put back by itself."""
    return {key: value for key, value in server.as_found().items() if key != "map"}


def spawned(server, blueprint):
    return [actor for actor in server.state()["spawned"] if actor["type_id"].startswith(blueprint)]


def test_no_server_and_a_wrong_version(server):
    with pytest.raises(ServerError, match=r"no CARLA server answers at 127\.0\.0\.1"):
        CarlaWorld(f"127.0.0.1:{free_port()}").maps()
    server.configure(version="0.9.15")
    with pytest.raises(UnfitServerError, match=r"is CARLA '0\.9\.15', and simgen needs 0\.9\.16"):
        CarlaWorld(server.address).maps()


def test_missing_maps_and_blueprints_are_named_from_one_probe(server):
    server.configure(version="294096eb1-dirty", missing_blueprints="sensor.camera.dvs")
    world = CarlaWorld(server.address)
    assert len(world.maps()) == 12
    server.configure(version="unheard of")
    world = pickle.loads(pickle.dumps(world))
    assert world.find_map("town05_opt") == world.find_map("Town05_Opt")
    for name, hint in (("Town06", "AdditionalMaps"), ("Twon01", "did you mean Town01"), ("a.xodr", "built-in")):
        with pytest.raises(UnfitServerError, match=hint):
            world.find_map(name)
    world.check(tiny())
    with pytest.raises(UnfitServerError, match=r"no blueprint sensor\.camera\.dvs"):
        world.check(tiny({"sensor.model": "carla-dvs"}))


@pytest.mark.parametrize("synchronous", [False, True])
def test_a_server_in_use_is_refused_and_left_alone(server, synchronous):
    theirs = carla.Client("127.0.0.1", server.port)
    theirs.set_timeout(60)
    town, found = theirs.get_world(), server.as_found()
    car = town.spawn_actor(town.get_blueprint_library().find("vehicle.audi.tt"), town.get_map().get_spawn_points()[0])
    change_settings(town, synchronous_mode=synchronous)
    world = CarlaWorld(server.address)
    with pytest.raises(UnfitServerError, match="holds 1 actor of another client"):
        world.check(tiny())
    change_settings(town, synchronous_mode=False)
    theirs.apply_batch_sync([carla.command.DestroyActor(car)])
    world.restore(world.info.state)
    assert server.as_found() == found


def test_a_dark_world_is_metered_and_filmed_with_one_fixed_exposure(server, tmp_path):
    server.configure(light_stops=-5)
    found = left_behind(server)
    changes = {"carla.exposure_stops": "auto", "traffic.vehicles": 0.3, "traffic.walkers": 0.3, "weather.wetness": 0.5}
    shard = record(server, tiny(changes), tmp_path / "clip.h5")
    stops = shard.attributes["exposure_stops"]
    assert 3 < stops < 7
    assert 90 < shard.rgb(0).mean() < 140
    for camera in spawned(server, "sensor.camera.rgb")[-2:]:
        given = camera["attributes"]
        assert (given["exposure_mode"], float(given["exposure_compensation"])) == ("manual", stops)
        assert [float(given[f"{name}_intensity"]) for name in ("motion_blur", "bloom", "lens_flare")] == [0, 0, 0]
    roles = [vehicle["attributes"]["role_name"] for vehicle in spawned(server, "vehicle.")]
    assert roles == ["hero", *["autopilot"] * shard.attributes["vehicles"]]
    assert len(roles) > 1
    assert len(spawned(server, "walker.")) == shard.attributes["walkers"] > 0
    assert shard.label_views == [(0, 1)]
    assert server.address.encode() not in shard.path.read_bytes()
    assert left_behind(server) == found


@pytest.mark.parametrize(
    ("switches", "changes", "words"),
    [
        ({"pictures": "black"}, {"carla.exposure_stops": "auto"}, "black.*restart the server"),
        ({"light_stops": 9}, {"events": False}, "blown out.*carla.exposure_stops"),
        ({}, {"mount.forward_m": 0, "mount.pitch_deg": -80, "mount.height_m": 1.9}, "their own vehicle"),
        ({"blocked_spawns": 1000}, {}, "every spawn point"),
    ],
)
def test_a_bad_clip_is_not_recorded(server, tmp_path, switches, changes, words):
    server.configure(**switches)
    found = left_behind(server)
    with pytest.raises(ClipError, match=words):
        record(server, tiny(changes), tmp_path / "clip.h5")
    assert not list(tmp_path.iterdir())
    assert left_behind(server) == found


def test_a_clip_that_goes_black_is_not_recorded(server, tmp_path):
    job = job_of(CarlaWorld(server.address), tiny({"frames.rate_hz": 200}), tmp_path / "clip.h5")
    with pytest.raises(ClipError, match="most of CARLA's pictures are black"):
        record_clip(job, lambda done: server.configure(pictures="black"))
    assert not list(tmp_path.iterdir())


def test_late_events_and_sleeping_cameras_change_nothing(server, tmp_path):
    changes = {"sensor.model": "carla-dvs", "duration_s": 0.12, "frames.rate_hz": 10, "carla.warm_up_s": 0.5}
    shards = []
    for late_s in (0, 0.03):
        server.configure(late_s=late_s)
        shards.append(record(server, tiny(changes), tmp_path / f"{late_s}.h5"))
    prompt, late = shards
    assert prompt.event_counts(115_000).min() > 0
    for view, events in prompt.events().items():
        assert np.array_equal(events[["x", "y", "p"]], late.events()[view][["x", "y", "p"]])
    assert np.array_equal(prompt.light_field(1), late.light_field(1))


def test_silent_event_cameras_hold_nothing_up(server, tmp_path):
    changes = {"sensor.model": "carla-dvs", "traffic.speed_m_s": 0, "carla.warm_up_s": 0.5}
    shard = record(server, tiny(changes), tmp_path / "clip.h5")
    assert shard.event_counts().tolist() == [0, 0]
    assert (shard.attributes["dvs_unconfirmed_views"], shard.attributes["max_motion_px"]) == (0, pytest.approx(0))


def test_batches_of_stills_show_one_moment_on_a_large_map(server, tmp_path, monkeypatch):
    changes = {"events": False, "duration_s": 1.5, "frames.rate_hz": 1, "carla.warm_up_s": 2, "traffic.vehicles": 0.3}
    settings = tiny(changes | {"rig.rows": 2, "traffic.walkers": 0.3, "carla.label_views": "all"})
    server.configure(maps="additional")
    at_once = record(server, settings, tmp_path / "at-once.h5", "Town12")
    monkeypatch.setattr("simgen.worlds.carla.stills.CAMERAS_A_BATCH", 3)
    batched = record(server, settings, tmp_path / "batched.h5", "Town12")
    assert np.array_equal(batched.light_field(0), at_once.light_field(0))
    assert np.array_equal(batched.labels("depth", 0), at_once.labels("depth", 0))
    assert np.linalg.norm(batched.frame_pose(1)[:3, 3] - batched.frame_pose(0)[:3, 3]) > 4


def test_people_on_the_pavement_do_not_stop_the_camera_vehicle(server, tmp_path):
    changes = {"events": False, "duration_s": 7, "frames.rate_hz": 1 / 6, "traffic.walkers": 4, "traffic.speed_m_s": 10}
    server.configure(maps="additional", pictures="ready")
    shard = record(server, tiny(changes | {"carla.warm_up_s": 3}), tmp_path / "clip.h5", "Town12")
    assert shard.attributes["walkers"] > 10
    assert shard.attributes["distance_m"] == pytest.approx(60, rel=0.15)


def test_a_walker_sets_off_promptly_at_a_short_step(server):
    with open_session(server.address, 60) as session:
        session.load("Town01", 0.005)
        place = session.map.get_spawn_points()[0]
        place.location.z = DROP_M
        gait = Gait(session.try_spawn(session.blueprint("walker.pedestrian.0001", {}), place))
        for _ in range(200):
            session.tick()
            gait.step(gait.actor.get_location(), 0.0, 1.4, session.step_s)
        assert gait.actor.get_location().x - place.location.x == pytest.approx(1.3, abs=0.1)
        assert gait.actor.get_velocity().x == pytest.approx(1.4)


def test_the_installed_client_can_be_woken_and_a_second_client_is_noticed(server):
    with open_session(server.address, 60) as session:
        session.load("Town01", 0.005)
        session.start_traffic_manager(port := free_port(), seed=0)
        assert find_waker(port + 1) is None
        session.tick()
        first_frame = session.snapshot.frame
        for _ in range(3):
            session.watchdog.wake()
            session.tick()
        assert session.snapshot.frame == first_frame + 3
        session.watchdog.call(session.world.tick)
        with pytest.raises(ServerError, match="another client"):
            session.tick()


RECORDER = """
import os, pickle, sys
from simgen.runner.record import record_clip
try:
    record_clip(pickle.load(sys.stdin.buffer))
except Exception as error:
    print(repr(error), flush=True)
    os._exit(1)
"""


def start_recorder(job):
    child = subprocess.Popen([sys.executable, "-c", RECORDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with child.stdin:
        pickle.dump(job, child.stdin)
    return child


def test_a_server_that_dies_is_blamed_long_before_the_time_out(running, tmp_path):
    with StandIn(pictures="ready", die_at_tick=20) as server:
        child = start_recorder(job_of(CarlaWorld(server.address, timeout_s=3600), tiny(), tmp_path / "clip.h5"))
        with child:
            assert b"ServerError('the CARLA server at 127.0.0.1" in child.stdout.read()
    assert not list(tmp_path.iterdir())


def test_a_server_is_put_back_after_its_recorder_was_killed(running, tmp_path):
    with StandIn(pictures="ready") as server:
        world, found = CarlaWorld(server.address, free_port()), server.as_found()
        state = world.probe().state
        with start_recorder(job_of(world, tiny({"duration_s": 60}), tmp_path / "clip.h5")) as child:
            server.wait_until(lambda state: state["filmed_ticks"] > 2)
            child.kill()
        assert server.as_found()["actors"]
        world.restore(state)
        assert server.as_found() == found


def test_a_measurement_sees_a_slow_server_and_leaves_it_as_it_was(server):
    server.configure(pictures="ready", tick_delay_s=0.05)
    found, world = server.as_found(), CarlaWorld(server.address)
    clip = plan_map(tiny({"duration_s": 60}), "Town03", "train")[0]
    pace = world.measure(MapInfo("Town03", "train", ""), clip)
    assert pace.clip_seconds(clip) > 12_000 * 0.04
    assert replace(pace, setup_s=10, step_s=0.2, key_frame_s=1).clip_seconds(clip) == pytest.approx(10 + 2400 + 120)
    stills = world.measure(MapInfo("Town03", "train", ""), plan_map(tiny({"events": False}), "Town03", "train")[0])
    assert stills.key_frame_s > 8 * 0.04
    assert stills.step_s > 0
    assert server.as_found() == found


def record_checkup(server, model, folder):
    smaller = checkup.checkup_settings(model).stored()
    smaller["rig"] |= {"width": 64, "height": 48}
    smaller["carla"] |= {"warm_up_s": 1.5, "exposure_stops": 0}
    return record(server, Settings.model_validate(smaller), folder / "clip.h5").path


@pytest.fixture(scope="module")
def checkup_shard(running, tmp_path_factory):
    running.configure()
    return record_checkup(running, "ideal", tmp_path_factory.mktemp("checkup"))


def swap_columns(file):
    file["frames/rgb"][:] = file["frames/rgb"][:][:, :, ::-1]


def swap_rows(file):
    file["frames/rgb"][:] = file["frames/rgb"][:][:, ::-1]


def slow_the_poses(file):
    file["poses/world_from_rig"][:, :3, 3] = file["poses/world_from_rig"][:, :3, 3] / 2


def delay_a_view(file):
    view = file["events/u0_v0"]
    view["t"][:] = t_us = np.minimum(view["t"][:] + 5_000, 149_999)
    view["ms_to_idx"][:] = np.searchsorted(t_us, np.arange(151) * 1000)


def lose_off_events(file):
    for view in file["events"].values():
        view["p"][:] = 1


def darken(file):
    file["frames/rgb"][:] = file["frames/rgb"][:] // 30


def test_the_checkup_passes_a_right_server(checkup_shard):
    assert [finding for finding in checkup.examine_shard(checkup_shard) if not finding.ok] == []


def test_the_checkup_tests_the_clock_of_the_servers_event_camera(server, tmp_path):
    path = record_checkup(server, "carla-dvs", tmp_path)
    assert [finding.ok for finding in checkup.examine_shard(path)] == [True, True]
    with h5py.File(path, "r+") as file:
        delay_a_view(file)
    assert [finding.name for finding in checkup.examine_shard(path) if not finding.ok] == ["carla-dvs timing"]


@pytest.mark.parametrize(
    ("spoil", "name"),
    [
        (swap_columns, "parallax"),
        (swap_rows, "parallax"),
        (slow_the_poses, "motion"),
        (delay_a_view, "timing"),
        (lose_off_events, "event rate"),
        (darken, "brightness"),
    ],
)
def test_the_checkup_finds_each_fault(checkup_shard, tmp_path, spoil, name):
    with h5py.File(path := shutil.copy(checkup_shard, tmp_path), "r+") as file:
        spoil(file)
    assert name in [finding.name for finding in checkup.examine_shard(path) if not finding.ok]
