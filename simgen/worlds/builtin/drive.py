"""A clip in progress: its steps and key frames."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from simgen.scenario.clip import Clip
from simgen.worlds.builtin.pacing import INSTANT_US, Pacer
from simgen.worlds.builtin.render.poses import Poses, invert
from simgen.worlds.builtin.render.renderer import Renderer
from simgen.worlds.interface import Ending, KeyFrame, Step


class BuiltinDrive:
    """The ``Drive`` of a scene whose poses are known at any time in seconds.

    ``origin_m`` (x, y) is added to the poses that it reports, and ``attributes`` go into the shard.
    """

    def __init__(
        self,
        clip: Clip,
        renderer: Renderer,
        poses_at: Callable[[float], Poses],
        origin_m: tuple[float, float] = (0, 0),
        attributes: Mapping[str, Any] | None = None,
    ) -> None:
        self.renderer, self.poses_at = renderer, poses_at
        self._clip, self._origin_m, self._attributes = clip, origin_m, attributes or {}
        self._pacer = Pacer(clip, renderer, poses_at)

    def advance(self, until_us: int, *, key_frame: bool) -> Step:
        picture = self._pacer.advance(until_us, key_frame)
        frame = None if picture.rgb is None else self._key_frame(picture.t_us, picture.poses, picture.rgb)
        return Step(picture.t_us, self._reported(picture.poses), picture.motion_px, picture.luminance, frame)

    def still(self, t_us: int) -> Step:
        poses, rgb = self.poses_at(t_us / 1e6), self.renderer.blank_rgb()
        self.renderer.draw(self.renderer.survey(poses), self._clip.domain, self.renderer.blank(), rgb)
        return Step(t_us, self._reported(poses), 0.0, None, self._key_frame(t_us, poses, rgb))

    def finish(self) -> Ending:
        return Ending(self._attributes)

    def _reported(self, poses: Poses) -> np.ndarray:
        pose = poses.world_from_rig.copy()
        pose[:2, 3] += self._origin_m
        return pose

    def _key_frame(self, t_us: int, poses: Poses, rgb: np.ndarray) -> KeyFrame:
        before, after = (self.poses_at((t_us + sign * INSTANT_US / 2) / 1e6) for sign in (-1, 1))
        change = (after.rig_from_body - before.rig_from_body)[:, :3]
        velocity = change @ invert(poses.rig_from_body) * (1e6 / INSTANT_US)
        labels = self.renderer.labels(self.renderer.survey(poses), self._clip.labels, velocity)
        return KeyFrame(rgb, np.array(self._clip.rig.views), labels)
