"""The colour of points on one face."""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, full_like, mask_bits, sqrt
from simgen.render.culling import AMBIENT_SOFTNESS_M
from simgen.render.maths import Vector, along, blend, dot, moved, row, saturate, scaled, turned, vector
from simgen.render.records import CUTOUT, FOLIAGE, GRAIN_TEXTURE, GROUND, NO_TEXTURE, Moment, Scene
from simgen.render.shadows import box_cover, cover, plane_slope
from simgen.render.sky import fogged, mirrored
from simgen.render.surface import Hit, texture_place
from simgen.render.textures import anisotropic, trilinear, two_taps

FINE_GRAIN_TILE_M = 7.3
COARSE_GRAIN_TILE_M = 131.0
SKY_HIDDEN_AT_MOST = 0.68
"""Under a roof, the rest of the sky's light still arrives from the sides."""
MAX_SLOPE = 6.0


@subkernel
def _albedo(scene: Scene, face: Any, hit: Hit, footprint_m: Simd) -> tuple[Vector, Simd]:
    """Linear albedo, and the share of the surface that is glass."""
    material = scene.materials[face.material]
    zero = full_like(footprint_m, 0.0)
    tint, glass = along((zero, zero, zero), vector(material.tint), zero + 1.0), zero
    if material.grain > 0:
        noise = scene.textures[GRAIN_TEXTURE]
        x_axis, y_axis, centre_m = row(face.grain_axes, 0), row(face.grain_axes, 1), vector(face.centre_m)
        x, y = dot(x_axis, hit.offset_m) + dot(x_axis, centre_m), dot(y_axis, hit.offset_m) + dot(y_axis, centre_m)
        fine, coarse, size = 1 / FINE_GRAIN_TILE_M, 1 / COARSE_GRAIN_TILE_M, footprint_m * noise.width
        specks = trilinear(scene.texels, noise, x * fine, y * fine, size * fine)[0]
        u, v = (x * 0.8 + y * 0.6) * coarse, (y * 0.8 - x * 0.6) * coarse
        _, stains, warmth, _ = trilinear(scene.texels, noise, u, v, size * coarse)
        factor = max(1.0 + (specks + stains - 1.0) * (2.2 * material.grain), 0.2)
        warmth = (warmth - 0.5) * (0.3 * material.grain)
        tint = tint[0] * (factor + factor * warmth), tint[1] * factor, tint[2] * (factor - factor * warmth)
    if material.texture != NO_TEXTURE:
        uv, across, down = texture_place(face, hit)
        red, green, blue, alpha = anisotropic(scene.texels, scene.textures[material.texture], uv, across, down)
        if not face.surface & CUTOUT:
            glass = 1.0 - alpha
            tint = blend(tint, (1.0, 1.0, 1.0), glass)
        tint = tint[0] * red * red, tint[1] * green * green, tint[2] * blue * blue
    return tint, glass


@subkernel
def _shading_normal(face: Any, hit: Hit, footprint_m: Simd) -> tuple[Vector, Simd]:
    """The unit normal in the body's axes, and how far it turns within a pixel."""
    zero = full_like(footprint_m, 0.0)
    if face.normal_reach == 0:
        return along((zero, zero, zero), vector(face.smooth_normal), zero + 1.0), zero
    stray = turned(face.normal_per_m, hit.offset_m)
    normal = along(vector(face.smooth_normal), stray, min(face.normal_reach / sqrt(dot(stray, stray)), 1.0))
    bend = min(footprint_m * (face.normal_reach / face.radius_m), 1.0)
    return scaled(normal, 1.0 / sqrt(dot(normal, normal) + 1e-9)), bend


@subkernel
def _static_light(
    scene: Scene, surface: int, flat: Vector, point_m: Vector, long_side_m: Vector, footprint_m: Simd, lit: bool
) -> tuple[Simd, Simd]:
    """The shares of the sun's and the sky's light that the town lets through."""
    sun_map, sky_map, texels = scene.shadow_maps[0], scene.shadow_maps[1], scene.shadow_texels
    sun = full_like(footprint_m, 0.0)
    if surface & FOLIAGE:
        sun = 1.0 - 0.85 * cover(texels, sun_map, point_m, max(footprint_m, 0.3), 1.0, 1.6)
        return sun, sun * 0.3 + 0.7
    if lit:
        slope = min(plane_slope(sun_map, flat), MAX_SLOPE)
        taps = 2 if surface & GROUND else 1
        size_m = footprint_m * (1.0 if taps == 2 else 1.4)
        for tap in range(taps):
            place_m = along(point_m, long_side_m, np.float32(2 * tap - taps + 1))
            sun += (1.0 - cover(texels, sun_map, place_m, size_m, slope, 0.1)) * (1 / taps)
    # A wall looks up from a little way out, or its own roof would cover it.
    size_m = max(footprint_m * 1.4, sky_map.texel_m * 1.25)
    outside_m = along(point_m, (flat[0], flat[1], flat[2] * np.float32(0)), size_m * 1.5)
    return sun, 1.0 - SKY_HIDDEN_AT_MOST * cover(texels, sky_map, outside_m, size_m, 1.0 - abs(flat[2]) ** 8, 0.3)


