"""Take v2e pixels with a filter or noise through a batch of pictures on a GPU, in straight ramps."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from simgen.compute.cuda.arrays import GrowingArray
from simgen.compute.cuda.device_functions import device_override, single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.sensor.base import Sensor, split_step
from simgen.sensor.cuda.event_buffer import EventStore, Sink, admit, emit, upload_views
from simgen.sensor.cuda.frame_queue import FrameQueue, Pictures, ends_between, picture_at
from simgen.sensor.kernels.candidates import ZERO_COUNT
from simgen.sensor.kernels.keys import check_event_count, pack, timestamp
from simgen.sensor.kernels.pixel_table import read, read_wide, write
from simgen.sensor.kernels.response import ln
from simgen.sensor.models.v2e.firing import add_event, fire_pixel
from simgen.sensor.models.v2e.lowpass import MAX_ITERATIONS, newton_step
from simgen.sensor.models.v2e.pixels import V2ePixels, most_noise_events, step_constants
from simgen.sensor.models.v2e.screening import (
    Candidate,
    StepConstants,
    V2eState,
    candidate_fields,
    low_pass,
    may_fire,
    respond,
)
from simgen.sensor.spline import Ends, value_at

_RAMP = np.dtype(
    [("from_us", "i8"), ("length_us", "i8"), ("decay_at_white", "f4"), ("gentle", "i4"), ("share", "f4")], True
)
"""A straight piece of the way to a picture. ``share`` is the fraction of that way at its end."""
_KEPT_LENGTHS = 4096

# Firing runs in float64 where the CPU's does, but its logarithm is written for float32 vectors.
device_override(ln)(single_precision(ln))


@device_override(read, read_wide)
def _read(table: DeviceArray, row: int, at: int) -> np.float32:
    return table[row, at]


@device_override(write)
def _write(table: DeviceArray, row: int, at: int, value: np.float32) -> None:
    table[row, at] = value


@single_precision
def _solve(crossing: tuple[np.float32, ...], gentle: bool) -> Any:
    """``solve_crossings`` for one crossing. A thread solves each as it comes, since it has no vector to fill."""
    place, low, high, level, ramp, bend, decay, tolerance = crossing
    for _ in range(MAX_ITERATIONS):
        place, far = newton_step(place, (low, high, level, ramp, bend, decay), tolerance, gentle)
        if not far:
            break
    return place


@device_override(add_event)
def _add_event(key: int, crossing: tuple[np.float32, ...], sink: Sink, count: int, step: StepConstants) -> int:
    offset_us = timestamp(_solve(crossing, step.gentle) * step.length_us, step.length_us)
    return emit(sink, count, key | pack(offset_us, 0, False))


@single_precision
def _most_events(
    pixel: int, value: np.float32, before: DeviceArray, after: DeviceArray, state: V2eState, step: StepConstants
) -> Any:
    """Fill in a pixel's column of ``after``, and bound its events. The bound is 0 unless it is a candidate."""
    respond(pixel, value, after, step)
    if may_fire(pixel, low_pass(pixel, before, after, step, step.gentle), state.properties, step):
        return candidate_fields(pixel, before, after, state, step)[1]
    return 0.0


_candidate_fields = single_precision(candidate_fields)


@single_precision
def _value_after(ends: Ends, share: np.float32) -> Any:
    return value_at(ends[0], ends[1], ends[2], ends[3], share) if share < 1 else ends[2]


@GpuKernel
def follow_v2e(
    pixel: int,
    state: V2eState,
    photoreceptors: DeviceArray,
    side: int,
    shared: StepConstants,
    ramps: DeviceArray,
    ramp_count: int,
    pictures: Pictures,
    store: EventStore,
) -> None:
    """Ramps write to the two tables of ``photoreceptors`` in turn, and the first ramp reads that of ``side``."""
    if pictures.is_bad[0]:
        return
    index, last = 0, picture_at(pictures, 0, pixel)
    ends = ends_between(last, last, 0)
    for at in range(ramp_count):
        ramp, before, after = ramps[at], photoreceptors[(side + at) % 2], photoreceptors[(side + at + 1) % 2]
        if ramp.from_us == 0:
            index += 1
            first, last = last, picture_at(pictures, index, pixel)
            ends = ends_between(first, last, pictures.table[index].length_us)
        picture = pictures.table[index]
        start_us = picture.start_us + ramp.from_us
        step = StepConstants(
            start_us,
            ramp.length_us,
            ramp.decay_at_white,
            ramp.gentle != 0,
            shared.leak_jitter,
            shared.log_eps,
            shared.half_cutoff,
            shared.noise_ratio,
        )
        most = _most_events(pixel, _value_after(ends, ramp.share), before, after, state, step)
        if most > 0 and admit(store, picture.slot, pixel, most):
            # Working the fields out again keeps them out of the registers of the pixels that do not fire.
            candidate = Candidate(pixel, *_candidate_fields(pixel, before, after, state, step)[0])
            fire_pixel(candidate, state, step, Sink(store, start_us), ZERO_COUNT)


def _typed(step: StepConstants) -> StepConstants:
    """Fix each field's type. Those that meet the CPU's vectors are float32, as they become there."""
    kinds: Any = np.int64, np.int64, np.float32, bool, np.float64, np.float32, np.float32, np.float64
    return StepConstants._make(kind(value) for kind, value in zip(kinds, step, strict=True))


class CudaV2ePixels:
    """The ``V2ePixels`` of all views as one array on the GPU. Each view has ``view_pixels`` without its padding."""

    def __init__(self, views: Sequence[V2ePixels], view_pixels: int, prototype: Sensor) -> None:
        self._parameters, self._prototype = views[0].parameters, prototype
        self._arrivals_per_us = max(view.arrivals_per_us for view in views)
        fields = zip(*(view.state for view in views), strict=True)
        self._state = V2eState(*(upload_views(field, view_pixels) for field in fields))
        self._photoreceptors = upload_views([np.stack([view.photoreceptors] * 2) for view in views], view_pixels)
        self._side, self._ramps, self._shared = 0, GrowingArray(_RAMP), _typed(step_constants(self._parameters, 0, 1))
        self._ramps_of = lru_cache(maxsize=_KEPT_LENGTHS)(self._ramps_of)  # type: ignore[method-assign]
        self.changing = [*self._state, self._photoreceptors]

    def prepare(self, queue: FrameQueue) -> Callable[[EventStore], None]:
        """Return the launch that takes all pixels through the queue."""
        ramps = np.frombuffer(b"".join([self._ramps_of(row[1], queue.has_slopes) for row in queue.rows[1:]]), _RAMP)
        side, self._side = self._side, (self._side + len(ramps)) % 2
        own = self._state, self._photoreceptors, side, self._shared, self._ramps.send(ramps), len(ramps)
        return partial(follow_v2e, self._state.references.size, *own, queue.send())

    def _ramps_of(self, length_us: int, is_curved: bool) -> bytes:
        """The ``_RAMP`` records on the way to a picture."""
        check_event_count(most_noise_events(self._arrivals_per_us, length_us))
        rows = []
        for from_us, to_us in split_step(length_us, self._prototype.count_ramps(length_us) if is_curved else 1):
            step = step_constants(self._parameters, 0, to_us - from_us)
            rows.append((from_us, step.length_us, step.decay_at_white, step.gentle, to_us / length_us))
        return np.array(rows, _RAMP).tobytes()
