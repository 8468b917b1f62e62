"""Turn samples into fragments: each face that a pixel shows, with its share of the pixel, sorted by face."""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import (
    WIDTH,
    count_bits,
    counting_from,
    floats,
    lowest_bit,
    mask_bits,
    reduce_max,
    reduce_sum,
    where,
)
from simgen.render.cpu.visibility import at_samples
from simgen.render.cpu.workspace import DECALS_PER_PIXEL, Workspace
from simgen.render.raster.decals import DECAL_BIAS, edge_slope, mean_saturated, trace_outline, within_row
from simgen.render.raster.projection import faces_camera, inverse_depth_plane, pixel_range
from simgen.render.raster.records import FrameData, SceneBuffers, Viewport

ALL_SAMPLES = 2**WIDTH - 1


@subkernel
def _emit(work: Workspace, count: int, face: int, pixel: int, weight: float, pixels: int) -> int:
    """Append a fragment, or a run of ``pixels`` fragments from ``pixel`` on, and return the new count."""
    at = unsigned(count)
    work.fragment_faces[at], work.fragment_pixels[at], work.fragment_weights[at] = face, pixel, weight
    work.fragment_counts[at] = pixels
    return count + 1


@subkernel
def _emit_decal(
    scene: SceneBuffers, frame: FrameData, number: int, view: Viewport, pattern: Any, work: Workspace, count: int
) -> int:
    """Emit a decal's fragments, each weighted by the exact area that it covers in its pixel."""
    face, projected = scene.faces[number], work.projected[number]
    left, right, top, bottom = pixel_range(projected, view)
    if left >= right or top >= bottom or not faces_camera(projected, 0, view):
        return count
    # Each SIMD element holds one edge of the outline, from (x0, y0) to (x1, y1). The spare elements are masked.
    is_edge = counting_from(0) < trace_outline(face, frame.bodies[face.body].rig_from_body, view, work.outline)
    x0, x1 = load(work.outline, 0), load(work.outline, 1)
    y0, y1 = load(work.outline, 2 * WIDTH), load(work.outline, 2 * WIDTH + 1)
    slope = edge_slope(x0, y0, x1, y1)
    plane = inverse_depth_plane(projected, view, DECAL_BIAS)
    for y in range(top, bottom):
        heights, low, high = within_row(x0, y0, y1, slope, y)
        heights = where(is_edge, heights, 0.0)
        crosses = abs(heights) > 0.0
        low, high = where(crosses, low, right), where(crosses, high, left)
        row_inverse_depth = at_samples(plane, y, pattern)
        for x in range(max(int(-reduce_max(-low)), left), min(int(reduce_max(high)) + 1, right)):
            pixel = y * view.width + x
            # The depth test counts samples, and the exact area is scaled by the share of them that pass.
            shown = count_bits(mask_bits(row_inverse_depth + plane[0] * x > load(work.inverse_depth, pixel * WIDTH)))
            if shown and count < view.rows * view.width * DECALS_PER_PIXEL:
                area = abs(reduce_sum(heights * mean_saturated(low - x, high - x))) * shown / WIDTH
                area = min(area, 1 - work.decal_share[pixel])
                work.decal_share[pixel] += area
                count = _emit(work, count, number, pixel, area, 1)
    return count


@subkernel
def _is_run(work: Workspace, first: int) -> bool:
    """Whether one face has all the samples of the eight pixels from ``first``, and no decal lies on them.

    Such a run needs only one entry in the list of fragments.
    """
    face = work.sample_faces[unsigned(first * WIDTH)]
    same = load(work.decal_share, first) == 0.0
    for pixel in range(WIDTH):
        same = same & (load(work.sample_faces, (first + pixel) * WIDTH) == face)
    return mask_bits(same) == ALL_SAMPLES


@subkernel
def _split_pixel(work: Workspace, pixel: int, count: int) -> int:
    """Emit a fragment for each face among a pixel's samples. They share what decals leave of the pixel."""
    sample_faces = load(work.sample_faces, pixel * WIDTH)
    sample_weight = (np.float32(1) - work.decal_share[unsigned(pixel)]) * np.float32(1 / WIDTH)
    work.decal_share[unsigned(pixel)] = 0
    # This has a bit for each sample that is not yet in a fragment.
    left = ALL_SAMPLES
    while left:
        face = work.sample_faces[unsigned(pixel * WIDTH + lowest_bit(left))]
        same = mask_bits(sample_faces == face)
        count = _emit(work, count, face, pixel, np.float32(count_bits(same)) * sample_weight, 1)
        left &= ~same
    return count


@subkernel
def _sort_by_face(work: Workspace, count: int) -> int:
    """Sort the fragments by face with a counting sort, and return how many faces they show.

    A SIMD vector of fragments then has one material and one texture.
    """
    # Count each face's fragments, and list the face when it is first met.
    touched = 0
    for index in range(count):
        face = unsigned(work.fragment_faces[unsigned(index)])
        work.touched_faces[unsigned(touched)] = face
        touched += work.face_counts[face] == 0
        work.face_counts[face] += work.fragment_counts[unsigned(index)]
    # Turn the counts into the place where each face's fragments start (an exclusive prefix sum).
    start = 0
    for index in range(touched):
        face = unsigned(work.touched_faces[index])
        work.face_counts[face], start = start, start + work.face_counts[face]
    for index in range(count):
        # Move each fragment to its face's next place. A run becomes its eight fragments.
        face, pixel = unsigned(work.fragment_faces[unsigned(index)]), work.fragment_pixels[unsigned(index)]
        at, pixels = work.face_counts[face], work.fragment_counts[unsigned(index)]
        work.face_counts[face] += pixels
        if pixels == 1:
            work.sorted_pixels[unsigned(at)] = pixel
            work.sorted_weights[unsigned(at)] = work.fragment_weights[unsigned(index)]
        else:
            store(work.sorted_pixels, at, counting_from(pixel))
            store(work.sorted_weights, at, floats(1.0))
    return touched


@subkernel
def gather_fragments(
    scene: SceneBuffers, frame: FrameData, view: Viewport, pattern: Any, decals: int, work: Workspace
) -> int:
    """Fill ``work.sorted_pixels`` and ``sorted_weights``, and return the number of ``work.touched_faces``.

    Each touched face's fragments end at its entry in ``work.face_counts``, which the caller must set back to 0.
    """
    count = 0
    for index in range(decals):
        count = _emit_decal(scene, frame, work.decals[index], view, pattern, work, count)
    pixels = view.rows * view.width
    for first in range(0, pixels, WIDTH):
        if first + WIDTH <= pixels and _is_run(work, first):
            count = _emit(work, count, work.sample_faces[unsigned(first * WIDTH)], first, 1.0, WIDTH)
        else:
            for pixel in range(first, min(first + WIDTH, pixels)):
                count = _split_pixel(work, pixel, count)
    return _sort_by_face(work, count)
