"""Collect one clip's scene, and keep everything in it out of the rig's way.

The rig's path is chosen first, in the empty place. Whatever would then touch the rig is refused, so that no kind of
motion, not even a user's trajectory, can enter a surface. World axes have z up, with the floor at 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from simgen.errors import SimgenError
from simgen.render.lights import Daylight, RoomLight
from simgen.render.mesh import Mesh, join
from simgen.render.pose_series import PoseSeries
from simgen.render.scene import Body, SceneDescription, ScenePoses
from simgen.scenario.clip import Clip, Motion
from simgen.scenario.motion import rig_radius_m
from simgen.seeds import stream
from simgen.worlds.motion.clearance import SLACK_M, Sweep
from simgen.worlds.motion.paths import least_size_m, path_in
from simgen.worlds.motion.space import RigPath, Space
from simgen.worlds.near.assets.selection import ClipAssets
from simgen.worlds.near.lamps import RoomLamps
from simgen.worlds.near.textures.finishes import Finishes


@dataclass(frozen=True)
class Mover:
    """One thing that moves, such as a person, as rigid parts."""

    parts: Sequence[Body]
    poses_at: Callable[[ArrayLike], np.ndarray]
    """Times in seconds (...) to each part's ``world_from_body`` (..., parts, 4, 4). It is smooth and stateless."""
    thing_of_part: Sequence[int] = ()
    """If the parts make several things, the number from 0 of each part's thing. Each becomes an instance."""


class SceneBuilder:
    """A clip's scene while it is built. Call ``place_rig`` before adding any thing, and set ``light``."""

    rig_path: RigPath
    light: Daylight

    def __init__(self, clip: Clip) -> None:
        self.clip = clip
        self.assets = ClipAssets(clip)
        self.finishes = Finishes(self.rng("finishes"), self.assets.pictures)
        self.lamps = RoomLamps(clip)
        self.room_light: RoomLight | None = None
        self._static: list[Mesh] = []
        self._structure: list[Mesh] = []
        self._movers: list[Mover] = []
        self._instances = 0
        self._motion = clip.motion or Motion("handheld")

    def rng(self, purpose: str) -> np.random.Generator:
        """Return the clip's random stream for a purpose. No other clip has the same one."""
        return stream(self.clip.seed, self.clip.map, self.clip.region, "near", purpose)

    @property
    def least_size_m(self) -> np.ndarray:
        """(3,): the smallest box in which the rig can make its motion. The ``Space`` must be no smaller."""
        return least_size_m(self.clip, self._motion)

    @property
    def clearance_m(self) -> float:
        """A surface that stays this far from the rig's centre is clear."""
        return rig_radius_m(self.clip.rig) + SLACK_M

    def place_rig(self, space: Space) -> None:
        """Choose the rig's path, ``rig_path``."""
        self.rig_path = path_in(space, self.clip, self._motion, self.rng("rig"))
        self._sweep = Sweep(self.rig_path, rig_radius_m(self.clip.rig), self.clip.duration_us / 1e6)

    def is_clear(self, mesh: Mesh) -> bool:
        """Return whether the rig always keeps its distance from a mesh in world axes."""
        return self._sweep.clears_faces(mesh.corners_m)

    def add_structure(self, mesh: Mesh) -> None:
        """Add what has no instance number and lies outside the rig's ``Space``, such as walls or a backdrop."""
        self._static.append(mesh)
        self._structure.append(mesh)

    def add(self, mesh: Mesh) -> bool:
        """Add a thing that stands still, in world axes, as a new instance. Returns False if it is in the rig's way."""
        if not self.is_clear(mesh):
            return False
        self._instances += 1
        self._static.append(_numbered(mesh, self._instances))
        return True

    def mover_is_clear(self, mover: Mover) -> bool:
        """Return whether the rig always keeps its distance from the box around each of a mover's parts."""
        mover = self._as_shown(mover)
        shown = {n: part.mesh.corners_m for n, part in enumerate(mover.parts) if part.mesh}
        boxes_m = np.reshape([(each.min(axis=(0, 1)), each.max(axis=(0, 1))) for each in shown.values()], (-1, 2, 3))
        return not self._sweep.touched_boxes(lambda t_s: mover.poses_at(t_s)[:, list(shown)], boxes_m).any()

    def add_mover(self, mover: Mover) -> bool:
        """Add what moves, as new instances. Returns False if any of it would ever be in the rig's way."""
        if not self.mover_is_clear(mover):
            return False
        mover = self._as_shown(mover)
        things = list(mover.thing_of_part) or [0] * len(mover.parts)
        parts = [
            replace(part, mesh=_numbered(part.mesh, self._instances + 1 + thing)) if part.mesh else part
            for part, thing in zip(mover.parts, things, strict=True)
        ]
        self._instances += max(things, default=0) + 1
        self._movers.append(replace(mover, parts=parts))
        return True

    def _as_shown(self, mover: Mover) -> Mover:
        """In a still clip, hold a mover at time 0."""
        if not self.clip.still:
            return mover
        poses = mover.poses_at(0.0)
        return replace(mover, poses_at=lambda t_s: np.broadcast_to(poses, (*np.shape(t_s), *poses.shape)))

    def build(self) -> SceneDescription:
        if any(self._sweep.touches(mesh.corners_m) for mesh in self._structure):
            raise SimgenError(f"the rig would enter the structure of {self.clip.name}; replace it with --redraw")
        rig_path, movers = self.rig_path, tuple(self._movers)

        def poses_at_times(times_s: np.ndarray) -> list[ScenePoses]:
            poses = [np.empty((len(times_s), 0, 4, 4)), *(mover.poses_at(times_s) for mover in movers)]
            return list(map(ScenePoses, rig_path(times_s), np.concatenate(poses, axis=1)))

        bodies = [part for mover in movers for part in mover.parts]
        static = self.lamps.lit(join(self._static)) if self.clip.lamps else join(self._static)
        poses_at = PoseSeries(poses_at_times)
        return SceneDescription(static, self.light, self.clip.rig, poses_at, bodies, room_light=self.room_light)


def _numbered(mesh: Mesh, instance: int) -> Mesh:
    return replace(mesh, instance=np.full(len(mesh), instance, np.uint32))
