"""The depth buffer (z-buffer) of one window in one view. Depths are inverse, in 1/m, so the nearest is the largest.

A block that lies wholly within one face keeps only that face, its *owner*, and the face's plane. Other blocks are
*mixed*, and keep a face and a depth for every sample. So the inside of a large face costs no work for each sample.
"""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned

from simgen.compute.compaction import set_bits
from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import (
    WIDTH,
    Simd,
    count_bits,
    counting_from,
    extract,
    floats,
    ints,
    mask_bits,
    reduce_max,
    to_float,
    where,
)
from simgen.render.cpu.blocks import (
    BLOCK_HEIGHT_PX,
    BLOCK_WIDTH_PX,
    WINDOW_BLOCKS,
    block_places,
    column_range,
    row_bits,
)
from simgen.render.raster.projection import pixel_range
from simgen.render.raster.records import Viewport, record

SAMPLES = WIDTH
BLOCK_SAMPLES = SAMPLES * WIDTH
MIXED = -1

DEPTH_BUFFER = record(
    owners=f"{WINDOW_BLOCKS}i4",
    # The owner's plane: its value at the block's centre, and its change a pixel. A mixed block's is level, at its
    # farthest sample.
    centres=WINDOW_BLOCKS,
    across=WINDOW_BLOCKS,
    down=WINDOW_BLOCKS,
    # Of mixed blocks, by block, sample and pixel. The sky's number is one past the last face's.
    inverse_depth=WINDOW_BLOCKS * BLOCK_SAMPLES,
    faces=f"{WINDOW_BLOCKS * BLOCK_SAMPLES}i4",
    # For the face that is being drawn: the blocks that it may partly cover, and its opacity in their pixels.
    touched=f"{WINDOW_BLOCKS + WIDTH}i4",
    opacity=(WINDOW_BLOCKS + 1) * WIDTH,
    # By sample: how far that face's four edge functions and its depth are from their values at the pixel's centre, and
    # the opacity from which it covers the sample.
    sample_offsets=6 * SAMPLES,
)


@subkernel
def clear(depth: Any, view: Viewport, sky: int) -> None:
    for at in range(0, column_range(0, view.width)[1] * WIDTH, WIDTH):
        store(depth.owners, at, ints(sky))
        store(depth.centres, at, floats(0.0))
        store(depth.across, at, floats(0.0))
        store(depth.down, at, floats(0.0))


@subkernel
def _within_block(across: Simd, down: Simd) -> Simd:
    """The most that a linear function changes from a block's centre to its edge, given its change a pixel."""
    return abs(across) * (BLOCK_WIDTH_PX / 2) + abs(down) * (BLOCK_HEIGHT_PX / 2)


@subkernel
def farthest_in_column(depth: Any, at: int) -> Simd:
    """The least inverse depth in each of the eight blocks from ``at`` on."""
    return load(depth.centres, at) - _within_block(load(depth.across, at), load(depth.down, at))


@subkernel
def is_hidden(depth: Any, bounds: Any, view: Viewport) -> bool:
    """Whether all that lies within ``bounds`` is behind what the buffer already holds (occlusion culling)."""
    left, right, top, bottom = pixel_range(bounds, view)
    if left < right and top < bottom:
        (first, end), rows = column_range(left, right), row_bits(top, bottom)
        for column in range(first, end):
            # The margin of 0.1% allows for the faces' depth bias.
            if mask_bits(farthest_in_column(depth, column * WIDTH) < bounds.near * 1.001) & rows:
                return False
    return True


@subkernel
def at_pixels(function: Any, x: Simd, y: Simd) -> Simd:
    """Evaluate a linear function, given as its coefficients of x, y and 1."""
    return x * function[0] + (y * function[1] + function[2])


@subkernel
def cover_blocks(depth: Any, box: Any, edges: Any, plane: Any, nearest: float, owner: int) -> int:
    """List in ``depth.touched`` the blocks where a face may show, and return their count.

    The blocks that the face hides wholly are not listed, but given to ``owner``, unless that is ``MIXED``. ``box`` is
    the face's ``pixel_range``, and ``nearest`` its largest inverse depth.
    """
    (first, end), rows, count = column_range(box[0], box[1]), row_bits(box[2], box[3]), 0
    y = to_float(counting_from(0)) * BLOCK_HEIGHT_PX + (BLOCK_HEIGHT_PX - 1) / 2
    a, b, c, d = edges
    reach_a, reach_b = _within_block(a[0], a[1]), _within_block(b[0], b[1])
    reach_c, reach_d = _within_block(c[0], c[1]), _within_block(d[0], d[1])
    x = floats(first * BLOCK_WIDTH_PX + (BLOCK_WIDTH_PX - 1) / 2)
    for at in range(first * WIDTH, end * WIDTH, WIDTH):
        at_a, at_b, at_c, at_d = at_pixels(a, x, y), at_pixels(b, x, y), at_pixels(c, x, y), at_pixels(d, x, y)
        centres, across, down = at_pixels(plane, x, y), load(depth.across, at), load(depth.down, at)
        gap, slack = centres - load(depth.centres, at), _within_block(across - plane[0], down - plane[1])
        outermost = min(min(at_a + reach_a, at_b + reach_b), min(at_c + reach_c, at_d + reach_d))
        left = mask_bits((outermost >= 0.0) & (gap + slack > 0.0) & (farthest_in_column(depth, at) < nearest)) & rows
        if owner != MIXED:
            innermost = min(min(at_a - reach_a, at_b - reach_b), min(at_c - reach_c, at_d - reach_d))
            owners = load(depth.owners, at)
            hides = (innermost >= 0.0) & (gap > slack) & (owners > MIXED) & (centres < nearest)
            store(depth.owners, at, where(hides, owner, owners))
            store(depth.centres, at, where(hides, centres, load(depth.centres, at)))
            store(depth.across, at, where(hides, plane[0], across))
            store(depth.down, at, where(hides, plane[1], down))
            left &= ~mask_bits(hides)
        store(depth.touched, count, set_bits(left) + at)
        count += count_bits(left)
        x += BLOCK_WIDTH_PX
    return count


