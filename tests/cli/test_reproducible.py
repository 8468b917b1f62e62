"""The real command on the real world gives the same data however the work is divided or interrupted."""

import subprocess
import sys
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import pytest

from tests.runner.support.fake_world import wait_for

SCENARIO = """
maps: [rural, village]
regions: 1
duration_s: 0.4
rig: {rows: 2, cols: 2, width: 48, height: 36}
sensor: {model: v2e, preset: noisy}
frames: {rate_hz: 5, labels: [depth, semantic, instance, flow]}
"""


def simgen(folder, *arguments):
    return subprocess.Popen([sys.executable, "-m", "simgen", *arguments], cwd=folder, stdout=subprocess.PIPE, text=True)


def finish(process):
    printed, _ = process.communicate()
    assert process.returncode == 0
    return printed


def contents(root):
    found = {path.name: path.read_bytes() for path in root.glob("**/*.json")}
    for path in root.glob("shards/*/*/*.h5"):
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            found |= {f"{path.stem}/{name}": file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
            found[path.stem] = dict(file.attrs)
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    (folder / "mine.yaml").write_text(SCENARIO)
    printed = finish(simgen(folder, "run", "mine.yaml", "--workers", "2", "--set", "preview=true")).splitlines()
    assert printed[0].split() == ["world:", "builtin"]
    assert Path(printed[-1]).samefile(folder / "data/mine/preview/index.html")
    return folder


def test_one_map_at_a_time_on_one_worker_gives_the_same_arrays_even_if_killed_within_a_clip(folder):
    arguments = ("run", "mine.yaml", "--workers", "1", "--out", "apart")
    finish(simgen(folder, *arguments, "--maps", "village"))
    with simgen(folder, *arguments, "--maps", "rural") as killed:
        wait_for(lambda: list(folder.glob("apart/shards/*/rural/.*.tmp")) or killed.poll() is not None)
        killed.kill()
    assert "1 already made" in finish(simgen(folder, *arguments))
    finish(simgen(folder, "verify", "apart"))
    assert not list(folder.glob("apart/**/*.tmp"))
    expected = contents(folder / "data/mine")
    assert len(expected["rural-00/events/u1_v1/t"]) > 1000
    np.testing.assert_equal(contents(folder / "apart"), expected)
