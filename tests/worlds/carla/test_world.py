"""The real client against the stand-in. tests/contract checks geometry and clocks in both worlds."""

import json
import pickle
from contextlib import closing

import numpy as np
import pytest

from simgen import Shard
from simgen.dataset.check.shortfalls import shortfalls
from simgen.errors import UnavailableError
from simgen.runner.record import record_clip
from simgen.runner.workers.process import WorkerCall, run_worker
from simgen.scenario.plan import plan_map
from simgen.semantics import Semantic
from simgen.worlds.carla.errors import ClipError, ServerError, UnfitServerError
from simgen.worlds.carla.world import CarlaWorld
from simgen.worlds.interface import MapInfo
from tests.worlds.carla.clips import job_of, record, tiny

carla = pytest.importorskip("carla")

from simgen.worlds.carla.cameras.false_events import false_event_rate_hz  # noqa: E402
from simgen.worlds.carla.client.session import open_session  # noqa: E402
from simgen.worlds.carla.client.wakeups import find_waker  # noqa: E402
from simgen.worlds.carla.server import console  # noqa: E402
from simgen.worlds.carla.server.connection import change_settings  # noqa: E402
from simgen.worlds.carla.traffic.walkers import DROP_M, WalkerDriver  # noqa: E402
from tests.carla_server import StandIn, free_port  # noqa: E402

pytestmark = pytest.mark.usefixtures("forked_children")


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
    assert not {"focal_distance", "blur_amount", "blur_radius"} & json.loads(shard.attributes["carla_camera"]).keys()
    assert shortfalls(shard.attributes) == []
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
    job = job_of(CarlaWorld(server.address), tiny({"frames.rate_hz": 40, "duration_s": 0.25}), tmp_path / "clip.h5")
    with pytest.raises(ClipError, match="most of CARLA's pictures are black"):
        record_clip(job, lambda done, cost: done and server.configure(pictures="black"))
    assert not list(tmp_path.iterdir())


def test_late_events_and_sleeping_cameras_change_nothing(server, tmp_path):
    changes = {"sensor.model": "carla-dvs", "duration_s": 0.3, "frames.rate_hz": 4, "carla.warm_up_s": 0.5}
    shards = []
    for late_s in (0, 0.02):
        server.configure(late_s=late_s)
        shards.append(record(server, tiny(changes), tmp_path / f"{late_s}.h5"))
    prompt, late = shards
    assert prompt.event_counts(275_000).min() > 0
    for view, events in prompt.events().items():
        assert np.array_equal(events[["x", "y", "p"]], late.events()[view][["x", "y", "p"]])
    assert np.array_equal(prompt.light_field(1), late.light_field(1))


def test_silent_event_cameras_hold_nothing_up(server, tmp_path):
    changes = {"sensor.model": "carla-dvs", "traffic.speed_m_s": 0, "carla.warm_up_s": 0.5}
    shard = record(server, tiny(changes), tmp_path / "clip.h5")
    assert shard.event_counts().tolist() == [0, 0]
    assert (shard.attributes["dvs_unconfirmed_views"], shard.attributes["max_motion_px"]) == (0, pytest.approx(0))


PARKED = {"traffic.speed_m_s": 0, "carla.warm_up_s": 0.5, "sensor.threshold_pos": 0.1, "sensor.threshold_neg": 0.1}


@pytest.mark.parametrize("model", ["ideal", "carla-dvs"])
def test_a_parked_car_gets_no_events_even_from_dithered_shadows(server, tmp_path, model):
    server.configure(dither=True, light_stops=-3)
    shard = record(server, tiny(PARKED | {"sensor.model": model}), tmp_path / "clip.h5")
    assert shard.event_counts().tolist() == [0, 0]
    assert shard.attributes["false_event_rate_hz"] == 0


