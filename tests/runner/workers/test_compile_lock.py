import numba
import pytest
from filelock import FileLock, Timeout
from numba.core import event

import simgen
from simgen.runner.workers import process
from simgen.runner.workers.compile_lock import share_compile_lock
from tests.no_locks import no_lock_service  # noqa: F401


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


@pytest.mark.usefixtures("no_lock_service")
def test_a_disk_without_locks_costs_only_the_turns(tmp_path):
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
