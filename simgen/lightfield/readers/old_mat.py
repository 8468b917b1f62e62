"""Read an array from a MAT-file of before version 7.3, with SciPy."""

import math
import struct
import zlib
from pathlib import Path

import numpy as np

_HEADER_BYTES = 128
_COMPRESSED = 15
_START_BYTES = 4096
"""Enough for a variable's class, shape and name, compressed or not."""
_NUMERIC_CLASSES, _FLOAT_CLASSES = range(6, 16), (6, 7)
_CLASS_AND_COMPLEX_BITS = 0x8FF
_ITEM_BYTES = {1: 1, 2: 1, 3: 2, 4: 2, 5: 4, 6: 4, 7: 4, 9: 8, 12: 8, 13: 8}
"""By the number that the format gives each numeric type."""


def read_old_mat(path: Path, name: str, window: tuple[slice, ...]) -> np.ndarray:
    """Return a part of the variable ``name``. SciPy reads all of it."""
    from scipy.io import loadmat

    is_float = _checked_class(path, name) in _FLOAT_CLASSES
    values = loadmat(path, variable_names=[name])[name][window]
    # MATLAB saves doubles that are whole numbers as integers. SciPy's option to undo that copies every array.
    return values.astype(np.float64) if is_float and values.dtype.kind in "iu" else values


def _checked_class(path: Path, name: str) -> int:
    """Return the variable's MATLAB class, or raise ``ValueError`` unless it is a whole array of real numbers.

    SciPy looks up the stated type of the data without checking it, so a damaged one would crash the process.
    """
    with path.open("rb") as file:
        order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
        while tag := file.read(8):
            kind, length = struct.unpack(f"{order}II", tag)
            end, start = file.tell() + length, file.read(_START_BYTES)
            file.seek(end)
            if kind == _COMPRESSED:
                start = zlib.decompressobj().decompress(start, _START_BYTES)[8:]
            _, shape_bytes, shape_at, name_tag_at = _element(start, 16, order)
            _, name_bytes, name_at, data_tag_at = _element(start, name_tag_at, order)
            if start[name_at : name_at + name_bytes] == name.encode():
                matlab_class = struct.unpack_from(f"{order}I", start, 8)[0] & _CLASS_AND_COMPLEX_BITS
                count = math.prod(struct.unpack_from(f"{order}{shape_bytes // 4}i", start, shape_at))
                kind, data_bytes, _, _ = _element(start, data_tag_at, order)
                if matlab_class in _NUMERIC_CLASSES and data_bytes == count * _ITEM_BYTES.get(kind, math.nan):
                    return int(matlab_class)
                break
    raise ValueError(f"{name} is damaged, or not an array of real numbers")


def _element(data: bytes, at: int, order: str) -> tuple[int, int, int, int]:
    """Return the type and length of the element at ``at``, where its content starts, and where the next one does."""
    kind, length = struct.unpack_from(f"{order}II", data, at)
    if kind >> 16:  # Up to four bytes share their tag.
        return kind & 0xFFFF, kind >> 16, at + 4, at + 8
    return kind, length, at + 8, at + 8 + length + -length % 8
