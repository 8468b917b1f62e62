"""Keep the last few drawings of every tile, and interpolate whole pictures from them at any time between."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import aligned_zeros, load, load_wide, prefetch, store
from simgen.compute.simd import WIDE, WIDTH, Simd, full_like
from simgen.render.raster.tiles import TILE_PX, tile_grid
from simgen.rig import Rig
from simgen.sensor.spline import NEIGHBOURS, STENCIL_SIZE, fill_stencil, rise_at, slope_at, value_at

CAPACITY = 12
"""The number of drawings that are kept of each tile, if steps are prepared one at a time."""
SUPPORT = 4
"""The spline at a time depends on this many drawings before that time, and as many after it."""
NOT_STORED = -1
_POINTS = 1 + len(NEIGHBOURS)

INTERVAL = np.dtype(
    [("entries", "i4", (2, _POINTS)), ("stencils", "f4", (2, STENCIL_SIZE)), ("share", "f4"), ("length_us", "f4")],
    align=True,
)
"""The two drawings of a tile between which a time falls. For each of them, ``entries`` has its own place in the ring
buffer and those of its ``NEIGHBOURS``, and ``stencils`` its ``Stencil``. ``share`` is the fraction of the interval that
has passed."""

MapFunction: TypeAlias = Callable[..., Iterable[Any]]
_AREA_PX = TILE_PX * TILE_PX
# The kernels read one row of a tile as one wide vector.
assert TILE_PX == WIDE


class TileHistory:
    """A ring buffer of drawings for each tile, with the sensor's cubic spline through them.

    A tile's drawings must come in the order of their times, but different tiles need not keep in step. ``each`` is
    ``map``, or a thread pool's, and runs the views. The depth of flicker is kept too if asked, and runs in straight
    lines between drawings.
    """

    steps_at_once = 1
    """How many steps may be drawn for before the first of them is interpolated."""

    def __init__(self, rig: Rig, each: MapFunction = map, *, with_flicker: bool = False) -> None:
        self._each, self._grid = each, tile_grid(rig)
        tiles, capacity = self._grid[0] * self._grid[1], CAPACITY + self.steps_at_once - 1
        self._times_us = np.full((tiles, capacity), -np.inf)
        self._steepening = np.zeros((tiles, capacity))
        self._counts = np.zeros(tiles, np.int64)
        """A tile's drawing number n is in entry n % capacity."""
        self.drawings = self._allocate((rig.rows * rig.cols, tiles, capacity, _AREA_PX))
        self.flickers = self._allocate(self.drawings.shape) if with_flicker else None

    def count_after(self, t_us: int) -> np.ndarray:
        """Count each tile's drawings that are later than ``t_us``, as (rows, columns).

        After the last of the steps that it prepares, the caller must keep this to ``CAPACITY - SUPPORT`` at most, or
        drawings that the spline needs are overwritten.
        """
        return (self._times_us > t_us).sum(axis=1).reshape(self._grid)

    def reserve(self, times_us: Sequence[int], tiles: np.ndarray, steepening: np.ndarray) -> np.ndarray:
        """Take note of drawings that the caller will store, and return their entries, int32 (drawings, tiles).

        ``tiles`` is bool (drawings, rows, columns), and a false one gets ``NOT_STORED``. ``steepening`` has the same
        shape, and takes the place of ``STEEPENING`` in ``sensor/spline.py``.
        """
        entries = np.empty((len(tiles), len(self._counts)), np.int32)
        new = (
            np.array(times_us, float),
            tiles.reshape(entries.shape),
            np.asarray(steepening, float).reshape(entries.shape),
        )
        _reserve(*new, self._times_us, self._steepening, self._counts, entries)
        return entries

    def add(self, luminance: Any, t_us: int, tiles: np.ndarray, steepening: np.ndarray, flicker: Any = None) -> None:
        """Store the true ``tiles`` (rows, columns) of ``luminance``, (rows, cols, H, W), as drawn at ``t_us``."""
        self.store([(luminance, flicker)], self.reserve([t_us], tiles[None], steepening[None]))

    def store(self, pictures: Sequence[tuple[Any, Any]], entries: np.ndarray) -> None:
        """Copy tiles of pairs of luminance and flicker to the entries that ``reserve`` gave for each pair."""
        for (luminance, flicker), own in zip(pictures, entries, strict=True):
            self._store(luminance, own, self.drawings)
            if flicker is not None:
                self._store(flicker, own, self.flickers)

    def forget_after(self, t_us: int) -> None:
        self._counts -= self.count_after(t_us).ravel()
        self._times_us[self._times_us > t_us] = -np.inf

    def expect(self, times_us: Sequence[int]) -> None:
        """Take note of up to ``steps_at_once`` times that will be interpolated before anything more is added."""

    def interpolate(self, t_us: int, luminance: Any, slope: Any, flicker: Any = None) -> None:
        """Fill ``luminance``, its ``slope`` per microsecond and ``flicker``, all (rows, cols, H, W), at ``t_us``.

        A tile that was drawn at ``t_us`` gets exactly the luminance that was drawn.
        """
        table = np.empty(len(self._counts), INTERVAL)
        _fill_intervals(self._times_us, self._steepening, self._counts, float(t_us), table)
        views = self.drawings, _by_view(luminance), _by_view(slope)
        list(self._each(lambda *arrays: _interpolate_tiles(table, *arrays), *views))
        if flicker is not None:
            list(self._each(lambda *arrays: _blend_tiles(table, *arrays), self.flickers, _by_view(flicker)))

    def _allocate(self, shape: tuple[int, ...]) -> Any:
        return aligned_zeros(shape, np.float32)

    def _store(self, luminance: Any, entries: np.ndarray, drawings: Any) -> None:
        list(self._each(lambda view, kept: _store_tiles(view, entries, kept), _by_view(luminance), drawings))


