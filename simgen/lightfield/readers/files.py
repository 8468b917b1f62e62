"""Read light fields that are one file: MATLAB's, NumPy's, mosaics, lenslet images, and BasicLFSR's and EPIT's HDF5."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from simgen.errors import InputError, SimgenError
from simgen.files.images import image_size, read_image
from simgen.files.parsing import short_repr
from simgen.lightfield.colour import ycbcr_to_rgb
from simgen.lightfield.field import Grid, LightField
from simgen.lightfield.readers.old_mat import old_mat_variables, read_old_mat
from simgen.lightfield.readers.pixels import IMAGE_SUFFIXES, as_rgb, check_scene_size
from simgen.lightfield.scene import Layout, Reader, Reading

_VARIABLE = "LF"
_MAX_CHANNELS = 4
_NEUTRAL_CHROMA = 128 / 255


class NotALightFieldError(InputError):
    """The file is of another kind, so a search through a folder skips it."""


@dataclass(frozen=True)
class ArrayReader(Reader):
    """Reads an array whose axes, put in the order ``axes``, are (U, V, H, W) and perhaps C."""

    axes: tuple[int, ...]
    white: float | None

    def read(self, rows: range, cols: range) -> LightField:
        window = [slice(None)] * len(self.axes)
        window[self.axes[0]], window[self.axes[1]] = slice(rows.start, rows.stop), slice(cols.start, cols.stop)
        with _reading(self.path):
            stored = _shapes(self.path)[_VARIABLE]
            is_old_mat = self.path.suffix.lower() == ".mat" and not h5py.is_hdf5(self.path)
            views = math.prod(self.grid) if is_old_mat else len(rows) * len(cols)  # SciPy cannot read a part.
            check_scene_size(self.path, views, stored[self.axes[3]], stored[self.axes[2]])
            if self.path.suffix.lower() == ".npy":
                values = np.array(np.load(self.path, mmap_mode="r")[tuple(window)])
            elif not is_old_mat:
                with h5py.File(self.path, "r", locking=False) as file:
                    values = file[_VARIABLE][tuple(window)]
            else:
                values = read_old_mat(self.path, _VARIABLE, tuple(window))
        values = values.transpose(self.axes)
        return LightField(as_rgb(values if values.ndim == 5 else values[..., None], self.white, self.path))


@dataclass(frozen=True)
class TiledImageReader(Reader):
    layout: Layout
    white: float | None

    def read(self, rows: range, cols: range) -> LightField:
        _check_tiles(self.path, self.grid, *image_size(self.path, is_mosaic=True))
        views = _untile(read_image(self.path, is_mosaic=True), self.grid, self.layout)
        return LightField(as_rgb(views[rows.start : rows.stop, cols.start : cols.stop], self.white, self.path))


@dataclass(frozen=True)
class BasicLfsrReader(Reader):
    """Reads the target's Y. Chroma is the blurred one that test files hold, or else neutral."""

    def read(self, rows: range, cols: range) -> LightField:
        with _reading(self.path), h5py.File(self.path, "r", locking=False) as file:
            stored = file["Hr_SAI_y"].shape
            if len(stored) != 2 or ("Sr_SAI_cbcr" in file and file["Sr_SAI_cbcr"].shape != (2, *stored)):
                raise ValueError("Hr_SAI_y and Sr_SAI_cbcr are not the planes of one picture")
            _check_tiles(self.path, self.grid, *stored)
            luma = file["Hr_SAI_y"][:]
            chroma = file["Sr_SAI_cbcr"][:] if "Sr_SAI_cbcr" in file else np.full((2, *luma.shape), _NEUTRAL_CHROMA)
            mosaic = np.concatenate([luma[None], chroma], dtype=np.float32).T
        views = _untile(mosaic, self.grid, "mosaic")
        return LightField(ycbcr_to_rgb(views[rows.start : rows.stop, cols.start : cols.stop]))


