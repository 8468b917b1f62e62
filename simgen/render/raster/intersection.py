"""Where pixels' rays hit a face, and the texture coordinates there."""

from typing import Any, NamedTuple

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, full_like, sqrt
from simgen.render.raster.records import SceneBuffers, Viewport
from simgen.render.raster.textures import ALPHA, Tap, trilinear
from simgen.render.raster.vectors import (
    Vector,
    add_scaled,
    column,
    dot,
    rotated,
    row,
    scaled,
    subtract,
    transformed,
    vector,
)


class Hit(NamedTuple):
    """Points on a face, in its body's axes."""

    depth_m: Simd
    offset_m: Vector
    """From the face's centre."""
    across_m: Vector
    """How far the point moves from one pixel to the next on the right. ``down_m`` is the same for the next below."""
    down_m: Vector


@subkernel
def rays_through(view: Viewport, x: Simd, y: Simd) -> Vector:
    """Directions in the rig's axes, with z = 1, through the centres of a window's pixels."""
    return (x + view.left_px) * (1 / view.focal_px), (y + view.top_px) * (1 / view.focal_px), full_like(x, 1.0)


@subkernel
def _eye_m(face: Any, body: Any, view: Viewport) -> Vector:
    """The camera's place in the body's axes, from the face's centre."""
    pose = body.body_from_rig
    centre_m = subtract(column(pose, 3), vector(face.centre_m))
    return add_scaled(add_scaled(centre_m, column(pose, 0), view.x_m), column(pose, 1), view.y_m)


@subkernel
def _held_depth_m(bounds: Any, inverse_depth: Simd) -> Simd:
    """A pixel's centre may lie outside a face that it partly shows, so its depth is held near the face's ``bounds``."""
    return 1.0 / min(max(inverse_depth, bounds.far * 0.8), bounds.near * 1.25)


@subkernel
def intersect(face: Any, bounds: Any, body: Any, view: Viewport, rays: Vector) -> Hit:
    """Intersect rays with a face's plane, with the ray differentials that texture filters need."""
    pose, normal, eye_m = body.body_from_rig, vector(face.normal), _eye_m(face, body, view)
    direction = rotated(pose, rays)
    per_height = -1 / dot(normal, eye_m)
    depth_m = _held_depth_m(bounds, dot(normal, direction) * per_height)
    pixel_m, tilt = depth_m * (1 / view.focal_px), depth_m * -per_height
    across = add_scaled(column(pose, 0), direction, tilt * dot(normal, column(pose, 0)))
    down = add_scaled(column(pose, 1), direction, tilt * dot(normal, column(pose, 1)))
    return Hit(depth_m, add_scaled(eye_m, direction, depth_m), scaled(across, pixel_m), scaled(down, pixel_m))


@subkernel
def world_point(world_from_body: np.ndarray, face: Any, hit: Hit) -> Vector:
    return transformed(world_from_body, add_scaled(vector(face.centre_m), hit.offset_m, np.float32(1)))


@subkernel
def texture_coordinates(face: Any, hit: Hit) -> Any:
    """Texture coordinates, and their change across and down a pixel."""
    u_axis, v_axis = row(face.uv_per_m, 0), row(face.uv_per_m, 1)
    return (
        (dot(u_axis, hit.offset_m) + face.uv[0], dot(v_axis, hit.offset_m) + face.uv[1]),
        (dot(u_axis, hit.across_m), dot(v_axis, hit.across_m)),
        (dot(u_axis, hit.down_m), dot(v_axis, hit.down_m)),
    )


@subkernel
def _in_rig(body: Any, gradient: Vector) -> Vector:
    pose = body.body_from_rig
    return dot(gradient, column(pose, 0)), dot(gradient, column(pose, 1)), dot(gradient, column(pose, 2))


@subkernel
def opacity_tap(texture: Any, face: Any, bounds: Any, body: Any, view: Viewport, rays: Vector) -> Tap:
    """The one tap that gives a cut-out's opacity, filtered over the pixel.

    Leaves lie many layers deep, so this turns the face to the rig's axes once, where ``intersect`` turns every ray.
    """
    eye_m, normal = _eye_m(face, body, view), vector(face.normal)
    u_axis, v_axis = row(face.uv_per_m, 0), row(face.uv_per_m, 1)
    plane, u_per_m, v_per_m = (
        scaled(_in_rig(body, normal), -1 / dot(normal, eye_m)),
        _in_rig(body, u_axis),
        _in_rig(body, v_axis),
    )
    depth_m = _held_depth_m(bounds, dot(plane, rays))
    u, v = dot(u_per_m, rays) * depth_m, dot(v_per_m, rays) * depth_m
    u_across, u_down = u_per_m[0] - u * plane[0], u_per_m[1] - u * plane[1]
    v_across, v_down = v_per_m[0] - v * plane[0], v_per_m[1] - v * plane[1]
    width = (u_across * u_across + u_down * u_down) * (texture.width * texture.width)
    height = (v_across * v_across + v_down * v_down) * (texture.height * texture.height)
    footprint_texels = sqrt(max(width, height)) * (depth_m * (1 / view.focal_px))
    return Tap(u + (dot(u_axis, eye_m) + face.uv[0]), v + (dot(v_axis, eye_m) + face.uv[1]), footprint_texels)


@subkernel
def opacity_at(scene: SceneBuffers, face: Any, bounds: Any, body: Any, view: Viewport, rays: Vector) -> Simd:
    texture = scene.textures[scene.materials[face.material].texture]
    u, v, footprint_texels = opacity_tap(texture, face, bounds, body, view, rays)
    return trilinear(scene.texels, texture, u, v, footprint_texels)[ALPHA]
