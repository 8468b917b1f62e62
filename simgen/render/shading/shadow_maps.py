"""Draw the shadow maps of the static mesh, once a clip: one towards the sun, and one straight up for the sky's light.

A texel holds how much of it is covered (the low 8 bits) and the height of what covers it (the rest). The ground casts
no shadow, so there a look-up is a linear filter of the coverage, and mip maps let distant shadows blur and not shimmer.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import gather_2x2, load, prefetch, store
from simgen.compute.simd import (
    WIDTH,
    Simd,
    counting_from,
    extract,
    floats,
    ints,
    mask_bits,
    reduce_max,
    to_float,
    to_int,
    where,
)
from simgen.render.mesh import unit
from simgen.render.raster.records import CUTOUT, GROUND, SHADOW_MAP
from simgen.render.raster.samples import SAMPLE_X, SAMPLE_Y, opacity_thresholds
from simgen.render.raster.textures import trilinear
from simgen.render.raster.vectors import Vector, cross, dot, row, vector
from simgen.render.scene import ShadowRegion

LEVELS = 8
HEIGHT_UNIT_M = 0.002
SUN_TEXEL_M = 0.08
SKY_TEXEL_M = 0.5
"""The texel sizes of the two maps at a ``scale`` of 1. The scale is a ``ShadowRegion``'s ``texel_m`` divided by
``SUN_TEXEL_M``, and multiplies all lengths in the shadow code."""
MAX_TEXELS = 40e6
"""A map that would be larger gets coarser texels."""
_ROWS_AHEAD = 3
_MAX_HEIGHT = 2.0**23 - 1  # It must fit between an int32's sign and its 8 bits of coverage.


def draw_shadow_maps(
    faces: np.ndarray,
    materials: np.ndarray,
    textures: np.ndarray,
    texels: np.ndarray,
    sun: np.ndarray,
    region: ShadowRegion,
) -> tuple[np.ndarray, np.ndarray]:
    """The two ``SHADOW_MAP`` records, and the int32 texels of all their levels."""
    maps = np.zeros(2, SHADOW_MAP)
    box_m, scale = np.array([region.low_m, region.high_m], float), region.texel_m / SUN_TEXEL_M
    maps["floor_m"], maps["heights_per_m"], maps["scale"] = box_m[0, 2], 1 / (HEIGHT_UNIT_M * scale), scale
    corners = np.stack(np.meshgrid(*box_m.T), axis=-1).reshape(-1, 3)
    # Sides are multiples of this, so that every mip level is exactly half of the one before.
    block = 2 ** (LEVELS - 1)
    start = 0
    for entry, towards, finest_m in zip(maps, (sun, np.array([0, 0, 1.0])), (SUN_TEXEL_M, SKY_TEXEL_M), strict=True):
        level_axis = unit(np.cross([0, 0, 1.0], towards)) if towards[2] < 1 else np.array([1.0, 0, 0])
        axes = np.stack([level_axis, np.cross(towards, level_axis)])
        spread = corners @ axes.T
        size_m = np.ptp(spread, axis=0)
        texel_m = max(finest_m * scale, np.sqrt(size_m.prod() / MAX_TEXELS))
        entry["axes"] = np.column_stack([axes, -spread.min(axis=0)]) / texel_m
        entry["width"], entry["height"] = (np.ceil(size_m / texel_m / block) + 1) * block
        entry["texel_m"] = texel_m
        for level in range(LEVELS):
            entry["starts"][level] = start
            start += (int(entry["width"]) * int(entry["height"])) >> (2 * level)
    shadow_texels = np.zeros(start + 2 * WIDTH, np.int32)  # Whole vectors are read and written.
    if len(casters := np.flatnonzero((faces["body"] == 0) & (faces["surface"] & GROUND == 0))):
        _draw(faces, casters, materials, textures, texels, maps, shadow_texels)
    return maps, shadow_texels


@subkernel
def map_coordinates(shadow_map: Any, point_m: Vector) -> tuple[Simd, Simd]:
    """Project a world point along the light onto the map, and return its x and y in texels of level 0."""
    axes = shadow_map.axes
    return dot(row(axes, 0), point_m) + axes[0, 3], dot(row(axes, 1), point_m) + axes[1, 3]


@subkernel
def _edge(a: Any, b: Any, side: float) -> Any:
    """Coefficients of x, y and 1 in a function that is positive inside the edge from ``a`` to ``b``."""
    return side * (a[1] - b[1]), side * (b[0] - a[0]), side * (np.float64(a[0]) * b[1] - np.float64(a[1]) * b[0])


@subkernel
def _least(edge: Any) -> Simd:
    """For each of a texel's samples, the least value of an edge function at the texel's centre that puts it inside."""
    return load(SAMPLE_X, 0) * -edge[0] - load(SAMPLE_Y, 0) * edge[1]


@subkernel
def _along_row(edge: Any, first: int, y: int) -> Simd:
    """An edge function at the centres of the eight texels from (``first``, ``y``) on."""
    return to_float(counting_from(0)) * edge[0] + (edge[0] * (first + 0.5) + edge[1] * (y + 0.5) + edge[2])


@subkernel
def _samples_reached(values: Simd, thresholds: Simd) -> Simd:
    """For each of eight texels, a bit for each of its samples whose threshold the texel's value reaches."""
    if not mask_bits(values < reduce_max(thresholds)):
        return ints(255)
    bits = ints(0)
    for sample in range(WIDTH):
        bits = bits | where(values >= extract(thresholds, sample), ints(1 << sample), 0)
    return bits


