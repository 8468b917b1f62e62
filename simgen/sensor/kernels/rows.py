"""Read and write eight pixels at a time, in tables that have a row for each quantity and a column for each pixel.

``at`` is the first of eight consecutive columns, or a vector of any eight.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import Simd, from_double, to_double

LOOK_AHEAD = 24
"""How many listed pixels ahead to prefetch."""


@subkernel
def read(table: np.ndarray, row: int, at: Any) -> Simd:
    return load(table, row * table.shape[1] + at)


@subkernel
def write(table: np.ndarray, row: int, first: int, values: Simd) -> None:
    store(table, row * table.shape[1] + first, values)


@subkernel
def read_less(doubles: np.ndarray, at: Any, offsets: Simd, rates: Simd, time: int) -> Simd:
    """``doubles[at] - rates * time - offsets``, worked out in float64."""
    return from_double(load(doubles, at) - to_double(rates) * time - to_double(offsets))
