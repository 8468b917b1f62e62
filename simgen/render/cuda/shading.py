"""Turn samples into pictures: each face that a pixel shows is shaded once, and weighted by its share."""

from typing import Any, NamedTuple

from simgen.compute.cuda.atomics import atomic_max
from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.compute.simd import bits_as_int
from simgen.render.cuda.binning import list_range
from simgen.render.cuda.coverage import SAMPLES, value_at
from simgen.render.cuda.tables import (
    DECALS,
    FIRST_MOTION,
    FRAME,
    HISTORY_ENTRY,
    NO_RANK,
    SAMPLE_COUNT,
    TILE,
    TILE_PIXELS,
    Bins,
    Faces,
    Frames,
    TileLayout,
    drawn_at,
    frame_of,
    inverse_depth_of,
    is_in_box,
    pixel_of,
    rank_of,
    view_of,
)
from simgen.render.raster.decals import edge_slope, mean_saturated, within_row
from simgen.render.raster.intersection import rays_through
from simgen.render.raster.records import Nearby, SceneBuffers
from simgen.render.raster.tiles import TILE_PX
from simgen.render.raster.vectors import add_scaled, vector
from simgen.render.shading.glare import glare_centre, glare_profile
from simgen.render.shading.pixels import (
    encode_pixel,
    face_fragments,
    flicker_depth,
    sky_fragments,
    squared_motion,
    to_byte,
)

MOTION_THREADS = 64
"""The number of ``reduce_motion`` threads for each tile."""


class Outputs(NamedTuple):
    linear: bool
    with_flicker: bool
    with_rgb: bool
    with_light: bool
    with_motion: bool
    to_history: bool
    luminance: DeviceArray
    """(rows, cols, H, W), or with ``to_history`` the drawings of a ``TileHistory``."""
    flicker: DeviceArray
    rgb: DeviceArray
    """(views, H, W, 3)."""
    light: DeviceArray
    motion: DeviceArray
    """(view_tiles, 2, TILE_PIXELS): the squared image motion to the earlier and the later poses, in focal lengths."""


@subkernel
def _decal_share(setup: Any, keys: DeviceArray, place: int, x: float, y: float) -> float:
    """Return a decal's exact area in a pixel, times the share of samples where it is in front; or -1 if none shows."""
    area, left, right = 0.0, x + 1, x - 1
    for side in range(setup.sides):
        x0, x1 = setup.outline[0, side], setup.outline[0, side + 1]
        y0, y1 = setup.outline[1, side], setup.outline[1, side + 1]
        height, low, high = within_row(x0, y0, y1, edge_slope(x0, y0, x1, y1), y)
        if abs(height) > 0:
            area += height * mean_saturated(low - x, high - x)
            left, right = min(low, left), max(high, right)
    if left >= x + 1 or right < x:
        return -1.0
    plane, shown = vector(setup.plane), 0
    for sample in range(SAMPLE_COUNT):
        shown += value_at(plane, x + SAMPLES[sample][0], y + SAMPLES[sample][1]) > inverse_depth_of(keys[sample, place])
    return abs(area) * shown * (1 / SAMPLE_COUNT) if shown else -1.0


@subkernel
def _next_decal(bins: Bins, at: int, end: int, keys: DeviceArray, place: int, x: int, y: int) -> Any:
    """Find the first decal that a pixel shows, from index ``at`` of ``bins.ordered`` to its list's ``end``.

    Returns the index at which to continue, the decal's rank (-1 if there is none), and its share of the pixel.
    """
    for index in range(at, end):
        setup = bins.setups[bins.ordered[index]]
        if is_in_box(setup.box, x, y):
            share = _decal_share(setup, keys, place, float(x), float(y))
            if share >= 0:
                return index + 1, setup.rank, share
    return end, -1, 0.0


@subkernel
def _next_face(keys: DeviceArray, place: int, after: int) -> tuple[int, int]:
    """Return the least rank above ``after`` among a pixel's samples, and how many samples have that rank."""
    least, count = NO_RANK, 0
    for sample in range(SAMPLE_COUNT):
        rank = rank_of(keys[sample, place])
        if after < rank < least:
            least, count = rank, 0
        count += rank == least
    return least, count