def _by_view(frames: np.ndarray) -> np.ndarray:
    return frames.reshape(-1, *frames.shape[2:], copy=False)


@kernel
def _reserve(
    new_us: np.ndarray,
    is_new: np.ndarray,
    new_steepening: np.ndarray,
    times_us: np.ndarray,
    steepening: np.ndarray,
    counts: np.ndarray,
    entries: np.ndarray,
) -> None:
    for drawing in range(len(entries)):
        for tile in range(len(counts)):
            entries[drawing, tile] = NOT_STORED
            if is_new[drawing, tile]:
                entries[drawing, tile] = entry = counts[tile] % times_us.shape[1]
                times_us[tile, entry], steepening[tile, entry] = new_us[drawing], new_steepening[drawing, tile]
                counts[tile] += 1


@subkernel
def _time_us(times_us: np.ndarray, count: int, number: int) -> float:
    return times_us[number % len(times_us)] if 0 <= number < count else math.nan


@subkernel
def fill_interval(times_us: np.ndarray, steepening: np.ndarray, count: int, t_us: float, interval: Any) -> None:
    """Fill one tile's ``INTERVAL`` at ``t_us``, from its ring of times and its ``count`` of drawings so far."""
    capacity, before = len(times_us), count - 1
    for drawn_us in times_us:
        before -= drawn_us > t_us
    for end in range(2):
        number, entries = before + end, interval.entries[end]
        own_us = _time_us(times_us, count, number)
        a, b = _time_us(times_us, count, number - 3) - own_us, _time_us(times_us, count, number - 2) - own_us
        c, d = _time_us(times_us, count, number - 1) - own_us, _time_us(times_us, count, number + 1) - own_us
        e, f = _time_us(times_us, count, number + 2) - own_us, _time_us(times_us, count, number + 3) - own_us
        entries[0] = 0
        fill_stencil((a, b, c, d, e, f), steepening[number % capacity], entries[1:], interval.stencils[end])
        for point in range(_POINTS):
            entries[point] = (number + entries[point]) % capacity
    first_us, last_us = _time_us(times_us, count, before), _time_us(times_us, count, before + 1)
    length_us = 1.0 if math.isnan(last_us) else last_us - first_us
    interval.length_us, interval.share = length_us, (t_us - first_us) / length_us


@kernel
def _fill_intervals(
    times_us: np.ndarray, steepening: np.ndarray, counts: np.ndarray, t_us: float, table: np.ndarray
) -> None:
    for tile in range(len(table)):
        fill_interval(times_us[tile], steepening[tile], counts[tile], t_us, table[tile])


@subkernel
def drawn_value(drawings: np.ndarray, entry: int, at: int) -> Simd:
    """Load one row of pixels, from ``at`` on, out of the drawings (capacity, pixels) of one tile of one view."""
    return load_wide(drawings, entry * _AREA_PX + at)


