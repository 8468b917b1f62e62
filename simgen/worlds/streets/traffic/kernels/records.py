"""The structured arrays that the traffic kernels work on, and tests on their boxes.

Points belong to the town's path graph, and nodes to one actor's route. Nodes are evenly spaced, numbered from 0 and
kept in a ring buffer. Five node numbers mark the route, in this order: ``progress`` (where the actor is) <= ``free``
(the end of its free way, on which nobody is in front of it) <= ``claimed`` (the end of its claim, which it has
reserved) < ``posed`` (the nodes before have a pose and a box) < ``traced`` (the nodes before have a position).
"""

import numpy as np

from simgen.compute.jit import subkernel

TICK_S = 0.1

CAR, LARGE, PERSON = range(3)
"""The groups of actors. Each may use its own part of the paths."""
GROUP_OF = {"hatchback": CAR, "saloon": CAR, "suv": CAR, "van": CAR, "truck": LARGE, "bus": LARGE, "person": PERSON}
BIGGEST = ("van", "bus", "person")
"""The biggest kind of actor in each group, indexed by CAR, LARGE or PERSON."""

SMOOTHING_NODES = 7
"""A pose is a weighted mean over this many nodes each way."""
LONGEST_RUN_NODES = 200
"""The most nodes that are claimed at once without a place to stop. After so many, a claim may end anywhere."""
DRAWS = 127  # An actor's random numbers are drawn beforehand and reused, so that stepping needs no generator.
IGNORE_LIMITS = float(np.finfo(np.float32).max)
"""A speed factor that overrides every speed limit except the 0 before a dead end. It is finite, as inf * 0 is NaN."""
LEVEL_GAP_M = 4.0
"""Bodies further apart than this in height are on different levels."""

POINT = np.dtype(
    [
        ("centre_m", "f8", 3),
        ("limit_m_s", "f8"),  # 0 just before a dead end
        ("preference", "f8", 3),  # by group: the odds of going this way at a fork; 0 bars it
        ("first_edge", "i8"),
        ("edges", "i8"),
        ("may_stop", "u1", 3),  # by group: a body standing here holds up only those behind it
    ],
    align=True,
)

BOX = [
    ("x", "f8"),
    ("y", "f8"),
    ("z", "f8"),
    ("cos", "f4"),
    ("sin", "f4"),
    ("half_length", "f4"),
    ("half_width", "f4"),
]
"""A rectangle seen from above, in metres."""

NODE = np.dtype(
    [
        *BOX,  # contains the actor's body while that is within half a step of this node
        ("yaw", "f8"),  # unwrapped, so that it can be interpolated
        ("rank", "i8"),  # when the node was claimed; where two claims overlap, the lower rank goes first
        ("on_path_m", "f8", 3),
        ("pitch", "f4"),
        ("speed_m_s", "f4"),
        ("offset_m", "f4"),  # along the edge from one point to the next
        ("point", "i4"),
        ("next_point", "i4"),
        ("may_stop", "?"),
    ],
    align=True,
)

ACTOR = np.dtype(
    [
        ("group", "i8"),  # CAR, LARGE or PERSON
        ("length_m", "f8"),
        ("width_m", "f8"),
        ("margin_m", "f8"),  # added around the body to make its boxes
        ("step_m", "f8"),  # between nodes
        ("weights", "f8", SMOOTHING_NODES + 1),  # of the smoothing window, by distance in nodes
        ("speed_factor", "f8"),  # the free-flow speed is this times the limit, up to top_speed_m_s
        ("top_speed_m_s", "f8"),
        ("max_acceleration_m_s2", "f8"),
        ("braking_m_s2", "f8"),
        ("cornering_m_s2", "f8"),
        ("headway_s", "f8"),
        ("lookahead_m", "f8"),  # claimed beyond the braking distance
        ("pause_s", "f8"),  # a person stands this long, then walks for walk_s
        ("walk_s", "f8"),
        ("commanded_m_s", "f8"),  # a script's speed, in force while commanded_braking_m_s2 is above 0
        ("commanded_braking_m_s2", "f8"),
        ("draws", "f8", DRAWS),  # uniform numbers, used in turn at forks
        ("forks", "i8"),  # the number of draws used so far
        ("progress", "f8"),
        ("free", "i8"),
        ("claimed", "i8"),
        ("posed", "i8"),
        ("traced", "i8"),
        ("ahead", "i8"),  # the actor in the way just beyond free, or -1
        ("speed_m_s", "f8"),
        ("acceleration_m_s2", "f8"),
        ("rest_s", "f8"),  # counts down; the actor pauses while this is above 0
        ("refused_s", "f8"),  # how long it has failed to claim more
        ("blocking", "?"),  # its claim ends in the way of another's, so it tries to claim further
        ("placed", "?"),
    ],
    align=True,
)


@subkernel
def node_at(route: np.ndarray, number: int) -> np.void:
    """Return a route's node by its number. The ring's length is a power of two, so a mask wraps the number."""
    return route[number & (len(route) - 1)]


@subkernel
def nearest_node(actor: np.void) -> int:
    return int(actor["progress"] + 0.5)


@subkernel
def overlap(a: np.void, b: np.void) -> bool:
    """Return whether two boxes on the same level meet, by the separating axis test."""
    dx, dy = b["x"] - a["x"], b["y"] - a["y"]
    cos = abs(a["cos"] * b["cos"] + a["sin"] * b["sin"])
    sin = abs(a["cos"] * b["sin"] - a["sin"] * b["cos"])
    a_long, a_wide, b_long, b_wide = a["half_length"], a["half_width"], b["half_length"], b["half_width"]
    return (
        (abs(b["z"] - a["z"]) < LEVEL_GAP_M)
        & (abs(dx * a["cos"] + dy * a["sin"]) < a_long + b_long * cos + b_wide * sin)
        & (abs(dy * a["cos"] - dx * a["sin"]) < a_wide + b_long * sin + b_wide * cos)
        & (abs(dx * b["cos"] + dy * b["sin"]) < b_long + a_long * cos + a_wide * sin)
        & (abs(dy * b["cos"] - dx * b["sin"]) < b_wide + a_long * sin + a_wide * cos)
    )


@subkernel
def alignment(a: np.void, b: np.void) -> float:
    """Return the cosine of the angle between two boxes' headings."""
    return a["cos"] * b["cos"] + a["sin"] * b["sin"]
