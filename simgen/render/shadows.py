"""Shadows of all that stands still, as mip-mapped maps that are drawn once per clip.

A texel holds how much of it is covered (8 bits) and the height of what covers it (the rest). The ground casts no
shadow, so on the ground a look-up is a linear filter of the cover, and distant shadows blur instead of shimmering.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import gather_2x2, load
from simgen.compute.simd import (
    WIDTH,
    Simd,
    count_bits,
    counting_from,
    extract,
    floats,
    floor,
    full_like,
    mask_bits,
    to_float,
    to_int,
)
from simgen.render.maths import Vector, cross, dot, minus, row, saturate, vector
from simgen.render.mesh import unit
from simgen.render.records import CUTOUT, GROUND, SHADOW_MAP
from simgen.render.samples import SAMPLE_X, SAMPLE_Y, opacity_thresholds
from simgen.render.textures import bilinear_weights, choose_levels, trilinear

LEVELS = 8
HEIGHT_UNIT_M = 0.002
SUN_TEXEL_M = 0.08
SKY_TEXEL_M = 0.5
MAX_TEXELS = 40e6
"""A map that would be larger gets coarser texels."""


def draw_shadow_maps(
    faces: np.ndarray,
    materials: np.ndarray,
    textures: np.ndarray,
    texels: np.ndarray,
    sun: np.ndarray,
    box_m: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The maps towards the sun and the zenith, and their texels, for surfaces between the corners ``box_m`` (2, 3)."""
    maps = np.zeros(2, SHADOW_MAP)
    corners = np.stack(np.meshgrid(*box_m.T), axis=-1).reshape(-1, 3)
    block = 2 ** (LEVELS - 1)
    start = 0
    for entry, towards, finest_m in zip(maps, (sun, np.array([0, 0, 1.0])), (SUN_TEXEL_M, SKY_TEXEL_M), strict=True):
        level_axis = unit(np.cross([0, 0, 1.0], towards)) if towards[2] < 1 else np.array([1.0, 0, 0])
        axes = np.stack([level_axis, np.cross(towards, level_axis)])
        spread = corners @ axes.T
        size_m = np.ptp(spread, axis=0)
        texel_m = max(finest_m, np.sqrt(size_m.prod() / MAX_TEXELS))
        entry["axes"] = np.column_stack([axes, -spread.min(axis=0)]) / texel_m
        entry["width"], entry["height"] = (np.ceil(size_m / texel_m / block) + 1) * block
        entry["texel_m"], entry["floor_m"] = texel_m, box_m[0, 2]
        for level in range(LEVELS):
            entry["starts"][level] = start
            start += (int(entry["width"]) * int(entry["height"])) >> (2 * level)
    shadow_texels = np.zeros(start, np.int32)
    _draw(faces, materials, textures, texels, maps, shadow_texels)
    return maps, shadow_texels


@subkernel
def _place(shadow_map: Any, point_m: Vector) -> tuple[Simd, Simd]:
    axes = shadow_map.axes
    return dot(row(axes, 0), point_m) + axes[0, 3], dot(row(axes, 1), point_m) + axes[1, 3]


@subkernel
def _edge(a: Any, b: Any, side: float) -> Any:
    """Coefficients of x, y and 1 in a function that is positive inside the edge from ``a`` to ``b``."""
    return side * (a[1] - b[1]), side * (b[0] - a[0]), side * (np.float64(a[0]) * b[1] - np.float64(a[1]) * b[0])


@subkernel
def _inside(edge: Any, x: float, y: float) -> Simd:
    return load(SAMPLE_X, 0) * edge[0] + load(SAMPLE_Y, 0) * edge[1] + (edge[0] * x + edge[1] * y + edge[2])


