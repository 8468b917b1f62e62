"""The depth test: which face each sample of a window sees."""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import WIDTH, counting_from, floats, mask_bits, where
from simgen.render.cpu.blocks import block_places
from simgen.render.cpu.depth_buffer import MIXED, SAMPLES, clear, cover_blocks, draw_samples, is_hidden
from simgen.render.cpu.taps import BATCH, add_texture, new_taps, put_tap
from simgen.render.cpu.workspace import Workspace
from simgen.render.raster.culling import fill_bounds, out_of_sight
from simgen.render.raster.intersection import opacity_tap, rays_through
from simgen.render.raster.projection import (
    corners_in_rig,
    edge_functions,
    faces_camera,
    inverse_depth_limits,
    inverse_depth_plane,
    pixel_range,
    project_edges,
    project_plane,
)
from simgen.render.raster.records import CUTOUT, DECAL, FrameData, SceneBuffers, Viewport
from simgen.render.raster.samples import opacity_thresholds
from simgen.render.raster.textures import ALPHA

_NOT_LISTED = -1


@subkernel
def project_face(face: Any, camera: Any, rig_from_body: np.ndarray, out: Any) -> None:
    """Fill a face's ``PROJECTED`` record. A face that no view can see is marked by ``near`` = 0."""
    a, b, c, d = corners_m = corners_in_rig(face, rig_from_body)
    number = counting_from(0)
    first_two, odd = number < 2, (number & 1) == 1
    # The four corners go into SIMD vectors, so that the tests for a box's eight corners serve here too.
    x = where(first_two, where(odd, floats(a[0]), b[0]), where(odd, floats(c[0]), d[0]))
    y = where(first_two, where(odd, floats(a[1]), b[1]), where(odd, floats(c[1]), d[1]))
    z = where(first_two, where(odd, floats(a[2]), b[2]), where(odd, floats(c[2]), d[2]))
    if not project_plane(face, camera, rig_from_body, out) or out_of_sight(camera, (x, y, z), 0.0):
        out.near = 0
        return
    fill_bounds(camera, (x, y, z), out)
    project_edges(corners_m, out)


