"""All the sensors of a rig, on one GPU."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from simgen.cuda import runtime
from simgen.cuda.runtime import DeviceArray
from simgen.errors import InputError
from simgen.events import Events
from simgen.scenario.sensor import SensorSettings
from simgen.sensor.base import check_values, checked_time
from simgen.sensor.comparator import Comparators
from simgen.sensor.cuda.analog import CudaAnalogPixels
from simgen.sensor.cuda.comparator import CudaComparators
from simgen.sensor.cuda.outbox import Outbox
from simgen.sensor.factory import make_sensor
from simgen.sensor.keys import MAX_PIXELS, sorted_events
from simgen.sensor.refractory import whole_us

MODELS = ("ideal", "v2e")


class CudaSensorArray:
    """The sensors that ``make_sensor`` gives for ``seeds``, one for each view, row by row.

    They have the same mismatch and noise as on the CPU, and the same events but for rounding.
    """

    def __init__(
        self, settings: SensorSettings, *, threshold_pos: float, threshold_neg: float, seeds: Sequence[int]
    ) -> None:
        if settings.model not in MODELS:
            raise InputError(f"sensor.model {settings.model} does not run on a GPU; choose {' or '.join(MODELS)}")
        make = partial(make_sensor, settings, threshold_pos=threshold_pos, threshold_neg=threshold_neg)
        self._makers = [partial(make, seed=seed) for seed in seeds]
        self._refractory_period_us = whole_us(make(seed=0).refractory_period_s)
        self._t_us: int | None = None
        self._uploaded: DeviceArray = None

    def step(self, frames: DeviceArray | np.ndarray, t_us: int) -> list[Events]:
        """As ``Sensor.step``, for float32 (rows, cols, H, W) on the GPU or the host. Gives each view's events."""
        t_us = checked_time(t_us, self._t_us)
        if frames.dtype != np.float32:
            raise InputError(f"frames for a GPU must be float32, not {frames.dtype}")
        if self._t_us is None:
            self._start(frames, t_us)
            return [Events.empty() for _ in self._makers]
        if frames.shape != self._shape:
            raise InputError(f"the frames at {t_us} us have shape {frames.shape}, but the first had {self._shape}")

        start_us, step_us = self._t_us, t_us - self._t_us
        elapsed_us = start_us - self._first_us
        launch = partial(self._pixels.launch, self._flat_on_device(frames), elapsed_us, step_us)
        collected = self._outbox.collect(launch, elapsed_us, self._pixels.most_arrivals(step_us))
        if collected is None:
            for view in _views_on_host(frames):
                check_values(view.ravel(), view, t_us)
            raise InputError(f"the frames at {t_us} us changed while they were read")
        self._pixels.end_step()
        self._t_us = t_us
        keys, counts = collected
        events = sorted_events(keys, start_us, step_us, self._shape[-1], counts)
        x, y, t, p = events.x, events.y, events.t, events.p
        return [Events(x[a:b], y[a:b], t[a:b], p[a:b]) for a, b in pairwise(accumulate(counts, initial=0))]

    def _start(self, frames: DeviceArray | np.ndarray, t_us: int) -> None:
        """The CPU's sensors settle on the first frames and draw their mismatch, and the GPU takes over their state."""
        if frames.ndim != 4 or frames.shape[0] * frames.shape[1] != len(self._makers):
            raise InputError(f"frames must be (rows, cols, H, W) with {len(self._makers)} views, not {frames.shape}")
        if frames.size > MAX_PIXELS:
            raise InputError(f"a rig on a GPU may have {MAX_PIXELS:,} pixels in all, not {frames.size:,}")
        views: list[Any] = []
        for make, frame in zip(self._makers, _views_on_host(frames), strict=True):
            sensor: Any = make()
            sensor.step(frame, t_us)
            views.append(sensor.pixels)
        view_pixels = frames.size // len(views)
        self._pixels = (CudaComparators if isinstance(views[0], Comparators) else CudaAnalogPixels)(views, view_pixels)
        self._outbox = Outbox(len(views), view_pixels, self._refractory_period_us)
        self._shape, self._first_us, self._t_us = tuple(frames.shape), t_us, t_us

    def _flat_on_device(self, frames: DeviceArray | np.ndarray) -> DeviceArray:
        if not isinstance(frames, np.ndarray):
            return frames.reshape(frames.size)
        if self._uploaded is None:
            self._uploaded = runtime.empty(frames.size, np.float32)
        runtime.write(self._uploaded, frames.ravel())
        return self._uploaded


def _views_on_host(frames: DeviceArray | np.ndarray) -> list[np.ndarray]:
    return [view for row in (frames if isinstance(frames, np.ndarray) else runtime.download(frames)) for view in row]
