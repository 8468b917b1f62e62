"""Which face each sample of a window sees. The eight samples of a pixel are one vector."""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import WIDTH, Simd, counting_from, extract, floats, ints, mask_bits, to_float, to_int, where
from simgen.render.culling import bound, out_of_sight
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
from simgen.render.records import CUTOUT, PAINT, Moment, Scene, View
from simgen.render.samples import opacity_thresholds
from simgen.render.surface import meet, opacity_at, pixel_rays
from simgen.render.workspace import Workspace


@subkernel
def _project(face: Any, camera: Any, rig_from_body: np.ndarray, out: Any) -> None:
    a, b, c, d = corners_m = corners_in_rig(face, rig_from_body)
    number = counting_from(0)
    first_two, odd = number < 2, (number & 1) == 1
    x = where(first_two, where(odd, floats(a[0]), b[0]), where(odd, floats(c[0]), d[0]))
    y = where(first_two, where(odd, floats(a[1]), b[1]), where(odd, floats(c[1]), d[1]))
    z = where(first_two, where(odd, floats(a[2]), b[2]), where(odd, floats(c[2]), d[2]))
    if not project_plane(face, camera, rig_from_body, out) or out_of_sight(camera, (x, y, z), 0.0):
        out.near = 0
        return
    bound(camera, (x, y, z), out)
    project_edges(corners_m, out)


@subkernel
def _is_hidden(bounds: Any, view: View, nearness: np.ndarray) -> bool:
    left, right, top, bottom = pixel_range(bounds, view)
    for y in range(top, bottom):
        for pixel in range(y * view.width + left, y * view.width + right):
            if mask_bits(load(nearness, pixel * WIDTH) < bounds.near * 1.001):
                return False
    return True


@subkernel
def _narrow(edge: Any, rows: Simd, left: Simd, right: Simd) -> tuple[Simd, Simd]:
    """Cut eight rows' spans down to the pixels that reach inside an edge."""
    inside = rows * edge[1] + (edge[2] + (abs(edge[0]) + abs(edge[1])) / 2)
    limit = inside * (1 / (abs(edge[0]) + 1e-20)) + (0.0 if edge[0] else 1e9)
    return (max(1.0 - limit, left), right) if edge[0] > 0 else (left, min(limit + 1.0, right))


@subkernel
def at_samples(plane: Any, y: int, pattern: Any) -> Simd:
    """A linear function at the samples of the first pixel in row ``y``."""
    return load(pattern.x_px, 0) * plane[0] + load(pattern.y_px, 0) * plane[1] + (plane[1] * y + plane[2])


@subkernel
def _draw_face(number: int, surface: int, bias: float, view: View, pattern: Any, work: Workspace) -> int:
    """Draw a solid face. For a cut-out, only list the pixels where it would show, and return their count."""
    projected = work.projected[number]
    left, right, top, bottom = pixel_range(projected, view)
    if left >= right or top >= bottom or not faces_eye(projected, surface, view):
        return 0
    a, b, c, d = edge_functions(projected, view)
    plane = nearness_plane(projected, view, bias)
    farthest, nearest = nearness_limits(projected, bias)
    pending = 0
    for first_row in range(top, bottom, WIDTH):
        rows, lefts, rights = to_float(counting_from(first_row)), floats(left), floats(right)
        lefts, rights = _narrow(a, rows, lefts, rights)
        lefts, rights = _narrow(b, rows, lefts, rights)
        lefts, rights = _narrow(c, rows, lefts, rights)
        lefts, rights = _narrow(d, rows, lefts, rights)
        starts, ends = to_int(min(lefts, right)), to_int(max(rights, left))
        for y in range(first_row, min(first_row + WIDTH, bottom)):
            start, end = extract(starts, y - first_row), extract(ends, y - first_row)
            row_a, row_b, row_c = at_samples(a, y, pattern), at_samples(b, y, pattern), at_samples(c, y, pattern)
            row_d, row_nearness, x = at_samples(d, y, pattern), at_samples(plane, y, pattern), floats(start)
            for pixel in range(y * view.width + start, y * view.width + end):
                inside = min(min(row_a + x * a[0], row_b + x * b[0]), min(row_c + x * c[0], row_d + x * d[0]))
                nearness = min(max(row_nearness + x * plane[0], farthest), nearest)
                before = load(work.nearness, pixel * WIDTH)
                shows = (inside >= 0.0) & (nearness > before)
                x += 1.0
                if surface & CUTOUT:
                    work.pending_pixels[np.uint64(pending)] = pixel
                    store(work.pending_nearness, pending * WIDTH, where(shows, nearness, 0.0))
                    pending += mask_bits(shows) != 0
                else:
                    store(work.nearness, pixel * WIDTH, where(shows, nearness, before))
                    store(work.owners, pixel * WIDTH, where(shows, number, load(work.owners, pixel * WIDTH)))
    return pending


