"""Keep the last few drawings of every tile, and interpolate whole pictures from them at any time between."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import aligned_zeros, load, load_wide, on_stack, prefetch, store
from simgen.compute.simd import WIDE, WIDTH, Simd, full_like
from simgen.render.raster.records import record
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


class StepPictures(NamedTuple):
    """Each is float32 (rows, cols, H, W), on the history's device."""

    luminance: Any
    slope: Any
    """Per microsecond."""
    flicker: Any
    """None, unless the history keeps it."""


class TileHistory:
    """A ring buffer of drawings for each tile, with the sensor's cubic spline through them.

    A tile's drawings must come in the order of their times, but different tiles need not keep in step. ``each`` is
    ``map``, or a thread pool's, and runs the views. The depth of flicker is kept too if asked, and runs in straight
    lines between drawings.
    """

    steps_at_once = 4
    """How many steps may be drawn for before the first of them is interpolated. A CPU interpolates them together, since
    they read nearly the same drawings, and memory is slower than the arithmetic."""

    def __init__(self, rig: Rig, each: MapFunction = map, *, with_flicker: bool = False) -> None:
        self._each, self._grid = each, tile_grid(rig)
        tiles, capacity = self._grid[0] * self._grid[1], CAPACITY + self.steps_at_once - 1
        self._times_us = np.full((tiles, capacity), -np.inf)
        self._steepening = np.zeros((tiles, capacity))
        self._counts = np.zeros(tiles, np.int64)
        """A tile's drawing number n is in entry n % capacity."""
        self.drawings = self._allocate((rig.rows * rig.cols, tiles, capacity, _AREA_PX))
        self.flickers = self._allocate(self.drawings.shape) if with_flicker else None
        shape = rig.rows, rig.cols, rig.height, rig.width
        self._pictures = [
            StepPictures(self._allocate(shape), self._allocate(shape), self._allocate(shape) if with_flicker else None)
            for _ in range(self._pictures_kept())
        ]
        self._expected: dict[int, int] = {}
        """The index of each time that ``expect`` was last given."""

    @property
    def scratch(self) -> tuple[Any, Any]:
        """Luminance and flicker to draw in. It overwrites pictures that ``interpolate`` gave."""
        return self._pictures[0].luminance, self._pictures[0].flicker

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
        entries, self._expected = np.empty((len(tiles), len(self._counts)), np.int32), {}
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
        self._expected = {}

    def expect(self, times_us: Sequence[int]) -> None:
        """Prepare up to ``steps_at_once`` times, which will be interpolated before anything more is added."""
        self._expected = {t_us: index for index, t_us in enumerate(times_us)}
        self._prepare(times_us)

    def interpolate(self, t_us: int) -> StepPictures:
        """Return the pictures at ``t_us``, which hold until the next call.

        A tile that was drawn at ``t_us`` gets exactly the luminance that was drawn.
        """
        if t_us not in self._expected:
            self.expect([t_us])
        return self._pictures_at(self._expected[t_us])

    def _pictures_kept(self) -> int:
        return self.steps_at_once

    def _prepare(self, times_us: Sequence[int]) -> None:
        table = np.empty((len(times_us), len(self._counts)), INTERVAL)
        _fill_intervals(self._times_us, self._steepening, self._counts, np.array(times_us, float), table)

        def fill(view: int) -> None:
            at = divmod(view, self._pictures[0].luminance.shape[1])
            luminance, slopes = (tuple(each[kind][at] for each in self._pictures) for kind in range(2))
            _interpolate_tiles(table, self.drawings[view], luminance, slopes)
            if self.flickers is not None:
                _blend_tiles(table, self.flickers[view], tuple(each.flicker[at] for each in self._pictures))

        list(self._each(fill, range(len(self.drawings))))

    def _pictures_at(self, index: int) -> StepPictures:
        return self._pictures[index]

    def _allocate(self, shape: tuple[int, ...]) -> Any:
        return aligned_zeros(shape, np.float32)

    def _store(self, luminance: Any, entries: np.ndarray, drawings: Any) -> None:
        list(self._each(lambda view, kept: _store_tiles(view, entries, kept), _by_view(luminance), drawings))


_new_scratch = on_stack(record(slopes=(CAPACITY + TileHistory.steps_at_once - 1) * _AREA_PX, row=TILE_PX))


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
    times_us: np.ndarray, steepening: np.ndarray, counts: np.ndarray, at_us: np.ndarray, table: np.ndarray
) -> None:
    for step in range(len(table)):
        for tile in range(len(counts)):
            fill_interval(times_us[tile], steepening[tile], counts[tile], at_us[step], table[step, tile])


