import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest

from simgen import DamagedDataError, InputError, open_dataset
from simgen.cli import main
from simgen.files.locks import claim_folder
from simgen.lightfield import (
    RandomCrops,
    Recipe,
    degraded_pair,
    find_scenes,
    imresize,
    make_pair,
    read_benchmark,
    recipe_of,
    rgb_to_y,
    rgb_to_ycbcr,
    summarise_benchmark,
    verify_benchmark,
)
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.manifest import read_checksummed, write_checksummed
from tests.evaluation.scenes import count_field, write_clip
from tests.kills import contents
from tests.lightfield.fields import convert, plane, write_drives, write_hci, write_npy

VIEWS = plane(3, 3, 70, 101)
THREE = ("--views", 3, "--scales", 2)


def arrays(path):
    with h5py.File(path) as file:
        return {name: file[name][:] for name in file}


def benchmark_files(root):
    folder = benchmark_folder(root, read_benchmark(root))
    return [*(file for entry in folder.benchmark.scenes for file in folder.files(entry)), root / "benchmark.json"]


def mosaic(views):
    return np.block([list(row) for row in views])


@pytest.fixture
def tree(tmp_path):
    for seed, place in enumerate(("training/a", "training/b", "test/c")):
        write_npy(tmp_path / f"datasets/Set/{place}.npy", plane(3, 3, 70, 101, seed=seed))
    return tmp_path / "datasets"


@pytest.mark.parametrize(
    ("views", "stored"),
    [
        (VIEWS, "uint8"),
        (VIEWS / 255, "uint8"),
        (np.float32(VIEWS) / 255, "uint8"),
        (VIEWS.astype(np.uint16) * 200, "uint16"),
        (VIEWS * 200.0 / 65535, "uint16"),
        (VIEWS / 250, "float64"),
    ],
)
def test_views_are_stored_once_and_without_loss(tmp_path, views, stored):
    assert convert(write_npy(tmp_path / "a.npy", views), "--views", 3, "--shears=-4..4", out=tmp_path / "out") == 0
    (scene,) = find_scenes(tmp_path / "out")
    assert scene.load().views.dtype == views.dtype and scene.load().views.tobytes() == views.tobytes()
    assert {name: array.dtype for name, array in arrays(scene.path).items()} == {"views": stored}
    assert len(recipe_of([scene]).variants()) == 18


def test_a_benchmark_gives_what_its_sources_give_and_names_them_without_paths(tmp_path, capsys):
    hci = write_hci(tmp_path / "private/hci", VIEWS, np.ones((70, 101)))
    sources, out = (
        [hci, write_drives(tmp_path / "private/drives"), write_npy(tmp_path / "a.npy", VIEWS)],
        tmp_path / "out",
    )
    assert convert(*sources, *THREE, "--shears=0,1.25", "--noise", 2, "--licence", "MIT", out=out) == 0
    assert "Crop       4 px a side at 2x" in capsys.readouterr().out
    scenes = find_scenes(out)
    variant = recipe_of(scenes).variants()[1]
    assert recipe_of(scenes) == Recipe(views=3, scales=(2,), shears=(0, 1.25), noise=2)
    for stored, source in zip(scenes, find_scenes(sources), strict=True):
        assert (stored.name, stored.set, stored.split, stored.map) == (
            source.name,
            source.set,
            source.split,
            source.map,
        )
        for ours, theirs in zip(make_pair(stored, variant), make_pair(source, variant), strict=True):
            np.testing.assert_array_equal(ours, theirs)
    assert [scene.licence for scene in scenes] == ["CC-BY-NC-SA-4.0", *["MIT"] * 5]
    assert scenes[1].load().centring_px == -3 and find_scenes(scenes[1].path) == [scenes[1]]
    assert not any(b"private" in content or str(tmp_path).encode() in content for content in contents(out).values())
    assert set(benchmark_files(out)) == {out / path for path in contents(out)}