@pytest.mark.parametrize("left_on", ["r.Tonemapper.Quality", "r.DefaultFeature.AntiAliasing"])
def test_grain_or_temporal_anti_aliasing_is_refused_or_else_measured(server, tmp_path, monkeypatch, left_on):
    variables = console.variables_for(events=True) | {left_on: console.AT_START[left_on]}
    monkeypatch.setattr(console, "variables_for", lambda events: variables)
    found = left_behind(server)
    with pytest.raises(ClipError, match=r"a parked car gets [\d.]+ false events.*carla.max_false_event_rate_hz"):
        record(server, tiny(PARKED), tmp_path / "clip.h5")
    assert left_behind(server) == found and not list(tmp_path.iterdir())
    shard = record(
        server, tiny(PARKED | {"carla.max_false_event_rate_hz": 999, "duration_s": 0.2}), tmp_path / "clip.h5"
    )
    rate_hz = shard.event_counts().mean() / (32 * 24 * 0.2)
    assert rate_hz / 3 < shard.attributes["false_event_rate_hz"] < rate_hz * 3


def test_flicker_counts_as_false_events_but_a_lasting_change_does_not():
    clip = plan_map(tiny(PARKED), "Town01", "train")[0]
    frames = np.full((101, 2, 2), 0.5, np.float32)
    frames[50:] = 0.9
    assert false_event_rate_hz(frames, clip) == 0
    frames[:, 0, 0] = np.resize([0.46, 0.5 * np.exp(0.15) - 0.04], 101)  # One event a step, from one pixel of four.
    frames[0, 0, 0] = 0.461
    assert false_event_rate_hz(frames, clip) == pytest.approx(40 / 4, rel=0.05)


@pytest.mark.parametrize(("model", "camera"), [("ideal", "rgb"), ("carla-dvs", "dvs")])
def test_sensors_and_motion_run_for_a_quarter_of_a_second_before_the_start(server, model, camera):
    changes = {"sensor.model": model, "sampling.rate_hz": 100, "carla.warm_up_s": 3, "traffic.speed_m_s": 6}
    clip = plan_map(tiny(changes), "Town01", "train")[0]
    with CarlaWorld(server.address).open(MapInfo("Town01", "train", ""), clip) as drive:
        lead_in = [drive.advance(0, key_frame=True) for _ in range(26)]
        frames = [actor["frames"] for actor in server.state()["actors"] if actor["type_id"].endswith(camera)]
        last = [drive.advance(50_000, key_frame=False) for _ in range(5)][-1]
        distance_m = drive.finish().attributes["distance_m"]
    assert [step.t_us for step in lead_in] == list(range(-250_000, 1, 10_000))
    assert [step.key_frame is None for step in lead_in] == [True] * 25 + [False]
    assert all((step.luminance is None) == (camera == "dvs") and not step.events for step in lead_in)
    assert min(frames) > 25
    places_m = np.array([step.world_from_rig[:3, 3] for step in (*lead_in, last)])
    assert np.linalg.norm(np.diff(places_m, axis=0), axis=1) == pytest.approx([0.06] * 25 + [0.3], rel=0.1)
    assert distance_m == pytest.approx(0.3, rel=0.1)


STILL = {"events": False, "rig.cols": 1, "rig.width": 64, "rig.height": 48, "carla.warm_up_s": 0.5}


def test_a_stale_cache_of_roads_does_not_crash_the_traffic_manager(server, tmp_path):
    settings = tiny(STILL | {"duration_s": 2, "frames.rate_hz": 1, "carla.warm_up_s": 2})
    job = job_of(CarlaWorld(server.address), settings, tmp_path / "clip.h5", "Town03_Opt")
    with start_recorder(job, tmp_path / "log") as reports:
        list(reports)
    assert Shard(job.shard).attributes["distance_m"] > 4


def test_a_large_map_keeps_its_graph_of_the_roads(server, tmp_path, monkeypatch):
    monkeypatch.setattr("simgen.worlds.carla.client.road_cache.cache_folder", lambda: tmp_path)
    server.configure(maps="Town01,Town12")
    with open_session(server.address, 60) as session:
        session.load("Town12", 0.05)
    assert [(file.name, file.is_symlink()) for file in tmp_path.rglob("TM/*")] == [("Town12.bin", False)]


