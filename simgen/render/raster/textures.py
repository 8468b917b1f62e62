"""Mip-mapped textures in one array, and the filters that read them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import gather_2x2
from simgen.compute.simd import Simd, floor, full_like, mask_bits, reduce_max, sqrt, to_float, to_int, where
from simgen.render.raster.vectors import Vector, dot, rough_log2, saturate

MAX_LEVELS = 16
ALPHA = 3
TEXTURE = np.dtype([("starts", "i4", MAX_LEVELS), ("width", "i4"), ("height", "i4"), ("top_level", "f4")], align=True)

SHARPNESS = 0.8
"""Texels of the chosen level per pixel footprint. Interpolation widens the filter, so a little under 1 is enough."""
MAX_ONE_TAP_ANISOTROPY = 1.3
"""A *footprint* is the area that a pixel covers on a surface, and a *tap* is one filtered look-up. A footprint whose
sides differ by less than this factor takes one tap, and a longer one takes two."""


class Tap(NamedTuple):
    u: Simd
    """With ``v``, the place in repeats of the texture."""
    v: Simd
    footprint_texels: Simd


def _is_power_of_two(number: int) -> bool:
    return number > 0 and number & (number - 1) == 0


def mip_levels(image: np.ndarray, *, cutout: bool = False) -> list[np.ndarray]:
    """A linear picture (H, W, 4) as uint8 levels down to one texel. Colour is stored as its square root."""
    if image.ndim != 3 or image.shape[2] != 4 or not all(map(_is_power_of_two, image.shape[:2])):
        raise ValueError(f"a texture must be (H, W, 4) with sides that are powers of two, not {image.shape}")
    levels = [np.clip(image, 0, 1).astype(np.float32)]
    if cutout:
        levels[0][..., :3] *= levels[0][..., 3:]
    while max(levels[-1].shape[:2]) > 1:
        height, width = levels[-1].shape[:2]
        levels.append(cv2.resize(levels[-1], (max(width // 2, 1), max(height // 2, 1)), interpolation=cv2.INTER_AREA))
    if cutout:
        # Clear texels take the colour around them, or filtering would give each leaf a dark fringe.
        around: np.ndarray = np.zeros((1, 1, 3), np.float32)
        for level in reversed(levels):
            around = cv2.resize(around, level.shape[1::-1], interpolation=cv2.INTER_NEAREST)
            around = level[..., :3] = (level[..., :3] + 1e-3 * around) / (level[..., 3:] + 1e-3)
    coded = []
    for level in levels:
        # The square root spends more of the 8 bits on dark colours, and costs only a product to undo.
        roots = np.sqrt(level)
        roots[..., 3] = level[..., 3]
        coded.append(cv2.convertScaleAbs(roots, alpha=255))
    return coded


def pack(textures: Sequence[list[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """A ``TEXTURE`` table, and the int32 RGBA texels of all levels.

    Each level repeats its first row and column at its end, so that a bilinear filter never has to wrap round.
    """
    table = np.zeros(len(textures), TEXTURE)
    texels = np.empty(sum((level.shape[0] + 1) * (level.shape[1] + 1) for each in textures for level in each), np.int32)
    start = 0
    for entry, levels in zip(table, textures, strict=True):
        entry["height"], entry["width"] = levels[0].shape[:2]
        entry["top_level"], starts = len(levels) - 1, entry["starts"]
        for number, level in enumerate(levels):
            block = texels[start:][: (level.shape[0] + 1) * (level.shape[1] + 1)].reshape(len(level) + 1, -1)
            block[:-1, :-1] = level.view(np.int32)[..., 0]
            block[-1], block[:, -1] = block[0], block[:, 0]
            starts[number] = start
            start += block.size
    return table, texels


@subkernel
def weighted_channel(corners: Any, weights: Any, mask: int) -> Simd:
    """The weighted sum of four texels' bits under a mask."""
    return (
        to_float(corners[0] & mask) * weights[0]
        + to_float(corners[1] & mask) * weights[1]
        + to_float(corners[2] & mask) * weights[2]
        + to_float(corners[3] & mask) * weights[3]
    )


@subkernel
def bilinear_weights(right: Simd, down: Simd, weight: Simd) -> Any:
    """Split ``weight`` among 2x2 texels, row by row, for a point ``right`` and ``down`` of the first one's centre."""
    lower = weight * down
    upper = weight - lower
    return upper - upper * right, upper * right, lower - lower * right, lower * right


@subkernel
def mip_level(footprint_texels: Simd, top_level: float) -> Simd:
    """The fractional mip level. Two are blended only in the middle half of an octave, which spares some look-ups."""
    level = min(max(rough_log2(footprint_texels * SHARPNESS), 0.0), top_level)
    finer = floor(level)
    return finer + saturate((level - finer) * 2.0 - 0.5)


