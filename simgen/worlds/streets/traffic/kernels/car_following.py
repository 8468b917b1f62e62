"""Move each actor as fast as limits, bends and its free way allow, after Krauss's car-following model."""

import math

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.worlds.streets.traffic.kernels.records import PERSON, TICK_S, alignment, nearest_node, node_at, overlap

X, Y, Z, YAW, PITCH, TRAVELLED = range(6)
"""The rows of a snapshot (6, A), which holds every actor's pose and distance travelled at one tick."""

HARDEST_BRAKING_M_S2 = 7.5
"""Every actor can always stop within its free way at this rate."""
FIRM_BRAKING_M_S2 = 5.5
RESPONSE_S = 0.45
"""The time constant with which speed approaches the target speed."""
ACCELERATION_LAG_S = 0.2
"""The time constant with which acceleration approaches the desired one, which limits jerk."""
CRAWL_M_S = 0.25
"""A target speed below this becomes 0, unless the actor's top speed is itself nearly as low."""
STOPPING_M_S2 = 0.5  # The least deceleration of an actor whose target speed is 0.
STANDOFF_NODES = 1.0  # An actor stops this far short of the end of its free way.
GIVING_WAY_NODES = 2.0
"""The extra gap that an actor keeps to one that crosses its route, as opposed to one that it follows."""
BEND_BRAKING_SHARE = 0.75  # The share of its usual deceleration with which an actor slows for bends and limits.


@kernel
def move(actors: np.ndarray, routes: np.ndarray, snapshot: np.ndarray, starting: bool) -> None:
    """Advance by one tick and update ``snapshot`` (6, A). When ``starting``, take up the target speed at once."""
    for i in range(len(actors)):
        actor, route = actors[i], routes[i]
        target = min(_road_speed(actor, route), _traffic_speed(i, actors, routes))
        if target < CRAWL_M_S and target < actor["top_speed_m_s"] / 2:
            target = 0.0
        if starting:
            actor["speed_m_s"] = target
        _accelerate(actor, target)
        actor["progress"] += actor["speed_m_s"] * TICK_S / actor["step_m"]
        actor["rest_s"] -= TICK_S
        if actor["rest_s"] < -actor["walk_s"]:
            actor["rest_s"] = actor["pause_s"]
        record_pose(actor, route, snapshot, i)


@subkernel
def _road_speed(actor: np.void, route: np.ndarray) -> float:
    """Return the speed from which every bend and limit ahead can be met by gentle braking."""
    # Names that end in 2 are squared speeds. Braking at b over a distance d takes 2 b d off the squared speed.
    min_speed_sq, lag_m = math.inf, actor["speed_m_s"] * (RESPONSE_S + ACCELERATION_LAG_S)
    for number in range(int(actor["progress"]), actor["posed"]):
        distance_m = max((number - actor["progress"]) * actor["step_m"] - lag_m, 0.0)
        braking_speed_sq = 2 * BEND_BRAKING_SHARE * actor["braking_m_s2"] * distance_m
        if braking_speed_sq > min_speed_sq:
            break
        min_speed_sq = min(min_speed_sq, node_at(route, number)["speed_m_s"] ** 2 + braking_speed_sq)
    return math.sqrt(min_speed_sq)


@subkernel
def _safe_speed(gap_m: float, braking_m_s2: float, delay_s: float, leader_m_s: float) -> float:
    """Return Krauss's safe speed, from which one stops, after a delay, behind a leader that brakes equally hard."""
    lost = braking_m_s2 * delay_s
    return math.sqrt(lost * lost + leader_m_s * leader_m_s + 2 * braking_m_s2 * max(gap_m, 0.0)) - lost