@subkernel
def _cut_out(scene: Scene, moment: Moment, number: int, count: int, view: View, pattern: Any, work: Workspace) -> None:
    """Give the listed pixels' samples to a cut-out, in proportion to its filtered opacity."""
    face = scene.faces[number]
    thresholds = (opacity_thresholds(number) - 0.5) * pattern.spread + (0.5 + pattern.opacity_shift)
    for first in range(0, count, WIDTH):
        rays = pixel_rays(view, load(work.pending_pixels, first))
        opacity = opacity_at(scene, face, meet(face, work.projected[number], moment.bodies[face.body], view, rays))
        for entry in range(first, min(first + WIDTH, count)):
            at, nearness = work.pending_pixels[np.uint64(entry)] * WIDTH, load(work.pending_nearness, entry * WIDTH)
            shows = (nearness > 0.0) & (thresholds < extract(opacity, entry - first))
            store(work.nearness, at, where(shows, nearness, load(work.nearness, at)))
            store(work.owners, at, where(shows, number, load(work.owners, at)))


@subkernel
def list_candidates(moment: Moment, view: View, work: Workspace) -> int:
    """Fill ``work.candidates`` for the window of ``view`` in every camera, and return their count."""
    reach = moment.camera[0].reach_m * view.focal_px
    left, right = view.left_px - 0.5, view.left_px + view.width - 0.5
    top, bottom = view.top_px - 0.5, view.top_px + view.rows - 0.5
    count = 0
    for index in range(len(moment.clusters)):
        seen = moment.clusters[index]
        gap_px = max(left - seen.right, seen.left - right, top - seen.bottom, seen.top - bottom)
        work.candidates[count] = index
        count += gap_px <= reach * seen.near
    return count


@subkernel
def find_visible(scene: Scene, moment: Moment, view: View, pattern: Any, candidates: int, work: Workspace) -> int:
    """Fill ``work.owners`` and ``work.nearness``.

    Unless the samples lie at the pixels' centres, road markings are left out and listed in ``work.painted``. Their
    count is returned.
    """
    for pixel in range(view.rows * view.width):
        store(work.nearness, pixel * WIDTH, floats(0.0))
        store(work.owners, pixel * WIDTH, ints(len(scene.faces)))
    painted = 0
    for index in work.candidates[:candidates]:
        seen = moment.clusters[index]
        if _is_hidden(seen, view, work.nearness):
            continue
        cluster = scene.clusters[seen.cluster]
        if not work.is_projected[index]:
            work.is_projected[index] = True
            rig_from_body = moment.bodies[cluster.body].rig_from_body
            for number in range(cluster.first, cluster.end):
                _project(scene.faces[number], moment.camera[0], rig_from_body, work.projected[number])
        for number in range(cluster.first, cluster.end):
            face = scene.faces[number]
            if work.projected[number].near == 0:
                continue
            if face.surface & PAINT and pattern.spread:
                work.painted[painted] = number
                painted += 1
                continue
            count = _draw_face(number, face.surface, face.depth_bias, view, pattern, work)
            if count:
                _cut_out(scene, moment, number, count, view, pattern, work)
    return painted
