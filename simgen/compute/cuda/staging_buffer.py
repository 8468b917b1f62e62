"""Small arrays that go to the GPU at every step, in one copy. Each copy costs the host more than its bytes do."""

from typing import Any

import numpy as np

from simgen.compute.cuda import runtime

_ALIGNMENT = 256


class Parcel:
    """Each named array has a greatest length and a type. Kernels read it in ``on_device``."""

    def __init__(self, **arrays: tuple[int, Any]) -> None:
        places, end = {}, 0
        for name, (length, dtype) in arrays.items():
            start = -(-end // _ALIGNMENT) * _ALIGNMENT
            end = start + max(int(length), 1) * np.dtype(dtype).itemsize
            places[name] = slice(start, end), dtype
        self._here, self._there = runtime.pinned(end, np.uint8), runtime.empty(end, np.uint8)
        self._places = places
        self.on_device = {name: runtime.view(self._there[place], dtype) for name, (place, dtype) in places.items()}

    def send(self, **arrays: np.ndarray) -> None:
        """Replace the starts of the arrays."""
        for name, values in arrays.items():
            place, dtype = self._places[name]
            # As bytes, since numpy copies records field by field.
            flat = np.ascontiguousarray(values, dtype).view(np.uint8)
            self._here[place][: len(flat)] = flat
        runtime.write(self._there, self._here)
