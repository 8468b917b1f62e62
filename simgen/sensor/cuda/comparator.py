"""Pixels with no filter and no noise, one to a thread."""

from collections.abc import Sequence

import numpy as np

from simgen.cuda import runtime
from simgen.cuda.runtime import DeviceArray, GpuKernel
from simgen.cuda.twins import narrow
from simgen.jit import subkernel
from simgen.sensor.comparator import Comparators, Thresholds, count_crossings, fire_pixel
from simgen.sensor.cuda.outbox import NONE_YET, Sink, admit, enlist, has_pixel, sign_off
from simgen.sensor.levels import lin_log, log_level

_LIN_LOG = np.float32(0)
"""In place of a ``log_eps`` of None, which a launch cannot carry."""


@narrow
def _level(value: np.float32, log_eps: np.float32) -> np.float32:
    return lin_log(value) if log_eps == _LIN_LOG else log_level(value, log_eps)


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
        after[pixel] = level = _level(frame[pixel], log_eps)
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


class CudaComparators:
    """Takes over from each view's ``Comparators``, whose first ``view_pixels`` pixels are real."""

    def __init__(self, views: Sequence[Comparators], view_pixels: int) -> None:
        self._log_eps = views[0].log_eps or _LIN_LOG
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

    def end_step(self) -> None:
        self._before, self._after = self._after, self._before
