"""Collect a step's events from GPU threads, put them in pixel order, and copy them to the host.

The host does not wait between the launches to learn how many events there will be. It guesses, and the firing threads
do nothing if screening has found a bad frame or too little room. Screening changes no state, so the step can then be
refused, or run again with larger buffers.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.atomics import atomic_add
from simgen.compute.cuda.device_functions import device_override
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.errors import SimgenError
from simgen.sensor.kernels.keys import MAX_EVENTS_PER_STEP, MAX_PIXELS, append, check_event_count, pack, pixel_of
from simgen.sensor.kernels.refractory import passes

_INVALID, _CANDIDATES, _BOUND, _COUNT, _VIEWS = range(5)
"""Indices of the counters at the start of ``Sink.result``: a flag for an invalid frame, the number of candidates, the
upper bound on their events, and the number of events. From ``_VIEWS`` on, each view has its own bound and count."""
_PIXELS_PER_EVENT = 8
"""The buffers start with room for one event in this many pixels."""
_GROWTH = 1.5
_FORECAST = 1.25
"""The first copy brings this many times the last step's events, so that a second is seldom needed."""


class Sink(NamedTuple):
    """What kernels see of an ``EventBuffer``. Pixels are numbered through all views."""

    result: DeviceArray
    """int64: the counters, then the ordered keys, so that one copy brings both. These keys number pixels per view."""
    candidates: DeviceArray
    """int32 pixel numbers, in any order, with room for every pixel."""
    fenwick_tree: DeviceArray
    """int32: a Fenwick (binary indexed) tree over the pixels' event counts. It gives prefix sums without the extra
    launches of a parallel scan."""
    slots: DeviceArray
    """int64 (room, 2): the events in any order, each as its key and the number of earlier events of its pixel."""
    ready_us: DeviceArray
    """int64: when each pixel's refractory period ends."""
    period_us: int
    """The refractory period; 0 for none."""
    start_us: int
    view_pixels: int
    allowance: int
    """If the bound on the candidates' events exceeds this, no candidate is fired."""


@subkernel
def begin_pixel(sink: Sink, pixel: int, value: np.float32) -> bool:
    """Call this first for every pixel in screening. Returns whether its brightness is finite and at least 0."""
    sink.fenwick_tree[pixel] = 0
    if 0 <= value < np.inf:
        return True
    sink.result[_INVALID] = 1
    return False


