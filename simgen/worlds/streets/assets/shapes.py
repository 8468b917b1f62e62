"""Faces of simple solids, ready for ``MeshBuilder.add``."""

import numpy as np
from numpy.typing import ArrayLike

from simgen.render.mesh import cross, unit

UPRIGHT_UV = np.array([[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]])
"""Shows a whole texture on a quad that starts at its bottom left corner."""

_BOX_FACES = np.array([[0, 4, 5, 1], [4, 6, 7, 5], [6, 2, 3, 7], [2, 0, 1, 3], [1, 5, 7, 3], [0, 2, 6, 4]])
_BOX_IS_HIGH = (_BOX_FACES[..., None] & [4, 2, 1]) > 0


def box(low_m: ArrayLike, high_m: ArrayLike) -> np.ndarray:
    """Faces (6, 4, 3) towards -y, +x, +y, -x, up and down. Each side starts at its bottom left corner."""
    return np.where(_BOX_IS_HIGH, high_m, low_m).astype(np.float64)


def loft(rings_m: np.ndarray) -> np.ndarray:
    """Quads ((R - 1) * N, 4, C) between closed rings (R, N, C), each anticlockwise as seen from the next ring."""
    turned = np.roll(rings_m, -1, axis=1)
    return np.stack([rings_m[:-1], turned[:-1], turned[1:], rings_m[1:]], axis=2).reshape(-1, 4, rings_m.shape[-1])


def tube(
    start_m: ArrayLike, end_m: ArrayLike, radius_m: float, end_radius_m: float | None = None, sides: int = 6
) -> tuple[np.ndarray, np.ndarray]:
    """Faces and smooth normals, each (sides, 4, 3), of an open cylinder or cone."""
    start, end = np.asarray(start_m, np.float64), np.asarray(end_m, np.float64)
    axis = unit(end - start)
    across = unit(cross(axis, [1.0, 0.0, 0.0] if abs(axis[2]) > 0.9 else [0.0, 0.0, 1.0]))
    angles = np.arange(sides)[:, None] * (2 * np.pi / sides)
    outward = np.cos(angles) * across + np.sin(angles) * cross(axis, across)
    far_radius_m = radius_m if end_radius_m is None else end_radius_m
    rings = np.stack([start + radius_m * outward, end + far_radius_m * outward])
    return loft(rings), loft(np.stack([outward, outward]))
