"""The CPU's main kernel, which draws one window in every view in turn.

The views show nearly the same faces and texels there, so this order finds them in the processor's cache.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import WIDTH, extract, floats, reduce_max, where
from simgen.render.cpu.blocks import COLUMN_PIXELS, TILE_BLOCKS, block_places, column_range, load_row, pixel_number
from simgen.render.cpu.depth_buffer import BLOCK_SAMPLES, at_pixels, make_mixed
from simgen.render.cpu.face_shading import add_face
from simgen.render.cpu.fragments import Counts, gather_fragments
from simgen.render.cpu.spotlights import add_glares
from simgen.render.cpu.visibility import find_visible, list_candidates
from simgen.render.cpu.workspace import NO_FRAGMENT, PLANE_PIXELS, RIPPLE, Workspace, light_index
from simgen.render.raster.intersection import rays_through
from simgen.render.raster.projection import inverse_depth_plane
from simgen.render.raster.records import FrameData, Pictures, SceneBuffers, Viewport
from simgen.render.raster.tiles import TILE_PX, TileWindow
from simgen.render.raster.vectors import scaled
from simgen.render.shading.pixels import (
    SKY_DEPTH_M,
    encode_pixel,
    flicker_depth,
    moving_depth_m,
    squared_motion,
    to_byte,
)


@subkernel
def _record_motion(
    scene: SceneBuffers, frame: FrameData, view: Viewport, first: int, end: int, work: Workspace
) -> None:
    """Raise each tile's entries of ``work.motion`` to the squared image motion of a range of one view's fragments."""
    fragments, out = work.fragments[0], work.motion
    for fragment in range(first, end):
        number, block = fragments.faces[fragment], fragments.blocks[fragment]
        (x, y), is_shown = block_places(block), load(fragments.weights, fragment * WIDTH) > 0.0
        body, depth_m = 0, floats(SKY_DEPTH_M)
        if number < len(scene.faces):
            body, projected = scene.faces[number].body, work.projected[number]
            depth_m = moving_depth_m(
                projected, 1.0 / max(at_pixels(inverse_depth_plane(projected, view, 1.0), x, y), 0.0)
            )
        for side in range(2):
            at = side * out.shape[1] + block // TILE_BLOCKS * WIDTH
            squared = squared_motion(frame.bodies[body].motion[side], view, rays_through(view, x, y), depth_m)
            store(out, at, max(where(is_shown, squared, 0.0), load(out, at)))


@subkernel
def _write_row(window: np.ndarray, y: int, count: int, weight: float, linear: bool, out: Pictures, to: int) -> None:
    """Write a row of a view's light, times ``weight``, to the pictures that are not empty, from pixel ``to``."""
    for first in range(0, count, WIDTH):
        at = pixel_number(first, y)
        light = load_row(window, at), load_row(window, PLANE_PIXELS + at), load_row(window, 2 * PLANE_PIXELS + at)
        light = scaled(light, weight)
        grey, coded = encode_pixel(light, linear)
        depth = (
            flicker_depth(light, load_row(window, RIPPLE * PLANE_PIXELS + at) * weight) if len(out.flicker) else grey
        )
        if first + WIDTH <= count and len(out.rgb) + len(out.light) == 0:
            store(out.luminance, to + first, grey)
            if len(out.flicker):
                store(out.flicker, to + first, depth)
            continue
        for index in range(min(WIDTH, count - first)):
            pixel = to + first + index
            out.luminance[pixel] = extract(grey, index)
            if len(out.flicker):
                out.flicker[pixel] = extract(depth, index)
            for channel in range(3 if len(out.rgb) else 0):
                out.rgb[3 * pixel + channel] = to_byte(extract(coded[channel], index))
            for channel in range(3 if len(out.light) else 0):
                out.light[3 * pixel + channel] = extract(light[channel], index)


@subkernel
def _write_surfaces(depth: Any, y: int, count: int, pattern: Any, faces: np.ndarray, inverse_depth: np.ndarray) -> None:
    """Write the face and depth of each pixel's first sample in a row of the window."""
    for x in range(count):
        block, element = divmod(pixel_number(x, y), WIDTH)
        make_mixed(depth, block, pattern)
        at = block * BLOCK_SAMPLES + element
        faces[x], inverse_depth[x] = depth.faces[at], depth.inverse_depth[at]


