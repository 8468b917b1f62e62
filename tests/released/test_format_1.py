"""What a release stored still opens, and is never mixed with data of another revision. Never make these files again."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import simgen
from simgen.cli import main

STORED = Path(__file__).with_name("format-1")


def test_it_verifies_and_the_reader_gives_what_the_file_holds():
    assert main(["verify", str(STORED)]) == 0
    dataset = simgen.open_dataset(STORED)
    assert list(dataset.clips) == ["village-00", "village-01"]
    assert [shard.count_maps().sum() for shard in dataset] == [40, 41]
    shard = dataset[1]
    with h5py.File(shard.path) as file:
        for (u, v), events in shard.events().items():
            assert all(np.array_equal(events[name], file[f"events/u{u}_v{v}/{name}"]) for name in "xytp")
        assert np.array_equal(shard.light_field(1), file["frames/rgb"][1])
        assert all(np.array_equal(shard.labels(name, 1), file[f"labels/{name}"][1]) for name in shard.label_names)
        assert np.array_equal(shard.poses().world_from_rig, file["poses/world_from_rig"])
        assert np.array_equal(shard.calibration().intrinsics, file["calibration/K"])


def test_a_half_finished_folder_of_another_revision_is_refused_and_left_alone(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "data")
    for path in folder.glob("shards/*/*/village-01.*"):
        path.unlink()
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.raises(simgen.InputError, match="world_revision is 1 there and 2 here"):
        simgen.run(STORED.with_suffix(".yaml"), folder, quiet=True)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_its_scenario_still_gives_the_same_drive_and_pictures(tmp_path):
    simgen.run(simgen.load_scenario(STORED.with_suffix(".yaml"), {"regions": 1}), tmp_path, quiet=True)
    old, new = (simgen.open_dataset(root)["village-00"] for root in (STORED, tmp_path))
    assert new.attributes["plan"] == old.attributes["plan"]
    # Another processor may round differently.
    assert new.frame_pose(1) == pytest.approx(old.frame_pose(1), abs=1e-6)
    assert np.abs(new.light_field(1).astype(int) - old.light_field(1)).mean() < 0.05
    assert np.abs(new.count_maps() - old.count_maps()).sum() <= 2
