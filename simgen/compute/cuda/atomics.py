"""In a kernel: change an element that other threads may be changing too, and get its old value."""

from typing import Any

from numba import cuda


def atomic_add(array: Any, index: Any, value: Any) -> Any:
    return cuda.atomic.add(array, index, value)


def atomic_max(array: Any, index: Any, value: Any) -> Any:
    """Integers take one instruction, and floats a loop."""
    return cuda.atomic.max(array, index, value)


def _add(array: Any, index: Any, value: Any) -> Any:
    old = array[index]
    array[index] = old + value
    return old


def _max(array: Any, index: Any, value: Any) -> Any:
    old = array[index]
    array[index] = max(old, value)
    return old


IN_TURN = {atomic_add: _add, atomic_max: _max}
"""Each, for threads that run one after another."""
