"""The arrays that the kernels hand on to each other, and how they are indexed.

A face's *rank* is its place in the order in which the CPU would draw a pass: by frame, by cluster, nearest first, then
by number. A *slot* is one tile of one frame that the pass draws, and a *view tile* is that in one view, numbered
``slot * views + view``. A sample's *key* is an int64 with its inverse depth in the high half and its face's rank,
reversed, in the low half. The greatest key wins, so the same face wins as on the CPU, whichever thread comes first.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from simgen.compute.cuda.runtime import DeviceArray
from simgen.compute.jit import subkernel
from simgen.compute.simd import bits_as_float, bits_as_int
from simgen.render.raster.records import FrameData, Viewport, record
from simgen.render.raster.tiles import TILE_PX
from simgen.render.tile_history import NOT_STORED

TILE_PIXELS = TILE_PX**2
SAMPLE_COUNT = 8
SKY_KEY = 0
NO_RANK = 2**31 - 1
NOT_DRAWN = NOT_STORED

CLUSTERS, SHADOWS, SPOTLIGHTS, GLARES, SEEN_KINDS = range(5)
"""The lists of what is in sight in a frame."""
FRAME, TILE, HISTORY_ENTRY = range(3)
"""The columns of ``TileLayout.drawn``."""

UNSEEN, SMALL, LARGE, DECAL_FACE = range(4)
"""The ``kind`` of a ``RANKED_FACE``, which decides the kernel that draws it."""
RANKED_FACE = record(face="i4", kind="i4", first_shadow="i4", end_shadow="i4", first_light="i4", end_light="i4")
"""The face at one rank. The moving shadows that may fall on it are ``Faces.nearby[first_shadow:end_shadow]``, and
its spotlights are another such range."""

SETUP = record(box="4i4", edges=(4, 3), plane=3, limits=2, rank="i4", sides="i4", outline=(2, 8))
"""A large face or a decal in one view. Only a decal has ``sides`` and an ``outline``."""

SOLIDS, DECALS = range(2)
"""The two lists of a view tile. A list's number is ``2 * view_tile`` plus this."""
LIST_ENTRY = record(key="i8", list="i4", place="i4")
"""A face in one list. The key has its rank in the high 32 bits and the index of its ``SETUP`` in the low 32."""

MOST_CLUSTERS, NEARBY_USED, SETUPS_USED, ENTRIES_USED, ENTRIES_RESERVED, FIRST_MOTION = range(6)
"""Indices into the array of counters. The first four hold the room that a pass needed: for the clusters of one frame,
in ``Faces.nearby``, in ``Bins.setups`` and in ``Bins.ordered``. From ``FIRST_MOTION`` on come the float32 bits of each
tile's squared motion."""


Number: TypeAlias = Any
"""An int32 or a float32."""


class Frames(NamedTuple):
    """``FrameData`` with a row for each frame, but that shadows, spotlights and glares keep the scene's numbers."""

    camera: DeviceArray
    bodies: DeviceArray
    shadows: DeviceArray
    spotlights: DeviceArray
    glares: DeviceArray
    switches: DeviceArray
    seen: DeviceArray
    """(frames, SEEN_KINDS, room): the numbers of what is in sight."""
    seen_counts: DeviceArray


class TileLayout(NamedTuple):
    """The pictures, and which tiles of them are drawn."""

    width: Number
    height: Number
    focal_px: Number
    views: Number
    tile_columns: Number
    cluster_ranks: Number
    """The number of ranks for each cluster in sight. A cluster with fewer faces leaves its last ranks unused."""
    frame_ranks: Number
    """The number of ranks for each frame."""
    offsets_m: DeviceArray
    """(views, 2): each camera's x and y in the rig."""
    principal_points_px: DeviceArray
    """(views, 2): each camera's principal point, as x and y."""
    slots: DeviceArray
    """(frames, tiles): each tile's slot, or ``NOT_DRAWN``."""
    drawn: DeviceArray
    """(slots, 3): each slot's frame, tile, and entry in a ``TileHistory``."""


