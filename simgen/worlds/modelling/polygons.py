"""Clip, offset and extrude convex outlines, and put things on the walls that stand on their edges.

An outline is anticlockwise corners (N, 2) in metres, and edge i runs from corner i to the next. Callers keep flags for
each edge, so they cannot use shapely, whose operations renumber the corners.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from simgen.render.mesh import unit
from simgen.worlds.modelling.solids import loft

_SHORTEST_EDGE_M = 0.02
_SHORTEST_WALL_M = 1.2
# Corners as (along, up, out), each 0 or 1: the front, the two ends, the top, the underside and the back of a box.
_BOX = np.array(
    [
        [[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]],
        [[0, 0, 0], [0, 0, 1], [0, 1, 1], [0, 1, 0]],
        [[1, 0, 1], [1, 0, 0], [1, 1, 0], [1, 1, 1]],
        [[0, 1, 1], [1, 1, 1], [1, 1, 0], [0, 1, 0]],
        [[0, 0, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1]],
        [[1, 0, 0], [0, 0, 0], [0, 1, 0], [1, 1, 0]],
    ]
)
UPRIGHTS = [0, 1, 2]
"""For ``Wall.boxes``: the front and the two ends. ``STANDING`` adds the top, and ``CLOSED`` is all six faces."""
STANDING = [0, 1, 2, 3]
CLOSED = [0, 1, 2, 3, 4, 5]
_AGAINST_WALL = CLOSED[:5]


@dataclass(frozen=True)
class Wall:
    """The axes of an upright plane as seen from outside: along it to the right, up from z = 0, and out of it."""

    origin_m: np.ndarray
    axes: np.ndarray
    """The three unit vectors (3, 3), one in each row."""
    length_m: float

    @staticmethod
    def between(start_m: np.ndarray, end_m: np.ndarray) -> "Wall":
        x, y = float(end_m[0] - start_m[0]), float(end_m[1] - start_m[1])
        length = (x * x + y * y) ** 0.5
        axes = np.array([[x / length, y / length, 0], [0, 0, 1], [y / length, -x / length, 0]])
        return Wall(np.array([start_m[0], start_m[1], 0.0]), axes, length)

    @property
    def facing_rad(self) -> float:
        return float(np.arctan2(self.axes[2, 1], self.axes[2, 0]))

    def points(self, local_m: ArrayLike) -> np.ndarray:
        """Convert points (..., 3) from (along, up, out) to world coordinates."""
        return np.asarray(local_m) @ self.axes + self.origin_m

    def spot(self, along_m: float, behind_m: float) -> np.ndarray:
        """Return the x and y (2,) of a point behind the wall."""
        return self.points((along_m, 0, -behind_m))[:2]

    def rectangle(self, left_m: float, right_m: float, near_m: float, far_m: float) -> np.ndarray:
        """Return an outline from ``near_m`` to ``far_m`` behind the wall, whose first edge faces the same way."""
        corners = [(left_m, 0, -near_m), (right_m, 0, -near_m), (right_m, 0, -far_m), (left_m, 0, -far_m)]
        return self.points(corners)[:, :2]

    def quad(self, left_m: float, right_m: float, low_m: float, high_m: float, out_m: float = 0.0) -> np.ndarray:
        """Return an upright quad (4, 3) that stands ``out_m`` in front of the wall and starts at its bottom left."""
        corners = [(left_m, low_m, out_m), (right_m, low_m, out_m), (right_m, high_m, out_m), (left_m, high_m, out_m)]
        return self.points(corners)

    def boxes(
        self,
        middle_m: ArrayLike,
        low_m: ArrayLike,
        size_m: tuple[float, float, float],
        out_m: float = 0.0,
        faces: list[int] = _AGAINST_WALL,
    ) -> np.ndarray:
        """Return the faces (..., faces, 4, 3) of boxes of ``size_m`` (along, up, out) that stand out from the wall.

        ``middle_m`` and ``low_m`` place each box along and up the wall, and broadcast against each other.
        """
        bases = np.multiply.outer(middle_m, (1, 0, 0)) + np.multiply.outer(low_m, (0, 1, 0))
        return self.points(bases[..., None, None, :] + (_BOX[faces] * size_m + (-size_m[0] / 2, 0, out_m)))


def next_corners(corners: np.ndarray) -> np.ndarray:
    """Return the corner that follows each corner."""
    return np.concatenate([corners[1:], corners[:1]])


def walls(outline_m: np.ndarray) -> list[Wall]:
    return [Wall.between(start, end) for start, end in zip(outline_m, next_corners(outline_m), strict=True)]


def outward_normals(outline_m: np.ndarray) -> np.ndarray:
    return unit(next_corners(outline_m) - outline_m)[:, ::-1] * (1, -1)


def offset(outline_m: np.ndarray, distances_m: ArrayLike) -> np.ndarray:
    """Move each edge outward by its own distance. Corner i stays the start of edge i.

    Where two edges are nearly in line, their corner moves by their mean distance.
    """
    normals = outward_normals(outline_m)
    after = np.broadcast_to(distances_m, len(normals))[:, None]
    previous = np.arange(len(normals)) - 1
    before, earlier = after[previous], normals[previous]
    cos = (normals * earlier).sum(axis=1, keepdims=True)
    mean = (before + after) / 2 * (normals + earlier) / np.maximum(1 + cos, 0.3)
    return outline_m + mean + np.where(abs(cos) < 0.9, (after - before) / 2 * (normals - earlier) / (1.000001 - cos), 0)


def clip(outline_m: np.ndarray, normal: np.ndarray, limit_m: float) -> np.ndarray:
    """Return the part of the outline where ``point @ normal <= limit_m`` (Sutherland-Hodgman). It may be empty."""
    excess = (outline_m @ normal - limit_m).tolist()
    if not excess or max(excess) <= 0:
        return outline_m
    kept = []
    for index, here in enumerate(excess):
        before = excess[index - 1]
        if (before < 0) != (here < 0):
            kept.append(outline_m[index - 1] + (outline_m[index] - outline_m[index - 1]) * (before / (before - here)))
        if here < 0:
            kept.append(outline_m[index])
    corners = np.reshape(kept, (-1, 2))
    return corners[np.abs(next_corners(corners) - corners).sum(axis=1) > _SHORTEST_EDGE_M]


def without_short_walls(outline_m: np.ndarray) -> np.ndarray:
    """Remove each edge that is too short for a wall, by dropping the flatter of its two corners."""
    while len(outline_m) > 3:
        edges = next_corners(outline_m) - outline_m
        lengths_m = np.linalg.norm(edges, axis=1)
        short = int(lengths_m.argmin())
        if lengths_m[short] > _SHORTEST_WALL_M:
            break
        after, forward = (short + 1) % len(edges), edges / lengths_m[:, None]
        starts_flatter = forward[short - 1] @ forward[short] > forward[short] @ forward[after]
        outline_m = np.delete(outline_m, short if starts_flatter else after, axis=0)
    return outline_m


def at_height(outline_m: np.ndarray, z_m: ArrayLike) -> np.ndarray:
    """Return the corners (N, 2) as points (N, 3) at the heights ``z_m``."""
    points = np.empty((len(outline_m), 3))
    points[:, :2], points[:, 2] = outline_m, z_m
    return points


def fan(ring_m: np.ndarray) -> np.ndarray:
    """Fill a flat convex ring (N, 3) with quads (Q, 4, 3) that all share its first corner."""
    last = len(ring_m) - 1
    return ring_m[[(0, first, first + 1, min(first + 2, last)) for first in range(1, last, 2)]]


def prism(outline_m: np.ndarray, low_m: ArrayLike, high_m: ArrayLike) -> np.ndarray:
    """Return the walls and then the top of an extruded outline, as quads (F, 4, 3)."""
    top = at_height(outline_m, high_m)
    return np.concatenate([loft(at_height(outline_m, low_m), top), fan(top)])


def slab(outline_m: np.ndarray, low_m: float, high_m: float) -> np.ndarray:
    """Return the faces of a ``prism`` together with its underside."""
    return np.concatenate([prism(outline_m, low_m, high_m), fan(at_height(outline_m[::-1], low_m))])


def area_m2(outline_m: np.ndarray) -> float:
    after = next_corners(outline_m)
    return float(outline_m[:, 0] @ after[:, 1] - outline_m[:, 1] @ after[:, 0]) / 2


def rectangle(centre_m: np.ndarray, yaw_rad: float, width_m: float, depth_m: float) -> np.ndarray:
    """Return a rectangular outline (4, 2) whose first edge is ``width_m`` long and runs along ``yaw_rad``."""
    cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (width_m / 2, depth_m / 2)
    return centre_m + corners @ np.array([[cos, sin], [-sin, cos]])
