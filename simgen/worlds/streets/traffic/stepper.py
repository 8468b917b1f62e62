"""Hold the actors of a clip, and advance them one tick at a time."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from simgen.compute.disk_cache import cached
from simgen.scenario.clip import Clip
from simgen.seeds import stream
from simgen.worlds.streets.roads.network import RoadNetwork
from simgen.worlds.streets.town.town import Town
from simgen.worlds.streets.traffic.kernels.car_following import TRAVELLED, move
from simgen.worlds.streets.traffic.kernels.records import CAR
from simgen.worlds.streets.traffic.kernels.right_of_way import extend_claims
from simgen.worlds.streets.traffic.kernels.routes import extend_routes
from simgen.worlds.streets.traffic.paths.footpaths import footpaths
from simgen.worlds.streets.traffic.paths.graph import PathGraph
from simgen.worlds.streets.traffic.paths.regions import choose_start, split_into_regions
from simgen.worlds.streets.traffic.paths.roadways import roadways
from simgen.worlds.streets.traffic.paths.stops import point_table
from simgen.worlds.streets.traffic.population import CAMERA_LOOKAHEAD_M, populate
from simgen.worlds.streets.traffic.signals import Signals

FIRST_TICK = -2  # The spline needs ticks before t = 0.


class TownPaths(NamedTuple):
    """What all clips in a town share. ``paths`` is ``roads`` plus the footpaths, and ``points`` is its records."""

    roads: PathGraph
    paths: PathGraph
    points: np.ndarray
    regions: Sequence[np.ndarray]


_PATHS_BY_TOWN: WeakKeyDictionary[Town, TownPaths] = WeakKeyDictionary()


def town_paths(town: Town) -> TownPaths:
    """Return a town's paths, which are worked out once and kept for as long as the town is."""
    if town not in _PATHS_BY_TOWN:
        layout = town.network, town.walkways_m, town.crossings_m
        _PATHS_BY_TOWN[town] = cached(("paths", layout), lambda: _find_paths(*layout))
    return _PATHS_BY_TOWN[town]


def _find_paths(network: RoadNetwork, walkways_m: Sequence[np.ndarray], crossings_m: np.ndarray) -> TownPaths:
    roads, left_m = roadways(network)
    paths = roads.joined(footpaths(walkways_m, crossings_m, roads))
    return TownPaths(roads, paths, point_table(paths), split_into_regions(roads, left_m))


def start_point(town: Town, clip: Clip) -> int:
    """Return the lane point, in the clip's region, where the camera vehicle's route begins."""
    roads, _, points, regions = town_paths(town)
    rng = stream(clip.seed, clip.map, clip.region, "start")
    return choose_start(roads, points["may_stop"][: len(roads), CAR], regions[clip.region % len(regions)], rng)


class Stepper:
    """The actors at one tick, beginning with ``FIRST_TICK``. Actor 0 is the camera vehicle."""

    kinds: tuple[str, ...]
    """A key of ``SIZES_M`` for each actor."""
    snapshot: np.ndarray
    """(6, A): each actor's x, y, z, yaw, pitch and distance travelled at this tick."""
    signals: Signals

    def __init__(self, town: Town, clip: Clip) -> None:
        self._key = clip.seed, clip.map, clip.region
        self.roads, paths, self.points, _ = town_paths(town)
        self._edge_ends = paths.graph.indices
        start, rng = start_point(town, clip), self.rng("actors")
        self.kinds, self.actors, self.routes = populate(town, clip.traffic, paths, self.points, start, rng)
        self.actors["lookahead_m"][0] = CAMERA_LOOKAHEAD_M
        # Without lamps traffic lights are only scenery, and without traffic they keep their colour.
        lights = town.poses_of("traffic_light") if clip.lamps else np.empty((0, 4, 4))
        self.signals = Signals(lights, town.network.lanes, paths, self.rng("signals"))
        self.signals.start(self.actors, self.routes)
        self._signals_change = len(self.signals.aspects) and (clip.traffic.vehicles or clip.traffic.speed_m_s != 0)

        self.tick = FIRST_TICK - 1
        self.snapshot = np.zeros((TRAVELLED + 1, len(self.kinds)))
        self.step()
        self.snapshot[TRAVELLED] = self.rng("strides").uniform(0, 10, len(self.kinds))

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(*self._key, purpose)

    def step(self) -> None:
        self.tick += 1
        self.extend(self.actors, self.routes)
        if self._signals_change:
            self.signals.step(self.actors, self.routes)
        extend_claims(self.actors, self.routes, self.signals.closed, self.tick - FIRST_TICK + 1)
        move(self.actors, self.routes, self.snapshot, self.tick == FIRST_TICK)

    def extend(self, actors: np.ndarray, routes: np.ndarray) -> None:
        """Extend these actors' routes to well beyond their horizons."""
        extend_routes(actors, routes, self.points, self._edge_ends)

    def add(self, kind: str, actor: np.ndarray, route: np.ndarray, pose: np.ndarray) -> int:
        """Add an ``ACTOR`` (1,) with its route (1, ring) and its column of the snapshot, and return its number."""
        self.kinds += (kind,)
        self.actors, self.routes = np.concatenate([self.actors, actor]), np.concatenate([self.routes, route])
        self.snapshot = np.column_stack([self.snapshot, pose])
        return len(self.kinds) - 1

    @property
    def last_rank(self) -> int:
        """The rank that comes after every claim so far, and before those of the next tick."""
        return (self.tick - FIRST_TICK + 2) * len(self.actors) - 1
