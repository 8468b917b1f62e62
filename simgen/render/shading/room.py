"""The light that arrives at a point indoors, read from the volumes that ``baking`` fills, and what gloss reflects."""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import gather_2x2
from simgen.compute.simd import Simd, floor, full_like, mask_bits, sqrt, to_int, where
from simgen.luminance import LINEAR_WEIGHTS
from simgen.render.raster.intersection import Hit, world_point
from simgen.render.raster.records import (
    FOLIAGE,
    LIGHT_VOLUME,
    MAX_REFLECTED_LIGHT,
    MAX_ROOM_LIGHT,
    REFLECTION_RADIUS,
    SHADOW_VOLUME,
    FrameData,
    SceneBuffers,
)
from simgen.render.raster.textures import bilinear_weights, trilinear, weighted_channel
from simgen.render.raster.vectors import Vector, add_scaled, dot, lerp, row, saturate, scaled, subtract, vector
from simgen.render.shading.shadows import capsule_occlusion

OUTSIDE_CELLS = 4.0
"""The room's light reaches this many cells beyond its box, into recesses. Daylight takes over within as many more."""
MOVING_SHADOW_AT_MOST = 0.8
MEAN_REFLECTION = 0.3
"""The even light that stands for the room in weak gloss, and straight below, where its texture has a seam."""
WEAK_GLOSS = 0.25


@subkernel
def _grid_position(room: Any, volume: int, point_m: Vector) -> Vector:
    """A world point in a volume's own coordinates, in which its points lie at whole numbers."""
    offset_m, per_m = subtract(point_m, row(room.origin_m, volume)), row(room.points_per_m, volume)
    return offset_m[0] * per_m[0], offset_m[1] * per_m[1], offset_m[2] * per_m[2]


@subkernel
def _cell(room: Any, volume: int, position: Vector) -> tuple[Simd, Vector]:
    """The first texel of the volume's cell that is nearest to a grid position, and the position within that cell."""
    counts = row(room.counts, volume)
    x, y = min(max(position[0], 0.0), counts[0] - 1.001), min(max(position[1], 0.0), counts[1] - 1.001)
    z = min(max(position[2], 0.0), counts[2] - 1.001)
    left, front, bottom = floor(x), floor(y), floor(z)
    index = to_int((bottom * counts[1] + front) * counts[0] + left) + room.starts[volume]
    return index, (x - left, y - front, z - bottom)


@subkernel
def _clearance(normal: Vector) -> Simd:
    """How many cells out from a surface to read a volume, so that the eight points around lie on its own side.

    One is enough along an axis. A slanted surface is a staircase in the grid, and any nearer it would show stripes.
    """
    return (abs(normal[0]) + abs(normal[1]) + abs(normal[2])) * 1.5 - 0.5


@subkernel
def _baked_light(texels: np.ndarray, room: Any, position: Vector, normal: Vector) -> Vector:
    """The RGB light of the light volume on a surface at a grid position."""
    x, y, z = add_scaled(position, normal, _clearance(normal))
    index, within = _cell(room, LIGHT_VOLUME, (x, y, z + (1.0 - max(normal[2], 0.0)) * room.lift))
    counts = row(room.counts, LIGHT_VOLUME)
    pitch, layer_size, size = int(counts[0]), int(counts[0] * counts[1]), counts[0] * counts[1] * counts[2]
    zero = full_like(x, 0.0)
    light = zero, zero, zero
    for axis in range(3):
        share = max(normal[axis] * normal[axis] * 1.001 - 0.001, 0.0)
        # Walls, floors and table tops face along one axis, and so need only one of the three look-ups.
        if mask_bits(share > 0.0):
            first = index + to_int(where(normal[axis] < 0.0, zero + size, 0.0)) + 2 * axis * int(size)
            red = green = blue = zero
            for layer in range(2):
                corners = gather_2x2(texels, first + layer * layer_size, pitch)
                weights = bilinear_weights(within[0], within[1], within[2] if layer else 1.0 - within[2])
                red += weighted_channel(corners, weights, 0x3FF)
                green += weighted_channel(corners, weights, 0x3FF << 10)
                blue += weighted_channel(corners, weights, 0x3FF << 20)
            squared = red * red, green * green * 2.0**-20, blue * blue * 2.0**-40
            light = add_scaled(light, squared, share * (MAX_ROOM_LIGHT / 0x3FF**2))
    return light


