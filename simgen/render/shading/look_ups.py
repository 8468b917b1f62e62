"""Where a point of a face reads the grain, its texture and the shadow maps. This is most of the work of shading.

No look-up depends on another's result. A GPU thread makes its own point's in turn, in ``look_up``. A CPU is twice as
quick if it makes each kind for many points at once, which ``cpu/look_ups.py`` does with the same taps.
"""

from typing import Any, NamedTuple

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, full_like
from simgen.render.raster.intersection import Hit, texture_coordinates, world_point
from simgen.render.raster.records import FOLIAGE, GRAIN_TEXTURE, GROUND, NO_TEXTURE, SceneBuffers
from simgen.render.raster.textures import Tap, anisotropic, trilinear, two_taps
from simgen.render.raster.vectors import Vector, add_scaled, dot, rotated, row, scaled, vector
from simgen.render.shading.shadows import ShadowFilter, ShadowTap, occlusion, plane_slope, shadow_tap

FINE_GRAIN_TILE_M = 7.3
COARSE_GRAIN_TILE_M = 131.0
"""The grain is one noise texture at two scales, whose odd ratio keeps their repeats from lining up."""
ROOM_GRAIN_TILE_M = 0.9
"""Indoors the grain has one, finer scale."""
MAX_SLOPE = 6.0
"""Limits the shadow bias of surfaces that the sun only grazes."""
SUN_MAP, SKY_MAP = 0, 1


class LookUps(NamedTuple):
    """All in 0..1. What a face does not read is 0."""

    specks: Simd
    """The fine grain. ``stains`` and ``warmth`` are the coarse one."""
    stains: Simd
    warmth: Simd
    rgba: tuple[Simd, Simd, Simd, Simd]
    sun_hidden: Simd
    """By the static mesh."""
    sky_hidden: Simd


class Footprint(NamedTuple):
    """The two round taps that cover a pixel on a face."""

    size_m: Simd
    reach_m: Vector
    """From the pixel's centre to one of them."""


@subkernel
def footprint_of(hit: Hit) -> Footprint:
    size_m, go_across, go_down = two_taps(hit.across_m, hit.down_m)
    return Footprint(size_m, add_scaled(scaled(hit.across_m, go_across), hit.down_m, go_down))


@subkernel
def grain_taps(scene: SceneBuffers, face: Any, hit: Hit, footprint_m: Simd) -> tuple[Tap, Tap]:
    """The taps of the fine grain, and of the coarse one, which is rotated too."""
    x_axis, y_axis, centre_m = row(face.grain_axes, 0), row(face.grain_axes, 1), vector(face.centre_m)
    x, y = dot(x_axis, hit.offset_m) + dot(x_axis, centre_m), dot(y_axis, hit.offset_m) + dot(y_axis, centre_m)
    fine, coarse = 1 / ROOM_GRAIN_TILE_M if len(scene.room) else 1 / FINE_GRAIN_TILE_M, 1 / COARSE_GRAIN_TILE_M
    size = footprint_m * 1.3 * scene.textures[GRAIN_TEXTURE].width
    return Tap(x * fine, y * fine, size * fine), Tap(
        (x * 0.8 + y * 0.6) * coarse, (y * 0.8 - x * 0.6) * coarse, size * coarse
    )


@subkernel
def _is_crown(scene: SceneBuffers, face: Any) -> bool:
    """Whether a face is part of a tree's crown outdoors, which shades itself only softly."""
    return face.surface & FOLIAGE != 0 and len(scene.room) == 0


