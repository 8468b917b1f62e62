"""Bound the memory that making a clip takes, from the size of its rig, by counting the buffers.

Time and disk are measured as a run goes, but this cannot wait: it decides how many workers may start at all.
"""

import math

from simgen.dataset.format.labels import LABELS, arrays_of
from simgen.scenario.settings import Settings

_PROCESS_BYTES = 1e9
"""Python, the kernels and a scene."""
_VIEW_EVENT_BYTES, _MAX_EVENT_BYTES = 1.7e6, 130e6
"""The writer's buffers of events, for each view and for all."""
_RGB_PIXEL_BYTES = 3
_IDEAL_PIXEL_BYTES, _OTHER_PIXEL_BYTES = 20, 116
"""A pixel's state in the ideal sensor, and in the largest of the other models."""
_SPLINE_PIXEL_BYTES = 121
"""The samples that a pixel's spline runs through, and its luminance and slope at a few steps."""
_DRAWING_PIXEL_BYTES = 150
"""For each pixel of the view that a thread is drawing."""
_FLICKER_PIXEL_BYTES = 68
_EXPOSURE_PIXEL_BYTES = 36
"""Three pictures in linear light."""
_KEY_FRAMES_IN_HAND = 3
"""The world's, the stream's and the writer's."""
_DRAWN_AHEAD_S, _MAX_KEY_FRAMES_AHEAD = 0.1, 4
"""With events, our renderer draws ahead of its steps, and keeps the key frames that it passes."""


def key_frame_bytes(settings: Settings) -> int:
    """Return the size of one key frame of all views, uncompressed."""
    rig = settings.rig
    images = [LABELS[name] for name in arrays_of(settings.frames.labels) if name != "boxes"]
    pixel_bytes = _RGB_PIXEL_BYTES + sum(label.dtype.itemsize * math.prod(label.channels) for label in images)
    return rig.rows * rig.cols * rig.width * rig.height * pixel_bytes


def working_memory_bytes(settings: Settings, threads: int) -> float:
    """Return the peak of a process that streams and writes one clip, whatever the clip's length."""
    views, view_pixels = settings.rig.rows * settings.rig.cols, settings.rig.width * settings.rig.height
    total = _PROCESS_BYTES + _KEY_FRAMES_IN_HAND * key_frame_bytes(settings)
    total += min(threads, views) * view_pixels * _DRAWING_PIXEL_BYTES
    total += views * view_pixels * _EXPOSURE_PIXEL_BYTES * settings.frames.needs_linear_light
    if settings.events:
        sensor_bytes = _IDEAL_PIXEL_BYTES if settings.sensor.model in ("ideal", "carla-dvs") else _OTHER_PIXEL_BYTES
        total += views * view_pixels * (sensor_bytes + _SPLINE_PIXEL_BYTES)
        total += views * view_pixels * _FLICKER_PIXEL_BYTES * settings.weather.has_lamps
        total += min(views * _VIEW_EVENT_BYTES, _MAX_EVENT_BYTES)
        total += min(settings.frames.rate_hz * _DRAWN_AHEAD_S, _MAX_KEY_FRAMES_AHEAD) * key_frame_bytes(settings)
    return total
