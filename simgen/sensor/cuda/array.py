"""Step all the sensors of a rig on one GPU."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from simgen.compute.cuda import runtime
from simgen.compute.cuda.runtime import DeviceArray
from simgen.errors import InputError
from simgen.events import Events
from simgen.scenario.sensor import SensorSettings
from simgen.sensor.base import split_step
from simgen.sensor.cuda.event_buffer import EventBuffer
from simgen.sensor.cuda.ideal import CudaIdealPixels
from simgen.sensor.cuda.spline import keep_last, sample_curves
from simgen.sensor.cuda.v2e import CudaV2ePixels
from simgen.sensor.kernels.keys import MAX_PIXELS, sorted_events
from simgen.sensor.kernels.refractory import whole_us
from simgen.sensor.models.ideal import IdealPixels
from simgen.sensor.models.registry import make_sensor
from simgen.sensor.models.v2e.pixels import V2ePixels
from simgen.sensor.spline import Segment
from simgen.sensor.validation import check_slope, check_slope_given, check_values, checked_time

MODELS = ("ideal", "v2e", "photometric")
_ON_GPU: dict[type, Any] = {IdealPixels: CudaIdealPixels, V2ePixels: CudaV2ePixels}
"""The GPU class that replaces each class of a CPU sensor's ``pixels``."""

Frames: TypeAlias = DeviceArray | np.ndarray


