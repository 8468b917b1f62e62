"""Which face each sample sees. Pixels look through their tile's large faces; small faces then find their pixels."""

from simgen.compute.cuda.atomics import atomic_max
from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.render.cuda.binning import list_length, stored_edges
from simgen.render.cuda.coverage import all_equal, drawn_over, farthest_of, may_show, reaches
from simgen.render.cuda.tables import (
    NO_SLOT,
    SAMPLE_COUNT,
    SKY_KEY,
    SMALL,
    SOLIDS,
    Bins,
    Faces,
    Layout,
    Samples,
    is_in_box,
    key_of,
    nearness_of,
    pixel_of,
    place_of,
    slot_of,
    view_of,
)
from simgen.render.maths import vector
from simgen.render.projection import (
    edge_functions,
    faces_eye,
    nearness_limits,
    nearness_plane,
    pixel_range,
)
from simgen.render.records import Moment, Scene


@GpuKernel
@single_precision
def draw_large(
    thread: int, scene: Scene, moment: Moment, layout: Layout, faces: Faces, bins: Bins, samples: Samples, spread: float
) -> None:
    """A thread for each pixel."""
    job, place, view_index, column, line = pixel_of(layout, thread)
    view, x, y = view_of(layout, view_index), float(column), float(line)
    keys, farthest, listed = all_equal(SKY_KEY), 0.0, bins.ordered[job, SOLIDS]
    for at in range(list_length(bins, job, SOLIDS)):
        setup = bins.setups[listed[at]]
        if not is_in_box(setup.box, column, line):
            continue
        edges, plane, limits = shape = stored_edges(setup), vector(setup.plane), (setup.limits[0], setup.limits[1])
        if may_show(plane, limits, x, y, farthest) and reaches(edges, x, y, 0.5):
            keys = drawn_over(keys, scene, moment, faces, setup.slot, shape, view, x, y, spread)
            farthest = farthest_of(keys)
    samples.farthest[job, place] = farthest
    for sample in range(SAMPLE_COUNT):
        samples.keys[job, sample, place] = keys[sample]


@GpuKernel
@single_precision
def draw_small(
    thread: int, scene: Scene, moment: Moment, layout: Layout, faces: Faces, samples: Samples, spread: float
) -> None:
    """A thread for each slot and view."""
    slot, view_index = thread // layout.views, thread % layout.views
    entry, projected = faces.slots[slot], faces.projected[slot]
    if entry.kind != SMALL:
        return
    face, view = scene.faces[entry.face], view_of(layout, view_index)
    left, right, top, bottom = pixel_range(projected, view)
    if left >= right or top >= bottom or not faces_eye(projected, face.surface, view):
        return
    plane, limits = nearness_plane(projected, view, face.depth_bias), nearness_limits(projected, face.depth_bias)
    edges = edge_functions(projected, view)
    for line in range(top, bottom):
        for column in range(left, right):
            (tile, place), x, y = place_of(layout, column, line), float(column), float(line)
            if not (layout.is_drawn[tile] and reaches(edges, x, y, 0.5)):
                continue
            job = tile * layout.views + view_index
            farthest = samples.farthest[job, place]
            if may_show(plane, limits, x, y, farthest):
                # No sample holds less than this, so most losers are known without a look at the samples.
                least = key_of(farthest, NO_SLOT)
                keys = drawn_over(
                    all_equal(least), scene, moment, faces, slot, (edges, plane, limits), view, x, y, spread
                )
                for sample in range(SAMPLE_COUNT):
                    if keys[sample] != least:
                        atomic_max(samples.keys, (job, sample, place), keys[sample])


@GpuKernel
@single_precision
def read_centres(
    thread: int,
    layout: Layout,
    slots: DeviceArray,
    keys: DeviceArray,
    sky: int,
    numbers: DeviceArray,
    nearness: DeviceArray,
) -> None:
    """A thread for each pixel. Fills the face ``numbers`` and their ``nearness``, (views, H, W), from sample 0."""
    job, place, view, x, y = pixel_of(layout, thread)
    if x < layout.width and y < layout.height:
        key = keys[job, 0, place]
        numbers[view, y, x] = sky if key == SKY_KEY else slots[slot_of(key)].face
        nearness[view, y, x] = nearness_of(key)
