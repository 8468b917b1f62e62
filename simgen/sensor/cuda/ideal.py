"""Take ideal pixels through a batch of pictures on a GPU, along straight lines or cubics."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.device_functions import device_override, single_precision
from simgen.compute.cuda.runtime import GpuKernel
from simgen.sensor.base import Sensor
from simgen.sensor.cuda.event_buffer import EventStore, Sink, admit, upload_views
from simgen.sensor.cuda.frame_queue import SLOPE, FrameQueue, Pictures, ends_between, picture_at
from simgen.sensor.kernels.candidates import ZERO_COUNT
from simgen.sensor.kernels.comparator import SCREENING_MARGIN, ComparatorState, Thresholds, fire_ramp, thresholds_of
from simgen.sensor.kernels.curved_batches import RAMPS, control_points
from simgen.sensor.kernels.response import level_of
from simgen.sensor.models.ideal import IdealPixels
from simgen.sensor.spline import Ends, value_at

# Levels are float32 vectors on the CPU. The rest, with references and times, needs float64 on both targets.
device_override(level_of)(single_precision(level_of))


@device_override(thresholds_of)
def _thresholds_of(state: Any, pixel: int) -> Thresholds:
    """A launch cannot pass None, so pixels without mismatch all read a table of one column."""
    column = min(pixel, state.mismatched.shape[1] - 1)
    return np.float64(state.mismatched[0, column]), np.float64(state.mismatched[1, column])


@single_precision
def _most_events(ends: Ends, is_curved: bool, log_eps: np.float32, reference: float, thresholds: Thresholds) -> Any:
    """Bound a pixel's events by its Bezier control points. The bound is 0 if it cannot reach a threshold."""
    early, late = control_points(ends) if is_curved else (ends[2], ends[2])
    # The first point is left out, since the picture before has already fired up to that level.
    low, high = level_of(min(early, late, ends[2]), log_eps), level_of(max(early, late, ends[2]), log_eps)
    rise, fall = float(high - reference) * SCREENING_MARGIN, float(reference - low) * SCREENING_MARGIN
    if rise < float(thresholds[0]) and fall < float(thresholds[1]):
        return 0.0
    # After the first event, each needs a whole threshold of travel along the control polygon.
    a, b = level_of(ends[0], log_eps), level_of(early, log_eps)
    c, d = level_of(late, log_eps), level_of(ends[2], log_eps)
    return (abs(b - a) + abs(c - b) + abs(d - c)) * SCREENING_MARGIN / float(min(thresholds[0], thresholds[1])) + 1.0


@single_precision
def _level_after(ends: Ends, log_eps: np.float32, ramp: int, ramps: int) -> Any:
    # The end is taken as it is, not from the cubic, so that the next picture starts at exactly the same level.
    return level_of(value_at(ends[0], ends[1], ends[2], ends[3], ramp / ramps) if ramp < ramps else ends[2], log_eps)


@GpuKernel
def follow_ideal(pixel: int, state: ComparatorState, pictures: Pictures, store: EventStore) -> None:
    if pictures.is_bad[0]:
        return
    is_curved, thresholds = pictures.ring.shape[1] > SLOPE, thresholds_of(state, pixel)
    ramps, last = RAMPS if is_curved else 1, picture_at(pictures, 0, pixel)
    for index in range(1, pictures.total):
        picture, first, last = pictures.table[index], last, picture_at(pictures, index, pixel)
        ends = ends_between(first, last, picture.length_us)
        most = _most_events(ends, is_curved, state.log_eps, state.references[pixel], thresholds)
        if most == 0 or not admit(store, picture.slot, pixel, most):
            continue
        sink, ramp_us, level = (
            Sink(store, picture.start_us),
            picture.length_us / ramps,
            level_of(ends[0], state.log_eps),
        )
        for ramp in range(ramps):
            origin, level = level, _level_after(ends, state.log_eps, ramp + 1, ramps)
            fire_ramp(state, pixel, (origin, level), (ramp * ramp_us, ramp_us), picture.length_us, sink, ZERO_COUNT)


class CudaIdealPixels:
    """The ``IdealPixels`` of all views as one array on the GPU. Each view has ``view_pixels`` without its padding."""

    def __init__(self, views: Sequence[IdealPixels], view_pixels: int, prototype: Sensor) -> None:
        first, tables = views[0].state, [view.state.mismatched for view in views if view.state.mismatched is not None]
        if not tables and any(view.state.nominal != first.nominal for view in views):
            tables = [np.tile(np.array(view.state.nominal)[:, None], view_pixels) for view in views]
        self._state = first._replace(
            references=upload_views([view.state.references for view in views], view_pixels),
            mismatched=upload_views(tables, view_pixels)
            if tables
            else runtime.upload(np.reshape(first.nominal, (2, 1))),
        )
        self.changing = [self._state.references]

    def prepare(self, queue: FrameQueue) -> Callable[[EventStore], None]:
        """Return the launch that takes all pixels through the queue."""
        return partial(follow_ideal, self._state.references.size, self._state, queue.send())
