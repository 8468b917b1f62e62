"""List the true elements of a SIMD mask with no branch, from its ``mask_bits``. This is known as stream compaction."""

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import load
from simgen.compute.simd import WIDTH, Simd

_BITS = np.arange(2**WIDTH)[:, None] >> np.arange(WIDTH) & 1
_SET_BITS = np.argsort(-_BITS, kind="stable").astype(np.int32)
_SET_BIT_RANKS = np.maximum(_BITS.cumsum(axis=1) - 1, 0).astype(np.int32)


@subkernel
def set_bits(byte: int) -> Simd:
    """The positions of a byte's set bits, and then of its others."""
    return load(_SET_BITS, byte * WIDTH)


@subkernel
def set_bit_ranks(byte: int) -> Simd:
    """For each of a byte's set bits, its place in ``set_bits``. The other bits have that of some set bit."""
    return load(_SET_BIT_RANKS, byte * WIDTH)
