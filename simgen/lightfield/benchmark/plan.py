"""Decide which scenes a conversion adds to a folder, and under which names."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from simgen.dataset.format import layout
from simgen.dataset.format.equivalence import differences
from simgen.dataset.provenance.lineage import export_above
from simgen.errors import InputError, SimgenError
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.formats.base import BenchmarkFolder, refuse_to_overwrite
from simgen.lightfield.benchmark.leaks import Assigned, refuse_leaks
from simgen.lightfield.benchmark.manifest import Benchmark, SceneEntry, is_benchmark, read_benchmark
from simgen.lightfield.benchmark.workers import WorkerPool, result_or_error
from simgen.lightfield.field import central_ranges
from simgen.lightfield.fingerprints import content_fingerprints
from simgen.lightfield.scene import LightFieldScene, as_input_error, with_unique_name

Note = Callable[[str], None]


class IdentifiedScene(NamedTuple):
    scene: LightFieldScene
    sha256: str
    """The checksum of its files."""
    fingerprints: tuple[str, ...]
    """Empty unless the benchmark has begun a scene with these files."""


def started_entries(root: Path, wanted: Benchmark) -> tuple[list[SceneEntry], list[SceneEntry]]:
    """Return the entries that have files, and all entries. Refuse a folder made with other options."""
    if layout.manifest_path(root).exists():
        raise InputError(f"{root}: holds a data set of clips; give the benchmark a folder of its own")
    if not is_benchmark(root):
        return [], []
    present = read_benchmark(root)
    begun = list(filter(benchmark_folder(root, present).is_begun, present.scenes))
    ours, theirs = ({"format": one.format, **one.recipe.model_dump()} for one in (wanted, present))
    if begun and (changed := _differences_text(theirs, ours)):
        raise InputError(f"{root}: was made with {changed}; use the same options, or another --out")
    return begun, list(present.scenes)


def with_known_fingerprints(folder: BenchmarkFolder, entry: SceneEntry) -> SceneEntry:
    """Add fingerprints from the scene's files. An unfinished or damaged scene stays known by its checksum alone."""
    with suppress(SimgenError, FileNotFoundError):
        return folder.with_fingerprints(entry)
    return entry


def identify(
    scenes: list[LightFieldScene], begun: list[SceneEntry], benchmark: Benchmark, pool: WorkerPool, can_leak: bool
) -> tuple[list[IdentifiedScene], list[SimgenError]]:
    """Return the scenes that can be read, with their checksums, and the errors of the others.

    A new scene gets its fingerprints as it is converted. So pixels are read here only if the benchmark has begun the
    scene and lacks its fingerprints.
    """
    check = partial(result_or_error, _checksum, benchmark.recipe.views)
    # Below, a failed scene has its error in place of its checksum or its fingerprints.
    with ThreadPoolExecutor() as threads:
        results = threads.map(check, scenes)
        checksums = list(tqdm(results, "checksums", len(scenes), delay=2, leave=False, disable=not pool.progress))
    known: dict[str, Any] = {entry.source_sha256: entry.fingerprints for entry in begun if entry.fingerprints}
    pairs = list(zip(scenes, checksums, strict=True))
    lacking = {entry.source_sha256 for entry in begun} - known.keys()
    calls = {
        sha256: (scene,)
        for scene, sha256 in pairs
        if sha256 in lacking and needs_fingerprints(scene, benchmark, can_leak)
    }
    known |= zip(calls, pool.map(_fingerprints, list(calls.values()), "scene", "fingerprints"), strict=True)
    outcomes = [
        (scene, sha256, known.get(sha256, ()) if isinstance(sha256, str) else sha256) for scene, sha256 in pairs
    ]
    return (
        [IdentifiedScene(*outcome) for outcome in outcomes if not isinstance(outcome[2], SimgenError)],
        [outcome[2] for outcome in outcomes if isinstance(outcome[2], SimgenError)],
    )


