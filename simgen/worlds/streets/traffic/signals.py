"""Work the traffic lights of a clip that has lamps, and close the lanes that face a red light.

The approaches to a junction form two groups by their direction, which take turns. A red light only stops vehicles from
claiming the way past it. Right of way still settles who goes first, so the lights cannot cause a collision.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.spatial import KDTree

from simgen.worlds.modelling.polylines import headings
from simgen.worlds.streets.roads.network import Lane
from simgen.worlds.streets.traffic.kernels.records import PERSON, TICK_S
from simgen.worlds.streets.traffic.paths.graph import PathGraph

GREEN_S = (8.0, 16.0)
AMBER_S = 3.0
ALL_RED_S = 1.0
_STOP_LINE = slice(-8, -5)
"""The points of a lane, about a metre apart, that a vehicle's centre may not reach while its light is red."""
_TOO_NEAR_TO_STOP_M = 15.0
_SAME_WAY_COS, _SAME_ROAD_COS = 0.9, 0.7


class Aspect(IntEnum):
    """What a traffic light shows. It is also the number of the lens, from the top."""

    RED = 0
    AMBER = 1
    GREEN = 2


@dataclass
class _Junction:
    groups: tuple[int, int]
    """The group whose turn it is, and the other."""
    green_s: float
    left_s: float
    """How long the present aspect will last at least."""


class Signals:
    """The state of a town's traffic lights at one tick. A group is the lights of a junction that show the same."""

    closed: np.ndarray
    """bool (P,): the points of the paths that no vehicle may claim now."""

    def __init__(self, poses: np.ndarray, lanes: Sequence[Lane], paths: PathGraph, rng: np.random.Generator) -> None:
        """``poses`` (L, 4, 4) are the traffic lights', whose x axes face the traffic."""
        self._group_of_light, self._group_of_point = _find_groups(poses, lanes, paths)
        count = self._group_of_light.max(initial=-1) // 2 + 1
        green_s, first = rng.uniform(*GREEN_S, count), rng.integers(2, size=count)
        self._junctions = [
            _Junction((2 * n + first[n], 2 * n + 1 - first[n]), green_s[n], green_s[n] * rng.random())
            for n in range(count)
        ]
        # The last entry of these two is for the group -1, which has no light.
        self._aspects, self._is_open = np.full(2 * count + 1, Aspect.RED), np.arange(2 * count + 1) == 2 * count
        self.closed = np.zeros(len(paths), bool)

    @property
    def aspects(self) -> np.ndarray:
        """(L,): the ``Aspect`` of each of the town's traffic lights."""
        return self._aspects[self._group_of_light]

    def start(self, actors: np.ndarray, routes: np.ndarray) -> None:
        """Give the first turns, such that vehicles which begin with a claim past a light find it green."""
        to_line_m = self._furthest_claims_m(actors, routes)
        for junction in self._junctions:
            if to_line_m[junction.groups[1]] > to_line_m[junction.groups[0]]:
                junction.groups = junction.groups[::-1]
            self._aspects[junction.groups[0]], self._is_open[junction.groups[0]] = Aspect.GREEN, True
        self.closed = ~self._is_open[self._group_of_point]

    def step(self, actors: np.ndarray, routes: np.ndarray) -> None:
        """Advance by a tick. A claim is never taken back, so a light waits for the vehicles that have one past it."""
        for junction in self._junctions:
            junction.left_s -= TICK_S
        if not (due := [junction for junction in self._junctions if junction.left_s <= 0]):
            return
        to_line_m = self._furthest_claims_m(actors, routes)
        for junction in due:
            group = junction.groups[0]
            aspect, self._is_open[group] = self._aspects[group], False
            if aspect == Aspect.GREEN and to_line_m[group] < _TOO_NEAR_TO_STOP_M:
                self._aspects[group], junction.left_s = Aspect.AMBER, AMBER_S
            elif aspect == Aspect.AMBER and to_line_m[group] < 0:
                self._aspects[group], junction.left_s = Aspect.RED, ALL_RED_S
            elif aspect == Aspect.RED:
                junction.groups, junction.left_s = junction.groups[::-1], junction.green_s
                self._aspects[junction.groups[0]], self._is_open[junction.groups[0]] = Aspect.GREEN, True
        self.closed = ~self._is_open[self._group_of_point]

    def _furthest_claims_m(self, actors: np.ndarray, routes: np.ndarray) -> np.ndarray:
        """For each group, how far from its line the furthest vehicle is whose claim crosses that line, or else -1.

        A claim that ends on the line does not count. Its vehicle stops there, so the light would wait for ever.
        """
        furthest_m = np.full(len(self._aspects), -1.0)
        vehicles = np.flatnonzero(actors["group"] != PERSON)
        first = actors["progress"][vehicles].astype(int) + 1
        counts = np.maximum(actors["claimed"][vehicles] - first, 0)
        row, ahead = np.nonzero(np.arange(counts.max(initial=0)) < counts[:, None])
        nodes = (first[row] + ahead + [[0], [1]]) % routes.shape[1]
        group, next_group = self._group_of_point[routes["point"][vehicles[row], nodes]]
        leaves = group != next_group
        np.maximum.at(furthest_m, group[leaves], (ahead * actors["step_m"][vehicles[row]])[leaves])
        return furthest_m


def _find_groups(poses: np.ndarray, lanes: Sequence[Lane], paths: PathGraph) -> tuple[np.ndarray, np.ndarray]:
    """Return the group of each traffic light (L,) and each point (P,), or -1. Junction n has groups 2n and 2n + 1."""
    of_light, of_point = np.full(len(poses), -1), np.full(len(paths), -1)
    approaches = [
        (lane, junction)
        for lane in lanes
        if lane.junction < 0 and (junction := max((lanes[n].junction for n in lane.successors), default=-1)) >= 0
    ]
    if not approaches or not len(poses):
        return of_light, of_point
    ends_m = np.array([lane.centre_m[-1] for lane, _ in approaches])
    ways = np.array([headings(lane.centre_m)[-1] for lane, _ in approaches])
    junctions, points = np.array([junction for _, junction in approaches]), KDTree(paths.centre_m)
    first_ways: dict[int, np.ndarray] = {}
    for light, pose in enumerate(poses):
        facing = ways @ -pose[:3, 0] > _SAME_WAY_COS
        nearest = np.where(facing, np.linalg.norm(ends_m - pose[:3, 3], axis=1), np.inf).argmin()
        junction = junctions[nearest]
        is_across = abs(first_ways.setdefault(junction, ways[nearest]) @ ways[nearest]) < _SAME_ROAD_COS
        of_light[light] = 2 * list(first_ways).index(junction) + is_across
        for index in np.flatnonzero(facing & (junctions == junction)):
            of_point[points.query(approaches[index][0].centre_m[_STOP_LINE])[1]] = of_light[light]
    return of_light, of_point
