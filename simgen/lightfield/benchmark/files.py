"""How each format's files get into a benchmark: a worker stages a scene's, and one process then moves them in."""

import os
import zlib
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from simgen.errors import InputError
from simgen.files.atomic import temporary_beside, write_errors
from simgen.files.paths import checksum_path
from simgen.lightfield.benchmark.formats.basiclfsr import PeerFile, basiclfsr_files, epit_files
from simgen.lightfield.benchmark.formats.native import scene_path, write_scene
from simgen.lightfield.benchmark.manifest import Benchmark, SceneEntry, read_checksummed, write_checksummed
from simgen.lightfield.field import LightField

_PATCHES_AT_ONCE = 8
"""Waiting for the disk after each small file would take longer than making them."""


class Staged(NamedTuple):
    path: Path
    folder: str
    name: str | None
    """None for a file that takes its folder's next number."""
    crc32: int = 0


def stage(field: LightField, entry: SceneEntry, root: Path, benchmark: Benchmark, staging: Path) -> list[Staged]:
    """Write a scene's files into a new folder in ``staging``. A failed write is named by its place in ``root``."""
    with write_errors(root):
        (folder := temporary_beside(staging / "scene")).mkdir()
    if benchmark.format == "simgen":
        place = scene_path(Path(), entry)
        path = folder / place.name
        with write_errors(root / place):
            write_scene(path, entry, field)
        return [Staged(file, place.parent.as_posix(), file.name) for file in (checksum_path(path), path)]
    make_files = basiclfsr_files if benchmark.format == "basiclfsr" else epit_files
    writes: list[Future[Staged]] = []
    with ThreadPoolExecutor(_PATCHES_AT_ONCE) as threads:
        for number, file in enumerate(make_files(field, entry, benchmark.recipe)):
            at_once = _PATCHES_AT_ONCE if file.name is None else 1
            if len(writes) >= at_once:
                writes[-at_once].result()
            writes.append(threads.submit(_write, file, folder / str(number), root))
    return [write.result() for write in writes]


def _write(file: PeerFile, path: Path, root: Path) -> Staged:
    crc32 = 0
    with write_errors(root / file.folder / (file.name or "")), path.open("wb") as stream:
        for piece in file.content:
            stream.write(piece)
            crc32 = zlib.crc32(piece, crc32)
        stream.flush()
        os.fsync(stream.fileno())
    return Staged(path, file.folder, file.name, crc32)


def receipt_path(root: Path, entry: SceneEntry) -> Path:
    """Lists a scene's files in the ``basiclfsr`` and ``epit`` formats, each with its CRC-32."""
    return root / "receipts" / f"{entry.key}.json"


def read_receipt(root: Path, entry: SceneEntry) -> dict[str, int]:
    path = receipt_path(root, entry)
    return dict(read_checksummed(path)["files"]) if path.exists() else {}


def scene_files(root: Path, benchmark: Benchmark, entry: SceneEntry) -> list[Path]:
    """The files that make up a scene, of which some may be missing."""
    if benchmark.format == "simgen":
        return [scene_path(root, entry), checksum_path(scene_path(root, entry))]
    return [receipt_path(root, entry), *(root / name for name in read_receipt(root, entry))]


def is_finished(root: Path, benchmark: Benchmark, entry: SceneEntry) -> bool:
    return all(path.is_file() for path in scene_files(root, benchmark, entry))


def is_begun(root: Path, benchmark: Benchmark, entry: SceneEntry) -> bool:
    return scene_files(root, benchmark, entry)[0].exists()


class Committer:
    """Moves staged scenes into place. Training patches are numbered on from those of the scenes before.

    A scene's receipt is written before its files move, so that after a kill they get the same names again.
    """

    def __init__(self, root: Path, benchmark: Benchmark) -> None:
        self._root, self._benchmark = root, benchmark
        names = (name for entry in benchmark.scenes for name in read_receipt(root, entry))
        self._counts = Counter(name.rpartition("/")[0] for name in names)

    def commit(self, entry: SceneEntry, staged: list[Staged]) -> None:
        names = list(read_receipt(self._root, entry)) or self._new_names(staged)
        if self._benchmark.format != "simgen":
            files = [[name, file.crc32] for name, file in zip(names, staged, strict=True)]
            write_checksummed(receipt_path(self._root, entry), {"files": files})
        with write_errors(self._root):
            for folder in {file.folder for file in staged}:
                (self._root / folder).mkdir(parents=True, exist_ok=True)
            for name, file in zip(names, staged, strict=True):
                file.path.replace(self._root / name)

    def _new_names(self, staged: list[Staged]) -> list[str]:
        counts, names = self._counts.copy(), []
        for file in staged:
            counts[file.folder] += 1
            names.append(f"{file.folder}/{file.name or f'{counts[file.folder]:06}.h5'}")
        if self._benchmark.format != "simgen":
            refuse_existing([self._root / name for name in names])
        self._counts = counts
        return names


def refuse_existing(paths: list[Path]) -> None:
    if taken := next((path for path in paths if path.exists()), None):
        raise InputError(f"{taken}: exists already, and is never overwritten; choose another --out")
