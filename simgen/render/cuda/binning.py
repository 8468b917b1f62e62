"""Project the visible faces, and sort large faces and decals into a list (a bin) for each tile of each view."""

from typing import Any

import numpy as np

from simgen.compute.cuda.atomics import atomic_add, atomic_max
from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.render.cuda.coverage import may_overlap
from simgen.render.cuda.tables import (
    CLUSTERS,
    DECAL_FACE,
    DECALS,
    ENTRIES_RESERVED,
    ENTRIES_USED,
    FRAME,
    GLARES,
    LARGE,
    MOST_CLUSTERS,
    NEARBY_USED,
    NOT_DRAWN,
    SETUPS_USED,
    SHADOWS,
    SMALL,
    SOLIDS,
    SPOTLIGHTS,
    TILE,
    UNSEEN,
    Bins,
    Faces,
    Frames,
    TileLayout,
    drawn_at,
    frame_of,
    view_of,
)
from simgen.render.raster.culling import EVERYWHERE_PX
from simgen.render.raster.decals import DECAL_BIAS, trace_outline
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
from simgen.render.raster.records import DECAL, NEAR_M, TAKES_MOVING_SHADOWS, FrameData, SceneBuffers, Viewport
from simgen.render.raster.tiles import TILE_PX
from simgen.render.raster.vectors import row
from simgen.render.shading.glare import glare_centre
from simgen.render.shading.pixels import may_shadow
from simgen.render.shading.spotlights import EFFECT_BITS, effects_on, face_radius_m

SMALL_AREA_PX = 50.0
"""One thread draws a face whose bounding box is no larger than this. The value has not been tuned on a GPU."""


@subkernel
def _span(corners_m: Any, axis: int) -> tuple[float, float]:
    """Return the least and the greatest image coordinate of the corners along an axis, in focal lengths."""
    low, high = EVERYWHERE_PX, -EVERYWHERE_PX
    for corner in corners_m:
        place = float(corner[axis]) / float(corner[2])
        low, high = min(place, low), max(place, high)
    return low, high


@subkernel
def _bound(corners_m: Any, focal_px: float, out: Any) -> bool:
    """Fill a face's ``BOUNDS``, and return whether any of it is beyond the near plane."""
    a, b, c, d = float(corners_m[0][2]), float(corners_m[1][2]), float(corners_m[2][2]), float(corners_m[3][2])
    nearest_m, farthest_m = min(a, b, c, d), max(a, b, c, d)
    out.far, out.near = 1 / farthest_m, 1 / max(nearest_m, NEAR_M)
    if nearest_m < NEAR_M:
        out.left = out.top = -EVERYWHERE_PX
        out.right = out.bottom = EVERYWHERE_PX
    else:
        (left, right), (top, bottom) = _span(corners_m, 0), _span(corners_m, 1)
        out.left, out.right, out.top, out.bottom = left * focal_px, right * focal_px, top * focal_px, bottom * focal_px
    return farthest_m >= NEAR_M


@subkernel
def _reserve(wanted: int, nearby: DeviceArray, counters: DeviceArray) -> Any:
    """Reserve a range of ``nearby``, and return its ends.

    If ``nearby`` is full the range is empty, and the counter tells the host, which enlarges it and draws again.
    """
    first = atomic_add(counters, NEARBY_USED, wanted) if wanted else 0
    return (0, 0) if first + wanted > len(nearby) else (first, first + wanted)


@subkernel
def _list_shadows(
    face: Any, shadows: DeviceArray, seen: DeviceArray, nearby: DeviceArray, counters: DeviceArray
) -> Any:
    """Reserve a range of ``nearby`` for the ``seen`` shadows that may fall on a face, fill it, and return its ends."""
    wanted = 0
    for at in range(len(seen)):
        wanted += may_shadow(shadows[seen[at]], face)
    first, last = _reserve(wanted, nearby, counters)
    end = first
    for at in range(len(seen)):
        if end < last and may_shadow(shadows[seen[at]], face):
            nearby[end] = seen[at]
            end += 1
    return first, end


@subkernel
def _list_spotlights(face: Any, frame: FrameData, seen: DeviceArray, nearby: DeviceArray, counters: DeviceArray) -> Any:
    """As ``_list_shadows``, for the spotlights that may affect a face."""
    wanted, radius_m = 0, face_radius_m(frame, face)
    for at in range(len(seen)):
        wanted += effects_on(frame, seen[at], face, radius_m) != 0
    first, last = _reserve(wanted, nearby, counters)
    end = first
    for at in range(len(seen)):
        effects = effects_on(frame, seen[at], face, radius_m) if end < last else 0
        if effects:
            nearby[end] = seen[at] << EFFECT_BITS | effects
            end += 1
    return first, end


