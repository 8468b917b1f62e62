"""Filter many taps of one texture or shadow map, a mip level at a time.

One tap is a long chain of dependent instructions, of which a processor can overlap only a few. So one short loop finds
the texels of all taps, and another filters them. Taps are counted in SIMD vectors.
"""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned

from simgen.compute.jit import subkernel
from simgen.compute.memory import gather_2x2, load, on_stack, store
from simgen.compute.simd import WIDTH, Simd, floats, mask_bits
from simgen.render.raster.records import record
from simgen.render.raster.textures import (
    MAX_LEVELS,
    Tap,
    bilinear_weights,
    filtered_channel,
    level_range,
    level_share,
    mip_level,
    row_pitch,
    texel_place,
)
from simgen.render.shading.shadows import (
    ShadowFilter,
    ShadowTap,
    any_occluder,
    filtered_occlusion,
    shadow_texel_place,
)

BATCH = 256
"""The most points that are shaded at once. More would spread over more mip levels, and overflow the cache."""
ROW = BATCH + WIDTH
"""The length of an array with a value for each of them. A vector may be read or written from the last one on."""
_TAPS = 2 * BATCH // WIDTH + 1
TAPS = record(
    **dict.fromkeys(("x", "y", "level", "weight", "height"), _TAPS * WIDTH),
    # The taps that need the present level: their first texels, and the weights of all four.
    texels=f"{_TAPS * WIDTH}i4",
    corner_weights=_TAPS * 4 * WIDTH,
    needed=f"{_TAPS}i4",
    # For each tap, the first of the points whose results it adds to.
    points=f"{_TAPS}i4",
)
new_taps = on_stack(TAPS)


@subkernel
def _put(taps: Any, count: int, point: int, x: Simd, y: Simd, level: Simd, weight: Simd) -> None:
    store(taps.x, count * WIDTH, x)
    store(taps.y, count * WIDTH, y)
    store(taps.level, count * WIDTH, level)
    store(taps.weight, count * WIDTH, weight)
    taps.points[unsigned(count)] = point


@subkernel
def put_tap(taps: Any, count: int, point: int, texture: Any, tap: Tap, weight: Simd) -> None:
    """Write a tap after the first ``count``."""
    _put(taps, count, point, tap.u, tap.v, mip_level(tap.footprint_texels, texture.top_level), weight)


@subkernel
def put_shadow_tap(taps: Any, count: int, point: int, tap: ShadowTap, share: float) -> None:
    _put(taps, count, point, tap.x, tap.y, tap.level, tap.weight * share)
    store(taps.height, count * WIDTH, tap.height)


@subkernel
def _levels(taps: Any, count: int) -> tuple[int, int]:
    finest, coarsest = floats(MAX_LEVELS), floats(0.0)
    for at in range(0, count * WIDTH, WIDTH):
        finest, coarsest = min(load(taps.level, at), finest), max(load(taps.level, at), coarsest)
    return level_range(finest, coarsest)


@subkernel
def _need(taps: Any, needed: int, tap: int, level: int, place: tuple[Simd, Simd, Simd]) -> int:
    """List a tap at its ``place`` in a level, if that counts for any of its points. Returns the list's new length."""
    share = level_share(load(taps.level, tap * WIDTH), level) * load(taps.weight, tap * WIDTH)
    store(taps.texels, needed * WIDTH, place[0])
    for corner, weights in enumerate(bilinear_weights(place[1], place[2], share)):
        store(taps.corner_weights, (needed * 4 + corner) * WIDTH, weights)
    taps.needed[unsigned(needed)] = tap
    return needed + (mask_bits(share > 0.0) != 0)


@subkernel
def _corner_weights(taps: Any, index: int) -> tuple[Simd, Simd, Simd, Simd]:
    weights, at = taps.corner_weights, index * 4 * WIDTH
    return load(weights, at), load(weights, at + WIDTH), load(weights, at + 2 * WIDTH), load(weights, at + 3 * WIDTH)


@subkernel
def add_texture(
    taps: Any, count: int, texels: np.ndarray, texture: Any, channels: tuple[int, int], out: np.ndarray
) -> None:
    """Add a range of a texture's ``channels``, at the first ``count`` taps, to the rows of ``out`` (rows, ROW)."""
    first, end = _levels(taps, count)
    for level in range(first, end):
        needed, pitch = 0, row_pitch(texture, level)
        for tap in range(count):
            place = texel_place(texture, level, load(taps.x, tap * WIDTH), load(taps.y, tap * WIDTH))
            needed = _need(taps, needed, tap, level, place)
        for index in range(needed):
            corners, weights = gather_2x2(texels, load(taps.texels, index * WIDTH), pitch), _corner_weights(taps, index)
            point = taps.points[unsigned(taps.needed[unsigned(index)])]
            for channel in range(channels[0], channels[1]):
                at = (channel - channels[0]) * ROW + point
                store(out, at, load(out, at) + filtered_channel(corners, weights, channel))


@subkernel
def add_occlusion(
    taps: Any, count: int, texels: np.ndarray, shadow_map: Any, how: ShadowFilter, out: np.ndarray
) -> None:
    """Add the ``occlusion`` at the first ``count`` taps to ``out``."""
    first, end = _levels(taps, count)
    for level in range(first, end):
        needed, pitch = 0, shadow_map.width >> level
        for tap in range(count):
            place = shadow_texel_place(shadow_map, level, load(taps.x, tap * WIDTH), load(taps.y, tap * WIDTH))
            needed = _need(taps, needed, tap, level, place)
        for index in range(needed):
            corners = gather_2x2(texels, load(taps.texels, index * WIDTH), pitch)
            if any_occluder(corners):
                tap = taps.needed[unsigned(index)]
                point, height = taps.points[unsigned(tap)], load(taps.height, tap * WIDTH)
                hidden = filtered_occlusion(shadow_map, how, level, corners, _corner_weights(taps, index), height)
                store(out, point, load(out, point) + hidden)
