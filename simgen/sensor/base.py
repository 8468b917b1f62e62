"""What all sensors share: the clock, and the checks on each frame."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import TypeAlias

import numpy as np

from simgen.compute.memory import padded
from simgen.errors import InputError
from simgen.events import Events
from simgen.sensor.kernels.keys import MAX_STEP_US, delayed, sorted_events
from simgen.sensor.kernels.refractory import Refractory
from simgen.sensor.spline import Segment, fill_values

MAX_SIDE_PX = 4096
MAX_TIME_US = 2**62
CURVE_RAMPS = 4

Begun: TypeAlias = tuple[Callable[[], np.ndarray], bool]
"""What finishes a step and returns its event keys in pixel order, and whether the frame is known to be sound."""

_INFINITY_BITS = np.float32(np.inf).view(np.uint32)
"""Read as unsigned integers, the floats from 0 up lie below this, and negative numbers and NaN above it."""


def _as_float32(frame: np.ndarray) -> np.ndarray:
    if frame.dtype == np.float32:
        return frame
    if frame.dtype == np.uint8:
        return np.divide(frame, 255, dtype=np.float32, order="C")
    if frame.dtype.kind != "f":
        raise InputError(f"a frame must be uint8, or floating point with white at 1, not {frame.dtype}")
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(frame, np.float32)


def check_values(pixels: np.ndarray, frame: np.ndarray, t_us: int) -> None:
    # The first test is quick, but it objects to -0.0 too.
    if pixels.view(np.uint32).max() >= _INFINITY_BITS and not (good := np.isfinite(pixels) & (pixels >= 0)).all():
        y, x = np.unravel_index(np.argmin(good), frame.shape)
        raise InputError(
            f"the frame at {t_us} us has {frame[y, x]:g} at x={x}, y={y}; brightness must be finite and at least 0"
        )


def checked_time(t_us: int, last_us: int | None) -> int:
    if not isinstance(t_us, Integral) or abs(int(t_us)) > MAX_TIME_US:
        raise InputError(f"t_us must be an integer number of microseconds within ±2**62, not {t_us!r}")
    t_us = int(t_us)
    if last_us is not None:
        if t_us <= last_us:
            raise InputError(f"time must advance, but the frame at {t_us} us follows one at {last_us} us")
        if t_us - last_us > MAX_STEP_US:
            raise InputError(f"the frame at {t_us} us comes over an hour after the one at {last_us} us")
    return t_us


def checked_frame(frame: np.ndarray, t_us: int, shape: tuple[int, ...] | None) -> np.ndarray:
    """The frame as flat float32, if it has the first frame's ``shape``; None for the first. Values are not checked."""
    if shape is None:
        if frame.ndim != 2 or not all(1 <= side <= MAX_SIDE_PX for side in frame.shape):
            raise InputError(f"a frame must be (H, W), with 1 to {MAX_SIDE_PX} pixels a side, not {frame.shape}")
    elif frame.shape != shape:
        raise InputError(f"the frame at {t_us} us has shape {frame.shape}, but the first had {shape}")
    return _as_float32(frame).ravel()


def check_slope_given(is_given: bool, was_given: bool, t_us: int) -> None:
    if is_given != was_given:
        raise InputError(f"give a slope with every frame or with none; the frame at {t_us} us differs from the first")


def check_slope(slope: np.ndarray, t_us: int) -> None:
    if not np.isfinite(slope).all():
        raise InputError(f"the slope at {t_us} us is not finite everywhere")