@subkernel
def _traffic_speed(i: int, actors: np.ndarray, routes: np.ndarray) -> float:
    """Return the highest speed that is safe behind the actor ahead, and before the end of the claim."""
    actor = actors[i]
    step_m, braking, headway_s = actor["step_m"], actor["braking_m_s2"], actor["headway_s"]
    gap_m = (actor["free"] - STANDOFF_NODES - actor["progress"]) * step_m
    leader_m_s = 0.0
    if actor["ahead"] >= 0:
        other = actors[actor["ahead"]]
        body, blocked = node_at(routes[actor["ahead"]], nearest_node(other)), node_at(routes[i], actor["free"] + 1)
        if (other["group"] == PERSON) == (actor["group"] == PERSON) and _just_ahead(body, blocked):
            leader_m_s = other["speed_m_s"] * max(alignment(body, blocked), 0.0)
            # Without this the gap would grow a whole node at a time, and the follower would surge.
            gap_m += (other["progress"] - nearest_node(other) - 0.5) * step_m
        else:
            gap_m -= GIVING_WAY_NODES * step_m
    claim_m = (actor["claimed"] - STANDOFF_NODES - actor["progress"]) * step_m
    return min(
        _safe_speed(gap_m, braking, headway_s, leader_m_s),
        _safe_speed(gap_m, FIRM_BRAKING_M_S2, RESPONSE_S + ACCELERATION_LAG_S, 0.0),
        _safe_speed(claim_m, braking, headway_s, 0.0),
    )


@subkernel
def _just_ahead(body: np.void, blocked: np.void) -> bool:
    """Return whether the box ``body`` overlaps the box ``blocked``, or is at most a few lengths ahead of it."""
    dx, dy = body["x"] - blocked["x"], body["y"] - blocked["y"]
    along_m = dx * blocked["cos"] + dy * blocked["sin"]
    return overlap(body, blocked) or 0 < along_m < 3 * (body["half_length"] + blocked["half_length"])


@subkernel
def _accelerate(actor: np.void, target_m_s: float) -> None:
    """Change the speed smoothly towards a target, but never leave it too high to stop within the free way."""
    speed = actor["speed_m_s"]
    desired = min(max((target_m_s - speed) / RESPONSE_S, -FIRM_BRAKING_M_S2), actor["max_acceleration_m_s2"])
    if actor["commanded_braking_m_s2"] > 0:
        commanded = (actor["commanded_m_s"] - speed) / RESPONSE_S if actor["commanded_m_s"] > 0 else -math.inf
        desired = min(desired, max(commanded, -actor["commanded_braking_m_s2"]))
    if target_m_s == 0:
        desired = min(desired, -STOPPING_M_S2)
    acceleration = actor["acceleration_m_s2"] + (desired - actor["acceleration_m_s2"]) * TICK_S / (
        ACCELERATION_LAG_S + TICK_S
    )
    free_m = (actor["free"] - actor["progress"]) * actor["step_m"]
    highest = _safe_speed(free_m, HARDEST_BRAKING_M_S2, TICK_S, 0.0)
    actor["speed_m_s"] = max(min(speed + acceleration * TICK_S, highest), 0.0)
    actor["acceleration_m_s2"] = (actor["speed_m_s"] - speed) / TICK_S


@subkernel
def record_pose(actor: np.void, route: np.ndarray, snapshot: np.ndarray, i: int) -> None:
    """Write an actor's pose, on the cubic B-spline through its nodes, into column ``i`` of the snapshot."""
    number = int(actor["progress"])
    u = actor["progress"] - number
    v = 1 - u
    weights = (v * v * v / 6, 2 / 3 - u * u * (1 - u / 2), 2 / 3 - v * v * (1 - v / 2), u * u * u / 6)
    x = y = z = yaw = pitch = 0.0
    for k in range(4):
        node, weight = node_at(route, number - 1 + k), weights[k]
        x, y, z = x + weight * node["x"], y + weight * node["y"], z + weight * node["z"]
        yaw, pitch = yaw + weight * node["yaw"], pitch + weight * node["pitch"]
    dx, dy, dz = x - snapshot[X, i], y - snapshot[Y, i], z - snapshot[Z, i]
    snapshot[TRAVELLED, i] += math.sqrt(dx * dx + dy * dy + dz * dz)
    snapshot[X, i], snapshot[Y, i], snapshot[Z, i], snapshot[YAW, i], snapshot[PITCH, i] = x, y, z, yaw, pitch
