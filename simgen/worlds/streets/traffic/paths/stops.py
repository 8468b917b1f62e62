"""Find where an actor may come to rest without standing in the way of any path but its own."""

import numpy as np
from scipy.sparse import eye_array
from scipy.spatial import KDTree

from simgen.compute.jit import kernel
from simgen.worlds.streets.actor_sizes import SIZES_M
from simgen.worlds.streets.traffic.kernels.records import BIGGEST, BOX, CAR, LARGE, PERSON, POINT, alignment, overlap
from simgen.worlds.streets.traffic.paths.graph import PathGraph

# Each tuple is indexed by group. A box at a path's point is enlarged to contain the boxes of route nodes nearby.
_EXTRA_LENGTH_M = (1.4, 1.4, 0.35)
_EXTRA_WIDTH_M = (0.12, 0.12, 0.03)
_BEND_POINTS = (2, 3, 1)
"""The number of points each way over which a bend affects the body's heading."""
_KEEP_CLEAR_POINTS = (3, 5, 1)  # Nobody stops within this many points of a junction or crossing.
_SAME_STREAM_DOUBLINGS = 4
"""Points that head the same way and are at most 2 ** n edges apart are in one queue, and do not block each other."""
_SAME_WAY_COS = 0.3
_BODY = np.dtype([*BOX, ("present", "?")], align=True)


def point_table(paths: PathGraph) -> np.ndarray:
    """Return the ``POINT`` records (P,) that the kernels read. Edges are numbered as in ``paths.graph.indices``."""
    points = np.zeros(len(paths), POINT)
    points["centre_m"] = paths.centre_m
    points["limit_m_s"] = paths.limit_m_s
    points["preference"] = paths.preference
    points["first_edge"] = paths.graph.indptr[:-1]
    points["edges"] = np.diff(paths.graph.indptr)
    keep_clear = np.column_stack([paths.spread(paths.keep_clear, hops) for hops in _KEEP_CLEAR_POINTS])
    points["may_stop"] = ~(keep_clear | _contested(paths))
    return points


def _contested(paths: PathGraph) -> np.ndarray:
    """Return whether (P, 3) a body of each group, standing at each point, would meet one on another path."""
    boxes = np.column_stack([_boxes(paths, group) for group in (CAR, LARGE, PERSON)])
    present = boxes["present"]
    reach_m = np.hypot(boxes["half_length"], boxes["half_width"]).max(axis=1, where=present, initial=0)
    downstream = paths.graph + eye_array(len(paths), dtype=bool, format="csr")
    for _ in range(_SAME_STREAM_DOUBLINGS):
        downstream = downstream @ downstream
    stream = (downstream + downstream.T).tocsr()

    driven, walked = np.flatnonzero(present[:, CAR]), np.flatnonzero(present[:, PERSON])
    road_tree, foot_tree = KDTree(paths.centre_m[driven, :2]), KDTree(paths.centre_m[walked, :2])
    road_m, foot_m = reach_m[driven].max(), reach_m[walked].max(initial=0)
    mixed = road_tree.sparse_distance_matrix(foot_tree, road_m + foot_m, output_type="ndarray")
    contested = np.zeros(boxes.shape, bool)
    for pairs in (
        driven[road_tree.query_pairs(2 * road_m, output_type="ndarray")],
        walked[foot_tree.query_pairs(2 * foot_m, output_type="ndarray")],
        np.column_stack([driven[mixed["i"]], walked[mixed["j"]]]),
    ):
        _mark_contested(pairs, boxes, stream.indptr, stream.indices, contested)
    return contested


def _boxes(paths: PathGraph, group: int) -> np.ndarray:
    length_m, width_m, _ = SIZES_M[BIGGEST[group]]
    boxes = np.zeros(len(paths), _BODY)
    boxes["present"] = paths.preference[:, group] > 0
    boxes["x"], boxes["y"], boxes["z"] = paths.centre_m.T
    boxes["cos"], boxes["sin"] = np.cos(paths.yaw), np.sin(paths.yaw)
    boxes["half_length"] = length_m / 2 + _EXTRA_LENGTH_M[group]
    # In a bend, a straight body of length L stands out from the path by L^2 / 8 times the curvature.
    swing_m = length_m**2 / 8 * paths.spread(paths.bend_per_m * boxes["present"], _BEND_POINTS[group])
    boxes["half_width"] = width_m / 2 + _EXTRA_WIDTH_M[group] + np.minimum(swing_m, length_m / 2)
    return boxes


@kernel
def _mark_contested(
    pairs: np.ndarray, boxes: np.ndarray, stream_starts: np.ndarray, streams: np.ndarray, contested: np.ndarray
) -> None:
    """Mark both points of each pair (K, 2) whose boxes overlap, unless one is just behind the other in a queue."""
    for pair in range(len(pairs)):
        p, q = pairs[pair, 0], pairs[pair, 1]
        one_queue = False
        if alignment(boxes[p, 0], boxes[q, 0]) > _SAME_WAY_COS:
            for entry in range(stream_starts[p], stream_starts[p + 1]):
                one_queue |= streams[entry] == q
        if one_queue:
            continue
        for mine in range(boxes.shape[1]):
            for theirs in range(boxes.shape[1]):
                a, b = boxes[p, mine], boxes[q, theirs]
                if a["present"] and b["present"] and overlap(a, b):
                    contested[p, mine] = contested[q, theirs] = True
