"""Plan the junctions of generated streets: their size, turning lanes, rounded corners and crossings.

An arm is a street that meets a junction, and its mouth is where it does so.
"""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from simgen.worlds.modelling.polylines import connecting_curve, headings, parallel, resample, rightward, turn_rad
from simgen.worlds.streets.roads.network import Lane
from simgen.worlds.streets.roads.plan import Band, Ribbon, RoadPlan
from simgen.worlds.streets.roads.procedural import markings
from simgen.worlds.streets.roads.procedural.layouts import CrossSection

VERGE_M = 0.9
_KERB_RADIUS_M = 8.0
_COUNTRY_KERB_RADIUS_M = 12.0
_PARKED_KERB_RADIUS_M = 6.5
_MOTORWAY_KERB_RADIUS_M = 22.0
_MOTORWAY_SETBACK_M = 45.0
_CROSSING_APRON_M = 4.6  # Straight road between a mouth and the corner's curve, with room for a zebra crossing.
_PLAIN_APRON_M = 1.0
_CROSSING_FROM_MOUTH_M = 2.7
_AHEAD_RAD = 0.6  # A smaller change of direction counts as going straight on.
_SHARPEST_CORNER_RAD = 2.6  # Arms that are further apart than this have no corner between them.


@dataclass(frozen=True)
class Arm:
    """A street as seen from a junction at its end."""

    street: CrossSection
    centre_m: np.ndarray
    """The centre line (N, 3), which runs towards the junction and ends at the mouth."""
    arriving: range
    """The numbers of the lanes that enter the junction, from the innermost."""
    leaving: range

    @property
    def inward(self) -> np.ndarray:
        return headings(self.centre_m[-2:])[-1]

    def mouth_m(self, right_m: float) -> np.ndarray:
        """Return the point that lies ``right_m`` to the right of the mouth's middle, seen by arriving traffic."""
        return self.centre_m[-1] + right_m * rightward(self.inward)


def outer_band(street: CrossSection) -> tuple[Band, float]:
    """Return what lies beyond the carriageway, and its width."""
    return (Band.PAVEMENT, street.pavement_m) if street.pavement_m else (Band.VERGE, VERGE_M)


def _apron_m(street: CrossSection) -> float:
    return _CROSSING_APRON_M if street.pavement_m else _PLAIN_APRON_M


def _kerb_radius_m(street: CrossSection) -> float:
    if not street.pavement_m:
        return _MOTORWAY_KERB_RADIUS_M if street.motorway else _COUNTRY_KERB_RADIUS_M
    return _PARKED_KERB_RADIUS_M if street.parking_m else _KERB_RADIUS_M


def setback_m(street: CrossSection, outward: np.ndarray, others: list[tuple[CrossSection, np.ndarray]]) -> float:
    """Return how far from a junction's middle a street must end, to leave room for the kerb's curves.

    ``outward`` is the direction in which it leaves the junction, and ``others`` has the same for the other arms.
    """
    needs_m = [_MOTORWAY_SETBACK_M if street.motorway else street.kerb_m + _kerb_radius_m(street)]
    for other, other_outward in others:
        angle = abs(turn_rad(outward, other_outward))
        if angle < _SHARPEST_CORNER_RAD:
            to_corner_m = (other.kerb_m + street.kerb_m * np.cos(angle)) / np.sin(angle)
            needs_m.append(to_corner_m + max(_kerb_radius_m(street), _kerb_radius_m(other)) / np.tan(angle / 2))
    return max(needs_m) + _apron_m(street)


def add_junction(plan: RoadPlan, number: int, middle_m: np.ndarray, arms: list[Arm]) -> None:
    """Join the arms' lanes, and lay and paint the surface between them."""
    arms = sorted(arms, key=lambda arm: np.arctan2(arm.inward[1], arm.inward[0]))
    motorway = [arm for arm in arms if arm.street.motorway]
    turns: dict[int, set[int]] = {lane: set() for arm in arms for lane in arm.arriving}
    for source, target in permutations(arms, 2):
        angle = turn_rad(source.inward, -target.inward)
        # A turn is -1 for left, 0 for straight on and 1 for right. Nobody turns left across a motorway.
        turn = 0 if abs(angle) < _AHEAD_RAD else -int(np.sign(angle))
        if not (motorway and turn < 0):
            for start, end in _lane_pairs(source, target, turn):
                _add_turning_lane(plan, number, source, target, start, end)
                turns[start].add(turn)
    for arm, following in zip(arms, arms[1:] + arms[:1], strict=True):
        if not (arm.street.motorway and following.street.motorway):
            plan.ribbons.append(_corner(middle_m, arm, following))
            if arm.street.painted and not arm.street.pavement_m and not motorway:
                markings.paint_corner(plan, arm.street, following.street, plan.ribbons[-1].edges_m[1])
        _paint_mouth(plan, arm, turns)
    if motorway:
        _carry_motorway_through(plan, *motorway)


