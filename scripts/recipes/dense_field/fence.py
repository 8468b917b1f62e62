"""The near world with a fence of sticks just before the cameras. Without it, a clip shows what the fence hides."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from simgen.render.materials import Material
from simgen.render.renderer import make_renderer
from simgen.render.scene import Body, SceneDescription, ScenePoses
from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.seeds import stream
from simgen.semantics import Semantic
from simgen.worlds.interface import Device, Drive, MapInfo
from simgen.worlds.modelling.solids import SolidBuilder
from simgen.worlds.near.scene import describe_scene
from simgen.worlds.near.world import NearWorld
from simgen.worlds.rendered.drive import RenderedDrive

FENCE_M = 0.75
_STICKS = 22
_RADIUS_M = 0.014
_HALF_SIDE_M = 0.7


class FencedWorld(NearWorld):
    revision = 1000 + NearWorld.revision  # So that `simgen label` does not replay these clips without their fence.

    @contextmanager
    def open(
        self, map_info: MapInfo, clip: Clip, *, threads: int = 1, script: Script | None = None, device: Device = "cpu"
    ) -> Iterator[Drive]:
        scene = _with_fence(describe_scene(clip), stream(clip.seed, clip.map, clip.region, "fence"))
        with closing(RenderedDrive(clip, make_renderer(scene, device, threads), scene.poses_at)) as drive:
            yield drive


def _with_fence(scene: SceneDescription, rng: np.random.Generator) -> SceneDescription:
    """Add the fence as a body that stands still and has no shadow, so that the rest of the scene keeps its light."""
    sticks, wood = SolidBuilder(), Material(Semantic.FENCE, (0.25, 0.17, 0.1))
    for stick in range(_STICKS):
        # Uneven gaps and slopes keep the fence from matching itself at a wrong disparity.
        middle = _HALF_SIDE_M * (2 * (stick // 2 + rng.random()) / (_STICKS // 2) - 1)
        ends = np.array([[middle + side * rng.uniform(-0.3, 0.3), side * _HALF_SIDE_M] for side in (-1, 1)])
        sticks.rod(np.c_[ends[:, ::-1] if stick % 2 else ends, [FENCE_M] * 2], _RADIUS_M, wood, sides=6)
    world_from_fence = scene.poses_at(0.0).world_from_rig

    def poses_at(t_s: float) -> ScenePoses:
        poses = scene.poses_at(t_s)
        return replace(poses, world_from_body=np.concatenate([poses.world_from_body, [world_from_fence]]))

    return replace(scene, bodies=[*scene.bodies, Body(sticks.build())], poses_at=poses_at)