class CudaSensorArray:
    """A ``SensorArray`` of the sensors that ``make_sensor`` gives for ``seeds``, one for each view, row by row.

    They have the same mismatch and noise as on the CPU, and the same events but for rounding. A threshold is one
    number, or one for each view.
    """

    def __init__(
        self, settings: SensorSettings, *, threshold_pos: ArrayLike, threshold_neg: ArrayLike, seeds: Sequence[int]
    ) -> None:
        if settings.model not in MODELS:
            raise InputError(f"sensor.model {settings.model} does not run on a GPU; choose ideal or v2e")
        ons, offs = (np.broadcast_to(given, len(seeds)).tolist() for given in (threshold_pos, threshold_neg))
        self._makers = [
            partial(make_sensor, settings, threshold_pos=on, threshold_neg=off, seed=seed)
            for on, off, seed in zip(ons, offs, seeds, strict=True)
        ]
        self._prototype = self._makers[0]()  # It is never stepped, and only asked for what all views share.
        self._t_us: int | None = None
        self._last: tuple[DeviceArray, ...] = ()
        """The last frames and their slopes, if frames come with slopes."""

    def step(self, frames: Frames, t_us: int, slopes: Frames | None = None) -> list[Events]:
        """Return each view's events up to these frames, float32 (rows, cols, H, W) on the GPU or the host."""
        t_us, given = checked_time(t_us, self._t_us), [frames] if slopes is None else [frames, slopes]
        for array in given:
            if array.dtype != np.float32:
                raise InputError(f"frames for a GPU must be float32, not {array.dtype}")
            if array.shape != (shape := frames.shape if self._t_us is None else self._shape):
                raise InputError(f"the frames at {t_us} us have shape {array.shape}, but the first had {shape}")
        if self._t_us is None:
            self._start(frames, slopes, t_us)
            self._last = () if slopes is None else tuple(runtime.upload(_on_host(array).ravel()) for array in given)
            return self.finish()
        check_slope_given(slopes is not None, bool(self._last), t_us)

        flat, step_us = [flat_on_device(array) for array in given], t_us - self._t_us
        if slopes is None:
            pieces = [self._fire(self._pixels.launch, flat[0], step_us)]
        else:
            pieces = self._follow(segment := Segment(*self._last, *flat), step_us)
        if pieces[0] is None:  # The GPU only knows that some value is bad. The host finds which.
            _check_on_host(frames, slopes, t_us)
            raise InputError(f"the frames at {t_us} us changed while they were read")
        if slopes is not None:
            keep_last(frames.size, segment)
        return pieces[0] if len(pieces) == 1 else [Events.joined(view) for view in zip(*pieces, strict=True)]

    def settle(self, frames: Frames, t_us: int, slopes: Frames | None = None) -> None:
        self.step(frames, t_us, slopes)
        self._buffer.shrink()  # The lead-in's long steps need many times the room that the clip's steps do.

    def finish(self) -> list[Events]:
        """Return no events, since a GPU's sensors hold none back."""
        return [Events.empty() for _ in self._makers]

    def _follow(self, segment: Segment, step_us: int) -> list[Any]:
        """``_fire`` along a segment's cubics: at once if the pixels can follow them, and otherwise in ramps."""
        if isinstance(self._pixels, CudaIdealPixels):
            return [self._fire(self._pixels.launch_curve, segment, step_us)]
        pieces = []
        for from_us, to_us in split_step(step_us, self._prototype.count_ramps(step_us)):
            sample_curves(len(self._sampled), segment, np.float32(step_us), np.float32(to_us / step_us), self._sampled)
            pieces.append(self._fire(self._pixels.launch, self._sampled, to_us - from_us))
        return pieces

    def _fire(self, launch: Callable[..., None], frames: Any, step_us: int) -> list[Events] | None:
        """Each view's events in the next ``step_us``; or None, with no state changed, if the frames are invalid."""
        assert self._t_us is not None
        start_us, elapsed_us = self._t_us, self._t_us - self._first_us
        launch = partial(launch, frames, elapsed_us, step_us)
        if (collected := self._buffer.collect(launch, elapsed_us, self._pixels.most_noise_events(step_us))) is None:
            return None
        self._pixels.end_step()
        self._t_us += step_us
        keys, counts = collected
        views = pairwise(accumulate(counts, initial=0))
        return [sorted_events(keys[a:b], start_us, step_us, self._shape[-1]) for a, b in views]

    @cached_property
    def _sampled(self) -> DeviceArray:
        return runtime.empty(math.prod(self._shape), np.float32)

    def _start(self, frames: Frames, slopes: Frames | None, t_us: int) -> None:
        """Start a CPU sensor on each view's first frame, which also draws its mismatch, and upload their state."""
        if frames.ndim != 4 or frames.shape[0] * frames.shape[1] != len(self._makers):
            raise InputError(f"frames must be (rows, cols, H, W) with {len(self._makers)} views, not {frames.shape}")
        if frames.size > MAX_PIXELS:
            raise InputError(f"a rig on a GPU may have {MAX_PIXELS:,} pixels in all, not {frames.size:,}")
        _check_on_host(frames, slopes, t_us)
        views: list[Any] = []
        for make, frame in zip(self._makers, _views_on_host(frames), strict=True):
            sensor: Any = make()
            sensor.step(frame, t_us)
            views.append(sensor.pixels)
        view_pixels = frames.size // len(views)
        self._pixels = _ON_GPU[type(views[0])](views, view_pixels)
        self._buffer = EventBuffer(len(views), view_pixels, whole_us(self._prototype.refractory_period_s))
        self._shape, self._first_us, self._t_us = tuple(frames.shape), t_us, t_us


def flat_on_device(frames: Frames) -> DeviceArray:
    return runtime.upload(frames.ravel()) if isinstance(frames, np.ndarray) else frames.reshape(frames.size)


def _on_host(frames: Frames) -> np.ndarray:
    return frames if isinstance(frames, np.ndarray) else runtime.download(frames)


def _views_on_host(frames: Frames) -> list[np.ndarray]:
    return [view for row in _on_host(frames) for view in row]


def _check_on_host(frames: Frames, slopes: Frames | None, t_us: int) -> None:
    for view in _views_on_host(frames):
        check_values(view.ravel(), view, t_us)
    if slopes is not None:
        check_slope(_on_host(slopes), t_us)
