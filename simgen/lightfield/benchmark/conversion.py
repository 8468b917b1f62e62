"""Turning light fields into a benchmark."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from simgen.errors import InputError, SimgenError
from simgen.files.atomic import remove
from simgen.files.locks import claim_folder
from simgen.files.paths import work_folder
from simgen.lightfield.benchmark import files as outputs
from simgen.lightfield.benchmark.formats.basiclfsr import EPIT_VIEWS
from simgen.lightfield.benchmark.manifest import Benchmark, Format, SceneEntry, manifest_path, write_benchmark
from simgen.lightfield.benchmark.plan import Note, assign_entries, begun_entries, fingerprinted, identify
from simgen.lightfield.benchmark.sources import own_files_of
from simgen.lightfield.benchmark.workers import caught, in_order, raise_first
from simgen.lightfield.pairs import check_fit
from simgen.lightfield.scene import LightFieldScene, reading_source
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

    With ``note``, which receives remarks, a progress bar is shown too. A scene that cannot be read does not stop the
    others: its error is raised at the end, as are those in ``unreadable``, which the search for the scenes met.
    """
    root, empty = Path(out).absolute(), Benchmark(format=format, recipe=recipe or Recipe())
    if format == "epit" and (empty.recipe.blur or empty.recipe.noise):
        raise InputError("the epit format holds targets only; give blur and noise to EPIT's own --sig and --noise")
    tell: Note = note or (lambda _: None)
    with _claimed(root, format) as staging:
        own_files = own_files_of(root)
        if own := next((scene for scene in scenes if os.path.realpath(scene.path) in own_files), None):
            raise InputError(f"{own.path}: is part of the benchmark in {root}, so it cannot be added to it")
        begun, unbegun = begun_entries(root, empty)
        if can_leak := len({scene.split for scene in scenes} | {entry.split for entry in begun}) > 1:
            begun = [fingerprinted(root, empty, entry) for entry in begun]
        found, errors = identify(scenes, begun, empty, workers, note is not None, can_leak)
        failures: list[SimgenError] = [*unreadable, *errors]
        assigned = assign_entries(found, root, empty, begun, tell)
        listed = {entry.key: entry for entry in (*begun, *(entry for _, entry in assigned))}
        if dropped := [entry.key for entry in unbegun if entry.key not in listed]:
            tell(f"forgot {len(dropped)} scenes that were never converted and are not given now, such as {dropped[0]}")
        benchmark = _write(root, empty, listed)
        todo = [(scene, entry) for scene, entry in assigned if not outputs.is_finished(root, benchmark, entry)]
        tasks = [(*job, root, empty, staging) for job in todo]
        committer = outputs.Committer(root, benchmark)
        with in_order(_stage, tasks, workers, note is not None, "scene") as results:
            for (scene, entry), result in zip(todo, results, strict=True):
                error = result if isinstance(result, SimgenError) else caught(committer.commit, entry, result.files)
                if error:
                    failures.append(error)
                    if not outputs.is_begun(root, benchmark, entry):
                        del listed[entry.key]
                elif result.reordered and scene.reader.origin == "outside":
                    tell(f"{scene.path}: its views were reordered ({result.reordered})")
        if failures:
            benchmark = _write(root, benchmark, listed)
        raise_first(failures, len(scenes) + len(unreadable), "scene", tell)
    if format == "epit" and benchmark.recipe.views != EPIT_VIEWS:
        tell(f"EPIT's train.py and test.py expect 9x9 views; set args.max_angRes = {benchmark.recipe.views} in them")
    return benchmark


def usual_views(scenes: list[LightFieldScene], format: Format) -> int | None:
    """The grid that a format's loaders expect in the spatial task, if the scenes have it. None is the recipe's."""
    has_epits = all(min(scene.grid) >= EPIT_VIEWS and not scene.recipe for scene in scenes)
    return EPIT_VIEWS if format == "epit" and has_epits else None


@contextmanager
def _claimed(root: Path, format: Format) -> Iterator[Path]:
    """Hold the folder, and yield an empty place to stage files in.

    The peers' formats may go into those repositories' own folders, where no file is ever replaced.
    """
    manifest, staging = manifest_path(root).name, work_folder(root) / "converting"
    with claim_folder(root, marker=manifest if format == "simgen" else None, files=(manifest, "receipts/*/*/*.json")):
        remove([staging])
        try:
            yield staging
        finally:
            remove([staging])


def _write(root: Path, benchmark: Benchmark, entries: dict[str, SceneEntry]) -> Benchmark:
    benchmark = benchmark.model_copy(update={"scenes": tuple(entries.values())})
    if entries:
        write_benchmark(root, benchmark)
    else:  # Nothing was made, so the next try may have other options.
        manifest_path(root).unlink(missing_ok=True)
    return benchmark


class _StagedScene(NamedTuple):
    files: list[outputs.Staged]
    reordered: str


def _stage(scene: LightFieldScene, entry: SceneEntry, root: Path, benchmark: Benchmark, staging: Path) -> _StagedScene:
    with reading_source():
        field = scene.load(benchmark.recipe.views)
    for variant in benchmark.recipe.variants():
        check_fit(field, variant, entry.name)
    return _StagedScene(outputs.stage(field, entry, root, benchmark, staging), field.reordered)
