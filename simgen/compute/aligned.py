"""Arrays that begin at a cache line, so that no vector of their items straddles two."""

import numpy as np
from numpy.typing import DTypeLike

_LINE_BYTES = 64


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    spare = np.zeros(size + _LINE_BYTES, np.uint8)
    return spare[-spare.ctypes.data % _LINE_BYTES :][:size].view(dtype).reshape(shape)