@subkernel
def _cut_out(
    scene: SceneBuffers, frame: FrameData, number: int, count: int, view: Viewport, pattern: Any, work: Workspace
) -> int:
    """Find a cut-out's opacity in its ``count`` touched blocks. Keep those where it shows, and return their count.

    It covers a pixel's samples in proportion to its opacity (alpha to coverage).
    """
    depth, face, taps = work.depth[0], scene.faces[number], new_taps()
    texture = scene.textures[scene.materials[face.material].texture]
    thresholds = (opacity_thresholds(number) - 0.5) * pattern.spread + (0.5 + pattern.opacity_shift)
    store(depth.sample_offsets, 5 * SAMPLES, thresholds)
    kept, least = 0, (0.5 / SAMPLES - 0.5) * pattern.spread + (0.5 + pattern.opacity_shift)
    projected, body = work.projected[number], frame.bodies[face.body]
    for first in range(0, count, BATCH // WIDTH):
        vectors = min(count - first, BATCH // WIDTH)
        for index in range(vectors):
            x, y = block_places(depth.touched[unsigned(first + index)])
            tap = opacity_tap(texture, face, projected, body, view, rays_through(view, x, y))
            put_tap(taps, index, (first + index) * WIDTH, texture, tap, floats(1.0))
        for index in range(first, first + vectors):
            store(depth.opacity, index * WIDTH, floats(0.0))
        add_texture(taps, vectors, scene.texels, texture, (ALPHA, ALPHA + 1), depth.opacity)
    for index in range(count):
        opacity = load(depth.opacity, index * WIDTH)
        store(depth.opacity, kept * WIDTH, opacity)
        depth.touched[unsigned(kept)] = depth.touched[unsigned(index)]
        kept += mask_bits(opacity > least) != 0
    return kept


@subkernel
def _draw_face(
    scene: SceneBuffers, frame: FrameData, number: int, view: Viewport, pattern: Any, work: Workspace
) -> None:
    face, projected, depth = scene.faces[unsigned(number)], work.projected[unsigned(number)], work.depth[0]
    box, is_cutout = pixel_range(projected, view), face.surface & CUTOUT != 0
    if box[0] >= box[1] or box[2] >= box[3] or not faces_camera(projected, face.surface, view):
        return
    edges, plane = edge_functions(projected, view), inverse_depth_plane(projected, view, face.depth_bias)
    limits = inverse_depth_limits(projected, face.depth_bias)
    count = cover_blocks(depth, box, edges, plane, limits[1], MIXED if is_cutout else number)
    if count and is_cutout:
        count = _cut_out(scene, frame, number, count, view, pattern, work)
    if count:
        draw_samples(depth, count, number, edges, plane, limits, is_cutout, pattern)


@subkernel
def _may_show(bounds: Any, camera: Any, centre: Viewport) -> bool:
    """Whether any camera may show some of ``bounds`` in its window. ``centre`` is that of the array's centre."""
    left, right = centre.left_px - 0.5, centre.left_px + centre.width - 0.5
    top, bottom = centre.top_px - 0.5, centre.top_px + centre.rows - 0.5
    gap_px = max(left - bounds.right, bounds.left - right, top - bounds.bottom, bounds.top - bottom)
    # A view shifts a point in proportion to its distance from the focus, in inverse depth.
    from_focus = max(bounds.near - camera.inverse_focus, camera.inverse_focus - bounds.far)
    return gap_px <= camera.max_offset_m * camera.focal_px * from_focus


@subkernel
def list_candidates(frame: FrameData, centre: Viewport, work: Workspace) -> int:
    """List in ``work.candidates`` the clusters that any camera may show in the window, and return their count."""
    count = 0
    for index in range(len(frame.clusters)):
        work.candidates[count, 0], work.candidates[count, 1], work.candidates[count, 2] = index, _NOT_LISTED, 0
        count += _may_show(frame.clusters[index], frame.camera[0], centre)
    return count


@subkernel
def _list_faces(scene: SceneBuffers, frame: FrameData, centre: Viewport, index: int, work: Workspace) -> int:
    """List in ``work.window_faces`` a visible cluster's faces that any camera may show in the window.

    The list starts at the number of the cluster's first face. Returns its end.
    """
    cluster, camera = scene.clusters[frame.clusters[index].cluster], frame.camera[0]
    # A cluster is projected when a view first needs it, so one that stays hidden never is.
    if not work.is_projected[index]:
        work.is_projected[index] = True
        for number in range(cluster.first, cluster.end):
            project_face(scene.faces[number], camera, frame.bodies[cluster.body].rig_from_body, work.projected[number])
    end = cluster.first
    for number in range(cluster.first, cluster.end):
        work.window_faces[end] = number
        end += (work.projected[number].near != 0) & _may_show(work.projected[number], camera, centre)
    return end


@subkernel
def find_visible(
    scene: SceneBuffers,
    frame: FrameData,
    centre: Viewport,
    view: Viewport,
    pattern: Any,
    candidates: int,
    work: Workspace,
) -> int:
    """Fill the depth buffer from the ``candidates`` clusters.

    Decals are left out and listed in ``work.decals``, and their count is returned. For labels, where all samples lie at
    the pixel's centre, decals are drawn like any other face.
    """
    clear(work.depth[0], view, len(scene.faces))
    decals = 0
    for candidate in work.candidates[:candidates]:
        seen = frame.clusters[unsigned(candidate[0])]
        if candidate[1] == candidate[2] or is_hidden(work.depth[0], seen, view):
            continue
        if candidate[1] == _NOT_LISTED:
            candidate[1] = scene.clusters[seen.cluster].first
            candidate[2] = _list_faces(scene, frame, centre, candidate[0], work)
        for at in range(candidate[1], candidate[2]):
            number = work.window_faces[unsigned(at)]
            if scene.faces[unsigned(number)].surface & DECAL and pattern.spread:
                work.decals[decals] = number
                decals += 1
            else:
                _draw_face(scene, frame, number, view, pattern, work)
    return decals
