"""Arrays that begin at a cache line, so that no vector of their items straddles two."""

import math

import numpy as np
from numpy.typing import DTypeLike

_LINE_BYTES = 64


def aligned_empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    return _aligned(np.empty(_room(shape, dtype), np.uint8), shape, dtype)


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    return _aligned(np.zeros(_room(shape, dtype), np.uint8), shape, dtype)


def _room(shape: int | tuple[int, ...], dtype: DTypeLike) -> int:
    return (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize + _LINE_BYTES


def _aligned(room: np.ndarray, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    return np.ndarray(shape, dtype, room.data, offset=-room.ctypes.data % _LINE_BYTES)
