"""Run the network on whole scenes in bounded memory, by cutting them into tiles."""

import math
from itertools import pairwise, product

import numpy as np
import torch
from einops import rearrange
from torch import Tensor

from lfgen_models.epit.heads import OVERHANG_PX
from lfgen_models.epit.network import Epit
from simgen import InputError

FEATURE_BYTES = 4 << 30
"""The memory that one tile's features may take."""
_MAPS_HELD = 4
"""How many feature maps of a tile's size are in memory at once."""
_SMALLEST_CORE_PX = 16
_TILE_PX, _STRIDE_PX = 32, 16


@torch.no_grad()
def seamless(network: Epit, images: Tensor, feature_bytes: int = FEATURE_BYTES) -> Tensor:
    """Return exactly ``network(images)``. Tiles overlap by the whole receptive field, so they leave no seams."""
    _, rows, cols, height, width, _ = images.shape
    pixels = feature_bytes // (_MAPS_HELD * rows * cols * network.settings.sizes[0] * images.element_size())
    if height * width <= pixels:
        return network(images)
    if (reach := network.reach_px) is None:
        raise InputError(
            f"global attention over views of {width}x{height} needs too much memory; use --tiling basiclfsr"
        )
    scale, rim, overhanging = network.head.scale, 2 * OVERHANG_PX, None
    for (top, bottom), (left, right) in product(*_cores(height, width, reach, pixels)):
        y, x = max(top - reach, 0), max(left - reach, 0)
        tile = images[..., y : bottom + reach, x : right + reach, :]
        part = network.head(network.features(tile)[..., top - y : bottom - y, left - x : right - x, :])
        if overhanging is None:
            overhanging = part.new_zeros((*part.shape[:3], scale * height + rim, scale * width + rim, part.shape[-1]))
        overhanging[..., scale * top : scale * bottom + rim, scale * left : scale * right + rim, :] += part
    assert overhanging is not None
    return network.finish(overhanging, images)


@torch.no_grad()
def as_basiclfsr(network: Epit, images: Tensor) -> Tensor:
    """Tile as BasicLFSR does: 32-pixel tiles of mirror-padded views at a stride of 16, keeping each tile's centre."""
    size, scale, border = images.shape[3:5], network.head.scale, (_TILE_PX - _STRIDE_PX) // 2
    ys, xs = (np.pad(np.arange(side), (border, border + -side % _STRIDE_PX), "symmetric") for side in size)
    middle = slice(scale * border, scale * (border + _STRIDE_PX))
    strips = []
    for top in range(0, size[0], _STRIDE_PX):
        tiles = images[:, :, :, ys[top : top + _TILE_PX]][:, :, :, :, xs].unfold(4, _TILE_PX, _STRIDE_PX)
        tiles = rearrange(tiles, "b u v h n c w -> n b u v h w c")
        strips.append(torch.cat([network(tile)[..., middle, middle, :] for tile in tiles], 4))
    return torch.cat(strips, 3)[..., : scale * size[0], : scale * size[1], :]


def _cores(height: int, width: int, reach: int, pixels: int) -> list[list[tuple[int, int]]]:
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


TILINGS = {"seamless": seamless, "basiclfsr": as_basiclfsr}
