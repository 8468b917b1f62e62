"""Meshes of flat convex faces with three or four corners."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from simgen.render.materials import Material

# A quad is drawn as one plane with linear texture coordinates and normals. These say how far its fourth corner may be
# from that: in metres, as a share of the quad's size, in repeats of the texture, and in a unit normal's components.
_MAX_WARP_M, _MAX_WARP_SHARE, _MAX_UV_ERROR, _MAX_NORMAL_ERROR = 2e-4, 1e-4, 1e-3, 0.2
_NEXT_AXIS, _LAST_AXIS = np.array([1, 2, 0]), np.array([2, 0, 1])
_NEXT_CORNER, _LAST_CORNER = np.array([1, 2, 3, 0]), np.array([3, 0, 1, 2])


@dataclass(frozen=True)
class Mesh:
    """Faces with their texture coordinates, normals, materials and instance numbers. ``MeshBuilder`` makes one."""

    corners_m: np.ndarray
    """float32 (F, 4, 3), anticlockwise from the front. A triangle repeats its third corner."""
    uv: np.ndarray
    """float32 (F, 4, 2). (0, 0) is the texture's top left corner and (1, 1) its bottom right."""
    normals: np.ndarray
    """float32 (F, 4, 3), for shading."""
    material: np.ndarray
    """int32 (F,), an index into ``materials``."""
    instance: np.ndarray
    """uint32 (F,); 0 for none."""
    materials: tuple[Material, ...]

    def __len__(self) -> int:
        return len(self.material)

    def placed(self, position_m: ArrayLike, yaw_rad: float = 0.0, scale: float = 1.0, instance: int = 0) -> "Mesh":
        """A copy that is scaled, turned about z and then moved."""
        cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
        pose = np.eye(4)
        pose[:2, :2] = [[cos, -sin], [sin, cos]]
        pose[:3, 3] = position_m
        return self.posed(pose, scale, instance)

    def posed(self, world_from_mesh: np.ndarray, scale: float = 1.0, instance: int = 0) -> "Mesh":
        """A copy that is scaled and then moved by a rigid (4, 4) transform."""
        turn = world_from_mesh[:3, :3].T
        return replace(
            self,
            corners_m=(self.corners_m @ (turn * scale) + world_from_mesh[:3, 3]).astype(np.float32),
            normals=self.normals @ turn.astype(np.float32),
            instance=np.full(len(self), instance, np.uint32) if instance else self.instance,
        )


