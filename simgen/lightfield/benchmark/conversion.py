"""Convert light fields into a benchmark. A conversion can be killed at any point, and resumed."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from simgen.errors import InputError, SimgenError
from simgen.files.atomic import remove, temporary_beside, write_errors
from simgen.files.locks import claim_folder, lies_in
from simgen.files.paths import work_folder
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.formats.base import BenchmarkFolder, StagedFile
from simgen.lightfield.benchmark.formats.epit import EPIT_VIEWS
from simgen.lightfield.benchmark.manifest import (
    Benchmark,
    Format,
    SceneEntry,
    is_benchmark,
    manifest_path,
    read_benchmark,
    write_checksummed,
)
from simgen.lightfield.benchmark.plan import Note, assign_entries, identify, started_entries, with_known_fingerprints
from simgen.lightfield.benchmark.workers import WorkerPool, raise_first, result_or_error
from simgen.lightfield.pairs import check_fit
from simgen.lightfield.scene import LightFieldScene, Reading, as_input_error
from simgen.lightfield.search import search_scenes
from simgen.lightfield.variants import Recipe


def convert(
    scenes: list[LightFieldScene],
    out: str | Path,
    recipe: Recipe | None = None,
    format: Format = "simgen",
    *,
    workers: int | None = None,
    note: Note | None = None,
    unreadable: Sequence[InputError] = (),
) -> Benchmark:
    """Add scenes to the benchmark in ``out``, which is made if need be. Those that it holds already are skipped.

    ``recipe`` sets the variants, by default 5x5 views at 2x and 4x. ``format`` is ``simgen``, ``basiclfsr`` or
    ``epit``. With ``note``, which receives remarks, a progress bar is shown too.

    A scene that cannot be read does not stop the others. Its error is raised at the end, as are those in
    ``unreadable``, which the search for the scenes met.
    """
    root, empty = Path(out).absolute(), Benchmark(format=format, recipe=recipe or Recipe())
    if format == "epit" and (empty.recipe.blur or empty.recipe.noise):
        raise InputError("the epit format holds targets only; give blur and noise to EPIT's own --sig and --noise")
    remark: Note = note or (lambda _: None)
    # Workers get a ``BenchmarkFolder`` that lists no scenes, since it is pickled for every call.
    bare_folder = benchmark_folder(root, empty)
    with _staging_folder(root, format) as staging, WorkerPool(workers, progress=note is not None) as pool:
        own_files = _own_files(root)
        if own := next((scene for scene in scenes if os.path.realpath(scene.path) in own_files), None):
            raise InputError(f"{own.path}: is part of the benchmark in {root}, so it cannot be added to it")

        # List every scene before converting any, so that an unfinished benchmark can be told from a whole one.
        begun, earlier_keys = started_entries(root, empty)
        if can_leak := len({scene.split for scene in scenes} | {entry.split for entry in begun}) > 1:
            begun = [with_known_fingerprints(bare_folder, entry) for entry in begun]
        found, errors = identify(scenes, begun, empty, pool, can_leak)
        failures: list[SimgenError] = [*unreadable, *errors]
        assigned = assign_entries(found, bare_folder, begun, remark)
        listed = {entry.key: entry for entry in (*begun, *(entry for _, entry in assigned))}
        if dropped := [key for key in earlier_keys if key not in listed]:
            remark(
                f"forgot {len(dropped)} scenes that were never converted and are not given now, such as {dropped[0]}"
            )
        benchmark = _write_manifest(root, empty, listed)

        folder = benchmark_folder(root, benchmark)
        todo = [(scene, entry) for scene, entry in assigned if not folder.is_finished(entry)]
        calls = [(scene, entry, bare_folder, staging) for scene, entry in todo]
        for (scene, entry), result in zip(todo, pool.map(_stage, calls, "scene"), strict=True):
            error = result if isinstance(result, SimgenError) else result_or_error(folder.commit, entry, result[0])
            if error:
                failures.append(error)
                if not folder.is_begun(entry):
                    del listed[entry.key]
            elif (reordered := result[1]) and scene.reader.origin == "external":
                remark(f"{scene.path}: its views were reordered ({reordered})")
        if failures:
            benchmark = _write_manifest(root, benchmark, listed)
        raise_first(failures, len(scenes) + len(unreadable), "scene", remark)
    if format == "epit" and benchmark.recipe.views != EPIT_VIEWS:
        remark(f"EPIT's train.py and test.py expect 9x9 views; set args.max_angRes = {benchmark.recipe.views} in them")
    return benchmark


def scenes_to_convert(
    sources: Sequence[Path], out: Path, reading: Reading, splits: Collection[str] | None = None
) -> tuple[list[LightFieldScene], list[InputError]]:
    """Return the sources' scenes, and an error for each unreadable one. The benchmark's own files are skipped."""
    own_files = _own_files(out)
    unreadable: list[InputError] = []
    scenes = search_scenes(sources, reading, splits, lambda path: os.path.realpath(path) in own_files, unreadable)
    # A later search would see only the benchmark there, and miss the scenes beside it.
    if any(lies_in(out, source) for source in sources) and (inside := [s for s in scenes if lies_in(s.path, out)]):
        raise InputError(f"{inside[0].path}: is a source, but lies in --out; give the benchmark a folder of its own")
    return scenes, unreadable


def default_views(scenes: list[LightFieldScene], format: Format) -> int | None:
    """Return the views a side that the format's loaders expect in the spatial task, or None if scenes have fewer."""
    has_epits = all(min(scene.grid) >= EPIT_VIEWS and not scene.recipe for scene in scenes)
    return EPIT_VIEWS if format == "epit" and has_epits else None


def _own_files(root: Path) -> set[str]:
    """Return the real paths of the files that ``convert`` has written there, or is about to."""
    if not is_benchmark(root):
        return set()
    folder = benchmark_folder(root, read_benchmark(root))
    files = [file for entry in folder.benchmark.scenes for file in folder.files(entry)]
    return set(map(os.path.realpath, [*files, manifest_path(root)]))


@contextmanager
def _staging_folder(root: Path, format: Format) -> Iterator[Path]:
    """Lock the folder, and yield an empty place to stage files in.

    Only our own format needs a folder to itself. The others may go into a BasicLFSR or EPIT checkout.
    """
    manifest, staging = manifest_path(root).name, work_folder(root) / "converting"
    with claim_folder(root, marker=manifest if format == "simgen" else None, files=(manifest, "receipts/*/*/*.json")):
        remove([staging])
        try:
            yield staging
        finally:
            remove([staging])


def _write_manifest(root: Path, benchmark: Benchmark, entries: dict[str, SceneEntry]) -> Benchmark:
    benchmark = benchmark.model_copy(update={"scenes": tuple(entries.values())})
    if entries:
        write_checksummed(manifest_path(root), benchmark.model_dump(mode="json"))
    else:  # Nothing was made, so the next try may have other options.
        manifest_path(root).unlink(missing_ok=True)
    return benchmark


def _stage(
    scene: LightFieldScene, entry: SceneEntry, folder: BenchmarkFolder, staging: Path
) -> tuple[list[StagedFile], str]:
    """Read a scene and write its files, in a worker. Also return how its views were reordered."""
    with as_input_error():
        field = scene.load(folder.benchmark.recipe.views)
    for variant in folder.benchmark.recipe.variants():
        check_fit(field, variant, entry.name)
    with write_errors(folder.root):
        (own := temporary_beside(staging / "scene")).mkdir()
    return folder.stage(field, entry, own), field.reordered
