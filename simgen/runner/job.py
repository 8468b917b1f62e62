"""What a worker needs to make one clip. It is apart from the recorder so that planning loads no sensor."""

from dataclasses import dataclass
from pathlib import Path

from simgen import sensor
from simgen.dataset.format.manifest import Manifest
from simgen.scenario.settings import Settings
from simgen.streaming.source import ClipSource
from simgen.worlds.interface import World


@dataclass(frozen=True, kw_only=True)
class Job(ClipSource):
    """The runner's unit of work: one clip, and the shard to record it in."""

    manifest: Manifest
    shard: Path


@dataclass(frozen=True)
class Trial:
    """Compare a few steps of the job's clip on the CPU and the GPU, and write nothing."""

    job: Job


def manifest_of(world: World, settings: Settings) -> Manifest:
    return Manifest(settings=settings.stored(), world_revision=world.revision, sensor_revision=sensor.REVISION)
