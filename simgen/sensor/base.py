"""What all sensors share: the clock, and the checks on each frame."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral
from typing import TypeAlias

import numpy as np

from simgen.errors import InputError
from simgen.events import Events
from simgen.sensor.keys import MAX_STEP_US, sorted_events
from simgen.sensor.refractory import Refractory

MAX_SIDE_PX = 4096
MAX_TIME_US = 2**62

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


class Sensor(ABC):
    """One event camera: frames in, events out. Different sensors may be stepped from different threads."""

    def __init__(self, refractory_period_s: float) -> None:
        self.refractory_period_s = refractory_period_s
        self._shape: tuple[int, ...] | None = None
        self._first_us = 0
        self._t_us = 0

    def step(self, frame: np.ndarray, t_us: int) -> Events:
        """The events between the last frame and this one. The first frame only starts the clock.

        ``frame`` is (H, W): uint8, or floating point with white at 1 and highlights above it. It is not kept.
        Times lie from the last frame's to ``t_us - 1``; ties go by row, then column, then the order of firing.
        A refused frame leaves the sensor as it was.
        """
        frame = np.asarray(frame)
        t_us = checked_time(t_us, None if self._shape is None else self._t_us)
        pixels = self._flattened(frame, t_us)
        if self._shape is None:
            check_values(pixels, frame, t_us)
            self._start(pixels.reshape(frame.shape))
            self._refractory = Refractory(self.refractory_period_s, frame.size)
            self._shape, self._first_us, self._t_us = frame.shape, t_us, t_us
            return sorted_events(np.empty(0, np.int64), t_us, 1, frame.shape[1])
        start_us, step_us = self._t_us, t_us - self._t_us
        elapsed_us = start_us - self._first_us
        # Checking the values first would mean waiting for the frame to come from memory with nothing else to do.
        finish, sound = self._begin(pixels, elapsed_us, step_us)
        if not sound:
            check_values(pixels, frame, t_us)
        keys = self._refractory.allowed(finish(), elapsed_us)
        self._t_us = t_us
        return sorted_events(keys, start_us, step_us, frame.shape[1])

    @abstractmethod
    def _start(self, frame: np.ndarray) -> None:
        """Settle on the first frame, float32 (H, W)."""

    @abstractmethod
    def _begin(self, pixels: np.ndarray, start_us: int, step_us: int) -> Begun:
        """Begin a step to a flattened frame that may hold any values, and change no state.

        ``start_us`` is 0 at the first frame.
        """

    def _flattened(self, frame: np.ndarray, t_us: int) -> np.ndarray:
        if self._shape is None:
            if frame.ndim != 2 or not all(1 <= side <= MAX_SIDE_PX for side in frame.shape):
                raise InputError(f"a frame must be (H, W), with 1 to {MAX_SIDE_PX} pixels a side, not {frame.shape}")
        elif frame.shape != self._shape:
            raise InputError(f"the frame at {t_us} us has shape {frame.shape}, but the first had {self._shape}")
        return _as_float32(frame).ravel()
