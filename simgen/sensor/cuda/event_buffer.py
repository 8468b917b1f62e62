"""How the events of a step leave the GPU, in an order that does not depend on its threads.

A step is three launches and one wait. A survey lists the pixels that may fire, bounds their events and changes no
state. If the frame is sound and there is room, a thread for each listed pixel fires it, into any free slots. A thread
for each event then moves it to its place by pixel and order of firing. The host sorts by time as it unpacks them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.atomics import atomic_add
from simgen.compute.cuda.device_functions import device_override
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.errors import SimgenError
from simgen.sensor.kernels.keys import MAX_EVENTS_PER_STEP, MAX_PIXELS, append, pack, pixel_of, refuse_flood
from simgen.sensor.kernels.refractory import passes

NONE_YET: Any = np.int64(0)
"""A pixel's count of events before it fires. A literal 0 would compile its callees twice."""

_UNSOUND, _LISTED, _BOUND, _COUNT, _VIEWS = range(5)
"""Places in the tally. From ``_VIEWS`` on, each view has its bound and then its count."""
_PIXELS_PER_EVENT = 8
"""For the first guess at the room that a step needs."""
_GROWTH = 1.5
_FORECAST = 1.25
"""The first copy brings this many times the last step's events, so that a second is seldom needed."""
_MOST_ROOM = MAX_PIXELS


class Sink(NamedTuple):
    """What kernels see of an outbox. Pixels are numbered through all views."""

    result: DeviceArray
    """int64: the tally, and then the keys in order, with pixels numbered within their views."""
    listed: DeviceArray
    """int32, with room for every pixel."""
    sums: DeviceArray
    """int32: a Fenwick tree of each pixel's number of events."""
    slots: DeviceArray
    """int64 (room, 2): a key, and how many of its pixel's came before it."""
    ready_us: DeviceArray
    period_us: int
    """Refractory; 0 for none."""
    start_us: int
    view_pixels: int
    allowance: int
    """The largest bound at which pixels fire."""


@subkernel
def admit(sink: Sink, pixel: int, value: np.float32) -> bool:
    """Call this first for every pixel of a survey. Says whether its brightness is finite and at least 0."""
    sink.sums[pixel] = 0
    if 0 <= value < np.inf:
        return True
    sink.result[_UNSOUND] = 1
    return False