@subkernel
def add_candidate(sink: Sink, pixel: int, most_events: int) -> None:
    """List a pixel for firing. ``most_events`` must be at least 1, so that every candidate gets a firing thread."""
    sink.candidates[atomic_add(sink.result, _CANDIDATES, 1)] = pixel
    atomic_add(sink.result, _BOUND, np.int64(most_events))
    atomic_add(sink.result, _VIEWS + 2 * (pixel // sink.view_pixels), np.int64(most_events))


@subkernel
def has_candidate(sink: Sink, thread: int) -> bool:
    """Whether this thread is to fire ``sink.candidates[thread]``."""
    counters = sink.result
    return thread < counters[_CANDIDATES] and counters[_BOUND] <= sink.allowance and counters[_INVALID] == 0


@device_override(append)
@subkernel
def emit(sink: Sink, count: int, key: int) -> int:
    """Store a pixel's next event, unless it is refractory. ``count`` is how many it has so far; returns the new one."""
    if sink.period_us > 0 and not passes(key, sink.start_us, sink.period_us, sink.ready_us):
        return count
    slot = atomic_add(sink.result, _COUNT, 1)
    if slot < len(sink.slots):
        sink.slots[slot, 0] = key
        sink.slots[slot, 1] = count
    return count + 1


@subkernel
def end_pixel(sink: Sink, pixel: int, count: int) -> None:
    """Call this last for a pixel that was fired, with its number of events."""
    if count:
        atomic_add(sink.result, _VIEWS + 2 * (pixel // sink.view_pixels) + 1, np.int64(count))
        node = np.int64(pixel) + 1  # A Fenwick tree counts from 1, and ``node & -node`` is a node's span.
        while node <= len(sink.fenwick_tree):
            atomic_add(sink.fenwick_tree, node - 1, np.int32(count))
            node += node & -node


@GpuKernel
def order_events(slot: int, sink: Sink, first: int) -> None:
    """Copy a slot's key into ``sink.result``, whose keys start at ``first``, in order of pixel and then of firing."""
    if slot < sink.result[_COUNT] <= len(sink.slots):
        key, place = sink.slots[slot, 0], sink.slots[slot, 1]
        node = pixel = pixel_of(key)
        # Add the number of events of all earlier pixels, which is a prefix sum in the Fenwick tree.
        while node:
            place += sink.fenwick_tree[node - 1]
            node &= node - 1
        sink.result[first + place] = key - pack(0, pixel - pixel % sink.view_pixels, False)


def upload_views(tables: Sequence[np.ndarray], view_pixels: int) -> DeviceArray:
    """Upload each view's array (..., N) as one, without the padding, so that pixels have the ``Sink``'s numbers."""
    return runtime.upload(np.concatenate([table[..., :view_pixels] for table in tables], axis=-1))


Launch = Callable[[Sink, int], None]
"""Launches a model's screening kernel, and then its firing kernel with this many threads."""


class EventBuffer:
    """Device memory for one step's events from ``views`` cameras, and its copy on the host. Both grow as needed."""

    def __init__(self, views: int, view_pixels: int, refractory_period_us: int) -> None:
        self._view_pixels, self._period_us = view_pixels, refractory_period_us
        pixels = views * view_pixels
        self._candidates, self._fenwick_tree = runtime.empty(pixels, np.int32), runtime.empty(pixels, np.int32)
        self._ready_us = runtime.zeros(pixels if refractory_period_us else 1, np.int64)
        self._zero_counters = np.zeros(_VIEWS + 2 * views, np.int64)
        self._expected = 0
        self._first_room = pixels // _PIXELS_PER_EVENT + 1
        self._allocate(self._first_room)

    def shrink(self) -> None:
        """Give back the room that large steps have taken, since every launch has a thread for each slot."""
        self._expected = 0
        if len(self._slots) > self._first_room:
            self._allocate(self._first_room)

    def collect(self, launch: Launch, start_us: int, noise_events: np.ndarray) -> tuple[np.ndarray, list[int]] | None:
        """Run a step. Returns its keys in pixel order, valid until the next step, and how many each view has.

        ``noise_events`` bounds each view's events that screening cannot foresee. An invalid frame gives None, and too
        many events raise ``InputError``; either way no pixel has fired.
        """
        unforeseen = int(noise_events.sum())
        allowance = min(len(self._slots), MAX_EVENTS_PER_STEP) - unforeseen
        counters = self._attempt(launch, start_us, allowance)
        if counters[_INVALID]:
            return None
        if (bound := int(counters[_BOUND])) > allowance:
            check_event_count(int((counters[_VIEWS::2] + noise_events).max()))
            self._make_room(bound + unforeseen)
            counters = self._attempt(launch, start_us, bound)
        count = int(counters[_COUNT])
        if count > len(self._slots):
            raise SimgenError("a step made more events than its upper bound")
        if count > self._expected:
            self._download(len(counters) + self._expected, len(counters) + count)
        self._expected = min(int(count * _FORECAST), len(self._slots))
        return self._host[len(counters) :][:count], counters[_VIEWS + 1 :: 2].tolist()

    def _attempt(self, launch: Launch, start_us: int, allowance: int) -> np.ndarray:
        """Launch the step and return its counters. The same copy brings the expected number of keys."""
        room, first = len(self._slots), len(self._zero_counters)
        numbers: Any = map(np.int64, (self._period_us, start_us, self._view_pixels, allowance))
        sink = Sink(self._result, self._candidates, self._fenwick_tree, self._slots, self._ready_us, *numbers)
        launch(sink, min(room, len(self._candidates)))
        order_events(room, sink, first)
        self._download(0, first + self._expected)
        # Clear the counters now, while the GPU is idle. In the next step this copy would wait for the renderer.
        runtime.write(self._counters, self._zero_counters)
        return self._host[:first]

    def _download(self, start: int, stop: int) -> None:
        runtime.download(self._result[start:stop], out=self._host[start:stop])

    def _make_room(self, events: int) -> None:
        if events > MAX_PIXELS:  # Each slot needs a thread with an int32 number.
            check_event_count(events)
        if events > len(self._slots):
            self._allocate(min(int(events * _GROWTH), MAX_PIXELS))

    def _allocate(self, room: int) -> None:
        self._slots = runtime.empty((room, 2), np.int64)
        self._result = runtime.empty(len(self._zero_counters) + room, np.int64)
        self._counters = self._result[: len(self._zero_counters)]
        runtime.write(self._counters, self._zero_counters)
        self._host = runtime.pinned(len(self._result), np.int64)
