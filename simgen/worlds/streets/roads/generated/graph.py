"""Cut a layout's roads where they cross, into a graph of streets that run from junction to junction."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import shapely

from simgen.worlds.modelling.polylines import stations_m, stretch
from simgen.worlds.streets.roads.generated.layouts import Route, Street


@dataclass(frozen=True)
class Edge:
    street: Street
    line_m: np.ndarray
    """(N, 2), from the middle of one junction to that of the next."""
    nodes: tuple[int, int]


def cut_routes(routes: list[Route]) -> tuple[list[Edge], np.ndarray]:
    """The streets between junctions, and the places (K, 2) where one flies over another."""
    lines = [shapely.LineString(route.line_m) for route in routes]
    cuts: list[list[tuple[float, int]]] = [[] for _ in routes]
    flyovers_m: list[np.ndarray] = []
    node = 0
    for first, second in combinations(range(len(routes)), 2):
        points = list(shapely.get_parts(lines[first].intersection(lines[second])))
        points = sorted((point for point in points if not point.is_empty), key=lines[second].project)
        if routes[first].street.motorway and routes[second].street.flyover:
            flyovers_m += list(shapely.get_coordinates(points[1:]))
            points = points[:1]
        for point in points:
            for index in (first, second):
                cuts[index].append((lines[index].project(point), node))
            node += 1
    edges = [edge for route, along in zip(routes, cuts, strict=True) for edge in _cut(route, sorted(along))]
    arms = Counter(node for edge in edges for node in edge.nodes)
    if min(arms.values()) < 3:
        raise ValueError("Two routes of a layout end at each other")
    return edges, np.reshape(flyovers_m, (-1, 2))


def _cut(route: Route, cuts: list[tuple[float, int]]) -> list[Edge]:
    line_m = route.line_m
    if np.allclose(line_m[0], line_m[-1]):
        cuts = [*cuts, (cuts[0][0] + stations_m(line_m)[-1], cuts[0][1])]
        line_m = np.vstack([line_m, line_m[1:]])
    return [
        Edge(route.street, stretch(line_m, start_m, end_m), (start, end))
        for (start_m, start), (end_m, end) in pairwise(cuts)
    ]
