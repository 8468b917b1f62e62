"""Find a scene that is in two splits of a benchmark, by its fingerprints."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from simgen.errors import InputError
from simgen.lightfield.benchmark.manifest import SceneEntry
from simgen.lightfield.fingerprints import FingerprintIndex
from simgen.lightfield.scene import LightFieldScene

Assigned = dict[str, tuple[LightFieldScene, SceneEntry]]
"""The scenes that a conversion was given, each with its entry and under that entry's key."""


def duplicates_across_splits(entries: Iterable[SceneEntry]) -> Iterator[tuple[SceneEntry, SceneEntry]]:
    """Yield each scene that repeats an earlier one of another split, together with the first such."""
    earlier: dict[str, FingerprintIndex[SceneEntry]] = {}
    for entry in entries:
        fingerprints = (entry.source_sha256, *entry.fingerprints)
        duplicates = (
            duplicate
            for split, index in earlier.items()
            if split != entry.split
            for duplicate in index.find(fingerprints)
        )
        if duplicate := next(duplicates, None):
            yield entry, duplicate
        earlier.setdefault(entry.split, FingerprintIndex()).add(fingerprints, entry)


def refuse_leaks(root: Path, begun: list[SceneEntry], given: Assigned) -> None:
    """Refuse a ``given`` scene that is in another split too. Only the user knows which copy is in the wrong one."""
    held = [entry for entry in begun if entry.key not in given]
    for entry, duplicate in duplicates_across_splits([*held, *(entry for _, entry in given.values())]):
        if duplicate.key in given:
            first, second = (f"{given[one.key][0].reader.label} in {one.split}" for one in (duplicate, entry))
            raise InputError(f"the same scene is in two splits: {first} and {second}; leave one of them out")
        if entry.key in given:
            raise InputError(
                f"{root}: holds {duplicate.key} already, which would leak into {entry.split}, since "
                f"{given[entry.key][0].reader.label} is the same scene; leave that out, or use another --out"
            )
