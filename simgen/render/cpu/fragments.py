"""Turn samples into *fragments*: each face that a block shows, with its share of each of the block's pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as unsigned

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import WIDTH, Simd, floats, lowest_bit, mask_bits, where
from simgen.render.cpu.blocks import block_places, column_range
from simgen.render.cpu.depth_buffer import (
    BLOCK_SAMPLES,
    MIXED,
    SAMPLES,
    at_pixels,
    cover_blocks,
    sample_offsets,
    share_behind,
)
from simgen.render.cpu.workspace import DECAL_FRAGMENTS, NO_FRAGMENT, Workspace
from simgen.render.raster.decals import DECAL_BIAS, edge_slope, mean_saturated, trace_outline, within_row
from simgen.render.raster.projection import edge_functions, faces_camera, inverse_depth_plane, pixel_range
from simgen.render.raster.records import FrameData, SceneBuffers, Viewport

_LEAST_AREA = 1e-4
"""A decal's area in a pixel is a sum of terms that cancel outside it, but for rounding."""


class Counts(NamedTuple):
    """How far ``FRAGMENTS`` is filled."""

    fragments: int
    shown_faces: int
    views: int
    """The group's views that are done, and so the number of the present one."""


@subkernel
def _emit(work: Workspace, counts: Counts, face: int, block: int, weights: Simd) -> Counts:
    """Put a fragment at the head of its face's list, unless it has no weight."""
    if not mask_bits(weights > 0.0):
        return counts
    fragments, at, before = work.fragments[0], unsigned(counts.fragments), work.last_fragments[unsigned(face)]
    fragments.blocks[at], fragments.views[at] = block, counts.views
    fragments.faces[at], fragments.next[at] = face, before
    store(fragments.weights, counts.fragments * WIDTH, weights)
    # The face is always written and only counted if it is new, which avoids a branch.
    work.last_fragments[unsigned(face)], fragments.shown_faces[unsigned(counts.shown_faces)] = at, face
    return Counts(counts.fragments + 1, counts.shown_faces + (before == NO_FRAGMENT), counts.views)


@subkernel
def _emit_decal(
    scene: SceneBuffers,
    frame: FrameData,
    number: int,
    view: Viewport,
    pattern: Any,
    work: Workspace,
    counts: Counts,
    room: int,
) -> Counts:
    """Emit a decal's fragments, weighted by the exact area that it covers in each pixel, up to fragment ``room``."""
    face, projected, depth, fragments = scene.faces[number], work.projected[number], work.depth[0], work.fragments[0]
    box = pixel_range(projected, view)
    if box[0] >= box[1] or box[2] >= box[3] or not faces_camera(projected, 0, view):
        return counts
    plane, outline = inverse_depth_plane(projected, view, DECAL_BIAS), fragments.outline
    touched = cover_blocks(depth, box, edge_functions(projected, view), plane, np.inf, MIXED)
    sides = trace_outline(face, frame.bodies[face.body].rig_from_body, view, outline) if touched else 0
    for block in depth.touched[: min(touched, room - counts.fragments)]:
        (x, y), area = block_places(block), floats(0.0)
        for side in range(sides):
            x0, x1 = floats(outline[0, side]), floats(outline[0, side + 1])
            y0, y1 = floats(outline[1, side]), floats(outline[1, side + 1])
            heights, low, high = within_row(x0, y0, y1, edge_slope(x0, y0, x1, y1), y)
            area += heights * mean_saturated(low - x, high - x)
        # The depth test counts samples, and the exact area is scaled by the share of them that pass.
        area = abs(area) * share_behind(depth, block, at_pixels(plane, x, y), sample_offsets(plane, pattern), pattern)
        uncovered = load(fragments.uncovered, block * WIDTH)
        area = min(where(area > _LEAST_AREA, area, 0.0), uncovered)
        store(fragments.uncovered, block * WIDTH, uncovered - area)
        counts = _emit(work, counts, number, block, area)
    return counts


@subkernel
def _split_block(work: Workspace, counts: Counts, block: int, uncovered: Simd) -> Counts:
    """Emit a fragment for each face among a mixed block's samples. They share what decals leave of each pixel."""
    faces, first = work.depth[0].faces, block * BLOCK_SAMPLES
    # This has a bit for each sample that is not yet in a fragment.
    left = -1
    while left:
        face, shares = faces[unsigned(first + lowest_bit(left))], floats(0.0)
        for sample in range(SAMPLES):
            same = load(faces, first + sample * WIDTH) == face
            shares += where(same, floats(1 / SAMPLES), 0.0)
            left ^= mask_bits(same) << sample * WIDTH
        counts = _emit(work, counts, face, block, shares * uncovered)
    return counts


@subkernel
def gather_fragments(
    scene: SceneBuffers, frame: FrameData, view: Viewport, pattern: Any, decals: int, counts: Counts, work: Workspace
) -> Counts:
    """Add the fragments of the view in the depth buffer to ``work.fragments``.

    Each face's fragments are a linked list from ``work.last_fragments``, which the caller must set to ``NO_FRAGMENT``.
    """
    owners, uncovered = work.depth[0].owners, work.fragments[0].uncovered
    end, rows = column_range(0, view.width)[1] * WIDTH, (view.rows + 1) >> 1
    for block in range(end):
        # A block may reach over the picture's edge.
        x, y = block_places(block)
        store(uncovered, block * WIDTH, where((x < view.width) & (y < view.rows), floats(1.0), 0.0))
    room = counts.fragments + DECAL_FRAGMENTS
    for index in range(decals):
        counts = _emit_decal(scene, frame, work.decals[index], view, pattern, work, counts, room)
    # Row by row, since the ground's mip level changes least that way.
    for row in range(rows):
        for block in range(row, end, WIDTH):
            if owners[unsigned(block)] == MIXED:
                counts = _split_block(work, counts, block, load(uncovered, block * WIDTH))
            else:
                counts = _emit(work, counts, owners[unsigned(block)], block, load(uncovered, block * WIDTH))
    return Counts(counts.fragments, counts.shown_faces, counts.views + 1)
