"""What a worker needs to make one clip. It is apart from the recorder so that planning loads no sensor."""

from dataclasses import dataclass
from pathlib import Path

from simgen import sensor
from simgen.dataset.format.manifest import Manifest
from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.scenario.settings import Settings
from simgen.worlds.interface import Device, MapInfo, World


@dataclass(frozen=True)
class Job:
    world: World
    settings: Settings
    manifest: Manifest
    map_info: MapInfo
    clip: Clip
    shard: Path
    threads: int = 1
    script: Script | None = None
    device: Device = "cpu"


@dataclass(frozen=True)
class Trial:
    """Compare a few steps of the job's clip on the CPU and the GPU, and write nothing."""

    job: Job


def manifest_of(world: World, settings: Settings) -> Manifest:
    return Manifest(settings=settings.stored(), world_revision=world.revision, sensor_revision=sensor.REVISION)
