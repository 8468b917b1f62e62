"""Which face each sample of a window sees. The eight samples of a pixel are one vector.

Edge functions are planes through the eye, so faces that reach behind the camera need no clipping.
"""

from typing import Any

import numpy as np

from simgen.jit import subkernel
from simgen.lanes import (
    WIDTH,
    Lanes,
    counting_from,
    floats,
    ints,
    lane,
    load,
    mask_bits,
    sqrt,
    store,
    to_float,
    to_int,
    where,
)
from simgen.worlds.builtin.render.culling import bound, out_of_sight
from simgen.worlds.builtin.render.maths import cross, dot, minus, moved, row, turned, vector
from simgen.worlds.builtin.render.records import CUTOUT, PAINT, TWO_SIDED, Moment, Scene, View
from simgen.worlds.builtin.render.samples import opacity_thresholds
from simgen.worlds.builtin.render.surface import meet, pixel_rays, texture_place
from simgen.worlds.builtin.render.textures import trilinear
from simgen.worlds.builtin.render.workspace import Workspace

SEAM_PX = 2e-3
"""Faces grow by this much, so that rounding opens no cracks between neighbours."""


@subkernel
def _project(face: Any, camera: Any, rig_from_body: np.ndarray, out: Any) -> None:
    corners = face.corners_m
    a, b = moved(rig_from_body, row(corners, 0)), moved(rig_from_body, row(corners, 1))
    c, d = moved(rig_from_body, row(corners, 2)), moved(rig_from_body, row(corners, 3))
    number = counting_from(0)
    first_two, odd = number < 2, (number & 1) == 1
    x = where(first_two, where(odd, floats(a[0]), b[0]), where(odd, floats(c[0]), d[0]))
    y = where(first_two, where(odd, floats(a[1]), b[1]), where(odd, floats(c[1]), d[1]))
    z = where(first_two, where(odd, floats(a[2]), b[2]), where(odd, floats(c[2]), d[2]))
    normal = turned(rig_from_body, vector(face.normal))
    distance_m = dot(normal, moved(rig_from_body, vector(face.centre_m)))
    faces_away = distance_m > camera.reach_m * (abs(normal[0]) + abs(normal[1])) and not face.surface & TWO_SIDED
    if faces_away or out_of_sight(camera, (x, y, z), 0.0):
        out.near = 0
        return
    bound(camera, (x, y, z), out)
    out.plane[0], out.plane[1], out.plane[2], out.plane[3] = normal[0], normal[1], normal[2], distance_m
    ring = a, b, c, d, a
    for edge in range(4):
        moment, side = cross(ring[edge], ring[edge + 1]), minus(ring[edge + 1], ring[edge])
        for axis in range(3):
            out.moments[edge, axis], out.sides_m[edge, axis] = moment[axis], side[axis]


@subkernel
def pixel_range(bounds: Any, view: View) -> tuple[int, int, int, int]:
    """The first column, last column + 1, first row and last row + 1 of the window that ``bounds`` touch."""
    shift_x, shift_y = view.focal_px * view.x_m, view.focal_px * view.y_m
    left = bounds.left - max(shift_x * bounds.far, shift_x * bounds.near) - view.left_px
    right = bounds.right - min(shift_x * bounds.far, shift_x * bounds.near) - view.left_px
    top = bounds.top - max(shift_y * bounds.far, shift_y * bounds.near) - view.top_px
    bottom = bounds.bottom - min(shift_y * bounds.far, shift_y * bounds.near) - view.top_px
    return (
        int(max(left + 0.5, 0.0)),
        int(min(right + 1.5, view.width)),
        int(max(top + 0.5, 0.0)),
        int(min(bottom + 1.5, view.rows)),
    )


@subkernel
def _is_hidden(bounds: Any, view: View, nearness: np.ndarray) -> bool:
    left, right, top, bottom = pixel_range(bounds, view)
    for y in range(top, bottom):
        for pixel in range(y * view.width + left, y * view.width + right):
            if mask_bits(load(nearness, pixel * WIDTH) < bounds.near * 1.001):
                return False
    return True


@subkernel
def eye_height_m(projected: Any, view: View) -> float:
    """How far the view's camera is in front of the face's plane."""
    return projected.plane[0] * view.x_m + projected.plane[1] * view.y_m - projected.plane[3]


