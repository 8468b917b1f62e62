import os
import re
import subprocess
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

from simgen.compute.cuda.runtime import GpuKernel, download, upload
from simgen.render.cuda import binning, culling, shading, tile_history, visibility
from simgen.render.cuda.tile_history import CudaTileHistory
from simgen.render.hinges import HINGE, HingedPoses
from simgen.render.lights import Lamp, RoomLight
from simgen.render.raster.tiles import TILE_PX, tile_grid
from simgen.render.renderer import Renderer
from simgen.render.tile_history import TileHistory
from simgen.rig import Rig
from simgen.scenario.clip import Clip, Sampling
from simgen.streaming.loop import drive_steps
from simgen.worlds.rendered.drive import RenderedDrive
from simgen.worlds.streets.scene import drive_through
from tests.compute.cuda.backends import compiled_to_ptx, emulated, real
from tests.render.cuda.corner import TINY_RIG, corner, poses_at, results
from tests.render.scenes import lamp, mesh_of, poses, renderer_of, wall

RIG = Rig(2, 3, 101, 75, 70.0, 0.25)
HINGES = np.array([(0, (1, 0, 0.4))], HINGE)
ROOT = Path(__file__).parents[3]


@pytest.fixture(params=[emulated, real])
def gpu(request):
    with request.param():
        yield


@cache
def corner_on_cpu():
    return corner(RIG, "cpu")


def assert_alike(found, expected, motion_share=1e-3):
    """Rounding may give a sample that lies on an edge to the other face."""
    assert found.keys() == expected.keys()
    tolerances = {"luminance": (0, 1e-3), "rgb": (0, 1), "depth": (1e-4, 0), "flow": (1e-4, 1e-2)}
    for name in found.keys() - {"motion"}:
        assert (found[name].shape, found[name].dtype) == (expected[name].shape, expected[name].dtype)
        assert np.isclose(found[name], expected[name].astype(float), *tolerances.get(name, (0, 0))).mean() > 0.9995, (
            name
        )
    np.testing.assert_allclose(found["luminance"], expected["luminance"], atol=0.15)
    np.testing.assert_allclose(found["motion"], expected["motion"], rtol=motion_share, atol=1e-4)


@pytest.mark.parametrize("domain", ["display", "linear"])
def test_pictures_motion_and_labels_are_the_cpus(gpu, domain):
    renderer = corner(RIG, "cuda")
    expected = results(corner_on_cpu(), domain=domain)
    assert len(np.unique(expected["semantic"])) == 7
    assert_alike(results(renderer, domain=domain), expected)


def test_a_focus_shifts_the_views_as_on_the_cpu(gpu):
    rig = Rig(2, 3, 53, 37, 70.0, 0.25, focus_m=0.7)
    assert_alike(*(results(corner(rig, device)) for device in ("cuda", "cpu")))


def test_a_rooms_light_is_the_cpus(gpu):
    lamps = [Lamp((6, 0, 3), (9, 6, 3)), Lamp((3, -3, 2), (2, 4, 6), direction=(1, 0, 0), beam=1)]
    room = RoomLight((-1, -6, 0), (14, 5, 5), lamps, fill=0.1)
    found, expected = (results(corner(RIG, device, room=room)) for device in ("cuda", "cpu"))
    assert np.abs(expected["luminance"] - results(corner_on_cpu())["luminance"]).mean() > 0.03
    assert_alike(found, expected)


@pytest.mark.parametrize("room", [None, RoomLight((-1, -6, 0), (14, 5, 5), [Lamp((6, 0, 3), (9, 6, 3), flicker=0.4)])])
def test_the_night_and_its_flicker_are_the_cpus(gpu, room):
    def drawn(device):
        renderer = corner(Rig(1, 2, 53, 37, 70.0, 0.25), device, leaves=20, room=room, night=True)
        return np.array([renderer.light(poses_at(0), wave) for wave in (0, 1)])

    found, expected = drawn("cuda"), drawn("cpu")
    assert expected.max() > 5 and (expected[1] > 1.05 * expected[0]).mean() > 0.1
    assert np.isclose(found, expected, rtol=2e-3, atol=1e-4).mean() > 0.999


