"""The self-check, in a worker: a few steps of a clip on the CPU and on the GPU, compared.

The GPU's pictures go to both sets of sensors, so that rounding in the renderer cannot hide a fault in the sensors.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simgen.errors import SimgenError
from simgen.runner.job import Job
from simgen.runner.record import make_sensors, open_drive
from simgen.scenario.clip import Clip, Weather
from simgen.seeds import stream
from simgen.slots.gpu import agreement
from simgen.worlds.interface import Drive, Step

_WEATHER = Weather(time_of_day_h=9.0, cloudiness=0.2, visibility_m=2000.0, wetness=0.3)
_SPEED_M_S = 10.0
_PX_PER_US = 4e-6
"""About the fastest motion at that speed, for each pixel of focal length."""
_STEPS = 3
_LONGEST_US = 20_000
_SPANS = (1.0, 0.77)
"""Rounding may tip the choice of steps or tiles in one span, but hardly in two."""
_FLASH_US = 20_000
_FLASHED_PIXELS = 4000
_FLASH_THRESHOLDS = 4
_MOST_FLASH_GAIN = 1e3
_FLASH_FLOOR = 0.1


class DisagreementError(SimgenError):
    def __init__(self, t_us: int, fault: str) -> None:
        super().__init__(f"it disagrees with the CPU: at {t_us} us, {fault}")


class _PerhapsTiedError(DisagreementError):
    """In a step that depends on a choice."""


def compare_devices(job: Job) -> int:
    """Raise ``DisagreementError`` unless the two agree. Returns the number of events compared."""
    job = replace(job, clip=_telling(job.clip), script=None)
    sampling = job.clip.sampling
    step_us = (
        1e6 / sampling.rate_hz if sampling.rate_hz else sampling.max_motion_px / _PX_PER_US / job.clip.rig.focal_px
    )
    span_us = min(_STEPS * max(step_us, 1e6 / sampling.max_rate_hz), _LONGEST_US)
    first_us, second_us = (max(round(span_us * share), 1) for share in _SPANS)
    try:
        return _compare(job, first_us)
    except _PerhapsTiedError:
        return _compare(job, second_us)


def _telling(clip: Clip) -> Clip:
    """With motion, shadows and depth to compare, even if the clip is parked in fog and has no labels."""
    traffic, labels = replace(clip.traffic, speed_m_s=_SPEED_M_S), tuple(dict.fromkeys(("depth", *clip.labels)))
    duration_us = max(clip.duration_us, _LONGEST_US)
    return replace(clip, weather=_WEATHER, traffic=traffic, labels=labels, duration_us=duration_us)


def _compare(job: Job, span_us: int) -> int:
    sensors = _SensorPair(job) if job.settings.events else None
    with open_drive(job) as on_gpu, open_drive(replace(job, device="cpu")) as on_cpu:
        for gpu, cpu in zip(_steps(job, on_gpu, span_us), _steps(job, on_cpu, span_us), strict=True):
            if gpu.t_us != cpu.t_us:
                raise _PerhapsTiedError(cpu.t_us, f"its step is at {gpu.t_us} us")
            copy = replace(gpu, luminance=gpu.luminance.copy_to_host()) if sensors else gpu
            copy = copy if gpu.slope is None else replace(copy, slope=gpu.slope.copy_to_host())
            if fault := agreement.step_fault(cpu, copy, job.clip.rig.views, sensors.step_us(cpu) if sensors else 0):
                raise (_PerhapsTiedError if sensors else DisagreementError)(cpu.t_us, fault)
            if sensors:
                sensors.step(copy, gpu)
    return sensors.flash() if sensors else 0


def _steps(job: Job, drive: Drive, span_us: int) -> Iterator[Step]:
    """The last has a key frame."""
    step = drive.advance(span_us, key_frame=True) if job.settings.events else drive.still(span_us)
    yield step
    while step.t_us < span_us:
        yield (step := drive.advance(span_us, key_frame=True))


class _SensorPair:
    def __init__(self, job: Job) -> None:
        self._clip = job.clip
        self._on_cpu, self._on_gpu = make_sensors(replace(job, device="cpu")), make_sensors(job)
        self._last: Step | None = None
        self._count = 0

    def step_us(self, step: Step) -> int:
        return step.t_us - self._last.t_us if self._last else 0

    def step(self, step: Step, same_on_gpu: Step) -> None:
        cpu = self._on_cpu.step(step.luminance, step.t_us, step.slope)
        gpu = self._on_gpu.step(same_on_gpu.luminance, step.t_us, same_on_gpu.slope)
        if fault := agreement.events_fault(cpu, gpu, self._clip.rig.views, self.step_us(step)):
            raise DisagreementError(step.t_us, fault)
        self._last = step
        self._count += sum(map(len, cpu))

    def flash(self) -> int:
        """Brighten and darken some pixels, since a few steps may fire too few events to go by. Gives their count."""
        clip, last = self._clip, self._last
        assert last
        rng, frames = stream(clip.seed, clip.map, clip.region, "self-check"), last.luminance.copy()
        views = frames.reshape(len(clip.rig.views), -1)
        reach = min(_FLASH_THRESHOLDS * max(clip.threshold_pos, clip.threshold_neg), np.log(_MOST_FLASH_GAIN))
        for view in views:
            pixels = rng.integers(0, len(view), _FLASHED_PIXELS)
            view[pixels] = np.maximum(view[pixels], _FLASH_FLOOR) * np.exp(rng.uniform(-reach, reach, len(pixels)))
        slope = None if last.slope is None else (frames - last.luminance) / _FLASH_US
        flashed = replace(last, t_us=last.t_us + _FLASH_US, luminance=frames, slope=slope)
        self.step(flashed, flashed)
        return self._count
