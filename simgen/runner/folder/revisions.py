"""Folders of another revision of the world or sensor. They are read like any other, but get no clip from here."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from simgen import sensor
from simgen.dataset.format import layout
from simgen.dataset.format.equivalence import differences_text
from simgen.dataset.format.manifest import Manifest, read_manifest
from simgen.errors import InputError, SimgenError
from simgen.version import __version__
from simgen.worlds.carla.world import CarlaWorld
from simgen.worlds.streets.world import BuiltinWorld

_WORLD_REVISIONS = {BuiltinWorld.name: BuiltinWorld.revision, CarlaWorld.name: CarlaWorld.revision}


def check_revisions(root: Path, stored: Manifest, ours: Manifest) -> None:
    """Raise ``InputError`` unless clips that are made here may join the folder's."""
    if found := differences_text(stored.model_dump(exclude={"settings"}), ours.model_dump(exclude={"settings"})):
        raise InputError(
            f"{root} cannot get clips from this version, since {found}. "
            f"Finish or mend it with {_maker(_first_attributes(root))}, or choose a new --out"
        )


def version_needed(root: Path) -> str | None:
    """In words, the version that can make a run's clips again, unless this one can."""
    stored, attributes = read_manifest(root), _first_attributes(root)
    world = attributes.get("world", stored.settings.get("world", ""))
    ours = _WORLD_REVISIONS.get(world, stored.world_revision), sensor.REVISION
    is_from_a_run = "world" in stored.settings
    return _maker(attributes) if is_from_a_run and (stored.world_revision, stored.sensor_revision) != ours else None


def _maker(attributes: dict[str, Any]) -> str:
    version = attributes.get("simgen_version", __version__)
    return "the version that made it" if version == __version__ else f"simgen {version}"


def _first_attributes(root: Path) -> dict[str, Any]:
    """Of the first shard that opens, if one does."""
    from simgen.dataset.read.shard import Shard  # Only now, since planning seldom needs HDF5.

    for path in layout.find_shards(root):
        with suppress(SimgenError, OSError):
            return Shard(path).attributes
    return {}
