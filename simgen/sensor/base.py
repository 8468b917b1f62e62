"""The base class of all sensors, which keeps the clock, checks each frame and sorts the events."""

from abc import ABC, abstractmethod
from functools import partial
from itertools import pairwise

import numpy as np

from simgen.compute.memory import padded
from simgen.events import Events
from simgen.sensor.kernels.keys import PendingCurve, PendingStep, delayed, sorted_events
from simgen.sensor.kernels.refractory import RefractoryFilter
from simgen.sensor.kernels.segment_end import copy_end
from simgen.sensor.spline import Segment, fill_values
from simgen.sensor.validation import check_slope, check_slope_given, check_values, checked_frame, checked_time

CURVE_RAMPS = 4
"""The usual number of *ramps*, or straight pieces, that approximate a step's cubic. See ``Sensor.count_ramps``."""


class Sensor(ABC):
    """One event camera: give it frames with ``step``, and it returns the events between them.

    Use one sensor for each camera. Different sensors may be stepped from different threads, and the built-in ones
    release the GIL. A new pixel model implements ``_start`` and ``_begin``.
    """

    def __init__(self, refractory_period_s: float) -> None:
        self.refractory_period_s = refractory_period_s
        self._shape: tuple[int, ...] | None = None
        self._first_us = 0
        self._t_us = 0
        self._last: np.ndarray | None = None
        """(2, N): the last frame and its slope, if frames come with slopes."""

    def step(self, frame: np.ndarray, t_us: int, slope: np.ndarray | None = None) -> Events:
        """Return the events between the last frame and this one. The first frame only starts the clock.

        ``frame`` is (H, W): uint8, or floating point with white at 1 and highlights above it. It is read as float32
        and not kept, so its buffer can be reused. Steps need not be equally long. Each pixel's log brightness moves
        in a straight line from frame to frame. With a ``slope`` for every frame, (H, W) in whites per microsecond,
        its brightness follows the cubic that has those slopes instead.

        Events are sorted by time, then row, then column, then the order of firing. Times are rounded down, and lie
        from the last frame's to ``t_us - 1``, so the events before a frame's time are those made up to that frame.
        A frame with bad values, shape or time raises ``InputError``, and leaves the sensor as it was.
        """
        frame = np.asarray(frame)
        t_us = checked_time(t_us, None if self._shape is None else self._t_us)
        pixels = checked_frame(frame, t_us, self._shape)
        if slope is not None:
            slope = padded(checked_frame(np.asarray(slope, np.float32), t_us, frame.shape))
        if self._shape is None:
            check_values(pixels, frame, t_us)
            check_slope(slope, t_us)
            self._start(pixels.reshape(frame.shape))
            self._refractory = RefractoryFilter(self.refractory_period_s, frame.size)
            self._shape, self._first_us, self._t_us = frame.shape, t_us, t_us
            self._last = None if slope is None else np.stack([padded(pixels), slope])
            return Events.empty()
        check_slope_given(slope is not None, self._last is not None, t_us)
        start_us, step_us = self._t_us, t_us - self._t_us
        elapsed_us = start_us - self._first_us
        # The models test the values during their own first pass over the frame. A separate pass would spend its
        # time waiting for memory. That is why a step has two halves, of which the first can be refused.
        if self._last is None:
            (finish, is_valid), last = self._begin(pixels, elapsed_us, step_us), None
        else:
            segment = Segment(self._last[0], self._last[1], padded(pixels), slope)
            finish, is_valid, last = self._begin_curve(segment, elapsed_us, step_us)
        if not is_valid:
            check_values(pixels, frame, t_us)
            check_slope(slope, t_us)
        keys = self._refractory.apply(finish(), elapsed_us)
        self._t_us, self._last = t_us, last
        return sorted_events(keys, start_us, step_us, frame.shape[1])

    def count_ramps(self, step_us: int) -> int:
        """How many straight pieces stand in for a step's cubic, in a model that cannot follow the curve itself."""
        return CURVE_RAMPS

    @abstractmethod
    def _start(self, frame: np.ndarray) -> None:
        """Set the pixels up as if they had long been looking at the first frame, float32 (H, W)."""

    @abstractmethod
    def _begin(self, pixels: np.ndarray, start_us: int, step_us: int) -> PendingStep:
        """Do the first half of a step to a flat float32 frame, whose values are not checked yet. Change no state.

        ``start_us`` counts from the first frame.
        """

    def _begin_curve(self, segment: Segment, start_us: int, step_us: int) -> PendingCurve:
        """Like ``_begin``, along the cubics of a padded segment. By default, ``_begin`` gets them in pieces."""
        end, is_valid = copy_end(segment.last, segment.last_slope)
        return partial(self._follow_in_ramps, segment, start_us, step_us), is_valid, end

    def _follow_in_ramps(self, segment: Segment, start_us: int, step_us: int) -> np.ndarray:
        assert self._shape
        keys, size = [], self._shape[0] * self._shape[1]
        for from_us, to_us in split_step(step_us, self.count_ramps(step_us)):
            frame = segment.last
            if to_us < step_us:
                frame = np.empty_like(frame)
                fill_values(segment, np.float32(step_us), np.float32(to_us / step_us), frame)
            finish, _ = self._begin(frame[:size], start_us + from_us, to_us - from_us)
            keys.append(delayed(finish(), from_us))
        return np.concatenate(keys)


def split_step(step_us: int, count: int) -> list[tuple[int, int]]:
    """The starts and ends of ``count`` equal parts of a step, or of fewer if it has too few microseconds."""
    return list(pairwise(sorted({step_us * part // count for part in range(count + 1)})))