def test_a_high_town_has_its_fog_and_its_distant_buildings(server, tmp_path):
    server.configure(maps="Town01,Town15")
    clear, foggy = (
        record(server, tiny(STILL | {"weather.visibility_m": metres, "seed": 1}), tmp_path / f"{metres}.h5", "Town15")
        for metres in (100_000, 100)
    )
    depth_m, semantic = (clear.labels(name, 0)[0] for name in ("depth", "semantic"))
    assert depth_m[semantic == Semantic.BUILDING].max() > 70
    seen, through_fog = ((shard.light_field(0)[0, 0].astype(float) / 255) ** 2.2 for shard in (clear, foggy))
    fog, near = np.median(through_fog[np.isinf(depth_m)]), (depth_m > 10) & (depth_m < 40)
    contrast = ((through_fog - fog) / (seen - fog + 1e-9))[..., 1][near]
    assert np.median(depth_m[near] * np.log(0.05) / np.log(contrast.clip(1e-9, 0.999))) == pytest.approx(100, rel=0.15)


def test_depth_is_that_of_what_shows_through_glass(server, tmp_path):
    server.configure(glass_m=0.5)
    assert record(server, tiny(STILL), tmp_path / "clip.h5").labels("depth", 0).min() > 2


def test_a_town_without_pavements_says_that_it_has_no_walkers(server, tmp_path):
    server.configure(without_pavements="Town01")
    shard = record(server, tiny(STILL | {"traffic.walkers": 1}), tmp_path / "clip.h5")
    assert shortfalls(shard.attributes) == ["there are no walkers, since the map has no pavement near the start"]


def test_the_barren_town_is_driven_only_when_named(server):
    server.configure(maps="additional")
    world = CarlaWorld(server.address)
    assert {"Town11", "Town12"} & {info.name for info in world.maps()} == {"Town12"}
    assert world.find_map("town11").name == "Town11"
    assert "is installed; its barren Town11" in world.maps_note()


def test_batches_of_stills_show_one_moment_on_a_large_map(server, tmp_path, monkeypatch):
    changes = {"events": False, "duration_s": 1.5, "frames.rate_hz": 1, "carla.warm_up_s": 2, "traffic.vehicles": 0.3}
    settings = tiny(changes | {"rig.rows": 2, "traffic.walkers": 0.3, "carla.label_views": "all"})
    server.configure(maps="additional")
    at_once = record(server, settings, tmp_path / "at-once.h5", "Town12")
    monkeypatch.setattr("simgen.worlds.carla.stills.CAMERAS_PER_BATCH", 3)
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
        driver = WalkerDriver(session.try_spawn(session.blueprint("walker.pedestrian.0001", {}), place))
        for _ in range(200):
            session.tick()
            driver.step(driver.actor.get_location(), 0.0, 1.4, session.step_s)
        assert driver.actor.get_location().x - place.location.x == pytest.approx(1.3, abs=0.1)
        assert driver.actor.get_velocity().x == pytest.approx(1.4)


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


def start_recorder(job, log):
    """In a process of its own, which closing this kills."""
    return closing(run_worker(WorkerCall("simgen.runner.record:record_clip", pickle.dumps(job), log, timeout_s=600)))


def test_a_server_that_dies_is_blamed_long_before_the_time_out(running, tmp_path):
    with StandIn(pictures="ready", die_at_tick=50) as server:
        job = job_of(CarlaWorld(server.address, timeout_s=3600), tiny({"duration_s": 1}), tmp_path / "clip.h5")
        with start_recorder(job, tmp_path / "log") as reports, pytest.raises(UnavailableError, match=server.address):
            list(reports)
    assert not job.shard.exists()


def test_a_server_is_put_back_after_its_recorder_was_killed(server, tmp_path):
    server.configure(pictures="ready")
    world, found = CarlaWorld(server.address, free_port()), server.as_found()
    state = world.probe().state
    with start_recorder(job_of(world, tiny({"duration_s": 60}), tmp_path / "clip.h5"), tmp_path / "log") as reports:
        next(report for report in reports if report.done)
    assert server.as_found()["actors"] and server.as_found()["rendering"] != found["rendering"]
    world.restore(state)
    assert server.as_found() == found
