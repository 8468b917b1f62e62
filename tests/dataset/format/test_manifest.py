import pytest

from simgen.dataset.format import layout
from simgen.dataset.format.manifest import read_manifest, read_plan, write_manifest, write_plan
from simgen.errors import DamagedDataError, InputError
from tests.dataset.clips import MANIFEST


def test_manifest_and_plan_come_back_as_written(tmp_path):
    plan = [{"name": "é_0", "split": "val", "map": "é", "region": 0, "duration_us": 5, "rig": {"baseline_m": 0.1 / 3}}]
    write_manifest(tmp_path, MANIFEST)
    write_plan(tmp_path, "é", plan)
    assert read_manifest(tmp_path) == MANIFEST
    assert read_plan(tmp_path / "plan" / "é.json") == plan


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1}', '{"format_version": "one"}', "\xff{"])
def test_a_damaged_manifest_is_named(tmp_path, text):
    (tmp_path / "dataset.json").write_text(text, encoding="latin-1")
    with pytest.raises(DamagedDataError, match=r"dataset\.json: damaged"):
        read_manifest(tmp_path)


@pytest.mark.parametrize("name", ["", "..", "a/b", ".hidden", "a\nb"])
def test_names_cannot_leave_their_folder(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a file"):
        layout.shard_path(tmp_path, "train", name, "clip")