@subkernel
def _draw_face(face: Any, number: int, texture: Any, texels: np.ndarray, shadow_map: Any, out: np.ndarray) -> None:
    """Add the face to level 0, whose low bits hold one flag a sample for now."""
    corners, normal = face.corners_m, vector(face.normal)
    a, b = _place(shadow_map, row(corners, 0)), _place(shadow_map, row(corners, 1))
    c, d = _place(shadow_map, row(corners, 2)), _place(shadow_map, row(corners, 3))
    x_axis, y_axis = row(shadow_map.axes, 0), row(shadow_map.axes, 1)
    facing = dot(normal, cross(x_axis, y_axis))
    if abs(facing) * shadow_map.texel_m**2 < 1e-3:
        return
    side = 1.0 if facing > 0 else -1.0
    edges = _edge(a, b, side), _edge(b, c, side), _edge(c, d, side), _edge(d, a, side)
    # How a point on the face moves with each texel, times ``facing``.
    per_x, per_y = cross(y_axis, normal), cross(normal, x_axis)
    centre_x, centre_y = _place(shadow_map, vector(face.centre_m))
    lowest_m = min(corners[0, 2], corners[1, 2], corners[2, 2], corners[3, 2])
    highest_m = max(corners[0, 2], corners[1, 2], corners[2, 2], corners[3, 2])
    u_axis, v_axis = row(face.uv_per_m, 0), row(face.uv_per_m, 1)
    u_per, v_per = (dot(u_axis, per_x), dot(u_axis, per_y)), (dot(v_axis, per_x), dot(v_axis, per_y))
    footprint = np.sqrt(abs(u_per[0] * v_per[1] - u_per[1] * v_per[0]) * texture.width * texture.height) / abs(facing)
    thresholds = opacity_thresholds(number)
    for y in range(
        max(int(min(a[1], b[1], c[1], d[1])), 0), min(int(max(a[1], b[1], c[1], d[1])) + 1, shadow_map.height)
    ):
        left, right = max(min(a[0], b[0], c[0], d[0]), 0.0), min(max(a[0], b[0], c[0], d[0]) + 1, shadow_map.width)
        for edge in edges:
            limit = -(edge[1] * (y + 0.5) + edge[2] + abs(edge[1]) / 2) / edge[0]
            left = max(left, limit) if edge[0] > 0 else left
            right = min(right, limit + 1) if edge[0] < 0 else right
        if left >= right:
            continue
        for first in range(int(left), int(right), WIDTH):
            dx, dy = (to_float(counting_from(first)) + (0.5 - centre_x)) / facing, (y + 0.5 - centre_y) / facing
            height_m = min(max(dx * per_x[2] + (face.centre_m[2] + dy * per_y[2]), lowest_m), highest_m)
            heights = to_int(min(max((height_m - shadow_map.floor_m) / HEIGHT_UNIT_M, 0.0), 2.0**23 - 1))
            opacity = floats(1.0)
            if face.surface & CUTOUT:
                u, v = dx * u_per[0] + (face.uv[0] + dy * u_per[1]), dx * v_per[0] + (face.uv[1] + dy * v_per[1])
                opacity = trilinear(texels, texture, u, v, floats(footprint))[3]
            for x in range(first, min(first + WIDTH, int(right))):
                inside = extract(opacity, x - first) - thresholds
                for edge in edges:
                    inside = min(inside, _inside(edge, x + 0.5, y + 0.5))
                covered = mask_bits(inside >= 0.0)
                if covered:
                    at = shadow_map.starts[0] + y * shadow_map.width + x
                    out[at] = max(out[at] >> 8, extract(heights, x - first)) << 8 | (out[at] & 255) | covered


@subkernel
def _reduce(shadow_map: Any, out: np.ndarray) -> None:
    """Turn level 0's flags into cover, then average it into the other levels."""
    for at in range(shadow_map.starts[0], shadow_map.starts[1]):
        if out[at]:
            out[at] = out[at] & ~255 | count_bits(out[at] & 255) * 255 // WIDTH
    for level in range(1, LEVELS):
        width = shadow_map.width >> level
        for y in range(shadow_map.height >> level):
            for x in range(width):
                first = shadow_map.starts[level - 1] + 4 * y * width + 2 * x
                cover = height = 0
                for at in (first, first + 1, first + 2 * width, first + 2 * width + 1):
                    cover += out[at] & 255
                    height += (out[at] & 255) * (out[at] >> 8)
                if cover:
                    out[shadow_map.starts[level] + y * width + x] = int(height / cover) << 8 | (cover + 2) >> 2


