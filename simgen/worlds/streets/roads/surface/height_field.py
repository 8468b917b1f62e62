"""Triangulate many areas together into one height field, so that they meet without cracks or overlaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import Delaunay, KDTree

from simgen.render.mesh import unit

NOWHERE = -1
_SNAP_M = 0.002  # Outlines are snapped to this grid, so that nearly equal points become one.
_MAX_ROUNDS = 24
_NEIGHBOURHOOD_M = 25.0
_SHORTEST_SPLIT_M = 0.1
_FLATTEST = 1e-12  # A triangle is degenerate if its determinant is below this share of its squared size.


class _Triangulation(Delaunay):
    @cached_property
    def transform(self) -> np.ndarray:
        """Return scipy's barycentric transforms (T, 3, 2), without its three slow LAPACK calls per triangle."""
        corners = self.points[self.simplices]
        (a, c), (b, d) = (corners[:, :2] - corners[:, 2:]).transpose(1, 2, 0)
        determinant = a * d - b * c
        determinant[np.abs(determinant) <= _FLATTEST * (a * a + b * b + c * c + d * d)] = np.nan
        inverse = np.column_stack([d, -b, -c, a]) / determinant[:, None]
        return np.column_stack([inverse, corners[:, 2]]).reshape(-1, 3, 2)