def test_basiclfsr_files(tree, tmp_path):
    assert convert(tree, "--views", 3, "--scales", "2", "--format", "basiclfsr", out=tmp_path) == 0
    patches = sorted((tmp_path / "data_for_training/SR_3x3_2x/Set").iterdir())
    assert [path.name for path in patches] == [f"00000{number}.h5" for number in range(1, 5)]
    patch, luma = arrays(patches[3]), rgb_to_y(plane(3, 3, 70, 101, seed=1)[:, :, :64, 32:96])
    np.testing.assert_allclose(patch["Hr_SAI_y"].T, mosaic(luma), atol=1e-6)
    np.testing.assert_allclose(patch["Lr_SAI_y"].T, mosaic(imresize(luma, 0.5, axes=(2, 3))), atol=1e-6)

    test = arrays(tmp_path / "data_for_test/SR_3x3_2x/Set/c.h5")
    target = rgb_to_ycbcr(plane(3, 3, 70, 101, seed=2)[:, :, :68, :100])
    assert {array.dtype for array in (*test.values(), *patch.values())} == {np.dtype("f4")}
    np.testing.assert_allclose(test["Hr_SAI_y"].T, mosaic(target[..., 0]), atol=1e-6)
    np.testing.assert_allclose(test["Lr_SAI_y"].T, mosaic(imresize(target, 0.5)[..., 0]), atol=1e-6)
    np.testing.assert_allclose(test["Sr_SAI_cbcr"][1].T, mosaic(imresize(imresize(target, 0.5), 2)[..., 2]), atol=1e-6)

    (scene,) = find_scenes(tmp_path, splits=["test"])
    assert (scene.set, scene.name, len(find_scenes(tmp_path))) == ("Set", "c", 5)
    np.testing.assert_allclose(rgb_to_y(scene.load().views), target[..., 0], atol=1e-6)


@pytest.mark.reference
def test_basiclfsr_files_equal_its_generators(reference_data, tmp_path):
    expected = np.load(reference_data / "expected/basiclfsr_iso_chart_2x.npz")
    for split in ("training", "test"):
        (tmp_path / "datasets/EPFL" / split).mkdir(parents=True)
        (tmp_path / "datasets/EPFL" / split / "chart").symlink_to(reference_data / "lightfields/epfl_iso_chart_1")
        options = ("--scales", 2, "--format", "basiclfsr")
        assert convert(tmp_path / "datasets/EPFL" / split, *options, out=tmp_path / split) == 0
    training = tmp_path / "training/data_for_training/SR_5x5_2x/EPFL"
    assert len(list(training.iterdir())) == 216
    for number in ("000001", "000019", "000216"):
        for name, array in arrays(training / f"{number}.h5").items():
            np.testing.assert_allclose(array, expected[f"training_{number}_{name}"], rtol=0, atol=1e-6)
    test = arrays(tmp_path / "test/data_for_test/SR_5x5_2x/EPFL/chart.h5")
    for name in ("Hr_SAI_y", "Lr_SAI_y", "Sr_SAI_cbcr"):
        assert test[name].shape == tuple(expected[f"test_{name}_shape"])
        np.testing.assert_allclose(test[name][..., ::13, ::13], expected[f"test_{name}_every_13th"], rtol=0, atol=1e-6)
    shutil.rmtree(tmp_path)


def test_epit_files(tmp_path):
    views = plane(3, 3, 145, 210)
    for split in ("training", "test"):
        source = write_npy(tmp_path / f"datasets/Set/{split}/a.npy", views)
        assert convert(source, "--views", 3, "--format", "epit", out=tmp_path / split) == 0
    expected = np.float32(views / 255).transpose(4, 0, 1, 2, 3)
    _, second = sorted((tmp_path / "training/data_for_training/SSR_3x3/Set").iterdir())
    np.testing.assert_array_equal(arrays(second)["LF"], expected[..., :143, 64:207])
    np.testing.assert_array_equal(
        arrays(tmp_path / "test/data_for_test/SSR_3x3/Set/a.h5")["LF"], expected[..., :144, :208]
    )
    (scene,) = find_scenes(tmp_path / "test")
    np.testing.assert_allclose(scene.load().views, views[:, :, :144, :208] / 255, atol=1e-7)


@pytest.mark.parametrize(("grid", "views"), [(10, 9), (7, 5)])
def test_epit_gets_the_grid_that_its_scripts_expect_if_the_scenes_have_it(tmp_path, capsys, grid, views):
    source = write_npy(tmp_path / "a.npy", plane(grid, grid, 12, 16))
    assert convert(source, "--format", "epit", "--orientation", "keep", out=tmp_path) == 0
    assert arrays(tmp_path / f"data_for_test/SSR_{views}x{views}/scenes/a.h5")["LF"].shape == (3, views, views, 12, 16)
    assert ("args.max_angRes = 5" in capsys.readouterr().err) == (views == 5)


