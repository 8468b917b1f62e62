import errno
import json
import os
import pickle
import re
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace

import pytest

import simgen
from simgen.child_process import ChildProcess
from simgen.dataset.verify import verify
from simgen.runner import machine
from simgen.runner.preview import preview
from simgen.runner.progress import Progress
from simgen.runner.record import record_clip
from simgen.runner.slot import Report
from simgen.runner.workers import worker_slot
from simgen.runner.workers.process import Finished
from tests.runner.fake_world import wait_for
from tests.runner.helpers import is_alive, names, sets, started

pytestmark = pytest.mark.usefixtures("forked")


@pytest.fixture
def stalled(world, out, request):
    """A command that is half-way through a clip."""
    with started(world, "run", "--maps=stall", "--out", out, *sets(), fresh=hasattr(request, "param")) as command:
        wait_for(lambda: (world.notes / "stalled").exists() or command.poll() is not None)
        assert names(out, "*.h5.*.tmp"), command.communicate()
        yield command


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


def test_failed_clips_are_retried_and_reported_and_the_others_go_on(tiny, world, out, capsys, command):
    with pytest.raises(simgen.SimgenError, match="2 of 3 clips not made"):
        simgen.run(tiny(), out, maps="raises,crashes,north", workers=1, world=world)
    progress = capsys.readouterr().err
    assert "raises-00: failed: ZeroDivisionError: a fault in the world" in progress
    assert "crashes-00: failed: its process was killed" in progress
    assert "Traceback" in (out / ".work/logs/raises-00.log").read_text()
    assert names(out, "*.h5*") == ["north-00.h5", "north-00.h5.sha256"]
    assert [len(world.openings(f"{name}-00")) for name in ("raises", "crashes", "north")] == [3, 3, 1]
    printed = command("info", out)[1]
    assert "failed          raises-00: ZeroDivisionError" in printed and "no run" in printed


def test_a_hung_worker_is_killed_and_its_clip_tried_again(tiny, world, out, monkeypatch, capsys):
    real = ChildProcess.watch

    def impatient_once(child, timeout_s):
        """The usual time-out until the clip stalls, and then a short one."""
        monkeypatch.setattr(ChildProcess, "watch", real)
        try:
            yield from takewhile(lambda _: not (world.notes / "stalled").exists(), real(child, timeout_s))
            yield from real(child, 0.2)
        finally:
            (world.notes / "go").touch()

    monkeypatch.setattr(ChildProcess, "watch", impatient_once)
    simgen.run(tiny(), out, maps="stall", world=world)
    assert "stall-00: will be tried again: it hung" in capsys.readouterr().err
    assert not is_alive(world.openings("stall-00")[0]["pid"]) and verify(out) == []


def test_a_clip_that_will_not_fit_is_not_started(tiny, world, out, monkeypatch):
    monkeypatch.setattr(machine, "usable_disk_bytes", lambda folder: 0 if names(out, "*.h5") else 10**9)
    with pytest.raises(simgen.SimgenError, match="1 of 2 clips not made: stopped before the disk was full"):
        simgen.run(tiny(), out, workers=1, world=world)
    assert names(world.notes, "*") == ["north-00"]


@pytest.mark.parametrize(
    ("first", "why"), [("stall", "stopped before the disk was full"), ("quota", r".*quota-00\.h5: cannot be written")]
)
def test_a_disk_that_fills_within_a_clip_stops_the_run(tiny, world, out, monkeypatch, first, why):
    monkeypatch.setattr(machine, "usable_disk_bytes", lambda folder: 0 if names(world.notes, "stalled") else 10**9)
    with pytest.raises(simgen.SimgenError, match=f"2 of 2 clips not made: {why}"):
        simgen.run(tiny(), out, maps=[first, "north"], workers=1, world=world)
    assert names(out, "*.h5*") == []
    assert not is_alive(world.openings(f"{first}-00")[0]["pid"])