@dataclass(frozen=True)
class HeightField:
    """A triangulated surface with one height at each place. It may step up or down from one zone to the next."""

    delaunay: Delaunay
    zone: np.ndarray
    """For each triangle (T,), the index of the area that it lies in, or ``NOWHERE``."""
    corners_m: np.ndarray
    """Corners (T, 3, 3), anticlockwise from above. ``triangulate`` leaves the heights for its caller to fill in."""

    def sample(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the zones (...) and heights (...) at points (..., 2). Outside, they are ``NOWHERE`` and NaN."""
        triangle = self.delaunay.find_simplex(points_m)
        transform = self.delaunay.transform[triangle]
        weights = np.einsum("...ij,...j->...i", transform[..., :2, :], points_m - transform[..., 2, :])
        heights_m = self.corners_m[triangle, :, 2]
        height_m = heights_m[..., 2] + (weights * (heights_m[..., :2] - heights_m[..., 2:])).sum(axis=-1)
        zone = np.where(triangle < 0, NOWHERE, self.zone[triangle])
        return zone, np.where(zone == NOWHERE, np.nan, height_m)

    def smooth_normals(self, chosen: np.ndarray) -> np.ndarray:
        """Return shading normals (C, 3, 3) for the triangles that a mask (T,) selects."""
        a, b, c = self.corners_m[chosen].swapaxes(0, 1)
        return vertex_directions(self.delaunay.simplices[chosen], np.cross(b - a, c - a))

    def borders(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find every edge between two zones, once from each side, with that side on its left.

        Returns the zones (E, 2) on this side and the other, the edge's vertex numbers (E, 2), and its ends as they lie
        on this side and the other (E, 2, 2, 3).
        """
        simplices, neighbours = self.delaunay.simplices, self.delaunay.neighbors
        zone_beyond = np.where(neighbours < 0, NOWHERE, self.zone[neighbours])
        near, opposite = np.nonzero(zone_beyond != self.zone[:, None])
        far, corners = neighbours[near, opposite], (opposite[:, None] + np.array([1, 2])) % 3
        vertices = simplices[near[:, None], corners]
        far_corners = (simplices[far][:, None, :] == vertices[:, :, None]).argmax(axis=2)
        ends_m = np.stack([self.corners_m[near[:, None], corners], self.corners_m[far[:, None], far_corners]], axis=1)
        return np.column_stack([self.zone[near], zone_beyond[near, opposite]]), vertices, ends_m


def vertex_directions(vertices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Average the vectors (F, 3) of the faces or edges that share each vertex (F, K), into unit vectors (F, K, 3)."""
    sums = np.zeros((vertices.max(initial=0) + 1, 3))
    np.add.at(sums, vertices, vectors[:, None])
    return unit(sums[vertices])


def triangulate(
    areas: Sequence[shapely.Geometry], inner_points_m: np.ndarray, step_m: float, cuts: Sequence[shapely.Geometry] = ()
) -> HeightField:
    """Return a flat height field whose edges follow the areas' outlines and ``cuts``, in steps of up to ``step_m``.

    Where areas overlap, the first wins. ``inner_points_m`` (N, 2) become vertices too, unless close to an outline.
    """
    segments_m = _outline_segments(areas, cuts, step_m)
    points_m, segments = np.unique(segments_m.reshape(-1, 2) @ [1, 1j], return_inverse=True)
    points_m, segments = np.column_stack([points_m.real, points_m.imag]), segments.reshape(-1, 2)
    gap_m, nearest = KDTree(segments_m.mean(axis=1)).query(inner_points_m, k=3)
    lengths_m = np.linalg.norm(segments_m[:, 1] - segments_m[:, 0], axis=1)
    # A point inside a segment's diametral circle could keep that segment out of the Delaunay triangulation.
    clear = (gap_m > 0.5 * lengths_m[nearest] + 0.3).all(axis=1)
    delaunay = _conform(np.vstack([points_m, inner_points_m[clear]]), segments)
    corners_m = delaunay.points[delaunay.simplices]
    middles_m = corners_m.mean(axis=1)
    zone = np.full(len(middles_m), NOWHERE)
    for number, area in enumerate(areas):
        shapely.prepare(area)
        free = np.flatnonzero(zone == NOWHERE)
        zone[free[shapely.contains_xy(area, middles_m[free])]] = number
    return HeightField(delaunay, zone, np.pad(corners_m, ((0, 0), (0, 0), (0, 1))))


def _outline_segments(areas: Sequence[shapely.Geometry], cuts: Sequence[shapely.Geometry], step_m: float) -> np.ndarray:
    """Return the segments (S, 2, 2) of the cuts, and of the outlines where no earlier area hides them."""
    outlines = list(cuts)
    for number, area in enumerate(areas):
        if not area.is_empty:
            outline = area.boundary
            for earlier in areas[:number]:
                if earlier.intersects(outline):
                    outline = outline.difference(earlier)
            outlines.append(outline)
    lines = shapely.get_parts(shapely.segmentize(shapely.union_all(outlines, grid_size=_SNAP_M), step_m))
    points_m, line = shapely.get_coordinates(lines, return_index=True)
    return np.stack([points_m[:-1], points_m[1:]], axis=1)[line[:-1] == line[1:]]


def _conform(points_m: np.ndarray, segments: np.ndarray) -> Delaunay:
    """Build a conforming Delaunay triangulation: halve the segments (S, 2) until they are all among its edges.

    Few segments are missing from the first triangulation, so most rounds triangulate only the points around them.
    """
    chosen = np.arange(len(points_m))
    for _ in range(_MAX_ROUNDS):
        delaunay = _Triangulation(points_m[chosen])
        edges = chosen[np.stack([delaunay.simplices, np.roll(delaunay.simplices, 1, axis=1)], axis=2).reshape(-1, 2)]
        key = np.array([len(points_m), 1], np.int64)
        lengths_m = np.linalg.norm(points_m[segments[:, 0]] - points_m[segments[:, 1]], axis=1)
        missing = np.isin(segments, chosen).all(axis=1) & (lengths_m > _SHORTEST_SPLIT_M)
        missing &= ~np.isin(np.sort(segments) @ key, np.sort(edges) @ key, kind="sort")
        if not missing.any():
            if len(chosen) == len(points_m):
                return delaunay
            chosen = np.arange(len(points_m))
            continue
        middles, middles_m = len(points_m) + np.arange(missing.sum()), points_m[segments[missing]].mean(axis=1)
        points_m = np.vstack([points_m, middles_m])
        segments = np.vstack([segments[~missing], *(np.column_stack([end, middles]) for end in segments[missing].T)])
        near = KDTree(middles_m).query(points_m, distance_upper_bound=_NEIGHBOURHOOD_M)[0] < np.inf
        # The outermost points keep the chosen ones from all lying in a line.
        chosen = np.union1d(np.flatnonzero(near), [points_m.argmin(axis=0), points_m.argmax(axis=0)])
    return _Triangulation(points_m)


def lattice(bounds_m: Sequence[float], step_m: float) -> np.ndarray:
    """Return the points (N, 2) of a triangular lattice that covers a box (west, south, east, north)."""
    west, south, east, north = bounds_m
    x, y = np.meshgrid(np.arange(west, east + step_m, step_m), np.arange(south, north + step_m, step_m * 0.866))
    x[::2] -= step_m / 2
    return np.column_stack([x.ravel(), y.ravel()])
