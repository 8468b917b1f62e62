"""Adaptive time steps: choose when a drive's steps are, and which tiles of the picture each step draws.

The fastest visible point in any view sets the step, so that it moves a little less than ``sampling.max_motion_px``.
Most of a picture moves many times slower, so it is drawn less often:

1. The whole picture is drawn some steps ahead, at the end of a *span*. That and the span's start tell how far each
   tile moves. If something fast has come into sight, the span gets more steps.
2. Within the span a tile is drawn at every step, or at every second, fourth and so on, as its motion allows. It counts
   as fast if a fast neighbour, shadow or lamp's light may cross it. Those and reflections do not shorten steps.
3. Where a lamp switches, the tiles that it may change are drawn at every step, and steps are added around the change.
4. ``TileHistory`` interpolates each tile at the steps that it skips.

A rig that is not on a road vehicle turns, so most of its picture is nearly as fast as the fastest point. Its steps are
shorter, so that most tiles still skip some, and their rows can take turns.

All views draw the same tiles at the same times. Key frames are drawn whole, and with ``sampling.rate_hz`` so is every
step. Before the clip comes the *lead-in*, a warm-up whose events are dropped. Every pixel of a new sensor is a whole
threshold from firing, so it fires too little until it has settled.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from simgen.render.light_motion import LightMotion
from simgen.render.pose_series import poses_at_times
from simgen.render.raster.tiles import TILE_PX
from simgen.render.renderer import Renderer
from simgen.render.scene import INSTANT_US, PosesAt, ScenePoses
from simgen.render.shadow_motion import shadow_motion_px
from simgen.scenario.clip import Clip
from simgen.seeds import stream
from simgen.worlds.rendered.switching import moments_between

LONGEST_STEP_US = 10_000
SPAN_US = 12_000, 26_000
"""The range of a span's length. Spans are short, since reflections and things coming into view change a picture even
where nothing in it moves. Their lengths are random, since every tile is drawn at the end of each span, and a fixed
period would show in the event rate."""
STEP_MOTION = 0.82, 0.98
"""The share of ``max_motion_px`` that the fastest point moves in a step. It is random too, for the same reason."""

# The next five values were fitted together, to keep the event rate flat and the count of events right at the least
# cost. After changing one, run scripts/benchmarks/benchmark_quality.py on a new seed.
DRAWN_STEEPENING, SKIPPING_STEEPENING = 4.3, 10.5
"""The gain on the spline's slopes (see ``sensor/spline.py``) that keeps the event rate flat between two renders of a
tile: for tiles that are rendered at every step, and for slower ones. Those need more, since they change mostly by
jumps, as an edge passes one of a pixel's coverage samples."""
SKIPPED_MOTION = 0.62
"""The share of ``max_motion_px`` that a tile which skips steps may move between two renders."""
FAST_TILE_PERCENTILE, SLOW_TILE_POWER = 90, 0.3
"""A tile that is slower than this percentile may move less, by the ratio of their speeds to this power. Slow tiles
are mostly far away and full of thin things, whose events need closer samples, and drawing them more often is cheap."""
FREE_RIG_MOTION = 0.3
"""Off a road vehicle, tiles at ``FAST_TILE_PERCENTILE`` move only this share of what the fastest point may in a step.
It is under half of ``SKIPPED_MOTION``, so that they are drawn at every second step."""
FREE_RIG_STEEPENING = 8.0, 16.0
"""What replaces ``DRAWN_STEEPENING`` and ``SKIPPING_STEEPENING`` there. It was fitted on the near world."""
SPILL_PX = 4.0
"""Anything that moves further than this in a span may cross a neighbouring tile's corner without being seen in it at
either end of the span."""

LEAD_IN_US = 1_024_000
"""The sensors start this long before the clip. Pixels near the vanishing point take about that long to settle."""
LEAD_IN_RATIO = 8
"""Each render of the lead-in is this many times nearer to t = 0 than the last."""
FULL_RATE_LEAD_IN_US = 2_000
"""From this long before the clip, steps are chosen as within it."""
_LEAD_IN_EVENTS_PER_STEP = 5e6
"""The most events of one view in a lead-in step, if all log levels change by 1. A sensor refuses ten times this."""


