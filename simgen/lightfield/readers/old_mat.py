"""Read an array from a MAT-file of before version 7.3, with SciPy.

The variables' headers are read here first. SciPy trusts them, so a damaged one can crash the process or take gigabytes.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_OBJECT_CLASS = 17
"""Strings, tables and the like, which state no shape."""
_START_BYTES = 4096
"""Enough for a variable's class, shape and name, compressed or not."""
_NUMERIC_CLASSES, _FLOAT_CLASSES = range(6, 16), (6, 7)
_CLASS_AND_COMPLEX_BITS = 0x8FF
_ITEM_BYTES = {1: 1, 2: 1, 3: 2, 4: 2, 5: 4, 6: 4, 7: 4, 9: 8, 12: 8, 13: 8}
"""By the number that the format gives each numeric type."""


class Variable(NamedTuple):
    name: str
    shape: tuple[int, ...]
    is_numbers: bool
    """Whether it is an array of real numbers, with as much data as its shape needs."""
    is_float: bool


def read_old_mat(path: Path, name: str, window: tuple[slice, ...]) -> np.ndarray:
    """Return a part of the variable ``name``. SciPy reads all of it."""
    from scipy.io import loadmat

    variable = next(each for each in old_mat_variables(path) if each.name == name)
    if not variable.is_numbers:
        raise ValueError(f"{name} is damaged, or not an array of real numbers")
    values = loadmat(path, variable_names=[name])[name][window]
    # MATLAB saves doubles that are whole numbers as integers. SciPy's option to undo that copies every array.
    return values.astype(np.float64) if variable.is_float and values.dtype.kind in "iu" else values


def old_mat_variables(path: Path) -> Iterator[Variable]:
    """Yield the variables that may be arrays of more than two axes."""
    with path.open("rb") as file:
        if 0 in (header := file.read(_HEADER_BYTES))[:4] and any(header):  # Version 4, which has only matrices.
            return
        if not (order := {b"IM": "<", b"MI": ">"}.get(header[_HEADER_BYTES - 2 :])):
            raise ValueError("not a MAT-file")
        while tag := file.read(8):
            kind, length = struct.unpack(f"{order}II", tag)
            if kind not in (_MATRIX, _COMPRESSED):
                raise ValueError("a variable's header is damaged")
            end, start = file.tell() + length, file.read(_START_BYTES)
            file.seek(end)
            if kind == _COMPRESSED:
                start = zlib.decompressobj().decompress(start, _START_BYTES)[8:]
            matlab_class = struct.unpack_from(f"{order}I", start, 8)[0] & _CLASS_AND_COMPLEX_BITS
            if matlab_class != _OBJECT_CLASS:
                yield _variable(start, order, matlab_class)


def _variable(start: bytes, order: str, matlab_class: int) -> Variable:
    _, shape_bytes, shape_at, name_tag_at = _element(start, 16, order)
    _, name_bytes, name_at, data_tag_at = _element(start, name_tag_at, order)
    kind, data_bytes, _, _ = _element(start + bytes(8), data_tag_at, order)  # An empty cell array has no data.
    shape = struct.unpack_from(f"{order}{shape_bytes // 4}I", start, shape_at)
    is_whole = kind in _ITEM_BYTES and data_bytes == math.prod(shape) * _ITEM_BYTES[kind]
    name = start[name_at : name_at + name_bytes].decode("latin-1")
    return Variable(name, shape, is_whole and matlab_class in _NUMERIC_CLASSES, matlab_class in _FLOAT_CLASSES)


def _element(data: bytes, at: int, order: str) -> tuple[int, int, int, int]:
    """Return the type and length of the element at ``at``, where its content starts, and where the next one does."""
    kind, length = struct.unpack_from(f"{order}II", data, at)
    if kind >> 16:  # Up to four bytes share their tag.
        return kind & 0xFFFF, kind >> 16, at + 4, at + 8
    return kind, length, at + 8, at + 8 + length + -length % 8
