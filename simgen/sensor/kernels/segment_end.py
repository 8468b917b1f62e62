"""Keep the frame and slope at which a step along cubics ends, and test their values in the same pass."""

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import load
from simgen.compute.simd import WIDTH, Simd, ints
from simgen.sensor.kernels.pixel_table import write
from simgen.sensor.kernels.response import exponent_bits, surely_valid


@subkernel
def keep_end(end: np.ndarray, i: int, values: Simd, slopes: Simd) -> Simd:
    """Write eight pixels from ``i`` on to ``end`` (2, N), and return their ``exponent_bits`` for ``surely_valid``."""
    write(end, 0, i, values)
    write(end, 1, i, slopes)
    return max(exponent_bits(values), exponent_bits(abs(slopes)))


@kernel
def copy_end(frame: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return a padded frame and its slope as one new array (2, N), and whether they are surely valid."""
    end, exponents = np.empty((2, len(frame)), np.float32), ints(0)
    for i in range(0, len(frame), WIDTH):
        exponents = max(exponents, keep_end(end, i, load(frame, i), load(slope, i)))
    return end, surely_valid(exponents)
