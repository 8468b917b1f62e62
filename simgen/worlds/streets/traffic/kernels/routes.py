"""Extend each actor's route: choose its way at forks, and smooth that into poses and speeds."""

import math

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.worlds.streets.traffic.kernels.records import DRAWS, LONGEST_RUN_NODES, PERSON, SMOOTHING_NODES, node_at

REVISIT_ODDS = 0.05
"""Scales the odds of a way that was taken or given up lately, so that nobody circles a block or a roundabout."""
REROUTE_AFTER_S = 4.0
"""An actor that cannot go on for this long chooses its way again."""
_PILED_UP_M = 1e-6
"""A shorter tangent gives no heading. That happens at a dead end, where nodes pile up on one spot."""
_KEPT_NODES = 3
"""The number of nodes past the claim that a change of route keeps, because poses inside the claim depend on them."""


@subkernel
def horizon(actor: np.void) -> int:
    """Return an actor's horizon, which is the node up to which its route must be free for it to keep its speed."""
    speed = actor["speed_m_s"]
    distance_m = speed * speed / (2 * actor["braking_m_s2"]) + speed * actor["headway_s"] + actor["lookahead_m"]
    return int(actor["progress"] + distance_m / actor["step_m"])


@kernel
def extend_routes(actors: np.ndarray, routes: np.ndarray, points: np.ndarray, edge_ends: np.ndarray) -> None:
    """Trace and pose every route to well beyond its horizon. An actor that is stuck first drops its unclaimed way."""
    for i in range(len(actors)):
        actor, route = actors[i], routes[i]
        if actor["refused_s"] > REROUTE_AFTER_S:
            actor["refused_s"] = 0.0
            actor["posed"] = actor["traced"] = min(actor["claimed"] + _KEPT_NODES, actor["posed"])
        while actor["posed"] <= horizon(actor) + LONGEST_RUN_NODES:
            while actor["traced"] <= actor["posed"] + SMOOTHING_NODES:
                _trace(actor, route, points, edge_ends)
            _pose(actor, route, points)


@subkernel
def _trace(actor: np.void, route: np.ndarray, points: np.ndarray, edge_ends: np.ndarray) -> None:
    """Add a node one step further along the paths."""
    last, node = node_at(route, actor["traced"] - 1), node_at(route, actor["traced"])
    point, next_point, offset_m = last["point"], last["next_point"], last["offset_m"] + actor["step_m"]
    while True:
        a, b = points[point]["centre_m"], points[next_point]["centre_m"]
        length_m = math.sqrt((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2 + (b[2] - a[2]) ** 2)
        if offset_m < length_m or points[next_point]["edges"] == 0:
            break
        offset_m -= length_m
        point, next_point = next_point, _choose(actor, route, points, edge_ends, next_point)
    share = offset_m / length_m if offset_m < length_m else 1.0
    for axis in range(3):
        node["on_path_m"][axis] = a[axis] + share * (b[axis] - a[axis])
    node["point"], node["next_point"], node["offset_m"] = point, next_point, offset_m
    actor["traced"] += 1


@subkernel
def _choose(actor: np.void, route: np.ndarray, points: np.ndarray, edge_ends: np.ndarray, point: int) -> int:
    """Choose one of the points that follow ``point``, with a chance in proportion to its odds.

    This is an exponential race: each way draws a waiting time whose rate is its odds, and the shortest wins.
    """
    first, count = points[point]["first_edge"], points[point]["edges"]
    chosen, soonest = edge_ends[first], math.inf
    for edge in range(first, first + count if count > 1 else first):
        way = edge_ends[edge]
        odds = points[way]["preference"][actor["group"]]
        for index in range(len(route)):
            if route[index]["point"] == way or route[index]["next_point"] == way:
                odds *= REVISIT_ODDS
                break
        actor["forks"] += 1
        wait = -math.log(actor["draws"][actor["forks"] % DRAWS]) / odds
        if wait < soonest:
            chosen, soonest = way, wait
    return chosen


@subkernel
def _pose(actor: np.void, route: np.ndarray, points: np.ndarray) -> None:
    """Pose the next node from a Gaussian window about as long as the wheelbase, so that the body cuts corners."""
    number = actor["posed"]
    last, node = node_at(route, number - 1), node_at(route, number)
    x = y = z = dx = dy = dz = 0.0
    for k in range(-SMOOTHING_NODES, SMOOTHING_NODES + 1):
        p, weight = node_at(route, number + k)["on_path_m"], actor["weights"][abs(k)]
        x, y, z = x + weight * p[0], y + weight * p[1], z + weight * p[2]
        # The derivative of the Gaussian gives the heading.
        dx, dy, dz = dx + k * weight * p[0], dy + k * weight * p[1], dz + k * weight * p[2]
    point, next_point = points[node["point"]], points[node["next_point"]]
    if math.hypot(dx, dy) < _PILED_UP_M:
        a, b = point["centre_m"], next_point["centre_m"]
        dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    yaw = math.atan2(dy, dx)
    turned = (yaw - last["yaw"] + math.pi) % math.tau - math.pi
    node["x"], node["y"], node["z"] = x, y, z
    node["yaw"], node["cos"], node["sin"] = last["yaw"] + turned, math.cos(yaw), math.sin(yaw)
    node["pitch"] = 0.0 if actor["group"] == PERSON else math.atan2(dz, math.hypot(dx, dy))

    # The box must also hold the body as it turns on the way to either neighbour.
    half_length, half_width, swing = actor["length_m"] / 2, actor["width_m"] / 2, abs(turned) / 2
    length_m = half_length + actor["step_m"] / 2 + 2 * actor["margin_m"] + half_width * swing
    width_m = half_width + actor["margin_m"] + half_length * swing
    node["half_length"], node["half_width"] = length_m, width_m
    if number > actor["claimed"] + 1:
        last["half_length"], last["half_width"] = max(last["half_length"], length_m), max(last["half_width"], width_m)

    node["speed_m_s"] = _speed_m_s(actor, point, turned)
    node["may_stop"] = point["may_stop"][actor["group"]] & next_point["may_stop"][actor["group"]]
    actor["posed"] += 1


@subkernel
def _speed_m_s(actor: np.void, point: np.void, turned_rad: float) -> float:
    """Return the free-flow speed at a node: the lowest of the scaled limit, the top speed and the cornering speed."""
    in_bend_m_s = math.sqrt(actor["cornering_m_s2"] * actor["step_m"] / abs(turned_rad))
    return min(point["limit_m_s"] * actor["speed_factor"], actor["top_speed_m_s"], in_bend_m_s)


@kernel
def update_speeds(actors: np.ndarray, routes: np.ndarray, points: np.ndarray) -> None:
    """Work out the speeds along routes again, after a change of speed factor or top speed."""
    for i in range(len(actors)):
        actor, route = actors[i], routes[i]
        for number in range(int(actor["progress"]), actor["posed"]):
            last, node = node_at(route, number - 1), node_at(route, number)
            node["speed_m_s"] = _speed_m_s(actor, points[node["point"]], node["yaw"] - last["yaw"])
