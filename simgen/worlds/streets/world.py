"""The built-in world. Its builders and renderer are imported on first use, so that listing maps stays quick."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from simgen.errors import InputError, nearest
from simgen.files.checksums import sha256_of
from simgen.files.paths import as_utf8, expanded
from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.worlds.interface import Device, Drive, MapInfo
from simgen.worlds.streets.maps import MAPS


class StreetWorld:
    name = "builtin"
    revision = 3
    draws_real_cameras = True

    def maps(self) -> list[MapInfo]:
        return list(MAPS)

    def find_map(self, name: str) -> MapInfo:
        if name.lower().endswith(".xodr"):
            return _opendrive_town(expanded(name))
        by_name = {info.name: info for info in MAPS}
        if name not in by_name:
            means_a_file = name.lower().startswith("town") or "/" in name
            meant = f"the file {name + '.xodr'!r}" if means_a_file else repr(nearest(name, [*by_name, "all"]))
            raise InputError(f"unknown map {name!r}; did you mean {meant}?")
        return by_name[name]

    @contextmanager
    def open(
        self, map_info: MapInfo, clip: Clip, *, threads: int = 1, script: Script | None = None, device: Device = "cpu"
    ) -> Iterator[Drive]:
        from simgen.worlds.streets.scene import drive_through
        from simgen.worlds.streets.town.build import build_town

        with closing(drive_through(build_town(map_info), clip, threads, script, device)) as drive:
            yield drive

    def compile_ahead(self) -> None:
        from simgen.worlds.streets.scene import draw_bare_ground

        draw_bare_ground()

    def check_clips(self, map_info: MapInfo, clips: Sequence[Clip]) -> None:
        """Raise ``InputError`` if a clip's trajectory fits nowhere. The town is built only if there is one."""
        if recorded := [(clip, clip.motion) for clip in clips if clip.motion and clip.motion.file]:
            from simgen.worlds.streets.rig_path import rig_path
            from simgen.worlds.streets.town.build import build_town

            town = build_town(map_info)
            for clip, motion in recorded:
                rig_path(town, clip, motion)

    def outline(self, map_info: MapInfo) -> list[np.ndarray]:
        from simgen.worlds.streets.roads.build import build_network

        network = build_network(map_info)
        return [lane.centre_m[:, :2] + network.origin_m for lane in network.lanes]


def _opendrive_town(path: Path) -> MapInfo:
    from simgen.worlds.streets.roads.opendrive.planner import plan_file

    plan_file(path)  # Refuse a bad file now, before a run begins.
    return MapInfo(as_utf8(path.stem), "train", "A town along OpenDRIVE roads", path.resolve(), sha256_of(path))
