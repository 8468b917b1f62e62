"""Shape the land, so that it meets every road, falls to the water, and rises to hills all round the horizon."""

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import Delaunay, KDTree

from simgen.seeds import stream
from simgen.worlds.modelling.polylines import smoothstep
from simgen.worlds.modelling.randomness import smooth_noise
from simgen.worlds.streets.roads.plan import RoadPlan
from simgen.worlds.streets.roads.surface.height_field import lattice

HORIZON_M = 3000.0
_SPACINGS_M = ((16.0, 10.0), (110.0, 20.0), (420.0, 55.0), (HORIZON_M, 130.0))
"""Pairs of a distance from the nearest road and the spacing of the land's vertices out to that distance."""
_EMBANKMENT_M = 13.0  # The distance over which the land eases from a road's height to its own.
_RIM_M = 45.0  # The distant land is at least this much higher than any road.
_FOOTHILLS_M = (170.0, 2200.0)  # The distances from the town between which the land rises to the hills.
_COAST_M = 600.0  # The distance from water over which the hills fade in.


def land_points(roads: KDTree) -> np.ndarray:
    """Return vertices (N, 2) for the land, which are densest beside the roads."""
    coarse = KDTree(roads.data[::6])
    rings, inner_m = [], 0.0
    for outer_m, step_m in _SPACINGS_M:
        points_m = lattice([*(roads.mins - outer_m), *(roads.maxes + outer_m)], step_m)
        gap_m = coarse.query(points_m, eps=0.02, distance_upper_bound=outer_m)[0]
        rings.append(points_m[(gap_m >= inner_m) & (gap_m < outer_m)])
        inner_m = outer_m + step_m / 3
    return np.vstack(rings)


def natural_height_m(
    name: str, plan: RoadPlan, town: shapely.Geometry, top_m: float, hills_m: float, points_m: np.ndarray
) -> np.ndarray:
    """Return the land's height (N,) without roads. Distant hills rise above ``top_m``, to hide the mesh's edge."""
    height_m = plan.relief_m(points_m)
    far = ~shapely.contains_xy(town.buffer(_FOOTHILLS_M[0]), points_m)
    places = shapely.points(points_m[far])
    share = smoothstep(shapely.distance(town, places), *_FOOTHILLS_M)
    if not plan.water.is_empty:
        share *= smoothstep(shapely.distance(plan.water.simplify(2), places), 0, _COAST_M)
    ridges = sum(
        np.abs(smooth_noise(stream(name, "ridges", octave), 3400 / 2**octave)(points_m[far])) / 2**octave
        for octave in range(3)
    )
    height_m[far] += share * (top_m + _RIM_M + hills_m * ridges / 2 - height_m[far])
    return height_m


def blend(delaunay: Delaunay, natural_m: np.ndarray, fixed_m: np.ndarray) -> np.ndarray:
    """Return heights (P,) that equal ``fixed_m`` where it is not NaN, and ease back to ``natural_m`` elsewhere."""
    free = np.isnan(fixed_m)
    excess_m = np.nan_to_num(fixed_m - natural_m)
    if np.abs(excess_m).max() > 1e-6:
        stiffness = _membrane(delaunay)[free]
        excess_m[free] = spsolve(stiffness[:, free].tocsc(), -stiffness @ excess_m)
    return natural_m + excess_m


def _membrane(delaunay: Delaunay) -> sparse.csr_array:
    """Return the stiffness matrix of a membrane on springs, which solves the screened Poisson equation.

    The cotangent weights are kept positive, so that the surface never overshoots.
    """
    vertices = delaunay.simplices
    corners_m = delaunay.points[vertices] @ [1, 1j]
    corner = np.conj(np.roll(corners_m, -1, axis=1) - corners_m) * (np.roll(corners_m, 1, axis=1) - corners_m)
    weights = np.clip(corner.real / np.maximum(corner.imag, 1e-9) / 2, 0.01, 100)
    count = len(delaunay.points)
    opposite_edges = np.roll(vertices, -1, axis=1).ravel(), np.roll(vertices, 1, axis=1).ravel()
    links = sparse.coo_array((weights.ravel(), opposite_edges), (count, count))
    links = links + links.T
    springs = np.bincount(vertices.ravel(), corner.imag.ravel() / 6, count) / _EMBANKMENT_M**2
    return (sparse.diags_array(links.sum(axis=1) + springs + 1e-9) - links).tocsr()