@subkernel
def sample_offsets(function: Any, pattern: Any) -> Simd:
    """How far a linear function is at each of a pixel's samples from its value at the centre."""
    return load(pattern.x_px, 0) * function[0] + load(pattern.y_px, 0) * function[1]


@subkernel
def make_mixed(depth: Any, block: int, pattern: Any) -> None:
    """Fill in a block's samples, if it has an owner."""
    at = unsigned(block)
    if depth.owners[at] != MIXED:
        across, down, (x, y) = depth.across[at], depth.down[at], block_places(0)
        pixels = (x - (BLOCK_WIDTH_PX - 1) / 2) * across + (y - (BLOCK_HEIGHT_PX - 1) / 2) * down + depth.centres[at]
        owner = ints(depth.owners[at])
        for sample in range(SAMPLES):
            place = block * BLOCK_SAMPLES + sample * WIDTH
            offset = pattern.x_px[sample] * across + pattern.y_px[sample] * down
            store(depth.inverse_depth, place, pixels + offset)
            store(depth.faces, place, owner)
        depth.centres[at] -= _within_block(across, down)
        depth.owners[at], depth.across[at], depth.down[at] = MIXED, 0, 0


@subkernel
def draw_samples(
    depth: Any, count: int, number: int, edges: Any, plane: Any, limits: Any, is_cutout: bool, pattern: Any
) -> None:
    """Test the samples of the first ``count`` touched blocks against a face, whose depth is clamped to ``limits``."""
    a, b, c, d = edges
    offsets = depth.sample_offsets
    for row, function in enumerate((a, b, c, d, plane)):
        store(offsets, row * SAMPLES, sample_offsets(function, pattern))
    for index in range(count):
        block = depth.touched[unsigned(index)]
        make_mixed(depth, block, pattern)
        x, y = block_places(block)
        at_a, at_b, at_c, at_d = at_pixels(a, x, y), at_pixels(b, x, y), at_pixels(c, x, y), at_pixels(d, x, y)
        at_centres, farthest = at_pixels(plane, x, y), floats(np.inf)
        first = block * BLOCK_SAMPLES
        opacity = load(depth.opacity, index * WIDTH) if is_cutout else floats(np.inf)
        for sample in range(SAMPLES):
            inside = min(
                min(at_a + offsets[sample], at_b + offsets[SAMPLES + sample]),
                min(at_c + offsets[2 * SAMPLES + sample], at_d + offsets[3 * SAMPLES + sample]),
            )
            inside = min(opacity - offsets[5 * SAMPLES + sample], inside)
            inverse_depth = min(max(at_centres + offsets[4 * SAMPLES + sample], limits[0]), limits[1])
            before = load(depth.inverse_depth, first + sample * WIDTH)
            shows = (inside >= 0.0) & (inverse_depth > before)
            inverse_depth = where(shows, inverse_depth, before)
            store(depth.inverse_depth, first + sample * WIDTH, inverse_depth)
            store(depth.faces, first + sample * WIDTH, where(shows, number, load(depth.faces, first + sample * WIDTH)))
            farthest = min(inverse_depth, farthest)
        depth.centres[unsigned(block)] = -reduce_max(-farthest)


@subkernel
def share_behind(depth: Any, block: int, inverse_depth: Simd, offsets: Simd, pattern: Any) -> Simd:
    """The share of each pixel's samples in a block that lie behind ``inverse_depth`` plus that sample's offset."""
    make_mixed(depth, block, pattern)
    share = floats(0.0)
    for sample in range(SAMPLES):
        before = load(depth.inverse_depth, block * BLOCK_SAMPLES + sample * WIDTH)
        share += where(inverse_depth + extract(offsets, sample) > before, floats(1 / SAMPLES), 0.0)
    return share