def test_sheared_and_angular_files_for_other_loaders(tmp_path):
    hci = write_hci(tmp_path / "a", VIEWS, np.ones((70, 101)))
    assert convert(hci, *THREE, "--shears=-0.5,2", "--format", "basiclfsr", out=tmp_path / "b") == 0
    flat = arrays(tmp_path / "b/shear-0.5/data_for_test/SR_3x3_2x/scenes/a.h5")["Hr_SAI_y"].T
    np.testing.assert_allclose(flat, np.tile(rgb_to_y(VIEWS[1, 1, 4:64, 4:96]), (3, 3)), atol=1e-6)
    disparity = np.load(tmp_path / "b/shear+2/disparity_for_test/SR_3x3_2x/scenes/a.npz")
    np.testing.assert_array_equal(disparity["target"], np.full((60, 92), 5))
    np.testing.assert_array_equal(disparity["input"], np.full((30, 46), 2.5))
    with pytest.raises(InputError, match="--format simgen"):
        find_scenes(tmp_path / "b")

    assert convert(hci, *THREE, "--shears=-0.5", "--format", "epit", out=tmp_path / "e") == 0
    flat = arrays(tmp_path / "e/2x_shear-0.5/data_for_test/SSR_3x3/scenes/a.h5")["LF"]
    assert (flat == flat[:, 1:2, 1:2]).all()

    assert convert(hci, "--task", "angular", "--views", 3, "--format", "basiclfsr", out=tmp_path / "r") == 0
    test = arrays(tmp_path / "r/data_for_test/RE_2x2_3x3/ALL/scenes/a.h5")
    np.testing.assert_allclose(test["Lr_SAI_y"].T, mosaic(rgb_to_y(VIEWS[::2, ::2])), atol=1e-6)
    assert test["Sr_SAI_cbcr"].shape == (2, 303, 210)


def test_two_sources_with_one_name_are_both_kept_in_one_run_or_several(tmp_path, capsys):
    paths = [write_npy(tmp_path / f"{n}/{name}.npy", plane(3, 3, seed=n)) for n, name in enumerate(("a", "A", "a"))]
    out = tmp_path / "out"
    assert convert(*paths[:2], *THREE, out=out) == convert(paths[2], *THREE, out=out) == 0
    assert "is stored as a-3" in capsys.readouterr().err
    before = {path: path.stat().st_mtime_ns for path in out.rglob("*.h5")}
    assert convert(*paths[::-1], *THREE, out=out) == 0
    assert before == {path: path.stat().st_mtime_ns for path in out.rglob("*.h5")}
    for number, (scene, name) in enumerate(zip(find_scenes(out), ("a", "A-2", "a-3"), strict=True)):
        assert scene.name == name and (scene.load().views == plane(3, 3, seed=number)).all()


@pytest.mark.parametrize(("format_", "renames"), [("simgen", range(1, 7)), ("basiclfsr", range(1, 8))])
def test_stopping_at_any_rename_resumes_to_the_same_files(tree, tmp_path, monkeypatch, format_, renames):
    options = (tree, *THREE, "--format", format_, "--orientation", "keep")
    assert convert(*options, out=tmp_path / "whole") == 0
    replace = Path.replace
    for stop in renames:
        out, left = tmp_path / str(stop), iter(range(stop, -1, -1))

        def stopping(path, target, left=left):
            if ".work" not in Path(target).parts and not next(left):
                raise KeyboardInterrupt
            return replace(path, target)

        with monkeypatch.context() as patched:
            patched.setattr(Path, "replace", stopping)
            assert convert(*options, out=out) == 1
        assert summarise_benchmark(out).missing and verify_benchmark(out)
        assert convert(*options, out=out) == 0
        assert contents(out) == contents(tmp_path / "whole")


