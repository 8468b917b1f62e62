"""How much of a light is hidden from a point: by the static mesh, from a shadow map, or by a moving body's box."""

from typing import Any, NamedTuple

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import gather_2x2
from simgen.compute.simd import (
    Simd,
    floor,
    full_like,
    mask_bits,
    sqrt,
    to_float,
    to_int,
)
from simgen.render.raster.culling import CAPSULE_REACH
from simgen.render.raster.textures import bilinear_weights, level_range, level_share, mip_level
from simgen.render.raster.vectors import Vector, add_scaled, cross, dot, row, saturate, subtract, vector
from simgen.render.shading.shadow_maps import HEIGHT_UNIT_M, LEVELS, map_coordinates

_LAST_EXACT_LEVEL = 3
"""Up to this mip level, rounding cannot lose an occluder that covers one sample of one texel."""


class ShadowFilter(NamedTuple):
    """How one face reads a shadow map."""

    slope: float
    """The surface's rise per metre of the map, for the slope-scaled bias that keeps it from shadowing itself."""
    softness_m: float
    """An occluder's effect fades in with its height above the point, from 0.5 to 1.5 times this (at scale 1)."""


class ShadowTap(NamedTuple):
    x: Simd
    """With ``y``, the place in texels of level 0."""
    y: Simd
    level: Simd
    weight: Simd
    height: Simd
    """In the texels' unit."""


@subkernel
def shadow_tap(shadow_map: Any, how: ShadowFilter, point_m: Vector, footprint_m: Simd) -> ShadowTap:
    x, y = map_coordinates(shadow_map, point_m)
    level = mip_level(footprint_m * (1 / shadow_map.texel_m), LEVELS - 1.0)
    # Shadows fade out towards the map's border, where a sharp end would fire events.
    from_border = min(min(x, shadow_map.width - x), min(y, shadow_map.height - y))
    height = (point_m[2] + (how.softness_m / 2 * shadow_map.scale - shadow_map.floor_m)) * shadow_map.heights_per_m
    return ShadowTap(x, y, level, saturate(from_border * (1 / 128)) * (1 / 255), height)


@subkernel
def shadow_texel_place(shadow_map: Any, level: int, x: Simd, y: Simd) -> tuple[Simd, Simd, Simd]:
    """As ``texel_place``, for a shadow map."""
    shrink, width = 1 / (1 << level), shadow_map.width >> level
    x = min(max(x * shrink - 0.5, 0.0), width - 1.01)
    y = min(max(y * shrink - 0.5, 0.0), (shadow_map.height >> level) - 1.01)
    left, top = floor(x), floor(y)
    return to_int(top) * width + to_int(left) + shadow_map.starts[level], x - left, y - top


@subkernel
def any_occluder(corners: Any) -> bool:
    return mask_bits((corners[0] | corners[1] | corners[2] | corners[3]) > 0) != 0


@subkernel
def filtered_occlusion(
    shadow_map: Any, how: ShadowFilter, level: int, corners: Any, weights: Any, height: Simd
) -> Simd:
    """The weighted sum of four texels' coverage, each faded to 0 as its occluder comes down to the point's height."""
    height += (1 << level) * how.slope * shadow_map.texel_m * shadow_map.heights_per_m
    result = full_like(height, 0.0)
    for corner in range(4):
        above = saturate((to_float(corners[corner] >> 8) - height) * (HEIGHT_UNIT_M / how.softness_m))
        result += to_float(corners[corner] & 255) * above * weights[corner]
    return result


@subkernel
def occlusion(texels: np.ndarray, shadow_map: Any, how: ShadowFilter, tap: ShadowTap) -> Simd:
    """How much of the map's light is hidden from a point, in 0..1, filtered over the pixel's footprint."""
    result, (first, end) = full_like(tap.x, 0.0), level_range(tap.level, tap.level)
    for level in range(first, end):
        index, right, down = shadow_texel_place(shadow_map, level, tap.x, tap.y)
        corners = gather_2x2(texels, index, shadow_map.width >> level)
        if any_occluder(corners):
            weights = bilinear_weights(right, down, level_share(tap.level, level) * tap.weight)
            result += filtered_occlusion(shadow_map, how, level, corners, weights, tap.height)
    return result


