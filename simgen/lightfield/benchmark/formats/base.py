"""``BenchmarkFolder``: what converting, reading and verifying need to know of a format's files."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from simgen.errors import InputError
from simgen.files.atomic import remove, remove_empty, write_errors
from simgen.lightfield.benchmark.manifest import Benchmark, SceneEntry
from simgen.lightfield.field import LightField


class StagedFile(NamedTuple):
    """A finished file that waits to be moved to ``folder/name`` in the benchmark."""

    path: Path
    folder: str
    name: str | None
    """None for a training patch, which takes its folder's next number."""
    crc32: int = 0


@dataclass
class BenchmarkFolder(ABC):
    """A benchmark on disk. Workers stage scenes side by side, and one process then commits them in order."""

    root: Path
    benchmark: Benchmark

    @abstractmethod
    def files(self, entry: SceneEntry) -> list[Path]:
        """Return the files that make up a scene, of which some may be missing."""

    @abstractmethod
    def stage(self, field: LightField, entry: SceneEntry, staging: Path) -> list[StagedFile]:
        """Write a scene's files into an empty folder. A failed write is reported under the file's final name."""

    @abstractmethod
    def problems(self, entry: SceneEntry) -> Iterator[str]:
        """Read every byte of a finished scene, and yield a line for each damaged file."""

    @abstractmethod
    def stray_files(self, known: set[Path]) -> set[Path]:
        """Return the files that would be taken for scenes, but are not among the ``known`` ones."""

    @abstractmethod
    def read_fingerprints(self, entry: SceneEntry) -> frozenset[str]:
        """Compute a finished scene's fingerprints from its files."""

    def commit(self, entry: SceneEntry, staged: list[StagedFile]) -> None:
        """Move a staged scene into place, in the order of its files."""
        with write_errors(self.root):
            for folder in {file.folder for file in staged}:
                (self.root / folder).mkdir(parents=True, exist_ok=True)
            for file in staged:
                file.path.replace(self.root / f"{file.folder}/{file.name}")

    def withdraw(self, entry: SceneEntry) -> None:
        """Delete the scene that was committed last, and the folders that this leaves empty."""
        files = self.files(entry)
        remove(reversed(files))  # The first goes last, so that after a kill the scene still counts as begun.
        folders = {self.root / parent for file in files for parent in file.relative_to(self.root).parents[:-1]}
        remove_empty(sorted(folders, reverse=True))

    def is_begun(self, entry: SceneEntry) -> bool:
        return self.files(entry)[0].exists()

    def is_finished(self, entry: SceneEntry) -> bool:
        return all(path.is_file() for path in self.files(entry))

    def with_fingerprints(self, entry: SceneEntry) -> SceneEntry:
        """Return a finished scene's entry, with fingerprints from its files if it lists none."""
        if entry.fingerprints:
            return entry
        return entry.model_copy(update={"fingerprints": tuple(sorted(self.read_fingerprints(entry)))})


def refuse_to_overwrite(paths: list[Path]) -> None:
    if taken := next((path for path in paths if path.exists()), None):
        raise InputError(f"{taken}: exists already, and is never overwritten; choose another --out")
