"""Describe what a clip is made from. This module loads no sensor, so that planning a run stays quick."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.scenario.settings import Settings
from simgen.worlds.interface import Device, Drive, MapInfo, World


@dataclass(frozen=True)
class ClipSource:
    """Everything that is needed to simulate one clip. It is picklable, so it can be sent to another process."""

    world: World
    settings: Settings
    map_info: MapInfo
    clip: Clip
    script: Script | None = None
    threads: int = 1
    """The data does not depend on their number."""
    device: Device = "cpu"

    def open_drive(self) -> AbstractContextManager[Drive]:
        """Start the clip in its world."""
        # A world that supports no scripts or no GPU need not take these arguments at all.
        options: dict[str, Any] = {"script": self.script} if self.script else {}
        options |= {} if self.device == "cpu" else {"device": self.device}
        return self.world.open(self.map_info, self.clip, threads=self.threads, **options)

    def device_attributes(self) -> dict[str, str]:
        """Name the device that this process would simulate the clip on, for the shard's attributes."""
        if self.device == "cpu":
            return {"device": self.device}
        from simgen.compute.gpu_listing import gpu_names

        return {"device": self.device, "device_name": gpu_names()[0]}