def file_reader(path: Path, reading: Reading) -> Reader:
    """Choose the reader for a file, from its suffix and its header."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        if not (reading.layout and reading.grid_shape):
            raise NotALightFieldError(f"{path}: one image needs --grid ROWSxCOLS and --layout mosaic or lenslet")
        return TiledImageReader(path, reading.grid_shape, reading.layout, reading.white)
    if suffix not in (".npy", ".mat", ".h5"):
        raise NotALightFieldError(f"{path}: not a light field (a folder, or a .mat, .npy, .h5 or image file)")
    with _reading(path):
        shapes = _shapes(path)
    if "Hr_SAI_y" in shapes:
        return BasicLfsrReader(path, reading.grid_shape or _grid_in_folder_name(path))
    if len(shapes.get(_VARIABLE, ())) not in (4, 5):
        held = ", ".join(f"{short_repr(name)} {short_repr(shape)}" for name, shape in shapes.items()) or "nothing"
        kind = InputError if any(len(shape) >= 4 for shape in shapes.values()) else NotALightFieldError
        raise kind(f"{path}: needs an array {_VARIABLE} of shape (U, V, H, W, C), but holds {held}")
    return _array_file(path, shapes[_VARIABLE], reading)


def _array_file(path: Path, stored: tuple[int, ...], reading: Reading) -> ArrayReader:
    axes = tuple(range(len(stored)))
    if path.suffix.lower() == ".mat" and h5py.is_hdf5(path):
        axes = axes[::-1]  # MATLAB's v7.3 files store arrays column by column.
    elif path.suffix.lower() == ".h5" and len(stored) == 5 and stored[0] == 3 and stored[4] > _MAX_CHANNELS:
        axes = (1, 2, 3, 4, 0)  # EPIT's files have the channels first.
    shape = tuple(stored[axis] for axis in axes)
    if 0 in shape or max(shape[:2]) > min(shape[2:4]) or max(shape[4:], default=1) > _MAX_CHANNELS:
        raise InputError(f"{path}: its shape {shape} is not (view rows, view columns, height, width, channels)")
    return ArrayReader(path, (shape[0], shape[1]), axes, reading.white)


def _shapes(path: Path) -> dict[str, tuple[int, ...]]:
    if path.suffix.lower() == ".npy":
        return {_VARIABLE: np.load(path, mmap_mode="r").shape}
    if path.suffix.lower() == ".h5" or h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            return {name: item.shape for name, item in file.items() if isinstance(item, h5py.Dataset)}
    return {variable.name: variable.shape for variable in old_mat_variables(path)}


def _grid_in_folder_name(path: Path) -> Grid:
    for folder in path.parents:
        if match := re.fullmatch(r"SR_(\d+)x\1_\dx|RE_\d+x\d+_(\d+)x\2", folder.name):
            return (int(match[1] or match[2]),) * 2
    raise InputError(f"{path}: lies in no folder such as SR_5x5_2x, so it needs --grid")


def _check_tiles(path: Path, grid: Grid, width: int, height: int) -> None:
    rows, cols = grid
    if height % rows or width % cols:
        raise InputError(f"{path}: {width}x{height} pixels do not divide into {rows} rows and {cols} columns of views")
    check_scene_size(path, rows * cols, width // cols, height // rows)


def _untile(image: np.ndarray, grid: Grid, layout: Layout) -> np.ndarray:
    (rows, cols), (height, width, channels) = grid, image.shape
    if layout == "mosaic":
        return image.reshape(rows, height // rows, cols, width // cols, channels).transpose(0, 2, 1, 3, 4)
    return image.reshape(height // rows, rows, width // cols, cols, channels).transpose(1, 3, 0, 2, 4)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (SimgenError, MemoryError):
        raise
    except Exception as error:  # NumPy parses a header as Python, and shares no narrower base with SciPy and h5py.
        raise InputError(f"{path}: cannot be read ({' '.join(str(error).split())})") from error
