"""A fragment's colour and motion, and a pixel's final values, for either kind of processor."""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, full_like, sqrt
from simgen.luminance import DISPLAY_WEIGHTS, LINEAR_WEIGHTS
from simgen.render.maths import Vector, along, dot, moved, scaled, srgb, turned
from simgen.render.projection import eye_height_m
from simgen.render.records import Moment, Scene, View
from simgen.render.shading import shade
from simgen.render.sky import sky_colour
from simgen.render.surface import meet

SKY_DEPTH_M = 1e9


@subkernel
def may_shadow(shadow: Any, face: Any) -> bool:
    """Whether a moving shadow comes near a face of the ground."""
    x, y = shadow.spot_m[0] - face.centre_m[0], shadow.spot_m[1] - face.centre_m[1]
    return x * x + y * y < (shadow.radius_m + face.radius_m) ** 2


@subkernel
def sky_fragments(scene: Scene, moment: Moment, view: View, rays: Vector) -> tuple[Vector, Simd]:
    """Linear colour and depth."""
    direction = scaled(turned(moment.bodies[0].body_from_rig, rays), 1.0 / sqrt(dot(rays, rays)))
    return sky_colour(scene, direction, 1 / view.focal_px), full_like(rays[0], SKY_DEPTH_M)


@subkernel
def face_fragments(
    scene: Scene, moment: Moment, face: Any, projected: Any, view: View, rays: Vector, nearby: np.ndarray
) -> tuple[Vector, Simd]:
    """Linear colour and depth. ``nearby`` lists the moving shadows that may fall on the face."""
    hit = meet(face, projected, moment.bodies[face.body], view, rays)
    colour = shade(scene, moment, face, hit, rays, 1.0 if eye_height_m(projected, view) > 0 else -1.0, nearby)
    # A point beyond the face would make a spinning wheel seem far faster than it is.
    return colour, min(max(hit.depth_m, 1 / projected.near), 1 / projected.far)


@subkernel
def squared_motion(motion: np.ndarray, view: View, rays: Vector, depth_m: Simd) -> Simd:
    """How far one of a body's ``motion``s (3, 4) takes points in the image, in focal lengths."""
    x, y, z = moved(motion, along((view.x_m, view.y_m, 0.0), rays, depth_m))
    x, y, z = x - rays[0] * z, y - rays[1] * z, depth_m + z
    return (x * x + y * y) / (z * z)


@subkernel
def developed(light: Vector, linear: bool) -> tuple[Simd, Vector]:
    """The luminance, and the sRGB-coded colour."""
    coded = srgb(light[0]), srgb(light[1]), srgb(light[2])
    return dot(light, LINEAR_WEIGHTS) if linear else dot(coded, DISPLAY_WEIGHTS), coded


@subkernel
def to_byte(coded: float) -> int:
    return int(min(coded, 1.0) * 255 + 0.5)
