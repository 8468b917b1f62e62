"""Sort a batch's keys by view, time, pixel and order of firing on a GPU, and unpack them into ``Events``.

A counting sort puts them into *bins*, equal ranges of time and pixel that hold about one event each. Within its bin, an
event's place is the number of those that come before it. No thread waits for another, and the result does not depend on
the order in which they run.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.arrays import GrowingArray, PinnedPool, clear
from simgen.compute.cuda.atomics import atomic_add
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.events import Events
from simgen.sensor.kernels.keys import offset_of, pixel_of

_EVENT_BYTES = 13


class Bins(NamedTuple):
    """Each view has ``side`` groups of ``side`` bins. An empty view follows the last, so every bin has a next one."""

    in_group: DeviceArray
    """Each bin's number of events, which becomes that of the earlier bins of its group."""
    in_view: DeviceArray
    """The same for each group, within its view."""
    view_starts: DeviceArray
    side: int
    bin_size: int
    """In microseconds times pixels."""
    view_pixels: int


@subkernel
def _bin_of(bins: Bins, key: int) -> int:
    view, pixel = pixel_of(key) // bins.view_pixels, pixel_of(key) % bins.view_pixels
    return view * bins.side * bins.side + (offset_of(key) * bins.view_pixels + pixel) // bins.bin_size


@subkernel
def _start_of(bins: Bins, number: int) -> int:
    group = number // bins.side
    return bins.view_starts[group // bins.side] + bins.in_view[group] + bins.in_group[number]


@GpuKernel
def count_events(event: int, keys: DeviceArray, bins: Bins, places: DeviceArray) -> None:
    places[event] = atomic_add(bins.in_group, _bin_of(bins, keys[event]), 1)


@GpuKernel
def scan_counts(row: int, counts: DeviceArray, length: int, totals: DeviceArray) -> None:
    """Replace each of one row of ``length`` counts by the sum of those before it."""
    total = 0
    for at in range(row * length, (row + 1) * length):
        count = counts[at]
        counts[at] = total
        total += count
    totals[row] = total


@GpuKernel
def bin_events(event: int, keys: DeviceArray, bins: Bins, places: DeviceArray, binned: DeviceArray) -> None:
    binned[_start_of(bins, _bin_of(bins, keys[event])) + places[event]] = event


@GpuKernel
def unpack_events(
    at: int,
    keys: DeviceArray,
    bins: Bins,
    binned: DeviceArray,
    batch: tuple[int, int, int],
    out: tuple[DeviceArray, ...],
) -> None:
    """Write one event to its place in the columns t, x, y and p, which follow one another in one block of memory.

    ``batch`` is the number of events, the first time and the views' width. ``out`` is that block as int64, uint16 and
    uint8.
    """
    (count, start_us, width), (longs, shorts, flags), event = batch, out, binned[at]
    key = keys[event]
    number = _bin_of(bins, key)
    place = first = _start_of(bins, number)
    for other in range(first, _start_of(bins, number + 1)):
        # The shift leaves out the polarity, since a pixel's events of one microsecond stay in the order of firing.
        theirs = keys[binned[other]] >> 1
        place += theirs < key >> 1 or (theirs == key >> 1 and binned[other] < event)
    pixel = pixel_of(key) % bins.view_pixels
    longs[place], flags[12 * count + place] = start_us + offset_of(key), key & 1
    shorts[4 * count + place], shorts[5 * count + place] = pixel % width, pixel // width


class EventSorter:
    """With ``pinned``, events come in page-locked memory. That spares the CPU a copy, but a forked process lacks it."""

    def __init__(self, views: int, height: int, width: int, pinned: bool) -> None:
        self._views, self._view_pixels, self._width = views, height * width, width
        self._in_group, self._in_view, self._places, self._binned = (GrowingArray(np.int32) for _ in range(4))
        self._view_starts, self._total = runtime.empty(views + 1, np.int32), runtime.empty(1, np.int32)
        self._block, self._pool = GrowingArray(np.int64), PinnedPool() if pinned else None
        self._typed = self._typed_views(self._block.array)

    def sort(self, keys: DeviceArray, count: int, start_us: int, length_us: int) -> list[Events]:
        """Return each view's events, from the first ``count`` keys, whose times lie within ``length_us``."""
        side, size = math.isqrt(count // self._views) + 1, count * _EVENT_BYTES
        groups, bin_size = (self._views + 1) * side, -(-length_us * self._view_pixels // side**2)
        counts = self._in_group.at_least(groups * side), self._in_view.at_least(groups), self._view_starts
        bins = Bins(*counts, side, bin_size, self._view_pixels)
        places, binned = self._places.at_least(count), self._binned.at_least(count)
        if (block := self._block.at_least(size // 8 + 1)) is not self._typed[0]:
            self._typed = self._typed_views(block)
        clear(groups * side, bins.in_group)
        count_events(count, keys, bins, places)
        scan_counts(groups, bins.in_group, side, bins.in_view)
        scan_counts(self._views + 1, bins.in_view, side, bins.view_starts)
        scan_counts(1, bins.view_starts, self._views + 1, self._total)
        bin_events(count, keys, bins, places, binned)
        unpack_events(count, keys, bins, binned, (count, start_us, self._width), self._typed)
        columns = runtime.download(
            self._typed[2], self._pool.take(size) if self._pool and size else np.empty(size, np.uint8)
        )
        t, p = columns[: 8 * count].view(np.int64), columns[12 * count :]
        x, y = columns[8 * count : 12 * count].view(np.uint16).reshape(2, count)
        return [
            Events(x[a:b], y[a:b], t[a:b], p[a:b]) for a, b in pairwise(runtime.download(self._view_starts).tolist())
        ]

    @staticmethod
    def _typed_views(block: DeviceArray) -> tuple[DeviceArray, ...]:
        return block, block.view(np.uint16), block.view(np.uint8)
