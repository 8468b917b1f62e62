import errno
import os
import signal
import time

import psutil
import pytest

from simgen.errors import InputError, SimgenError, WriteError
from simgen.lightfield.benchmark.workers import WorkerPool


def act(action):
    if isinstance(action, Exception):
        raise action
    if action == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(action)
    return action, os.getpid()


def test_results_and_errors_come_in_order_from_workers_that_are_used_again():
    with WorkerPool(2, progress=False) as pool:
        slow, bad, quick = pool.map(act, [(0.2,), (InputError("bad"),), (0,)], "call")
        later = {pid for _, pid in pool.map(act, [(0,)] * 6, "call")}
        assert (slow[0], str(bad), quick[0]) == (0.2, "bad", 0) and isinstance(bad, InputError)
        pids = {slow[1], quick[1], *later}
        assert len(pids) == 2 and os.getpid() not in pids
        with pytest.raises(KeyError, match="in act"):  # A bug keeps its type and its traceback.
            list(pool.map(act, [(0,), (KeyError(),)], "call"))
    assert not any(map(psutil.pid_exists, pids))


@pytest.mark.parametrize(
    ("action", "message"),
    [("die", "fewer --workers"), (WriteError(errno.ENOSPC, "full", "a.h5"), "a.h5: cannot be written .full.; free")],
)
def test_a_killed_worker_or_a_full_disk_stops_the_others_at_once(action, message):
    start = time.monotonic()
    with pytest.raises(SimgenError, match=message), WorkerPool(2, progress=False) as pool:
        list(pool.map(act, [(action,), *[(120,)] * 3], "call"))
    assert time.monotonic() - start < 100
