"""Step all the sensors of a rig on one GPU."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from simgen.compute.cuda import runtime
from simgen.compute.cuda.runtime import DeviceArray
from simgen.compute.gpu_batches import BATCH_EVENTS, LONGEST_BATCH_US, steps_in_batch
from simgen.errors import InputError
from simgen.events import Events
from simgen.luminance import Domain
from simgen.scenario.sensor import SensorSettings
from simgen.sensor.cuda.event_buffer import EventBuffer
from simgen.sensor.cuda.frame_queue import DEPTH, SLOPE, VALUE, FrameQueue
from simgen.sensor.cuda.ideal import CudaIdealPixels
from simgen.sensor.cuda.sorting import EventSorter
from simgen.sensor.cuda.v2e import CudaV2ePixels
from simgen.sensor.flicker import Flicker
from simgen.sensor.kernels.keys import MAX_PIXELS
from simgen.sensor.kernels.refractory import whole_us
from simgen.sensor.mains import Mains
from simgen.sensor.models.ideal import IdealPixels
from simgen.sensor.models.registry import make_sensor
from simgen.sensor.models.v2e.pixels import V2ePixels
from simgen.sensor.validation import check_slope, check_slope_given, check_values, checked_time

MODELS = ("ideal", "v2e", "photometric")
_ON_GPU: dict[type, Any] = {IdealPixels: CudaIdealPixels, V2ePixels: CudaV2ePixels}
"""The GPU class that replaces each class of a CPU sensor's ``pixels``."""

Frames: TypeAlias = DeviceArray | np.ndarray


