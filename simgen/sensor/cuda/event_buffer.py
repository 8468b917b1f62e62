"""Collect a batch's events from GPU threads, in any order.

Their number is not known beforehand. Threads go on counting when the buffer is full. The pixels' state is then put
back, and the batch runs again with more room.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.arrays import GrowingArray, clear
from simgen.compute.cuda.atomics import atomic_add
from simgen.compute.cuda.device_functions import device_override
from simgen.compute.cuda.runtime import DeviceArray
from simgen.compute.jit import subkernel
from simgen.sensor.kernels.keys import MAX_EVENTS_PER_STEP, MAX_PIXELS, append, check_event_count, pack
from simgen.sensor.kernels.refractory import passes


class EventStore(NamedTuple):
    """What kernels see of an ``EventBuffer``. Pixels are numbered through all views."""

    counters: DeviceArray
    """int64: the number of events, and then an upper bound on those of each view in each slot of the frames' ring."""
    keys: DeviceArray
    """Their times count from ``first_us``."""
    keeps: bool
    ready_us: DeviceArray
    """int64: when each pixel's refractory period ends."""
    period_us: int
    """The refractory period; 0 for none."""
    first_us: int
    views: int
    view_pixels: int
    most_events: int
    """Of one view in one step."""


class Sink(NamedTuple):
    """Where the events of one straight or curved piece go, whose keys count from ``start_us``."""

    store: EventStore
    start_us: int


@subkernel
def admit(store: EventStore, slot: int, pixel: int, most_events: int) -> bool:
    """Count a candidate's bound, and return whether it may fire. A flood would keep the GPU busy for hours."""
    bound = np.int64(min(most_events, store.most_events + 1))
    return (
        atomic_add(store.counters, 1 + slot * store.views + pixel // store.view_pixels, bound) + bound
        <= store.most_events
    )


@device_override(append)
@subkernel
def emit(sink: Sink, count: int, key: int) -> int:
    """Store a pixel's next event, unless it is refractory. Its later events get later places."""
    store = sink.store
    if store.period_us > 0 and not passes(key, sink.start_us, store.period_us, store.ready_us):
        return count
    if store.keeps:
        place = atomic_add(store.counters, 0, 1)
        if place < len(store.keys):
            store.keys[place] = key + pack(sink.start_us - store.first_us, 0, False)
    return count + 1


def upload_views(tables: Sequence[np.ndarray], view_pixels: int) -> DeviceArray:
    """Upload each view's array (..., N) as one, without the padding, so that pixels have the store's numbers."""
    return runtime.upload(np.concatenate([table[..., :view_pixels] for table in tables], axis=-1))


class EventBuffer:
    """Device memory for a batch's keys. ``state`` is all the arrays that firing changes."""

    def __init__(self, views: int, view_pixels: int, slots: int, period_us: int, state: Sequence[DeviceArray]) -> None:
        self._views, self._view_pixels, self._period_us = views, view_pixels, period_us
        self._ready_us = runtime.zeros(views * view_pixels if period_us else 1, np.int64)
        self._state = [(each, runtime.empty(each.shape, each.dtype)) for each in (*state, self._ready_us)]
        self._counters = runtime.empty(1 + slots * views, np.int64)
        self._keys = GrowingArray(np.int64, length=views * view_pixels)

    def collect(self, launch: Callable[[EventStore], None], first_us: int, keeps: bool) -> tuple[DeviceArray, int]:
        """Run a batch, and return its keys and their number. Unless it ``keeps`` them, that is 0."""
        for array, saved in self._state if keeps else ():
            runtime.copy(saved, array)
        numbers = self._period_us, first_us, self._views, self._view_pixels, MAX_EVENTS_PER_STEP
        while True:
            keys = self._keys.array
            clear(self._counters.size, self._counters)
            launch(EventStore(self._counters, keys, keeps, self._ready_us, *numbers))
            counters = runtime.download(self._counters)
            check_event_count(int(counters[1:].max()))
            if (count := int(counters[0])) <= keys.size:
                return keys, count
            if count > MAX_PIXELS:  # Each event needs a thread with an int32 number.
                check_event_count(count)
            self._keys.at_least(count)
            for array, saved in self._state:
                runtime.copy(array, saved)
