"""Stream a few steps of a clip on the GPU and on the CPU, and check that the two agree. This runs in a worker.

First the two renderers are compared. Then the GPU's pictures go to both sets of sensors, so that rounding in the
renderer cannot hide a fault in the sensors.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from simgen.compute.gpu_batches import MAX_STEPS
from simgen.errors import SimgenError
from simgen.events import Events
from simgen.render.renderer import FACE_LABELS
from simgen.scenario.clip import Clip, Weather
from simgen.seeds import stream
from simgen.slots.gpu import agreement
from simgen.streaming.buffer import AS_READY
from simgen.streaming.loop import drive_steps, make_chunks
from simgen.streaming.source import ClipSource
from simgen.worlds.interface import Step

_WEATHER = Weather(time_of_day_h=9.0, cloudiness=0.2, visibility_m=2000.0, wetness=0.3)
_SPEED_M_S = 10.0
_TURN_DEG_S = 20.0
_PX_PER_US = 4e-6
"""About the fastest motion at that speed, for each pixel of focal length."""
_STEPS = 3
_LONGEST_US = 20_000
_SECOND_TRY_SHARE = 0.77
"""Rounding may tip the choice of steps or tiles, so a fault in the pictures gets a second try over this share of the
time. The same tie will hardly come up twice."""
_FLASH_US = 20_000
_FLASHED_PIXELS = 4000
_BLINKS, _BLINK_US, _BLINKING_PIXELS = MAX_STEPS + 2, 300, 100
"""After the flash, a few pixels blink for more steps than a batch holds."""
_FLASH_THRESHOLDS = 4
"""A flashed pixel's log brightness changes by up to this many thresholds."""
_MAX_FLASH_GAIN = 1e3
_FLASH_FLOOR = 0.1
"""A darker pixel is raised to this first, since no gain would change a black one."""


class DisagreementError(SimgenError):
    """The GPU's result differs from the CPU's by more than rounding."""

    def __init__(self, t_us: int, fault: str) -> None:
        super().__init__(f"it disagrees with the CPU: at {t_us} us, {fault}")


class _PerhapsTiedError(DisagreementError):
    """The difference is in a step that depends on a choice which rounding can tip."""


def compare_devices(source: ClipSource, on_progress: Callable[..., object] | None = None) -> int:
    """Raise ``DisagreementError`` unless the GPU and the CPU agree, and return the number of events compared.

    The check is too short to report progress.
    """
    source = replace(source, clip=_test_clip(source.clip), script=None)
    sampling, focal_px = source.clip.sampling, source.clip.rig.focal_px
    step_us = 1e6 / sampling.rate_hz if sampling.rate_hz else sampling.max_motion_px / _PX_PER_US / focal_px
    span_us = min(_STEPS * max(step_us, 1e6 / sampling.max_rate_hz), _LONGEST_US)
    try:
        return _compare_streams(source, max(round(span_us), 1))
    except _PerhapsTiedError:
        return _compare_streams(source, max(round(span_us * _SECOND_TRY_SHARE), 1))


def _test_clip(clip: Clip) -> Clip:
    """Give the clip motion, shadows and depth to compare, even if it is parked in fog and has no labels."""
    # The other labels are computed on the CPU, from the faces that give the depth.
    labels = tuple(name for name in FACE_LABELS if name in ("depth", *clip.labels))
    traffic = replace(clip.traffic, speed_m_s=_SPEED_M_S)
    motion = clip.motion and replace(clip.motion, turn_deg_s=max(clip.motion.turn_deg_s, _TURN_DEG_S))
    return replace(clip, weather=_WEATHER, traffic=traffic, labels=labels, motion=motion, still=None)


def _compare_streams(source: ClipSource, span_us: int) -> int:
    on_gpu = replace(source, clip=replace(source.clip, duration_us=span_us + _FLASH_US + _BLINKS * _BLINK_US))
    on_cpu, views = replace(on_gpu, device="cpu"), source.clip.rig.views
    with on_gpu.open_drive() as gpu_drive, on_cpu.open_drive() as cpu_drive:
        if not source.settings.events:
            if fault := agreement.step_fault(cpu_drive.still(span_us), gpu_drive.still(span_us), views, 0):
                raise DisagreementError(span_us, fault)
            return 0
        gpu_steps, cpu_steps = (drive_steps(drive, span_us, key_frame_rate_hz=1) for drive in (gpu_drive, cpu_drive))
        host_steps: list[Step] = []
        gpu_chunks = list(make_chunks(on_gpu, _compared_steps(on_gpu.clip, gpu_steps, cpu_steps, host_steps), AS_READY))
    on_gpu_events = [
        Events.joined([each for chunk in gpu_chunks for each in chunk.events.pieces[view]]) for view in views
    ]
    for cpu in make_chunks(on_cpu, host_steps):
        cpu_events = [Events.joined(cpu.events.pieces[view]) for view in views]
        gpu_events = [_between(events, cpu.start_us, cpu.end_us) for events in on_gpu_events]
        if fault := agreement.events_fault(cpu_events, gpu_events, views, cpu.end_us - cpu.start_us):
            raise DisagreementError(cpu.end_us, fault)
    return sum(map(len, on_gpu_events))


def _between(events: Events, start_us: int, end_us: int) -> Events:
    part = slice(*np.searchsorted(events.t, [start_us, end_us]))
    return Events(events.x[part], events.y[part], events.t[part], events.p[part])


def _compared_steps(
    clip: Clip, gpu_steps: Iterator[Step], cpu_steps: Iterator[Step], host_steps: list[Step]
) -> Iterator[Step]:
    """Yield the GPU's steps, each once it matches the CPU's, and then made-up ones. ``host_steps`` gets copies."""
    for gpu, cpu in zip(gpu_steps, cpu_steps, strict=True):
        if gpu.t_us != cpu.t_us:
            raise _PerhapsTiedError(cpu.t_us, f"its step is at {gpu.t_us} us")
        slope, flicker = (None if array is None else array.copy_to_host() for array in (gpu.slope, gpu.flicker))
        copy = replace(gpu, luminance=gpu.luminance.copy_to_host(), slope=slope, flicker=flicker)
        step_us = cpu.t_us - host_steps[-1].t_us if host_steps else 0
        if fault := agreement.step_fault(cpu, copy, clip.rig.views, step_us):
            raise _PerhapsTiedError(cpu.t_us, fault)
        host_steps.append(replace(copy, key_frame=None))
        yield gpu
    flash = _flash(clip, host_steps[-1], _FLASHED_PIXELS)
    blinks = flash, _flash(clip, flash, _BLINKING_PIXELS)
    for number in range(_BLINKS + 1):
        host_steps.append(replace(blinks[number % 2], t_us=flash.t_us + number * _BLINK_US))
        yield host_steps[-1]


def _flash(clip: Clip, last: Step, count: int) -> Step:
    """Make a step that brightens and darkens random pixels, since a few real steps may fire too few events."""
    rng, frames = stream(clip.seed, clip.map, clip.region, "self-check"), last.luminance.copy()
    reach = min(_FLASH_THRESHOLDS * max(clip.threshold_pos, clip.threshold_neg), np.log(_MAX_FLASH_GAIN))
    for view in frames.reshape(len(clip.rig.views), -1):
        pixels = rng.integers(0, len(view), count)
        view[pixels] = np.maximum(view[pixels], _FLASH_FLOOR) * np.exp(rng.uniform(-reach, reach, len(pixels)))
    slope = None if last.slope is None else (frames - last.luminance) / _FLASH_US
    return replace(last, t_us=last.t_us + _FLASH_US, luminance=frames, slope=slope)
