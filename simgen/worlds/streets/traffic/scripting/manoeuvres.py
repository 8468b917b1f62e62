"""Spawn vehicles, set their speeds and change their lanes for a script.

A manoeuvre takes the right of way from others, but only if they can all stop short of it.
"""

import numpy as np

from simgen.compute.jit import kernel
from simgen.worlds.streets.traffic.kernels.car_following import HARDEST_BRAKING_M_S2, record_pose
from simgen.worlds.streets.traffic.kernels.records import GROUP_OF, IGNORE_LIMITS, NODE, TICK_S, nearest_node, node_at
from simgen.worlds.streets.traffic.kernels.right_of_way import meets_claim
from simgen.worlds.streets.traffic.kernels.routes import update_speeds
from simgen.worlds.streets.traffic.population import begin_routes, new_actors
from simgen.worlds.streets.traffic.stepper import Stepper

LANE_CHANGE_S = 2.5
_SHORTEST_LANE_CHANGE_LENGTHS = 2.5  # In lengths of the vehicle.
_LANE_SPACING_M = (2.0, 5.5)
_SAME_WAY_COS = 0.95
_SAME_LEVEL_M = 1.0
_RUN_UP_POINTS = 14
"""A spawned vehicle's route begins this many points behind it, since smoothing a pose needs earlier nodes."""
_FIRST_POSED = 10
_OFF_ROUTE_M = 1.5
_FURTHEST_STOP_NODES = 150
_FASTEST_M_S = 40.0


def lane_beside(stepper: Stepper, point: int, leftwards: int) -> int | None:
    """Return the point abreast of ``point`` in the lane to the left (1) or right (-1) that runs the same way."""
    roads = stepper.roads
    offset = roads.seen_from(point)
    beside = (
        (np.abs(offset.real) < 1)
        & (leftwards * offset.imag > _LANE_SPACING_M[0])
        & (leftwards * offset.imag < _LANE_SPACING_M[1])
        & (np.abs(roads.centre_m[:, 2] - roads.centre_m[point, 2]) < _SAME_LEVEL_M)
        & (np.cos(roads.yaw - roads.yaw[point]) > _SAME_WAY_COS)
        & ~roads.keep_clear
    )
    found = np.flatnonzero(beside)
    return int(found[np.argmin(np.abs(offset[found]))]) if len(found) else None


def spawn_vehicle(stepper: Stepper, kind: str, point: int, abreast_of_m: np.ndarray, speed_m_s: float) -> int | None:
    """Put a vehicle into the lane of ``point``, level with ``abreast_of_m`` (3,). Return its number, if it fits."""
    if stepper.roads.preference[point, GROUP_OF[kind]] == 0:
        return None
    start = point
    for _ in range(_RUN_UP_POINTS):
        start = stepper.roads.behind[start]
    actors = new_actors([kind], stepper.roads.limit_m_s[[point]], stepper.rng(f"spawn {len(stepper.kinds)}"))
    routes = np.empty((1, stepper.routes.shape[1]), NODE)
    begin_routes(routes, np.array([0]), np.array([start]))
    actors["speed_m_s"], actors["placed"] = speed_m_s, True
    stepper.extend(actors, routes)
    nodes = routes[0, _FIRST_POSED : 2 * _RUN_UP_POINTS]
    off_m = np.hypot(nodes["x"] - stepper.roads.centre_m[point, 0], nodes["y"] - stepper.roads.centre_m[point, 1])
    if off_m.min() > _OFF_ROUTE_M:
        return None  # The route took another branch at a fork before it reached the point.
    node = nodes[np.argmin(off_m)]
    along_m = (abreast_of_m[0] - node["x"]) * node["cos"] + (abreast_of_m[1] - node["y"]) * node["sin"]
    actors["progress"] = _FIRST_POSED + np.argmin(off_m) + along_m / actors["step_m"]
    actors["claimed"] = int(actors["progress"][0] + 0.5)
    if not take_right_of_way(stepper, -1, actors, routes, 0):
        return None
    pose = np.zeros((len(stepper.snapshot), 1))
    _record_pose(actors, routes, pose)
    return stepper.add(kind, actors, routes, pose[:, 0])


def command_speed(stepper: Stepper, number: int, speed_m_s: float, *, hard: bool = False) -> None:
    actor = stepper.actors[number]
    actor["commanded_m_s"] = speed_m_s
    actor["commanded_braking_m_s2"] = HARDEST_BRAKING_M_S2 if hard else actor["braking_m_s2"]
    _set_free_speed(stepper, number, IGNORE_LIMITS, _FASTEST_M_S)


def release(stepper: Stepper, number: int, usual: np.void) -> None:
    """End a script's control of an actor's speed, and restore the speeds of the ``ACTOR`` record ``usual``."""
    if usual["top_speed_m_s"] == 0:
        command_speed(stepper, number, 0.0)  # A vehicle that was parked still has to get to the end of its claim.
    else:
        stepper.actors[number]["commanded_braking_m_s2"] = 0
        _set_free_speed(stepper, number, usual["speed_factor"], usual["top_speed_m_s"])