@subkernel
def _value_and_slope(drawings: np.ndarray, interval: Any, end: int, at: int) -> tuple[Simd, Simd]:
    entries = interval.entries[end]
    value = drawn_value(drawings, entries[0], at)
    a, b = drawn_value(drawings, entries[1], at), drawn_value(drawings, entries[2], at)
    c, d = drawn_value(drawings, entries[3], at), drawn_value(drawings, entries[4], at)
    e, f = drawn_value(drawings, entries[5], at), drawn_value(drawings, entries[6], at)
    return value, slope_at(value, (a, b, c, d, e, f), interval.stencils[end])


@subkernel
def on_spline(drawings: np.ndarray, interval: Any, at: int) -> tuple[Simd, Simd]:
    """The luminance and its slope at an ``INTERVAL``, for the pixels from ``at`` of one tile of one view."""
    first, first_slope = _value_and_slope(drawings, interval, 0, at)
    if interval.share == 0:
        return first, first_slope
    last, last_slope = _value_and_slope(drawings, interval, 1, at)
    first_rise, last_rise = first_slope * interval.length_us, last_slope * interval.length_us
    share = full_like(first, interval.share)
    rise = rise_at(first, first_rise, last, last_rise, share)
    return value_at(first, first_rise, last, last_rise, share), rise * (np.float32(1) / interval.length_us)


@subkernel
def on_line(drawings: np.ndarray, interval: Any, at: int) -> Simd:
    """As ``on_spline``, for the value on the straight line between the two drawings."""
    first = drawn_value(drawings, interval.entries[0, 0], at)
    if interval.share == 0:
        return first
    return first + (drawn_value(drawings, interval.entries[1, 0], at) - first) * interval.share


@subkernel
def _box(tile: int, height: int, width: int) -> tuple[int, int, int, int]:
    """A tile's top, left, rows and columns in pixels."""
    across = -(-width // TILE_PX)
    top, left = tile // across * TILE_PX, tile % across * TILE_PX
    return top, left, min(TILE_PX, height - top), min(TILE_PX, width - left)


@kernel
def _store_tiles(view: np.ndarray, entries: np.ndarray, drawings: np.ndarray) -> None:
    height, width = view.shape
    for tile in range(len(entries)):
        if entries[tile] != NOT_STORED:
            (top, left, rows, columns), kept = _box(tile, height, width), drawings[tile, entries[tile]]
            for y in range(rows):
                for x in range(0, columns - WIDTH + 1, WIDTH):
                    store(kept, y * TILE_PX + x, load(view, (top + y) * width + left + x))
                for x in range(columns - columns % WIDTH, columns):
                    kept[y * TILE_PX + x] = view[top + y, left + x]


@kernel
def _interpolate_tiles(table: np.ndarray, drawings: np.ndarray, luminance: np.ndarray, slope: np.ndarray) -> None:
    height, width = luminance.shape
    flat, spare = drawings.reshape(-1), np.empty(2 * TILE_PX, np.float32)
    for tile in range(len(table)):
        (top, left, rows, columns), interval, kept = _box(tile, height, width), table[tile], drawings[tile]
        next_tile = min(tile + 1, len(table) - 1)
        next_entries = table[next_tile].entries
        for y in range(rows):
            # A tile's drawings are too short for the hardware prefetcher, so the next tile's are fetched here.
            for n in range(_POINTS):
                prefetch(flat, (next_tile * CAPACITY + next_entries[0, n]) * _AREA_PX + y * TILE_PX)
            (values, slopes), at = on_spline(kept, interval, y * TILE_PX), (top + y) * width + left
            if columns == TILE_PX:
                store(luminance, at, values)
                store(slope, at, slopes)
            else:
                store(spare, 0, values)
                store(spare, TILE_PX, slopes)
                for x in range(columns):
                    luminance[top + y, left + x], slope[top + y, left + x] = spare[x], spare[TILE_PX + x]


@kernel
def _blend_tiles(table: np.ndarray, drawings: np.ndarray, view: np.ndarray) -> None:
    height, width = view.shape
    spare = np.empty(TILE_PX, np.float32)
    for tile in range(len(table)):
        (top, left, rows, columns), interval, kept = _box(tile, height, width), table[tile], drawings[tile]
        for y in range(rows):
            values = on_line(kept, interval, y * TILE_PX)
            if columns == TILE_PX:
                store(view, (top + y) * width + left, values)
            else:
                store(spare, 0, values)
                for x in range(columns):
                    view[top + y, left + x] = spare[x]
