"""Finding one scene in two splits of a benchmark."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from simgen.lightfield.benchmark.files import scene_files
from simgen.lightfield.benchmark.formats.native import StoredScene
from simgen.lightfield.benchmark.manifest import Benchmark, SceneEntry
from simgen.lightfield.fingerprints import FingerprintIndex, sketches_of, view_fingerprints
from simgen.lightfield.readers.files import file_reader
from simgen.lightfield.scene import Reading


def twins_across_splits(entries: Iterable[SceneEntry]) -> Iterator[tuple[SceneEntry, SceneEntry]]:
    """Each scene that an earlier one of another split is the same as, with the first such."""
    earlier: dict[str, FingerprintIndex[SceneEntry]] = {}
    for entry in entries:
        fingerprints = (entry.source_sha256, *entry.fingerprints)
        twins = (twin for split, index in earlier.items() if split != entry.split for twin in index.find(fingerprints))
        if twin := next(twins, None):
            yield entry, twin
        earlier.setdefault(entry.split, FingerprintIndex()).add(fingerprints, entry)


def with_fingerprints(root: Path, benchmark: Benchmark, entry: SceneEntry) -> SceneEntry:
    """A finished scene's entry. Where it lists no fingerprints, they are taken from its files."""
    if entry.fingerprints:
        return entry
    side = benchmark.recipe.views
    files = [file for file in scene_files(root, benchmark, entry) if file.suffix == ".h5"]
    if benchmark.format == "simgen":
        found = view_fingerprints(StoredScene(files[0], (side, side)).read(range(side), range(side)).views)
    else:  # The first variant's whole scene, or its patches.
        middle, reading = range((side - 1) // 2, side // 2 + 1), Reading(grid=str(side))
        readers = (file_reader(file, reading) for file in files if file.parent == files[0].parent)
        found = sketches_of(reader.read(middle, middle).views for reader in readers)
    return entry.model_copy(update={"fingerprints": tuple(sorted(found))})