@subkernel
def _contact_visibility(texels: np.ndarray, room: Any, point_m: Vector, normal: Vector, footprint_m: Simd) -> Simd:
    """The share of the light that the shadow volume leaves to a surface."""
    x, y, z = _grid_position(room, SHADOW_VOLUME, point_m)
    # A surface is spread sideways over two cells of this volume, so it must look further out that way.
    index, within = _cell(
        room, SHADOW_VOLUME, (x + normal[0] * 2.5, y + normal[1] * 2.5, z + normal[2] * _clearance(normal))
    )
    a, b, c, d = gather_2x2(texels, index, int(room.counts[SHADOW_VOLUME, 0]))
    any_bits = a | b | c | d
    if not mask_bits((any_bits | any_bits >> 16) & 0xFFFF > 0):
        return full_like(x, 1.0)
    lower = bilinear_weights(within[0], within[1], 1.0 - within[2])
    upper, above = bilinear_weights(within[0], within[1], within[2]), (a >> 16, b >> 16, c >> 16, d >> 16)
    key = (weighted_channel((a, b, c, d), lower, 0xFF) + weighted_channel(above, upper, 0xFF)) * (1 / 0xFF)
    ambient = (weighted_channel((a, b, c, d), lower, 0xFF00) + weighted_channel(above, upper, 0xFF00)) * (1 / 0xFF00)
    # Both shadows vanish as the surface turns from their light, where it would shadow itself in stripes.
    key *= saturate(dot(normal, vector(room.key_direction)) * 2.0 - 0.2)
    ambient *= max(normal[2], 0.0) * normal[2]
    # The volume has no mip maps, so its shadows fade out before a pixel is large enough for them to alias.
    resolved = saturate(1.5 - footprint_m * (0.25 * room.points_per_m[SHADOW_VOLUME, 0]))
    return 1.0 - (key * room.shadow_shares[0] + ambient * room.shadow_shares[1]) * resolved


@subkernel
def _moving_visibility(frame: FrameData, nearby: np.ndarray, point_m: Vector, normal: Vector) -> Simd:
    """The share of the light that moving bodies leave to a surface."""
    visible = full_like(point_m[0], 1.0)
    for index in range(len(nearby)):
        shadow = frame.shadows[nearby[index]]
        offset_m = subtract(point_m, vector(shadow.centre_m))
        if mask_bits(dot(offset_m, offset_m) < shadow.radius_m**2):
            visible *= 1.0 - capsule_occlusion(shadow, point_m, normal) * MOVING_SHADOW_AT_MOST
    return visible


@subkernel
def _outside_share(room: Any, point_m: Vector) -> Simd:
    """How far daylight has taken over from the room's light."""
    x, y, z = subtract(point_m, vector(room.centre_m))
    beyond_m = max(max(abs(x) - room.half_m[0], abs(y) - room.half_m[1]), abs(z) - room.half_m[2])
    return saturate(beyond_m * (room.points_per_m[LIGHT_VOLUME, 0] * (1 / OUTSIDE_CELLS)) - 1.0)


@subkernel
def room_flicker(scene: SceneBuffers, point_m: Vector, normal: Vector) -> Simd:
    """The depth of the flicker in the light of a room's lamps on a surface."""
    room = scene.room[0]
    position = add_scaled(_grid_position(room, LIGHT_VOLUME, point_m), normal, _clearance(normal))
    (index, within), counts = _cell(room, LIGHT_VOLUME, position), row(room.counts, LIGHT_VOLUME)
    layer_size, depth = int(counts[0] * counts[1]), full_like(point_m[0], 0.0)
    for layer in range(2):
        corners = gather_2x2(scene.room_texels, index + (6 * int(counts[2]) + layer) * layer_size, int(counts[0]))
        weights = bilinear_weights(within[0], within[1], within[2] if layer else 1.0 - within[2])
        depth += weighted_channel(corners, weights, 0x3FF)
    return depth * (1 / 0x3FF) * (1.0 - _outside_share(room, point_m))


