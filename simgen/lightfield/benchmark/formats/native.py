"""A scene's file in the ``simgen`` format: the views once, without loss."""

import io
from dataclasses import dataclass
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

from simgen.dataset.read import hub
from simgen.dataset.read.hdf5 import open_file, read_attributes
from simgen.dataset.write import hdf5
from simgen.files.atomic import temporary_beside
from simgen.files.checksums import commit_with_checksum
from simgen.files.parsing import load_json
from simgen.lightfield.benchmark.manifest import BENCHMARK_VERSION, Benchmark, SceneEntry, check_version
from simgen.lightfield.field import LightField, keeps_centre, to_float
from simgen.lightfield.scene import LightFieldScene, Reader
from simgen.version import __version__

_COMPRESSION = hdf5plugin.Blosc("zstd", 3, hdf5plugin.Blosc.SHUFFLE)


@dataclass(frozen=True)
class StoredScene(Reader):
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


def scene_path(root: Path, entry: SceneEntry) -> Path:
    return root / "scenes" / f"{entry.key}.h5"


def write_scene(path: Path, entry: SceneEntry, field: LightField) -> None:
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


def read_entry(path: Path) -> SceneEntry:
    """The scene's entry, without its fingerprints."""
    with open_file(path) as file:
        return SceneEntry(**load_json(read_attributes(file)["scene"]))


def stored_scenes(root: Path, benchmark: Benchmark) -> list[LightFieldScene]:
    grid = (benchmark.recipe.views,) * 2
    return [
        LightFieldScene(
            **entry.model_dump(include={"name", "set", "split", "source"}),
            **entry.provenance(),
            reader=StoredScene(scene_path(root, entry), grid),
            recipe=benchmark.recipe,
        )
        for entry in benchmark.scenes
    ]


def _smallest_exact(views: np.ndarray) -> np.ndarray:
    """Integers, if floats were made from them and come back bit for bit, as in most ``.mat`` files."""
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
