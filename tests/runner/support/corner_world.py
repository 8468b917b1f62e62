"""The built-in world's drive and renderers, at one street corner that is small enough for Numba's simulator."""

import os
from contextlib import closing, contextmanager
from unittest.mock import patch

from simgen.slots.gpu import self_check
from simgen.worlds.interface import MapInfo
from simgen.worlds.rendered import time_steps
from simgen.worlds.rendered.drive import RenderedDrive
from tests.render.cuda.corner import LABELS, corner, poses_at

CORNER = MapInfo("corner", "train", "")
KEYS = {"rig.rows": 1, "rig.cols": 2, "rig.baseline_m": 0.1, "regions": 1, "frames.labels": list(LABELS)}


class CornerWorld:
    name, revision = "corner", 1

    def maps(self):
        return [CORNER]

    def find_map(self, name):
        return CORNER

    @contextmanager
    def open(self, map_info, clip, *, threads=1, device="cpu"):
        drive = RenderedDrive(clip, corner(clip.rig, device, leaves=4), poses_at)
        # Each drawing of a long lead-in would take the simulator seconds.
        short_lead_in = patch.object(time_steps, "LEAD_IN_US", time_steps.FULL_RATE_LEAD_IN_US)
        # So would the self-check's full batch of blinks, which the emulated tests still run.
        blinks = 0 if os.environ.get("NUMBA_ENABLE_CUDASIM") else self_check._BLINKS
        with closing(drive), short_lead_in, patch.object(self_check, "_BLINKS", blinks):
            yield drive
