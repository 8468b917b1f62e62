"""Cut a layout's roads where they cross, into a graph of streets that run from junction to junction."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import shapely

from simgen.worlds.modelling.polylines import resample, stations_m
from simgen.worlds.streets.roads.procedural.layouts import CrossSection, Road


@dataclass(frozen=True)
class Edge:
    street: CrossSection
    line_m: np.ndarray
    """The centre line (N, 2), from the middle of one junction to that of the next."""
    nodes: tuple[int, int]


def cut_at_junctions(roads: list[Road]) -> tuple[list[Edge], np.ndarray]:
    """Return the streets between junctions, and the places (K, 2) where one road flies over another."""
    lines = [shapely.LineString(road.line_m) for road in roads]
    cuts: list[list[tuple[float, int]]] = [[] for _ in roads]
    flyovers_m: list[np.ndarray] = []
    node = 0
    for first, second in combinations(range(len(roads)), 2):
        points = list(shapely.get_parts(lines[first].intersection(lines[second])))
        points = sorted((point for point in points if not point.is_empty), key=lines[second].project)
        if roads[first].street.motorway and roads[second].street.flyover:
            flyovers_m += list(shapely.get_coordinates(points[1:]))
            points = points[:1]
        for point in points:
            for index in (first, second):
                cuts[index].append((lines[index].project(point), node))
            node += 1
    edges = [edge for road, along in zip(roads, cuts, strict=True) for edge in _cut(road, sorted(along))]
    arms = Counter(node for edge in edges for node in edge.nodes)
    if min(arms.values()) < 3:
        raise ValueError("Two roads of a layout end at each other")
    return edges, np.reshape(flyovers_m, (-1, 2))


def _cut(road: Road, cuts: list[tuple[float, int]]) -> list[Edge]:
    line_m = road.line_m
    if np.allclose(line_m[0], line_m[-1]):
        # A loop's last street runs on past its starting point, so the line is laid out twice.
        cuts = [*cuts, (cuts[0][0] + stations_m(line_m)[-1], cuts[0][1])]
        line_m = np.vstack([line_m, line_m[1:]])
    return [
        Edge(road.street, resample(line_m, start_m, end_m), (start, end))
        for (start_m, start), (end_m, end) in pairwise(cuts)
    ]