@subkernel
def _draw_face(face: Any, number: int, texture: Any, texels: np.ndarray, shadow_map: Any, out: np.ndarray) -> None:
    """Rasterise a face into level 0, whose low bits for now hold a flag for each of eight samples."""
    corners, normal = face.corners_m, vector(face.normal)
    a, b = map_coordinates(shadow_map, row(corners, 0)), map_coordinates(shadow_map, row(corners, 1))
    c, d = map_coordinates(shadow_map, row(corners, 2)), map_coordinates(shadow_map, row(corners, 3))
    x_axis, y_axis = row(shadow_map.axes, 0), row(shadow_map.axes, 1)
    facing = dot(normal, cross(x_axis, y_axis))
    # A face that is edge-on to the light casts nothing. Nor does one so small that its corners round to one point,
    # whose edge functions would all be zero and so cover a whole texel.
    if abs(facing) * shadow_map.texel_m**2 < 1e-3 or (a == c and b == d):
        return
    side = 1.0 if facing > 0 else -1.0
    ab, bc, cd, da = _edge(a, b, side), _edge(b, c, side), _edge(c, d, side), _edge(d, a, side)
    least_ab, least_bc, least_cd, least_da = _least(ab), _least(bc), _least(cd), _least(da)
    # How a point on the face moves with each texel, times ``facing``.
    per_x, per_y = cross(y_axis, normal), cross(normal, x_axis)
    centre_x, centre_y = map_coordinates(shadow_map, vector(face.centre_m))
    lowest_m = min(corners[0, 2], corners[1, 2], corners[2, 2], corners[3, 2])
    highest_m = max(corners[0, 2], corners[1, 2], corners[2, 2], corners[3, 2])
    u_axis, v_axis = row(face.uv_per_m, 0), row(face.uv_per_m, 1)
    u_per, v_per = (dot(u_axis, per_x), dot(u_axis, per_y)), (dot(v_axis, per_x), dot(v_axis, per_y))
    footprint = np.sqrt(abs(u_per[0] * v_per[1] - u_per[1] * v_per[0]) * texture.width * texture.height) / abs(facing)
    thresholds, height_unit_m = opacity_thresholds(number), HEIGHT_UNIT_M * shadow_map.scale
    for y in range(
        max(int(min(a[1], b[1], c[1], d[1])), 0), min(int(max(a[1], b[1], c[1], d[1])) + 1, shadow_map.height)
    ):
        left, right = max(min(a[0], b[0], c[0], d[0]), 0.0), min(max(a[0], b[0], c[0], d[0]) + 1, shadow_map.width)
        # Narrow the row to the texels that reach inside all four edges.
        for edge in (ab, bc, cd, da):
            limit = -(edge[1] * (y + 0.5) + edge[2] + abs(edge[1]) / 2) / edge[0]
            left = max(left, limit) if edge[0] > 0 else left
            right = min(right, limit + 1) if edge[0] < 0 else right
        if left >= right:
            continue
        for first in range(int(left), int(right), WIDTH):
            dx, dy = (to_float(counting_from(first)) + (0.5 - centre_x)) / facing, (y + 0.5 - centre_y) / facing
            height_m = min(max(dx * per_x[2] + (face.centre_m[2] + dy * per_y[2]), lowest_m), highest_m)
            heights = to_int(min(max((height_m - shadow_map.floor_m) / height_unit_m, 0.0), _MAX_HEIGHT))
            at = shadow_map.starts[0] + y * shadow_map.width + first
            prefetch(out, at + _ROWS_AHEAD * shadow_map.width)
            before = load(out, at)
            # A texel changes only if it is not yet fully covered by something higher.
            is_open = (counting_from(first) < int(right)) & (where(before >> 8 < heights, 0, before & 255) < 255)
            if not mask_bits(is_open):
                continue
            covered = where(is_open, _samples_reached(_along_row(ab, first, y), least_ab), 0)
            covered = covered & _samples_reached(_along_row(bc, first, y), least_bc)
            covered = covered & _samples_reached(_along_row(cd, first, y), least_cd)
            covered = covered & _samples_reached(_along_row(da, first, y), least_da)
            if face.surface & CUTOUT:
                u, v = dx * u_per[0] + (face.uv[0] + dy * u_per[1]), dx * v_per[0] + (face.uv[1] + dy * v_per[1])
                covered = covered & _samples_reached(trilinear(texels, texture, u, v, floats(footprint))[3], thresholds)
            # Keep the greatest height, and the union of the covered samples.
            store(out, at, where(covered > 0, max(before >> 8, heights) << 8 | (before & 255) | covered, before))


