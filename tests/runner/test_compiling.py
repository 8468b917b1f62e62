import numba
import pytest
from filelock import FileLock, Timeout
from numba.core import event

from simgen.runner.compiling import take_turns


def test_the_lock_is_held_while_numba_compiles_and_only_then(tmp_path):
    path, checked = str(tmp_path / "lock"), []

    class Rival(event.Listener):
        def on_start(self, _):
            with pytest.raises(Timeout):
                FileLock(path, blocking=False).acquire()
            checked.append(True)

        def on_end(self, _):
            pass

    with take_turns(path), event.install_listener("numba:compile", Rival()):
        assert numba.njit(lambda x: x + 1)(1) == 2
        with FileLock(path, blocking=False):
            assert checked
