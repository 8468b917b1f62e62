"""What a clip costs in time, disk and memory."""

import heapq
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from simgen.runner.plan.map_costs import MAP_COSTS, MapCost
from simgen.scenario.clip import CarlaClip, Clip
from simgen.scenario.settings import Settings
from simgen.sensor.models.v2e.parameters import resolve_v2e

# Times are CPU seconds on a machine whose probe takes _PROBE_S.
_PROBE_S = 0.0016
_STEP_S = 0.004
_KEY_FRAME_PIXEL_S = 0.06e-6
"""Beyond drawing it."""
_STEP_PIXEL_S = 9e-9
"""Interpolating and sensing, whether or not it is drawn."""
_EVENT_S = 45e-9

_HELD_UP_SHARE = 0.13
_HELD_UP_AFTER_S = 30
"""A clip starts at full speed, and in time loses this share of it to junctions and traffic."""
_SLOWEST_SCENE_M_S = 1.0
"""Traffic moves past a parked camera."""
_FEWEST_STEPS_PER_S = 100
_MOTION_PER_M = 0.38
"""The fastest point's motion for each metre driven, in focal lengths."""
_SPANS_PER_S = 50
_LEAD_IN_DRAWINGS = 5
_DRAWN_SHARE = 0.49
"""Each span ends in a whole drawing. Between those, a step at the motion limit costs this share of one."""
_IN_A_DRIVE = 0.7
"""Scales the maps' times for a drawing, to fit whole runs with events."""
_HALF_CONTRAST_VISIBILITY_M = 350

_EVENT_BYTES = 2.8
_KEY_FRAME_BYTES = {"rgb": 2.0, "depth": 1.6, "semantic": 0.04, "instance": 0.08, "flow": 5.6}
"""Stored for each pixel at ``_USUAL_FOCAL_PX``. Finer pictures are smoother, and take less."""
_USUAL_FOCAL_PX = 247
_SMOOTHING_POWER = 0.14
_SHARD_BYTES = 20_000
_VIEW_BYTES = 10_000

_PROCESS_MEMORY_BYTES = 1e9
_VIEW_BUFFER_BYTES = 1.7e6
_MOST_BUFFER_BYTES = 130e6
_RAW_BYTES = {"rgb": 3, "depth": 4, "semantic": 1, "instance": 4, "flow": 8}
_SENSOR_MEMORY_BYTES = {"ideal": 20, "carla-dvs": 20, "v2e": 92, "v2e-upstream": 116}
"""For each pixel."""
_SPLINE_MEMORY_BYTES = 85
"""For each pixel: the samples that its spline runs through, and its luminance and slope at a step's two ends."""
_DRAWN_AHEAD_S, _MOST_KEY_FRAMES_AHEAD = 0.1, 4
_VIEW_MEMORY_BYTES = 150
"""For each pixel of the view that a thread is drawing."""


@dataclass(frozen=True)
class Cost:
    serial_s: float
    """Time that more threads do not shorten."""
    parallel_s: float
    disk_bytes: float

    def seconds(self, threads: int) -> float:
        return self.serial_s + self.parallel_s / threads


def clip_cost(settings: Settings, clip: Clip) -> Cost:
    rig, duration_s, place = clip.rig, clip.duration_us / 1e6, MAP_COSTS.get(clip.map, MapCost())
    views = rig.rows * rig.cols
    pixels = views * rig.width * rig.height
    key_frames = math.ceil(duration_s * settings.frames.rate_hz)
    steps, drawings, events = float(key_frames), float(key_frames), 0.0
    if settings.events:
        speed_m_s = place.speed_m_s if clip.traffic.speed_m_s is None else clip.traffic.speed_m_s
        speed_m_s *= 1 - _HELD_UP_SHARE * min(duration_s / _HELD_UP_AFTER_S, 1)
        sweep, sampling = max(speed_m_s, _SLOWEST_SCENE_M_S) * rig.focal_px, clip.sampling
        wanted_hz = sweep * _MOTION_PER_M / sampling.max_motion_px
        steps_hz = sampling.rate_hz or min(max(wanted_hz, _FEWEST_STEPS_PER_S), sampling.max_rate_hz)
        steps += duration_s * steps_hz
        drawings += _LEAD_IN_DRAWINGS + duration_s * (
            sampling.rate_hz or min(_SPANS_PER_S + wanted_hz * _DRAWN_SHARE, steps_hz)
        )
        clearness = clip.weather.visibility_m / (clip.weather.visibility_m + _HALF_CONTRAST_VISIBILITY_M)
        contrast_per_s = sweep / 1000 * place.contrast * clearness
        threshold = (clip.threshold_pos + clip.threshold_neg) / 2
        events = duration_s * pixels * (contrast_per_s / threshold + _noise_hz(settings, clip))
    drawing_s = (views * place.view_ms / 1e3 + pixels * place.pixel_ns / 1e9) * (_IN_A_DRIVE if settings.events else 1)
    picture_bytes = key_frames * pixels * place.detail * _pixel_bytes(clip)
    return Cost(
        serial_s=place.setup_s + steps * _STEP_S,
        parallel_s=drawings * drawing_s
        + pixels * (steps * _STEP_PIXEL_S + key_frames * _KEY_FRAME_PIXEL_S)
        + events * _EVENT_S,
        disk_bytes=_SHARD_BYTES + views * _VIEW_BYTES + events * _EVENT_BYTES + picture_bytes,
    )