@subkernel
def _draw_window(
    scene: SceneBuffers,
    frame: FrameData,
    work: Workspace,
    window: TileWindow,
    offsets_m: np.ndarray,
    patterns: np.ndarray,
    linear: bool,
    motion_px: np.ndarray,
    pictures: Pictures,
    faces: np.ndarray,
    inverse_depth: np.ndarray,
) -> None:
    camera, (left, top, width, rows) = frame.camera[0], window
    left_px, top_px = left + (1 - camera.width) / 2, top + (1 - camera.height) / 2
    centre = Viewport(0.0, 0.0, camera.focal_px, left_px, top_px, width, rows)
    candidates, shift_px_per_m = list_candidates(frame, centre, work), camera.focal_px * camera.inverse_focus
    channels = RIPPLE + (len(pictures.flicker) + len(frame.glares) > 0)
    work.motion.fill(0)
    for first_view in range(0, len(offsets_m), len(work.views)):
        views = work.views[: len(offsets_m) - first_view]
        for index in range(len(views)):
            for channel in range(channels):
                for pixel in range(0, column_range(0, width)[1] * COLUMN_PIXELS, WIDTH):
                    store(work.light, light_index(index, 0) + channel * PLANE_PIXELS + pixel, floats(0.0))
        for pattern in patterns:
            counts = Counts(0, 0, 0)
            for index, kept in enumerate(views):
                x_m, y_m = offsets_m[first_view + index, 0], offsets_m[first_view + index, 1]
                view_left_px, view_top_px = left_px - x_m * shift_px_per_m, top_px - y_m * shift_px_per_m
                view = Viewport(x_m, y_m, camera.focal_px, view_left_px, view_top_px, width, rows)
                kept.x_m, kept.y_m, kept.left_px, kept.top_px = x_m, y_m, view_left_px, view_top_px
                decals = find_visible(scene, frame, centre, view, pattern, candidates, work)
                if len(faces):
                    for y in range(rows):
                        first = ((first_view + index) * camera.height + top + y) * camera.width + left
                        _write_surfaces(work.depth[0], y, width, pattern, faces[first:], inverse_depth[first:])
                    continue
                before, counts = counts, gather_fragments(scene, frame, view, pattern, decals, counts, work)
                if len(motion_px):
                    _record_motion(scene, frame, view, before.fragments, counts.fragments, work)
                add_glares(frame, view, pattern, index, work)
            for number in work.fragments[0].shown_faces[: counts.shown_faces]:
                add_face(scene, frame, centre, views, number, channels, work)
                work.last_fragments[number] = NO_FRAGMENT
        for index in range(0 if len(faces) else len(views)):
            for y in range(rows):
                first = ((first_view + index) * camera.height + top + y) * camera.width + left
                _write_row(work.light[index], y, width, 1 / len(patterns), linear, pictures, first)
    for side in range(len(motion_px)):
        for tile in range(-(-width // TILE_PX)):
            squared = reduce_max(load(work.motion, side * work.motion.shape[1] + tile * WIDTH))
            motion_px[side, top // TILE_PX, left // TILE_PX + tile] = np.sqrt(squared) * camera.focal_px


@kernel
def draw_windows(
    scene: SceneBuffers,
    frame: FrameData,
    work: Workspace,
    windows: np.ndarray,
    offsets_m: np.ndarray,
    patterns: np.ndarray,
    linear: bool,
    motion_px: np.ndarray,
    pictures: Pictures,
    faces: np.ndarray,
    inverse_depth: np.ndarray,
) -> None:
    """Draw ``windows`` (N, 4) in the views at ``offsets_m`` (V, 3), and fill in ``motion_px`` (2, rows, columns).

    It fills either ``pictures`` or, for labels, ``faces`` and ``inverse_depth`` from each pixel's first sample. All are
    flat and hold whole views. Pass an empty array for any output that is not wanted, ``motion_px`` included.
    """
    for index in range(len(windows)):
        window = TileWindow(windows[index, 0], windows[index, 1], windows[index, 2], windows[index, 3])
        _draw_window(scene, frame, work, window, offsets_m, patterns, linear, motion_px, pictures, faces, inverse_depth)
