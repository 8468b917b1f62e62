"""Chooses a drive's steps, and which tiles of the picture each must draw.

The fastest point sets the step, but most of a picture moves many times slower. So the whole picture is drawn a span
ahead, which tells how far each tile moves. The span is then halved until its parts are steps. At each cut, tiles that
move too far between its two neighbours are drawn, and the others are mixed from those neighbours.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import grey_dilation

from simgen.scenario.clip import Clip
from simgen.worlds.builtin.render.poses import Poses
from simgen.worlds.builtin.render.renderer import Renderer
from simgen.worlds.builtin.render.shadow_motion import shadow_motion_px
from simgen.worlds.builtin.render.tiles import TILE_PX

LONGEST_STEP_US = 10_000
LONGEST_SPAN_US = 20_000
"""Reflections and things coming into view change a picture even where nothing in it moves."""
INSTANT_US = 100
"""Speeds are measured over this time."""
MOTION_MARGIN = 0.9
"""Aim this far below the limit, so that few steps have to be cut again. It also makes up for the events of fine
texture that mixing loses."""
MIXED_MOTION = 0.4
"""The share of the limit that a tile may move between two drawings that are mixed. More fails the quality check."""
SPILL_PX = 4.0
"""What moves further than this may cross the corner of a neighbouring tile, and be seen there at neither end."""
_NEIGHBOURS = 1 - np.pad([[1.0]], 1)


@dataclass(frozen=True)
class Picture:
    """Every view at one time, and the motion since the picture before it."""

    t_us: int
    poses: Poses
    luminance: Any
    """float32 (rows, cols, H, W), on the renderer's device."""
    rgb: np.ndarray | None
    motion_px: float
    """As measured at one of the two pictures, or in mixed tiles as estimated."""
    tiles_px: np.ndarray
    """By tile, the most that any drawing so far suggests."""
    shadows_px: np.ndarray | None = None
    """By tile, once a cut has needed it. Shadows make tiles be drawn, but do not shorten steps."""
    steps: int = 1
    """How many are planned since the picture before."""


def _spread(tiles_px: np.ndarray, share: float) -> np.ndarray:
    """Carry each tile's motion to the tiles that its points may reach in ``share`` of the time."""
    for _ in range(int(min(tiles_px.max() * share / TILE_PX, max(tiles_px.shape)))):
        tiles_px = grey_dilation(tiles_px, structure=-TILE_PX / share * _NEIGHBOURS, mode="nearest")
    return grey_dilation(tiles_px, structure=-SPILL_PX * _NEIGHBOURS, mode="nearest")


