"""What the kernels hand on to each other.

A *slot* is a face's place in the order in which the CPU draws: by cluster, nearest first, then by number. A *job* is
one tile of one view, numbered ``tile * views + view``. A *key* is an int64 that holds a sample's nearness above its
face's slot, such that the greatest key wins, whichever thread comes first.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from simgen.compute.cuda.runtime import DeviceArray
from simgen.compute.jit import subkernel
from simgen.compute.simd import bits_as_float, bits_as_int
from simgen.render.records import View, record
from simgen.render.tiles import TILE_PX

TILE_PIXELS = TILE_PX**2
SAMPLE_COUNT = 8
SKY_KEY = 0
NO_SLOT = 2**31 - 1

UNSEEN, SMALL, LARGE, MARKING = range(4)
SLOT = record(face="i4", kind="i4", first_shadow="i4", end_shadow="i4")
"""The moving shadows that may fall on the face are a range of ``Faces.nearby``."""

SETUP = record(box="4i4", edges=(4, 3), plane=3, limits=2, slot="i4", sides="i4", outline=(2, 8))
"""A large face or a marking in one view. Only a marking has ``sides`` and an ``outline``."""

SOLIDS, MARKINGS = range(2)
"""The two lists of a job."""

NEARBY_USED, SETUPS_USED, LONGEST_LIST, FIRST_MOTION = range(4)
"""Places in the tally: how much room the drawing needed, and then the bits of each tile's squared motion."""


Number: TypeAlias = Any
"""An int32 or a float32."""


class Layout(NamedTuple):
    """The pictures, and which tiles of them are drawn."""

    width: Number
    height: Number
    focal_px: Number
    views: Number
    tile_columns: Number
    cluster_slots: Number
    """Each cluster in sight has this many, of which the last may be unused."""
    offsets_m: DeviceArray
    """(views, 2)."""
    is_drawn: DeviceArray
    """By tile."""
    drawn: DeviceArray
    """The numbers of those tiles."""


class Faces(NamedTuple):
    """The faces in sight."""

    slots: DeviceArray
    projected: DeviceArray
    """By slot."""
    nearby: DeviceArray


class Bins(NamedTuple):
    """For each job, the ``SETUP``s that reach into it."""

    setups: DeviceArray
    lengths: DeviceArray
    """(jobs, 2). They go on counting when a list is full."""
    ordered: DeviceArray
    """(jobs, 2, room), by slot."""


class Samples(NamedTuple):
    keys: DeviceArray
    """(jobs, 8, TILE_PIXELS)."""
    farthest: DeviceArray
    """(jobs, TILE_PIXELS): the least nearness of a pixel's samples once the large faces are drawn."""


@subkernel
def key_of(nearness: float, slot: int) -> int:
    return np.int64(bits_as_int(nearness)) << 32 | (NO_SLOT - slot)  # type: ignore[return-value]


@subkernel
def nearness_of(key: int) -> float:
    return bits_as_float(key >> 32)


@subkernel
def slot_of(key: int) -> int:
    """``NO_SLOT`` for the sky."""
    return NO_SLOT - int(key & NO_SLOT)


@subkernel
def view_of(layout: Layout, index: int) -> View:
    x_m, y_m = layout.offsets_m[index, 0], layout.offsets_m[index, 1]
    left_px, top_px = (1 - layout.width) * 0.5, (1 - layout.height) * 0.5
    return View(x_m, y_m, layout.focal_px, left_px, top_px, layout.width, layout.height)


@subkernel
def job_of(layout: Layout, number: int) -> tuple[int, int, int]:
    """The job, tile and view of the ``number``-th that is drawn."""
    tile, view = layout.drawn[number // layout.views], number % layout.views
    return tile * layout.views + view, tile, view


@subkernel
def pixel_of(layout: Layout, thread: int) -> tuple[int, int, int, int, int]:
    """A thread's job, place in that, view, column and row. The pixel may lie beyond the picture."""
    job, tile, view = job_of(layout, thread // TILE_PIXELS)
    place = thread % TILE_PIXELS
    x = tile % layout.tile_columns * TILE_PX + place // (8 * TILE_PX) * 8 + place % 8
    return job, place, view, x, tile // layout.tile_columns * TILE_PX + place // 8 % TILE_PX


@subkernel
def place_of(layout: Layout, x: int, y: int) -> tuple[int, int]:
    """A pixel's tile, and its place there. The 32 threads that run together get 8x4 pixels, which show few faces."""
    return y // TILE_PX * layout.tile_columns + x // TILE_PX, (x % TILE_PX // 8 * TILE_PX + y % TILE_PX) * 8 + x % 8


@subkernel
def is_in_box(box: Any, x: int, y: int) -> bool:
    return (box[0] <= x) & (x < box[1]) & (box[2] <= y) & (y < box[3])
