"""Pose the spotlights at one time, and list those that any view may see, directly or by their light."""

import math
from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.simd import Simd, extract, floats, sqrt
from simgen.render.raster.culling import out_of_sight
from simgen.render.raster.records import NEAR_M, NO_SWITCH, SceneBuffers
from simgen.render.raster.vectors import Vector, column, dot, rotated, row, subtract, transformed, vector

HALO_PX = 1.5
"""The width of the halo around a lamp's disc. With less, its sum over the pixels would vary as the lamp moves."""
FAINTEST_GLARE = 1e-3
"""A halo ends where it is this share of white, or of its own centre if that is darker."""
MIRROR_REACH_M = 90.0
"""A reflection fades to nothing at this distance from its lamp."""
HOUSING_RADII, HOUSING_PX = 3.0, 4.0
"""Only what is nearer than a lamp by these many of its radii and pixels hides it, so that its housing does not."""


@subkernel
def beam_share(spotlight: Any, from_lamp_m: Vector, per_m: Simd) -> Simd:
    """The share of a spotlight's intensity that it sends to points, whose inverse distances are ``per_m``."""
    along_m = max(dot(row(spotlight.axes, 2), from_lamp_m), 0.0)
    x, y = dot(row(spotlight.axes, 0), from_lamp_m), dot(row(spotlight.axes, 1), from_lamp_m)
    inside = max(1.0 - (x * x + y * y) / (along_m * along_m + 1e-12), 0.0) * min(along_m * 1e4, 1.0)
    return inside * inside * spotlight.beam + along_m * per_m * spotlight.spill


@subkernel
def _fill_glare(spotlight: Any, centre_m: Vector, eye_m: Vector, focal_px: float, fog_per_m: float, out: Any) -> bool:
    """Fill the ``GLARE`` of a posed spotlight at ``centre_m`` in the rig's axes. Returns whether there is any."""
    depth_m = centre_m[2]
    if depth_m < NEAR_M or spotlight.radius_m == 0:
        return False
    x, y, z = subtract(eye_m, vector(spotlight.position_m))
    to_eye_m = floats(x), floats(y), floats(z)
    share = extract(beam_share(spotlight, to_eye_m, 1.0 / sqrt(dot(to_eye_m, to_eye_m))), 0)
    distance_m, radius_px = math.sqrt(dot(centre_m, centre_m)), spotlight.radius_m * focal_px / depth_m
    # The light that arrives, over the solid angle of a pixel, is the sum of the pixels that show the lamp.
    total_px = math.pi * share * focal_px**2 * distance_m / depth_m**3 * math.exp(-fog_per_m * distance_m)
    # This is the integral of the profile in ``shading/glare.py``.
    peak = total_px / (math.pi * (radius_px**2 + 3 * math.pi / 8 * radius_px * HALO_PX + HALO_PX**2 / 2))
    brightest = peak * max(spotlight.rgb[0], spotlight.rgb[1], spotlight.rgb[2])
    out.floor = FAINTEST_GLARE / max(brightest, 1.0)
    out.radius_px, out.reach_px = radius_px, radius_px + HALO_PX * math.sqrt(out.floor ** (-1 / 3) - 1)
    clear_m = depth_m * (1 - HOUSING_PX / focal_px) - HOUSING_RADII * spotlight.radius_m
    out.hidden_from, out.ripple = 1 / max(clear_m, NEAR_M), spotlight.ripple * peak
    for axis in range(3):
        out.centre_m[axis], out.rgb[axis] = centre_m[axis], spotlight.rgb[axis] * peak
    return brightest > 0


@subkernel
def _pose(spotlight: Any, world_from_body: np.ndarray, level: float, out: Any) -> None:
    position_m = transformed(world_from_body, vector(spotlight.position_m))
    for axis in range(3):
        out.position_m[axis], out.rgb[axis] = position_m[axis], spotlight.rgb[axis] * level
        out.axes[axis, 0], out.axes[axis, 1], out.axes[axis, 2] = rotated(world_from_body, row(spotlight.axes, axis))
    out.ripple, out.beam, out.spill = spotlight.ripple * level, spotlight.beam, spotlight.spill
    out.reach_m, out.radius_m = spotlight.reach_m, spotlight.radius_m


@subkernel
def place_spotlight(
    scene: SceneBuffers, camera: Any, bodies: np.ndarray, switches: np.ndarray, spotlight: Any, posed: Any, glare: Any
) -> tuple[bool, bool]:
    """Fill a spotlight's ``posed`` record and its ``glare``, and return whether any view may see each."""
    level = 1.0 if spotlight.switch == NO_SWITCH else switches[spotlight.switch]
    if level == 0:
        return False, False
    body, eye_m = bodies[spotlight.body], column(bodies[0].body_from_rig, 3)
    _pose(spotlight, body.world_from_body, level, posed)
    centre_m = transformed(body.rig_from_body, vector(spotlight.position_m))
    point_m = floats(centre_m[0]), floats(centre_m[1]), floats(centre_m[2])
    # A camera that looks down sees the streaks of lamps that are far out of sight.
    reach_m = max(spotlight.reach_m, MIRROR_REACH_M if spotlight.radius_m > 0 else 0.0)
    fog_per_m = 0.0 if len(scene.room) else scene.light[0].fog_per_m
    glares = _fill_glare(posed, centre_m, eye_m, camera.focal_px, fog_per_m, glare)
    glares = glares and not out_of_sight(camera, point_m, glare.reach_px * centre_m[2] / camera.focal_px)
    return not out_of_sight(camera, point_m, reach_m), glares


@kernel
def cull_spotlights(
    scene: SceneBuffers,
    cameras: np.ndarray,
    bodies: np.ndarray,
    switches: np.ndarray,
    spotlights: np.ndarray,
    glares: np.ndarray,
) -> tuple[int, int]:
    """Fill ``spotlights`` and ``glares`` for the ``bodies`` that are given, and return their counts."""
    spotlight_count = glare_count = 0
    for spotlight in scene.spotlights:
        if spotlight.body < len(bodies):
            posed, glare = spotlights[spotlight_count], glares[glare_count]
            shines, is_glaring = place_spotlight(scene, cameras[0], bodies, switches, spotlight, posed, glare)
            spotlight_count += shines
            glare_count += is_glaring
    return spotlight_count, glare_count
