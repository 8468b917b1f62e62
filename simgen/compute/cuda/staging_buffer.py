"""Upload several small arrays to the GPU in one copy, since each copy costs the host more time than its bytes do."""

from typing import Any

import numpy as np

from simgen.compute.cuda import runtime

_ALIGNMENT_BYTES = 256  # What CUDA would give each array if it were allocated by itself.


class StagingBuffer:
    """One block of pinned host memory and its copy on the GPU, divided into named arrays.

    Each keyword gives an array's greatest length and its type. Kernels read the arrays in ``on_device``.
    """

    def __init__(self, **arrays: tuple[int, Any]) -> None:
        places, end = {}, 0
        for name, (length, dtype) in arrays.items():
            start = -(-end // _ALIGNMENT_BYTES) * _ALIGNMENT_BYTES
            end = start + max(int(length), 1) * np.dtype(dtype).itemsize
            places[name] = slice(start, end), dtype
        self._host, self._device = runtime.pinned(end, np.uint8), runtime.empty(end, np.uint8)
        self._places = places
        self.on_device = {name: runtime.view(self._device[place], dtype) for name, (place, dtype) in places.items()}

    def send(self, **arrays: np.ndarray) -> None:
        """Overwrite the beginning of each named array, and upload the whole buffer."""
        for name, values in arrays.items():
            place, dtype = self._places[name]
            # As bytes, since numpy copies records field by field.
            flat = np.ascontiguousarray(values, dtype).view(np.uint8)
            self._host[place][: len(flat)] = flat
        runtime.write(self._device, self._host)
