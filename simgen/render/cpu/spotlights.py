"""The CPU's loops for spotlights: the list of those that affect a face, and their glare in a window."""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import load, store
from simgen.compute.simd import WIDTH, floats, lowest_bit, mask_bits
from simgen.render.cpu.blocks import block_places, column_range, row_bits
from simgen.render.cpu.depth_buffer import farthest_in_column, share_behind
from simgen.render.cpu.workspace import PLANE_PIXELS, Workspace, light_index
from simgen.render.raster.records import FrameData, SceneBuffers, Viewport
from simgen.render.raster.vectors import dot, transformed, vector
from simgen.render.shading.glare import glare_centre, glare_profile
from simgen.render.shading.spotlights import EFFECT_BITS, effects_on, face_radius_m, may_affect, shaded_radius_m


@subkernel
def nearby_spotlights(scene: SceneBuffers, frame: FrameData, number: int, work: Workspace) -> tuple[int, int]:
    """The range of ``work.spotlight_entries`` that lists the spotlights which may affect a face.

    The list is picked from a list for the face's cluster. Both are kept for the other windows and views of the drawing.
    """
    entries, ranges, state = work.spotlight_entries, work.spotlight_ranges, work.spotlight_state
    if ranges[number, 0] != state[0]:
        if state[1] + 2 * len(frame.spotlights) > len(entries):
            # There may be no room for two more lists, so all are forgotten.
            state[0], state[1] = state[0] + 1, 0
        face, end = scene.faces[number], state[1]
        of_cluster = ranges[len(scene.faces) + face.cluster]
        if of_cluster[0] != state[0]:
            cluster, start = scene.clusters[face.cluster], end
            centre_m = transformed(frame.bodies[face.body].world_from_body, vector(cluster.centre_m))
            half_m = vector(cluster.half_m)
            radius_m = shaded_radius_m(frame, centre_m, np.sqrt(dot(half_m, half_m)), (0.0, 0.0, 0.0))
            for index in range(len(frame.spotlights)):
                entries[end] = index
                end += may_affect(frame.spotlights[index], centre_m, radius_m, cluster.mirrors != 0) != 0
            of_cluster[0], of_cluster[1], of_cluster[2] = state[0], start, end
        start, radius_m = end, face_radius_m(frame, face)
        for index in entries[of_cluster[1] : of_cluster[2]]:
            effects = effects_on(frame, index, face, radius_m)
            entries[end] = index << EFFECT_BITS | effects
            end += effects != 0
        ranges[number, 0], ranges[number, 1], ranges[number, 2], state[1] = state[0], start, end, end
    return ranges[number, 1], ranges[number, 2]


@subkernel
def add_glares(frame: FrameData, view: Viewport, pattern: Any, index: int, work: Workspace) -> None:
    """Add each glare to a group's view number ``index``, by the share of a pixel's samples that do not hide it."""
    depth = work.depth[0]
    for glare in frame.glares:
        x_px, y_px = glare_centre(glare, view)
        top, bottom = int(max(y_px - glare.reach_px + 1, 0)), int(min(y_px + glare.reach_px + 1, view.rows))
        left, right = int(max(x_px - glare.reach_px + 1, 0)), int(min(x_px + glare.reach_px + 1, view.width))
        if left >= right or top >= bottom:
            continue
        first, end = column_range(left, right)
        for at in range(first * WIDTH, end * WIDTH, WIDTH):
            # Most of a town's lamps are behind buildings, which this finds out quickly.
            rows = mask_bits(farthest_in_column(depth, at) < glare.hidden_from) & row_bits(top, bottom)
            while rows:
                block, rows = at + lowest_bit(rows), rows & rows - 1
                x, y = block_places(block)
                share = glare_profile(glare, x - x_px, y - y_px)
                share *= share_behind(depth, block, floats(glare.hidden_from), floats(0.0), pattern)
                for channel, peak in enumerate((*vector(glare.rgb), glare.ripple)):
                    to = light_index(index, block) + channel * PLANE_PIXELS
                    store(work.light, to, load(work.light, to) + share * peak)
