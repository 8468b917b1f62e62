import subprocess
import sys

import pytest
from numba.core import event

import simgen
from simgen.compute.jit import kernel
from simgen.runner.workers import process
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


def test_only_the_first_process_is_told_so(tmp_path):
    path = str(tmp_path / "lock")
    words = [sys.executable, "-Sc", f"{_TRY}; print(flush=True); input()", path, str(byte_of("the first process"))]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with share_compile_lock(path) as is_first:
            assert not is_first
        first.communicate(b"\n")
    with share_compile_lock(path) as is_first:
        assert is_first


def test_the_lock_lies_outside_the_data_set(world, out, tiny, forked, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(local := tmp_path / "local"))
    locks, start = [], process.ChildProcess
    monkeypatch.setattr(process, "ChildProcess", lambda *call, **more: locks.append(call[-1]) or start(*call, **more))
    local.mkdir()
    simgen.run(tiny(), out, world=world, quiet=True)
    first, second = locks
    assert first == second and first.parent == local