@subkernel
def level_range(finest: Simd, coarsest: Simd) -> tuple[int, int]:
    """The range of the whole levels that any element needs, from fractional ones."""
    return int(-reduce_max(-finest)), int(reduce_max(-floor(-coarsest))) + 1


@subkernel
def level_share(wanted: Simd, level: int) -> Simd:
    """How much a whole level counts towards a fractional one."""
    return max(1.0 - abs(wanted - level), 0.0)


@subkernel
def row_pitch(texture: Any, level: int) -> int:
    return max(texture.width >> level, 1) + 1


@subkernel
def texel_place(texture: Any, level: int, u: Simd, v: Simd) -> tuple[Simd, Simd, Simd]:
    """The index of the first of the 2x2 texels around a place, and how far right and down of it the place is."""
    width, height = row_pitch(texture, level) - 1, max(texture.height >> level, 1)
    x, y = u * width - 0.5, v * height - 0.5
    left, top = floor(x), floor(y)
    index = (to_int(top) & (height - 1)) * (width + 1) + (to_int(left) & (width - 1)) + texture.starts[level]
    return index, x - left, y - top


@subkernel
def filtered_channel(corners: Any, weights: Any, channel: int) -> Simd:
    """The weighted sum of one channel of four texels, in 0..1."""
    if channel == ALPHA:
        corners, channel = (corners[0] >> 24, corners[1] >> 24, corners[2] >> 24, corners[3] >> 24), 0
    # The others are masked but not shifted, since one product at the end scales them.
    return weighted_channel(corners, weights, 0xFF << 8 * channel) * (1 / (0xFF << 8 * channel))


@subkernel
def trilinear(texels: np.ndarray, texture: Any, u: Simd, v: Simd, footprint_texels: Simd) -> Any:
    """Return a texture's RGBA in 0..1, filtered trilinearly. The arguments are those of a ``Tap``."""
    wanted = mip_level(footprint_texels, texture.top_level)
    red = green = blue = alpha = full_like(u, 0.0)
    first, end = level_range(wanted, wanted)
    for level in range(first, end):
        index, right, down = texel_place(texture, level, u, v)
        corners = gather_2x2(texels, index, row_pitch(texture, level))
        weights = bilinear_weights(right, down, level_share(wanted, level))
        red += filtered_channel(corners, weights, 0)
        green += filtered_channel(corners, weights, 1)
        blue += filtered_channel(corners, weights, 2)
        alpha += filtered_channel(corners, weights, ALPHA)
    return red, green, blue, alpha


@subkernel
def two_taps(across: Vector, down: Vector) -> tuple[Simd, Simd, Simd]:
    """Cover a pixel's footprint, given as its two sides, with two round taps along the longer side.

    Returns the taps' size, and their offset from the centre as shares of ``across`` and of ``down``. One tap lies at
    plus that offset and one at minus. All three results vary smoothly with the footprint.
    """
    across_squared, down_squared = dot(across, across), dot(down, down)
    longer = sqrt(max(across_squared, down_squared)) + 1e-12
    size = max(min(sqrt(min(across_squared, down_squared)) * MAX_ONE_TAP_ANISOTROPY, longer), longer * 0.5)
    reach = 0.5 - 0.5 * (size / longer)
    wide = across_squared > down_squared
    return size, where(wide, reach, 0.0), where(wide, 0.0, reach)


@subkernel
def anisotropic_taps(texture: Any, uv: Any, across: Any, down: Any) -> tuple[Tap, Tap, Simd]:
    """Two taps for a footprint, and where they differ. ``across`` and ``down`` are the change of ``uv`` a pixel."""
    size, go_across, go_down = two_taps(
        (across[0] * texture.width, across[1] * texture.height, full_like(uv[0], 0.0)),
        (down[0] * texture.width, down[1] * texture.height, full_like(uv[0], 0.0)),
    )
    du, dv = across[0] * go_across + down[0] * go_down, across[1] * go_across + down[1] * go_down
    return Tap(uv[0] - du, uv[1] - dv, size), Tap(uv[0] + du, uv[1] + dv, size), go_across + go_down > 0.0


@subkernel
def anisotropic(texels: np.ndarray, texture: Any, uv: Any, across: Any, down: Any) -> Any:
    """As ``trilinear``, but sharper at grazing angles, with the arguments of ``anisotropic_taps``."""
    one, other, differ = anisotropic_taps(texture, uv, across, down)
    a = trilinear(texels, texture, one.u, one.v, one.footprint_texels)
    if not mask_bits(differ):
        return a
    b = trilinear(texels, texture, other.u, other.v, other.footprint_texels)
    return (a[0] + b[0]) * 0.5, (a[1] + b[1]) * 0.5, (a[2] + b[2]) * 0.5, (a[3] + b[3]) * 0.5
