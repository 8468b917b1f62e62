"""Make the look-ups of ``shading/look_ups.py`` for a batch of one face's points, one kind after another."""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, load_wide, store
from simgen.compute.simd import WIDE, WIDTH, Simd, floats, mask_bits, reduce_max, where
from simgen.render.cpu.taps import ROW, add_occlusion, add_texture, new_taps, put_shadow_tap, put_tap
from simgen.render.raster.intersection import Hit, texture_coordinates, world_point
from simgen.render.raster.records import GRAIN_TEXTURE, GROUND, NO_TEXTURE, SceneBuffers, record
from simgen.render.raster.textures import anisotropic_taps
from simgen.render.raster.vectors import Vector, scaled, subtract
from simgen.render.shading.look_ups import (
    SKY_MAP,
    SUN_MAP,
    Footprint,
    LookUps,
    footprint_of,
    grain_taps,
    sky_reading,
    sky_tap,
    sun_reading,
    sun_tap,
)
from simgen.render.shading.shadows import is_in_the_open

POINTS = record(
    # The cameras' places in the rig, and the x and y of their rays.
    eyes_m=(2, ROW),
    rays=(2, ROW),
    # The fields of ``Hit``, ``Footprint`` and ``LookUps``.
    depth_m=ROW,
    offset_m=(3, ROW),
    across_m=(3, ROW),
    down_m=(3, ROW),
    footprint_m=ROW,
    reach_m=(3, ROW),
    world_m=(3, ROW),
    specks=ROW,
    coarse_grain=(2, ROW),
    rgba=(4, ROW),
    sun_hidden=ROW,
    sky_hidden=ROW,
    # Red, green, blue and the amplitude of flicker.
    light=(4, ROW),
)
"""A batch. A *point* is where one pixel of one view sees the face, and each row has a value for every point."""


@subkernel
def store_rows(rows: np.ndarray, at: int, values: tuple[Simd, ...]) -> None:
    for row, each in enumerate(values):
        store(rows, row * ROW + at, each)


@subkernel
def _vector(rows: np.ndarray, at: int) -> Vector:
    return load(rows, at), load(rows, ROW + at), load(rows, 2 * ROW + at)


@subkernel
def _wide_vector(rows: np.ndarray, at: int) -> Vector:
    return load_wide(rows, at), load_wide(rows, ROW + at), load_wide(rows, 2 * ROW + at)


@subkernel
def _hit(points: Any, at: int) -> Hit:
    offset_m, across_m, down_m = _vector(points.offset_m, at), _vector(points.across_m, at), _vector(points.down_m, at)
    return Hit(load(points.depth_m, at), offset_m, across_m, down_m)


@subkernel
def wide_hit(points: Any, at: int) -> Hit:
    across_m, down_m = _wide_vector(points.across_m, at), _wide_vector(points.down_m, at)
    return Hit(load_wide(points.depth_m, at), _wide_vector(points.offset_m, at), across_m, down_m)


@subkernel
def wide_look_ups(points: Any, at: int) -> LookUps:
    stains, warmth = load_wide(points.coarse_grain, at), load_wide(points.coarse_grain, ROW + at)
    rgba = (*_wide_vector(points.rgba, at), load_wide(points.rgba, 3 * ROW + at))
    sun_hidden, sky_hidden = load_wide(points.sun_hidden, at), load_wide(points.sky_hidden, at)
    return LookUps(load_wide(points.specks, at), stains, warmth, rgba, sun_hidden, sky_hidden)


@subkernel
def store_hit(points: Any, at: int, hit: Hit) -> None:
    store(points.depth_m, at, hit.depth_m)
    store_rows(points.offset_m, at, hit.offset_m)
    store_rows(points.across_m, at, hit.across_m)
    store_rows(points.down_m, at, hit.down_m)


@subkernel
def _prepare(face: Any, pose: np.ndarray, points: Any, vectors: int) -> None:
    """Work out what several look-ups need, and clear their results."""
    zero = floats(0.0)
    for at in range(0, vectors * WIDTH, WIDTH):
        footprint = footprint_of(_hit(points, at))
        store(points.footprint_m, at, footprint.size_m)
        store_rows(points.reach_m, at, footprint.reach_m)
        store_rows(points.world_m, at, world_point(pose, face, _hit(points, at)))
        store(points.specks, at, zero)
        store_rows(points.coarse_grain, at, (zero, zero))
        store_rows(points.rgba, at, (zero, zero, zero, zero))
        store(points.sun_hidden, at, zero)
        store(points.sky_hidden, at, zero)


