"""Look up the maps that a user has named, and put each in its split."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from simgen.errors import InputError, nearest
from simgen.scenario.settings import Settings
from simgen.scenario.splits import CARLA_TOWNS, SPLITS, published_split, town_of
from simgen.worlds.interface import MapInfo, World


def find_maps(world: World, names: Iterable[str], overrides: Mapping[str, str]) -> list[MapInfo]:
    """Return the maps that ``names`` stand for, in order and once each. ``overrides`` gives some another split."""
    split_of = {town_of(name): split for name, split in overrides.items()}
    found: dict[str, MapInfo] = {}
    for name in names:
        for given in world.maps() if name == "all" else [world.find_map(name)]:
            usual = published_split(given.name) if given.xodr else given.split
            info = replace(_with_roads(given), split=split_of.get(town_of(given.name), usual))
            # Case is ignored, since a data set may be copied to a disk that ignores it.
            first = found.setdefault(info.name.casefold(), info)
            if _identity(first) != _identity(info):
                raise InputError(
                    f"{first.xodr or first.name} and {info.xodr or info.name} are different maps with one name; "
                    "rename a file"
                )
    return list(found.values())


def check_overrides(settings: Settings, world: World, other_names: Iterable[str]) -> None:
    """Refuse a name under ``splits`` that is no known map, since a typo would leave a map in its usual split."""
    names = [*other_names, *(info.name for info in world.maps()), *(Path(name).stem for name in settings.maps)]
    known = {town_of(name): name for name in (*names, *CARLA_TOWNS)}
    for name in settings.splits:
        if town_of(name) not in known:
            raise InputError(
                f"splits: no map is named {name!r}; did you mean {nearest(name, known.values())}? "
                "For a town of your own, list its file under the scenario's maps"
            )


def in_splits(maps: Sequence[MapInfo], splits: Sequence[str]) -> list[MapInfo]:
    """Return the maps that belong to one of ``splits``, or all of them if it is empty."""
    for split in splits:
        if split not in SPLITS:
            raise InputError(f"--splits: no split is named {split!r}; did you mean {nearest(split, SPLITS)}?")
    kept = [info for info in maps if not splits or info.split in splits]
    if not kept:
        present = ", ".join(split for split in SPLITS if any(info.split == split for info in maps))
        raise InputError(f"--splits: no map of this run is in {', '.join(splits)}, only in {present}; try --maps all")
    return kept


def server_maps(addresses: Sequence[str]) -> tuple[list[MapInfo], str]:
    """Return the drivable maps that all these CARLA servers have, and how they compare with the S2D-LFE paper's."""
    from simgen.worlds.carla.server.catalogue import maps_note
    from simgen.worlds.carla.world import CarlaWorld

    first, *others = (CarlaWorld(address).maps() for address in addresses)
    shared = [info for info in first if all(info in maps for maps in others)]
    return shared, maps_note(shared)


def flatten_names(names: str | Sequence[object]) -> list[str]:
    """Flatten an option's values. Each may be a list with commas, unless a file has that very name."""
    given = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    texts = [os.fspath(name) if isinstance(name, os.PathLike) else str(name) for name in given]
    return [name.strip() for text in texts for name in ([text] if _is_xodr(text) else text.split(","))]


def _with_roads(info: MapInfo) -> MapInfo:
    """Add the fingerprint by which a town is known, however its file was saved."""
    if not info.xodr:
        return info
    from simgen.worlds.streets.roads.opendrive.fingerprint import (
        roads_sha256,  # Only now, since most runs name no file.
    )

    return replace(info, roads_sha256=roads_sha256(info.xodr))


def _identity(info: MapInfo) -> tuple[str, str | None]:
    return info.name, info.roads_sha256 or info.xodr_sha256


def _is_xodr(text: str) -> bool:
    return text.lower().count(".xodr") == 1 and Path(text).is_file()
