"""All the sensors of a rig, stepped together."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import call
from typing import Any, Protocol

import numpy as np

from simgen.events import Events


class SensorArray(Protocol):
    def step(self, frames: Any, t_us: int) -> list[Events]:
        """As ``Sensor.step``, for float32 (rows, cols, H, W). Gives each view's events, row by row."""


class ViewSensor(Protocol):
    def step(self, frame: np.ndarray, t_us: int) -> Events: ...


class CpuSensorArray:
    """One sensor for each view, row by row. ``each`` is ``map``, or a thread pool's."""

    def __init__(self, sensors: Sequence[ViewSensor], each: Callable[..., Iterable[Events]] = map) -> None:
        self._steps, self._each = [sensor.step for sensor in sensors], each

    def step(self, frames: np.ndarray, t_us: int) -> list[Events]:
        views = frames.reshape(len(self._steps), *frames.shape[2:])
        return list(self._each(call, self._steps, views, repeat(t_us)))