@kernel
def _draw(
    faces: np.ndarray,
    materials: np.ndarray,
    textures: np.ndarray,
    texels: np.ndarray,
    maps: np.ndarray,
    out: np.ndarray,
) -> None:
    for shadow_map in maps:
        for number in range(len(faces)):
            face = faces[number]
            if face.body == 0 and not face.surface & GROUND:
                _draw_face(face, number, textures[max(materials[face.material].texture, 0)], texels, shadow_map, out)
        _reduce(shadow_map, out)


@subkernel
def _covers(texel: Simd, height: Simd, hardness: float) -> Simd:
    return to_float(texel & 255) * saturate((to_float(texel >> 8) - height) * hardness)


@subkernel
def cover(
    texels: np.ndarray, shadow_map: Any, point_m: Vector, footprint_m: Simd, slope: float, softness_m: float
) -> Simd:
    """How much of the map's light is hidden from a point, in 0..1.

    ``slope`` is the surface's rise per metre of the map; it keeps the surface from shadowing itself. Something
    ``softness_m`` above the point has its full effect.
    """
    x, y = _place(shadow_map, point_m)
    wanted, first, end = choose_levels(footprint_m * (1 / shadow_map.texel_m), LEVELS - 1.0)
    height = (point_m[2] + (softness_m / 2 - shadow_map.floor_m)) * (1 / HEIGHT_UNIT_M)
    hardness = HEIGHT_UNIT_M / softness_m
    result = full_like(x, 0.0)
    for level in range(first, end):
        shrink, width = 1 / (1 << level), shadow_map.width >> level
        level_x = min(max(x * shrink - 0.5, 0.0), width - 1.01)
        level_y = min(max(y * shrink - 0.5, 0.0), (shadow_map.height >> level) - 1.01)
        left, top = floor(level_x), floor(level_y)
        corners = gather_2x2(texels, to_int(top) * width + to_int(left) + shadow_map.starts[level], width)
        if mask_bits((corners[0] | corners[1] | corners[2] | corners[3]) > 0):
            weights = bilinear_weights(level_x - left, level_y - top, max(1.0 - abs(wanted - level), 0.0))
            biased = height + (1 << level) * slope * shadow_map.texel_m * (1 / HEIGHT_UNIT_M)
            for corner in range(4):
                result += _covers(corners[corner], biased, hardness) * weights[corner]
    from_border = min(min(x, shadow_map.width - x), min(y, shadow_map.height - y))
    return result * saturate(from_border * (1 / 128)) * (1 / 255)


@subkernel
def plane_slope(shadow_map: Any, normal: Vector) -> float:
    """The rise of a plane per metre along both axes of the map together."""
    x_axis, y_axis = row(shadow_map.axes, 0), row(shadow_map.axes, 1)
    rise = abs(cross(y_axis, normal)[2]) + abs(cross(normal, x_axis)[2])
    return rise / (abs(dot(normal, cross(x_axis, y_axis))) * shadow_map.texel_m + 1e-6)


@subkernel
def box_cover(shadow: Any, point_m: Vector, across_m: Vector, down_m: Vector, softness_m: float) -> Simd:
    """How much of a pixel, with sides ``across_m`` and ``down_m`` on the ground, lies in a moving box's shadow."""
    offset_m = minus(point_m, vector(shadow.centre_m))
    result = saturate(offset_m[2] * -20.0) * saturate(point_m[2] - (shadow.spot_m[2] - 2.5))
    for slab in range(3):
        normal, half_m = row(shadow.slab_normals, slab), shadow.slab_half_m[slab]
        per_m = 1.0 / (abs(dot(normal, across_m)) + abs(dot(normal, down_m)) + softness_m)
        result *= min(saturate((half_m - abs(dot(normal, offset_m))) * per_m + 0.5), per_m * (2 * half_m))
    return result
