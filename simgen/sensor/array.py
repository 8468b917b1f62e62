"""Step all the sensors of a rig together."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import call
from typing import Any, Protocol

import numpy as np

from simgen.events import Events


class SensorArray(Protocol):
    """A sensor for each view of a rig, on the CPU or a GPU. Lists have each view's events, row by row."""

    def step(self, frames: Any, t_us: int, slopes: Any = None) -> list[Events]:
        """Like ``Sensor.step``, for float32 (rows, cols, H, W). Some events may come a few steps late."""

    def settle(self, frames: Any, t_us: int, slopes: Any = None) -> None:
        """Take a ``step`` and drop its events, as in the lead-in before a clip."""

    def finish(self) -> list[Events]:
        """Return the events that no step has given yet."""


class ViewSensor(Protocol):
    """A ``SplineSensor`` or an ``InterpolatingSensor``."""

    @property
    def step(self) -> Callable[..., Events]: ...

    def finish(self) -> Events: ...


class CpuSensorArray:
    """A ``SensorArray`` of one sensor for each view. ``each`` is ``map``, or a thread pool's ``map``."""

    def __init__(self, sensors: Sequence[ViewSensor], each: Callable[..., Iterable[Events]] = map) -> None:
        self._sensors, self._each = sensors, each

    def step(self, frames: np.ndarray, t_us: int, slopes: np.ndarray | None = None) -> list[Events]:
        return list(self._each(call, *self._calls(frames, t_us, slopes)))

    def settle(self, frames: np.ndarray, t_us: int, slopes: np.ndarray | None = None) -> None:
        """A long step has many events, so each view's are dropped before the next view's are made."""
        list(self._each(lambda *arguments: len(call(*arguments)), *self._calls(frames, t_us, slopes)))

    def finish(self) -> list[Events]:
        return list(self._each(call, [sensor.finish for sensor in self._sensors]))

    def _calls(self, frames: np.ndarray, t_us: int, slopes: np.ndarray | None) -> list[Iterable[Any]]:
        """Each view's ``step``, and then each of its arguments."""
        by_view = len(self._sensors), *frames.shape[2:]
        calls: list[Iterable[Any]] = [[sensor.step for sensor in self._sensors], frames.reshape(by_view), repeat(t_us)]
        return calls if slopes is None else [*calls, slopes.reshape(by_view)]
