"""The kernel that draws a band of rows in every view. The views then find the same faces and texels in the cache."""

from typing import Any

import numpy as np

from simgen.jit import kernel, subkernel
from simgen.lanes import (
    WIDTH,
    Lanes,
    counting_from,
    floats,
    lane,
    largest,
    load,
    sqrt,
    store,
    where,
)
from simgen.luminance import DISPLAY_WEIGHTS, LINEAR_WEIGHTS
from simgen.worlds.builtin.render.fragments import gather_fragments
from simgen.worlds.builtin.render.maths import Vector, along, dot, moved, scaled, srgb, turned
from simgen.worlds.builtin.render.records import GROUND, Moment, Scene, View
from simgen.worlds.builtin.render.shading import shade
from simgen.worlds.builtin.render.sky import sky_colour
from simgen.worlds.builtin.render.surface import meet, pixel_rays
from simgen.worlds.builtin.render.visibility import eye_height_m, find_visible
from simgen.worlds.builtin.render.workspace import Workspace

SKY_DEPTH_M = 1e9


@subkernel
def _nearby_shadows(moment: Moment, face: Any, out: np.ndarray) -> int:
    count = 0
    if face.surface & GROUND:
        for index in range(len(moment.shadows)):
            shadow = moment.shadows[index]
            x, y = shadow.spot_m[0] - face.centre_m[0], shadow.spot_m[1] - face.centre_m[1]
            if x * x + y * y < (shadow.radius_m + face.radius_m) ** 2:
                out[count] = index
                count += 1
    return count


@subkernel
def _squared_motion(body: Any, view: View, rays: Vector, depth_m: Lanes) -> Lanes:
    """How far points have moved in the image since the last step, in focal lengths."""
    x, y, z = moved(body.motion, along((view.x_m, view.y_m, 0.0), rays, depth_m))
    x, y, z = x - rays[0] * z, y - rays[1] * z, depth_m + z
    return (x * x + y * y) / (z * z)


@subkernel
def _add(out: np.ndarray, pixels: Lanes, count: int, colour: Vector) -> None:
    first = lane(pixels, 0)
    if count >= WIDTH and lane(pixels, WIDTH - 1) == first + WIDTH - 1:
        for channel in range(3):
            at = channel * out.shape[1] + first
            store(out, at, load(out, at) + colour[channel])
    else:
        for index in range(min(count, WIDTH)):
            for channel in range(3):
                out[channel, np.uint64(lane(pixels, index))] += lane(colour[channel], index)


@subkernel
def _shade_band(scene: Scene, moment: Moment, view: View, touched: int, work: Workspace) -> float:
    """Add every fragment to ``work.colour``, and return the largest motion in pixels."""
    motion = floats(0.0)
    start = 0
    for index in range(touched):
        number = work.touched_faces[index]
        end, work.face_counts[number] = work.face_counts[number], 0
        is_sky = number == len(scene.faces)
        face, projected = scene.faces[0 if is_sky else number], work.projected[number]
        body = moment.bodies[0 if is_sky else face.body]
        side = 1.0 if eye_height_m(projected, view) > 0 else -1.0
        nearby = work.nearby_shadows[: 0 if is_sky else _nearby_shadows(moment, face, work.nearby_shadows)]
        for first in range(start, end, WIDTH):
            pixels = where(counting_from(first) < end, load(work.sorted_pixels, first), work.sorted_pixels[first])
            rays = pixel_rays(view, pixels)
            if is_sky:
                direction = scaled(turned(body.body_from_rig, rays), 1.0 / sqrt(dot(rays, rays)))
                colour, depth_m = sky_colour(scene, direction, 1 / view.focal_px), floats(SKY_DEPTH_M)
            else:
                hit = meet(face, projected, body, view, rays)
                colour = shade(scene, moment, face, hit, rays, side, nearby)
                # A point beyond the face would make a spinning wheel seem far faster than it is.
                depth_m = min(max(hit.depth_m, 1 / projected.near), 1 / projected.far)
            motion = max(_squared_motion(body, view, rays, depth_m), motion)
            _add(work.colour, pixels, end - first, scaled(colour, load(work.sorted_weights, first)))
        start = end
    return np.sqrt(largest(motion)) * view.focal_px


@subkernel
def _develop(colour: np.ndarray, count: int, linear: bool, luminance: np.ndarray, rgb: np.ndarray) -> None:
    """Move a band's colours into flat ``luminance`` and, unless it is empty, ``rgb``."""
    plane = colour.shape[1]
    for first in range(0, count, WIDTH):
        light = load(colour, first), load(colour, plane + first), load(colour, 2 * plane + first)
        coded = srgb(light[0]), srgb(light[1]), srgb(light[2])
        grey = dot(light, LINEAR_WEIGHTS) if linear else dot(coded, DISPLAY_WEIGHTS)
        for channel in range(3):
            store(colour, channel * plane + first, floats(0.0))
        if first + WIDTH <= count and len(rgb) == 0:
            store(luminance, first, grey)
            continue
        for index in range(min(WIDTH, count - first)):
            luminance[first + index] = lane(grey, index)
            for channel in range(3 if len(rgb) else 0):
                rgb[3 * (first + index) + channel] = int(min(lane(coded[channel], index), 1.0) * 255 + 0.5)


@kernel
def draw_band(
    scene: Scene,
    moment: Moment,
    work: Workspace,
    top: int,
    rows: int,
    offsets_m: np.ndarray,
    linear: bool,
    luminance: np.ndarray,
    rgb: np.ndarray,
    faces: np.ndarray,
    nearness: np.ndarray,
) -> float:
    """Draw some rows of the views at ``offsets_m`` (V, 3), and return their largest motion in pixels.

    Either ``luminance`` and, if wanted, ``rgb`` are filled, or the ``faces`` and their ``nearness`` at the pixels'
    centres. Each is flat and holds whole views; the others are empty.
    """
    camera = moment.camera[0]
    width, height = camera.width, camera.height
    motion_px = 0.0
    for index in range(len(offsets_m)):
        x_m, y_m, first = offsets_m[index, 0], offsets_m[index, 1], (index * height + top) * width
        view = View(x_m, y_m, camera.focal_px, (1 - width) / 2, top + (1 - height) / 2, width, rows)
        painted = find_visible(scene, moment, view, 0.0 if len(faces) else 1.0, work)
        if len(faces):
            for pixel in range(rows * width):
                faces[first + pixel], nearness[first + pixel] = work.owners[pixel * WIDTH], work.nearness[pixel * WIDTH]
        else:
            touched = gather_fragments(scene, moment, view, painted, work)
            motion_px = max(motion_px, _shade_band(scene, moment, view, touched, work))
            _develop(work.colour, rows * width, linear, luminance[first:], rgb[3 * first :])
    return motion_px
