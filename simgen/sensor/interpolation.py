"""Interpolate frames along optical flow, for videos that move too far from one frame to the next.

A sensor takes each pixel's brightness to move smoothly from frame to frame. That holds for about a pixel of
motion. Beyond it, edges would fade out in one place and in at another instead of passing the pixels between.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from simgen.calibration.pixels import pixel_grid
from simgen.dataset.format.layout import US_PER_S
from simgen.events import Events
from simgen.scenario.clip import Sampling
from simgen.sensor.base import Sensor
from simgen.sensor.spline_sensor import SplineSensor

_SMALLEST_SIDE_PX = 64
"""OpenCV's DIS optical flow needs room for its image pyramid, so smaller frames are padded."""
_VISIBLE_CHANGE = 4
"""The least change, in grey levels, at which a pixel's flow counts as motion. Where a pixel changes less, flow is a
guess that makes no difference to its events."""


class InterpolatingSensor(SplineSensor):
    """A ``SplineSensor`` that gets the given frames, and as many interpolated ones as ``sampling`` asks for."""

    def __init__(self, sensor: Sensor, sampling: Sampling) -> None:
        super().__init__(sensor)
        self._sampling = sampling
        self._last: tuple[np.ndarray, int] | None = None
        self.steps = 0
        """The number of steps so far. This and the next two attributes leave out the lead-in before t = 0."""
        self.steps_at_max_rate = 0
        """How many of them moved more than ``max_motion_px`` because of ``max_rate_hz``."""
        self.max_motion_px = 0.0
        """The most that the flow moved in one step."""

    def step(self, frame: np.ndarray, t_us: int, slope: np.ndarray | None = None) -> Events:
        """Like ``SplineSensor.step``, for float32 (H, W). Frames that bring their own slopes are not interpolated."""
        step = super().step
        if slope is not None:
            return step(frame, t_us, slope)
        pieces = [step(*between) for between in self._between(frame, t_us)]
        pieces.append(step(frame, t_us))
        self._last = frame.copy(), t_us
        return Events.joined(pieces)

    def _between(self, frame: np.ndarray, t_us: int) -> Iterator[tuple[np.ndarray, int]]:
        if self._last is None:
            return
        before, start_us = self._last
        if frame.shape != before.shape or not np.isfinite(frame).all() or frame.min() < 0 or t_us <= start_us:
            return  # The sensor will name the fault.
        flow, gap_us = TwoWayFlow(before, frame), t_us - start_us
        steps = self._count_steps(flow.largest_px, gap_us, is_counted=t_us > 0)
        for step in range(1, steps):
            offset_us = gap_us * step // steps
            yield flow.frame_at(offset_us / gap_us), start_us + offset_us

    def _count_steps(self, motion_px: float, gap_us: int, *, is_counted: bool) -> int:
        sampling = self._sampling
        # Frames' times are rounded, and a gap that is a microsecond too long must not get another step.
        most = max(math.ceil((gap_us - 1) * (sampling.rate_hz or sampling.max_rate_hz) / US_PER_S), 1)
        wanted = most if sampling.rate_hz else max(math.ceil(motion_px / sampling.max_motion_px), 1)
        steps = min(wanted, most)
        if is_counted:
            self.steps += steps
            self.steps_at_max_rate += steps * (wanted > most)
            self.max_motion_px = max(self.max_motion_px, motion_px / steps)
        return steps


class TwoWayFlow:
    """The optical flow both ways between two frames, each float32 (H, W), by OpenCV's dense inverse search (DIS)."""

    def __init__(self, before: np.ndarray, after: np.ndarray) -> None:
        self._frames = before, after
        self._grid = pixel_grid(*before.shape)
        white = max(float(before.max()), float(after.max()), 1e-9)
        # The root brings out the shadows, where an event camera is as sensitive as anywhere.
        first, second = (cv2.convertScaleAbs(np.sqrt(frame / white), alpha=255) for frame in self._frames)
        changed = cv2.absdiff(first, second) >= _VISIBLE_CHANGE
        if changed.any():
            self._forward, self._backward = _flow(first, second), _flow(second, first)
        else:
            self._forward = self._backward = np.zeros_like(self._grid)
        lengths_px = (np.hypot(flow[..., 0], flow[..., 1]) for flow in (self._forward, self._backward))
        self.largest_px = max(float(length_px.max(where=changed, initial=0)) for length_px in lengths_px)

    def frame_at(self, share: float) -> np.ndarray:
        """Warp both frames to the fraction ``share`` of the way, and blend them. The result is smooth in ``share``."""
        velocity = cv2.addWeighted(self._forward, 1 - share, self._backward, -share, 0)
        (early, early_unseen), (late, late_unseen) = (
            _sample(frame, cv2.scaleAdd(velocity, reach, self._grid))
            for frame, reach in zip(self._frames, (-share, 1 - share), strict=True)
        )
        # What enters or leaves the picture is in one frame only.
        np.copyto(early, late, where=early_unseen & ~late_unseen)
        np.copyto(late, early, where=late_unseen & ~early_unseen)
        return cv2.addWeighted(early, 1 - share, late, share, 0)


def _flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """float32 (H, W, 2): where each pixel of ``first`` has gone, as (x, y)."""
    height, width = first.shape
    padding = [(0, max(_SMALLEST_SIDE_PX - side, 0)) for side in first.shape]
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = search.calc(np.pad(first, padding, "edge"), np.pad(second, padding, "edge"), None)  # type: ignore[call-overload]
    return np.ascontiguousarray(flow[:height, :width])


def _sample(frame: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frame's values at ``places`` (H, W, 2), and which of those lie outside it."""
    height, width = frame.shape
    # Linear sampling would blur the frames between, which loses a tenth of the events. OpenCV's cubic sharpens
    # them, which makes the event rate swing by 5% from one true frame to the next.
    values = cv2.remap(frame, places, None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.inRange(places, (-0.5, -0.5), (width - 0.5, height - 0.5))
    return np.maximum(values, 0), inside == 0
