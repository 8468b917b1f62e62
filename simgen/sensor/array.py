"""All the sensors of a rig, stepped together."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import call
from typing import Any, Protocol

import numpy as np

from simgen.events import Events


class SensorArray(Protocol):
    def step(self, frames: Any, t_us: int, slopes: Any = None) -> list[Events]:
        """As ``Sensor.step``, for float32 (rows, cols, H, W). Gives each view's events, row by row; some come late."""

    def finish(self) -> list[Events]:
        """The events that no step has given yet."""


class ViewSensor(Protocol):
    @property
    def step(self) -> Callable[..., Events]: ...

    def finish(self) -> Events: ...


class CpuSensorArray:
    """One sensor for each view, row by row. ``each`` is ``map``, or a thread pool's."""

    def __init__(self, sensors: Sequence[ViewSensor], each: Callable[..., Iterable[Events]] = map) -> None:
        self._sensors, self._each = sensors, each

    def step(self, frames: np.ndarray, t_us: int, slopes: np.ndarray | None = None) -> list[Events]:
        by_view = len(self._sensors), *frames.shape[2:]
        steps, if_any = [sensor.step for sensor in self._sensors], [] if slopes is None else [slopes.reshape(by_view)]
        return list(self._each(call, steps, frames.reshape(by_view), repeat(t_us), *if_any))

    def finish(self) -> list[Events]:
        return list(self._each(call, [sensor.finish for sensor in self._sensors]))
