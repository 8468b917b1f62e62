"""A world with a closed-form picture, whose maps misbehave as their names say."""

import errno
import hashlib
import json
import os
import signal
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simgen.errors import InputError
from simgen.worlds.interface import KeyFrame, MapInfo, Step

STEP_US = 3000
FADE_PER_S = 10
"""Log brightness falls at this rate in the first view, twice as fast in the second, and so on."""
MOTION_PX_PER_US = 0.0004

TINY = {
    "rig.rows": 1,
    "rig.cols": 2,
    "rig.width": 8,
    "rig.height": 8,
    "regions": 1,
    "duration_s": 0.1,
    "frames.rate_hz": 25,
    "frames.labels": ["depth"],
}


@dataclass(frozen=True)
class FakeWorld:
    notes: Path
    """Each opened clip leaves a file here. The map `stall` waits half-way for a file `go` here."""
    revision: int = 1
    name: str = "fake"

    def maps(self):
        return [MapInfo("north", "train", ""), MapInfo("south", "test", "")]

    def find_map(self, name):
        if name.endswith(".xodr"):
            path = Path(name)
            return MapInfo(path.stem, "train", "", path, hashlib.sha256(path.read_bytes()).hexdigest())
        extra = [MapInfo(name, "train", "") for name in ("stall", "raises", "crashes", "quota")]
        for info in self.maps() + extra:
            if info.name == name:
                return info
        raise InputError(f"unknown map {name}")

    @contextmanager
    def open(self, map_info, clip, *, threads=1):
        self.notes.mkdir(exist_ok=True)
        with (self.notes / clip.name).open("a") as note:
            print(json.dumps({"pid": os.getpid(), "threads": threads, "blas": os.getenv("OMP_NUM_THREADS")}), file=note)
        yield FakeDrive(clip, self.notes)

    def outline(self, map_info):
        return [np.array([[0.0, 0.0], [1.0, 0.0]])]

    def openings(self, clip_name):
        return [json.loads(line) for line in (self.notes / clip_name).read_text().splitlines()]


class FakeDrive:
    def __init__(self, clip, notes):
        self.clip, self.notes, self.t_us = clip, notes, None

    def advance(self, until_us, *, key_frame):
        last_us = self.t_us
        self.t_us = t_us = 0 if last_us is None else min(last_us + STEP_US, until_us)
        if t_us > self.clip.duration_us / 2:
            self._misbehave()
        rig, still = self.clip.rig, self.still(t_us)
        rates = FADE_PER_S * np.arange(1, rig.rows * rig.cols + 1).reshape(rig.rows, rig.cols, 1, 1)
        luminance = (np.exp(-rates * t_us / 1e6) * np.ones((rig.height, rig.width))).astype(np.float32)
        frame = still.key_frame if key_frame and t_us == until_us else None
        return Step(t_us, still.world_from_rig, (t_us - (last_us or 0)) * MOTION_PX_PER_US, luminance, frame)

    def still(self, t_us):
        rig, pose = self.clip.rig, np.eye(4)
        pose[0, 3] = t_us / 1e6
        rgb = np.full((rig.rows, rig.cols, rig.height, rig.width, 3), t_us // 1000 % 256, np.uint8)
        labels = {"depth": np.ones((len(rig.views), rig.height, rig.width), np.float32)}
        return Step(t_us, pose, 0.0, None, KeyFrame(rgb, np.array(rig.views), labels))

    def _misbehave(self):
        if self.clip.map == "raises":
            raise ZeroDivisionError("a fault in the world")
        if self.clip.map == "quota":
            raise OSError(errno.EDQUOT, "Disk quota exceeded")
        if self.clip.map == "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.clip.map == "stall":
            (self.notes / "stalled").touch()
            wait_for((self.notes / "go").exists)


def wait_for(condition, patience_s=600):
    deadline_s = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline_s, "gave up waiting"
        time.sleep(0.02)
