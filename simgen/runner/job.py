"""The runner's unit of work. It is kept apart from ``record.py`` so that planning loads no sensor."""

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


def manifest_of(world: World, settings: Settings) -> Manifest:
    return Manifest(settings=settings.stored(), world_revision=world.revision, sensor_revision=sensor.REVISION)