@GpuKernel
@single_precision
def shade_pixels(
    thread: int,
    scene: SceneBuffers,
    frames: Frames,
    layout: TileLayout,
    faces: Faces,
    bins: Bins,
    all_keys: DeviceArray,
    out: Outputs,
) -> None:
    """Shade one pixel: first its decals, then each face among its samples, then glares. Write its colour and motion."""
    view_tile, place, view_index, x, y = pixel_of(layout, thread)
    if x >= layout.width or y >= layout.height:
        if out.with_motion:
            out.motion[view_tile, 0, place] = out.motion[view_tile, 1, place] = 0
        return
    view, keys = view_of(layout, view_index), all_keys[view_tile]
    frame, (decal, decals_end) = (
        frame_of(frames, drawn_at(layout, view_tile, FRAME)),
        list_range(bins, view_tile, DECALS),
    )
    rays = rays_through(view, float(x), float(y))
    light, ripple, earlier, later = (0.0, 0.0, 0.0), 0.0, 0.0, 0.0
    decal_share, owner, samples_left = 0.0, -1, SAMPLE_COUNT
    # One loop serves decals and samples, so that threads with different fragments still shade side by side.
    while samples_left:
        decal, rank, share = _next_decal(bins, decal, decals_end, keys, place, x, y)
        if rank >= 0:
            share = min(share, 1 - decal_share)
            decal_share += share
        else:
            owner, count = _next_face(keys, place, owner)
            rank, share = owner, count * (1 - decal_share) * (1 / SAMPLE_COUNT)
            samples_left -= count
        if rank == NO_RANK:
            body, (colour, amplitude, depth_m) = 0, sky_fragments(scene, frame, view, rays)
        else:
            entry = faces.ranks[rank]
            face, shadows = scene.faces[entry.face], faces.nearby[entry.first_shadow : entry.end_shadow]
            nearby = Nearby(shadows, faces.nearby[entry.first_light : entry.end_light])
            body, (colour, amplitude, depth_m) = (
                face.body,
                face_fragments(scene, frame, face, faces.projected[rank], view, rays, nearby),
            )
        light, ripple, motion = add_scaled(light, colour, share), ripple + amplitude * share, frame.bodies[body].motion
        if out.with_motion:
            earlier = max(squared_motion(motion[0], view, rays, depth_m), earlier)
            later = max(squared_motion(motion[1], view, rays, depth_m), later)
    if out.with_motion:
        out.motion[view_tile, 0, place], out.motion[view_tile, 1, place] = earlier, later
    for at in range(faces.glare_ranges[view_tile, 0], faces.glare_ranges[view_tile, 1]):
        glare, shown = frame.glares[faces.nearby[at]], 0
        for sample in range(SAMPLE_COUNT):
            shown += inverse_depth_of(keys[sample, place]) < glare.hidden_from
        x_px, y_px = glare_centre(glare, view)
        share = glare_profile(glare, x - x_px, y - y_px) * shown * (1 / SAMPLE_COUNT)
        light, ripple = add_scaled(light, vector(glare.rgb), share), ripple + glare.ripple * share
    grey, coded = encode_pixel(light, out.linear)
    columns = int(out.luminance.shape[1])
    a, b, c, d = view_index // columns, view_index % columns, y, x
    if out.to_history:
        a, b, c = view_index, drawn_at(layout, view_tile, TILE), drawn_at(layout, view_tile, HISTORY_ENTRY)
        d = y % TILE_PX * TILE_PX + x % TILE_PX
    out.luminance[a, b, c, d] = grey
    if out.with_flicker:
        out.flicker[a, b, c, d] = flicker_depth(light, ripple)
    for channel in range(3 if out.with_light else 0):
        out.light[view_index, y, x, channel] = light[channel]
    for channel in range(3 if out.with_rgb else 0):
        out.rgb[view_index, y, x, channel] = to_byte(coded[channel])


@GpuKernel
@single_precision
def reduce_motion(thread: int, layout: TileLayout, motion: DeviceArray, counters: DeviceArray) -> None:
    """Find each tile's largest squared motion in any view, and store it in ``counters``.

    If ``shade_pixels`` did this, thousands of threads would queue for an atomic operation at one address.
    """
    slot = thread // MOTION_THREADS
    for side in range(2):
        most = 0.0
        for view_tile in range(slot * layout.views, (slot + 1) * layout.views):
            for place in range(thread % MOTION_THREADS, TILE_PIXELS, MOTION_THREADS):
                most = max(motion[view_tile, side, place], most)
        # Floats that are not negative are ordered as their bits are.
        atomic_max(counters, FIRST_MOTION + side * layout.slots.shape[1] + layout.drawn[slot, TILE], bits_as_int(most))
