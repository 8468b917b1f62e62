"""Turn the flags of a screening pass into a list of candidate pixels, which is known as stream compaction.

Pixels are screened in blocks, so that the candidates are still in the cache when they are listed and bounded.
"""

from typing import Any

import numpy as np

from simgen.compute.compaction import set_bits
from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import WIDTH, count_bits, lowest_bit, mask_bits

BLOCK = 512
"""The number of pixels in a block."""
MASKS = BLOCK // WIDTH
"""The length of the int32 array that holds a block's flags."""
LOOK_AHEAD = 24
"""Candidates lie scattered in memory, so a firing loop prefetches this many ahead."""
ZERO_COUNT: Any = np.int64(0)
"""The start of a count. A literal 0 has a type of its own in numba, which would compile each callee twice."""


@subkernel
def flag(masks: np.ndarray, first: int, bits: int) -> None:
    """Keep the flags of the eight pixels from ``first``. ``masks`` has an element for each eight pixels of a block.

    Listing them at once would make each iteration of the caller's loop wait for the count of the one before.
    """
    masks[np.uint64(first) % np.uint64(BLOCK) // np.uint64(WIDTH)] = bits


@subkernel
def list_flagged(masks: np.ndarray, start: int, stop: int, pixels: np.ndarray, listed: int) -> int:
    """Append a block's flagged pixels, and return the new count. ``pixels`` needs ``WIDTH`` elements to spare."""
    # All eight are written, the flagged ones first, and the next iteration overwrites the rest. So no branch depends
    # on a single flag, which the processor could not predict.
    count = (stop - start) // WIDTH
    in_use = ZERO_COUNT
    for n in range(0, MASKS, WIDTH):
        in_use |= mask_bits(load(masks, n) > 0) << n
    in_use &= -1 if count == MASKS else (1 << count) - 1
    while in_use:
        n, in_use = lowest_bit(in_use), in_use & (in_use - 1)
        mask = masks[n]
        store(pixels, listed, set_bits(mask) + (start + n * WIDTH))
        listed += count_bits(mask)
    return listed
