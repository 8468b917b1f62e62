"""Memory for work whose size changes from one batch to the next. Allocating is slow on a GPU, so it is all reused."""

import weakref
from typing import Any

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel

HEADROOM = 1.3
"""An array that was too short grows to this many times the length that it needed."""
_MOST_PINNED_BLOCKS = 4


class GrowingArray:
    """A device array with rows of one shape, which is replaced by a longer one when that is needed."""

    def __init__(self, dtype: Any, *row_shape: int, length: int = 1) -> None:
        self.array = runtime.empty((length, *row_shape), dtype)

    def at_least(self, length: int) -> DeviceArray:
        """Return the array, with this many rows or more. It loses its contents if it grows."""
        if length > self.array.shape[0]:
            self.array = runtime.empty((int(length * HEADROOM), *self.array.shape[1:]), self.array.dtype)
        return self.array

    def send(self, values: np.ndarray) -> DeviceArray:
        """Return the array, with these values (N,) at its beginning."""
        runtime.write(self.at_least(len(values)), values)
        return self.array


class PinnedPool:
    """Lends blocks of page-locked memory, which a GPU fills with no work by the CPU.

    A block comes back once no array refers to it. While all are out, the pool gives ordinary memory.
    """

    def __init__(self) -> None:
        self._blocks: list[tuple[np.ndarray, weakref.ref[np.ndarray]]] = []

    def take(self, size: int) -> np.ndarray:
        """Return this many bytes."""
        free = next((index for index, (_, lent) in enumerate(self._blocks) if lent() is None), None)
        if free is None and len(self._blocks) == _MOST_PINNED_BLOCKS:
            return np.empty(size, np.uint8)
        block = None if free is None else self._blocks.pop(free)[0]
        if block is None or len(block) < size:
            block = runtime.pinned(int(size * HEADROOM), np.uint8)
        # With a memoryview in between, NumPy makes this array, and not the block, the base of all its views.
        lent = np.frombuffer(block.data, np.uint8, size)
        self._blocks.append((block, weakref.ref(lent)))
        return lent


@GpuKernel
def clear(index: int, array: DeviceArray) -> None:
    array[index] = 0
