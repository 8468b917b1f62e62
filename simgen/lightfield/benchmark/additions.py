"""Move staged scenes into a benchmark in order, and keep its manifest true whenever the process may be killed."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from simgen.errors import InputError, SimgenError
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.formats.base import StagedFile
from simgen.lightfield.benchmark.leaks import Assigned, refuse_leaks
from simgen.lightfield.benchmark.manifest import Benchmark, SceneEntry, manifest_path, write_checksummed
from simgen.lightfield.benchmark.plan import Note
from simgen.lightfield.benchmark.workers import result_or_error

_BATCHES = 20
"""Checking for leaks and writing the manifest take longer the more scenes there are, so many scenes share a turn."""


class StagedScene(NamedTuple):
    files: list[StagedFile]
    fingerprints: tuple[str, ...]
    """Empty if its entry has them already, or needs none."""
    reordered: str


class Additions:
    """The scenes that one conversion adds. All are listed at once, so that an unfinished benchmark is known as such.

    ``earlier`` are the manifest's entries until now, and ``begun`` those of them that have files.
    """

    def __init__(
        self, root: Path, empty: Benchmark, earlier: list[SceneEntry], begun: list[SceneEntry], assigned: Assigned
    ) -> None:
        self._root, self._earlier, self._begun, self._assigned = root, earlier, begun, dict(assigned)
        self._listed = {entry.key: entry for entry in (*begun, *(entry for _, entry in assigned.values()))}
        self._committed: list[SceneEntry] = []
        self.benchmark = empty
        self._write_manifest(self._listed.values())
        self._folder = benchmark_folder(root, self.benchmark)
        self.forgotten = [entry.key for entry in earlier if entry.key not in self._listed]
        self.unfinished = [pair for pair in assigned.values() if not self._folder.is_finished(pair[1])]

    def commit(self, results: Iterable[StagedScene | SimgenError], note: Note) -> list[SimgenError]:
        """Commit the results of the ``unfinished`` scenes as they come, and return the errors of those that failed.

        If a scene turns out to be in two splits, the benchmark is put back as it was, and ``InputError`` is raised.
        """
        failures, pending = [], zip(self.unfinished, results, strict=True)
        while batch := list(islice(pending, max(len(self.unfinished) // _BATCHES, 1))):
            self._add_fingerprints(
                {entry.key: one.fingerprints for (_, entry), one in batch if isinstance(one, StagedScene)}
            )
            for (scene, entry), result in batch:
                error = result if isinstance(result, SimgenError) else result_or_error(self._commit, entry, result)
                if error:
                    failures.append(error)
                    if not self._folder.is_begun(entry):
                        del self._listed[entry.key]
                elif isinstance(result, StagedScene) and result.reordered and scene.reader.origin == "external":
                    note(f"{scene.path}: its views were reordered ({result.reordered})")
        if failures:
            self._write_manifest(self._listed.values())
        return failures

    def _add_fingerprints(self, by_key: dict[str, tuple[str, ...]]) -> None:
        """Check and store them before their scenes are committed, so that no finished scene is without."""
        if not (keys := [key for key, fingerprints in by_key.items() if fingerprints]):
            return
        for key in keys:
            self._listed[key] = self._listed[key].model_copy(update={"fingerprints": by_key[key]})
            self._assigned[key] = self._assigned[key][0], self._listed[key]
        try:
            refuse_leaks(self._root, self._begun, self._assigned)
        except InputError:
            self._undo()
            raise
        self._write_manifest(self._listed.values())

    def _commit(self, entry: SceneEntry, staged: StagedScene) -> None:
        is_new = not self._folder.is_begun(entry)
        self._folder.commit(entry, staged.files)
        self._committed += [entry] * is_new

    def _undo(self) -> None:
        """The first copy may be the one in the wrong split, and later scenes' patches are numbered after its own."""
        for entry in reversed(self._committed):
            self._folder.withdraw(entry)
        self._write_manifest(self._earlier)

    def _write_manifest(self, entries: Iterable[SceneEntry]) -> None:
        self.benchmark = self.benchmark.model_copy(update={"scenes": tuple(entries)})
        if self.benchmark.scenes:
            write_checksummed(manifest_path(self._root), self.benchmark.model_dump(mode="json"))
        else:  # Nothing was made, so the next try may have other options.
            manifest_path(self._root).unlink(missing_ok=True)