def needs_fingerprints(scene: LightFieldScene, benchmark: Benchmark, can_leak: bool) -> bool:
    """False only if no scene can leak between splits now, and the benchmark's own files can give them later.

    They cannot for a scene that was made from a shard or another scene, whose checksums its fingerprints must keep.
    """
    is_original = scene.reader.origin == "external" and not scene.source_sha256 and not export_above(scene.path)
    return can_leak or benchmark.format != "simgen" or not is_original


def assign_entries(
    found: list[IdentifiedScene], folder: BenchmarkFolder, begun: list[SceneEntry], note: Note
) -> Assigned:
    """Give each scene the entry that it already has, known by name and content, or a new one with a free name."""
    by_checksum: dict[str, list[SceneEntry]] = {}
    for entry in begun:
        by_checksum.setdefault(entry.source_sha256, []).append(entry)
    taken = {entry.key.lower() for entry in begun}
    assigned: Assigned = {}
    renamed = []
    for scene, sha256, fingerprints in found:
        alike = by_checksum.get(sha256, [])
        own = next((entry for entry in alike if entry.key not in assigned and _is_entry_of(entry, scene)), None)
        if own is None:
            own = _entry(with_unique_name(scene, taken), sha256, fingerprints)
            refuse_to_overwrite(folder.files(own)[:1])
            if own.name != scene.name:
                renamed.append(f"{scene.path}: is stored as {own.name}, since another scene is called {scene.name}")
        elif changed := _differences_text(_options(own), _options(_entry(scene, sha256, fingerprints))):
            raise InputError(f"{folder.root}: holds {own.key} with {changed}; use the same options, or another --out")
        assigned[own.key] = (scene, own.model_copy(update={"fingerprints": own.fingerprints or fingerprints}))
    refuse_leaks(folder.root, begun, assigned)
    for line in renamed:
        note(line)
    return assigned


def _checksum(views: int, scene: LightFieldScene) -> str:
    central_ranges(scene.grid, views, scene.reader.label)
    with as_input_error():
        return scene.reader.sha256()


def _fingerprints(scene: LightFieldScene) -> tuple[str, ...]:
    with as_input_error():
        return tuple(sorted(content_fingerprints(scene)))


def _is_entry_of(entry: SceneEntry, scene: LightFieldScene) -> bool:
    stem, _, number = entry.name.rpartition("-")
    is_named = entry.name == scene.name or (stem == scene.name and number.isdigit())
    return is_named and (entry.split, entry.set, entry.source) == (scene.split, scene.set, scene.source)


def _entry(scene: LightFieldScene, sha256: str, fingerprints: tuple[str, ...]) -> SceneEntry:
    """Make a scene's entry. Only the reading options that changed its pixels are stored."""
    about = {name: getattr(scene, name) for name in ("name", "set", "split", "source", "licence", "credit", "map")}
    options, origin = scene.reading, scene.reader.origin
    reading: dict[str, Any] = {"centre": options.centre} if origin == "shard" else {}
    if origin == "external":
        reading = {"grid": "{}x{}".format(*scene.grid), "layout": getattr(scene.reader, "layout", None)}
        reading["white"] = options.white
        reading["orientation"] = None if options.orientation in ("check", "auto", "keep") else options.orientation
    reading = {name: value for name, value in reading.items() if value is not None}
    return SceneEntry(**about, source_sha256=sha256, reading=reading, fingerprints=fingerprints)


def _options(entry: SceneEntry) -> dict[str, Any]:
    return {"licence": entry.licence, **entry.reading}


def _differences_text(theirs: dict[str, Any], ours: dict[str, Any]) -> str:
    def shown(value: object) -> str:
        return ",".join(f"{number:g}" for number in value) if isinstance(value, tuple) else str(value)

    found = differences(theirs, ours)
    return " and ".join(f"{key.replace('_', '-')} {shown(one)} (not {shown(other)})" for key, one, other in found)
