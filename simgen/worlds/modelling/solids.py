"""Make the faces of simple solids: boxes, lofts, tubes and solids of revolution.

Faces are quads (..., 4, 3) in metres, anticlockwise from outside, as ``MeshBuilder.add`` takes them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simgen.render.materials import Material
from simgen.render.mesh import Mesh, MeshBuilder, area_vectors_m2, cross, unit
from simgen.semantics import Semantic

UPRIGHT_UV = np.array([[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]])
"""Texture coordinates that show a whole texture upright on a quad whose first corner is its bottom left."""

UP = np.array([0.0, 0.0, 1.0])
# Each number is a corner, whose three bits say whether its x, y and z are the high ones.
_BOX_FACES = np.array([[0, 4, 5, 1], [4, 6, 7, 5], [6, 2, 3, 7], [2, 0, 1, 3], [1, 5, 7, 3], [0, 2, 6, 4]])
_BOX_IS_HIGH = (_BOX_FACES[..., None] & [4, 2, 1]) > 0
RESOLUTION_M = 1e-3
"""Faces smaller than a square of this side are dropped by default. Changing it changes the street world's data."""
SUNK_M = -0.3
"""The height at which posts and trunks start. It is below the ground, so that no gap shows on a slope."""
ROUND_RAD = 2.2
"""A crease angle so wide that even a three-sided tube is shaded as round."""
_CREASE_RAD = 1.3


def box(low_m: ArrayLike, high_m: ArrayLike) -> np.ndarray:
    """Return faces (6, 4, 3) that look towards -y, +x, +y, -x, up and down. Each side starts at its bottom left."""
    return np.where(_BOX_IS_HIGH, high_m, low_m).astype(np.float64)


def grid_quads(grid: np.ndarray) -> np.ndarray:
    """Return the quads (I - 1, J - 1, 4, C) of a grid (I, J, C). Each quad's first edge runs along I."""
    return np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)


def loft(*rings_m: np.ndarray) -> np.ndarray:
    """Join R closed rings (N, C) with quads ((R - 1) * N, 4, C). Each ring is anticlockwise as seen from the next."""
    rings = np.array(rings_m)
    turned = np.concatenate([rings[:, 1:], rings[:, :1]], axis=1)  # np.roll is slower, and a town has many lofts.
    return np.stack([rings[:-1], turned[:-1], turned[1:], rings[1:]], axis=2).reshape(-1, 4, rings.shape[-1])


def tube(
    start_m: ArrayLike, end_m: ArrayLike, radius_m: float, end_radius_m: float | None = None, sides: int = 6
) -> tuple[np.ndarray, np.ndarray]:
    """Return the faces and smooth normals, each (sides, 4, 3), of a cylinder or cone with open ends."""
    start, end = np.asarray(start_m, np.float64), np.asarray(end_m, np.float64)
    axis = unit(end - start)
    across = unit(cross(axis, [1.0, 0.0, 0.0] if abs(axis[2]) > 0.9 else [0.0, 0.0, 1.0]))
    angles = np.arange(sides)[:, None] * (2 * np.pi / sides)
    outward = np.cos(angles) * across + np.sin(angles) * cross(axis, across)
    far_radius_m = radius_m if end_radius_m is None else end_radius_m
    return loft(start + radius_m * outward, end + far_radius_m * outward), loft(outward, outward)


def placeholder(number: int) -> Material:
    """Return a stand-in material, so that one mesh can be coloured many times by ``with_materials``."""
    # The number is stored in ``glow``, which the mesh builder does not read.
    return Material(Semantic.NONE, glow=number)


def with_materials(mesh: Mesh, materials: Sequence[Material]) -> Mesh:
    """Return the mesh with each ``placeholder(n)`` replaced by ``materials[n]``."""
    return replace(mesh, materials=tuple(materials[int(each.glow)] for each in mesh.materials))