def change_lane(stepper: Stepper, number: int, leftwards: int) -> int | None:
    """Bend a vehicle's route into the next lane, and return the node at which it has arrived there."""
    # Work on copies, so that a lane change that fails changes nothing.
    actors, routes = stepper.actors[[number]], stepper.routes[[number]]
    actor, route, ring = actors[0], routes[0], routes.shape[1]
    first = int(actor["progress"]) + 3  # The present pose depends on the nodes before this one.
    length_m = max(actor["speed_m_s"] * LANE_CHANGE_S, actor["length_m"] * _SHORTEST_LANE_CHANGE_LENGTHS)
    indices = (first + np.arange(round(length_m / actor["step_m"]) + 1)) % ring
    old_m, fork = route["on_path_m"][indices], route[indices[0]]
    point = lane_beside(stepper, fork["point"], leftwards)
    if point is None or stepper.roads.preference[point, actor["group"]] == 0:
        return None

    point = stepper.roads.behind[point]
    heading = np.exp(-1j * stepper.roads.yaw[point])
    fork["point"], fork["next_point"] = point, stepper.roads.ahead[point]
    fork["offset_m"] = ((old_m[0] - stepper.roads.centre_m[point])[:2] @ [1, 1j] * heading).real
    actor["traced"], actor["posed"], actor["claimed"] = first + 1, first, first - 2
    stepper.extend(actors, routes)
    apart_m = route["on_path_m"][indices] - old_m
    spacing_m = np.linalg.norm(apart_m[1:], axis=1)
    if spacing_m.min() < _LANE_SPACING_M[0] or spacing_m.max() > _LANE_SPACING_M[1]:
        return None  # The lanes part or merge.

    # Blend from the old lane to the new along a cycloid, whose sideways acceleration starts and ends at zero.
    share = np.linspace(0, 1, len(indices))
    route["on_path_m"][indices] = old_m + (share - np.sin(2 * np.pi * share) / (2 * np.pi))[:, None] * apart_m
    actor["posed"] = first
    route[(first - 1) % ring] = stepper.routes[number, (first - 1) % ring]
    stepper.extend(actors, routes)
    if not take_right_of_way(stepper, number, actors, routes, first + len(indices)):
        return None
    stepper.actors[number], stepper.routes[number] = actor, route
    return first + len(indices)


def take_right_of_way(stepper: Stepper, number: int, actors: np.ndarray, routes: np.ndarray, last: int) -> bool:
    """Claim the way to node ``last`` or beyond, and cut others' claims short. Return whether they can all stop.

    ``actors`` (1,) and ``routes`` (1, ring) are those of actor ``number``, or of a new one if that is -1.
    """
    actor, route, ring = actors[0], routes[0], routes.shape[1]
    start = int(actor["progress"] + 0.5)
    ends = max(last, _earliest_stops(actors)[0]) + np.arange(_FURTHEST_STOP_NODES)
    ends = ends[route["may_stop"][ends % ring]]
    if not len(ends):
        return False
    actor["claimed"] = actor["free"] = ends[0]
    route["rank"][np.arange(start, ends[0] + 1) % ring] = stepper.last_rank
    others = stepper.actors.copy()
    if number >= 0:
        others["placed"][number] = False
    obstacles = [(actors, routes, number)]
    while obstacles:
        cuts = _earliest_stops(others)
        if not _find_cuts(*obstacles.pop(), others, stepper.routes, cuts):
            return False
        for cut in np.flatnonzero(cuts < others["claimed"]):
            # No claim may touch the end of another, so the claims of actors queueing behind are cut too.
            others["claimed"][cut] = cuts[cut]
            end = others[[cut]]
            end["progress"] = cuts[cut]
            obstacles.append((end, stepper.routes[cut : cut + 1], int(cut)))
    stepper.actors["claimed"], stepper.actors["free"] = others["claimed"], np.minimum(others["free"], others["claimed"])
    return True


def _set_free_speed(stepper: Stepper, number: int, speed_factor: float, top_speed_m_s: float) -> None:
    stepper.actors[number]["speed_factor"], stepper.actors[number]["top_speed_m_s"] = speed_factor, top_speed_m_s
    update_speeds(stepper.actors[number : number + 1], stepper.routes[number : number + 1], stepper.points)


def _earliest_stops(actors: np.ndarray) -> np.ndarray:
    """Return the first node (A,) at which each actor could stand, if it braked as hard as it can."""
    speed_m_s = actors["speed_m_s"]
    stopping_m = speed_m_s * speed_m_s / (2 * HARDEST_BRAKING_M_S2) + speed_m_s * TICK_S
    return np.ceil(actors["progress"] + stopping_m / actors["step_m"]).astype(np.int64)


@kernel
def _record_pose(actors: np.ndarray, routes: np.ndarray, snapshot: np.ndarray) -> None:
    """Wrap the subkernel ``record_pose``, which Python cannot call directly."""
    record_pose(actors[0], routes[0], snapshot, 0)


@kernel
def _find_cuts(
    taker: np.ndarray, way: np.ndarray, number: int, actors: np.ndarray, routes: np.ndarray, cuts: np.ndarray
) -> bool:
    """Find where each actor's claim must end to avoid that of ``taker``. Return False if one cannot stop in time.

    ``cuts`` (A,) holds each actor's earliest stop on entry, and the new end of its claim on return.
    """
    for i in range(len(actors)):
        actor, route = actors[i], routes[i]
        earliest, cuts[i] = cuts[i], actor["claimed"]
        for node in range(nearest_node(actor), actor["claimed"] + 1 if i != number and actor["placed"] else 0):
            if meets_claim(node_at(route, node), taker[0], way[0]):
                if node - 1 < earliest:
                    return False
                cuts[i] = node - 1
                for stop in range(node - 1, earliest - 1, -1):
                    if node_at(route, stop)["may_stop"]:
                        cuts[i] = stop
                        break
                break
    return True
