"""The colour of points on one face: its albedo times the incoming light, plus its own and reflected light."""

from typing import Any

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, full_like, mask_bits, sqrt
from simgen.luminance import LINEAR_WEIGHTS
from simgen.render.raster.intersection import Hit, texture_coordinates, world_point
from simgen.render.raster.records import (
    CUTOUT,
    FOLIAGE,
    MIRRORS_SPOTLIGHTS,
    NO_EMISSION,
    NO_SWITCH,
    NO_TEXTURE,
    NO_TUNNEL,
    THROUGH_ALBEDO,
    THROUGH_GLASS,
    FrameData,
    Nearby,
    SceneBuffers,
)
from simgen.render.raster.textures import anisotropic
from simgen.render.raster.vectors import (
    Vector,
    add_scaled,
    column,
    dot,
    lerp,
    multiplied,
    rotated,
    saturate,
    scaled,
    vector,
)
from simgen.render.shading.lighting import incoming_light
from simgen.render.shading.look_ups import LookUps
from simgen.render.shading.room import incoming_room_light, reflected_room, room_flicker
from simgen.render.shading.sky import reflected_environment, through_fog
from simgen.render.shading.spotlights import mirrored_spotlights, spotlights_on
from simgen.render.shading.tunnels import daylight_share

ROOM_GRAIN_GAIN = 1.8
"""Indoors the grain is fainter than weathering."""


@subkernel
def _albedo(scene: SceneBuffers, face: Any, read: LookUps) -> tuple[Vector, Simd]:
    """Linear albedo, and the share of the surface that is glass."""
    material = scene.materials[face.material]
    zero = full_like(read.specks, 0.0)
    tint, glass = add_scaled((zero, zero, zero), vector(material.tint), zero + 1.0), zero
    if material.grain > 0 and len(scene.room):
        tint = scaled(tint, max(1.0 + (read.specks - 0.5) * (ROOM_GRAIN_GAIN * material.grain), 0.2))
    elif material.grain > 0:
        factor = max(1.0 + (read.specks + read.stains - 1.0) * (2.2 * material.grain), 0.2)
        warmth = (read.warmth - 0.5) * (0.3 * material.grain)
        tint = tint[0] * (factor + factor * warmth), tint[1] * factor, tint[2] * (factor - factor * warmth)
    if material.texture != NO_TEXTURE:
        red, green, blue, alpha = read.rgba
        if not face.surface & CUTOUT:
            glass = 1.0 - alpha
            tint = lerp(tint, (1.0, 1.0, 1.0), glass)
        # Textures store the square root of their colour.
        tint = tint[0] * red * red, tint[1] * green * green, tint[2] * blue * blue
    return tint, glass


@subkernel
def _shading_normal(face: Any, hit: Hit, footprint_m: Simd) -> tuple[Vector, Simd]:
    """The unit normal in the body's axes, and how far it turns within a pixel."""
    zero = full_like(footprint_m, 0.0)
    if face.normal_spread == 0:
        return add_scaled((zero, zero, zero), vector(face.smooth_normal), zero + 1.0), zero
    # A pixel's centre may lie outside the face, so the normal is kept within the range that the corners have.
    stray = rotated(face.normal_per_m, hit.offset_m)
    normal = add_scaled(vector(face.smooth_normal), stray, min(face.normal_spread / sqrt(dot(stray, stray)), 1.0))
    bend = min(footprint_m * (face.normal_spread / face.radius_m), 1.0)
    return scaled(normal, 1.0 / sqrt(dot(normal, normal) + 1e-9)), bend


@subkernel
def _emitted(
    scene: SceneBuffers, frame: FrameData, emission: Any, face: Any, hit: Hit, albedo: Vector, glass: Simd
) -> Vector:
    """The linear RGB that a face's ``EMISSION`` gives off."""
    level = 1.0 if emission.switch == NO_SWITCH else frame.switches[emission.switch]
    share = glass if emission.through == THROUGH_GLASS else full_like(glass, 1.0)
    colour = scaled(vector(emission.rgb), share * level)
    if emission.through == THROUGH_ALBEDO:
        colour = multiplied(colour, albedo)
    if emission.pattern != NO_TEXTURE and mask_bits(share > 0.0):
        (uv, across, down), (u, v) = (
            texture_coordinates(face, hit),
            (emission.pattern_scale[0], emission.pattern_scale[1]),
        )
        uv, across, down = (uv[0] * u, uv[1] * v), (across[0] * u, across[1] * v), (down[0] * u, down[1] * v)
        red, green, blue, _ = anisotropic(scene.texels, scene.textures[emission.pattern], uv, across, down)
        colour = multiplied(colour, (red * red, green * green, blue * blue))
    return colour