def test_a_killed_parallel_run_leaves_no_worker_and_resumes_to_the_same_files(tmp_path):
    for number in range(12):
        write_npy(tmp_path / f"in/{number}.npy", plane(3, 3, 70, 101, seed=number))
    options = (tmp_path / "in", *THREE, "--format", "basiclfsr", "--split", "train")
    command = [sys.executable, "-m", "simgen", "convert", *map(str, options), "--workers=2", f"--out={tmp_path}/out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.glob("out/data_for_training/*/*/000003.h5")):
            time.sleep(0.01)
        workers = psutil.Process(process.pid).children()
        assert len(workers) >= 2
        process.kill()
    deadline = time.monotonic() + 60
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.01)
    assert convert(*options, out=tmp_path / "out") == convert(*options, out=tmp_path / "whole") == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_reversed_scene_is_reported_and_the_rest_are_kept(tmp_path, capsys):
    good, bad = write_npy(tmp_path / "good.npy", VIEWS), write_npy(tmp_path / "bad.npy", VIEWS[:, ::-1])
    out = tmp_path / "out"
    assert convert(bad, *THREE, out=out) == 2 and not out.exists()
    assert convert(bad, good, *THREE, out=out) == 2
    assert "bad.npy: one axis of its grid is reversed" in capsys.readouterr().err.splitlines()[-1]
    assert [scene.name for scene in find_scenes(out)] == ["good"]
    assert convert(bad, good, *THREE, "--orientation", "auto", out=out) == 0
    assert "bad.npy: its views were reordered (flip-cols)" in capsys.readouterr().err
    mended = find_scenes(out)[1].load()
    assert mended.reordered == "flip-cols" and (mended.views == VIEWS).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--views", 5], "has a grid of 3x3 views, too small for --views 5"),
        ([*THREE, "--shears=20"], "too small for 2x_shear+20"),
        (["--views", 3, "--format", "epit", "--split", "train"], "too small for training patches of 143"),
        (["--format", "epit", "--noise", 1], "EPIT's own"),
        (["--format", "shards"], "needs --shears"),
        (["--format", "shards", "--shears=1", "--scales", 2], "no --scales"),
        (["--format", "shards", "--shears=0.5"], "whole pixels"),
        (["--format", "shards", "--shears=1"], "only clips can be sheared"),
        (["--layout", "mosaic"], "needs the grid"),
        (["nowhere"], "nowhere: no such file"),
    ],
)
def test_wrong_input_leaves_nothing(tmp_path, capsys, options, cause):
    assert convert(write_npy(tmp_path / "a.npy", VIEWS), *options, out=tmp_path / "out") == 2
    assert cause in capsys.readouterr().err.splitlines()[-1] and not (tmp_path / "out").exists()


def test_nothing_is_overwritten_or_mixed(tree, tmp_path, capsys):
    theirs = tmp_path / "peer/data_for_test/SR_3x3_2x/Set/c.h5"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    assert convert(tree, *THREE, "--format", "basiclfsr", out=tmp_path / "peer") == 2 and theirs.read_text() == "theirs"

    out = tree / "out"
    assert convert(tree, *THREE, out=out) == convert(tree, *THREE, out=out) == 0
    before = contents(out)
    assert convert(tree, *THREE, "--shears=1", out=out) == 2
    assert "was made with shears 0 (not 1)" in capsys.readouterr().err
    assert convert(tree, *THREE, "--orientation", "flip-both", out=out) == 2
    with claim_folder(out):
        assert convert(tree, *THREE, out=out) == 2
    assert contents(out) == before and len(read_benchmark(out).scenes) == 3


def test_running_out_of_memory_is_one_line(tree, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("simgen.lightfield.readers.files.ArrayReader.read", lambda *_: np.empty(2**60, np.uint8))
    assert convert(tree, *THREE, out=tmp_path / "out") == 1
    assert "fewer --workers" in capsys.readouterr().err


@pytest.mark.parametrize("format_", ["simgen", "basiclfsr"])
def test_verify_names_every_damaged_missing_or_strange_file(tree, tmp_path, capsys, format_):
    out = tmp_path / "out"
    assert convert(tree, *THREE, "--format", format_, out=out) == main(["verify", str(out)]) == 0
    capsys.readouterr()
    assert main(["info", str(out), "--json"]) == 0
    assert [scene["name"] for scene in json.loads(capsys.readouterr().out)["scenes"]] == ["c", "a", "b"]
    for path in benchmark_files(out):
        sound = path.read_bytes()
        middle = len(sound) * 3 // 4
        path.write_bytes(sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :])
        assert any(path.name in line for line in verify_benchmark(out))
        path.write_bytes(sound)
    last = sorted(out.rglob("*.h5"))[-1]
    stranger = last.rename(last.with_name("z.h5"))
    assert [line.partition(":")[0] for line in verify_benchmark(out)] == [str(last), str(stranger)]
    with pytest.raises(InputError, match="missing"):
        find_scenes(out)
    stranger.unlink()
    assert convert(tree, *THREE, "--format", format_, out=out) == 0 and not verify_benchmark(out)