@subkernel
def _in_band(view: View, x: float, y: float, z: float) -> Any:
    """The product of (x, y, z) and a ray, times the focal length, as coefficients of the window's column, row and 1."""
    return x, y, x * view.left_px + y * view.top_px + z * view.focal_px


@subkernel
def nearness_plane(projected: Any, view: View, bias: float) -> Any:
    scale = -bias / (eye_height_m(projected, view) * view.focal_px)
    return _in_band(view, projected.plane[0] * scale, projected.plane[1] * scale, projected.plane[2] * scale)


@subkernel
def _edge(projected: Any, edge: int, view: View, sign: float) -> Any:
    moment, side = row(projected.moments, edge), row(projected.sides_m, edge)
    x, y, constant = _in_band(
        view,
        sign * (moment[0] - view.y_m * side[2]),
        sign * (moment[1] + view.x_m * side[2]),
        sign * (moment[2] - view.x_m * side[1] + view.y_m * side[0]),
    )
    return x, y, constant + SEAM_PX * (abs(x) + abs(y))


@subkernel
def _narrow(edge: Any, rows: Lanes, left: Lanes, right: Lanes) -> tuple[Lanes, Lanes]:
    """Cut eight rows' spans down to the pixels that reach inside an edge."""
    inside = rows * edge[1] + (edge[2] + (abs(edge[0]) + abs(edge[1])) / 2)
    limit = inside * (1 / (abs(edge[0]) + 1e-20)) + (0.0 if edge[0] else 1e9)
    return (max(1.0 - limit, left), right) if edge[0] > 0 else (left, min(limit + 1.0, right))


@subkernel
def at_samples(plane: Any, y: int, pattern: Any) -> Lanes:
    """A linear function at the samples of the first pixel in row ``y``."""
    return load(pattern.x_px, 0) * plane[0] + load(pattern.y_px, 0) * plane[1] + (plane[1] * y + plane[2])


@subkernel
def _draw_face(number: int, surface: int, bias: float, view: View, pattern: Any, work: Workspace) -> int:
    """Draw a solid face. For a cut-out, only list the pixels where it would show, and return their count."""
    projected = work.projected[number]
    left, right, top, bottom = pixel_range(projected, view)
    height_m = eye_height_m(projected, view)
    if left >= right or top >= bottom or (abs(height_m) if surface & TWO_SIDED else height_m) < 1e-5:
        return 0
    sign = -1.0 if height_m > 0 else 1.0
    a, b = _edge(projected, 0, view, sign), _edge(projected, 1, view, sign)
    c, d = _edge(projected, 2, view, sign), _edge(projected, 3, view, sign)
    plane = nearness_plane(projected, view, bias)
    # Seen almost edge-on, a face's plane runs far beyond it within the seam's width.
    farthest, nearest = projected.far * bias * 0.9999, projected.near * bias * 1.0001
    pending = 0
    for first_row in range(top, bottom, WIDTH):
        rows, lefts, rights = to_float(counting_from(first_row)), floats(left), floats(right)
        lefts, rights = _narrow(a, rows, lefts, rights)
        lefts, rights = _narrow(b, rows, lefts, rights)
        lefts, rights = _narrow(c, rows, lefts, rights)
        lefts, rights = _narrow(d, rows, lefts, rights)
        starts, ends = to_int(min(lefts, right)), to_int(max(rights, left))
        for y in range(first_row, min(first_row + WIDTH, bottom)):
            start, end = lane(starts, y - first_row), lane(ends, y - first_row)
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
    texture = scene.textures[scene.materials[face.material].texture]
    thresholds = (opacity_thresholds(number) - 0.5) * pattern.spread + (0.5 + pattern.opacity_shift)
    for first in range(0, count, WIDTH):
        rays = pixel_rays(view, load(work.pending_pixels, first))
        uv, across, down = texture_place(face, meet(face, work.projected[number], moment.bodies[face.body], view, rays))
        width, height = (across[0] * across[0] + down[0] * down[0]), (across[1] * across[1] + down[1] * down[1])
        footprint = sqrt(max(width * texture.width**2, height * texture.height**2))
        opacity = trilinear(scene.texels, texture, uv[0], uv[1], footprint)[3]
        for entry in range(first, min(first + WIDTH, count)):
            at, nearness = work.pending_pixels[np.uint64(entry)] * WIDTH, load(work.pending_nearness, entry * WIDTH)
            shows = (nearness > 0.0) & (thresholds < lane(opacity, entry - first))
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
