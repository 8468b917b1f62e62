import pickle
import subprocess
import sys
from types import SimpleNamespace

import pytest
from numba.core import event

import simgen
from simgen.compute.jit import kernel
from simgen.runner.workers import process, worker
from simgen.runner.workers.compile_lock import byte_of, share_compile_lock

_TRY = "from fcntl import *; from sys import argv; lockf(f := open(argv[1], 'w'), LOCK_EX | LOCK_NB, 1, int(argv[2]))"


def incremented(value):
    return value + 1


@pytest.fixture(autouse=True)
def _empty_cache(request, tmp_path, monkeypatch):
    if "world" not in request.fixturenames:
        monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path / "cache"))


def test_a_kernel_is_locked_while_it_compiles_and_no_other_is(tmp_path):
    path, name, seen = str(tmp_path / "lock"), f"{__name__}.incremented", []

    def is_free(name):
        return not subprocess.run([sys.executable, "-Sc", _TRY, path, str(byte_of(name))], check=False).returncode

    class Rival(event.Listener):
        def on_start(self, _):
            seen.append((is_free(name), is_free("another")))

        def on_end(self, _):
            pass

    with share_compile_lock(path), event.install_listener("numba:compile", Rival()):
        assert kernel(incremented)(1) == 2
        assert seen == [(False, True)] and is_free(name)


def test_a_lock_that_cannot_be_had_costs_only_the_turns(tmp_path):
    with share_compile_lock(str(tmp_path / "missing" / "lock")):
        assert kernel(incremented)(2) == 3


class CompilingWorld:
    def compile_ahead(self, clip):
        clip.append("ahead")


def clip_of(job, on_progress):
    return job.clip


def test_only_the_first_worker_compiles_ahead_and_only_while_no_kernel_is_cached(tmp_path, monkeypatch):
    monkeypatch.setattr("gc.freeze", lambda: None)
    job = pickle.dumps(SimpleNamespace(world=CompilingWorld(), device="cpu", clip=[]))
    call, path = process.WorkerCall(f"{__name__}:clip_of", job, tmp_path, 1), tmp_path / "lock"
    hold = f"{_TRY}; print(flush=True); input()"
    words = [sys.executable, "-Sc", hold, path, str(byte_of("the first process"))]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        assert worker.work(call, path) == []
        first.communicate(b"\n")
    assert worker.work(call, path) == ["ahead"]
    kernel(incremented)(1)
    assert worker.work(call, path) == []


def test_the_lock_lies_outside_the_data_set(world, out, tiny, forked, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(local := tmp_path / "local"))
    locks, start = [], process.ChildProcess
    monkeypatch.setattr(process, "ChildProcess", lambda *call, **more: locks.append(call[-1]) or start(*call, **more))
    local.mkdir()
    simgen.run(tiny(), out, world=world, quiet=True)
    first, second = locks
    assert first == second and first.parent == local
