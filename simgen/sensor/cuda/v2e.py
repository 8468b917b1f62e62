"""v2e's pixels with a filter or noise, one to a thread."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.device_functions import device_override, single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.sensor.cuda.event_buffer import NONE_YET, Sink, admit, enlist, has_pixel, post, sign_off
from simgen.sensor.kernels.keys import pack, stamp
from simgen.sensor.kernels.response import ln
from simgen.sensor.kernels.rows import read, write
from simgen.sensor.models.v2e.firing import add_event, run_pixel
from simgen.sensor.models.v2e.lowpass import MAX_ITERATIONS, newton_step
from simgen.sensor.models.v2e.pixels import AnalogPixels, make_step, most_arrivals
from simgen.sensor.models.v2e.screening import Pixel, State, Step, describe, low_pass, may_fire, sense

device_override(ln)(single_precision(ln))


@device_override(read)
def _read(table: DeviceArray, row: int, at: int) -> np.float32:
    return table[row, at]


@device_override(write)
def _write(table: DeviceArray, row: int, at: int, value: np.float32) -> None:
    table[row, at] = value


@single_precision
def _place(crossing: tuple[np.float32, ...], gentle: bool) -> Any:
    place, low, high, level, ramp, bend, decay, tolerance = crossing
    for _ in range(MAX_ITERATIONS):
        place, far = newton_step(place, (low, high, level, ramp, bend, decay), tolerance, gentle)
        if not far:
            break
    return place


@device_override(add_event)
@subkernel
def _add_event(key: int, crossing: tuple[np.float32, ...], sink: Sink, count: int, step: Step) -> int:
    offset_us = stamp(_place(crossing, step.gentle) * step.length_us, step.length_us)
    return post(sink, count, key | pack(offset_us, 0, False))


@single_precision
def _most_events(
    pixel: int, value: np.float32, before: DeviceArray, after: DeviceArray, state: State, step: Step
) -> Any:
    """Fill in a pixel's light ``after``, and bound its events."""
    sense(pixel, value, after)
    low_pass(pixel, before, after, step, step.gentle)
    if may_fire(pixel, before, after, state.traits, step):
        return describe(pixel, before, after, state, step)[1]
    return 0.0


_describe = single_precision(describe)


@GpuKernel
def survey_circuits(
    pixel: int, frame: DeviceArray, before: DeviceArray, after: DeviceArray, state: State, step: Step, sink: Sink
) -> None:
    if admit(sink, pixel, frame[pixel]):
        most = _most_events(pixel, frame[pixel], before, after, state, step)
        if most > 0:
            enlist(sink, pixel, most)


@GpuKernel
def fire_circuits(thread: int, before: DeviceArray, after: DeviceArray, state: State, step: Step, sink: Sink) -> None:
    if has_pixel(sink, thread):
        number = sink.listed[thread]
        pixel = Pixel(number, *_describe(number, before, after, state, step)[0])
        sign_off(sink, number, run_pixel(pixel, state, step, sink, NONE_YET))


def _typed(step: Step) -> Step:
    """Lanes take the decay as float32. The simulator would do the same to any plain number."""
    kinds: Any = np.int64, np.int64, np.float32, bool, np.float64
    return Step._make(kind(value) for kind, value in zip(kinds, step, strict=True))


class CudaAnalogPixels:
    """Takes over from each view's ``AnalogPixels``, whose first ``view_pixels`` pixels are real."""

    def __init__(self, views: Sequence[AnalogPixels], view_pixels: int) -> None:
        def joined(parts: Sequence[np.ndarray]) -> DeviceArray:
            return runtime.upload(np.concatenate([part[..., :view_pixels] for part in parts], axis=-1))

        self._parameters = views[0].parameters
        self._arrivals_per_us = np.array([view.arrivals_per_us for view in views])
        self._state = State(*map(joined, zip(*(view.state for view in views), strict=True)))
        self._before = joined([view.light for view in views])
        self._after = runtime.empty(self._before.shape, np.float32)

    def most_arrivals(self, step_us: int) -> np.ndarray:
        return np.ceil(most_arrivals(self._arrivals_per_us, step_us))

    def launch(self, frame: DeviceArray, start_us: int, step_us: int, sink: Sink, threads: int) -> None:
        step = _typed(make_step(self._parameters, start_us, step_us))
        survey_circuits(len(frame), frame, self._before, self._after, self._state, step, sink)
        fire_circuits(threads, self._before, self._after, self._state, step, sink)

    def end_step(self) -> None:
        self._before, self._after = self._after, self._before