def test_lists_that_are_too_short_grow(gpu, monkeypatch):
    monkeypatch.setattr("simgen.render.cuda.renderer.FIRST_CAPACITY", 1)
    assert_alike(results(corner(RIG, "cuda")), results(corner_on_cpu()))


def test_the_order_of_threads_changes_nothing():
    def drawn(seed):
        with emulated(seed):
            return results(corner(RIG, "cuda"))

    np.testing.assert_equal(drawn(1), drawn(2))


@pytest.mark.parametrize("half_m", [0.1, 2])
def test_an_exact_tie_goes_to_the_face_that_the_cpu_draws_first(gpu, half_m):
    # More faces than there are depth biases.
    mesh = mesh_of(*((wall(5, half_m), lamp(number / 100)) for number in range(100)))
    found, expected = (results(renderer_of(mesh, device=device), [poses()]) for device in ("cuda", "cpu"))
    assert expected["luminance"].max() > 0.4
    np.testing.assert_allclose(found["luminance"], expected["luminance"], atol=1e-5)


def test_nothing_in_sight_gives_the_sky(gpu):
    mesh = mesh_of((wall(-5), lamp(1)))
    assert_alike(*(results(renderer_of(mesh, device=device), [poses()]) for device in ("cuda", "cpu")))


@pytest.mark.parametrize("share", [0, 0.4])
def test_only_the_chosen_tiles_are_drawn(gpu, share):
    renderer, times = corner(RIG, "cuda"), [poses_at(t_s) for t_s in (0.3, 0.29, 0.32)]
    whole = results(renderer, times, labels=())
    results(renderer, labels=())
    tiles = np.random.default_rng(0).uniform(size=tile_grid(RIG)) < share
    luminance, rgb = upload(np.full_like(whole["luminance"], -1)), np.full_like(whole["rgb"], 7)
    motion = renderer.draw(times[0], "display", luminance, rgb, tiles=tiles, motion_to=times[1:])
    drawn = tiles.repeat(TILE_PX, 0).repeat(TILE_PX, 1)[: RIG.height, : RIG.width]
    np.testing.assert_array_equal(download(luminance), np.where(drawn, whole["luminance"], -1))
    np.testing.assert_array_equal(rgb, np.where(drawn[..., None], whole["rgb"], 7))
    np.testing.assert_array_equal(motion, whole["motion"] * tiles)


def test_the_spline_through_tiles_is_the_cpus(gpu):
    rng, shape = np.random.default_rng(0), (RIG.rows, RIG.cols, RIG.height, RIG.width)
    on_cpu, on_gpu = (kind(RIG, with_flicker=True) for kind in (TileHistory, CudaTileHistory))
    steepening = rng.uniform(1, 3, tile_grid(RIG))
    for t_us in (0, 700, 2000, 2500, 4000, 4100, 6000):
        frame, tiles = rng.random(shape, np.float32), (rng.random(tile_grid(RIG)) < 0.7) | (t_us in (0, 6000))
        on_cpu.add(frame, t_us, tiles, steepening, 1 - frame)
        on_gpu.add(upload(frame), t_us, tiles, steepening, upload(1 - frame))
    on_cpu.expect([0, 2000, 3000, 6000])
    for t_us in (0, 2000, 3000, 6000):
        expected, found = on_cpu.interpolate(t_us), on_gpu.interpolate(t_us)
        np.testing.assert_allclose(download(found[0]), expected[0], atol=1e-5)
        np.testing.assert_allclose(download(found[1]), expected[1], atol=1e-7)
        np.testing.assert_allclose(download(found[2]), expected[2], atol=1e-6)


