"""Create a clip's vehicles and people, and choose where they start."""

import numpy as np

from simgen.scenario.clip import TrafficLoad
from simgen.worlds.streets.actor_sizes import SIZES_M
from simgen.worlds.streets.town.town import Town
from simgen.worlds.streets.traffic.kernels.records import (
    ACTOR,
    CAR,
    DRAWS,
    GROUP_OF,
    IGNORE_LIMITS,
    LARGE,
    LONGEST_RUN_NODES,
    NODE,
    PERSON,
    SMOOTHING_NODES,
)
from simgen.worlds.streets.traffic.kernels.right_of_way import place_if_clear
from simgen.worlds.streets.traffic.kernels.routes import extend_routes
from simgen.worlds.streets.traffic.paths.graph import PathGraph

CAMERA_KIND = "saloon"
VEHICLE_SHARES = {"hatchback": 0.28, "saloon": 0.27, "suv": 0.22, "van": 0.12, "truck": 0.07, "bus": 0.04}
MAX_ACTORS = {CAR: 1000, PERSON: 1500}
"""On a map with room for more, only the paths nearest the camera are populated."""
MAX_PER_KM = {CAR: 50.0, PERSON: 300.0}
"""Denser traffic than this jams."""
IN_VIEW_M = (10.0, 90.0)
IN_VIEW_COS = 0.8
IN_VIEW_ODDS = 2.5
"""Actors are this much likelier to start in front of the camera, so that short clips have something in them."""
PLACING_ROUNDS = 8  # An actor tries up to this many starting points, and is left out if all are taken.
STANDING_SHARE = 0.15  # The share of people who pause now and then.
CAMERA_LOOKAHEAD_M = 65.0
"""The camera vehicle claims its way earlier than others do, so they give way to it."""
# An actor starts this many nodes along its route, since smoothing needs nodes behind it.
_FIRST_PROGRESS = SMOOTHING_NODES + 4
_WINDOW_LENGTHS = {CAR: 0.3, LARGE: 0.26, PERSON: 0.45}
"""The standard deviation of the smoothing window, in body lengths."""

# For each field of ACTOR, the uniform range (low, high) of cars, of large vehicles and of people.
_PARAMETER_RANGES: dict[str, tuple[tuple[float, float], ...]] = {
    "step_m": ((1.0, 1.0), (1.0, 1.0), (0.25, 0.25)),
    "margin_m": ((0.1, 0.1), (0.1, 0.1), (0.02, 0.02)),
    "speed_factor": ((0.88, 1.08), (0.85, 0.95), (0.7, 1.25)),
    "top_speed_m_s": ((33.0, 33.0), (24.0, 24.0), (2.0, 2.0)),
    "max_acceleration_m_s2": ((1.6, 2.4), (1.0, 1.4), (0.8, 1.2)),
    "braking_m_s2": ((2.2, 2.8), (1.8, 2.2), (1.2, 1.2)),
    "cornering_m_s2": ((2.2, 3.0), (1.6, 2.0), (1.0, 1.4)),
    "headway_s": ((1.2, 1.5), (1.4, 1.7), (0.7, 0.7)),
    "lookahead_m": ((8.0, 8.0), (8.0, 8.0), (1.0, 1.0)),
    "walk_s": ((1.0, 1.0), (1.0, 1.0), (15.0, 60.0)),
}


