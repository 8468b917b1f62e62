"""Read and write eight pixels at a time, in tables that have a row for each quantity and a column for each pixel.

``at`` is the first of eight consecutive columns, or a vector of any eight.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, load_wide, store
from simgen.compute.simd import Simd, from_double, to_double


@subkernel
def read(table: np.ndarray, row: int, at: Any) -> Simd:
    return load(table[row], at)


@subkernel
def read_wide(table: np.ndarray, row: int, first: int) -> Simd:
    """Sixteen consecutive pixels."""
    return load_wide(table[row], first)


@subkernel
def write(table: np.ndarray, row: int, first: int, values: Simd) -> None:
    store(table, row * table.shape[1] + first, values)


@subkernel
def reference_minus(references: np.ndarray, at: Any, levels: Simd, leak_per_us: Simd, t_us: int) -> Simd:
    """Return how far the references lie above ``levels``, once they have leaked for ``t_us``.

    The terms are large beside their difference, so it is taken in float64 and only then rounded to float32.
    """
    return from_double(load(references, at) - to_double(leak_per_us) * t_us - to_double(levels))