def _lane_pairs(source: Arm, target: Arm, turn: int) -> list[tuple[int, int]]:
    """Return the (arriving, leaving) lanes to join. Vehicles change lane only here, so every lane needs a link."""
    if turn:
        ends = target.leaving[-1:] if target.street.motorway else target.leaving
        return [(source.arriving[-1 if turn > 0 else 0], end) for end in ends]
    if len(source.arriving) == len(target.leaving) and not source.street.motorway:
        return list(zip(source.arriving, target.leaving, strict=True))
    return [(start, end) for start in source.arriving for end in target.leaving]


def _add_turning_lane(plan: RoadPlan, junction: int, source: Arm, target: Arm, start: int, end: int) -> None:
    before, after = plan.lanes[start], plan.lanes[end]
    # The lane stays straight for as long as the kerb does, which keeps a long vehicle's inner side off the corner.
    apron_m = min(_apron_m(source.street), _apron_m(target.street))
    centre_m = connecting_curve(before.centre_m[-1], source.inward, after.centre_m[0], -target.inward, apron_m)
    plan.lanes[start] = replace(before, successors=(*before.successors, len(plan.lanes)))
    width_m = np.linspace(before.width_m[-1], after.width_m[0], len(centre_m))
    plan.lanes.append(Lane(centre_m, width_m, (end,), min(before.speed_limit_m_s, after.speed_limit_m_s), junction))


def _corner(middle_m: np.ndarray, arm: Arm, following: Arm) -> Ribbon:
    """Return the surface from the junction's middle out to the kerb between one arm and the next on its right."""
    first, second = arm.street, following.street
    apron_m = min(_apron_m(first), _apron_m(second))
    from_m, to_m = arm.mouth_m(first.kerb_m), following.mouth_m(-second.kerb_m)
    kerb_m = connecting_curve(from_m, arm.inward, to_m, -following.inward, apron_m)
    heading = np.vstack([arm.inward, headings(kerb_m)[1:-1], -following.inward])
    band, width_m = outer_band(first)
    back_m = kerb_m + np.linspace(width_m, outer_band(second)[1], len(kerb_m))[:, None] * rightward(heading)
    # A corner stays clear of a motorway's median.
    start_m = arm.mouth_m(first.lanes_edge_m * first.motorway)
    end_m = following.mouth_m(-second.lanes_edge_m * second.motorway)
    for main, side in ((arm, following), (following, arm)):
        if main.street.motorway:
            middle_m = middle_m - main.street.lanes_edge_m * side.inward
    inner_m = np.vstack([start_m, np.tile(middle_m, (len(kerb_m) - 2, 1)), end_m])
    return Ribbon(np.stack([inner_m, kerb_m, back_m]), (Band.ROAD, band))


def street_ribbon(street: CrossSection, centre_m: np.ndarray) -> Ribbon:
    """Return the surface of a street along its centre line (N, 3)."""
    band, width_m = outer_band(street)
    offsets_m, bands = [street.kerb_m, street.kerb_m + width_m], [Band.ROAD, band]
    if street.median_m:
        offsets_m, bands = [street.median_m / 2 - 0.35, *offsets_m], [Band.MEDIAN, *bands]
    return Ribbon(parallel(centre_m, np.r_[-np.array(offsets_m[::-1]), offsets_m]), (*bands[:0:-1], *bands))


def _carry_motorway_through(plan: RoadPlan, arm: Arm, opposite: Arm) -> None:
    centre_m = connecting_curve(arm.mouth_m(0), arm.inward, opposite.mouth_m(0), -opposite.inward)
    plan.ribbons.append(street_ribbon(arm.street, np.vstack([arm.centre_m[-2], centre_m, opposite.centre_m[-2]])))
    for line_m in (centre_m, centre_m[::-1]):
        markings.paint_side(plan, arm.street, resample(line_m))


def _paint_mouth(plan: RoadPlan, arm: Arm, turns: dict[int, set[int]]) -> None:
    street = arm.street
    if street.pavement_m:
        kerbs_m = np.stack([arm.mouth_m(street.kerb_m), arm.mouth_m(-street.kerb_m)])
        plan.add_zebra_crossing(kerbs_m + _CROSSING_FROM_MOUTH_M * arm.inward)
    if street.painted and not street.motorway:
        markings.paint_stop_line(plan, street, arm.centre_m)
        for lane in arm.arriving:
            if street.lanes > 1 or (street.pavement_m and len(turns[lane]) < 3):
                markings.paint_arrow(plan, plan.lanes[lane].centre_m, turns[lane])
