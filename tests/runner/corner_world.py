"""The built-in world's drive and renderers, at one street corner that is small enough for Numba's simulator."""

from contextlib import closing, contextmanager
from unittest.mock import patch

from simgen.render.cuda.renderer import CudaRenderer
from simgen.render.renderer import Renderer
from simgen.worlds.interface import MapInfo
from simgen.worlds.streets import pacing
from simgen.worlds.streets.drive import BuiltinDrive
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
        drive = BuiltinDrive(clip, corner(clip.rig, Renderer if device == "cpu" else CudaRenderer, leaves=4), poses_at)
        # Each drawing of a long lead-in would take the simulator seconds.
        with closing(drive.renderer), patch.object(pacing, "LEAD_IN_US", pacing.FULL_RATE_LEAD_IN_US):
            yield drive
