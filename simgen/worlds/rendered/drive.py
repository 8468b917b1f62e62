"""A clip in progress, for any world that the renderer draws: its steps and key frames.

A tile's luminance at a step lies on a spline through the times before and after at which the tile was drawn. So drawing
runs a little ahead of the steps that ``advance`` returns. It prepares a batch of steps at once.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from simgen.dataset.format.layout import View
from simgen.render.labels.labeller import Labeller
from simgen.render.renderer import Drawing, Renderer
from simgen.render.scene import PosesAt, ScenePoses
from simgen.render.tile_history import CAPACITY, SUPPORT
from simgen.scenario.clip import Clip
from simgen.scenario.plan import neighbouring_times_us
from simgen.worlds.interface import Ending, KeyFrame, PoseAt, Step, Stop
from simgen.worlds.rendered.time_steps import PlannedStep, StepPlanner

_LONGEST_BATCH_US = 50_000
"""Steps that are prepared together lie within this time, since the traffic keeps only its recent past."""


class RenderedDrive:
    """The ``Drive`` of a scene description: pass its renderer and its ``poses_at``.

    ``origin_m`` (x, y) is added to the poses that it reports, so that a map far from the origin can be drawn near it,
    where float32 is fine enough. ``attributes`` go into the shard. If ``poses_at`` cannot go far back in time, give
    ``make_rig_path``, which does the work of ``rig_path``.
    """

    def __init__(
        self,
        clip: Clip,
        renderer: Renderer,
        poses_at: PosesAt,
        origin_m: tuple[float, float] = (0, 0),
        attributes: Mapping[str, Any] | None = None,
        make_rig_path: Callable[[], PoseAt] | None = None,
    ) -> None:
        self.renderer, self.poses_at = renderer, poses_at
        self._clip, self._origin_m, self._attributes = clip, origin_m, attributes or {}
        self._make_rig_path = make_rig_path
        self._planner = StepPlanner(clip, renderer, poses_at, self._take_buffer)
        self._labeller = Labeller(renderer, poses_at)
        self._spare_buffers: list[Any] = []
        self._now: PlannedStep | None = None
        self._planned: deque[PlannedStep] = deque()
        """The steps after ``_now``. Each keeps the tiles that are still to be drawn."""
        self._prepared = 0
        """How many of those have all the drawings that they need."""
        self._key_frames: dict[int, KeyFrame] = {}
        self._stops: deque[Stop] = deque()
        """The stops that have been taken from ``_later_stops``, but not yet reached."""
        self._later_stops: Iterator[Stop] = iter(())

    def expect(self, stops: Iterable[Stop]) -> None:
        self._later_stops = iter(stops)

    def advance(self, until_us: int, *, key_frame: bool) -> Step:
        if self._now is None:
            self._history = self.renderer.tile_history()
        elif until_us <= self._now.t_us:
            raise ValueError(f"cannot advance from {self._now.t_us} us to {until_us} us")
        if self._stop_after(self._now) != (until_us, key_frame):
            self._start_over(Stop(until_us, key_frame))
        self._prepared = (self._prepared or self._prepare()) - 1
        self._now = now = self._planned.popleft()
        if now.t_us == until_us:
            self._stops.popleft()
        luminance, slope, flicker = self._history.interpolate(now.t_us)
        frame = self._key_frames.pop(now.t_us, None)
        return Step(
            now.t_us,
            self._reported_pose(now.poses),
            now.motion_px,
            luminance,
            frame,
            slope=slope,
            white_cd_m2=self.renderer.white_cd_m2,
            flicker=flicker,
        )

    def still(self, t_us: int) -> Step:
        poses, rgb = self.poses_at(t_us / 1e6), self.renderer.empty_rgb()
        self.renderer.draw(poses, self._clip.domain, self.renderer.empty_luminance(), rgb)
        frame = self._key_frame(t_us, rgb)
        return Step(t_us, self._reported_pose(poses), 0.0, None, frame, white_cd_m2=self.renderer.white_cd_m2)

    def labels_at(self, t_us: int, names: Sequence[str], views: Sequence[View]) -> dict[str, np.ndarray]:
        """Return labels as in ``KeyFrame.labels``, without a step. Times may go back by half a second."""
        clip, rate_hz = self._clip, self._clip.label_rate_hz
        neighbours_us = neighbouring_times_us(t_us, clip.duration_us, rate_hz) if rate_hz else (None, None)
        return self._labeller.labels(t_us, names, [u * clip.rig.cols + v for u, v in views], neighbours_us)

    def pose_at(self, t_us: float) -> np.ndarray:
        return self._reported_pose(self.poses_at(t_us / 1e6))

    def rig_path(self) -> PoseAt:
        return self._make_rig_path() if self._make_rig_path else lambda t_s: self.poses_at(t_s).world_from_rig

    def light_at(self, t_us: int, wave: float = 0.0) -> np.ndarray:
        return self.renderer.light(self.poses_at(t_us / 1e6), wave)

    def motion_px(self, from_us: int, to_us: int) -> float:
        first, middle, last = (self.poses_at(t_us / 1e6) for t_us in (from_us, (from_us + to_us) / 2, to_us))
        self._spare_buffers.append(scratch := self._take_buffer())
        return 2 * float(self.renderer.draw(middle, self._clip.domain, scratch, motion_to=(first, last)).max())

    def finish(self) -> Ending:
        return Ending(self._attributes)

    def close(self) -> None:
        self.renderer.close()

    def _take_buffer(self) -> Any:
        """An array for luminance. They are reused, since allocating one is slow on a GPU."""
        return self._spare_buffers.pop() if self._spare_buffers else self.renderer.empty_luminance()

    def _stop_after(self, step: PlannedStep | None) -> Stop | None:
        """The first expected stop after ``step``, or None if no more are known."""
        for stop in self._stops:
            if step is None or stop.t_us > step.t_us:
                return stop
        if later := next(self._later_stops, None):
            self._stops.append(later)
        return later

    def _start_over(self, stop: Stop) -> None:
        """Throw away what was planned and drawn ahead, because the next stop is not the expected one."""
        self._stops, self._later_stops = deque([stop]), iter(())
        self._planned.clear()
        self._prepared = 0
        self._key_frames.clear()
        if self._now:
            self._history.forget_after(self._now.t_us)

    def _plan_more(self) -> bool:
        """Plan another span, unless the last stop that is known has been planned."""
        last = self._planned[-1] if self._planned else self._now
        if not (stop := self._stop_after(last)):
            return False
        self._planned += self._planner.plan_span(last, *stop)
        end = self._planned[-1]
        if end.rgb is not None:
            self._key_frames[end.t_us] = self._key_frame(end.t_us, end.rgb)
        return True

    def _prepare(self) -> int:
        """Draw what the next steps need, and return how many steps that is."""
        planned, most = self._planned, self._history.steps_at_once
        if not planned:
            self._plan_more()
        end_us = planned[0].t_us + _LONGEST_BATCH_US
        while len(planned) < most and planned[-1].t_us < end_us and self._plan_more():
            pass
        times_us = [step.t_us for step in islice(planned, most) if step.t_us <= end_us]
        drawings = self._take_drawings(len(times_us) - 1)
        self.renderer.draw_into(self._history, drawings, self._clip.domain)
        self._history.expect(times_us)
        for step in planned:
            if step.luminance is not None and not step.tiles.any():
                self._spare_buffers += [each for each in (step.luminance, step.flicker) if each is not None]
                step.luminance = step.flicker = None
        return len(times_us)

    def _take_drawings(self, last: int) -> list[Drawing]:
        """Take tiles from the planned steps, until each has enough drawings after step ``last`` for its spline."""
        planned, after = self._planned, last + 1
        short = SUPPORT - self._history.count_after(planned[last].t_us)
        left = np.array([step.tiles for step in planned])
        while (left[after:].sum(axis=0) < short).any() and self._plan_more():
            left = np.concatenate([left, [step.tiles for step in islice(planned, len(left), None)]])
        # A later step gives only the tiles that are short of drawings, so that no tile's history overflows.
        taken = left.copy()
        taken[after:] &= left[after:].cumsum(axis=0, dtype=np.int16) <= short
        needed = np.flatnonzero(taken.any(axis=(1, 2)))
        # The next few steps give all their tiles at once, which is quicker.
        whole = min(needed.max(initial=-1) + 1, after + CAPACITY - SUPPORT)
        taken[:whole] = left[:whole]
        left &= ~taken
        drawings = []
        for index in np.flatnonzero(taken.any(axis=(1, 2))).tolist():
            step = planned[index]
            drawings.append(Drawing(step.t_us, step.poses, taken[index], step.steepening, step.luminance, step.flicker))
            step.tiles = left[index]
        return drawings

    def _reported_pose(self, poses: ScenePoses) -> np.ndarray:
        pose = poses.world_from_rig.copy()
        pose[:2, 3] += self._origin_m
        return pose

    def _key_frame(self, t_us: int, rgb: np.ndarray) -> KeyFrame:
        return KeyFrame(
            rgb, np.array(self._clip.rig.views), self.labels_at(t_us, self._clip.labels, self._clip.rig.views)
        )
