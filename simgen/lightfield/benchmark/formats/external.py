"""What the formats for other repositories' loaders share.

A scene can be thousands of numbered patches among other scenes'. So each scene has a receipt, which lists its files
with their CRC-32s.
"""

import io
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simgen.errors import InputError
from simgen.files.atomic import write_errors
from simgen.lightfield.benchmark.formats.base import BenchmarkFolder, StagedFile, refuse_to_overwrite
from simgen.lightfield.benchmark.formats.plain_hdf5 import Pieces
from simgen.lightfield.benchmark.manifest import SceneEntry, read_checksummed, write_checksummed
from simgen.lightfield.field import LightField
from simgen.lightfield.fingerprints import sketches_of
from simgen.lightfield.readers.files import file_reader
from simgen.lightfield.scene import Reading
from simgen.lightfield.variants import Recipe

_PATCHES_AT_ONCE = 8
"""Patches are written on this many threads, since waiting for each fsync would take longer than making them."""


class ExternalFile(NamedTuple):
    folder: str
    name: str | None
    """None for a training patch, whose number depends on the scenes before it."""
    content: Pieces


@dataclass
class ExternalFolder(BenchmarkFolder):
    make_files: Callable[[LightField, SceneEntry, Recipe], Iterator[ExternalFile]]

    def files(self, entry: SceneEntry) -> list[Path]:
        return [self._receipt_path(entry), *(self.root / name for name in self._receipt(entry))]

    def stage(self, field: LightField, entry: SceneEntry, staging: Path) -> list[StagedFile]:
        writes: list[Future[StagedFile]] = []
        with ThreadPoolExecutor(_PATCHES_AT_ONCE) as threads:
            for number, file in enumerate(self.make_files(field, entry, self.benchmark.recipe)):
                at_once = _PATCHES_AT_ONCE if file.name is None else 1  # Whole scenes are too large to queue.
                if len(writes) >= at_once:
                    writes[-at_once].result()
                writes.append(threads.submit(_write, file, staging / str(number), self.root))
        return [write.result() for write in writes]

    def commit(self, entry: SceneEntry, staged: list[StagedFile]) -> None:
        """Write the receipt before the files move, so that after a kill they get the same names again."""
        pairs = list(zip(self._receipt(entry) or self._new_names(staged), staged, strict=True))
        write_checksummed(self._receipt_path(entry), {"files": [[name, file.crc32] for name, file in pairs]})
        super().commit(entry, [file._replace(name=name.rpartition("/")[2]) for name, file in pairs])

    def problems(self, entry: SceneEntry) -> Iterator[str]:
        for name, crc32 in self._receipt(entry).items():
            if zlib.crc32((self.root / name).read_bytes()) != crc32:
                yield f"{self.root / name}: does not match its CRC-32 in the scene's receipt"

    def stray_files(self, known: set[Path]) -> set[Path]:
        """Return all other files in the data folders, since the loaders would read even a hidden one as data."""
        folders = {file.parent for file in known if file.suffix == ".h5" and file.parent.is_dir()}
        return {file for folder in folders for file in folder.iterdir()} - known

    def read_fingerprints(self, entry: SceneEntry) -> frozenset[str]:
        """Return MinHash sketches of the first variant's central views, from its whole scene or its patches."""
        side, files = self.benchmark.recipe.views, [file for file in self.files(entry) if file.suffix == ".h5"]
        middle, reading = range((side - 1) // 2, side // 2 + 1), Reading(grid=str(side))
        readers = (file_reader(file, reading) for file in files if file.parent == files[0].parent)
        return sketches_of(reader.read(middle, middle).views for reader in readers)

    def _receipt_path(self, entry: SceneEntry) -> Path:
        return self.root / "receipts" / f"{entry.key}.json"

    def _receipt(self, entry: SceneEntry) -> dict[str, int]:
        path = self._receipt_path(entry)
        return dict(read_checksummed(path)["files"]) if path.exists() else {}

    @cached_property
    def _files_by_folder(self) -> Counter[str]:
        return Counter(name.rpartition("/")[0] for entry in self.benchmark.scenes for name in self._receipt(entry))

    def _new_names(self, staged: list[StagedFile]) -> list[str]:
        """Return the files' paths. Training patches continue the numbering of the scenes before."""
        counts, names = self._files_by_folder.copy(), []
        for file in staged:
            counts[file.folder] += 1
            names.append(f"{file.folder}/{file.name or f'{counts[file.folder]:06}.h5'}")
        refuse_to_overwrite([self.root / name for name in names])
        self._files_by_folder = counts
        return names


def patch_corners(field: LightField, size_px: int, stride_px: int, name: str) -> Iterator[tuple[int, ...]]:
    """Return the top and left of each training patch, row by row."""
    height, width = field.size
    if min(height, width) < size_px:
        raise InputError(f"{name}: views of {width}x{height} are too small for training patches of {size_px} pixels")
    return product(*(range(0, length - size_px + 1, stride_px) for length in field.size))


def disparity_file(root: str, folder: str, entry: SceneEntry, **maps: np.ndarray | None) -> ExternalFile:
    """Put disparity maps in a tree of their own, since the loaders take every file in theirs for a scene."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **{name: np.asarray(values) for name, values in maps.items()})
    return ExternalFile(f"{root}disparity_for_{entry.split}/{folder}", f"{entry.name}.npz", [buffer.getvalue()])


def _write(file: ExternalFile, path: Path, root: Path) -> StagedFile:
    crc32 = 0
    with write_errors(root / file.folder / (file.name or "")), path.open("wb") as stream:
        for piece in file.content:
            stream.write(piece)
            crc32 = zlib.crc32(piece, crc32)
        stream.flush()
        os.fsync(stream.fileno())
    return StagedFile(path, file.folder, file.name, crc32)