class CudaSensorArray:
    """A ``SensorArray`` of the sensors that ``make_sensor`` gives for ``seeds``, one for each view, row by row.

    They have the same mismatch and noise as on the CPU, and the same events but for rounding. A threshold is one
    number, or one for each view. Given ``mains``, steps may bring their depth of flicker, in frames of that ``domain``.
    ``pinned`` is as in ``EventSorter``.

    Invalid values and floods of events are found only when their batch is fired. The array is then of no further use.
    """

    def __init__(
        self,
        settings: SensorSettings,
        *,
        threshold_pos: ArrayLike,
        threshold_neg: ArrayLike,
        seeds: Sequence[int],
        mains: Mains | None = None,
        domain: Domain = "display",
        pinned: bool = False,
    ) -> None:
        if settings.model not in MODELS:
            raise InputError(f"sensor.model {settings.model} does not run on a GPU; choose ideal or v2e")
        ons, offs = (np.broadcast_to(given, len(seeds)).tolist() for given in (threshold_pos, threshold_neg))
        self._makers = [
            partial(make_sensor, settings, threshold_pos=on, threshold_neg=off, seed=seed)
            for on, off, seed in zip(ons, offs, seeds, strict=True)
        ]
        self._prototype = self._makers[0]()  # It is never stepped, and only asked for what all views share.
        self._mains, self._domain, self._pinned = mains, domain, pinned
        self._t_us: int | None = None
        self._first_us = self._fired_us = self._events_per_step = 0

    def step(
        self, frames: Frames, t_us: int, slopes: Frames | None = None, depths: Frames | None = None
    ) -> list[Events]:
        """Queue frames, float32 (rows, cols, H, W) on the GPU or the host. If that ends a batch, return its events."""
        self._add(frames, t_us, slopes, depths)
        is_long = t_us - self._fired_us >= LONGEST_BATCH_US
        is_busy = len(self._queue.steps) * self._events_per_step >= BATCH_EVENTS
        return self.finish() if self._queue.is_full or is_long or is_busy else []

    def settle(self, frames: Frames, t_us: int, slopes: Frames | None = None, depths: Frames | None = None) -> None:
        self._add(frames, t_us, slopes, depths)
        if self._queue.steps:
            self._fire(keeps=False)

    def finish(self) -> list[Events]:
        """Return each view's events in the steps that are queued."""
        if self._t_us is None or not self._queue.steps:
            return [Events.empty() for _ in self._makers]
        start_us = self._fired_us
        return self._sorter.sort(*self._fire(keeps=True), start_us, self._t_us - start_us)

    def _add(self, frames: Frames, t_us: int, slopes: Frames | None, depths: Frames | None) -> None:
        t_us, given = checked_time(t_us, self._t_us), [each for each in (frames, slopes, depths) if each is not None]
        for array in given:
            if array.dtype != np.float32:
                raise InputError(f"frames for a GPU must be float32, not {array.dtype}")
            if array.shape != (shape := frames.shape if self._t_us is None else self._shape):
                raise InputError(f"the frames at {t_us} us have shape {array.shape}, but the first had {shape}")
        if depths is not None and (slopes is None or not self._mains):
            raise InputError(f"the step at {t_us} us has flicker but no slope or no mains; a world must give both")
        if self._t_us is None:
            self._start(given, t_us)
        else:
            check_slope_given(slopes is not None, self._queue.has_slopes, t_us)
            if len(given) != self._arrays:
                raise InputError(f"at {t_us} us: flicker must come with every step or with none")
            self._queue.add([*map(_on_device, given)], t_us)
        self._t_us = t_us

    def _fire(self, keeps: bool) -> tuple[DeviceArray, int]:
        queue = self._queue
        collected = self._buffer.collect(self._pixels.prepare(queue), self._fired_us - self._first_us, keeps)
        if queue.is_bad():  # The GPU only knows that some value is bad. The host finds which.
            for t_us, slot in queue.steps:
                _check(queue.on_host(slot).reshape(-1, *self._shape), t_us)
            raise InputError("the sensors were given invalid frames before")
        self._fired_us, self._events_per_step = queue.steps[-1][0], collected[1] // len(queue.steps)
        queue.clear()
        return collected

    def _start(self, given: list[Frames], t_us: int) -> None:
        """Start a CPU sensor on each view's first frame, which also draws its mismatch, and upload their state."""
        frames, count = given[VALUE], len(self._makers)
        if frames.ndim != 4 or frames.shape[0] * frames.shape[1] != count:
            raise InputError(f"frames must be (rows, cols, H, W) with {count} views, not {frames.shape}")
        if frames.size > MAX_PIXELS:
            raise InputError(f"a rig on a GPU may have {MAX_PIXELS:,} pixels in all, not {frames.size:,}")
        on_host = [each if isinstance(each, np.ndarray) else runtime.download(each) for each in given]
        _check(on_host, t_us)
        if self._mains and len(given) > DEPTH:
            on_host[VALUE] = next(Flicker(self._mains, self._domain).pictures(on_host[VALUE], t_us, *on_host[1:]))[0]
        views: list[Any] = []
        for make, frame in zip(self._makers, (view for row in on_host[VALUE] for view in row), strict=True):
            sensor: Any = make()
            sensor.step(frame, t_us)
            views.append(sensor.pixels)
        view_pixels, steps = frames.size // count, steps_in_batch(frames.size)
        self._pixels = _ON_GPU[type(views[0])](views, view_pixels, self._prototype)
        self._queue = FrameQueue([*map(_on_device, given)], t_us, steps, self._mains, self._domain == "display")
        period_us = whole_us(self._prototype.refractory_period_s)
        self._buffer = EventBuffer(count, view_pixels, steps + 1, period_us, self._pixels.changing)
        self._sorter = EventSorter(count, frames.shape[2], frames.shape[3], self._pinned)
        self._shape, self._arrays, self._first_us, self._fired_us = tuple(frames.shape), len(given), t_us, t_us


def _on_device(frames: Frames) -> DeviceArray:
    return runtime.upload(frames) if isinstance(frames, np.ndarray) else frames


def _check(arrays: Any, t_us: int) -> None:
    """Refuse a step's brightness, slope and depth of flicker, each (rows, cols, H, W), if any value is invalid."""
    for view in (view for row in arrays[VALUE] for view in row):
        check_values(view.ravel(), view, t_us)
    if len(arrays) > SLOPE:
        check_slope(arrays[SLOPE], t_us)
    if len(arrays) > DEPTH and not np.isfinite(arrays[DEPTH]).all():
        raise InputError(f"the flicker at {t_us} us is not finite")
