import shutil

import h5py
import numpy as np
import pytest

from simgen.dataset.format.manifest import write_manifest
from simgen.dataset.verify import verify
from simgen.errors import InputError
from tests.dataset.clips import MANIFEST, Clip, events, header, reseal, write_dataset


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("sound"), regions=1)


@pytest.fixture
def root(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "set")


@pytest.fixture
def shard(root):
    return root / "shards/train/town/town_0.h5"


def assert_one_problem(root, file, words):
    (problem,) = verify(root)
    assert problem.startswith(f"{file}: ")
    assert words in problem.removeprefix(str(file))
    assert "\n" not in problem


def put(name, index, value):
    return lambda file: file[name].__setitem__(index, value)


def swap(name, change):
    return lambda file: file.create_dataset(name, data=change(file.pop(name)[:]))


def attribute(name, value):
    return lambda file: file.attrs.create(name, value)


def test_a_sound_data_set_has_no_problems(root, shard):
    seen = []
    assert verify(root, lambda shards: seen.extend(shards) or shards) == verify(shard) == []
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("words", "edit"),
    [
        ("u0_v1: t is not sorted", put("events/u0_v1/t", 100, 0)),
        ("outside the clip", put("events/u0_v1/t", -1, 20_500)),
        ("x reaches 12", put("events/u0_v1/x", 5, 12)),
        ("p reaches 2", put("events/u1_v2/p", 5, 2)),
        ("ms_to_idx does not match", put("events/u0_v1/ms_to_idx", 5, 0)),
        ("ms_to_idx ends before", swap("events/u0_v1/ms_to_idx", lambda index: index[:-1])),
        ("y has shape", swap("events/u0_v1/y", lambda y: y[:-1])),
        ("t is uint32", swap("events/u0_v1/t", np.uint32)),
        ("x is missing", lambda file: file.pop("events/u0_v0/x")),
        ("event_count", lambda file: file.pop("events/u0_v0")),
        ("inside the 2x3 rig", lambda file: file.move("events/u0_v0", "events/u2_v0")),
        ("rgb has shape", swap("frames/rgb", lambda rgb: rgb[:2])),
        ("depth must be positive", put("labels/depth", (2, 5, 0, 0), np.nan)),
        ("flow must be finite", put("labels/flow", (1, 0, 0, 0), np.inf)),
        ("K is not finite", put("calibration/K", (0, 0), np.nan)),
        ("has no pose", put("poses/t", 2, 10_251)),
        ("rigid", put("poses/world_from_rig", (1, 0, 0), 2)),
        ("settings.rig.rows, settings.seed", attribute("settings", '{"seed": 1, "rig": {"cols": 3}}')),
        ("world_revision", attribute("world_revision", 2)),
        ("its plan in region", attribute("region", 4)),
        ("attribute kind", attribute("kind", "imagined")),
        ("upgrade", attribute("format_version", 2)),
    ],
)
def test_wrong_contents_under_a_correct_checksum_are_found(root, shard, words, edit):
    with h5py.File(shard, "r+") as file:
        edit(file)
    reseal(shard)
    assert_one_problem(root, shard, words)


@pytest.mark.parametrize(
    ("words", "harm"),
    [
        ("planned but missing", lambda path: path.unlink()),
        ("SHA-256", lambda path: path.write_bytes(path.read_bytes()[:-1])),
        ("SHA-256", lambda path: path.with_suffix(".h5.sha256").write_bytes(b"\xff")),
        ("checksum file", lambda path: path.with_suffix(".h5.sha256").unlink()),
        ("damaged", lambda path: (path.write_bytes(b"junk"), reseal(path))),
        ("in no plan", lambda path: (path.parents[3] / "plan/town.json").unlink()),
    ],
)
def test_missing_and_damaged_files_are_found(root, shard, words, harm):
    harm(shard)
    assert_one_problem(root, shard, words)


@pytest.mark.parametrize("name", ["dataset.json", "plan/town.json"])
def test_damaged_json_is_one_problem(root, name):
    (root / name).write_text("[{}")
    assert_one_problem(root, root / name, "damaged")


def test_disorder_across_the_pieces_that_are_read_is_found(tmp_path):
    path = Clip(header(), {}, {(0, 0): events(np.full(300_000, 7))}).write(tmp_path / "a.h5")
    assert verify(path) == []
    with h5py.File(path, "r+") as file:
        file["events/u0_v0/t"][1 << 18 :] = 6
    reseal(path)
    assert_one_problem(path, path, "not sorted")


def test_nothing_to_check_is_not_a_pass(tmp_path):
    for wrong in (tmp_path, tmp_path / "nowhere"):
        with pytest.raises(InputError):
            verify(wrong)
    write_manifest(tmp_path, MANIFEST)
    assert_one_problem(tmp_path, tmp_path, "no clips")