@subkernel
def incoming_room_light(
    scene: SceneBuffers,
    frame: FrameData,
    face: Any,
    hit: Hit,
    normal: Vector,
    footprint_m: Simd,
    sun_hidden: Simd,
    nearby: np.ndarray,
) -> tuple[Vector, Simd, Simd]:
    """As ``lighting.incoming_light``, for a scene with a room. ``footprint_m`` is a pixel's size on the face."""
    light, room, pose = scene.light[0], scene.room[0], frame.bodies[face.body].world_from_body
    point_m = world_point(pose, face, hit)
    if face.surface & FOLIAGE:
        # Light passes through leaves, so both sides are lit mostly from above.
        normal = normal[0], normal[1], abs(normal[2]) + 0.6
        normal = scaled(normal, 1.0 / sqrt(dot(normal, normal)))
    incoming = _baked_light(scene.room_texels, room, _grid_position(room, LIGHT_VOLUME, point_m), normal)
    incoming = scaled(incoming, _contact_visibility(scene.room_texels, room, point_m, normal, footprint_m))

    outside = _outside_share(room, point_m)
    if mask_bits(outside > 0.0):
        ambient = lerp(vector(light.bounce_rgb), vector(light.sky_rgb), normal[2] * 0.5 + 0.5)
        incoming = lerp(incoming, ambient, outside)

    sun = max(dot(normal, vector(light.sun_direction)), 0.0)
    if room.has_sun:
        sun *= 1.0 - sun_hidden
        incoming = add_scaled(incoming, vector(light.sun_rgb), sun)
    incoming = scaled(incoming, _moving_visibility(frame, nearby, point_m, normal))
    # A surface that gets little light sees little of the room's lamps, so it also reflects less of them.
    return incoming, sun, min(dot(incoming, LINEAR_WEIGHTS) * 1.3, 1.0)


@subkernel
def _steps_to_wall(start: Simd, step: Simd) -> Simd:
    """How many steps it takes from ``start`` to reach -1 or 1."""
    return (1.0 - where(step < 0.0, -start, start)) / (abs(step) + 1e-9)


@subkernel
def reflected_room(scene: SceneBuffers, point_m: Vector, direction: Vector, blur: Simd, gloss: Simd) -> Vector:
    """What a mirror at a point shows along ``direction``: the room's box, with its lamps and windows but empty.

    ``blur`` is the spread of directions within a pixel, in radians.
    """
    room, mean = scene.room[0], full_like(blur, MEAN_REFLECTION)
    if not mask_bits(gloss > WEAK_GLOSS):
        return mean, mean, mean
    texture, per_m = scene.textures[room.reflections], (1 / room.half_m[0], 1 / room.half_m[1], 1 / room.half_m[2])
    # The ray is followed in coordinates in which the box runs from -1 to 1.
    x, y, z = subtract(point_m, vector(room.centre_m))
    x, y, z = min(max(x * per_m[0], -1.0), 1.0), min(max(y * per_m[1], -1.0), 1.0), min(max(z * per_m[2], -1.0), 1.0)
    step = direction[0] * per_m[0], direction[1] * per_m[1], direction[2] * per_m[2]
    steps = min(min(_steps_to_wall(x, step[0]), _steps_to_wall(y, step[1])), _steps_to_wall(z, step[2]))
    end = add_scaled((x, y, z), step, steps)
    x, y, z = scaled(end, 1.0 / sqrt(dot(end, end)))
    scale = REFLECTION_RADIUS / sqrt(2.0 + 2.0 * max(z, -0.9))
    size = blur * (0.3 * texture.width) + 1.0
    red, green, blue, _ = trilinear(scene.texels, texture, x * scale + 0.5, y * scale + 0.5, size)
    colour = scaled((red * red, green * green, blue * blue), np.float32(MAX_REFLECTED_LIGHT))
    return lerp((mean, mean, mean), colour, saturate(z * 5.0 + 4.5) * saturate((gloss - WEAK_GLOSS) * 12.0))