@subkernel
def enlist(sink: Sink, pixel: int, most_events: int) -> None:
    """``most_events`` is at least 1."""
    sink.listed[atomic_add(sink.result, _LISTED, 1)] = pixel
    atomic_add(sink.result, _BOUND, np.int64(most_events))
    atomic_add(sink.result, _VIEWS + 2 * (pixel // sink.view_pixels), np.int64(most_events))


@subkernel
def has_pixel(sink: Sink, thread: int) -> bool:
    """Whether this thread is to fire ``sink.listed[thread]``."""
    return thread < sink.result[_LISTED] and sink.result[_BOUND] <= sink.allowance and sink.result[_UNSOUND] == 0


@device_override(append)
@subkernel
def post(sink: Sink, count: int, key: int) -> int:
    """Send a pixel's next event, unless it is refractory. ``count`` is how many it has sent; returns the new one."""
    if sink.period_us > 0 and not passes(key, sink.start_us, sink.period_us, sink.ready_us):
        return count
    slot = atomic_add(sink.result, _COUNT, 1)
    if slot < len(sink.slots):
        sink.slots[slot, 0] = key
        sink.slots[slot, 1] = count
    return count + 1


@subkernel
def sign_off(sink: Sink, pixel: int, count: int) -> None:
    """Call this last for a pixel that was fired, with its number of events."""
    if count:
        atomic_add(sink.result, _VIEWS + 2 * (pixel // sink.view_pixels) + 1, np.int64(count))
        node = np.int64(pixel) + 1
        while node <= len(sink.sums):
            atomic_add(sink.sums, node - 1, np.int32(count))
            node += node & -node


@GpuKernel
def order_events(slot: int, sink: Sink, first: int) -> None:
    if slot < sink.result[_COUNT] <= len(sink.slots):
        key, place = sink.slots[slot, 0], sink.slots[slot, 1]
        node = pixel = pixel_of(key)
        while node:
            place += sink.sums[node - 1]
            node &= node - 1
        sink.result[first + place] = key - pack(0, pixel - pixel % sink.view_pixels, False)


Launch = Callable[[Sink, int], None]
"""Starts a survey, and then this many threads to fire its pixels."""


class Outbox:
    """Buffers for the events of ``views`` cameras. They grow as needed."""

    def __init__(self, views: int, view_pixels: int, refractory_period_us: int) -> None:
        self._view_pixels, self._period_us = view_pixels, refractory_period_us
        pixels = views * view_pixels
        self._listed, self._sums = runtime.empty(pixels, np.int32), runtime.empty(pixels, np.int32)
        self._ready_us = runtime.zeros(pixels if refractory_period_us else 1, np.int64)
        self._blank_tally = np.zeros(_VIEWS + 2 * views, np.int64)
        self._expected = 0
        self._first_room = pixels // _PIXELS_PER_EVENT + 1
        self._allocate(self._first_room)

    def shrink(self) -> None:
        """Give back the room that large steps have taken, since every launch has a thread for each slot."""
        self._expected = 0
        if len(self._slots) > self._first_room:
            self._allocate(self._first_room)

    def collect(self, launch: Launch, start_us: int, most_arrivals: np.ndarray) -> tuple[np.ndarray, list[int]] | None:
        """Run a step. Returns its keys in pixel order, good until the next step, and how many each view has.

        ``most_arrivals`` bounds each view's events that a survey cannot foresee. An unsound frame gives None, and a
        flood is refused; either way no pixel has fired.
        """
        unforeseen = int(most_arrivals.sum())
        allowance = min(len(self._slots), MAX_EVENTS_PER_STEP) - unforeseen
        tally = self._attempt(launch, start_us, allowance)
        if tally[_UNSOUND]:
            return None
        if (bound := int(tally[_BOUND])) > allowance:
            refuse_flood(int((tally[_VIEWS::2] + most_arrivals).max()))
            self._make_room(bound + unforeseen)
            tally = self._attempt(launch, start_us, bound)
        count = int(tally[_COUNT])
        if count > len(self._slots):
            raise SimgenError("a step made more events than its upper bound")
        if count > self._expected:
            self._download(len(tally) + self._expected, len(tally) + count)
        self._expected = min(int(count * _FORECAST), len(self._slots))
        return self._copy[len(tally) :][:count], tally[_VIEWS + 1 :: 2].tolist()

    def _attempt(self, launch: Launch, start_us: int, allowance: int) -> np.ndarray:
        """Returns the tally. The expected number of keys come with it."""
        room, first = len(self._slots), len(self._blank_tally)
        numbers: Any = map(np.int64, (self._period_us, start_us, self._view_pixels, allowance))
        sink = Sink(self._result, self._listed, self._sums, self._slots, self._ready_us, *numbers)
        launch(sink, min(room, len(self._listed)))
        order_events(room, sink, first)
        self._download(0, first + self._expected)
        runtime.write(self._tally, self._blank_tally)  # Before the next launch, this would wait for the renderer.
        return self._copy[:first]

    def _download(self, start: int, stop: int) -> None:
        runtime.download(self._result[start:stop], out=self._copy[start:stop])

    def _make_room(self, events: int) -> None:
        if events > _MOST_ROOM:
            refuse_flood(events)
        if events > len(self._slots):
            self._allocate(min(int(events * _GROWTH), _MOST_ROOM))

    def _allocate(self, room: int) -> None:
        self._slots = runtime.empty((room, 2), np.int64)
        self._result = runtime.empty(len(self._blank_tally) + room, np.int64)
        self._tally = self._result[: len(self._blank_tally)]
        runtime.write(self._tally, self._blank_tally)
        self._copy = runtime.pinned(len(self._result), np.int64)
