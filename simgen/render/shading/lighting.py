"""The daylight that arrives at a point of a surface outdoors. ``room.py`` has the light indoors."""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, full_like, mask_bits
from simgen.render.raster.culling import AMBIENT_SOFTNESS_M, SUN_SOFTNESS_M
from simgen.render.raster.intersection import Hit, world_point
from simgen.render.raster.records import FOLIAGE, FrameData, SceneBuffers
from simgen.render.raster.vectors import (
    Vector,
    add_scaled,
    dot,
    lerp,
    saturate,
    scaled,
    vector,
)
from simgen.render.shading.look_ups import LookUps
from simgen.render.shading.shadows import box_occlusion

SKY_HIDDEN_AT_MOST = 0.68
"""The largest share of the sky's light that ambient occlusion removes. Under a roof, the rest arrives from the
sides."""


@subkernel
def _moving_visibility(frame: FrameData, nearby: np.ndarray, point_m: Vector, hit: Hit) -> tuple[Simd, Simd]:
    """The shares of the sun's and the sky's light that moving bodies let through to the ground."""
    sun = sky = full_like(hit.depth_m, 1.0)
    for index in range(len(nearby)):
        shadow = frame.shadows[nearby[index]]
        x, y = point_m[0] - shadow.spot_m[0], point_m[1] - shadow.spot_m[1]
        if mask_bits(x * x + y * y < shadow.radius_m**2):
            softness_m = (AMBIENT_SOFTNESS_M if shadow.ambient else SUN_SOFTNESS_M) * shadow.scale
            hidden = box_occlusion(shadow, point_m, hit.across_m, hit.down_m, softness_m)
            # The shadow fades to nothing at the radius beyond which it is culled.
            hidden *= saturate((shadow.radius_m**2 - x * x - y * y) * (1 / (shadow.radius_m * shadow.scale)))
            if shadow.ambient:
                sky *= 1.0 - hidden * SKY_HIDDEN_AT_MOST
            else:
                sun *= 1.0 - hidden
    return sun, sky


@subkernel
def incoming_light(
    scene: SceneBuffers, frame: FrameData, face: Any, hit: Hit, normal: Vector, read: LookUps, nearby: np.ndarray
) -> tuple[Vector, Simd, Simd]:
    """Return the linear RGB light on points with a world ``normal``, and the shares of sun and sky that they reflect.

    ``nearby`` lists the moving shadows that may fall on the face.
    """
    light, pose = scene.light[0], frame.bodies[face.body].world_from_body
    facing_sun = dot(normal, vector(light.sun_direction))
    # Light passes through leaves, so on them it wraps round to the far side. All else follows Lambert's law.
    direct = saturate(facing_sun * 0.6 + 0.4) * 0.85 + 0.15 if face.surface & FOLIAGE else max(facing_sun, 0.0)

    sun, sky = 1.0 - read.sun_hidden, 1.0 - SKY_HIDDEN_AT_MOST * read.sky_hidden
    if face.surface & FOLIAGE:
        # A tree's crown never shades itself fully.
        sun = 1.0 - 0.85 * read.sun_hidden
        sky = sun * 0.3 + 0.7
    sun_past_bodies, sky_past_bodies = _moving_visibility(frame, nearby, world_point(pose, face, hit), hit)
    sun, sky = sun * sun_past_bodies, sky * sky_past_bodies

    # Ambient light is a hemisphere of sky over one of ground.
    sky_share = normal[2] * 0.5 + 0.5
    ambient = lerp(vector(light.bounce_rgb), vector(light.sky_rgb), sky_share)
    ambient = add_scaled(
        ambient, vector(light.sun_rgb), saturate(0.3 - facing_sun) * (1.0 - sky_share) * light.sun_bounce
    )
    incoming = add_scaled(scaled(ambient, sky), vector(light.sun_rgb), direct * sun)
    # The sun's highlight fades out as the surface turns edge-on to it, where it would otherwise end at once.
    return incoming, sun * saturate(direct * 8.0), sky