@subkernel
def is_in_the_open(texels: np.ndarray, shadow_map: Any, centre_m: Vector, half_m: Vector, footprint_m: float) -> bool:
    """Whether a quick test finds nothing in a map near a box of level ground, so that no tap there would be hidden."""
    x, y = map_coordinates(shadow_map, centre_m)
    # This is more than the offset of any tap, plus the reach of its filter.
    margin = 2 + 5 * footprint_m / shadow_map.texel_m
    (a, b, c), (d, e, f) = row(shadow_map.axes, 0), row(shadow_map.axes, 1)
    half_x, half_y = dot((abs(a), abs(b), abs(c)), half_m) + margin, dot((abs(d), abs(e), abs(f)), half_m) + margin
    level = 0
    while (half_x + half_y) > 4 << level:
        level += 1
        if level > _LAST_EXACT_LEVEL:
            return False
    if not (half_x <= x < shadow_map.width - half_x and half_y <= y < shadow_map.height - half_y):
        return False
    found = 0
    for texel_y in range(int(y - half_y) >> level, (int(y + half_y) >> level) + 1):
        first = shadow_map.starts[level] + texel_y * (shadow_map.width >> level)
        for texel_x in range(int(x - half_x) >> level, (int(x + half_x) >> level) + 1):
            found |= texels[first + texel_x]
    return found == 0


@subkernel
def plane_slope(shadow_map: Any, normal: Vector) -> float:
    """The rise of a plane per metre along both axes of the map together."""
    x_axis, y_axis = row(shadow_map.axes, 0), row(shadow_map.axes, 1)
    rise = abs(cross(y_axis, normal)[2]) + abs(cross(normal, x_axis)[2])
    return rise / (abs(dot(normal, cross(x_axis, y_axis))) * shadow_map.texel_m + 1e-6)


@subkernel
def box_occlusion(shadow: Any, point_m: Vector, across_m: Vector, down_m: Vector, softness_m: float) -> Simd:
    """How much of a pixel, with sides ``across_m`` and ``down_m`` on the ground, lies in a moving box's shadow."""
    offset_m = subtract(point_m, vector(shadow.centre_m))
    # The slabs run on without end, so the shadow is kept below the box, and off any ground far beneath its own.
    below_box = saturate(offset_m[2] * (-20.0 / shadow.scale))
    result = below_box * saturate((point_m[2] - (shadow.spot_m[2] - 2.5 * shadow.scale)) * (1 / shadow.scale))
    for slab in range(3):
        normal, half_m = row(shadow.slab_normals, slab), shadow.slab_half_m[slab]
        per_m = 1.0 / (abs(dot(normal, across_m)) + abs(dot(normal, down_m)) + softness_m)
        # This is a box filter across the slab. The second term dims a slab that is narrower than the filter.
        result *= min(saturate((half_m - abs(dot(normal, offset_m))) * per_m + 0.5), per_m * (2 * half_m))
    return result


@subkernel
def capsule_occlusion(shadow: Any, point_m: Vector, normal: Vector) -> Simd:
    """The share of even, ambient light that a moving capsule hides from a point of a surface.

    It is the form factor of the capsule's nearest ball, cosine * (radius / distance) ** 2, faded to 0 at its reach.
    """
    to_centre_m, half_m = subtract(vector(shadow.centre_m), point_m), vector(shadow.capsule_half_m)
    along = min(max(dot(to_centre_m, half_m) * (-1 / dot(half_m, half_m)), -1.0), 1.0)
    to_ball_m = add_scaled(to_centre_m, half_m, along)
    radii_squared = max(dot(to_ball_m, to_ball_m) * (1 / shadow.capsule_radius_m**2), 1.0)
    # A ball that is partly under the surface's horizon still hides something, so the cosine is kept above 0.
    height = max(dot(to_ball_m, normal) * (1 / shadow.capsule_radius_m), -1.0)
    height = max(height, 0.5 + 0.5 * height)
    return saturate(height / (radii_squared * sqrt(radii_squared))) * saturate(1.0 - radii_squared * CAPSULE_REACH**-2)
