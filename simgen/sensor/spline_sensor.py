"""Make a sensor follow a spline through frames that come without slopes, such as a video's or CARLA's."""

from collections import deque
from functools import lru_cache

import numpy as np

from simgen.compute.memory import padded
from simgen.events import Events
from simgen.sensor.base import Sensor
from simgen.sensor.spline import NEIGHBOURS, STEEPENING, fill_slopes, stencils
from simgen.sensor.validation import check_slope_given, check_values, checked_frame, checked_time

_REACH = int(NEIGHBOURS.max())


class SplineSensor:
    """Wraps a sensor, so that brightness follows a smooth curve through the frames and not straight lines.

    A frame's slope comes from the three frames before and the three after it. So events come three frames late, and
    ``finish`` gives the last of them. Slopes are made a little steeper than a smooth signal needs, by ``steepening``,
    since pictures hold detail that is too fine for their frames. The curve stays within 5% of the range of its two
    ends, and is flat where three frames are equal, so an edge fires nothing before it arrives.

    A model with a filter or noise follows the curve in up to four straight pieces, which takes up to four times as
    long. The frames and slopes that are kept add 36 bytes a pixel.
    """

    def __init__(self, sensor: Sensor, steepening: float = STEEPENING) -> None:
        self._sensor, self._steepening = sensor, steepening
        self._shape: tuple[int, ...] | None = None
        self._frames: deque[tuple[int, np.ndarray]] = deque(maxlen=2 * _REACH + 1)
        self._brings_slopes = False
        self._waiting = 0
        """How many of the latest frames the sensor has yet to see."""

    def step(self, frame: np.ndarray, t_us: int, slope: np.ndarray | None = None) -> Events:
        """Like ``Sensor.step``, but return the events of three frames ago. Frames with their own slopes do not wait."""
        if self._frames or self._brings_slopes:
            check_slope_given(slope is not None, self._brings_slopes, t_us)
        if slope is not None:
            events, self._brings_slopes = self._sensor.step(frame, t_us, slope), True
            return events
        frame = np.asarray(frame)
        t_us = checked_time(t_us, self._frames[-1][0] if self._frames else None)
        pixels = checked_frame(frame, t_us, self._shape)
        check_values(pixels, frame, t_us)
        self._shape = frame.shape
        self._frames.append((t_us, padded(pixels).copy()))
        self._waiting += 1
        return self._feed_next() if self._waiting > _REACH else Events.empty()

    def finish(self) -> Events:
        """Return the remaining events, up to the last frame."""
        return Events.joined([self._feed_next() for _ in range(self._waiting)])

    def _feed_next(self) -> Events:
        assert self._shape
        frames, at = self._frames, len(self._frames) - self._waiting
        t_us, pixels = frames[at]
        offsets_us = (frames[at + n][0] - t_us if 0 <= at + n < len(frames) else None for n in NEIGHBOURS.tolist())
        near, stencil = _stencil(self._steepening, *offsets_us)
        slope, size = np.empty_like(pixels), self._shape[0] * self._shape[1]
        fill_slopes(pixels, tuple(frames[at + n][1] for n in near), stencil, slope)
        self._waiting -= 1
        return self._sensor.step(pixels[:size].reshape(self._shape), t_us, slope[:size].reshape(self._shape))


@lru_cache(maxsize=256)
def _stencil(steepening: float, *offsets_us: int | None) -> tuple[list[int], np.ndarray]:
    """Cached, since working one out takes as long as a small frame does, and frames mostly come at a steady rate."""
    near, stencil = stencils(np.array(offsets_us, float), steepening)
    return near.tolist(), stencil