class Pacer:
    """Makes the pictures of a clip in order. A picture's luminance is reused once the next has been asked for."""

    def __init__(self, clip: Clip, renderer: Renderer, poses_at: Callable[[float], Poses]) -> None:
        self._clip, self._renderer, self._poses_at = clip, renderer, poses_at
        self._limit_px = clip.sampling.max_motion_px
        self._shortest_us = math.ceil(1e6 / clip.sampling.max_rate_hz)
        self._now: Picture | None = None
        self._ahead: list[Picture] = []
        """Drawn but not yet reached, the latest first."""
        self._aim: tuple[int, bool] | None = None
        self._px_per_us = np.zeros(())
        """By tile, how fast things go where the next span starts."""
        self._spare: list[Any] = []

    def advance(self, until_us: int, key_frame: bool) -> Picture:
        """The next step's picture, or at first the one at t = 0. A ``key_frame`` at ``until_us`` has RGB."""
        now = self._now
        if now is None:
            self._now = self._draw_whole(None, 0, key_frame and until_us == 0)
            return self._now
        if until_us <= now.t_us:
            raise ValueError(f"cannot advance from {now.t_us} us to {until_us} us")
        if self._ahead and self._aim != (until_us, key_frame):
            self._drop_span(now)
        self._aim = until_us, key_frame
        while self._must_end_sooner(now, self._next(now, until_us, key_frame), until_us):
            self._drop_span(now)
        self._spare.append(now.luminance)
        self._now = self._ahead.pop()
        return self._now

    def _next(self, now: Picture, until_us: int, key_frame: bool) -> Picture:
        """Draw and cut until the nearest picture ahead is one step away."""
        if not self._ahead:
            t_us, steps = self._plan_span(now.t_us, until_us)
            self._ahead = [replace(self._draw_whole(now, t_us, key_frame and t_us == until_us), steps=steps)]
        while (steps := self._steps_between(now, self._ahead[-1])) > 1:
            self._ahead += reversed(self._cut(now, self._ahead.pop(), steps))
        return self._ahead[-1]

    def _must_end_sooner(self, now: Picture, picture: Picture, until_us: int) -> bool:
        """A step that moves too far may be too short to halve, and yet longer than the highest rate demands."""
        if self._clip.sampling.rate_hz or picture.tiles_px.max() <= self._limit_px:
            return False
        left_us = until_us - now.t_us
        return picture.t_us - now.t_us > math.ceil(left_us / self._most_steps(left_us))

    def _drop_span(self, now: Picture) -> None:
        nearest = self._ahead[-1]
        self._px_per_us = nearest.tiles_px / (nearest.t_us - now.t_us)
        self._spare += [picture.luminance for picture in self._ahead]
        self._ahead = []

    def _most_steps(self, span_us: int) -> int:
        return max(span_us // self._shortest_us, 1)

    def _plan_span(self, now_us: int, until_us: int) -> tuple[int, int]:
        """Its end, and its number of steps if speeds stay as they are."""
        if rate_hz := self._clip.sampling.rate_hz:
            tick = math.floor((now_us + 0.5) * rate_hz / 1e6) + 1
            return min(max(round(tick * 1e6 / rate_hz), now_us + 1), until_us), 1
        # Equal steps up to ``until_us`` leave no sliver at the end.
        left_us = until_us - now_us
        needed = left_us * float(self._px_per_us.max()) / self._limit_px
        steps_left = math.ceil(min(max(needed / MOTION_MARGIN, left_us / LONGEST_STEP_US), self._most_steps(left_us)))
        steps = min(max(LONGEST_SPAN_US * steps_left // left_us, 1), steps_left)
        return now_us + left_us * steps // steps_left, steps

    def _steps_between(self, first: Picture, last: Picture) -> int:
        if self._clip.sampling.rate_hz:
            return 1
        most, needed = self._most_steps(last.t_us - first.t_us), float(last.tiles_px.max()) / self._limit_px
        return min(last.steps, most) if needed <= last.steps else math.ceil(min(needed / MOTION_MARGIN, most))

    def _blank(self) -> Any:
        return self._spare.pop() if self._spare else self._renderer.blank()

    def _draw_whole(self, first: Picture | None, t_us: int, with_rgb: bool) -> Picture:
        renderer, luminance = self._renderer, self._blank()
        poses, later = self._poses_at(t_us / 1e6), self._poses_at((t_us + INSTANT_US) / 1e6)
        earlier, span_us = (first.poses, t_us - first.t_us) if first else (poses, 0)
        rgb = renderer.blank_rgb() if with_rgb else None
        since_px, onwards_px = renderer.draw(renderer.survey(poses, earlier, later), self._clip.domain, luminance, rgb)
        # What leaves the picture within the span was seen only at its start.
        first_px_per_us, self._px_per_us = self._px_per_us, onwards_px / INSTANT_US
        tiles_px = np.maximum(since_px, np.maximum(first_px_per_us, self._px_per_us) * span_us)
        return Picture(t_us, poses, luminance, rgb, float(since_px.max()) if first else 0.0, tiles_px)

    def _cut(self, first: Picture, last: Picture, steps: int) -> tuple[Picture, Picture]:
        """The picture near the middle, and ``last`` as it follows that."""
        renderer, span_us, early_steps = self._renderer, last.t_us - first.t_us, steps // 2
        t_us = first.t_us + span_us * early_steps // steps
        share, poses, luminance = (t_us - first.t_us) / span_us, self._poses_at(t_us / 1e6), self._blank()
        mixed_px, shadows_px = MIXED_MOTION * self._limit_px, last.shadows_px
        if shadows_px is None:
            shadows_px = shadow_motion_px(renderer.scene, renderer.rig, first.poses, last.poses, mixed_px)
        drawn = np.maximum(_spread(last.tiles_px, max(share, 1 - share)), shadows_px) > mixed_px
        # Mixing would fade in what a script spawns, before its time.
        drawn |= first.poses.present != last.poses.present
        renderer.blend(first.luminance, last.luminance, share, luminance)
        moment = renderer.survey(poses, first.poses, last.poses)
        since_px, onwards_px = renderer.draw(moment, self._clip.domain, luminance, tiles=drawn)

        def part(picture: Picture, share: float, measured_px: np.ndarray, steps: int) -> Picture:
            return replace(
                picture,
                motion_px=float(np.where(drawn, measured_px, last.tiles_px * share).max()),
                tiles_px=np.maximum(measured_px, last.tiles_px * share),
                shadows_px=shadows_px * share,
                steps=steps,
            )

        middle = replace(last, t_us=t_us, poses=poses, luminance=luminance, rgb=None)
        return part(middle, share, since_px, early_steps), part(last, 1 - share, onwards_px, steps - early_steps)