def populate(
    town: Town, load: TrafficLoad, paths: PathGraph, points: np.ndarray, start: int, rng: np.random.Generator
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """Return the actors' kinds, ``ACTOR`` records (A,) and routes of ``NODE`` records (A, ring). The camera is 0."""
    offset = paths.seen_from(start)
    distance_m = np.abs(offset)
    in_view = (offset.real > np.maximum(IN_VIEW_COS * distance_m, IN_VIEW_M[0])) & (distance_m < IN_VIEW_M[1])
    # A walkway makes two paths, one each way.
    per_km = {CAR: town.vehicles_per_km * load.vehicles, PERSON: town.walkers_per_km * load.walkers / 2}
    crowds = {group: _count_and_start_odds(paths, group, per_km[group], distance_m, in_view) for group in per_km}
    groups = np.repeat([CAR, CAR, PERSON], [1, crowds[CAR][0], crowds[PERSON][0]])
    # A truck or bus just ahead would fill the picture for the whole clip.
    blocks_view = (offset.real > 0) & (np.abs(offset.imag) < IN_VIEW_M[0]) & (np.cos(paths.yaw - paths.yaw[start]) > 0)
    takes_large = (paths.preference[:, LARGE] > 0) & ~(blocks_view & (distance_m < 2 * IN_VIEW_M[1]))

    kinds = np.full(len(groups), CAMERA_KIND, object)
    actors = np.zeros(len(groups), ACTOR)
    actors[:1] = _camera_vehicle(load, paths.limit_m_s[start], rng)
    routes = np.empty((len(groups), _ring_nodes(actors[0])), NODE)
    begin_routes(routes, np.array([0]), np.array([start]))
    for _ in range(PLACING_ROUNDS):
        for group, (_, odds) in crowds.items():
            waiting = 1 + np.flatnonzero((groups[1:] == group) & ~actors["placed"][1:])
            if len(waiting):
                starts = rng.choice(len(paths), len(waiting), p=odds / odds.sum())
                kinds[waiting] = "person" if group == PERSON else _vehicle_kinds(takes_large[starts], rng)
                actors[waiting] = new_actors(kinds[waiting].tolist(), paths.limit_m_s[starts], rng)
                begin_routes(routes, waiting, starts)
        extend_routes(actors, routes, points, paths.graph.indices)
        place_if_clear(actors, routes)
    placed = actors["placed"]
    return tuple(kinds[placed]), actors[placed], routes if placed.all() else routes.compress(placed, axis=0)


def _count_and_start_odds(
    paths: PathGraph, group: int, per_km: float, distance_m: np.ndarray, in_view: np.ndarray
) -> tuple[int, np.ndarray]:
    """Return how many vehicles or people there are, and the odds (P,) of one starting at each point."""
    length_m = paths.spacing_m * (paths.preference[:, group] > 0) * (paths.limit_m_s > 0)
    expected = length_m * min(per_km, MAX_PER_KM[group]) / 1000
    nearest_first = np.argsort(distance_m, kind="stable")
    expected[nearest_first[np.cumsum(expected[nearest_first]) > MAX_ACTORS[group]]] = 0
    return round(expected.sum()), expected * np.where(in_view, IN_VIEW_ODDS, 1.0)


def _vehicle_kinds(takes_large: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    kinds = rng.choice(list(VEHICLE_SHARES), len(takes_large), p=list(VEHICLE_SHARES.values()))
    return np.where([GROUP_OF[kind] == CAR for kind in kinds] | takes_large, kinds, "van").astype(object)


def new_actors(kinds: list[str], limit_m_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return ``ACTOR`` records (A,) of these kinds with random parameters, moving at their free-flow speed."""
    actors = np.zeros(len(kinds), ACTOR)
    actors["group"] = groups = np.array([GROUP_OF[kind] for kind in kinds])
    actors["length_m"], actors["width_m"], _ = np.array([SIZES_M[kind] for kind in kinds]).T
    for name, ranges in _PARAMETER_RANGES.items():
        actors[name] = rng.uniform(*np.array(ranges)[groups].T)
    deviation = np.array([_WINDOW_LENGTHS[group] for group in groups]) * actors["length_m"] / actors["step_m"]
    weights = np.exp(-0.5 * (np.arange(SMOOTHING_NODES + 1) / deviation[:, None]) ** 2)
    actors["weights"] = weights / (2 * weights.sum(axis=1, keepdims=True) - weights[:, :1])
    # The kernels take the logarithm of these, so they must be above 0.
    actors["draws"] = 1 - rng.random((len(kinds), DRAWS))
    stands = (groups == PERSON) & (rng.random(len(kinds)) < STANDING_SHARE)
    actors["pause_s"] = stands * rng.uniform(20, 90, len(kinds))
    actors["rest_s"] = actors["pause_s"] - stands * rng.uniform(0, actors["pause_s"] + actors["walk_s"])
    actors["speed_m_s"] = np.minimum(limit_m_s * actors["speed_factor"], actors["top_speed_m_s"])
    actors["traced"], actors["posed"] = 1, SMOOTHING_NODES + 1
    actors["progress"] = actors["claimed"] = _FIRST_PROGRESS
    return actors


def _camera_vehicle(load: TrafficLoad, limit_m_s: float, rng: np.random.Generator) -> np.ndarray:
    camera = new_actors([CAMERA_KIND], np.array([limit_m_s]), rng)
    if load.speed_m_s is None:
        camera["speed_factor"], camera["speed_m_s"] = 1.0, min(limit_m_s, camera["top_speed_m_s"][0])
    else:
        camera["speed_factor"] = IGNORE_LIMITS
        camera["top_speed_m_s"] = camera["speed_m_s"] = load.speed_m_s
    return camera


def _ring_nodes(camera: np.void) -> int:
    """Return the size of the routes' ring buffers: a power of two that holds the longest route ever in use."""
    speed_m_s = max(camera["top_speed_m_s"], _PARAMETER_RANGES["top_speed_m_s"][CAR][1])
    braking_m = speed_m_s**2 / (2 * camera["braking_m_s2"]) + speed_m_s * camera["headway_s"] + CAMERA_LOOKAHEAD_M
    return 1 << int(np.ceil(np.log2(braking_m + LONGEST_RUN_NODES + 2 * SMOOTHING_NODES)))


def begin_routes(routes: np.ndarray, which: np.ndarray, starts: np.ndarray) -> None:
    """Clear the routes ``which``, and start them at the points ``starts``."""
    routes.view(np.uint8)[which] = 0  # numpy would copy records field by field.
    routes["point"][which] = routes["next_point"][which] = -1
    routes["point"][which, 0] = routes["next_point"][which, 0] = starts