def smooth_normals(faces_m: np.ndarray, crease_rad: float) -> np.ndarray:
    """Return normals (F, 4, 3) averaged over the faces that meet at each corner at less than ``crease_rad``.

    The normals are made linear across each face, since ``MeshBuilder`` would otherwise split the quad.
    """
    flat = unit(area_vectors_m2(faces_m))
    # Corners within 0.1 mm are one vertex. Adding 0.0 turns -0.0 into 0.0.
    vertex = np.unique(faces_m.reshape(-1, 3).round(4) + 0.0, axis=0, return_inverse=True)[1].reshape(-1, 4)
    touches = np.zeros((vertex.max() + 1, len(flat)), bool)
    touches[vertex, np.arange(len(flat))[:, None]] = True
    normals = unit((touches[vertex] & (flat @ flat.T > np.cos(crease_rad))[:, None]) @ flat)
    spread = faces_m - faces_m.mean(axis=1, keepdims=True)
    return normals.mean(axis=1, keepdims=True) + spread @ np.linalg.pinv(spread, rcond=1e-4) @ normals


def lathe(profile_m: ArrayLike, sides: int, wide: float = 1.0) -> np.ndarray:
    """Revolve a profile about the z axis into quads, ring by ring, with the first quad of each facing +x.

    The profile's rows rise, and are (radius, z) or (radius, z, x of the centre). ``wide`` stretches the solid along y.
    """
    profile = np.asarray(profile_m, np.float64)
    angles = (np.arange(sides) - 0.5) * (2 * np.pi / sides)
    radius, z = profile[:, :1], profile[:, 1:2]
    x = radius * np.cos(angles) + profile[:, 2:].sum(axis=1, keepdims=True)
    return loft(*np.stack(np.broadcast_arrays(x, wide * radius * np.sin(angles), z), axis=-1))


def cap(ring_m: np.ndarray) -> np.ndarray:
    """Fill a flat, convex, anticlockwise ring (N, 3) with a strip of quads (F, 4, 3)."""
    first = np.arange((len(ring_m) - 1) // 2)
    return ring_m[np.stack([-first - 1, first, first + 1, -first - 2], axis=1)]


def both_sides(faces_m: np.ndarray) -> np.ndarray:
    """Return the faces (F, 4, 3) followed by their mirror images across y = 0."""
    return np.concatenate([faces_m, faces_m[:, ::-1] * [1, -1, 1]])


class SolidBuilder(MeshBuilder):
    """A mesh builder with methods that add whole solids."""

    def __init__(self, resolution_m: float = RESOLUTION_M) -> None:
        super().__init__(resolution_m)

    def box(self, low_m: ArrayLike, high_m: ArrayLike, material: Material) -> None:
        """Add a box with the whole texture on each face."""
        self.add(box(low_m, high_m), material, UPRIGHT_UV)

    def smooth(
        self, faces_m: np.ndarray, material: Material, uv: ArrayLike | None = None, crease_rad: float = _CREASE_RAD
    ) -> None:
        """Add faces (F, 4, 3) that are shaded as one smooth surface, except at edges sharper than ``crease_rad``."""
        self.add(faces_m, material, uv, smooth_normals(faces_m, crease_rad))

    def lathe(self, profile_m: ArrayLike, material: Material, sides: int = 6, at_m: ArrayLike = (0, 0, 0)) -> None:
        """Add a smooth solid of revolution at ``at_m``. The function ``lathe`` describes the profile."""
        self.smooth(lathe(profile_m, sides) + at_m, material)

    def rod(self, points_m: ArrayLike, radius_m: float, material: Material, sides: int = 4) -> None:
        """Add a tube through points (N, 3), mitred at its bends. Ends that are above the ground are closed."""
        points = np.asarray(points_m, np.float64)
        steps = unit(np.diff(points, axis=0))
        rings = [tube(points[0], points[1], radius_m, sides=sides)[0][:, 0]]
        for step, following, point in zip(steps, [*steps[1:], steps[-1]], points[1:], strict=True):
            # Slide the last ring along the rod until it lies in the plane that halves the bend.
            mitre = step + following
            rings.append(rings[-1] + np.outer((point - rings[-1]) @ mitre / (step @ mitre), step))
        self.smooth(loft(*rings), material, crease_rad=ROUND_RAD)
        for ring in (rings[0][::-1], rings[-1]):
            if ring[:, 2].max() > 0:
                self.add(cap(ring), material)