@subkernel
def drawn_value(drawings: np.ndarray, entry: int, at: int) -> Simd:
    """Load one row of pixels, from ``at`` on, out of the drawings (capacity, pixels) of one tile of one view."""
    return load_wide(drawings, entry * _AREA_PX + at)


@subkernel
def _drawn_slope(drawings: np.ndarray, entries: Any, stencil: Any, at: int) -> Simd:
    a, b = drawn_value(drawings, entries[1], at), drawn_value(drawings, entries[2], at)
    c, d = drawn_value(drawings, entries[3], at), drawn_value(drawings, entries[4], at)
    e, f = drawn_value(drawings, entries[5], at), drawn_value(drawings, entries[6], at)
    return slope_at(drawn_value(drawings, entries[0], at), (a, b, c, d, e, f), stencil)


@subkernel
def _between(first: Simd, first_slope: Simd, last: Simd, last_slope: Simd, share: float, length_us: float) -> Any:
    first_rise, last_rise, shares = first_slope * length_us, last_slope * length_us, full_like(first, share)
    rise = rise_at(first, first_rise, last, last_rise, shares)
    return value_at(first, first_rise, last, last_rise, shares), rise * (np.float32(1) / length_us)


@subkernel
def on_spline(drawings: np.ndarray, interval: Any, at: int) -> tuple[Simd, Simd]:
    """The luminance and its slope at an ``INTERVAL``, for the pixels from ``at`` of one tile of one view."""
    entries, stencils = interval.entries, interval.stencils
    first, first_slope = drawn_value(drawings, entries[0, 0], at), _drawn_slope(drawings, entries[0], stencils[0], at)
    if interval.share == 0:
        return first, first_slope
    last, last_slope = drawn_value(drawings, entries[1, 0], at), _drawn_slope(drawings, entries[1], stencils[1], at)
    return _between(first, first_slope, last, last_slope, interval.share, interval.length_us)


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


@subkernel
def _write_row(view: np.ndarray, box: Any, y: int, values: Simd, spare: np.ndarray) -> None:
    """Write one row of a tile, which may be cut short by the picture's right edge."""
    top, left, _, columns = box
    if columns == TILE_PX:
        store(view, (top + y) * view.shape[1] + left, values)
    else:
        store(spare, 0, values)
        for x in range(columns):
            view[top + y, left + x] = spare[x]


@kernel
def _interpolate_tiles(table: np.ndarray, drawings: np.ndarray, luminance: Any, slopes: Any) -> None:
    """Fill one view's pictures (H, W) for each row of ``table`` (steps, tiles). ``on_spline`` gives the same."""
    (height, width), tiles, scratch = luminance[0].shape, table.shape[1], _new_scratch()
    for tile in range(tiles):
        box, kept, following = _box(tile, height, width), drawings[tile], min(tile + 1, tiles - 1)
        # A drawing's slope serves several steps. This has a bit for each entry whose slope is in the scratch space.
        known = 0
        for step in range(len(table)):
            interval = table[step, tile]
            share, length_us = interval.share, interval.length_us
            first, last = interval.entries[0, 0], interval.entries[1, 0]
            for end in range(2 if share else 1):
                entries, stencil = interval.entries[end], interval.stencils[end]
                if not known >> entries[0] & 1:
                    # A tile's drawings are too short for the hardware prefetcher, so the next tile's are fetched here.
                    ahead = table[step, following].entries[end]
                    for at in range(0, _AREA_PX, TILE_PX):
                        store(scratch.slopes, entries[0] * _AREA_PX + at, _drawn_slope(kept, entries, stencil, at))
                        for point in range(_POINTS - 1 if known else 0, _POINTS):
                            prefetch(drawings[following], ahead[point] * _AREA_PX + at)
                    known |= 1 << entries[0]
            view, slope = luminance[step], slopes[step]
            for y in range(box[2]):
                at = y * TILE_PX
                values, rates = drawn_value(kept, first, at), drawn_value(scratch.slopes, first, at)
                if share:
                    ends = drawn_value(kept, last, at), drawn_value(scratch.slopes, last, at)
                    values, rates = _between(values, rates, ends[0], ends[1], share, length_us)
                _write_row(view, box, y, values, scratch.row)
                _write_row(slope, box, y, rates, scratch.row)


@kernel
def _blend_tiles(table: np.ndarray, drawings: np.ndarray, views: Any) -> None:
    (height, width), spare = views[0].shape, np.empty(TILE_PX, np.float32)
    for tile in range(table.shape[1]):
        box = _box(tile, height, width)
        for step in range(len(table)):
            for y in range(box[2]):
                _write_row(views[step], box, y, on_line(drawings[tile], table[step, tile], y * TILE_PX), spare)
