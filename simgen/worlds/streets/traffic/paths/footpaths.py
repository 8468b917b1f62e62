"""Turn walkways and crossings into a path graph, on which people keep right and turn round where a walkway ends."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from scipy.spatial import KDTree

from simgen.worlds.streets.traffic.kernels.records import PERSON
from simgen.worlds.streets.traffic.paths.graph import PathGraph, chain

KEEP_RIGHT_M = 0.38
_NEARBY_POINTS = 8
CROSSING_ODDS = 0.6
"""The odds of taking a crossing, against 1 for walking on."""
CROSSING_SPACING_M = 0.5
WALKING_M_S = 1.35
_U_TURN_RAD = np.linspace(0, np.pi, 5)[1:-1]


def footpaths(walkways_m: Sequence[np.ndarray], crossings_m: np.ndarray, roads: PathGraph) -> PathGraph:
    loops = [loop for walkway in walkways_m for loop in _both_ways(walkway)]
    pieces, edges, size = [np.empty((0, 3))], [np.empty((0, 2), int)], 0
    for loop in loops:
        pieces.append(loop)
        edges.append(chain(size + np.r_[: len(loop), 0]))
        size += len(loop)
    pavements = _paths(pieces, edges, size)
    for way, joins, leaves in _crossings(walkways_m, crossings_m, pavements, roads) if loops else ():
        pieces.append(way)
        edges.append(chain(size + np.arange(len(way))))
        edges.append(np.array([*product(joins, [size]), *product([size + len(way) - 1], leaves)]))
        size += len(way)
    return _paths(pieces, edges, len(pavements))


def _paths(pieces: list[np.ndarray], edges: list[np.ndarray], first_crossing_point: int) -> PathGraph:
    centre_m = np.concatenate(pieces)
    crossing = np.arange(len(centre_m)) >= first_crossing_point
    preference = np.zeros((len(centre_m), 3))
    preference[:, PERSON] = np.where(crossing, CROSSING_ODDS, 1.0)
    return PathGraph(centre_m, np.concatenate(edges), np.full(len(centre_m), WALKING_M_S), crossing, preference)


def _rightwards(along: np.ndarray) -> np.ndarray:
    """Return horizontal vectors (..., 3), ``KEEP_RIGHT_M`` long, to the right of the directions ``along``."""
    yaw = np.arctan2(along[..., 1], along[..., 0])
    return KEEP_RIGHT_M * np.stack([np.sin(yaw), -np.cos(yaw), np.zeros_like(yaw)], axis=-1)


def _both_ways(walkway: np.ndarray) -> list[np.ndarray]:
    """Return closed loops (N, 3), without a repeated point, that cover a walkway in both directions."""
    if np.allclose(walkway[0], walkway[-1], rtol=0):
        ring = walkway[:-1]
        right = _rightwards(np.roll(ring, -1, axis=0) - np.roll(ring, 1, axis=0))
        return [ring + right, (ring - right)[::-1]]
    halves = []
    for way in (walkway, walkway[::-1]):
        # The last point is left out, to make room for turning round.
        right = _rightwards(way[2:] - way[:-2])
        forward = np.cross([0, 0, 1], right[-1])
        u_turn = way[-2] + np.outer(np.cos(_U_TURN_RAD), right[-1]) + np.outer(np.sin(_U_TURN_RAD), forward)
        halves += [way[1:-1] + right, u_turn]
    return [np.concatenate(halves)]


def _crossings(
    walkways_m: Sequence[np.ndarray], crossings_m: np.ndarray, pavements: PathGraph, roads: PathGraph
) -> list[tuple[np.ndarray, list[int], list[int]]]:
    """Return a path (N, 3) each way over each crossing, with the pavement points before and after that path."""
    middles_m = np.concatenate(walkways_m)
    middle_tree, pavement_tree, road_tree = KDTree(middles_m), KDTree(pavements.centre_m), KDTree(roads.centre_m)

    def side_by_side(middle_m: np.ndarray) -> np.ndarray:
        """Return the nearest pavement point, and the nearest that heads the other way."""
        near = pavement_tree.query(middle_m, k=_NEARBY_POINTS)[1]
        opposed = np.cos(pavements.yaw[near] - pavements.yaw[near[0]]) < -0.5
        return near[[0, np.argmax(opposed)]]

    ways = []
    for kerbs_m in crossings_m:
        ends_m = middles_m[middle_tree.query(kerbs_m)[1]]
        to_kerb, on_road, from_kerb = (_between(a, b) for a, b in pairwise([ends_m[0], *kerbs_m, ends_m[1]]))
        on_road[:, 2] = _road_height_m(roads, road_tree.query(on_road)[1], on_road)
        way = np.concatenate([to_kerb, on_road, from_kerb])
        right = _rightwards(kerbs_m[1] - kerbs_m[0])
        start, finish = side_by_side(ends_m[0]), side_by_side(ends_m[1])
        for points, joins, leaves in ((way + right, start, finish), ((way - right)[::-1], finish, start)):
            ways.append((points[1:-1], pavements.behind[joins].tolist(), pavements.ahead[leaves].tolist()))
    return ways


def _between(start_m: np.ndarray, end_m: np.ndarray) -> np.ndarray:
    """Cut a straight line into equal pieces, and return their middles (N, 3)."""
    pieces = max(round(float(np.linalg.norm(end_m - start_m)) / CROSSING_SPACING_M), 1)
    return start_m + np.outer((np.arange(pieces) + 0.5) / pieces, end_m - start_m)


def _road_height_m(roads: PathGraph, nearest: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Return the height (N,) of each point's nearest lane, abreast of that point."""
    along = roads.centre_m[roads.ahead[nearest]] - roads.centre_m[roads.behind[nearest]]
    offset = points_m - roads.centre_m[nearest]
    share = np.vecdot(offset[:, :2], along[:, :2]) / np.maximum(np.vecdot(along[:, :2], along[:, :2]), 1e-6)
    return roads.centre_m[nearest, 2] + np.clip(share, -1, 1) * along[:, 2]
