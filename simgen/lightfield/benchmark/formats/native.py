"""The ``simgen`` format: one HDF5 file for each scene, with its views stored once and without loss."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

from simgen.dataset.read import hub
from simgen.dataset.read.hdf5 import open_file, read_attributes
from simgen.dataset.write import hdf5
from simgen.files.atomic import temporary_beside, write_errors
from simgen.files.checksums import commit_with_checksum, sha256_of
from simgen.files.parsing import load_json
from simgen.files.paths import checksum_path
from simgen.lightfield.benchmark.formats.base import BenchmarkFolder, StagedFile
from simgen.lightfield.benchmark.manifest import BENCHMARK_VERSION, Benchmark, SceneEntry, check_version
from simgen.lightfield.field import LightField, keeps_centre, to_float
from simgen.lightfield.fingerprints import view_fingerprints
from simgen.lightfield.scene import LightFieldScene, Reader
from simgen.version import __version__

_COMPRESSION = hdf5plugin.Blosc("zstd", 3, hdf5plugin.Blosc.SHUFFLE)


@dataclass(frozen=True)
class NativeReader(Reader):
    origin = "benchmark"

    def read(self, rows: range, cols: range) -> LightField:
        with open_file(hub.fetched(self.path)) as file:
            attributes = read_attributes(file)
            check_version(attributes["benchmark_version"], self.path)
            views = file["views"][rows.start : rows.stop, cols.start : cols.stop]
            has_disparity = "disparity" in list(file) and keeps_centre(self.grid, rows, cols)
            disparity = file["disparity"][:] if has_disparity else None
            if views.dtype != attributes["dtype"]:
                views = to_float(views, np.dtype(attributes["dtype"]).type)
            return LightField(views, disparity, attributes["centring_px"], attributes["reordered"])

    def sha256(self) -> str:
        mirror = hub.mirror_of(self.path)
        return (mirror and mirror.sha256(self.path)) or super().sha256()


class NativeFolder(BenchmarkFolder):
    def files(self, entry: SceneEntry) -> list[Path]:
        path = _scene_path(self.root, entry)
        return [path, checksum_path(path)]

    def stage(self, field: LightField, entry: SceneEntry, staging: Path) -> list[StagedFile]:
        place = _scene_path(Path(), entry)
        path = staging / place.name
        with write_errors(self.root / place):
            _write_scene(path, entry, field)
        # The checksum moves first, so that a scene is never seen without it.
        return [StagedFile(file, place.parent.as_posix(), file.name) for file in (checksum_path(path), path)]

    def problems(self, entry: SceneEntry) -> Iterator[str]:
        (path, checksum), side = self.files(entry), self.benchmark.recipe.views
        if checksum.read_bytes() != f"{sha256_of(path)}  {path.name}\n".encode():
            yield f"{path}: does not match {checksum.name}"
            return
        with open_file(path) as file:
            stored = SceneEntry(**load_json(read_attributes(file)["scene"]))
        if stored != entry.model_copy(update={"fingerprints": ()}):
            yield f"{path}: is not the scene that benchmark.json lists"
        elif self._read(entry, side + 1).grid != (side, side):  # Asking for one more shows a grid that is too large.
            yield f"{path}: does not hold {side}x{side} views"

    def stray_files(self, known: set[Path]) -> set[Path]:
        return set(self.root.glob("scenes/*/*/[!.]*.h5")) - known

    def read_fingerprints(self, entry: SceneEntry) -> frozenset[str]:
        return view_fingerprints(self._read(entry, self.benchmark.recipe.views).views)

    def _read(self, entry: SceneEntry, views: int) -> LightField:
        side = self.benchmark.recipe.views
        return NativeReader(_scene_path(self.root, entry), (side, side)).read(range(views), range(views))


def _scene_path(root: Path, entry: SceneEntry) -> Path:
    return root / "scenes" / f"{entry.key}.h5"


def _write_scene(path: Path, entry: SceneEntry, field: LightField) -> None:
    attributes = {
        "benchmark_version": BENCHMARK_VERSION,
        "simgen_version": __version__,
        "scene": entry.model_dump(exclude={"fingerprints"}),
        "dtype": field.views.dtype.name,
        "centring_px": field.centring_px,
        "reordered": field.reordered,
    }
    # Built in memory, since HDF5 can crash after a write that a full disk refuses. Its 1.10 format checksums headers.
    content = io.BytesIO()
    with h5py.File(content, "w", libver=("v110", "v110")) as file:
        hdf5.write_attributes(file, attributes)
        for name, array in (("views", _smallest_exact(field.views)), ("disparity", field.disparity)):
            if array is not None:
                chunks = (1,) * (array.ndim - 3) + array.shape[-3:]
                file.create_dataset(name, data=array, chunks=chunks, fletcher32=True, **_COMPRESSION)
    temporary = temporary_beside(path)
    temporary.write_bytes(content.getbuffer())
    commit_with_checksum(temporary, path)


def stored_scenes(root: Path, benchmark: Benchmark) -> list[LightFieldScene]:
    """Return the scenes that a benchmark in this format lists, without opening their files."""
    grid = (benchmark.recipe.views,) * 2
    return [
        LightFieldScene(
            **entry.model_dump(include={"name", "set", "split", "source"}),
            **entry.provenance(),
            reader=NativeReader(_scene_path(root, entry), grid),
            recipe=benchmark.recipe,
        )
        for entry in benchmark.scenes
    ]


def _smallest_exact(views: np.ndarray) -> np.ndarray:
    """Return floats as the integers that they were made from, if those give them back exactly, as in most ``.mat``."""
    if views.dtype.kind != "f":
        return views
    for dtype in (np.uint8, np.uint16):
        levels = np.empty(views.shape, dtype)
        for view in np.ndindex(views.shape[:2]):
            levels[view] = np.rint(np.clip(views[view], 0, 1) * np.iinfo(dtype).max)
            if not np.array_equal(to_float(levels[view], views.dtype.type), views[view]):
                break
        else:
            return levels
    return views
