"""Finding scenes in trees of folders, with their sets and splits."""

import shutil

import numpy as np
import pytest

from simgen.errors import InputError
from simgen.lightfield import Reading, find_scenes
from tests.lightfield.fields import load, plane, write_drives, write_npy, write_views

VIEWS = plane(5, 7, 24, 32)
SMALL = plane(3, 3, 24, 32)


def places(*arguments):
    return [f"{scene.split}/{scene.set}/{scene.name}" for scene in find_scenes(*arguments)]


def test_trees_give_sets_and_splits(tmp_path):
    tree = tmp_path / "datasets"
    for place in ("EPFL/training/a.b", "EPFL/test/a.b", "Mine/training/more/c"):
        write_npy(tree / f"{place}.npy", SMALL)
    write_views(tree / "Mine/test/d", SMALL)
    write_npy(tree / "Mine/test/calibration.npy", np.eye(3))
    (tree / "Mine/loop").symlink_to(tree)
    assert places(tree, Reading(split="val")) == ["test/EPFL/a_b", "train/EPFL/a_b", "test/Mine/d", "train/Mine/c"]
    assert places([tree / "EPFL/training", tree / "EPFL/training/a.b.npy"]) == ["train/EPFL/a_b"]
    assert places(tree / "EPFL/training/a.b.npy") == ["train/EPFL/a_b"]
    assert places(write_npy(tmp_path / "test/e.npy", SMALL), Reading(split="training")) == ["train/scenes/e"]
    with pytest.raises(InputError, match="no scene is in the split val; there are: test, train"):
        find_scenes(tree, splits=["val"])


def test_only_a_loaders_own_folders_repeat_its_scenes(tmp_path):
    for place in ("SR_3x3_2x/EPFL/a", "SR_3x3_4x/EPFL/a", "Mine/b", "Yours/Gro\N{COMBINING DIAERESIS}sse"):
        write_npy(tmp_path / f"data_for_test/{place}.npy", SMALL)
    assert places(tmp_path) == ["test/Mine/b", "test/EPFL/a", "test/Yours/Grösse"]


def test_the_pictures_of_a_run_and_of_a_report_are_no_scenes(tmp_path):
    write_views(tmp_path / "run/logs/epit", SMALL[:1], "step-{u}-{v}.png")
    write_views(tmp_path / "report", SMALL[:1], "{u}x-by-view-{v}.png")
    for name in ("run/run.json", "report/scores.json", "report/summary.tex"):
        (tmp_path / name).touch()
    write_npy(tmp_path / "report/a.npy", SMALL)
    assert places(tmp_path) == ["test/report/a"]


def test_basiclfsrs_results(tmp_path):
    scene = write_views(tmp_path / "TEST/EPFL/Mask_1/views", SMALL, "Mask_1_{u}_{v}.bmp").parent
    shutil.copy(scene / "views/Mask_1_1_1.bmp", scene / "Mask_1_CenterView.bmp")
    assert places(tmp_path) == places(tmp_path / "TEST") == ["test/EPFL/Mask_1"]
    np.testing.assert_array_equal(load(tmp_path).views, SMALL)


def test_a_share_depends_on_the_seed_and_the_scenes_name():
    first, again, other = (
        [Reading(split=text, seed=seed).split_for(f"scene{number}") for number in range(300)]
        for text, seed in (("train=0.8,test=0.2", 0), ("test=.2, training=0.8", 0), ("train=0.8,test=0.2", 1))
    )
    assert first == again != other and 220 < first.count("train") < 260
    for text in ("train=0.8", "tset", "train,test", "train=-1,test=2"):
        with pytest.raises(InputError, match="--split"):
            Reading(split=text)


@pytest.mark.parametrize("labels", [True, False])
def test_shards_keep_their_splits_and_are_centred(tmp_path, labels):
    scenes = find_scenes(write_drives(tmp_path / "drives", labels=labels), Reading(split="val"))
    assert [(scene.split, scene.set, scene.name, scene.map) for scene in scenes[1:3]] == [
        ("test", "drives", "port_0_001", "port"),
        ("train", "drives", "town_0_000", "town"),
    ]
    centred, raw = scenes[2].load(), find_scenes(scenes[2].path, Reading(centre=False))[0].load()
    np.testing.assert_array_equal(raw.views, plane(3, 3, 56, 64, 3))
    assert centred.centring_px == -3 and (centred.views == raw.views[1, 1, 3:-3, 3:-3]).all()
    if labels:
        np.testing.assert_allclose(raw.disparity, 3, atol=1e-5)
        np.testing.assert_allclose(centred.disparity, np.zeros((50, 58)), atol=1e-5)
