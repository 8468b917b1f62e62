"""The few pixels that need attention in a step. A vectorised pass flags them, and this lists them.

The pixels go by in blocks, so that those few are still in the cache when their turn comes.
"""

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import WIDTH, count_bits

BLOCK = 512
_SET_BITS = np.array([sorted(range(WIDTH), key=lambda bit: not byte >> bit & 1) for byte in range(256)], np.int32)
"""For each byte, the places of its set bits, and then of the others."""


@subkernel
def flag(masks: np.ndarray, first: int, bits: int) -> None:
    """Keep the flags of eight pixels from ``first``. ``masks`` has a place for each eight of a block.

    Listing them at once would hold up the caller's loop.
    """
    masks[np.uint64(first) % np.uint64(BLOCK) // np.uint64(WIDTH)] = bits


@subkernel
def list_flagged(masks: np.ndarray, start: int, stop: int, pixels: np.ndarray, listed: int) -> int:
    """Append a block's flagged pixels, and return the new count. ``pixels`` needs ``WIDTH`` places to spare."""
    for n in range((stop - start) // WIDTH):  # No branch here depends on the flags, which no predictor could follow.
        store(pixels, listed, load(_SET_BITS, masks[n] * WIDTH) + (start + n * WIDTH))
        listed += count_bits(masks[n])
    return listed
