"""From the clusters in sight to projected faces, and to each job's lists of large faces and markings."""

from typing import Any

import numpy as np

from simgen.compute.cuda.atomics import atomic_add, atomic_max
from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.render.cuda.coverage import reaches
from simgen.render.cuda.tables import (
    LARGE,
    LONGEST_LIST,
    MARKING,
    MARKINGS,
    NEARBY_USED,
    SETUPS_USED,
    SMALL,
    SOLIDS,
    UNSEEN,
    Bins,
    Faces,
    Layout,
    job_of,
    view_of,
)
from simgen.render.culling import EVERYWHERE_PX
from simgen.render.markings import PAINT_BIAS, trace_outline
from simgen.render.maths import row
from simgen.render.pixels import may_shadow
from simgen.render.projection import (
    corners_in_rig,
    edge_functions,
    faces_eye,
    nearness_limits,
    nearness_plane,
    pixel_range,
    project_edges,
    project_plane,
)
from simgen.render.records import GROUND, NEAR_M, PAINT, Moment, Scene, View
from simgen.render.tiles import TILE_PX

SMALL_AREA_PX = 50.0
"""One thread draws a face whose box is no larger than this."""
SORTERS = 64
"""Threads for each list."""


@GpuKernel
@single_precision
def reset(thread: int, tally: DeviceArray, lengths: DeviceArray) -> None:
    if thread < len(tally):
        tally[thread] = 0
    if thread < len(lengths):
        lengths[thread, SOLIDS] = lengths[thread, MARKINGS] = 0


@subkernel
def _span(corners_m: Any, axis: int) -> tuple[float, float]:
    """The least and the greatest image coordinate, in focal lengths."""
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
def _list_shadows(face: Any, shadows: DeviceArray, count: int, nearby: DeviceArray, tally: DeviceArray) -> Any:
    wanted = 0
    for index in range(count):
        wanted += may_shadow(shadows[index], face)
    first = end = atomic_add(tally, NEARBY_USED, wanted) if wanted else 0
    if wanted == 0 or first + wanted > len(nearby):
        return 0, 0
    for index in range(count):
        if end < first + wanted and may_shadow(shadows[index], face):
            nearby[end] = index
            end += 1
    return first, end


@GpuKernel
@single_precision
def project(
    slot: int,
    scene: Scene,
    moment: Moment,
    shadows: int,
    layout: Layout,
    spread: float,
    faces: Faces,
    tally: DeviceArray,
) -> None:
    """A thread for each slot. Of the clusters in sight, ``moment`` has only the numbers."""
    entry, projected, camera = faces.slots[slot], faces.projected[slot], moment.camera[0]
    cluster = scene.clusters[moment.clusters[slot // layout.cluster_slots]]
    number = cluster.first + slot % layout.cluster_slots
    entry.face, entry.kind, entry.first_shadow, entry.end_shadow = number, UNSEEN, 0, 0
    if number >= cluster.end:
        return
    face, rig_from_body = scene.faces[number], moment.bodies[cluster.body].rig_from_body
    if not project_plane(face, camera, rig_from_body, projected):
        return
    corners_m = corners_in_rig(face, rig_from_body)
    if not _bound(corners_m, float(camera.focal_px), projected):
        return
    project_edges(corners_m, projected)
    margin_px = 1 + float(camera.reach_m * camera.focal_px) * (projected.near - projected.far)
    area_px = (projected.right - projected.left + margin_px) * (projected.bottom - projected.top + margin_px)
    entry.kind = MARKING if face.surface & PAINT and spread else SMALL if area_px <= SMALL_AREA_PX else LARGE
    if face.surface & GROUND:
        entry.first_shadow, entry.end_shadow = _list_shadows(face, moment.shadows, shadows, faces.nearby, tally)


@subkernel
def _set_up(projected: Any, view: View, box: Any, edges: Any, bias: float, out: Any) -> None:
    plane = nearness_plane(projected, view, bias)
    out.limits[0], out.limits[1] = nearness_limits(projected, bias)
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
    layout: Layout,
    faces: Faces,
    bins: Bins,
    unordered: DeviceArray,
    tally: DeviceArray,
) -> None:
    """A thread for each slot and view. An entry of the ``unordered`` lists is a slot above the number of a setup."""
    slot, view_index = thread // layout.views, thread % layout.views
    entry, projected = faces.slots[slot], faces.projected[slot]
    if entry.kind < LARGE:
        return
    face, view, is_marking = scene_faces[entry.face], view_of(layout, view_index), entry.kind == MARKING
    left, right, top, bottom = box = pixel_range(projected, view)
    if left >= right or top >= bottom or not faces_eye(projected, 0 if is_marking else face.surface, view):
        return
    edges, which, index = edge_functions(projected, view), MARKINGS if is_marking else SOLIDS, -1
    for tile_y in range(top // TILE_PX, (bottom - 1) // TILE_PX + 1):
        for tile_x in range(left // TILE_PX, (right - 1) // TILE_PX + 1):
            tile = tile_y * layout.tile_columns + tile_x
            x, y = (tile_x + 0.5) * TILE_PX - 0.5, (tile_y + 0.5) * TILE_PX - 0.5
            if not (layout.is_drawn[tile] and reaches(edges, x, y, TILE_PX / 2)):
                continue
            if index < 0:
                index = atomic_add(tally, SETUPS_USED, 1)
            job = tile * layout.views + view_index
            at = atomic_add(bins.lengths, (job, which), 1)
            if at < unordered.shape[2]:
                unordered[job, which, at] = np.int64(slot) << 32 | index
            else:
                atomic_max(tally, LONGEST_LIST, at + 1)
    if 0 <= index < len(bins.setups):
        setup = bins.setups[index]
        setup.slot, setup.sides = slot, 0
        _set_up(projected, view, box, edges, PAINT_BIAS if is_marking else face.depth_bias, setup)
        if is_marking:
            setup.sides = trace_outline(face, bodies[face.body].rig_from_body, view, setup.outline)


@subkernel
def list_length(bins: Bins, job: int, which: int) -> int:
    return min(bins.lengths[job, which], int(bins.ordered.shape[2]))


@GpuKernel
@single_precision
def order_bins(thread: int, layout: Layout, bins: Bins, unordered: DeviceArray) -> None:
    """Sort by counting lesser entries. Near faces then hide far ones early, and markings add up in a fixed order."""
    job, which = job_of(layout, thread // (2 * SORTERS))[0], thread // SORTERS % 2
    length, entries = list_length(bins, job, which), unordered[job, which]
    for at in range(thread % SORTERS, length, SORTERS):
        entry, rank = entries[at], 0
        for other in range(length):
            rank += entries[other] < entry
        # A drawing that ran out of setups is done again, but meanwhile must read nothing beyond them.
        bins.ordered[job, which, rank] = min(int(entry & 0x7FFFFFFF), len(bins.setups) - 1)
