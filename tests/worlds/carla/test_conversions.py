"""What needs no server."""

import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simgen.errors import InputError
from simgen.luminance import luminance
from simgen.rig import Rig
from simgen.scenario.clip import Mount
from simgen.worlds.carla.cameras import decoding
from simgen.worlds.carla.cameras.brightness import brightness_fault
from simgen.worlds.carla.errors import ClipError
from simgen.worlds.carla.server import catalogue
from simgen.worlds.carla.server.address import check_listening, is_refused, split_address

carla = pytest.importorskip("carla")

from simgen.worlds.carla import axes  # noqa: E402
from simgen.worlds.carla.cameras import dvs, image_motion  # noqa: E402
from simgen.worlds.carla.traffic import walkers  # noqa: E402

ANGLES = st.floats(-180, 180, width=32)
BASE = [f"/Game/Carla/Maps/Town{n}{opt}" for n in ("01", "02", "03", "04", "05", "10HD") for opt in ("", "_Opt")]


@given(ANGLES, ANGLES, ANGLES)
def test_matrices_are_the_clients(pitch, yaw, roll):
    transform = carla.Transform(carla.Location(1, -2, 3), carla.Rotation(pitch, yaw, roll))
    np.testing.assert_allclose(axes.matrices([transform])[0], transform.get_matrix(), atol=2e-6)


def test_a_camera_to_the_right_and_below_in_an_array_that_looks_left():
    mount = Mount(forward_m=2, height_m=1.5, yaw_deg=90)
    place = axes.camera_on_vehicle(mount, np.array([0.1, 0.2, 0]))
    assert (place.location.x, place.location.y, place.location.z) == pytest.approx((2.1, 0, 1.3), abs=1e-6)
    assert place.get_forward_vector().y == pytest.approx(-1)
    assert axes.camera_on_vehicle(Mount(pitch_deg=30), np.zeros(3)).get_forward_vector().z == pytest.approx(0.5)
    world_from_rig = axes.WORLD_FROM_CARLA @ axes.vehicle_from_rig(mount)
    np.testing.assert_allclose(world_from_rig[:3], [[1, 0, 0, 2], [0, 0, 1, 0], [0, -1, 0, 1.5]], atol=1e-12)


def test_depth_has_its_low_byte_in_red_and_is_infinite_for_sky():
    bgra = np.array([[[0, 0, 1, 255], [0, 1, 0, 255], [1, 0, 0, 255], [255, 255, 255, 255], [0, 0, 0, 255]]], np.uint8)
    depth_m = decoding.depth_m(bgra)
    assert depth_m.dtype == np.float32
    np.testing.assert_allclose(depth_m[0], np.array([1, 256, 65536, np.inf, 1]) * 1000 / 16_777_215, rtol=1e-6)


def test_instances_of_two_classes_differ_and_sky_and_road_have_none():
    bgra = np.array([[[1, 2, 14, 255], [1, 2, 3, 255], [9, 9, 11, 255], [5, 5, 1, 255]]], np.uint8)
    assert decoding.instance(bgra).tolist() == [[14 << 16 | 258, 3 << 16 | 258, 0, 0]]


def test_luminance_is_that_of_the_key_frames():
    bgra, out = np.random.default_rng(0).integers(0, 256, (9, 11, 4), np.uint8), np.full((9, 11), np.nan, np.float32)
    decoding.fill_luminance(bgra, decoding.luminance_tables(), out)
    np.testing.assert_allclose(out, luminance(bgra[..., [2, 1, 0]]), rtol=1e-6)


def test_event_times_go_from_the_episodes_nanoseconds_to_the_steps_microseconds():
    tick_ns = 3_600_123_456_789
    records = np.array([(1, 2, tick_ns + ns, 1) for ns in (-5_000_001, -2_500_000, -1, 0)], dvs.RECORD)
    events = dvs.to_events(records, tick_ns / 1e9, 10_000, 15_000)
    records["x"] = 0
    assert (events.t.tolist(), events.x.tolist()) == ([10_000, 12_500, 14_999, 14_999], [1] * 4)
    records["t_ns"] //= 1000
    with pytest.raises(ClipError, match="for the step from 10000 to 15000 us"):
        dvs.to_events(records, tick_ns / 1e9, 10_000, 15_000)


def shifted(x=0.0, y=0.0, z=0.0):
    return np.array([[1, 0, 0, x], [0, 1, 0, y], [0, 0, 1, z], [0, 0, 0, 1]], float)