class Faces(NamedTuple):
    """The faces in sight."""

    ranks: DeviceArray
    """A ``RANKED_FACE`` record for each rank."""
    projected: DeviceArray
    """A ``PROJECTED`` record for each rank."""
    nearby: DeviceArray
    """The lists of faces' moving shadows and spotlights, and of view tiles' glares, one after another."""
    glare_ranges: DeviceArray
    """(view_tiles, 2): the start and end of each view tile's indices into ``FrameData.glares``."""


class Bins(NamedTuple):
    """For each view tile, the ``SETUP``s that reach into it."""

    setups: DeviceArray
    lengths: DeviceArray
    starts: DeviceArray
    """With ``lengths``, each list's range in ``ordered``."""
    ordered: DeviceArray
    """Indices into ``setups``. Each list is sorted by rank."""


class Samples(NamedTuple):
    keys: DeviceArray
    """(view_tiles, 8, TILE_PIXELS)."""
    farthest: DeviceArray
    """(view_tiles, TILE_PIXELS): the least inverse depth of a pixel's samples once the large faces are drawn."""


@subkernel
def key_of(inverse_depth: float, rank: int) -> int:
    # Positive floats are ordered as their bits are.
    return np.int64(bits_as_int(inverse_depth)) << 32 | (NO_RANK - rank)  # type: ignore[return-value]


@subkernel
def inverse_depth_of(key: int) -> float:
    return bits_as_float(key >> 32)


@subkernel
def rank_of(key: int) -> int:
    """Return the rank of the face in a key, or ``NO_RANK`` for the sky."""
    return NO_RANK - int(key & NO_RANK)


@subkernel
def view_of(layout: TileLayout, index: int) -> Viewport:
    x_m, y_m = layout.offsets_m[index, 0], layout.offsets_m[index, 1]
    left_px, top_px = -layout.principal_points_px[index, 0], -layout.principal_points_px[index, 1]
    return Viewport(x_m, y_m, layout.focal_px, left_px, top_px, layout.width, layout.height)


@subkernel
def frame_of(frames: Frames, index: int) -> FrameData:
    """One frame, whose ``clusters`` are only the numbers of those in sight."""
    return FrameData(
        frames.camera,
        frames.bodies[index],
        frames.seen[index, CLUSTERS],
        frames.shadows[index],
        frames.spotlights[index],
        frames.glares[index],
        frames.switches[index],
    )


@subkernel
def drawn_at(layout: TileLayout, view_tile: int, column: int) -> int:
    """Return a view tile's ``FRAME``, ``TILE`` or ``HISTORY_ENTRY``."""
    return layout.drawn[view_tile // layout.views, column]


@subkernel
def pixel_of(layout: TileLayout, thread: int) -> tuple[int, int, int, int, int]:
    """Return a thread's view tile, its place in that tile, and its view, x and y, which may lie beyond the picture."""
    view_tile, place = thread // TILE_PIXELS, thread % TILE_PIXELS
    tile, view = drawn_at(layout, view_tile, TILE), view_tile % layout.views
    x = tile % layout.tile_columns * TILE_PX + place // (8 * TILE_PX) * 8 + place % 8
    return view_tile, place, view, x, tile // layout.tile_columns * TILE_PX + place // 8 % TILE_PX


@subkernel
def place_of(layout: TileLayout, x: int, y: int) -> tuple[int, int]:
    """Return a pixel's tile, and its place in that tile. This is the inverse of ``pixel_of``.

    Places run row by row through strips that are 8 pixels wide. The 32 threads of a CUDA warp thus get a compact block
    of 8x4 pixels, which shows few faces.
    """
    return y // TILE_PX * layout.tile_columns + x // TILE_PX, (x % TILE_PX // 8 * TILE_PX + y % TILE_PX) * 8 + x % 8


@subkernel
def is_in_box(box: Any, x: int, y: int) -> bool:
    return (box[0] <= x) & (x < box[1]) & (box[2] <= y) & (y < box[3])
