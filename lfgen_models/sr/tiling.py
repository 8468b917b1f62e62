"""Run a network on whole scenes in bounded memory, by cutting them into tiles. Images are (B, U, V, H, W, planes)."""

import math
from collections.abc import Callable
from itertools import pairwise, product

import numpy as np
import torch
from einops import rearrange
from torch import Tensor

from simgen import InputError

TILINGS = ("seamless", "basiclfsr")
FEATURE_BYTES = 4 << 30
"""The memory that one tile's features may take."""
TILE_PX, STRIDE_PX = 32, 16
"""BasicLFSR's tiles."""
_MAPS_HELD = 4
"""How many feature maps of a tile's size are in memory at once."""
_SMALLEST_CORE_PX = 16
_ALIGNMENT_PX = 16
"""``with_margins`` starts its tiles at multiples of this, so that strided layers sample the pixels of one pass."""

Network = Callable[[Tensor], Tensor]
Span = tuple[int, int]


@torch.no_grad()
def as_basiclfsr(network: Network, images: Tensor) -> Tensor:
    """Tile as BasicLFSR does: 32-pixel tiles of mirror-padded views at a stride of 16, keeping each tile's centre."""

    def centre(result: Tensor) -> Tensor:
        margin = result.shape[3] * border // TILE_PX
        return result[..., margin:-margin, margin:-margin, :]

    size, border = images.shape[3:5], (TILE_PX - STRIDE_PX) // 2
    ys, xs = (np.pad(np.arange(side), (border, border + -side % STRIDE_PX), "symmetric") for side in size)
    strips = []
    for top in range(0, size[0], STRIDE_PX):
        tiles = images[:, :, :, ys[top : top + TILE_PX]][:, :, :, :, xs].unfold(4, TILE_PX, STRIDE_PX)
        tiles = rearrange(tiles, "b u v h n c w -> n b u v h w c")
        strips.append(torch.cat([centre(network(tile)) for tile in tiles], 4))
    scale = strips[0].shape[3] // STRIDE_PX
    return torch.cat(strips, 3)[..., : scale * size[0], : scale * size[1], :]


@torch.no_grad()
def with_margins(
    network: Network,
    images: Tensor,
    channels: int,
    reach_px: int | None,
    feature_bytes: int = FEATURE_BYTES,
    alignment_px: int = _ALIGNMENT_PX,
) -> Tensor:
    """Return exactly ``network(images)``, for a network whose result depends only on pixels within ``reach_px``."""
    height, width = images.shape[3:5]
    cores = tile_cores(images, channels, None if reach_px is None else reach_px + alignment_px, feature_bytes)
    if reach_px is None or len(cores) == 1:
        return network(images)
    result = None
    for (top, bottom), (left, right) in cores:
        y, x = (max(start - reach_px, 0) // alignment_px * alignment_px for start in (top, left))
        y_end, x_end = (math.ceil((end + reach_px) / alignment_px) * alignment_px for end in (bottom, right))
        part = network(tile := images[..., y:y_end, x:x_end, :])
        scale = part.shape[3] // tile.shape[3]
        if result is None:
            result = part.new_empty((*part.shape[:3], scale * height, scale * width, part.shape[-1]))
        core = part[..., scale * (top - y) : scale * (bottom - y), scale * (left - x) : scale * (right - x), :]
        result[..., scale * top : scale * bottom, scale * left : scale * right, :] = core
    assert result is not None
    return result


def tile_cores(images: Tensor, channels: int, reach_px: int | None, feature_bytes: int) -> list[tuple[Span, Span]]:
    """Return the rows and columns of each tile's core, so that features with ``channels`` fit in ``feature_bytes``.

    A network with no ``reach_px`` cannot be cut, so images that need more than one tile are refused.
    """
    _, rows, cols, height, width, _ = images.shape
    pixels = feature_bytes // (_MAPS_HELD * rows * cols * channels * images.element_size())
    if height * width <= pixels:
        return [((0, height), (0, width))]
    if reach_px is None:
        raise InputError(
            f"a network of unlimited reach needs too much memory for views of {width}x{height}; use --tiling basiclfsr"
        )
    rows_px, columns_px = _cores(height, width, reach_px, pixels)
    return list(product(rows_px, columns_px))


def _cores(height: int, width: int, reach: int, pixels: int) -> list[list[Span]]:
    """Return the (start, end) of the tiles' cores on each axis. A tile is its core plus a margin of ``reach`` pixels.

    Of the divisions whose tiles have at most ``pixels``, this takes the least total area, or else the smallest tiles.
    """

    def side_px(length: int, count: int) -> int:
        return min(length, math.ceil(length / count) + reach * min(count - 1, 2))

    def cost(counts: tuple[int, ...]) -> tuple[int, int]:
        area = side_px(height, counts[0]) * side_px(width, counts[1])
        return max(area, pixels), area * math.prod(counts)

    choices = (range(1, max(length // _SMALLEST_CORE_PX, 1) + 1) for length in (height, width))
    best = zip((height, width), min(product(*choices), key=cost), strict=True)
    return [list(pairwise(length * index // count for index in range(count + 1))) for length, count in best]