@subkernel
def _moving_light(moment: Moment, nearby: np.ndarray, point_m: Vector, hit: Hit) -> tuple[Simd, Simd]:
    """The shares of the sun's and the sky's light that vehicles and people let through to the ground."""
    sun = sky = full_like(hit.depth_m, 1.0)
    for index in range(len(nearby)):
        shadow = moment.shadows[nearby[index]]
        x, y = point_m[0] - shadow.spot_m[0], point_m[1] - shadow.spot_m[1]
        if mask_bits(x * x + y * y < shadow.radius_m**2):
            softness_m = AMBIENT_SOFTNESS_M if shadow.ambient else 0.06
            hidden = box_cover(shadow, point_m, hit.across_m, hit.down_m, softness_m)
            hidden *= saturate((shadow.radius_m**2 - x * x - y * y) * (1 / shadow.radius_m))
            if shadow.ambient:
                sky *= 1.0 - hidden * SKY_HIDDEN_AT_MOST
            else:
                sun *= 1.0 - hidden
    return sun, sky


@subkernel
def shade(scene: Scene, moment: Moment, face: Any, hit: Hit, rays: Vector, side: float, nearby: np.ndarray) -> Vector:
    """Linear colour. ``rays`` are in the rig's axes, and ``side`` is -1 where the face is seen from behind.

    ``nearby`` lists the moving shadows that may fall on the face.
    """
    light, material, pose = scene.light[0], scene.materials[face.material], moment.bodies[face.body].world_from_body
    towards_sun = vector(light.sun)
    footprint_m, go_across, go_down = two_taps(hit.across_m, hit.down_m)
    albedo, glass = _albedo(scene, face, hit, footprint_m * 1.3)
    normal, bend = _shading_normal(face, hit, footprint_m)
    normal = scaled(turned(pose, normal), 1.0 if face.surface & FOLIAGE else side)
    facing_sun = dot(normal, towards_sun)
    direct = saturate(facing_sun * 0.6 + 0.4) * 0.85 + 0.15 if face.surface & FOLIAGE else max(facing_sun, 0.0)

    point_m = moved(pose, along(vector(face.centre_m), hit.offset_m, np.float32(1)))
    flat = scaled(turned(pose, vector(face.normal)), np.float32(side))
    long_side_m = along(scaled(hit.across_m, go_across), hit.down_m, go_down)
    sun, sky = _static_light(scene, face.surface, flat, point_m, long_side_m, footprint_m, mask_bits(direct > 0.0) != 0)
    sun_past_traffic, sky_past_traffic = _moving_light(moment, nearby, point_m, hit)
    sun, sky = sun * sun_past_traffic, sky * sky_past_traffic

    # Walls that face away from the sun are lit by the sunny side of the street.
    sky_share = normal[2] * 0.5 + 0.5
    ambient = blend(vector(light.bounce_rgb), vector(light.sky_rgb), sky_share)
    ambient = along(ambient, vector(light.sun_rgb), saturate(0.3 - facing_sun) * (1.0 - sky_share) * 0.12)
    incoming = along(scaled(ambient, sky), vector(light.sun_rgb), direct * sun)
    colour = (
        albedo[0] * (incoming[0] + material.glow),
        albedo[1] * (incoming[1] + material.glow),
        albedo[2] * (incoming[2] + material.glow),
    )

    length = sqrt(dot(rays, rays))
    gloss = glass + (1.0 - glass) * material.gloss
    if mask_bits(gloss > 1e-4):
        direction = scaled(turned(moment.bodies[0].body_from_rig, rays), 1.0 / length)
        cosine = dot(normal, direction)
        grazing = saturate(1.0 - abs(cosine) - bend * 0.5)
        squared = grazing * grazing
        fresnel = gloss * (0.04 + 0.12 * glass + 0.6 * squared * squared * grazing)
        reflected = along(direction, normal, cosine * -2.0)
        mirror = mirrored(light, reflected, bend * 2.0 + (1.0 - gloss) * 0.2, sun * saturate(direct * 8.0))
        colour = blend(colour, scaled(mirror, sky), fresnel)
    return fogged(light, colour, hit.depth_m * length)