@subkernel
def _count_samples(texels: Simd) -> Simd:
    """Turn the flags of eight samples into coverage, from 0 to 255."""
    pairs = (texels & 0x55) + (texels >> 1 & 0x55)
    fours = (pairs & 0x33) + (pairs >> 2 & 0x33)
    return texels & ~255 | ((fours & 15) + (fours >> 4)) * 255 >> 3


@subkernel
def _build_mip_levels(shadow_map: Any, out: np.ndarray) -> None:
    """Turn level 0's flags into coverage, then average it into the other levels. Heights are weighted by coverage."""
    for level in range(1, LEVELS):
        width = shadow_map.width >> level
        for y in range(shadow_map.height >> level):
            for x in range(0, width, WIDTH):
                first = shadow_map.starts[level - 1] + 4 * y * width + 2 * x
                places = first, first + WIDTH, first + 2 * width, first + 2 * width + WIDTH
                found = ints(0)
                for at in places:
                    found = found | load(out, at)
                if not mask_bits(found > 0):
                    continue
                if level == 1:
                    for at in places:
                        store(out, at, _count_samples(load(out, at)))
                covered, height = ints(0), floats(0.0)
                for texels in gather_2x2(out, counting_from(0) * 2 + first, 2 * width):
                    covered += texels & 255
                    height += to_float(texels & 255) * to_float(texels >> 8)
                mean = to_int(min(height / to_float(max(covered, 1)) + 0.5, _MAX_HEIGHT)) << 8 | (covered + 2) >> 2
                # The last vector of a row may reach into the next row or level, which is filled later.
                store(out, shadow_map.starts[level] + y * width + x, where(counting_from(x) < width, mean, 0))


@kernel
def _draw(
    faces: np.ndarray,
    casters: np.ndarray,
    materials: np.ndarray,
    textures: np.ndarray,
    texels: np.ndarray,
    maps: np.ndarray,
    out: np.ndarray,
) -> None:
    for shadow_map in maps:
        for number in casters:
            face = faces[number]
            _draw_face(face, number, textures[max(materials[face.material].texture, 0)], texels, shadow_map, out)
        _build_mip_levels(shadow_map, out)
