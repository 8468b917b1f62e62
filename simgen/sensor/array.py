"""Step all the sensors of a rig together."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from simgen.events import Events
from simgen.sensor.spline_sensor import SplineSensor


class SensorArray(Protocol):
    """A sensor for each view of a rig, on the CPU or a GPU. Lists have each view's events, row by row."""

    def step(self, frames: Any, t_us: int, slopes: Any = None) -> list[Events]:
        """Like ``Sensor.step``, for float32 (rows, cols, H, W). Some events may come a few steps late.

        A GPU returns an empty list until it has a batch of steps, and then all of that batch's events.
        """

    def settle(self, frames: Any, t_us: int, slopes: Any = None) -> None:
        """Take a ``step`` and drop its events, as in the lead-in before a clip."""

    def finish(self) -> list[Events]:
        """Return the events that no step has given yet."""


class CpuSensorArray:
    """A ``SensorArray`` of one sensor for each view. ``each`` is ``map``, or a thread pool's ``map``."""

    def __init__(self, sensors: Sequence[SplineSensor], each: Callable[..., Iterable[Events]] = map) -> None:
        self._sensors, self._each = sensors, each

    def step(self, frames: np.ndarray, t_us: int, slopes: np.ndarray | None = None) -> list[Events]:
        return list(self._each(partial(self._step_view, frames, t_us, slopes), range(len(self._sensors))))

    def settle(self, frames: np.ndarray, t_us: int, slopes: np.ndarray | None = None) -> None:
        """A long step has many events, so each view's are dropped before the next view's are made."""
        list(self._each(lambda number: len(self._step_view(frames, t_us, slopes, number)), range(len(self._sensors))))

    def finish(self) -> list[Events]:
        return list(self._each(lambda sensor: sensor.finish(), self._sensors))

    def _step_view(self, frames: np.ndarray, t_us: int, slopes: np.ndarray | None, number: int) -> Events:
        view = divmod(number, frames.shape[1])
        return self._sensors[number].step(frames[view], t_us, None if slopes is None else slopes[view])
