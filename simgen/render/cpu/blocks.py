"""The order of a window's pixels in memory.

A *block* is 4 pixels wide and 2 high, and fills one SIMD vector. A *column* is the eight blocks from the window's top
to its bottom, so one value for each of them fills a vector too. Blocks and pixels are numbered column by column.
"""

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import load
from simgen.compute.simd import WIDTH, Simd, counting_from, to_float, where
from simgen.render.raster.tiles import TILE_PX, WINDOW_TILES

BLOCK_WIDTH_PX, BLOCK_HEIGHT_PX = 4, 2
COLUMN_PIXELS = BLOCK_WIDTH_PX * TILE_PX
TILE_BLOCKS = TILE_PX**2 // WIDTH
WINDOW_BLOCKS = WINDOW_TILES * TILE_BLOCKS
assert BLOCK_WIDTH_PX * BLOCK_HEIGHT_PX == WIDTH == TILE_PX // BLOCK_HEIGHT_PX


@subkernel
def pixel_number(x: int, y: int) -> int:
    return (x >> 2) * COLUMN_PIXELS + y * BLOCK_WIDTH_PX + (x & 3)


@subkernel
def pixel_places(pixels: Simd) -> tuple[Simd, Simd]:
    """The x and y of numbered pixels in the window, as floats."""
    return to_float(pixels >> 6 << 2 | pixels & 3), to_float(pixels >> 2 & 15)


@subkernel
def block_places(block: int) -> tuple[Simd, Simd]:
    """The x and y of a block's eight pixels."""
    return pixel_places(counting_from(block * WIDTH))


@subkernel
def column_range(left: int, right: int) -> tuple[int, int]:
    """The first column of blocks, and one past the last, that hold the pixels from x = ``left`` to ``right`` - 1."""
    return left >> 2, (right + 3) >> 2


@subkernel
def row_bits(top: int, bottom: int) -> int:
    """A bit for each of a column's blocks that holds some of the pixels from y = ``top`` to ``bottom`` - 1."""
    return (1 << ((bottom + 1) >> 1)) - (1 << (top >> 1))


@subkernel
def load_row(values: np.ndarray, first: int) -> Simd:
    """Load the values of eight pixels in a row, from a pixel at a block's left edge on. They lie in two columns."""
    is_left = counting_from(0) < BLOCK_WIDTH_PX
    return where(is_left, load(values, first), load(values, first + COLUMN_PIXELS - BLOCK_WIDTH_PX))