@subkernel
def _read_grain(scene: SceneBuffers, face: Any, points: Any, vectors: int, taps: Any) -> None:
    noise = scene.textures[GRAIN_TEXTURE]
    for at in range(0, vectors * WIDTH, WIDTH):
        fine = grain_taps(scene, face, _hit(points, at), load(points.footprint_m, at))[0]
        put_tap(taps, at >> 3, at, noise, fine, floats(1.0))
    add_texture(taps, vectors, scene.texels, noise, (0, 1), points.specks)
    if len(scene.room) == 0:
        for at in range(0, vectors * WIDTH, WIDTH):
            coarse = grain_taps(scene, face, _hit(points, at), load(points.footprint_m, at))[1]
            put_tap(taps, at >> 3, at, noise, coarse, floats(1.0))
        add_texture(taps, vectors, scene.texels, noise, (1, 3), points.coarse_grain)


@subkernel
def _read_texture(scene: SceneBuffers, face: Any, texture: Any, points: Any, vectors: int, taps: Any) -> None:
    count = 0
    for at in range(0, vectors * WIDTH, WIDTH):
        uv, across, down = texture_coordinates(face, _hit(points, at))
        one, other, differ = anisotropic_taps(texture, uv, across, down)
        weight = where(differ, floats(0.5), 1.0)
        put_tap(taps, count, at, texture, one, weight)
        put_tap(taps, count + 1, at, texture, other, 1.0 - weight)
        count += 1 + (mask_bits(differ) != 0)
    add_texture(taps, count, scene.texels, texture, (0, 4), points.rgba)


@subkernel
def _bounds(points: Any, vectors: int) -> tuple[Vector, Vector, float]:
    """The centre and half the size of the points' bounding box in the world, and their largest footprint."""
    low = high = _vector(points.world_m, 0)
    largest = floats(0.0)
    for at in range(0, vectors * WIDTH, WIDTH):
        (x, y, z), largest = _vector(points.world_m, at), max(load(points.footprint_m, at), largest)
        low = min(x, low[0]), min(y, low[1]), min(z, low[2])
        high = max(x, high[0]), max(y, high[1]), max(z, high[2])
    highest = reduce_max(high[0]), reduce_max(high[1]), reduce_max(high[2])
    half_m = scaled(subtract(highest, (-reduce_max(-low[0]), -reduce_max(-low[1]), -reduce_max(-low[2]))), 0.5)
    return subtract(highest, half_m), half_m, reduce_max(largest)


@subkernel
def _read_shadows(
    scene: SceneBuffers, face: Any, pose: np.ndarray, side: float, points: Any, vectors: int, taps: Any
) -> None:
    texels, sun_map, sky_map = scene.shadow_texels, scene.shadow_maps[SUN_MAP], scene.shadow_maps[SKY_MAP]
    sees_sun = sees_sky = False
    # Most level ground has nothing over it, which one test can show for the whole batch.
    if face.body == 0 and face.surface & GROUND and face.normal[2] > 0.96 and len(scene.room) == 0:
        centre_m, half_m, footprint_m = _bounds(points, vectors)
        sees_sun = is_in_the_open(texels, sun_map, centre_m, half_m, footprint_m)
        sees_sky = is_in_the_open(texels, sky_map, centre_m, half_m, footprint_m)
    count, how = sun_reading(scene, face, pose, side)
    if count and not sees_sun:
        for number in range(count):
            for at in range(0, vectors * WIDTH, WIDTH):
                footprint = Footprint(load(points.footprint_m, at), _vector(points.reach_m, at))
                tap = sun_tap(scene, face, how, _vector(points.world_m, at), footprint, number, count)
                put_shadow_tap(taps, number * vectors + (at >> 3), at, tap, 1 / count)
        add_occlusion(taps, count * vectors, texels, sun_map, how, points.sun_hidden)
    reads_sky, how, normal = sky_reading(scene, face, pose, side)
    if reads_sky and not sees_sky:
        for at in range(0, vectors * WIDTH, WIDTH):
            tap = sky_tap(scene, how, normal, _vector(points.world_m, at), load(points.footprint_m, at))
            put_shadow_tap(taps, at >> 3, at, tap, 1.0)
        add_occlusion(taps, vectors, texels, sky_map, how, points.sky_hidden)


@subkernel
def look_up(scene: SceneBuffers, face: Any, pose: np.ndarray, side: float, points: Any, count: int) -> None:
    """Fill in the look-ups of the first ``count`` of the ``POINTS``, for which ``store_hit`` has been called."""
    material, taps, vectors = scene.materials[face.material], new_taps(), (count + WIDTH - 1) >> 3
    _prepare(face, pose, points, -(-count // WIDE) * (WIDE // WIDTH))
    if material.grain > 0:
        _read_grain(scene, face, points, vectors, taps)
    if material.texture != NO_TEXTURE:
        _read_texture(scene, face, scene.textures[material.texture], points, vectors, taps)
    _read_shadows(scene, face, pose, side, points, vectors, taps)
