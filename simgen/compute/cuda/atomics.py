"""Atomic operations: each changes an element that other GPU threads may change too, and returns its old value."""

from typing import Any

from numba import cuda


def atomic_add(array: Any, index: Any, value: Any) -> Any:
    return cuda.atomic.add(array, index, value)


def atomic_max(array: Any, index: Any, value: Any) -> Any:
    """Prefer integers: they take one instruction, and floats a compare-and-swap loop."""
    return cuda.atomic.max(array, index, value)


def _serial_add(array: Any, index: Any, value: Any) -> Any:
    old = array[index]
    array[index] = old + value
    return old


def _serial_max(array: Any, index: Any, value: Any) -> Any:
    old = array[index]
    array[index] = max(old, value)
    return old


SERIAL_VERSIONS = {atomic_add: _serial_add, atomic_max: _serial_max}
"""What replaces each operation where the CPU runs a kernel's threads one after another."""