def test_motion_before_a_wall_is_that_of_the_closed_form():
    rig, camera = Rig(3, 3, 80, 60, 90, 0.1), axes.CARLA_FROM_OPENCV
    wall = np.full((60, 80, 4), (1, 0, 0, 255), np.uint8)
    depth_m, points = 65536 * 1000 / 16_777_215, image_motion.sample_points(rig, (1, 1), wall)
    now = image_motion.TickPoses(camera, {})
    sideways_px = image_motion.largest_motion_px(rig, points, now, image_motion.TickPoses(shifted(y=0.1) @ camera, {}))
    assert sideways_px == pytest.approx(40 * 0.1 / depth_m)
    forwards_px = image_motion.largest_motion_px(rig, points, now, image_motion.TickPoses(shifted(x=-0.1) @ camera, {}))
    assert forwards_px == pytest.approx(50 * 0.1 / (depth_m + 0.1), rel=0.03)

    box = carla.BoundingBox(carla.Location(), carla.Vector3D(0.5, 0.5, 0.5))
    passing = (image_motion.TickPoses(camera, {7: (shifted(x=depth_m, y=y), box)}) for y in (0, 0.3))
    assert image_motion.largest_motion_px(rig, points, *passing) == pytest.approx(40 * 0.3 / depth_m)


def test_a_base_install_has_every_split_and_no_town_in_two():
    others = ["AnnotationColorLandscape", "/Game/Carla/Maps/Town12/Town12_Tile_1_2", "/Game/Carla/Maps/OpenDriveMap"]
    others += ["Town15_Buildings", "Town15_RepSplinesCaps", "DigitalTwinMap", "LargeMap"]
    maps = catalogue.drivable_maps([*others, *BASE])
    splits = {info.name: info.split for info in maps}
    assert len(maps) == 12
    assert (splits["Town01"], splits["Town02"], splits["Town05"]) == ("train", "val", "test")
    assert all(split == splits[name.removesuffix("_Opt")] for name, split in splits.items())
    assert all(word in catalogue.maps_note(maps) for word in ("12", "18", "AdditionalMaps", "Town06"))


@pytest.mark.parametrize(("text", "parts"), [(" Render-1:2004 ", ("render-1", 2004)), ("gpu", ("gpu", 2000))])
def test_addresses(text, parts):
    assert split_address(text) == parts


@pytest.mark.parametrize("text", ["", "2000", ":2000", "a:b", "a:0", "a:70000", "tcp://a:1", "a:1,b:2", "a..b:1"])
def test_what_is_no_address(text):
    with pytest.raises(InputError, match="write HOST:PORT"):
        split_address(text)


@pytest.mark.parametrize("look", [check_listening, is_refused])
def test_a_server_is_never_hung_up_on_without_a_call(look):
    msgpack = pytest.importorskip("msgpack")
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        looked = pool.submit(look, address := f"127.0.0.1:{listener.getsockname()[1]}")
        with listener.accept()[0] as link:
            assert msgpack.unpackb(link.recv(100)) == [0, 0, "version", [[False]]]
        assert not looked.result()
    assert is_refused(address)


def test_one_bad_view_is_a_fault_but_a_white_sky_is_not():
    views = np.full((4, 20, 20, 3), 110, np.uint8)
    views[:, :10] = 255
    assert brightness_fault(views) is None
    views[1] = 254
    assert brightness_fault(views) == "blown out"
    views[1] = 3
    assert brightness_fault(views) == "black"


@pytest.mark.reference
@pytest.mark.parametrize(("name", "share"), [("Town01", 0.5), ("Town03", 0.5), ("Town04", 0.1)])
def test_real_towns_have_unbroken_pavements_to_walk_on(reference_data, name, share):
    """Town04 is mostly motorway, which has none."""
    town = carla.Map(name, (reference_data / "xodr" / f"{name}.xodr").read_text())
    places = [waypoint.transform.location for waypoint in town.generate_waypoints(40) if not waypoint.is_junction]
    paths_m = [path for place in places[::4] if len(path := walkers.pavement_beside(town, place, 0.25)) > 3]
    assert len(paths_m) > share * len(places[::4])
    for path_m in paths_m:
        assert np.linalg.norm(np.diff(path_m, axis=0), axis=1).max() < 6
        assert town.get_waypoint(carla.Location(*path_m[len(path_m) // 2]), project_to_road=False) is None
