"""Pixels with no filter and no noise, one to a thread."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.device_functions import device_override, single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.sensor.cuda.event_buffer import NONE_YET, Sink, admit, enlist, has_pixel, sign_off
from simgen.sensor.cuda.spline import last_if_sound
from simgen.sensor.kernels.comparator import FLAG_MARGIN, Comparators, Thresholds, count_crossings, fire_pixel
from simgen.sensor.kernels.curved_comparator import (
    Ends,
    extreme_levels,
    fire_curve,
    level_after,
    level_of,
    most_crossings,
    next_ramp,
    pixel_ends,
    ramp_level,
    ramp_levels,
)
from simgen.sensor.kernels.response import response
from simgen.sensor.spline import Segment

_response, _extreme_levels = single_precision(response), single_precision(extreme_levels)


@device_override(level_of)
def _level_of(value: np.float32, log_eps: np.float32) -> np.float32:
    return _response(value, log_eps)


@device_override(ramp_levels)
def _ramp_levels(ends: Ends, log_eps: np.float32) -> Any:
    """A thread works each level out when it needs it."""
    return ends, log_eps


_level_after = single_precision(level_after)


@device_override(ramp_level)
def _ramp_level(levels: Any, ramp: int) -> np.float32:
    return _level_after(levels[0], levels[1], np.int32(ramp + 1))


@device_override(next_ramp)
def _next_ramp(levels: Any, ramp: int, reference: float, thresholds: Thresholds) -> int:
    return ramp


@subkernel
def _thresholds(table: DeviceArray, pixel: int) -> Thresholds:
    row = min(pixel, len(table) - 1)
    return table[row, 0], table[row, 1]


@GpuKernel
def survey_levels(
    pixel: int,
    frame: DeviceArray,
    log_eps: np.float32,
    after: DeviceArray,
    references: DeviceArray,
    thresholds: DeviceArray,
    sink: Sink,
) -> None:
    if admit(sink, pixel, frame[pixel]):
        after[pixel] = level = _response(frame[pixel], log_eps)
        crossings = count_crossings(level - references[pixel], _thresholds(thresholds, pixel))
        if crossings > 0:
            enlist(sink, pixel, int(crossings))


@GpuKernel
def fire_levels(
    thread: int,
    before: DeviceArray,
    after: DeviceArray,
    references: DeviceArray,
    thresholds: DeviceArray,
    step_us: int,
    sink: Sink,
) -> None:
    if has_pixel(sink, thread):
        pixel = sink.listed[thread]
        count = fire_pixel(pixel, before, after, references, _thresholds(thresholds, pixel), step_us, sink, NONE_YET)
        sign_off(sink, pixel, count)


@GpuKernel
def survey_curves(
    pixel: int,
    segment: Segment,
    log_eps: np.float32,
    references: DeviceArray,
    thresholds: DeviceArray,
    step_us: int,
    sink: Sink,
) -> None:
    if admit(sink, pixel, last_if_sound(segment, pixel)):
        ends, own, reference = (
            pixel_ends(segment, np.float32(step_us), pixel),
            _thresholds(thresholds, pixel),
            references[pixel],
        )
        low, high = _extreme_levels(ends, log_eps)
        if (high - reference) * FLAG_MARGIN >= own[0] or (reference - low) * FLAG_MARGIN >= own[1]:
            enlist(sink, pixel, most_crossings(ends, log_eps, own))


@GpuKernel
def fire_curves(
    thread: int,
    segment: Segment,
    log_eps: np.float32,
    references: DeviceArray,
    thresholds: DeviceArray,
    step_us: int,
    sink: Sink,
) -> None:
    if has_pixel(sink, thread):
        pixel = sink.listed[thread]
        ends, own = pixel_ends(segment, np.float32(step_us), pixel), _thresholds(thresholds, pixel)
        sign_off(sink, pixel, fire_curve(pixel, ends, log_eps, references, own, step_us, sink, NONE_YET))


class CudaComparators:
    """Takes over from each view's ``Comparators``, whose first ``view_pixels`` pixels are real."""

    def __init__(self, views: Sequence[Comparators], view_pixels: int) -> None:
        self._log_eps = views[0].log_eps
        self._before = runtime.upload(np.concatenate([view.levels[:view_pixels] for view in views]))
        self._after = runtime.empty(len(self._before), np.float32)
        self._references = runtime.upload(np.concatenate([view.references[:view_pixels] for view in views]))
        # float64 (N, 2), or (1, 2) where all pixels are alike.
        mismatched = [table[:, :view_pixels].T for view in views if (table := view.thresholds[1]) is not None]
        nominal = np.array([views[0].thresholds[0]])
        self._thresholds = runtime.upload(np.concatenate(mismatched or [nominal], dtype=np.float64))
        self._views = len(views)

    def most_arrivals(self, step_us: int) -> np.ndarray:
        return np.zeros(self._views)

    def launch(self, frame: DeviceArray, start_us: int, step_us: int, sink: Sink, threads: int) -> None:
        survey_levels(len(frame), frame, self._log_eps, self._after, self._references, self._thresholds, sink)
        fire_levels(threads, self._before, self._after, self._references, self._thresholds, np.int64(step_us), sink)

    def launch_curve(self, segment: Segment, start_us: int, step_us: int, sink: Sink, threads: int) -> None:
        arguments = segment, self._log_eps, self._references, self._thresholds, np.int64(step_us), sink
        survey_curves(len(segment.last), *arguments)
        fire_curves(threads, *arguments)

    def end_step(self) -> None:
        self._before, self._after = self._after, self._before
