"""Convert light fields into a benchmark. A conversion can be killed at any point, and resumed."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from simgen.errors import InputError
from simgen.files.atomic import remove, temporary_beside, write_errors
from simgen.files.locks import claim_folder, lies_in
from simgen.files.paths import work_folder
from simgen.lightfield.benchmark.additions import Additions, StagedScene
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.formats.base import BenchmarkFolder
from simgen.lightfield.benchmark.formats.epit import EPIT_VIEWS
from simgen.lightfield.benchmark.manifest import (
    Benchmark,
    Format,
    SceneEntry,
    is_benchmark,
    manifest_path,
    read_benchmark,
)
from simgen.lightfield.benchmark.plan import (
    Note,
    assign_entries,
    identify,
    needs_fingerprints,
    started_entries,
    with_known_fingerprints,
)
from simgen.lightfield.benchmark.workers import WorkerPool, raise_first
from simgen.lightfield.fingerprints import load_with_fingerprints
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

        begun, earlier = started_entries(root, empty)
        if can_leak := len({scene.split for scene in scenes} | {entry.split for entry in begun}) > 1:
            begun = [with_known_fingerprints(bare_folder, entry) for entry in begun]
        found, errors = identify(scenes, begun, empty, pool, can_leak)
        assigned = assign_entries(found, bare_folder, begun, remark)
        additions = Additions(root, empty, earlier, begun, assigned)
        if dropped := additions.forgotten:
            remark(
                f"forgot {len(dropped)} scenes that were never converted and are not given now, such as {dropped[0]}"
            )

        calls = [
            (scene, entry, bare_folder, staging, not entry.fingerprints and needs_fingerprints(scene, empty, can_leak))
            for scene, entry in additions.unfinished
        ]
        failures = [*unreadable, *errors, *additions.commit(pool.map(_stage, calls, "scene"), remark)]
        raise_first(failures, len(scenes) + len(unreadable), "scene", remark)
    benchmark = additions.benchmark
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


def _stage(
    scene: LightFieldScene, entry: SceneEntry, folder: BenchmarkFolder, staging: Path, with_fingerprints: bool
) -> StagedScene:
    """Read a scene and write its files, in a worker."""
    views = folder.benchmark.recipe.views
    with as_input_error():
        field, found = load_with_fingerprints(scene, views) if with_fingerprints else (scene.load(views), frozenset())
    for variant in folder.benchmark.recipe.variants():
        check_fit(field, variant, entry.name)
    with write_errors(folder.root):
        (own := temporary_beside(staging / "scene")).mkdir()
    return StagedScene(folder.stage(field, entry, own), tuple(sorted(found)), field.reordered)
