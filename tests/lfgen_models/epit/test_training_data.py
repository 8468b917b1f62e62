"""What a model was trained on is known again in any form: ``eval`` marks it, and ``train`` will not hold it out."""

import shutil

import cv2
import numpy as np
import pytest

from lfgen_models import open_checkpoint
from lfgen_models.training.checkpoint import write_checkpoint
from simgen import open_dataset
from simgen.dataset.shear import shear_shard
from tests.lfgen_models.epit.light_fields import plane
from tests.lfgen_models.epit.test_commands import SMALL, scores, simgen

SIZE = {"views": 3, "height": 16, "width": 20}


def train(data, out, *more):
    return simgen("train", "epit", data, "--out", out, *SMALL, "--steps", 1, "--set", "views=3", *more)


def marks(capsys, run, *data):
    rows = scores(capsys, run, *data, "--splits", "all", "--views", 3)
    return {f"{row['split']}/{row['scene']}": row["trained_on"] for row in rows}


def save(folder, **seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for name, seed in seeds.items():
        np.save(folder / name, plane(seed, **SIZE))
    return folder


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A run on the scene of seed 1. Its test split has another scene of the same name."""
    home = tmp_path_factory.mktemp("home")
    save(home / "lf/train", a=1), save(home / "lf/test", a=2)
    assert train(home / "lf", home / "run") == 0
    return home


def test_a_scene_is_marked_under_any_name_and_in_any_container(home, tmp_path, capsys):
    for split in ("train", "test"):
        assert marks(capsys, home / "run", home / "lf" / split) == {f"{split}/a": split == "train"}
    copies, views = save(tmp_path / "copies", renamed=1, other=3), plane(1, **SIZE)
    np.save(copies / "floats", views / 255)
    (copies / "pictures").mkdir()
    for u, v in np.ndindex(3, 3):
        cv2.imwrite(str(copies / f"pictures/view_{u}_{v}.png"), views[u, v, ..., ::-1])
    expected = {"test/renamed": True, "test/floats": True, "test/pictures": True, "test/other": False}
    assert marks(capsys, home / "run", copies) == expected
    assert simgen("convert", copies, "--out", tmp_path / "benchmark", "--views", 3, "--workers", 1) == 0
    assert marks(capsys, home / "run", tmp_path / "benchmark") == expected


def test_what_the_starting_weights_learnt_is_marked_and_cannot_be_held_out(home, tmp_path, capsys):
    save(tmp_path / "new/train", b=4)
    assert train(tmp_path / "new", tmp_path / "tuned", "--init-from", home / "run") == 0
    expected = {"test/old": True, "test/new": True, "test/other": False}
    assert marks(capsys, tmp_path / "tuned", save(tmp_path / "all", old=1, new=4, other=3)) == expected
    np.save(save(tmp_path / "new/val") / "copy", plane(1, **SIZE) / 255)
    assert train(tmp_path / "new", tmp_path / "leaky", "--init-from", home / "run") == 2
    assert "copy is in the split val, but shows the same as a, which the weights" in capsys.readouterr().err


def test_one_scene_in_two_splits_is_not_trained_on(tmp_path, capsys):
    save(tmp_path / "lf/train", a=1), save(tmp_path / "lf/test", b=1)
    assert train(tmp_path / "lf", tmp_path / "run") == 2
    assert "b is in the split test, but shows the same as a" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_checkpoint_without_fingerprints_knows_its_files_by_their_checksums(home, tmp_path, capsys):
    new = open_checkpoint(home / "run")
    items = [item.model_copy(update={"fingerprints": ""}) for item in new.card.data.items]
    card = new.card.model_copy(update={"data": new.card.data.model_copy(update={"items": items})})
    write_checkpoint(old := tmp_path / "old.safetensors", new.weights(), card)
    assert marks(capsys, old, save(tmp_path / "lf", renamed=1, a=2)) == {"test/renamed": True, "test/a": False}


def test_exported_key_frames_are_marked_without_their_record(planes, tmp_path, capsys):
    assert train(open_dataset(planes)["town"].path, tmp_path / "run") == 0
    chosen = ("--format", "hci", "--view", "0..2,0..2", "--start", 1e-6, "--duration", 1e-6)
    assert simgen("export", planes, *chosen, "--clip", "town", "--clip", "port", "--out", tmp_path / "x") == 0
    for number, scene in enumerate(sorted(tmp_path.glob("x/*/*/*_001"))):
        shutil.copytree(scene, tmp_path / f"bare/{number}", ignore=shutil.ignore_patterns("*.cfg"))
    found = scores(capsys, tmp_path / "run", tmp_path / "bare", "--grid", "3x3", "--views", 3)
    assert [row["trained_on"] for row in found] == [False, True]


def test_recordings_are_marked_when_imported_again_or_sheared(planes, tmp_path, capsys):
    def bring(clip, out, *options):
        files = sorted(tmp_path.glob(f"x/*/{clip}/*/events.npz"))
        return simgen("import", *files, "--grid", "3x3", "--out", tmp_path / out, *options)

    assert simgen("export", planes, "--format", "npz", "--view", "0..2,0..2", "--out", tmp_path / "x") == 0
    for record in tmp_path.glob("x/*/*/export.json"):
        record.unlink()
    assert bring("town", "real", "--clip", "walk", "--split", "train") == bring("port", "real", "--clip", "ride") == 0
    events = ("--set", "task=events", "--set", "data.window_ms=0.001")
    assert train(tmp_path / "real", tmp_path / "run", *events) == 0
    assert bring("town", "again", "--clip", "renamed") == 0
    shear_shard(open_dataset(tmp_path / "again")[0], tmp_path / "again", 1)
    found = marks(capsys, tmp_path / "run", tmp_path / "real", tmp_path / "again", planes, "--window-ms", 0.001)
    trained = {"train/walk", "test/renamed", "test/renamed_shear+1", "train/town"}
    assert found == dict.fromkeys(trained, True) | {"test/ride": False, "val/campus": False, "test/port": False}
    assert train(tmp_path / "real", tmp_path / "leaky", tmp_path / "again", *events) == 2