@subkernel
def sun_reading(scene: SceneBuffers, face: Any, pose: np.ndarray, side: float) -> tuple[int, ShadowFilter]:
    """Return how many taps a face takes of the sun's map, and how. ``side`` is -1 where it is seen from behind."""
    light = scene.light[0]
    if _is_crown(scene, face):
        return 1, ShadowFilter(1.0, 1.6)
    how = ShadowFilter(min(plane_slope(scene.shadow_maps[SUN_MAP], rotated(pose, vector(face.normal))), MAX_SLOPE), 0.1)
    facing = dot(rotated(pose, vector(face.smooth_normal)), vector(light.sun_direction)) * side + face.normal_spread
    is_up = (
        scene.room[0].has_sun != 0 if len(scene.room) else light.sun_rgb[0] + light.sun_rgb[1] + light.sun_rgb[2] > 0
    )
    if not is_up or not (facing > 0 or face.surface & FOLIAGE):
        return 0, how
    # The ground is mostly seen at grazing angles, where one round tap would blur its shadows too much.
    return 2 if face.surface & GROUND and len(scene.room) == 0 else 1, how


@subkernel
def sun_tap(
    scene: SceneBuffers, face: Any, how: ShadowFilter, point_m: Vector, footprint: Footprint, tap: int, taps: int
) -> ShadowTap:
    sun_map, is_crown = scene.shadow_maps[SUN_MAP], _is_crown(scene, face)
    size_m = max(footprint.size_m * (1.0 if is_crown or taps == 2 else 1.4), 0.3 * sun_map.scale * is_crown)
    return shadow_tap(sun_map, how, add_scaled(point_m, footprint.reach_m, np.float32(2 * tap - taps + 1)), size_m)


@subkernel
def sky_reading(scene: SceneBuffers, face: Any, pose: np.ndarray, side: float) -> tuple[bool, ShadowFilter, Vector]:
    """Return whether a face reads the sky's map, how, and the normal of the side that is seen."""
    normal = scaled(rotated(pose, vector(face.normal)), np.float32(side))
    return len(scene.room) == 0 and not face.surface & FOLIAGE, ShadowFilter(1.0 - abs(normal[2]) ** 8, 0.3), normal


@subkernel
def sky_tap(scene: SceneBuffers, how: ShadowFilter, normal: Vector, point_m: Vector, footprint_m: Simd) -> ShadowTap:
    sky_map = scene.shadow_maps[SKY_MAP]
    size_m = max(footprint_m * 1.4, sky_map.texel_m * 1.25)
    # For a wall, the sky's map is read a little way out from it, or the building's own roof would hide the sky.
    outside_m = point_m[0] + size_m * 1.5 * normal[0], point_m[1] + size_m * 1.5 * normal[1], point_m[2]
    return shadow_tap(sky_map, how, outside_m, size_m)


@subkernel
def look_up(scene: SceneBuffers, face: Any, pose: np.ndarray, hit: Hit, footprint: Footprint, side: float) -> LookUps:
    """Make all of some points' look-ups. ``pose`` takes the face's body to the world."""
    material, point_m = scene.materials[face.material], world_point(pose, face, hit)
    specks = stains = warmth = sun_hidden = sky_hidden = zero = full_like(hit.depth_m, 0.0)
    rgba = zero, zero, zero, zero
    if material.grain > 0:
        noise, (fine, coarse) = scene.textures[GRAIN_TEXTURE], grain_taps(scene, face, hit, footprint.size_m)
        specks = trilinear(scene.texels, noise, fine.u, fine.v, fine.footprint_texels)[0]
        if len(scene.room) == 0:
            _, stains, warmth, _ = trilinear(scene.texels, noise, coarse.u, coarse.v, coarse.footprint_texels)
    if material.texture != NO_TEXTURE:
        uv, across, down = texture_coordinates(face, hit)
        rgba = anisotropic(scene.texels, scene.textures[material.texture], uv, across, down)
    taps, how = sun_reading(scene, face, pose, side)
    for number in range(taps):
        tap = sun_tap(scene, face, how, point_m, footprint, number, taps)
        sun_hidden += occlusion(scene.shadow_texels, scene.shadow_maps[SUN_MAP], how, tap) * (1 / taps)
    reads_sky, how, normal = sky_reading(scene, face, pose, side)
    if reads_sky:
        tap = sky_tap(scene, how, normal, point_m, footprint.size_m)
        sky_hidden = occlusion(scene.shadow_texels, scene.shadow_maps[SKY_MAP], how, tap)
    return LookUps(specks, stains, warmth, rgba, sun_hidden, sky_hidden)