@dataclass
class PlannedStep:
    t_us: int
    poses: ScenePoses
    motion_px: float
    """How far the fastest point has moved since the step before, at the highest speed at either end of the span."""
    tiles: np.ndarray
    """bool (rows, columns): the tiles to draw."""
    px_per_us: np.ndarray
    """The speed of the fastest point in each tile, at the span's end."""
    steepening: np.ndarray
    """For each tile, the steepening of the spline's slope at this step."""
    luminance: Any = None
    """The picture, if this step ends a span and so is drawn already: float32 (rows, cols, H, W), on the device."""
    rgb: np.ndarray | None = None
    flicker: Any = None
    """The depth of flicker in ``luminance``, if anything in the scene flickers."""


class StepPlanner:
    """Plans a clip span by span. ``take_buffer`` returns an array for luminance."""

    def __init__(self, clip: Clip, renderer: Renderer, poses_at: PosesAt, take_buffer: Callable[[], Any]) -> None:
        self._clip, self._renderer, self._poses_at, self._take_buffer = clip, renderer, poses_at, take_buffer
        self._limit_px = clip.sampling.max_motion_px
        self._shortest_us = math.ceil(1e6 / clip.sampling.max_rate_hz)
        self._rng = stream(clip.seed, clip.map, clip.region, "tiles")
        self._lights = LightMotion(renderer.buffers)
        self._expected_poses: tuple[list[int], list[ScenePoses]] = [], []
        self._is_free = clip.motion is not None
        self._steepening = FREE_RIG_STEEPENING if self._is_free else (DRAWN_STEEPENING, SKIPPING_STEEPENING)

    def plan_span(self, first: PlannedStep | None, until_us: int, with_rgb: bool) -> list[PlannedStep]:
        """Return the steps of the span after ``first``. They end at ``until_us`` at the latest.

        If ``first`` is None, this is the lead-in's first step alone. With ``with_rgb``, a step that lands on
        ``until_us`` also gets its RGB picture.
        """
        if first is None:
            return [self._draw_whole(None, -LEAD_IN_US, False)[0]]
        if first.t_us < -FULL_RATE_LEAD_IN_US:
            return self._lead_in_span(first)
        px_per_us = first.px_per_us
        while True:
            step_px = self._limit_px * self._rng.uniform(*STEP_MOTION)
            t_us, steps = self._choose_span(first.t_us, until_us, self._pace(px_per_us) / step_px)
            last, tiles_px = self._draw_whole(first, t_us, with_rgb and t_us == until_us, steps)
            if self._clip.sampling.rate_hz:
                return [last]
            span_us, left_us, needed = t_us - first.t_us, until_us - first.t_us, last.motion_px / self._limit_px
            if needed > steps:
                steps = math.ceil(min(last.motion_px / step_px, self._most_steps(span_us)))
            # Accept the span if it has enough steps, or if they are already as short as ``max_rate_hz`` allows over the
            # time that is left. Otherwise, a shorter span can still have shorter steps.
            if needed <= steps or span_us // steps <= math.ceil(left_us / self._most_steps(left_us)):
                tiles = self._choose_tiles(first, last, tiles_px, steps)
                return self._follow_switches(first, self._steps(first, last, tiles))
            # Something is faster than expected, so try again with a shorter span.
            px_per_us = np.maximum(px_per_us * 1.1, tiles_px / span_us)

    def _lead_in_span(self, first: PlannedStep) -> list[PlannedStep]:
        """A span of the lead-in, with only its end drawn.

        A pixel keeps little of its distant past but the level of its last event, so a few such spans settle it.
        """
        last, _ = self._draw_whole(first, min(round(first.t_us / LEAD_IN_RATIO), -FULL_RATE_LEAD_IN_US), False)
        clip = self._clip
        # The span is split into interpolated steps, so that no step has more events than a sensor accepts.
        events = clip.rig.width * clip.rig.height / min(clip.threshold_pos, clip.threshold_neg)
        return self._steps(
            first, last, np.zeros((math.ceil(events / _LEAD_IN_EVENTS_PER_STEP) - 1, *last.tiles.shape), bool)
        )

    def _pace(self, px_per_us: np.ndarray) -> float:
        """The speed that sets the length of steps, from the speeds of all tiles."""
        most_tiles = _of_fast_tiles(px_per_us) / FREE_RIG_MOTION if self._is_free else 0
        return float(max(px_per_us.max(), most_tiles))

    def _most_steps(self, span_us: int) -> int:
        return max(span_us // self._shortest_us, 1)

    def _choose_span(self, now_us: int, until_us: int, steps_per_us: float) -> tuple[int, int]:
        """The next span's end, and its number of steps if the fastest point keeps its speed."""
        if rate_hz := self._clip.sampling.rate_hz:
            tick = math.floor((now_us + 0.5) * rate_hz / 1e6) + 1
            return min(max(round(tick * 1e6 / rate_hz), now_us + 1), until_us), 1
        # Divide all the time up to ``until_us`` into equal steps, so that the last one is not tiny.
        left_us = until_us - now_us
        steps_left = math.ceil(min(max(left_us * steps_per_us, left_us / LONGEST_STEP_US), self._most_steps(left_us)))
        steps = min(max(int(self._rng.integers(*SPAN_US)) * steps_left // left_us, 1), steps_left)
        return now_us + left_us * steps // steps_left, steps

    def _draw_whole(
        self, first: PlannedStep | None, t_us: int, with_rgb: bool, steps: int = 1
    ) -> tuple[PlannedStep, np.ndarray]:
        """Draw the end of a span. Returns its step, and how many pixels each tile moves within the span."""
        renderer, luminance = self._renderer, self._take_buffer()
        # A span mostly keeps the number of ``steps`` that was expected, so one call gives all its poses.
        inner_us = _step_times_us(first.t_us, t_us, steps)[1:-1] if first else []
        *inner, poses, later = poses_at_times(self._poses_at, [*inner_us, t_us, t_us + INSTANT_US])
        self._expected_poses = inner_us, inner
        rgb = renderer.empty_rgb() if with_rgb else None
        flicker = self._take_buffer() if renderer.flickers else None
        motion_to = first.poses if first else poses, later
        tiles_px, onwards_px = renderer.draw(
            poses, self._clip.domain, luminance, rgb, flicker=flicker, motion_to=motion_to
        )
        px_per_us = onwards_px / INSTANT_US
        if first and not self._clip.sampling.rate_hz:
            # What leaves the picture within the span was seen only at its start.
            tiles_px = np.maximum(tiles_px, np.maximum(first.px_per_us, px_per_us) * (t_us - first.t_us))
        everything, usual = np.ones(tiles_px.shape, bool), np.full(tiles_px.shape, self._steepening[0])
        pictures = luminance, rgb, flicker
        return PlannedStep(t_us, poses, float(tiles_px.max()), everything, px_per_us, usual, *pictures), tiles_px

    def _choose_tiles(self, first: PlannedStep, last: PlannedStep, tiles_px: np.ndarray, steps: int) -> np.ndarray:
        """bool (steps - 1, rows, columns): the tiles to draw at each step before the span's last."""
        if first.poses.present != last.poses.present:
            # What a script spawns would otherwise fade in before its time.
            return np.ones((steps - 1, *tiles_px.shape), bool)
        renderer, most_px = self._renderer, SKIPPED_MOTION * self._limit_px
        shadows_px = renderer.by_tile(partial(shadow_motion_px, renderer.buffers), first.poses, last.poses, most_px)
        if len(renderer.buffers.spotlights):
            lights_px = renderer.by_tile(self._lights.motion_px, first.poses, last.poses, most_px)
            shadows_px = np.maximum(shadows_px, lights_px)
        fast_px = max(_of_fast_tiles(tiles_px), 1e-6)
        tiles_px = np.maximum(np.maximum(_dilate_motion(tiles_px), shadows_px), 1e-6)
        allowed_px = most_px * np.minimum(tiles_px / fast_px, 1) ** SLOW_TILE_POWER
        # A tile's stride is the number of steps from one of its drawings to the next. A stride of 0 means that it is
        # drawn only at the span's end.
        skips = np.clip(allowed_px / tiles_px * steps, 1, steps)
        # Each distinct stride costs a pass of the renderer, so only powers of two are used.
        strides = np.where(skips < steps, 2 ** np.log2(skips).astype(int), 0)
        # Odd and even rows of tiles are half a stride apart, so that the ripples in their event rates cancel.
        is_late = (np.arange(len(tiles_px))[:, None] + self._rng.integers(2)) % 2
        numbers = np.arange(1, steps)[:, None, None] + is_late * (strides // 2)
        return (strides > 0) & (numbers % np.maximum(strides, 1) == 0)

    def _steps(self, first: PlannedStep, last: PlannedStep, tiles: np.ndarray) -> list[PlannedStep]:
        """Equal steps: one for each row of ``tiles``, and then ``last``."""
        span_us, count = last.t_us - first.t_us, len(tiles) + 1
        times_us = _step_times_us(first.t_us, last.t_us, count)
        motions_px = [last.motion_px * (to_us - from_us) / span_us for from_us, to_us in pairwise(times_us)]
        steepening = np.where(tiles.all(axis=0), *self._steepening)
        inner_us, (expected_us, expected) = times_us[1:-1], self._expected_poses
        poses = expected if inner_us == expected_us else poses_at_times(self._poses_at, inner_us)
        between = [
            PlannedStep(*fields, last.px_per_us, steepening)
            for fields in zip(inner_us, poses, motions_px, tiles, strict=False)
        ]
        return [*between, replace(last, motion_px=motions_px[-1], steepening=steepening)]

    def _follow_switches(self, first: PlannedStep, steps: list[PlannedStep]) -> list[PlannedStep]:
        """Return a span's steps with the drawings, and any further steps, that the switches in sight need."""
        levels = np.array([step.poses.switches for step in (first, *steps)])
        by_switch = {
            switch: tiles
            for switch in np.flatnonzero(np.ptp(levels, axis=0))
            if (
                tiles := self._renderer.by_tile(self._lights.switched_tiles, first.poses, steps[-1].poses, switch) > 0
            ).any()
        }
        followed = []
        for (before, step), changes in zip(pairwise([first, *steps]), np.diff(levels, axis=0), strict=True):
            if watched := [switch for switch in by_switch if changes[switch]]:
                tiles = np.any([by_switch[switch] for switch in watched], axis=0)
                ends = (before.t_us, before.poses), (step.t_us, step.poses)
                px_per_us, t_before_us = step.motion_px / (step.t_us - before.t_us), before.t_us
                for t_us, poses in moments_between(*ends, np.array(watched), self._poses_at, self._shortest_us):
                    motion_px, t_before_us = px_per_us * (t_us - t_before_us), t_us
                    followed.append(PlannedStep(t_us, poses, motion_px, tiles, step.px_per_us, step.steepening))
                step.motion_px, step.tiles = px_per_us * (step.t_us - t_before_us), step.tiles | tiles
                if before is not first:
                    before.tiles = before.tiles | tiles
            followed.append(step)
        return followed


def _step_times_us(from_us: int, to_us: int, steps: int) -> list[int]:
    return [from_us + (to_us - from_us) * step // steps for step in range(steps + 1)]


def _of_fast_tiles(values: np.ndarray) -> np.floating:
    """The ``FAST_TILE_PERCENTILE`` of the tiles' values. ``np.percentile`` takes ten times as long."""
    ordered, place = np.sort(values, axis=None), (values.size - 1) * FAST_TILE_PERCENTILE / 100
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place % 1)


def _dilate_motion(tiles_px: np.ndarray) -> np.ndarray:
    """Give each tile the largest motion of all the tiles whose contents may pass through it."""
    reached_px = tiles_px
    for reach in range(int(min(tiles_px.max() / TILE_PX, max(tiles_px.shape))) + 1):
        # A tile that is up to ``reach`` tiles away gets the whole motion, if that reaches it. One in the next ring gets
        # only the distance that is left, less ``SPILL_PX``.
        beyond_px = tiles_px - reach * TILE_PX
        crossed_px = cv2.dilate(tiles_px * (beyond_px >= 0), np.ones((2 * reach + 1,) * 2, np.uint8))
        entered_px = cv2.dilate(beyond_px - SPILL_PX, np.ones((2 * reach + 3,) * 2, np.uint8))
        reached_px = np.maximum.reduce([reached_px, crossed_px, entered_px])
    return reached_px
