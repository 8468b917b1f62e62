"""Read NumPy files: tonic's structured array, a table of four columns, or an ``.npz`` with an array for each column."""

import io
import math
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.readers import headings, time_units
from simgen.exchange.readers.camera_columns import ColumnRoles, ReadBatches, split_cameras
from simgen.exchange.readers.contents import LEAST_SIDE_PX
from simgen.exchange.readers.limits import check_compression
from simgen.exchange.recording import BATCH_EVENTS, Hints, Recording
from simgen.files.parsing import short_repr

_LONGEST_HEADER_BYTES = 16_384


def open_file(path: Path, hints: Hints) -> list[Recording]:
    is_archive = path.suffix.lower() == ".npz"
    batches, roles, size = _open_archive(path, hints) if is_archive else _open_array(path, hints)
    if (first := next(batches(), None)) is None:
        raise InputError(f"{path}: holds no events")
    time_name = roles.names[roles.events[0]]
    headings.check_time_column(path, first, None if time_name else roles.events, len(roles.names))
    cameras = split_cameras(path, roles, batches)
    stated = time_units.stated_unit(path, hints.time_unit, headings.unit_in(time_name))
    # tonic, faery and dv-processing count microseconds. CARLA's examples, with their field pol, count nanoseconds.
    is_tonic_array = time_name and not is_archive and first[0].dtype.kind in "iu" and "pol" not in roles.names
    unit = time_units.event_time_unit(path, first[0], stated, "us" if is_tonic_array else None)
    return [
        Recording(path, "NumPy", size, partial(time_units.in_microseconds, path, read, unit), camera=camera)
        for camera, read in cameras.items()
    ]


def _open_array(path: Path, hints: Hints) -> tuple[ReadBatches, ColumnRoles, None]:
    """Return a reader of the wanted columns, the columns' roles, and no size."""
    array = np.load(path, mmap_mode="r")
    names = [name for name in array.dtype.names or () if not array.dtype[name].shape]
    if array.ndim == 1 and len(names) >= len(headings.ROLES):
        if not (order := headings.named_order(names)) and not hints.columns:
            fields = short_repr(", ".join(names))
            raise InputError(f"{path}: its fields ({fields}) do not tell t, x, y and p; give --columns, such as txyp")
        roles = ColumnRoles.of(names, order or headings.given_order(path, hints.columns, len(names)), hints.columns)
        return partial(_array_batches, path, [names[place] for place in roles.wanted]), roles, None
    if array.ndim == 2 and len(headings.ROLES) <= (count := array.shape[1]) < LEAST_SIDE_PX:
        roles = ColumnRoles.of([""] * count, headings.given_order(path, hints.columns, count), hints.columns)
        return partial(_array_batches, path, [(..., place) for place in roles.wanted]), roles, None
    raise InputError(f"{path}: has shape {array.shape}, but events are a table (N, 4) or have fields t, x, y and p")


def row_batches(path: Path) -> Iterator[np.ndarray]:
    """Yield the rows of a ``.npy`` file's array in batches."""
    for start in range(0, len(np.load(path, mmap_mode="r")), BATCH_EVENTS):
        # The file is memory-mapped anew for each batch, since the pages of one long-lived map would pile up in memory.
        yield np.array(np.load(path, mmap_mode="r")[start : start + BATCH_EVENTS])


def _array_batches(path: Path, keys: Sequence) -> Iterator[list[np.ndarray]]:
    return ([batch[key] for key in keys] for batch in row_batches(path))


def _open_archive(path: Path, hints: Hints) -> tuple[ReadBatches, ColumnRoles, Size | None]:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        size = None
        if {"width", "height"} <= set(names):
            size = Size(*(int(next(_member_batches(archive, side)).item()) for side in ("width", "height")))
        others = [name for name in names if name not in ("width", "height")]
        # Unlike a table's last column, an archive's last array may be anything, so each must be named.
        if not (order := headings.named_order(others)) or not all(headings.role_of(others[n]) for n in order):
            found = short_repr(", ".join(names) or "none")
            raise InputError(f"{path}: needs one array for each of t, x, y and p, but has {found}; frames must be .npy")
        # The table is t, x, y and p, and then any other arrays with a value for each event.
        keys = [others[place] for place in order]
        shape = _shape(archive, keys[0])
        keys += [
            name
            for name in others
            if name not in keys and headings.further_role(name) != headings.LEFT_OUT and _shape(archive, name) == shape
        ]
        roles = ColumnRoles.of(keys, [*range(len(order))], hints.columns)
        keys = [keys[place] for place in roles.wanted]
        members = [archive.getinfo(f"{key}.npy") for key in keys]
    check_compression(path, sum(each.compress_size for each in members), sum(each.file_size for each in members))
    return partial(_archive_batches, path, keys), roles, size


def _archive_batches(path: Path, keys: list[str]) -> Iterator[Sequence[np.ndarray]]:
    with zipfile.ZipFile(path) as archive:
        for batch in zip(*(_member_batches(archive, key) for key in keys), strict=True):
            if len(set(map(len, batch))) > 1:
                raise InputError(f"{path}: truncated, since {', '.join(keys)} differ in length")
            yield batch


def _shape(archive: zipfile.ZipFile, key: str) -> tuple[int, ...]:
    with archive.open(f"{key}.npy") as file:
        return _read_header(file)[0]


def _member_batches(archive: zipfile.ZipFile, key: str) -> Iterator[np.ndarray]:
    """Stream one array of the archive. ``np.load`` would unpack it whole."""
    with archive.open(f"{key}.npy") as file:
        shape, dtype = _read_header(file)
        if dtype.kind not in "biufSU" or len(shape) > 1:
            raise ValueError(f"{key} is not a row of numbers")
        for start in range(0, length := math.prod(shape), BATCH_EVENTS):
            count = min(BATCH_EVENTS, length - start)
            yield np.frombuffer(file.read(count * dtype.itemsize), dtype, count)


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    """Return an array's shape and type. NumPy itself would read a header of any stated length."""
    start = io.BytesIO(file.read(_LONGEST_HEADER_BYTES))
    read = npy.read_array_header_1_0 if npy.read_magic(start) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(start)
    file.seek(start.tell())
    return shape, dtype
