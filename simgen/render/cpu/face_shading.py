"""Add one face's light to the pixels that show it, in a group of views.

The pixels of its fragments are packed into batches of points, so that SIMD vectors are full, and have one material.
"""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned

from simgen.compute.compaction import set_bit_ranks, set_bits
from simgen.compute.jit import subkernel
from simgen.compute.memory import load, load_wide, on_stack, store
from simgen.compute.simd import WIDE, WIDTH, count_bits, floats, full_like, mask_bits, permuted
from simgen.render.cpu.blocks import pixel_places
from simgen.render.cpu.look_ups import POINTS, look_up, store_hit, store_rows, wide_hit, wide_look_ups
from simgen.render.cpu.spotlights import nearby_spotlights
from simgen.render.cpu.taps import BATCH, ROW
from simgen.render.cpu.workspace import NO_FRAGMENT, PLANE_PIXELS, Workspace, light_index
from simgen.render.raster.intersection import intersect, rays_through
from simgen.render.raster.projection import camera_height_m
from simgen.render.raster.records import TAKES_MOVING_SHADOWS, TWO_SIDED, FrameData, Nearby, SceneBuffers, Viewport
from simgen.render.shading.pixels import may_shadow, sky_fragments
from simgen.render.shading.surface import shade

_new_points = on_stack(POINTS)


@subkernel
def _nearby(scene: SceneBuffers, frame: FrameData, number: int, work: Workspace) -> Nearby:
    """The moving shadows and the spotlights that may affect a face."""
    face, count = scene.faces[number], 0
    if face.surface & TAKES_MOVING_SHADOWS:
        for index in range(len(frame.shadows)):
            work.nearby_shadows[count] = index
            count += may_shadow(frame.shadows[index], face)
    first, end = nearby_spotlights(scene, frame, number, work) if len(frame.spotlights) else (0, 0)
    return Nearby(work.nearby_shadows[:count], work.spotlight_entries[first:end])


@subkernel
def _pack(
    fragments: Any, fragment: int, views: np.ndarray, behind: int, focal_px: float, points: Any
) -> tuple[int, int]:
    """Make a batch of points of the fragments from ``fragment`` on. Returns the first that is left, and their count.

    ``behind`` has a bit for each of the ``views`` that sees the face from behind. A batch shows only one side.
    """
    count, side = 0, behind >> fragments.views[unsigned(fragment)] & 1
    while fragment != NO_FRAGMENT and count <= BATCH - WIDTH:
        index = fragments.views[unsigned(fragment)]
        if behind >> index & 1 != side:
            break
        view, shown = views[unsigned(index)], mask_bits(load(fragments.weights, fragment * WIDTH) > 0.0)
        x, y = pixel_places(set_bits(shown) + fragments.blocks[unsigned(fragment)] * WIDTH)
        rays = rays_through(Viewport(0.0, 0.0, focal_px, view.left_px, view.top_px, 0, 0), x, y)
        store_rows(points.rays, count, (rays[0], rays[1]))
        store_rows(points.eyes_m, count, (floats(view.x_m), floats(view.y_m)))
        count, fragment = count + count_bits(shown), fragments.next[unsigned(fragment)]
    # The last vector is filled up with the last point, since stale ones could need other mip levels.
    for row in range(2):
        for at in range(count, -(-count // WIDE) * WIDE, WIDTH):
            store(points.rays, row * ROW + at, floats(points.rays[row, unsigned(count - 1)]))
            store(points.eyes_m, row * ROW + at, floats(points.eyes_m[row, unsigned(count - 1)]))
    return fragment, count


@subkernel
def _unpack(fragments: Any, fragment: int, end: int, points: Any, channels: int, light: np.ndarray) -> None:
    """Add the light of a batch to the pixels of the fragments that it was made of."""
    count = 0
    while fragment != end:
        weights = load(fragments.weights, fragment * WIDTH)
        shown = mask_bits(weights > 0.0)
        to = light_index(fragments.views[unsigned(fragment)], fragments.blocks[unsigned(fragment)])
        ranks = set_bit_ranks(shown)
        for channel in range(4):
            if channel < channels:
                values, at = permuted(load(points.light, channel * ROW + count), ranks), to + channel * PLANE_PIXELS
                store(light, at, load(light, at) + values * weights)
        count, fragment = count + count_bits(shown), fragments.next[unsigned(fragment)]


@subkernel
def _wide_rays(points: Any, at: int) -> Any:
    x = load_wide(points.rays, at)
    return x, load_wide(points.rays, ROW + at), full_like(x, 1.0)


@subkernel
def _shade_batch(
    scene: SceneBuffers,
    frame: FrameData,
    number: int,
    side: float,
    nearby: Nearby,
    points: Any,
    count: int,
    work: Workspace,
) -> None:
    """Fill in the light of the first ``count`` points. ``side`` is -1 where they see the face from behind."""
    face, projected, focal_px = scene.faces[number], work.projected[number], frame.camera[0].focal_px
    body = frame.bodies[face.body]
    for at in range(0, -(-count // WIDE) * WIDE, WIDTH):
        view = Viewport(load(points.eyes_m, at), load(points.eyes_m, ROW + at), focal_px, 0.0, 0.0, 0, 0)
        rays = load(points.rays, at), load(points.rays, ROW + at), floats(1.0)
        store_hit(points, at, intersect(face, projected, body, view, rays))
    look_up(scene, face, body.world_from_body, side, points, count)
    for at in range(0, count, WIDE):
        hit, footprint_m, read = wide_hit(points, at), load_wide(points.footprint_m, at), wide_look_ups(points, at)
        colour, ripple = shade(
            scene, frame, face, hit, footprint_m, read, _wide_rays(points, at), focal_px, side, nearby
        )
        store_rows(points.light, at, (*colour, ripple))


@subkernel
def add_face(
    scene: SceneBuffers,
    frame: FrameData,
    centre: Viewport,
    views: np.ndarray,
    number: int,
    channels: int,
    work: Workspace,
) -> None:
    """Add the first ``channels`` of a face's or the sky's light to ``work.light``."""
    fragments, points = work.fragments[0], _new_points()
    fragment: Any = np.int64(work.last_fragments[number])
    is_sky, behind = number == len(scene.faces), 0
    nearby = (
        Nearby(work.nearby_shadows[:0], work.spotlight_entries[:0]) if is_sky else _nearby(scene, frame, number, work)
    )
    if not is_sky and scene.faces[number].surface & TWO_SIDED:
        for index in range(len(views)):
            behind |= (camera_height_m(work.projected[number], views[index]) <= 0) << index
    while fragment != NO_FRAGMENT:
        end, count = _pack(fragments, fragment, views, behind, centre.focal_px, points)
        if is_sky:
            for at in range(0, count, WIDE):
                colour, ripple, _ = sky_fragments(scene, frame, centre, _wide_rays(points, at))
                store_rows(points.light, at, (*colour, ripple))
        else:
            side = -1.0 if behind >> fragments.views[fragment] & 1 else 1.0
            _shade_batch(scene, frame, number, side, nearby, points, count, work)
        _unpack(fragments, fragment, end, points, channels, work.light)
        fragment = end