def test_damage_and_newer_versions_are_refused_on_reading(tree, tmp_path):
    assert convert(tree, *THREE, out=tmp_path / "out") == 0
    scene, manifest = find_scenes(tmp_path / "out")[0], tmp_path / "out/benchmark.json"
    data = bytearray(scene.path.read_bytes())
    data[len(data) // 2] ^= 1
    scene.path.write_bytes(data)
    with pytest.raises(DamagedDataError):
        scene.load()
    write_checksummed(manifest, read_checksummed(manifest) | {"benchmark_version": 2})
    with pytest.raises(InputError, match="upgrade simgen"):
        find_scenes(tmp_path / "out")


def test_sheared_clips_are_a_data_set(tmp_path, capsys):
    drives, namesake, out = write_drives(tmp_path / "a"), write_drives(tmp_path / "b", seed=9), tmp_path / "out"
    for sources in ([drives], [namesake, drives]):
        assert convert(*sources, "--format", "shards", "--shears=-3,1", "--splits", "train", out=out) == 0
    assert main(["verify", str(out)]) == main(["info", str(out)]) == 0
    sheared = open_dataset(out, "train")
    assert sheared.clips == [f"town_0{end}_shear{shear}" for end in ("-2", "") for shear in ("+1", "-3")]
    before, after = (shard.count_maps(views=[(0, 2)])[0] for shard in (open_dataset(drives)[1], sheared[2]))
    np.testing.assert_array_equal(after[:, 3:-3, 3:-3], before[:, 2:-4, 4:-2])
    wider, flat = (find_scenes(sheared[number].path)[0].load() for number in (2, 3))
    assert flat.size == wider.size == (50, 58) and (flat.views == flat.views[1, 1]).all()
    np.testing.assert_allclose(wider.disparity, 4, atol=1e-5)
    assert convert(drives, "--format", "shards", "--shears=1", out=out) == 2
    assert "other --shears" in capsys.readouterr().err


def test_clips_with_only_events_are_sheared_without_a_format(tmp_path, capsys):
    write_clip(tmp_path / "clips/port.h5", [count_field(3, disparity=2)])
    assert convert(tmp_path / "clips", out=tmp_path / "out") == 2
    assert convert(tmp_path / "clips", "--shears=-2", out=tmp_path / "out") == 0
    counts = open_dataset(tmp_path / "out")[0].count_maps()
    assert counts.any() and (counts == counts[0]).all()
    assert convert(write_drives(tmp_path / "drives"), *THREE, "--shears=1", out=tmp_path / "bench") == 0
    assert "give --format shards" in capsys.readouterr().err


def test_a_benchmarks_scenes_give_pairs_and_patches(tmp_path):
    assert convert(write_drives(tmp_path / "drives"), "--views", 3, "--shears=-1..1", out=tmp_path / "bench") == 0
    scene, *_ = scenes = find_scenes(tmp_path / "bench", splits=["test"])
    variant = recipe_of(scenes).variants()[0]
    assert np.allclose(make_pair(scene.load(variant.views), variant, name=scene.name).disparity, -2, atol=1e-5)
    patches = RandomCrops(find_scenes(tmp_path / "bench", splits=["train"]), 32, seed=0)
    assert degraded_pair(patches[0], variant, luma=True).input.shape == (3, 3, 16, 16, 1)


def test_no_flipped_bit_in_a_scenes_header_gives_wrong_data(tmp_path):
    hci = write_hci(tmp_path / "a", plane(2, 2, 8, 8), np.ones((8, 8)))
    assert convert(hci, "--views", 2, "--orientation", "keep", out=tmp_path / "out") == 0
    (scene,) = find_scenes(tmp_path / "out")
    sound, expected = scene.path.read_bytes(), scene.load()
    for place in range(0, len(sound), 29):
        scene.path.write_bytes(sound[:place] + bytes([sound[place] ^ 4]) + sound[place + 1 :])
        with suppress(DamagedDataError):
            np.testing.assert_equal(vars(scene.load()), vars(expected))
