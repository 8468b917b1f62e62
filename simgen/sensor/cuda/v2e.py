"""Screen and fire v2e pixels with a filter or noise on a GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.device_functions import device_override, single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.sensor.cuda.event_buffer import (
    Sink,
    add_candidate,
    begin_pixel,
    emit,
    end_pixel,
    has_candidate,
    upload_views,
)
from simgen.sensor.kernels.candidates import ZERO_COUNT
from simgen.sensor.kernels.keys import pack, timestamp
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


@GpuKernel
def screen_v2e(
    pixel: int,
    frame: DeviceArray,
    before: DeviceArray,
    after: DeviceArray,
    state: V2eState,
    step: StepConstants,
    sink: Sink,
) -> None:
    if begin_pixel(sink, pixel, frame[pixel]):
        most = _most_events(pixel, frame[pixel], before, after, state, step)
        if most > 0:
            add_candidate(sink, pixel, most)


@GpuKernel
def fire_v2e(
    thread: int, before: DeviceArray, after: DeviceArray, state: V2eState, step: StepConstants, sink: Sink
) -> None:
    if has_candidate(sink, thread):
        number = sink.candidates[thread]
        # Working the fields out again saves the memory for a record of every pixel.
        pixel = Candidate(number, *_candidate_fields(number, before, after, state, step)[0])
        end_pixel(sink, number, fire_pixel(pixel, state, step, sink, ZERO_COUNT))


def _typed(step: StepConstants) -> StepConstants:
    """Fix each field's type. Those that meet the CPU's vectors are float32, as they become there."""
    kinds: Any = np.int64, np.int64, np.float32, bool, np.float64, np.float32, np.float32, np.float64
    return StepConstants._make(kind(value) for kind, value in zip(kinds, step, strict=True))


class CudaV2ePixels:
    """The ``V2ePixels`` of all views as one array on the GPU. Each view has ``view_pixels`` without its padding."""

    def __init__(self, views: Sequence[V2ePixels], view_pixels: int) -> None:
        self._parameters = views[0].parameters
        self._arrivals_per_us = np.array([view.arrivals_per_us for view in views])
        fields = zip(*(view.state for view in views), strict=True)
        self._state = V2eState(*(upload_views(field, view_pixels) for field in fields))
        self._before = upload_views([view.photoreceptors for view in views], view_pixels)
        self._after = runtime.empty(self._before.shape, np.float32)

    def most_noise_events(self, step_us: int) -> np.ndarray:
        return np.ceil(most_noise_events(self._arrivals_per_us, step_us))

    def launch(self, frame: DeviceArray, start_us: int, step_us: int, sink: Sink, threads: int) -> None:
        step = _typed(step_constants(self._parameters, start_us, step_us))
        screen_v2e(len(frame), frame, self._before, self._after, self._state, step, sink)
        fire_v2e(threads, self._before, self._after, self._state, step, sink)

    def end_step(self) -> None:
        self._before, self._after = self._after, self._before
