"""Turn lanes into a path graph, with the odds that a car or a large vehicle takes each lane at a fork.

On a map with a circuit (a loop of lanes), nobody enters a dead end. Trucks and buses keep to lanes that are wide enough
for a bus's swept path.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from simgen.worlds.streets.actor_sizes import SIZES_M
from simgen.worlds.streets.roads.network import Lane, RoadNetwork
from simgen.worlds.streets.traffic.kernels.records import BIGGEST, CAR, LARGE
from simgen.worlds.streets.traffic.paths.graph import PathGraph, adjacency, chain

SHORTEST_CIRCUIT_M = 300.0
"""A shorter circuit, such as a lone roundabout, cannot hold a map's traffic."""
MAX_DRIVE_M = 3000.0  # A longer way to a dead end counts as no better than this.
DEAD_END_POINTS = 8
"""Vehicles stop this many points, or about this many metres, before a dead end."""
SWING_M2 = 7.0
"""In a bend, a bus's outer corners swing out by this much times the curvature."""
STRAIGHT_ON_ODDS = 1.5
"""The odds of going straight on, against 1 for turning off at the same speed limit."""
LANE_CHANGE_ODDS = 0.2
# A lane in a junction is a lane change if it turns less than PARALLEL_RAD and shifts sideways by over LANE_CHANGE_M.
PARALLEL_RAD = 0.05
LANE_CHANGE_M = 2.0


def roadways(network: RoadNetwork) -> tuple[PathGraph, np.ndarray]:
    """Return the lanes as a graph, and how far (P,) one can drive on from each point, up to ``MAX_DRIVE_M``."""
    lanes = network.lanes
    # A lane's last point is its successors' first.
    counts = np.array([max(len(lane.centre_m) - bool(lane.successors), 1) for lane in lanes])
    first = np.cumsum(counts) - counts
    last = first + counts - 1
    lane_of = np.repeat(np.arange(len(lanes)), counts)
    links = np.array([(i, j) for i, lane in enumerate(lanes) for j in lane.successors], int).reshape(-1, 2)
    # The straightest links come first, since PathGraph.ahead and .behind follow the first edge listed.
    links = links[np.argsort([_turn_rad(lanes[i]) + _turn_rad(lanes[j]) for i, j in links], kind="stable")]
    within = chain(np.arange(len(lane_of)))[np.diff(lane_of) == 0]
    limit_m_s = np.array([lane.speed_limit_m_s for lane in lanes], float)
    paths = PathGraph(
        centre_m=np.concatenate([lane.centre_m[:count] for lane, count in zip(lanes, counts, strict=True)]),
        edges=np.concatenate([within, np.column_stack([last[links[:, 0]], first[links[:, 1]]])]),
        limit_m_s=limit_m_s[lane_of],
        keep_clear=np.array([lane.junction >= 0 for lane in lanes])[lane_of],
        preference=np.zeros((len(lane_of), 3)),
    )
    width_m = np.concatenate([lane.width_m[:count] for lane, count in zip(lanes, counts, strict=True)])
    spare_m = (width_m - SIZES_M[BIGGEST[LARGE]][1]) / 2 - SWING_M2 * paths.bend_per_m
    length_m = np.add.reduceat(paths.spacing_m, first)
    usable, onward_m = _usable_lanes(links, length_m, roomy=np.minimum.reduceat(spare_m, first) >= 0)

    odds = np.array([_odds(lane) for lane in lanes]) * np.minimum(onward_m + 1, MAX_DRIVE_M) ** 2
    preference = np.zeros_like(paths.preference)
    preference[:, [CAR, LARGE]] = (usable * odds).T[lane_of]
    at_end = paths.spread(paths.ahead == np.arange(len(paths)), DEAD_END_POINTS)
    covered_m = np.cumsum(paths.spacing_m) - paths.spacing_m
    left_m = np.minimum(onward_m[lane_of] - (covered_m - covered_m[first][lane_of]), MAX_DRIVE_M)
    return replace(paths, preference=preference, limit_m_s=np.where(at_end, 0.0, paths.limit_m_s)), left_m


def _turn_rad(lane: Lane) -> float:
    """Return the angle between a lane's first and last directions."""
    steps = np.diff(lane.centre_m[:, 0] + 1j * lane.centre_m[:, 1])
    return float(abs(np.angle(steps[-1] * steps[0].conjugate()))) if len(steps) else 0.0


def _odds(lane: Lane) -> float:
    """Return the odds of taking a lane at a fork. Drivers favour fast roads and going straight on."""
    turn_rad = _turn_rad(lane)
    plan = lane.centre_m[:, 0] + 1j * lane.centre_m[:, 1]
    sideways_m = ((plan[-1] - plan[0]) * np.exp(-1j * np.angle(np.diff(plan[:2]).sum()))).imag
    if lane.junction >= 0 and turn_rad < PARALLEL_RAD and abs(sideways_m) > LANE_CHANGE_M:
        return LANE_CHANGE_ODDS * lane.speed_limit_m_s**2
    return (1 + (STRAIGHT_ON_ODDS - 1) * max(np.cos(turn_rad), 0)) * lane.speed_limit_m_s**2


def _usable_lanes(links: np.ndarray, length_m: np.ndarray, roomy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which lanes (2, L) cars and large vehicles may use, and the longest drive (L,) from each lane's start."""
    size = len(length_m)
    graph, roomy_graph = adjacency(links, size), adjacency(links[roomy[links].all(axis=1)], size)
    circuits = _on_circuit(graph, length_m)
    if circuits.any():
        usable = [_leads_to(graph, circuits), _leads_to(roomy_graph, _on_circuit(roomy_graph, length_m))]
        return np.array(usable), np.full(size, np.inf)
    dead_ends = np.bincount(links[:, 0], minlength=size) == 0
    onward_m = length_m.copy()
    # Bellman-Ford relaxation for the longest path. It is bounded, because small loops would lengthen it for ever.
    for _ in range(int(MAX_DRIVE_M)):
        np.maximum.at(onward_m, links[:, 0], length_m[links[:, 0]] + onward_m[links[:, 1]])
    return np.array([np.ones(size, bool), _leads_to(roomy_graph, dead_ends & roomy)]), onward_m


def _on_circuit(graph: csr_array, length_m: np.ndarray) -> np.ndarray:
    """Return which lanes (L,) belong to a strongly connected component that is long enough to drive round."""
    _, part = connected_components(graph, connection="strong")
    looped = (np.bincount(part)[part] > 1) | graph.diagonal()
    return looped & (np.bincount(part, length_m)[part] >= SHORTEST_CIRCUIT_M)


def _leads_to(graph: csr_array, goals: np.ndarray) -> np.ndarray:
    """Return from which lanes (L,) any of the ``goals`` (L,) can be reached."""
    return np.isfinite(dijkstra(graph.T, indices=np.flatnonzero(goals), min_only=True))