def join(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh with the faces of all, in order. There must be at least one."""
    index: dict[Material, int] = {}
    renumbered: dict[int, np.ndarray] = {}
    for mesh in meshes:
        if id(mesh.materials) not in renumbered:
            numbers = [index.setdefault(material, len(index)) for material in mesh.materials]
            renumbered[id(mesh.materials)] = np.array(numbers, np.int32)
    return Mesh(
        corners_m=np.concatenate([mesh.corners_m for mesh in meshes]),
        uv=np.concatenate([mesh.uv for mesh in meshes]),
        normals=np.concatenate([mesh.normals for mesh in meshes]),
        material=np.concatenate([renumbered[id(mesh.materials)][mesh.material] for mesh in meshes]),
        instance=np.concatenate([mesh.instance for mesh in meshes]),
        materials=tuple(index),
    )


def cross(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """``np.cross`` for (..., 3), without the checks that are most of its time on a town's many small arrays."""
    a, b = np.asarray(first), np.asarray(second)
    return a.take(_NEXT_AXIS, -1) * b.take(_LAST_AXIS, -1) - a.take(_LAST_AXIS, -1) * b.take(_NEXT_AXIS, -1)


def area_vectors_m2(corners_m: np.ndarray) -> np.ndarray:
    """Each face's normal times its area, (F, 3), from corners (F, 4, 3)."""
    return cross(corners_m[:, 2] - corners_m[:, 0], corners_m[:, 3] - corners_m[:, 1]) / 2


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors (..., N) scaled to length 1; zero stays zero."""
    return vectors / np.maximum(np.sqrt(np.add.reduce(vectors * vectors, axis=-1, keepdims=True)), 1e-30)


def plane_axes(normals: np.ndarray) -> np.ndarray:
    """Right and down (F, 2, 3) on faces with unit ``normals`` (F, 3): east and south on ground, level on walls."""
    right = unit(cross([0.0, 0.0, 1.0], normals))
    axes = np.stack([right, cross(right, normals)], axis=1)
    axes[np.abs(normals[:, 2]) > 0.9] = [[1, 0, 0], [0, -1, 0]]
    return axes


class MeshBuilder:
    """Collect faces one batch at a time, and build a ``Mesh`` of them all at once, which is far quicker.

    A large scene can give up detail finer than ``resolution_m``: faces smaller than a square of that side are then
    dropped, and slightly bent quads are not split. At 0, every face with an area is kept.
    """

    def __init__(self, resolution_m: float = 0.0) -> None:
        self._resolution_m = resolution_m
        self._batches: list[np.ndarray] = []
        self._materials: dict[Material, int] = {}
        self._numbers: list[int] = []

    def add(
        self, corners_m: ArrayLike, material: Material, uv: ArrayLike | None = None, normals: ArrayLike | None = None
    ) -> None:
        """Add faces (..., 3 or 4, 3), anticlockwise from the front.

        ``uv`` (..., 3 or 4, 2) and ``normals`` (..., 3 or 4, 3) are broadcast. Without ``uv`` the texture is laid out
        by position, upright on walls and north-up on the ground. Without ``normals`` the faces are flat.
        """
        corners = np.asarray(corners_m, np.float64)
        # A corner has 8 numbers: position, uv and normal. NaN marks those that ``build`` is to fill in.
        batch = np.full((*corners.shape[:-2], 4, 8), np.nan)
        count = corners.shape[-2]
        batch[..., :count, :3] = corners
        if uv is not None:
            batch[..., :count, 3:5] = uv
        if normals is not None:
            batch[..., :count, 5:] = normals
        batch[..., 3, :] = batch[..., count - 1, :]
        self._batches.append(batch.reshape(-1, 4, 8))
        self._numbers.append(self._materials.setdefault(material, len(self._materials)))

    def build(self) -> Mesh:
        """The mesh. Quads that are bent, concave or unevenly mapped become triangles; empty faces are dropped."""
        faces = np.concatenate([np.empty((0, 4, 8)), *self._batches])
        material = np.repeat(np.array(self._numbers, np.int32), [len(batch) for batch in self._batches])
        faces, source = _split_uneven_quads(faces, self._resolution_m)
        area = area_vectors_m2(faces[..., :3])
        keep = np.linalg.norm(area, axis=1) > self._resolution_m**2
        faces, material, flat = faces[keep], material[source[keep]], unit(area[keep])
        corners, uv, normals = faces[..., :3], faces[..., 3:5], faces[..., 5:]
        tile_m = np.array([each.tile_m for each in self._materials]).reshape(-1, 1, 2)[material]
        by_position = corners @ plane_axes(flat).transpose(0, 2, 1) / tile_m
        return Mesh(
            corners_m=corners.astype(np.float32),
            uv=np.where(np.isnan(uv), by_position - np.floor(by_position[:, :1]), uv).astype(np.float32),
            normals=np.where(np.isnan(normals), flat[:, None], unit(normals)).astype(np.float32),
            material=material,
            instance=np.zeros(len(material), np.uint32),
            materials=tuple(self._materials),
        )


def _split_uneven_quads(faces: np.ndarray, resolution_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Cut into two triangles each quad that is concave, or whose fourth corner does not follow from the other three.

    ``faces`` is (F, 4, 8), as in ``MeshBuilder.add``. Returns the new faces, and the index that each came from.
    """
    edges = faces[..., :3].take(_NEXT_CORNER, 1) - faces[..., :3]
    # This is negative at a corner that points inwards.
    turns = np.einsum("fci,fi->fc", cross(edges.take(_LAST_CORNER, 1), edges), area_vectors_m2(faces[..., :3]))
    # Write corner 3 as a combination of corners 1 and 2, all counted from corner 0. The error in position, uv and
    # normal is what that linear prediction misses.
    first, second, third = (faces[:, corner] - faces[:, 0] for corner in (1, 2, 3))
    normal = cross(first[:, :3], second[:, :3])
    squared = np.maximum((normal * normal).sum(axis=1, keepdims=True), 1e-60)
    along_first = (cross(third[:, :3], second[:, :3]) * normal).sum(axis=1, keepdims=True) / squared
    along_second = (cross(first[:, :3], third[:, :3]) * normal).sum(axis=1, keepdims=True) / squared
    error = np.abs(along_first * first + along_second * second - third)
    max_warp_m = np.minimum(np.maximum(_MAX_WARP_SHARE * squared**0.25, resolution_m / 5), _MAX_WARP_M)
    uneven = (error[:, :3] > max_warp_m).any(axis=1) | (error[:, 3:5] > _MAX_UV_ERROR).any(axis=1)
    uneven |= (error[:, 5:] > _MAX_NORMAL_ERROR).any(axis=1) | (turns < 0).any(axis=1)
    uneven |= squared[:, 0] < (resolution_m**2) ** 2
    index = np.arange(len(faces))
    if not uneven.any():
        return faces, index
    # A concave quad must be cut through its inward corner.
    other_diagonal = (turns[:, 1] < 0) | (turns[:, 3] < 0)
    cut = np.where(other_diagonal[uneven, None, None], faces[uneven].take(_LAST_CORNER, 1), faces[uneven])
    return (
        np.concatenate([faces[~uneven], cut[:, [0, 1, 2, 2]], cut[:, [0, 2, 3, 3]]]),
        np.concatenate([index[~uneven], index[uneven], index[uneven]]),
    )