@subkernel
def _daylight_in_tunnel(scene: SceneBuffers, frame: FrameData, number: int, point_m: Vector) -> tuple[Simd, Simd]:
    """The shares of the daylight that are left on points in a tunnel, and in the fog before them."""
    share, (x, y, z) = daylight_share(scene.tunnels[number], point_m), column(frame.bodies[0].body_from_rig, 3)
    if frame.bodies[0].tunnel != number:
        return share, full_like(share, 1.0)
    eye_m = full_like(share, x), full_like(share, y), full_like(share, z)
    return share, max(share, daylight_share(scene.tunnels[number], eye_m))


@subkernel
def shade(
    scene: SceneBuffers,
    frame: FrameData,
    face: Any,
    hit: Hit,
    footprint_m: Simd,
    read: LookUps,
    rays: Vector,
    focal_px: float,
    side: float,
    nearby: Nearby,
) -> tuple[Vector, Simd]:
    """Return the linear RGB colour of a face at the points of ``hit``, and the amplitude of its luminance's flicker.

    ``rays`` are in the rig's axes, and ``side`` is -1 where the face is seen from behind.
    """
    light, material, pose = scene.light[0], scene.materials[face.material], frame.bodies[face.body].world_from_body
    albedo, glass = _albedo(scene, face, read)
    normal, bend = _shading_normal(face, hit, footprint_m)
    normal = scaled(rotated(pose, normal), 1.0 if face.surface & FOLIAGE else side)
    if len(scene.room):
        incoming, sun, sky = incoming_room_light(
            scene, frame, face, hit, normal, footprint_m, read.sun_hidden, nearby.shadows
        )
    else:
        incoming, sun, sky = incoming_light(scene, frame, face, hit, normal, read, nearby.shadows)
    ripple, lit_fog = full_like(sky, 0.0), full_like(sky, 1.0)
    tunnel = frame.bodies[face.body].tunnel if face.body else face.tunnel
    if tunnel != NO_TUNNEL:
        share, lit_fog = _daylight_in_tunnel(scene, frame, tunnel, world_point(pose, face, hit))
        incoming, sky = scaled(incoming, share), sky * share
    colour = (
        albedo[0] * (incoming[0] + material.glow),
        albedo[1] * (incoming[1] + material.glow),
        albedo[2] * (incoming[2] + material.glow),
    )

    length = sqrt(dot(rays, rays))
    gloss = glass + (1.0 - glass) * material.gloss
    if mask_bits(gloss > 1e-4):
        direction = scaled(rotated(frame.bodies[0].body_from_rig, rays), 1.0 / length)
        cosine = dot(normal, direction)
        grazing = saturate(1.0 - abs(cosine) - bend * 0.5)
        squared = grazing * grazing
        # Schlick's approximation of the Fresnel term, weakened where the normal turns within the pixel.
        fresnel = gloss * (0.04 + 0.12 * glass + 0.6 * squared * squared * grazing)
        reflected = add_scaled(direction, normal, cosine * -2.0)
        blur = bend * 2.0 + (1.0 - gloss) * 0.2
        if len(scene.room):
            mirror = reflected_room(scene, world_point(pose, face, hit), reflected, blur, gloss)
        else:
            mirror = reflected_environment(light, reflected, blur, sun)
        colour = lerp(colour, scaled(mirror, sky), fresnel)

    if len(scene.room) and scene.room[0].flickers:
        steady = add_scaled((material.glow, material.glow, material.glow), vector(light.sun_rgb), sun)
        from_lamps = max(dot(colour, LINEAR_WEIGHTS) - dot(multiplied(albedo, steady), LINEAR_WEIGHTS), 0.0)
        ripple = from_lamps * room_flicker(scene, world_point(pose, face, hit), normal)
    if len(nearby.spotlights):
        point_m, is_foliage = world_point(pose, face, hit), face.surface & FOLIAGE != 0
        arriving, amplitude = spotlights_on(frame, nearby.spotlights, is_foliage, point_m, normal, footprint_m)
        reflected = multiplied(albedo, arriving)
        colour = add_scaled(colour, reflected, 1.0)
        ripple += amplitude * dot(reflected, LINEAR_WEIGHTS) / (dot(arriving, LINEAR_WEIGHTS) + 1e-20)
        if face.surface & MIRRORS_SPOTLIGHTS:
            to_eye = scaled(rotated(frame.bodies[0].body_from_rig, rays), -1.0 / length)
            mirror, amplitude = mirrored_spotlights(
                frame, nearby.spotlights, point_m, normal, to_eye, hit.depth_m * length, focal_px
            )
            colour, ripple = add_scaled(colour, mirror, gloss), ripple + amplitude * gloss
    if material.emission != NO_EMISSION:
        emission = scene.emissions[material.emission]
        emitted = _emitted(scene, frame, emission, face, hit, albedo, glass)
        colour, ripple = add_scaled(colour, emitted, 1.0), ripple + dot(emitted, LINEAR_WEIGHTS) * emission.flicker
    if len(scene.room):
        return colour, ripple
    left = through_fog(light, hit.depth_m * length)
    return lerp(scaled(vector(light.horizon_rgb), lit_fog), colour, left), ripple * left
