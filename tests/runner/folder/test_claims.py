import errno
import fcntl
import os
import re
import threading
import time

import pytest

import simgen
from simgen.dataset.info.run_status import RunningClip, RunStatus, read_activity, write_run_status
from simgen.dataset.verify import verify
from simgen.files import locks
from simgen.runner.folder.claims import Claims
from tests.runner.support.command_runs import is_alive, names
from tests.runner.support.fake_world import wait_for


def claim_from_afar(out, clip):
    """The file that a run on another machine leaves, which nothing here can ask about its process."""
    path = out / ".work/claims" / f"{clip}.lease"
    with Claims(out).hold(clip):
        text = path.read_text()
    foreign, replaced = re.subn(r"(?m)^host=.*", "host=elsewhere", text)
    assert replaced == 1
    path.write_text(foreign)
    return path


def test_claims_need_no_locks_from_the_file_system(out, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    first, second = Claims(out), Claims(out)
    with first.hold("a") as one, second.hold("a") as two, second.hold("b") as other:
        assert (one, two, other) == (True, False, True)
    with second.hold("a") as freed:
        assert freed


def test_another_machine_keeps_its_clip_and_its_partial_file_until_it_falls_silent(
    tiny, world, out, monkeypatch, forked
):
    simgen.run(tiny(), out, part="2/2", world=world)
    (partial := out / f"shards/train/north/.north-00.h5.{'0' * 32}.tmp").parent.mkdir(parents=True)
    partial.touch()
    monkeypatch.setattr(locks, "_LEASE_S", 2.0)
    lease = claim_from_afar(out, "north-00")
    run = threading.Thread(target=simgen.run, args=(tiny(), out), kwargs={"world": world})
    run.start()
    for _ in range(60):
        lease.touch()
        time.sleep(0.05)
    assert partial.exists() and run.is_alive()
    run.join()
    assert verify(out) == [] and not names(out, "*.tmp")


def test_a_run_that_loses_its_claim_stops_and_spares_the_new_holders_file(tiny, world, out, monkeypatch, forked):
    monkeypatch.setattr(locks, "_LEASE_S", 6.0)
    run = threading.Thread(target=simgen.run, args=(tiny(), out), kwargs={"world": world, "maps": "stall"})
    run.start()
    wait_for((world.notes / "stalled").exists)
    (theirs := out / f"shards/train/stall/.stall-00.h5.{'0' * 32}.tmp").touch()
    lease = claim_from_afar(out, "other").replace(out / ".work/claims/stall-00.lease")
    wait_for(lambda: lease.touch() or not is_alive(forked[0].pid))
    time.sleep(0.6)
    assert theirs.exists() and len(forked) == 1
    (world.notes / "go").touch()
    lease.unlink()
    run.join()
    assert verify(out) == []


def test_runs_on_several_machines_add_up_and_a_silent_one_does_not_count(out):
    def note(name, clips, done, rate):
        running = {clips[0]: RunningClip(done=done, where=name)}
        write_run_status(out, name, RunStatus(host=name, clips=clips, running=running, clips_per_s=rate))

    note("one", ["a", "c", "d"], 0.25, 0.01)
    note("two", ["b", "c", "made"], 0.75, 0.02)
    note("dead", ["e"], 0.5, 1.0)
    os.utime(out / ".work/runs/dead.json", (0, time.time() - 600))
    activity = read_activity(out, set("abcde"))
    assert (activity.runs, list(activity.running)) == (2, ["a", "b"])
    assert activity.time_left_s == pytest.approx(3 / 0.03)
