"""Calls in real child processes. The functions that they run are in this file."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from simgen.child_process import (
    ChildCrashError,
    ChildProcess,
    ChildTimeoutError,
    run_in_subprocess,
    send_progress,
    wait_for_release,
)
from simgen.errors import InputError
from tests.runner.support.command_runs import is_alive
from tests.runner.support.fake_world import wait_for

ROOT = Path(__file__).parents[1]
HERE = "tests.test_child_process"


def noisy_double(data):
    for descriptor in (1, 2):
        os.write(descriptor, b"\x80\x04noise" * 50_000)
    return data * 2


def refuse():
    raise InputError("not like this")


def count_slowly(steps):
    for step in range(steps):
        send_progress(step)
        time.sleep(0.1)
    return "counted"


def note_pid_and_sleep(path):
    Path(path).write_text(str(os.getpid()))
    time.sleep(600)


def clean_up(path):
    Path(path).write_text("waiting")
    wait_for_release()
    Path(path).write_text("cleaned")


def test_large_values_cross_both_ways_whatever_the_child_prints():
    data = bytes(range(256)) * 10_000
    assert run_in_subprocess(f"{HERE}:noisy_double", data, timeout_s=600) == data + data


def test_our_errors_keep_their_type_and_any_other_end_is_a_crash_with_its_last_line():
    with pytest.raises(InputError, match="not like this"):
        run_in_subprocess(f"{HERE}:refuse", timeout_s=600)
    with pytest.raises(ChildCrashError, match=r"^ZeroDivisionError: division by zero$"):
        run_in_subprocess("operator:truediv", 1, 0, timeout_s=600)
    with pytest.raises(ChildCrashError, match="exit status -9") as crash:
        run_in_subprocess("signal:raise_signal", signal.SIGKILL, timeout_s=600)
    assert crash.value.status == -signal.SIGKILL


def test_the_time_out_counts_from_the_last_progress_and_kills_the_child():
    with ChildProcess(f"{HERE}:count_slowly", 25) as child:
        assert next(step for step in child.watch() if step is not None) == 0
        assert set(child.watch(timeout_s=2)) >= set(range(1, 25)) and child.result == "counted"
    with pytest.raises(ChildTimeoutError), ChildProcess("time:sleep", 600) as child:
        child.wait(0.2)
    assert not child.is_alive()


def test_one_child_answers_several_calls_and_survives_a_refusal():
    with ChildProcess("simgen.child_process:serve_calls") as child:
        pid = child.call("os:getpid")
        with pytest.raises(InputError, match="not like this"):
            child.call(f"{HERE}:refuse")
        assert child.call("os:getpid") == pid != os.getpid()
        with pytest.raises(ChildCrashError, match="exit status 3"):
            child.call("os:_exit", 3)


def test_nothing_is_imported_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "colorsys.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if Path(folder).is_absolute()])
    monkeypatch.chdir(tmp_path)
    assert run_in_subprocess("colorsys:rgb_to_hsv", 0, 0, 0, timeout_s=600) == (0, 0, 0)


def test_a_killed_script_takes_its_child_along_but_its_clean_up_still_runs(tmp_path):
    pid, state, starts = (tmp_path / name for name in ("pid", "state", "starts"))
    (script := tmp_path / "script.py").write_text(
        "from simgen.child_process import ChildProcess\n"
        f"print('started', file=open({str(starts)!r}, 'a'), flush=True)\n"
        f"cleanup = ChildProcess('{HERE}:clean_up', {str(state)!r}, outlives_parent=True)\n"
        f"ChildProcess('{HERE}:note_pid_and_sleep', {str(pid)!r}).wait()\n"
    )
    with subprocess.Popen([sys.executable, script], env=os.environ | {"PYTHONPATH": str(ROOT)}) as parent:
        wait_for(lambda: all(path.exists() and path.read_text() for path in (pid, state)) or parent.poll() is not None)
        assert state.read_text() == "waiting"
        parent.kill()
    wait_for(lambda: not is_alive(int(pid.read_text())) and state.read_text() == "cleaned", patience_s=60)
    assert starts.read_text() == "started\n"  # The script has no guard, and no child ran it again.
