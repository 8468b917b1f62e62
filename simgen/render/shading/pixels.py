"""A fragment's colour and image motion, and the conversion of a pixel's light to luminance and sRGB."""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, full_like, mask_bits, sqrt, where
from simgen.luminance import DISPLAY_WEIGHTS, LINEAR_WEIGHTS
from simgen.render.raster.intersection import intersect
from simgen.render.raster.projection import camera_height_m
from simgen.render.raster.records import FrameData, Nearby, SceneBuffers, Viewport
from simgen.render.raster.vectors import Vector, add_scaled, dot, rotated, scaled, transformed
from simgen.render.shading.look_ups import footprint_of, look_up
from simgen.render.shading.sky import sky_colour
from simgen.render.shading.surface import shade

SKY_DEPTH_M = 1e9
SRGB_FIT_LIMIT = 16.0
"""Up to this many times white, the fit in ``srgb`` is within 0.03%, and up to 8 within 0.003%."""


@subkernel
def may_shadow(shadow: Any, face: Any) -> bool:
    """Whether a moving shadow comes near a static face, seen from above."""
    x, y = shadow.spot_m[0] - face.centre_m[0], shadow.spot_m[1] - face.centre_m[1]
    return x * x + y * y < (shadow.radius_m + face.radius_m) ** 2


@subkernel
def sky_fragments(scene: SceneBuffers, frame: FrameData, view: Viewport, rays: Vector) -> tuple[Vector, Simd, Simd]:
    """As ``face_fragments``, for the sky."""
    direction = scaled(rotated(frame.bodies[0].body_from_rig, rays), 1.0 / sqrt(dot(rays, rays)))
    return sky_colour(scene, direction, 1 / view.focal_px), full_like(rays[0], 0.0), full_like(rays[0], SKY_DEPTH_M)


@subkernel
def face_fragments(
    scene: SceneBuffers, frame: FrameData, face: Any, projected: Any, view: Viewport, rays: Vector, nearby: Nearby
) -> tuple[Vector, Simd, Simd]:
    """The linear colour of a face along ``rays``, the amplitude of the flicker in its luminance, and its depth."""
    hit = intersect(face, projected, frame.bodies[face.body], view, rays)
    side = 1.0 if camera_height_m(projected, view) > 0 else -1.0
    footprint = footprint_of(hit)
    read = look_up(scene, face, frame.bodies[face.body].world_from_body, hit, footprint, side)
    colour, ripple = shade(scene, frame, face, hit, footprint.size_m, read, rays, view.focal_px, side, nearby)
    return colour, ripple, moving_depth_m(projected, hit.depth_m)


@subkernel
def moving_depth_m(projected: Any, depth_m: Simd) -> Simd:
    """Clamp a depth to its face's own range. A point beyond the face would make a spinning wheel seem far too fast."""
    return min(max(depth_m, 1 / projected.near), 1 / projected.far)


@subkernel
def squared_motion(motion: np.ndarray, view: Viewport, rays: Vector, depth_m: Simd) -> Simd:
    """Return the squared distance, in focal lengths, that one of a body's ``motion`` maps moves points in the image."""
    x, y, z = transformed(motion, add_scaled((view.x_m, view.y_m, 0.0), rays, depth_m))
    x, y, z = x - rays[0] * z, y - rays[1] * z, depth_m + z
    return (x * x + y * y) / (z * z)


@subkernel
def srgb(linear: Simd) -> Simd:
    """The sRGB curve, continued without limit above white. SIMD has square roots, but no power of 1 / 2.4."""
    root = sqrt(sqrt(sqrt(linear)))
    # 1 / 2.4 = 3/8 + 1/24, and this polynomial is a fit to 1.055 times the cube root of ``root``.
    fit = 0.4132074 + root * (
        1.2870761 + root * (-1.2548109 + root * (0.9352823 + root * (-0.3972124 + root * 0.0714611)))
    )
    coded = where(linear > 0.0031308, root * root * root * fit - 0.055, linear * 12.92)
    if mask_bits(linear > SRGB_FIT_LIMIT):
        # Brighter light is rare, so it can take the slow series 1/24 = 1/32 + 1/128 + 1/512 + ...
        power = root * root * root
        for _ in range(8):
            root = sqrt(sqrt(root))
            power *= root
        coded = where(linear > SRGB_FIT_LIMIT, power * 1.055 - 0.055, coded)
    return coded


@subkernel
def encode_pixel(light: Vector, linear: bool) -> tuple[Simd, Vector]:
    """The luminance, in the ``linear`` or the display domain, and the sRGB-coded colour of a pixel's light."""
    coded = srgb(light[0]), srgb(light[1]), srgb(light[2])
    return dot(light, LINEAR_WEIGHTS) if linear else dot(coded, DISPLAY_WEIGHTS), coded


@subkernel
def flicker_depth(light: Vector, ripple: Simd) -> Simd:
    """The amplitude of a pixel's flicker as a share of its linear luminance."""
    return min(ripple / (dot(light, LINEAR_WEIGHTS) + 1e-20), 1.0)


@subkernel
def to_byte(coded: float) -> int:
    return int(min(coded, 1.0) * 255 + 0.5)
