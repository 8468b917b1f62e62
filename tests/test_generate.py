"""``simgen.run`` from its arguments to its result."""

# The runner's fixtures are imported, so each test seems to redefine them.
# ruff: noqa: F811

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

import simgen
from simgen import machine
from simgen.dataset.verify import verify
from simgen.runner.preview import preview
from tests.runner.conftest import forked, out, tiny, world  # noqa: F401
from tests.runner.support.command_runs import names

pytestmark = pytest.mark.usefixtures("forked")


def test_running_again_adds_maps_and_makes_nothing_twice(tiny, world, out, capsys):
    simgen.run(tiny(), out, maps="north", world=world)
    capsys.readouterr()
    result = simgen.run(tiny(), out, world=world)
    printed = capsys.readouterr()
    assert result.shards == [out / "shards/train/north/north-00.h5", out / "shards/test/south/south-00.h5"]
    assert verify(out) == []
    assert "1 already made" in printed.out and "Made 1 clip" in printed.out
    assert "[1/1] south-00" in printed.err and "\r" not in printed.err
    assert len(world.openings("north-00")) == 1


def test_a_dry_run_writes_nothing(tiny, world, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert simgen.run(tiny(), dry_run=True, world=world).folder == Path("data/lfe-syn")
    assert re.search(r"2 clips \(north-00, south-00\)\ntime: +about .*\ndisk: +about \d+ kB", capsys.readouterr().out)
    assert list(tmp_path.iterdir()) == [world.notes]


def test_a_link_to_a_missing_disk_is_refused(tiny, world, tmp_path):
    (tmp_path / "data").symlink_to(tmp_path / "unmounted")
    with pytest.raises(simgen.InputError, match=r"data is a link to .*unmounted, which does not exist"):
        simgen.run(tiny(), tmp_path / "data/set", world=world)


def test_a_route_is_drawn_on_its_own_roads_only(tiny, world, out, tmp_path):
    (town := tmp_path / "north.xodr").write_text("roads")
    simgen.run(tiny(), out, maps=[town], world=world)
    renamed, other = shutil.copy(town, tmp_path / "copy.xodr"), town
    other.write_text("other roads")
    for files, drawn in (([], False), ([other], False), ([renamed], True)):
        page = preview(out, world=world, maps=[world.find_map(str(file)) for file in files])
        assert ("</i>lanes" in page.read_text()) == drawn


def test_a_read_only_data_set_needs_another_folder_for_its_preview(tiny, world, out, tmp_path, monkeypatch):
    simgen.run(tiny(), out, maps="north", world=world)
    monkeypatch.setattr(os, "access", lambda path, mode: path != out)
    with pytest.raises(simgen.InputError, match=r"--out: .* cannot be written to"):
        preview(out, world=world)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(world.notes)
    assert preview(out, Path("~/page"), world=world) == tmp_path / "page/index.html"


def test_verify_holds_a_shard_to_every_value_of_its_plan(tiny, world, out):
    simgen.run(tiny({"mount.height_m": 1.5}), out, maps="north", world=world)
    plan = out / "plan/north.json"
    plan.write_text(plan.read_text().replace('"height_m": 1.5', '"height_m": 1.7'))
    (problem,) = verify(out)
    assert problem.endswith("north-00.h5: differs from its plan in mount.height_m")


@pytest.mark.parametrize(("free_bytes", "fits"), [(1_000_000, False), (5_000_000, True)])
def test_the_plan_and_the_run_agree_on_what_fits(tiny, world, out, monkeypatch, capsys, free_bytes, fits):
    monkeypatch.setattr(machine, "usable_disk_bytes", lambda folder: free_bytes)
    with suppress(simgen.SimgenError):
        simgen.run(tiny(), out, maps="north", world=world)
    assert bool(names(out, "*.h5")) == fits
    assert ("won't fit" not in capsys.readouterr().out) == fits