@subkernel
def _reaches_tile(glare: Any, view: Viewport, tile_x: int, tile_y: int) -> bool:
    x_px, y_px = glare_centre(glare, view)
    gap_px = max(abs(x_px - (tile_x + 0.5) * TILE_PX), abs(y_px - (tile_y + 0.5) * TILE_PX))
    return gap_px < glare.reach_px + (TILE_PX / 2 + 1)


@subkernel
def _list_glares(view_tile: int, frames: Frames, layout: TileLayout, nearby: DeviceArray, counters: DeviceArray) -> Any:
    """As ``_list_shadows``, for the glares that reach into a view tile."""
    frame, tile = drawn_at(layout, view_tile, FRAME), drawn_at(layout, view_tile, TILE)
    glares, seen = frames.glares[frame], frames.seen[frame, GLARES, : frames.seen_counts[frame, GLARES]]
    view = view_of(layout, view_tile % layout.views)
    wanted, tile_x, tile_y = 0, tile % layout.tile_columns, tile // layout.tile_columns
    for at in range(len(seen)):
        wanted += _reaches_tile(glares[seen[at]], view, tile_x, tile_y)
    first, last = _reserve(wanted, nearby, counters)
    end = first
    for at in range(len(seen)):
        if end < last and _reaches_tile(glares[seen[at]], view, tile_x, tile_y):
            nearby[end] = seen[at]
            end += 1
    return first, end


