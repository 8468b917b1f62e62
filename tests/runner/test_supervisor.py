"""Retries, signals and shared folders, with real worker processes."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import pytest

import simgen
from simgen.child_process import ChildProcess
from simgen.dataset.verify import verify
from tests.runner.support.command_runs import is_alive, names, sets, started
from tests.runner.support.fake_world import wait_for

pytestmark = pytest.mark.usefixtures("forked")


@pytest.fixture
def stalled(world, out, request):
    """A command that is half-way through a clip."""
    with started(world, "run", "--maps=stall", "--out", out, *sets(), fresh=hasattr(request, "param")) as command:
        wait_for(lambda: (world.notes / "stalled").exists() or command.poll() is not None)
        assert names(out, "*.h5.*.tmp"), command.communicate()
        yield command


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
