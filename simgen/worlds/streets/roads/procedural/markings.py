"""Plan the road markings and parking bays of generated streets."""

import numpy as np

from simgen.worlds.modelling.polylines import headings, parallel, resample, rightward, stations_m
from simgen.worlds.streets.roads.plan import RoadPlan, Stripe
from simgen.worlds.streets.roads.procedural.layouts import CrossSection

_STOP_LINE_M = 0.45
_EDGE_LINE_OUTSET_M = 0.1
_SOLID_APPROACH_M = 14.0  # The centre line is unbroken this close to a junction.
_ARROW_BACK_M = 11.0  # The distance from a turn arrow's tail to the end of its lane.


def paint_centre(plan: RoadPlan, street: CrossSection, centre_m: np.ndarray, yellow: bool) -> None:
    """Add the line between the two directions of traffic."""
    if not street.painted or street.median_m:
        return
    length_m = stations_m(centre_m)[-1]
    if street.lanes > 1:
        plan.stripes += [Stripe(line_m, 0.12, yellow=yellow) for line_m in parallel(centre_m, [-0.13, 0.13])]
    elif length_m < 4 * _SOLID_APPROACH_M:
        plan.stripes.append(Stripe(centre_m, yellow=yellow))
    else:
        ends_m = [0, _SOLID_APPROACH_M, length_m - _SOLID_APPROACH_M, length_m]
        for part in range(3):
            plan.stripes.append(Stripe(resample(centre_m, *ends_m[part : part + 2]), dashed=part == 1, yellow=yellow))


def paint_side(plan: RoadPlan, street: CrossSection, centre_m: np.ndarray) -> None:
    """Add the lane lines, edge lines and parking bays to the right of the street's middle."""
    if street.parking_m:
        _add_parking(plan, street, centre_m)
    if not street.painted:
        return
    for lane in range(1, street.lanes):
        plan.stripes.append(Stripe(parallel(centre_m, street.lane_offset_m(lane) - street.lane_m / 2), dashed=True))
    if not street.pavement_m:
        edge_m = parallel(centre_m, street.lanes_edge_m + _EDGE_LINE_OUTSET_M)
        plan.stripes.append(Stripe(edge_m, 0.2 if street.motorway else 0.14))
    if street.motorway:
        plan.stripes.append(Stripe(parallel(centre_m, street.median_m / 2 + 0.15), 0.2))


def _add_parking(plan: RoadPlan, street: CrossSection, centre_m: np.ndarray) -> None:
    ends_m = plan.add_parking_bays(parallel(centre_m, street.kerb_m - 1.3))
    if street.painted and len(ends_m):
        plan.stripes.append(Stripe(parallel(ends_m, -1.2), 0.1))
        plan.stripes += [Stripe(tick_m, 0.1) for tick_m in parallel(ends_m, [-1.13, 1.0]).swapaxes(0, 1)]


def paint_corner(plan: RoadPlan, street: CrossSection, following: CrossSection, kerb_m: np.ndarray) -> None:
    """Carry the edge line of a street without pavements round a junction's corner."""
    insets_m = np.linspace(street.shoulder_m, following.shoulder_m, len(kerb_m)) - _EDGE_LINE_OUTSET_M
    plan.stripes.append(Stripe(kerb_m - insets_m[:, None] * rightward(headings(kerb_m))))


def paint_stop_line(plan: RoadPlan, street: CrossSection, centre_m: np.ndarray) -> None:
    """Add a line across the lanes that arrive at the end of ``centre_m``, just clear of their other lines."""
    heading = headings(centre_m)[-1]
    across_m = np.array([[street.median_m / 2 + 0.1], [street.lanes_edge_m]]) * rightward(heading)
    plan.stripes.append(Stripe(centre_m[-1] + heading * (_STOP_LINE_M / 2 + 0.02) + across_m, _STOP_LINE_M))


def paint_arrow(plan: RoadPlan, lane_m: np.ndarray, turns: set[int]) -> None:
    """Add an arrow that shows the turns at the end of a lane: -1 is left, 0 straight on and 1 right."""
    length_m = stations_m(lane_m)[-1]
    if length_m < 2 * _ARROW_BACK_M:
        return
    tail_m, tip_m = resample(lane_m, length_m - _ARROW_BACK_M, length_m - _ARROW_BACK_M + 1.0, 2.0)
    ahead = tip_m - tail_m
    axes = np.stack([ahead, rightward(ahead)])

    def add(start: tuple[float, float], end: tuple[float, float], width_m: float, end_width_m: float) -> None:
        plan.stripes.append(Stripe(tail_m + np.array([start, end]) @ axes, width_m, end_width_m))

    add((0, 0), (3.0 if 0 in turns else 2.05, 0), 0.18, 0.18)
    if 0 in turns:
        add((3.0, 0), (4.6, 0), 0.7, 0.02)
    for side in sorted(turns - {0}):
        add((1.8, 0.09 * side), (1.8, 0.45 * side), 0.5, 0.5)
        add((1.8, 0.45 * side), (1.8, 0.95 * side), 1.6, 0.02)
