"""Upload several small arrays to the GPU in one copy, since each copy costs the host more time than its bytes do."""

import math
from typing import Any

import numpy as np

from simgen.compute.cuda import runtime

_ALIGNMENT_BYTES = 256  # What CUDA would give each array if it were allocated by itself.


class StagingBuffer:
    """One block of pinned host memory and its copy on the GPU, divided into named arrays of numbers.

    Each keyword gives an array's greatest shape and its type. Kernels read the arrays in ``on_device``.
    """

    def __init__(self, **arrays: tuple[tuple[int, ...], Any]) -> None:
        places, end = {}, 0
        for name, (shape, dtype) in arrays.items():
            start = -(-end // _ALIGNMENT_BYTES) * _ALIGNMENT_BYTES
            end = start + math.prod(shape) * np.dtype(dtype).itemsize
            places[name] = slice(start, end)
        self._host, self._device = runtime.pinned(end, np.uint8), runtime.empty(end, np.uint8)
        self._host[:] = 0
        self._starts = {name: place.start for name, place in places.items()}
        self._on_host, self.on_device = (
            {name: memory[places[name]].view(dtype).reshape(shape) for name, (shape, dtype) in arrays.items()}
            for memory in (self._host, self._device)
        )

    def send(self, **arrays: np.ndarray | list[np.ndarray]) -> None:
        """Overwrite the first rows of each named array, and upload the buffer as far as the last of those reaches.

        A list of arrays is joined. An earlier array that is never named goes up as zeros, which suits counters.
        """
        end = 0
        for name, values in arrays.items():
            if isinstance(values, list):
                rows = np.concatenate(values, out=self._on_host[name][: sum(map(len, values))])
            else:
                rows = self._on_host[name][: len(values)]
                rows[...] = values
            end = max(end, self._starts[name] + rows.nbytes)
        runtime.write(self._device, self._host[:end])
