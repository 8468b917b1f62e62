"""The stand-in is the yardstick for the CARLA world, so it is itself measured against the client's own geometry."""

import itertools
import queue
import subprocess

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.carla_server import StandIn, ask, free_port, write_launcher
from tests.carla_server.boxes import matrix, six_numbers
from tests.carla_server.dvs import EVENT, Dvs

carla = pytest.importorskip("carla")

WIDTH, HEIGHT, FOCAL_PX = 160, 120, 80
PLAIN = {"exposure_mode": "manual", "motion_blur_intensity": 0, "bloom_intensity": 0, "lens_flare_intensity": 0}
ROAD, SIDEWALK, CAR = 1, 2, 14


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, StandIn() as server:
        patch.setenv("CARLA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield server


@pytest.fixture(scope="module")
def client(server):
    client = carla.Client("127.0.0.1", server.port, worker_threads=1)
    client.set_timeout(60)
    client.get_world().apply_settings(carla.WorldSettings(synchronous_mode=True, fixed_delta_seconds=0.05))
    for command in ("r.DefaultFeature.AntiAliasing 1", "r.Tonemapper.Quality 3"):
        ask(server.port, "console_command", command)
    return client


@pytest.fixture
def world(server, client):
    server.configure(maps="additional")
    return client.load_world("Town01", reset_settings=False)


def spawn(world, name, transform, parent=None, **attributes):
    blueprint = world.get_blueprint_library().find(name)
    for key, value in attributes.items():
        blueprint.set_attribute(key, str(value))
    return world.spawn_actor(blueprint, transform, parent)


@pytest.fixture
def camera(world):
    """Gives a new camera's queue of measurements."""
    sensors = []

    def add(kind, transform, parent=None, **attributes):
        size = {"image_size_x": WIDTH, "image_size_y": HEIGHT}
        sensors.append(spawn(world, f"sensor.camera.{kind}", transform, parent, **size, **attributes))
        measurements = queue.Queue()
        sensors[-1].listen(measurements.put)
        return measurements

    yield add
    for sensor in sensors:
        sensor.stop()


def film(world, *cameras):
    """Tick until all cameras deliver, and return what they show in one frame."""
    while any(measurements.empty() for measurements in cameras):
        world.tick()
    frame = world.tick()
    return [next(each for each in iter(measurements.get, None) if each.frame == frame) for measurements in cameras]


def bgra(image):
    return np.frombuffer(image.raw_data, np.uint8).reshape(HEIGHT, WIDTH, 4).astype(int)


def project(image, points):
    """The recipe of CARLA's documentation, with pixel centres on whole numbers."""
    ahead, right, up, _ = np.moveaxis(points @ np.transpose(image.transform.get_inverse_matrix()), -1, 0)
    return np.stack([WIDTH / 2 + FOCAL_PX * right / ahead, HEIGHT / 2 - FOCAL_PX * up / ahead], axis=-1) - 0.5


def unproject(depth):
    metres = bgra(depth) @ [65536, 256, 1, 0] / (2**24 - 1) * 1000
    rows, columns = np.indices(metres.shape) + 0.5
    rays = np.dstack([metres / metres, (columns - WIDTH / 2) / FOCAL_PX, (HEIGHT / 2 - rows) / FOCAL_PX, 1 / metres])
    return rays * metres[..., None] @ np.transpose(depth.transform.get_matrix())


def tilted_view(place):
    """From behind a place on the road, to its left, and turned about all three axes."""
    location = carla.Location(place.transform(carla.Location(-8, -1.5, 3)))
    return carla.Transform(location, carla.Rotation(pitch=-14, yaw=place.rotation.yaw + 20, roll=11))


@given(st.tuples(*[st.floats(-80, 80)] * 6))
def test_poses_are_the_clients(numbers):
    theirs = carla.Transform(carla.Location(*numbers[:3]), carla.Rotation(*numbers[3:])).get_matrix()
    np.testing.assert_allclose(matrix(numbers[:3], numbers[3:]), theirs, atol=1e-5)
    np.testing.assert_allclose(six_numbers(np.array(theirs)), numbers, atol=1e-3)


def test_labels_lie_where_the_client_says_that_the_road_and_a_car_are(world, camera):
    town = world.get_map()
    place = town.get_spawn_points()[0]
    car = spawn(world, "vehicle.tesla.model3", place)
    car.set_simulate_physics(False)
    kinds = "depth", "semantic_segmentation", "instance_segmentation"
    depth, semantic, instance = film(world, *(camera(kind, tilted_view(place)) for kind in kinds))
    points, tags = unproject(depth), bgra(semantic)[..., 2]
    for tag, lane_type in ((ROAD, carla.LaneType.Driving), (SIDEWALK, carla.LaneType.Sidewalk)):
        assert abs(points[tags == tag][:, 2]).max() < 1e-3
        lanes = [town.get_waypoint(carla.Location(*at[:3]), False, lane_type) for at in points[tags == tag][::11]]
        assert np.mean([lane is not None for lane in lanes]) > 0.97
    on_car = points[tags == CAR] @ np.transpose(car.get_transform().get_inverse_matrix())
    half = car.bounding_box.extent
    assert abs(on_car[:, :2]).max(axis=0) == pytest.approx([half.x, half.y], abs=0.002)
    assert set(bgra(instance)[tags == CAR] @ [256, 1, 0, 0]) == {car.id}


def test_flow_and_paint_follow_a_moving_camera(world, camera):
    car = spawn(world, "vehicle.tesla.model3", world.get_map().get_spawn_points()[0])
    car.enable_constant_velocity(carla.Vector3D(8, 0, 0))
    mount = carla.Transform(carla.Location(3, 0.4, 1.5))
    cameras = camera("rgb", mount, car, **PLAIN), camera("depth", mount, car), camera("optical_flow", mount, car)
    before, _, _ = film(world, *cameras)
    world.tick()
    after, depth, flow = (measurements.get() for measurements in cameras)
    here, there = project(after, unproject(depth)), project(before, unproject(depth))
    moved_px = np.frombuffer(flow.raw_data, "<f4").reshape(HEIGHT, WIDTH, 2) * [WIDTH / 2, -HEIGHT / 2]
    np.testing.assert_allclose(moved_px, here - there, atol=0.1)
    x, y = np.moveaxis(there.round().clip(0, [WIDTH - 1, HEIGHT - 1]).astype(int), -1, 0)
    assert abs(bgra(before)[y, x] - bgra(after)).mean() < 0.4 * abs(bgra(before) - bgra(after)).mean()


def test_exposure_follows_the_attributes(world, camera):
    view = tilted_view(world.get_map().get_spawn_points()[0])
    changes = {}, {"exposure_compensation": -1}, {"iso": 50}, {"shutter_speed": 400}, {"fstop": 1.4 * 2**0.5}
    images = film(world, *(camera("rgb", view, **PLAIN, **change) for change in changes))
    full, *halves = (np.median((bgra(image)[..., :3] / 255) ** 2.2) for image in images)
    assert halves == pytest.approx([full / 2] * 4, rel=0.05)


def test_the_event_camera_is_silent_until_the_light_changes(world, camera):
    view = tilted_view(world.get_map().get_spawn_points()[0])
    events, pictures = camera("dvs", view, **PLAIN), camera("rgb", view)
    for _ in range(3):
        (before,) = film(world, pictures)
    world.set_weather(carla.WeatherParameters(sun_altitude_angle=-30))
    frame = world.tick()
    first = events.get(timeout=60)
    fired = np.frombuffer(first.raw_data, EVENT)
    assert first.frame == frame
    assert not fired["pol"].any()
    assert before.timestamp * 1e9 < fired["t"].min() < fired["t"].max() <= first.timestamp * 1e9 + 10


@pytest.mark.parametrize(("negative_threshold", "counts"), [(0.125, (150, 135)), (-0.125, (15, 0))])
def test_a_negative_threshold_stalls_the_event_camera(negative_threshold, counts):
    """Ten rises and nine falls of 15.5 thresholds; each fall stops short of the first level."""
    quiet = {"sigma_positive_threshold": 0, "sigma_negative_threshold": 0, "refractory_period_ns": 0}
    thresholds = {"positive_threshold": 0.125, "negative_threshold": negative_threshold}
    dvs = Dvs(quiet | thresholds | {"use_log": True, "log_eps": 0})
    greys = [30, *[208, 29] * 9, 208]
    on = np.concatenate([dvs.step(np.full((1, 1, 4), grey, np.uint8), t)["pol"] for t, grey in enumerate(greys)])
    assert (on.sum(), (~on).sum()) == counts


def test_the_traffic_manager_keeps_a_car_in_its_lane_and_the_crowd_leads_a_walker(server, client, world):
    from simgen.worlds.carla.client.wakeups import find_waker
    from simgen.worlds.carla.client.watchdog import Watchdog

    town, manager = world.get_map(), client.get_trafficmanager(free_port())
    manager.set_synchronous_mode(True)
    watchdog = Watchdog(server.address, 60)  # Beside a Traffic Manager, the client's tick can miss its wake-up.
    watchdog.wake = find_waker(manager.get_port())
    world.set_pedestrians_seed(1)
    car = spawn(world, "vehicle.audi.tt", town.get_spawn_points()[0])
    car.set_autopilot(True, manager.get_port())
    start = world.get_random_location_from_navigation() + carla.Location(z=1)
    walker = spawn(world, "walker.pedestrian.0001", carla.Transform(start))
    controller = spawn(world, "controller.ai.walker", carla.Transform(), walker)
    watchdog.call(world.tick)
    controller.start()
    controller.go_to_location(world.get_random_location_from_navigation())
    path = [car.get_location() for _ in range(300) if watchdog.call(world.tick)]
    controller.stop()
    manager.shut_down()
    assert sum(a.distance(b) for a, b in itertools.pairwise(path)) > 100
    assert max(town.get_waypoint(at).transform.location.distance(at) for at in path) < 0.6
    assert walker.get_location().distance(start) > 5
    assert town.get_waypoint(walker.get_location(), False, carla.LaneType.Sidewalk)


def test_it_refuses_what_a_real_server_refuses(client, world):
    place = world.get_map().get_spawn_points()[0]
    spawn(world, "vehicle.audi.tt", place)
    with pytest.raises(RuntimeError, match="collision at spawn position"):
        spawn(world, "vehicle.audi.a2", place)
    with pytest.raises(IndexError):
        spawn(world, "sensor.camera.depth", place, gamma=2.2)
    with pytest.raises(RuntimeError, match="'Town08' not found"):
        client.load_world("Town08", reset_settings=False)
    assert client.apply_batch_sync([carla.command.DestroyActor(10**6)])[0].has_error()


def test_a_large_map_sleeps_until_a_hero_comes(client, world):
    world = client.load_world("Town12", reset_settings=False)
    first, second = world.get_map().get_spawn_points()[:2]
    car = spawn(world, "vehicle.audi.tt", first)
    world.tick()
    assert car.is_dormant
    spawn(world, "vehicle.audi.tt", second, role_name="hero")
    world.tick()
    assert not car.is_dormant


def test_the_launcher_takes_unreals_arguments_and_runs_the_server_as_its_child(tmp_path):
    port, launcher = free_port(), write_launcher(tmp_path, first={"version": "0.9.15"})
    for version in ("0.9.15", "0.9.16"):
        arguments = ["-RenderOffScreen", "-nosound", f"-carla-rpc-port={port}", "-graphicsadapter=1"]
        with subprocess.Popen([launcher, *arguments], stdout=subprocess.PIPE) as script:
            script.stdout.readline()
            (child,) = psutil.Process(script.pid).children()
            answer = ask(port, "version")
            child.kill()
        assert answer == version
        assert (tmp_path / "launches.txt").read_text().splitlines()[-1].split() == [str(child.pid), *arguments]