@GpuKernel
@single_precision
def project(
    rank: int,
    scene: SceneBuffers,
    frames: Frames,
    layout: TileLayout,
    spread: float,
    faces: Faces,
    counters: DeviceArray,
) -> None:
    """Project the face of one rank, and class it as unseen, small, large or a decal. ``coverage`` has ``spread``."""
    index, own_rank = rank // layout.frame_ranks, rank % layout.frame_ranks
    frame, clusters = frame_of(frames, index), frames.seen_counts[index, CLUSTERS]
    entry, projected, camera = faces.ranks[rank], faces.projected[rank], frame.camera[0]
    entry.kind = UNSEEN
    if own_rank == 0:
        atomic_max(counters, MOST_CLUSTERS, clusters)
    if own_rank // layout.cluster_ranks >= clusters:
        return
    cluster = scene.clusters[frame.clusters[own_rank // layout.cluster_ranks]]
    number = cluster.first + own_rank % layout.cluster_ranks
    entry.face, entry.first_shadow, entry.end_shadow = number, 0, 0
    if number >= cluster.end:
        return
    face, rig_from_body = scene.faces[number], frame.bodies[cluster.body].rig_from_body
    if not project_plane(face, camera, rig_from_body, projected):
        return
    corners_m = corners_in_rig(face, rig_from_body)
    if not _bound(corners_m, float(camera.focal_px), projected):
        return
    project_edges(corners_m, projected)
    # The box is larger in the outer views, where the face's near and far ends have different disparities.
    margin_px = 1 + float(camera.max_offset_m * camera.focal_px) * (projected.near - projected.far)
    area_px = (projected.right - projected.left + margin_px) * (projected.bottom - projected.top + margin_px)
    entry.kind = DECAL_FACE if face.surface & DECAL and spread else SMALL if area_px <= SMALL_AREA_PX else LARGE
    if spread:
        shadows = frames.seen[index, SHADOWS, : frames.seen_counts[index, SHADOWS]]
        lamps = frames.seen[index, SPOTLIGHTS, : frames.seen_counts[index, SPOTLIGHTS]]
        if face.surface & TAKES_MOVING_SHADOWS:
            entry.first_shadow, entry.end_shadow = _list_shadows(face, frame.shadows, shadows, faces.nearby, counters)
        entry.first_light, entry.end_light = _list_spotlights(face, frame, lamps, faces.nearby, counters)


@subkernel
def _set_up(projected: Any, view: Viewport, box: Any, edges: Any, bias: float, out: Any) -> None:
    """Fill the ``SETUP`` record ``out`` with a face's box, edge functions and inverse depth in one view."""
    plane = inverse_depth_plane(projected, view, bias)
    out.limits[0], out.limits[1] = inverse_depth_limits(projected, bias)
    for edge in range(4):
        out.box[edge] = box[edge]
        out.edges[edge, 0], out.edges[edge, 1], out.edges[edge, 2] = edges[edge]
    out.plane[0], out.plane[1], out.plane[2] = plane


@subkernel
def stored_edges(setup: Any) -> Any:
    return row(setup.edges, 0), row(setup.edges, 1), row(setup.edges, 2), row(setup.edges, 3)


@GpuKernel
@single_precision
def fill_bins(
    thread: int,
    scene_faces: DeviceArray,
    bodies: DeviceArray,
    layout: TileLayout,
    faces: Faces,
    bins: Bins,
    entries: DeviceArray,
    counters: DeviceArray,
) -> None:
    """Add a ``LIST_ENTRY`` for each tile that a large face or a decal may touch, for one rank in one view."""
    rank, view_index = thread // layout.views, thread % layout.views
    entry, projected = faces.ranks[rank], faces.projected[rank]
    if entry.kind < LARGE:
        return
    face, view, is_decal = scene_faces[entry.face], view_of(layout, view_index), entry.kind == DECAL_FACE
    left, right, top, bottom = box = pixel_range(projected, view)
    if left >= right or top >= bottom or not faces_camera(projected, 0 if is_decal else face.surface, view):
        return
    edges, which, index = edge_functions(projected, view), DECALS if is_decal else SOLIDS, -1
    frame = rank // layout.frame_ranks
    for tile_y in range(top // TILE_PX, (bottom - 1) // TILE_PX + 1):
        for tile_x in range(left // TILE_PX, (right - 1) // TILE_PX + 1):
            slot = layout.slots[frame, tile_y * layout.tile_columns + tile_x]
            x, y = (tile_x + 0.5) * TILE_PX - 0.5, (tile_y + 0.5) * TILE_PX - 0.5
            if slot == NOT_DRAWN or not may_overlap(edges, x, y, TILE_PX / 2):
                continue
            # A setup is reserved only once the face is known to touch a tile that is drawn.
            if index < 0:
                index = atomic_add(counters, SETUPS_USED, 1)
            at, number = atomic_add(counters, ENTRIES_USED, 1), 2 * (slot * layout.views + view_index) + which
            if at < len(entries):
                listed = entries[at]
                listed.key, listed.list = np.int64(rank) << 32 | index, number
                listed.place = atomic_add(bins.lengths, number, 1)
    if 0 <= index < len(bins.setups):
        setup = bins.setups[index]
        setup.rank, setup.sides = rank, 0
        _set_up(projected, view, box, edges, DECAL_BIAS if is_decal else face.depth_bias, setup)
        if is_decal:
            setup.sides = trace_outline(face, bodies[frame, face.body].rig_from_body, view, setup.outline)


@subkernel
def _has_room(bins: Bins, counters: DeviceArray) -> bool:
    """If not, the pass will be drawn again. Until then all lists are empty, so that no index points past an array."""
    return counters[ENTRIES_USED] <= len(bins.ordered) and counters[SETUPS_USED] <= len(bins.setups)


@GpuKernel
@single_precision
def reserve_lists(
    view_tile: int, frames: Frames, layout: TileLayout, faces: Faces, bins: Bins, counters: DeviceArray
) -> None:
    """Find room in ``bins.ordered`` for a view tile's two lists, and list its glares."""
    for number in range(2 * view_tile, 2 * view_tile + 2):
        bins.lengths[number] = length = bins.lengths[number] if _has_room(bins, counters) else 0
        bins.starts[number] = atomic_add(counters, ENTRIES_RESERVED, length) if length else 0
    first, end = _list_glares(view_tile, frames, layout, faces.nearby, counters)
    faces.glare_ranges[view_tile, 0], faces.glare_ranges[view_tile, 1] = first, end


@GpuKernel
@single_precision
def gather_entries(at: int, entries: DeviceArray, bins: Bins, keys: DeviceArray, counters: DeviceArray) -> None:
    """Copy an entry's key into its list's range of ``keys``."""
    if at < counters[ENTRIES_USED] and _has_room(bins, counters):
        keys[bins.starts[entries[at].list] + entries[at].place] = entries[at].key


@GpuKernel
@single_precision
def order_bins(at: int, entries: DeviceArray, bins: Bins, keys: DeviceArray, counters: DeviceArray) -> None:
    """Sort each list by rank. An entry's place is the number of smaller entries (an enumeration sort).

    Near faces then hide far ones early, and decals add up in the same order as on the CPU.
    """
    if at < counters[ENTRIES_USED] and _has_room(bins, counters):
        key, number = entries[at].key, entries[at].list
        place = first = bins.starts[number]
        for other in range(first, first + bins.lengths[number]):
            place += keys[other] < key
        bins.ordered[place] = key & 0x7FFFFFFF


@subkernel
def list_range(bins: Bins, view_tile: int, which: int) -> tuple[int, int]:
    """The start and the end of one of a view tile's lists in ``bins.ordered``."""
    first = bins.starts[2 * view_tile + which]
    return first, first + bins.lengths[2 * view_tile + which]
