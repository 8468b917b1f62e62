"""The depth test. Each pixel goes through its tile's large faces, and then each small face through its pixels."""

from simgen.compute.cuda.atomics import atomic_max
from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.render.cuda.binning import list_range, stored_edges
from simgen.render.cuda.coverage import all_equal, draw_face, farthest_of, may_overlap, may_show
from simgen.render.cuda.tables import (
    FRAME,
    NO_RANK,
    NOT_DRAWN,
    SAMPLE_COUNT,
    SKY_KEY,
    SMALL,
    SOLIDS,
    Bins,
    Faces,
    Frames,
    Samples,
    TileLayout,
    drawn_at,
    frame_of,
    inverse_depth_of,
    is_in_box,
    key_of,
    pixel_of,
    place_of,
    rank_of,
    view_of,
)
from simgen.render.raster.projection import (
    edge_functions,
    faces_camera,
    inverse_depth_limits,
    inverse_depth_plane,
    pixel_range,
)
from simgen.render.raster.records import SceneBuffers
from simgen.render.raster.vectors import vector


@GpuKernel
@single_precision
def draw_large(
    thread: int,
    scene: SceneBuffers,
    frames: Frames,
    layout: TileLayout,
    faces: Faces,
    bins: Bins,
    samples: Samples,
    spread: float,
) -> None:
    """Test one pixel's samples against the large faces in its tile's list, and store the keys that win."""
    view_tile, place, view_index, column, line = pixel_of(layout, thread)
    view, x, y = view_of(layout, view_index), float(column), float(line)
    keys, farthest, (first, end) = all_equal(SKY_KEY), 0.0, list_range(bins, view_tile, SOLIDS)
    frame = frame_of(frames, drawn_at(layout, view_tile, FRAME))
    for at in range(first, end):
        setup = bins.setups[bins.ordered[at]]
        if not is_in_box(setup.box, column, line):
            continue
        edges, plane, limits = shape = stored_edges(setup), vector(setup.plane), (setup.limits[0], setup.limits[1])
        if may_show(plane, limits, x, y, farthest) and may_overlap(edges, x, y, 0.5):
            keys = draw_face(keys, scene, frame, faces, setup.rank, shape, view, x, y, spread)
            farthest = farthest_of(keys)
    samples.farthest[view_tile, place] = farthest
    for sample in range(SAMPLE_COUNT):
        samples.keys[view_tile, sample, place] = keys[sample]


@GpuKernel
@single_precision
def draw_small(
    thread: int,
    scene: SceneBuffers,
    frames: Frames,
    layout: TileLayout,
    faces: Faces,
    samples: Samples,
    spread: float,
) -> None:
    """Rasterise one small face in one view. It claims samples by an atomic maximum of their keys."""
    rank, view_index = thread // layout.views, thread % layout.views
    entry, projected = faces.ranks[rank], faces.projected[rank]
    if entry.kind != SMALL:
        return
    face, view = scene.faces[entry.face], view_of(layout, view_index)
    left, right, top, bottom = pixel_range(projected, view)
    if left >= right or top >= bottom or not faces_camera(projected, face.surface, view):
        return
    plane, limits = (
        inverse_depth_plane(projected, view, face.depth_bias),
        inverse_depth_limits(projected, face.depth_bias),
    )
    edges, index = edge_functions(projected, view), rank // layout.frame_ranks
    frame = frame_of(frames, index)
    for line in range(top, bottom):
        for column in range(left, right):
            (tile, place), x, y = place_of(layout, column, line), float(column), float(line)
            slot = layout.slots[index, tile]
            if slot == NOT_DRAWN or not may_overlap(edges, x, y, 0.5):
                continue
            view_tile = slot * layout.views + view_index
            farthest = samples.farthest[view_tile, place]
            if may_show(plane, limits, x, y, farthest):
                # No sample's key is below this, so a test against it rejects most hidden samples without reading them.
                least = key_of(farthest, NO_RANK)
                keys = draw_face(
                    all_equal(least), scene, frame, faces, rank, (edges, plane, limits), view, x, y, spread
                )
                for sample in range(SAMPLE_COUNT):
                    if keys[sample] != least:
                        atomic_max(samples.keys, (view_tile, sample, place), keys[sample])


@GpuKernel
@single_precision
def read_centres(
    thread: int,
    layout: TileLayout,
    ranks: DeviceArray,
    keys: DeviceArray,
    sky: int,
    numbers: DeviceArray,
    inverse_depth: DeviceArray,
) -> None:
    """For labels, copy one pixel's first sample to the face ``numbers`` and ``inverse_depth``, both (views, H, W)."""
    view_tile, place, view, x, y = pixel_of(layout, thread)
    if x < layout.width and y < layout.height:
        key = keys[view_tile, 0, place]
        numbers[view, y, x] = sky if key == SKY_KEY else ranks[rank_of(key)].face
        inverse_depth[view, y, x] = inverse_depth_of(key)
