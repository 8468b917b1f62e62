"""Run the command in a process of its own, and look at the files and processes that it leaves."""

import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401
import psutil

from tests.runner.support.fake_world import TINY
from tests.runner.support.fork_server import ForkedPython

SMALL = {
    "rig.rows": 1,
    "rig.cols": 2,
    "rig.width": 32,
    "rig.height": 24,
    "regions": 1,
    "duration_s": 0.1,
    "frames.rate_hz": 20,
    "sampling.rate_hz": 40,
    "traffic.vehicles": 0,
    "traffic.walkers": 0,
    "traffic.speed_m_s": 8,
    "carla.warm_up_s": 0.5,
    "carla.exposure_stops": 0,
}
"""A cheap clip in CARLA."""


def sets(settings=TINY, **changes):
    return [f"--set={key}={value}" for key, value in (settings | changes).items()]


@contextmanager
def started(world, *arguments, env=None, fresh=False, forks_children=True):
    """The command, leading a process group as it would on a terminal. Forked workers are not in that group."""
    program = (
        ["-P", Path(__file__).with_name("fake_command.py")] if fresh else ["-m", "tests.runner.support.fake_command"]
    )
    command = (subprocess.Popen if fresh else partial(ForkedPython, forks_children=forks_children))(
        [sys.executable, *program, world.notes, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=world.notes.parent,
        text=True,
        start_new_session=True,
    )
    try:
        yield command
    finally:
        command.kill()
        command.wait()


def names(out, pattern):
    """Of the files at any depth. A live run may remove a folder's files meanwhile."""
    return sorted(name for _, _, files in os.walk(out) for name in files if Path(name).match(pattern))


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def arrays(root):
    """The bytes of every array of every shard."""
    found = {}
    for shard in root.glob("shards/*/*/*.h5"):
        with h5py.File(shard) as file:
            file.visit((paths := []).append)
            found |= {(shard.stem, p): file[p][:].tobytes() for p in paths if isinstance(file[p], h5py.Dataset)}
    assert found
    return found