def _pixel_bytes(clip: Clip) -> float:
    """Stored for each pixel of a key frame."""
    labelled = 1 / len(clip.rig.views) if isinstance(clip, CarlaClip) and clip.label_views == "centre" else 1
    usual_bytes = _KEY_FRAME_BYTES["rgb"] + labelled * sum(_KEY_FRAME_BYTES[name] for name in clip.labels)
    return usual_bytes * (_USUAL_FOCAL_PX / clip.rig.focal_px) ** _SMOOTHING_POWER


def finishing_times_s(lengths_s: Iterable[float], workers: int) -> list[float]:
    """In order, when each free worker takes the next clip."""
    free_s, ends_s = [0.0] * workers, []
    for length_s in lengths_s:
        ends_s.append(free_s[0] + length_s)
        heapq.heapreplace(free_s, ends_s[-1])
    return sorted(ends_s)


def _noise_hz(settings: Settings, clip: Clip) -> float:
    """Events a pixel that no change in the scene causes, at most."""
    if settings.sensor.model in ("ideal", "carla-dvs"):
        return 0.0
    values = settings.sensor.model_dump(exclude={"threshold_pos", "threshold_neg"})
    pixel = resolve_v2e(clip.threshold_pos, clip.threshold_neg, **values)
    return pixel.shot_noise_rate_hz + pixel.leak_rate_hz + pixel.hot_pixel_fraction * pixel.hot_pixel_rate_hz


def key_frame_bytes(settings: Settings) -> int:
    """One key frame of all views, uncompressed."""
    rig = settings.rig
    pixel_bytes = sum(_RAW_BYTES[name] for name in ("rgb", *settings.frames.labels))
    return rig.rows * rig.cols * rig.width * rig.height * pixel_bytes


def working_memory_bytes(settings: Settings, threads: int) -> float:
    """One worker's peak, whatever the clip's length."""
    rig = settings.rig
    views = rig.rows * rig.cols
    sensor_bytes = _SENSOR_MEMORY_BYTES[settings.sensor.model] + _SPLINE_MEMORY_BYTES if settings.events else 0
    pixel_bytes = views * sensor_bytes + min(threads, views) * _VIEW_MEMORY_BYTES
    buffer_bytes = min(views * _VIEW_BUFFER_BYTES, _MOST_BUFFER_BYTES) if settings.events else 0
    key_frames = 3 + (min(settings.frames.rate_hz * _DRAWN_AHEAD_S, _MOST_KEY_FRAMES_AHEAD) if settings.events else 0)
    key_bytes = key_frames * key_frame_bytes(settings)
    return _PROCESS_MEMORY_BYTES + buffer_bytes + key_bytes + rig.width * rig.height * pixel_bytes


def slowness() -> float:
    """How many times longer this machine takes than the one that the constants stand for, from a 0.1 s probe."""
    knots = np.arange(256.0)
    places = np.arange(100_000) * 97.3 % len(knots)

    def probe_s() -> float:
        start_s = time.thread_time()
        np.interp(places, knots, knots)
        return time.thread_time() - start_s

    return float(np.clip(min(probe_s() for _ in range(60)) / _PROBE_S, 0.25, 4))