def ramps_us(step_us: int, count: int) -> list[tuple[int, int]]:
    """The starts and ends of ``count`` equal parts of a step, or of fewer if it has too few microseconds."""
    return list(pairwise(sorted({step_us * part // count for part in range(count + 1)})))


class Sensor(ABC):
    """One event camera: frames in, events out. Different sensors may be stepped from different threads."""

    def __init__(self, refractory_period_s: float) -> None:
        self.refractory_period_s = refractory_period_s
        self._shape: tuple[int, ...] | None = None
        self._first_us = 0
        self._t_us = 0
        self._last: np.ndarray | None = None
        """(2, N): the last frame and its slope, if frames come with slopes."""

    def step(self, frame: np.ndarray, t_us: int, slope: np.ndarray | None = None) -> Events:
        """The events between the last frame and this one. The first frame only starts the clock.

        ``frame`` is (H, W): uint8, or floating point with white at 1 and highlights above it. It is not kept.
        Each pixel's level moves in a straight line from frame to frame. With a ``slope`` for every frame, (H, W) in
        whites per microsecond, its brightness follows the cubic that has those slopes instead.

        Times lie from the last frame's to ``t_us - 1``; ties go by row, then column, then the order of firing.
        A frame that is refused for its values, shape or time leaves the sensor as it was.
        """
        frame = np.asarray(frame)
        t_us = checked_time(t_us, None if self._shape is None else self._t_us)
        pixels = checked_frame(frame, t_us, self._shape)
        if slope is not None:
            slope = padded(checked_frame(np.asarray(slope, np.float32), t_us, frame.shape))
        if self._shape is None:
            _check(pixels, slope, frame, t_us)
            self._start(pixels.reshape(frame.shape))
            self._refractory = Refractory(self.refractory_period_s, frame.size)
            self._shape, self._first_us, self._t_us = frame.shape, t_us, t_us
            self._last = None if slope is None else np.stack([padded(pixels), slope])
            return Events.empty()
        check_slope_given(slope is not None, self._last is not None, t_us)
        start_us, step_us = self._t_us, t_us - self._t_us
        elapsed_us = start_us - self._first_us
        # Checking the values first would mean waiting for the frame to come from memory with nothing else to do.
        if self._last is None:
            finish, sound = self._begin(pixels, elapsed_us, step_us)
        else:
            segment = Segment(self._last[0], self._last[1], padded(pixels), slope)
            finish, sound = self._begin_curve(segment, elapsed_us, step_us)
        if not sound:
            _check(pixels, slope, frame, t_us)
        keys = self._refractory.allowed(finish(), elapsed_us)
        if self._last is not None:
            self._last[0, : len(pixels)], self._last[1] = pixels, slope
        self._t_us = t_us
        return sorted_events(keys, start_us, step_us, frame.shape[1])

    def count_ramps(self, step_us: int) -> int:
        """How many straight lines stand in for a step's cubic, in a model that cannot follow it."""
        return CURVE_RAMPS

    @abstractmethod
    def _start(self, frame: np.ndarray) -> None:
        """Settle on the first frame, float32 (H, W)."""

    @abstractmethod
    def _begin(self, pixels: np.ndarray, start_us: int, step_us: int) -> Begun:
        """Begin a step to a flattened frame that may hold any values, and change no state.

        ``start_us`` is 0 at the first frame.
        """

    def _begin_curve(self, segment: Segment, start_us: int, step_us: int) -> Begun:
        """As ``_begin``, along a cubic. The segment is padded to a whole number of lanes."""
        return partial(self._follow_in_ramps, segment, start_us, step_us), False

    def _follow_in_ramps(self, segment: Segment, start_us: int, step_us: int) -> np.ndarray:
        assert self._shape
        keys, size = [], self._shape[0] * self._shape[1]
        for from_us, to_us in ramps_us(step_us, self.count_ramps(step_us)):
            frame = segment.last
            if to_us < step_us:
                frame = np.empty_like(frame)
                fill_values(segment, np.float32(step_us), np.float32(to_us / step_us), frame)
            finish, _ = self._begin(frame[:size], start_us + from_us, to_us - from_us)
            keys.append(delayed(finish(), from_us))
        return np.concatenate(keys)


def _check(pixels: np.ndarray, slope: np.ndarray | None, frame: np.ndarray, t_us: int) -> None:
    check_values(pixels, frame, t_us)
    if slope is not None:
        check_slope(slope, t_us)