def test_a_filling_disk_costs_the_least_advanced_clip_alone(tiny, world, out, monkeypatch):
    gate, shares = threading.Barrier(2, timeout=60), {"north-00": 0.9, "south-00": 0.2}
    full, looked, freed = threading.Event(), threading.Event(), threading.Event()

    def make(call):
        job = pickle.loads(call.job)
        report = Report("here", shares[job.clip.name])
        yield report
        gate.wait()
        full.set()
        if job.clip.map == "south":
            looked.wait(60)
        try:
            yield report
        except GeneratorExit:
            freed.set()
            raise
        finally:
            looked.set()
        freed.wait(60)
        yield Finished(record_clip(job))

    monkeypatch.setattr(worker_slot, "run_worker", make)
    monkeypatch.setattr(machine, "usable_disk_bytes", lambda folder: 0 if full.is_set() else 10**9)
    with pytest.raises(simgen.SimgenError, match="1 of 2 clips not made: stopped before the disk was full"):
        simgen.run(tiny(), out, workers=2, world=world)
    assert names(out, "*.h5") == ["north-00.h5"]


@pytest.mark.parametrize("number", [errno.EPIPE, errno.EIO, errno.ENOSPC])
def test_a_run_outlives_the_reader_of_its_progress(tiny, world, out, monkeypatch, number):
    def refuse(text):
        raise OSError(number, "gone")

    monkeypatch.setattr("simgen.runner.progress._FIRST_LINE_S", 0)
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=refuse, flush=lambda: None, isatty=lambda: False))
    simgen.run(tiny(), out, maps="north", world=world)
    assert verify(out) == []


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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_leaves_nothing(stalled, world, out, number):
    stalled.send_signal(number)
    _, errors = stalled.communicate()
    assert stalled.returncode == 1
    assert "interrupted" in errors and "Traceback" not in errors
    assert names(out, "*.h5*") == []
    assert not is_alive(world.openings("stall-00")[0]["pid"])


def test_workers_die_with_a_killed_parent_and_any_later_run_clears_up(stalled, tiny, world, out, command):
    def activity():
        return json.loads(command("info", out, "--json")[1])["activity"]

    wait_for(lambda: activity()["running"])
    assert activity()["runs"] == 1 and activity()["time_left_s"] is None  # No clip has been timed yet.
    assert re.search(r"1 run making 1 clip\n +running +stall-00 \d+% on ", command("info", out)[1])
    stalled.kill()
    stalled.wait()
    assert activity() == {"runs": 0, "running": {}, "failed": {}, "time_left_s": None}
    wait_for(lambda: not is_alive(world.openings("stall-00")[0]["pid"]), patience_s=60)
    assert names(out, "*.h5.*.tmp")
    simgen.run(tiny(), out, maps="north", world=world)
    assert not names(out, "*.h5.*.tmp")


def test_info_gives_the_time_left_once_a_clip_has_been_timed(world, out, command):
    with started(world, "run", "--maps=north,stall", "--workers=1", "--out", out, *sets()):
        wait_for((world.notes / "stalled").exists)
        wait_for(lambda: re.search(r"1 run making 1 clip, about .* left\n", command("info", out)[1]), patience_s=60)


@pytest.mark.parametrize("stalled", ["in a fresh interpreter"], indirect=True)
def test_two_runs_share_a_folder(stalled, tiny, world, out):
    live = names(out, "*.h5.*.tmp")
    with ThreadPoolExecutor() as pool:
        second = pool.submit(simgen.run, tiny(), out, maps="stall,north", workers=1, world=world)
        try:
            wait_for(lambda: names(out, "north-00.h5") or second.done())
            assert names(out, ".stall*.tmp") == live and not second.done()
        finally:
            (world.notes / "go").touch()
        second.result()
    assert stalled.wait() == 0
    assert [note["blas"] for note in world.openings("stall-00")] == ["1"]
    assert verify(out) == []


def test_a_log_shows_progress_within_a_clip_but_stays_short(monkeypatch, capsys):
    now_s = 0
    monkeypatch.setattr("simgen.runner.progress.monotonic", lambda: now_s)
    progress = Progress(1, quiet=False)
    for now_s in range(7200):
        progress.update("north-00", Report("here", now_s / 7200))
    lines = capsys.readouterr().err.splitlines()
    assert 10 < len(lines) < 50
    assert "left; north-00 9" in lines[-1]
