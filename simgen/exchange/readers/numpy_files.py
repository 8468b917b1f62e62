"""NumPy files: tonic's structured array, a table of four columns, or an ``.npz`` with an array for each column."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.readers import headings
from simgen.exchange.readers import time_units as columns
from simgen.exchange.readers.limits import check_compression
from simgen.exchange.recording import PIECE_EVENTS, Columns, Hints, Recording
from simgen.files.parsing import short_repr

FORMAT = "NumPy"

_LONGEST_HEADER_BYTES = 16_384

Pieces = Callable[[], Iterator[Sequence[np.ndarray]]]
"""Gives t, x, y and p, piece by piece."""


def open_file(path: Path, hints: Hints) -> list[Recording]:
    is_archive = path.suffix.lower() == ".npz"
    pieces, time_name, size = _open_archive(path) if is_archive else _open_array(path, hints)
    if (first := next(pieces(), None)) is None:
        raise InputError(f"{path}: holds no events")
    columns.check_time_column(path, *first)
    stated = columns.stated_unit(path, hints.time_unit, headings.unit_in(time_name))
    is_tonics = time_name and not is_archive and first[0].dtype.kind in "iu"  # DV's arrays are alike.
    unit = columns.event_time_unit(path, first[0], stated, "us" if is_tonics else None)

    def read_events() -> Iterator[Columns]:
        return (Columns(columns.to_microseconds(path, t, unit), x, y, p) for t, x, y, p in pieces())

    return [Recording(path, FORMAT, size, read_events)]


def _open_array(path: Path, hints: Hints) -> tuple[Pieces, str, None]:
    """With the name of the time's field, if it has one."""
    array = np.load(path, mmap_mode="r")
    names = array.dtype.names or ()
    if array.ndim == 1 and len(names) >= len(headings.ROLES):
        if not (order := headings.named_order(names) or (hints.columns and columns.given_order(hints.columns))):
            fields = short_repr(", ".join(names))
            raise InputError(f"{path}: its fields ({fields}) do not tell t, x, y and p; give --columns, such as txyp")
        keys = [names[place] for place in order]
        return partial(_array_pieces, path, keys), keys[0], None
    if array.shape[1:] == (4,):
        return partial(_array_pieces, path, [(..., n) for n in columns.given_order(hints.columns)]), "", None
    raise InputError(f"{path}: has shape {array.shape}, but events are a table (N, 4) or have fields t, x, y and p")


def _array_pieces(path: Path, keys: Sequence) -> Iterator[list[np.ndarray]]:
    for start in range(0, len(np.load(path, mmap_mode="r")), PIECE_EVENTS):
        # Mapped anew each time, since the pages of a lasting map would pile up in memory.
        piece = np.array(np.load(path, mmap_mode="r")[start : start + PIECE_EVENTS])
        yield [piece[key] for key in keys]


def _open_archive(path: Path) -> tuple[Pieces, str, Size | None]:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        size = None
        if {"width", "height"} <= set(names):
            size = Size(*(int(next(_member_pieces(archive, side)).item()) for side in ("width", "height")))
        others = [name for name in names if name not in ("width", "height")]
        # Unlike a table's last column, an archive's last array may be anything, so each must be named.
        if not (order := headings.named_order(others)) or not all(headings.role_of(others[n]) for n in order):
            found = short_repr(", ".join(names) or "none")
            raise InputError(f"{path}: needs one array for each of t, x, y and p, but has {found}")
        keys = [others[place] for place in order]
        members = [archive.getinfo(f"{key}.npy") for key in keys]
    check_compression(path, sum(each.compress_size for each in members), sum(each.file_size for each in members))
    return partial(_archive_pieces, path, keys), keys[0], size


def _archive_pieces(path: Path, keys: list[str]) -> Iterator[Sequence[np.ndarray]]:
    with zipfile.ZipFile(path) as archive:
        for piece in zip(*(_member_pieces(archive, key) for key in keys), strict=True):
            if len(set(map(len, piece))) > 1:
                raise InputError(f"{path}: truncated, since {', '.join(keys)} differ in length")
            yield piece


def _member_pieces(archive: zipfile.ZipFile, key: str) -> Iterator[np.ndarray]:
    with archive.open(f"{key}.npy") as file:
        length, dtype = _read_header(file, key)
        for start in range(0, length, PIECE_EVENTS):
            count = min(PIECE_EVENTS, length - start)
            yield np.frombuffer(file.read(count * dtype.itemsize), dtype, count)


def _read_header(file: IO[bytes], key: str) -> tuple[int, np.dtype]:
    """How many numbers follow, and their type. NumPy itself would read a header of any stated length."""
    start = io.BytesIO(file.read(_LONGEST_HEADER_BYTES))
    read = npy.read_array_header_1_0 if npy.read_magic(start) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(start)
    if dtype.kind not in "biuf" or len(shape) > 1:
        raise ValueError(f"{key} is not a row of numbers")
    file.seek(start.tell())
    return math.prod(shape), dtype
