"""The scene description: all that a world tells the renderer. World axes are right-handed, in metres, with z up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from simgen.render.lights import Daylight, RoomLight
from simgen.render.mesh import Mesh, cross, unit
from simgen.render.spotlights import Spotlight, Tunnel
from simgen.rig import Rig

INSTANT_US = 100
"""Velocities are finite differences of the poses over this time."""


@dataclass(frozen=True)
class ShadowBox:
    """A box between two corners, in a body's axes, whose shadow stands for part of the body's."""

    low_m: tuple[float, float, float]
    high_m: tuple[float, float, float]
    hides_sky: bool = False
    """Whether it also darkens the ground right under it (ambient occlusion). In a room, only such boxes count."""


@dataclass(frozen=True)
class Body:
    """A rigid thing that moves.

    Shadow maps are drawn only once, so a body's shadow is that of its ``shadow_boxes``. Outdoors it falls on
    ``Surface.GROUND``, and is placed at the height of the body's origin, which must therefore lie on the ground. In a
    room the origin may be anywhere, and the boxes softly darken all that stands still near them.
    """

    mesh: Mesh | None
    """None for a body that shows only its shadow, such as the one that carries the cameras."""
    shadow_boxes: Sequence[ShadowBox] = ()


@dataclass(frozen=True)
class ShadowRegion:
    """Where shadows are computed, between two corners, and how sharp they are. They fade near the region's sides."""

    low_m: ArrayLike
    high_m: ArrayLike
    texel_m: float
    """The side of a texel of the sun's shadow map. All shadows' softness and bias grow in proportion to it."""

    @classmethod
    def around(cls, mesh: Mesh) -> "ShadowRegion":
        """A region that holds a mesh, with about a thousand texels across it."""
        low_m, high_m = mesh.corners_m.min(axis=(0, 1)), mesh.corners_m.max(axis=(0, 1))
        size_m = float((high_m - low_m).max())
        return cls(low_m - size_m / 8, high_m + size_m / 8, size_m / 1024)


@dataclass(frozen=True)
class ScenePoses:
    """Where the cameras and the moving bodies are at one time."""

    world_from_rig: np.ndarray
    """float64 (4, 4), from the array's centre in OpenCV's camera axes: x right, y down, z forward."""
    world_from_body: np.ndarray = field(default_factory=lambda: np.empty((0, 4, 4)))
    """float64 (B, 4, 4): a rigid transform for each of the scene's ``bodies``."""
    present: int | None = None
    """If given, only the first ``present`` bodies are drawn. The others have not been spawned yet."""
    switches: np.ndarray = field(default_factory=lambda: np.empty(0))
    """(S,): the level, from 0 to 1, of each switch that spotlights and emissions name. Levels may jump or ramp."""

    @cached_property
    def world_from_all(self) -> np.ndarray:
        """(1 + B, 4, 4). Inside the renderer the static mesh is body 0, and the scene's bodies count from 1."""
        return np.concatenate([np.eye(4)[None], self.world_from_body])

    @cached_property
    def rig_from_all(self) -> np.ndarray:
        """(1 + B, 4, 4), numbered as ``world_from_all``."""
        return invert(self.world_from_rig) @ self.world_from_all


PosesAt = Callable[[float], ScenePoses]
"""The poses at a time in seconds. Calls come in any order, with times from about a second before the clip."""


@dataclass(frozen=True)
class SceneDescription:
    """Meshes with their materials, light, cameras, and how cameras and bodies move.

    Cameras see nothing that is nearer than 5 cm, and have no far limit.
    """

    static_mesh: Mesh
    """Everything that stands still, in world axes."""
    light: Daylight
    rig: Rig
    poses_at: PosesAt
    bodies: Sequence[Body] = ()
    shadow_region: ShadowRegion | None = None
    """By default it holds all the meshes. A scene far larger than what the cameras come near should give its own."""
    room_light: RoomLight | None = None
    """The light indoors. With it, ``shadow_region`` is not used."""
    spotlights: Sequence[Spotlight] = ()
    tunnels: Sequence[Tunnel] = ()
    is_reused: bool = False
    """Whether other clips show the same static mesh and textures, which are then kept on the disk when prepared. Only
    simgen's own worlds may say so, since a change to any other code that paints a texture would go unnoticed."""


def look_at(eye_m: ArrayLike, target_m: ArrayLike) -> np.ndarray:
    """The ``world_from_rig`` (4, 4) of upright cameras at one point that look at another."""
    forward = unit(np.subtract(target_m, eye_m, dtype=float))
    # Straight up or down no direction is upright, so the picture's right is +x, as on a map.
    right = unit(cross(forward, [0.0, 0.0, 1.0])) if forward[:2].any() else np.array([1.0, 0.0, 0.0])
    return np.vstack([np.column_stack([right, cross(forward, right), forward, eye_m]), [0, 0, 0, 1]])


def invert(poses: np.ndarray) -> np.ndarray:
    """The inverses of rigid transforms (..., 4, 4)."""
    inverse = np.zeros_like(poses)
    inverse[..., :3, :3] = np.swapaxes(poses[..., :3, :3], -1, -2)
    inverse[..., :3, 3] = -np.einsum("...ji,...j->...i", poses[..., :3, :3], poses[..., :3, 3])
    inverse[..., 3, 3] = 1
    return inverse


def velocity_at(poses_at: PosesAt, t_us: int, poses: ScenePoses) -> np.ndarray:
    """Matrices (1 + B, 3, 4) that take a body's point, in the rig's axes, to its velocity in those axes, in m/s.

    ``poses`` are those at ``t_us``.
    """
    before, after = (poses_at((t_us + sign * INSTANT_US / 2) / 1e6) for sign in (-1, 1))
    return (after.rig_from_all - before.rig_from_all)[:, :3] @ invert(poses.rig_from_all) * (1e6 / INSTANT_US)
