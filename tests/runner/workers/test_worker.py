import errno
import fcntl
import os
from contextlib import ExitStack

import numba
import pytest
from filelock import FileLock, Timeout
from numba.core import event

import simgen
from simgen.runner.workers import process
from simgen.runner.workers.compile_lock import share_compile_lock
from simgen.worlds.carla.server import borrow


@pytest.fixture
def no_lock_service(tmp_path, monkeypatch):
    """``tmp_path`` answers as NFS does without one."""
    real = fcntl.flock

    def flock(descriptor, operation):
        if any(os.path.samestat(os.fstat(descriptor), path.stat()) for path in tmp_path.rglob("*")):
            raise OSError(errno.ENOLCK, "No locks available")
        real(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", flock)


def test_the_lock_is_held_while_numba_compiles_and_only_then(tmp_path):
    path, checked = str(tmp_path / "lock"), []

    class Rival(event.Listener):
        def on_start(self, _):
            with pytest.raises(Timeout):
                FileLock(path, blocking=False).acquire()
            checked.append(True)

        def on_end(self, _):
            pass

    with share_compile_lock(path), event.install_listener("numba:compile", Rival()):
        assert numba.njit(lambda x: x + 1)(1) == 2
        with FileLock(path, blocking=False):
            assert checked


def test_a_disk_without_locks_costs_only_the_turns(tmp_path, no_lock_service):
    with share_compile_lock(str(tmp_path / "lock")):
        assert numba.njit(lambda x: x + 2)(1) == 3


def test_the_lock_lies_outside_the_data_set(world, out, tiny, forked, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(local := tmp_path / "local"))
    locks, start = [], process.ChildProcess
    monkeypatch.setattr(process, "ChildProcess", lambda *call, **more: locks.append(call[-1]) or start(*call, **more))
    local.mkdir()
    simgen.run(tiny(), out, world=world, quiet=True)
    first, second = locks
    assert first == second and first.parent == local


def test_servers_are_reserved_though_the_cache_folder_has_no_locks(tmp_path, no_lock_service, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    with ExitStack() as stack:
        assert [borrow.reserve(stack, "127.0.0.1:9") for _ in range(2)] == [True, False]