def hinged_at(t_s):
    """The car drives into the tunnel, rocks on a hinge, and its lamp comes on."""
    joints = np.array([3 * t_s, 9 - 12 * t_s, -2.5, 0, 0.3, 0.05])
    return HingedPoses.of(poses_at(t_s).world_from_rig, HINGES, joints, None, np.array([0.7 * (t_s > 0.02)]))


@pytest.mark.parametrize(("poses_of", "night"), [(poses_at, False), (hinged_at, True)])
def test_batches_of_steps_are_the_steps_taken_one_at_a_time(gpu, monkeypatch, poses_of, night):
    rig = Rig(1, 2, 53, 37, 70.0, 0.25)
    clip = Clip("c", "m", "train", 0, 0, 1, rig, 0.1, 0.1, sampling=Sampling(max_motion_px=0.07))

    def steps(most, plain=False):
        monkeypatch.setattr("simgen.compute.gpu_batches.MAX_STEPS", most)
        renderer = corner(rig, "cuda", leaves=20, night=night)
        if most == 1:  # As on the CPU, draw each picture alone, and then copy its tiles to the history.
            renderer.draw_into = partial(Renderer.draw_into, renderer)
        drive = RenderedDrive(clip, renderer, (lambda t_s: replace(poses_of(t_s))) if plain else poses_of)
        return {
            step.t_us: np.array([download(each) for each in (step.luminance, step.slope, step.flicker or step.slope)])
            for step in drive_steps(drive, 40_000, 30)
        }

    monkeypatch.setattr("simgen.render.cuda.renderer.PASS_PIXELS", 30_000)
    found, expected = steps(32), steps(1, plain=True)
    assert found.keys() == expected.keys() and len(found) > 40
    assert np.isclose([*found.values()], [*expected.values()], 1e-4, 1e-7).mean() > 0.9999


def test_every_kernel_compiles_to_ptx_and_works_on_pixels_in_float32():
    with compiled_to_ptx() as ptx:
        results(renderer := corner(TINY_RIG, "cuda", leaves=1, night=True))
        kept, frame, tiles = renderer.tile_history(), renderer.empty_luminance(), np.ones(tile_grid(TINY_RIG), bool)
        kept.add(frame, 0, tiles, tiles, frame)
        kept.interpolate(0)
        renderer.draw(hinged_at(0), "display", frame)
    modules = culling, binning, visibility, shading, tile_history
    kernels = [{name for name, each in vars(module).items() if isinstance(each, GpuKernel)} for module in modules]
    assert ptx.keys() == {"clear"}.union(*kernels)
    # These run once a body, a face or a tile.
    assert {name for name, code in ptx.items() if ".f64" in code} <= {
        "project",
        "fill_bins",
        "fill_intervals",
        *kernels[0],
    }
    for name, code in ptx.items():
        assert name in kernels[0] or not re.search(r"\.local|\bcall\b", code), f"{name} needs a stack"
        assert len(re.findall(r"^\s*\.param", code, re.MULTILINE)) * 8 < 4096, f"{name} has too many parameters"


def test_numbas_simulator_draws_the_cpus_picture(tmp_path):
    command = [sys.executable, "-m", results.__module__, tmp_path / "drawn.npz"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True)
    with np.load(tmp_path / "drawn.npz") as found:
        assert_alike(dict(found), results(corner(TINY_RIG, "cpu", leaves=6)))


@pytest.mark.parametrize("name", ["downtown", "forest"])
def test_a_gpu_draws_real_maps_as_the_cpu_does(name, map_cache):
    with real():
        town = map_cache.town(name)
        clip = Clip("clip", name, "train", 0, 0, 1, Rig(5, 5, 346, 260, 70.0, 0.06), 0.1, 0.1)
        drives = [drive_through(town, clip, device=device) for device in ("cuda", "cpu")]
        times = [drives[0].poses_at(t_s) for t_s in (2.002, 2, 2.003)]
        found, expected = (results(drive.renderer, times) for drive in drives)
    # In a town, a face that owns one sample in one view may be its tile's fastest.
    assert_alike(found, expected, motion_share=0.02)
