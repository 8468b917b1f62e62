"""Place what lines the roads: street lamps, trees, signs, street furniture, guard rails and parked cars."""

import numpy as np
import shapely

from simgen.worlds.modelling.polylines import boundary_lines, headings, resample, rightward, runs
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.streets.assets import signs
from simgen.worlds.streets.assets.street_lamps import LAMP_SPACINGS_M
from simgen.worlds.streets.roads.network import Lane, Roadside
from simgen.worlds.streets.town.catalogue import CARS, STREET_TREE_SCALES, Prototype
from simgen.worlds.streets.town.site import Site, Use
from simgen.worlds.streets.town.styles import TownStyle

_MAX_PARKED = 210
_LAMP_SPACINGS_M = {lamp.__name__: spacing_m for lamp, spacing_m in LAMP_SPACINGS_M.items()}
_LAMP_INSET_M = 0.33
_FAST_M_S = 20.0  # Faster roads get gantries, and no signs at junctions.
_GANTRY_EVERY_M = 260
_VERGE_INSET_M = 1.6
_RAIL_INSET_M = 0.8
_SIGN_ROOM_M = 0.75
_ROOMY_PAVEMENT_M = 2.9
_TOWN_SIGNS = ("no_parking", "parking", "crossing", "children", "priority", "ahead")
_COUNTRY_SIGNS = ("bend", "warning", "junction", "priority")
# Pairs of a speed in m/s and the sign for speed limits below that speed.
_SPEED_SIGNS = ((9.5, "speed_30"), (15.5, "speed_50"), (23.0, "speed_80"), (np.inf, "speed_100"))


class _RoadEdge:
    """A roadside with a point every metre, so that an index is a distance along it."""

    def __init__(self, site: Site, roadside: Roadside) -> None:
        self.site, self.width_m = site, roadside.pavement_width_m
        self.kerb_m = resample(roadside.kerb_m)
        self.inward = rightward(headings(self.kerb_m))
        self.to_road_rad = np.arctan2(-self.inward[:, 1], -self.inward[:, 0])

    def every(self, spacing_m: float, jitter: float = 0.0) -> np.ndarray:
        """Return indices about ``spacing_m`` apart, from a random start."""
        at = np.arange(self.site.rng.uniform(0, spacing_m), len(self.kerb_m), spacing_m)
        at += jitter * spacing_m * self.site.rng.uniform(-0.5, 0.5, len(at))
        return at.astype(int).clip(0, len(self.kerb_m) - 1)

    def inset(self, indices: np.ndarray, inset_m: float) -> np.ndarray:
        """Return points (N, 3) ``inset_m`` behind the kerb, on the pavement or on the terrain beyond it."""
        points_m = self.kerb_m[indices] + inset_m * self.inward[indices]
        return points_m if inset_m <= self.width_m else self.site.on_ground(points_m[:, :2])

    def place_props(self, names: tuple[str, ...], indices: np.ndarray, inset_m: float, turn_rad: float = 0.0) -> None:
        """Place one of the named props at each index, facing the road or turned from that by ``turn_rad``."""
        spots = _behind_kerb(self.site, self.kerb_m[indices], self.inward[indices], self.width_m, inset_m)
        for position_m, yaw_rad in zip(spots, self.to_road_rad[indices], strict=True):
            _place_if_free(self.site, self.site.prop(pick(self.site.rng, names)), position_m, yaw_rad + turn_rad)


def _behind_kerb(site: Site, kerbs_m: np.ndarray, inward: np.ndarray, width_m: float, inset_m: float) -> np.ndarray:
    """Return spots (N, 3) for props. Where a lane runs right up to the kerb, they are further back."""
    roomier_m = max(inset_m, _SIGN_ROOM_M if width_m > _ROOMY_PAVEMENT_M or not width_m else width_m + 0.25)
    insets_m = np.where(site.corridors.margin_m(kerbs_m[:, :2]) < 0.1, roomier_m, inset_m)[:, None]
    spots = kerbs_m + insets_m * inward
    return np.where(insets_m > width_m, site.on_ground(spots[:, :2]), spots)


def _place_if_free(site: Site, prop: Prototype, position_m: np.ndarray, yaw_rad: float) -> None:
    if site.claim_spot(position_m, min(max(prop.radius_m, 0.5), 3.0) if prop.radius_m > 1.5 else 0.6, Use.SOLID):
        site.place(prop, position_m, yaw_rad)


def place_roadside_props(site: Site, style: TownStyle) -> None:
    """Place signs along the lanes, furnish every pavement, verge and median, and park cars in the bays."""
    _place_lane_signs(site, style)
    for roadside in site.ground.roadsides:
        if not roadside.enclosed and len(roadside.kerb_m) > 3:
            (_furnish_pavement if roadside.pavement_width_m else _furnish_verge)(_RoadEdge(site, roadside), style)
    for median in shapely.get_parts(site.ground.medians):
        if median.area > 20:
            _furnish_median(site, median, style)
    bays = site.ground.parking
    for pose in bays[site.rng.random(len(bays)) < min(style.parked, _MAX_PARKED / max(len(bays), 1))]:
        site.place_posed(site.prop(pick(site.rng, CARS)), pose[None])


def _neighbours(site: Site, lane: Lane) -> tuple[int, int]:
    """Return the lanes alongside a lane: towards the kerb, and towards the middle of the road."""
    return (lane.right, lane.left) if site.driving_side > 0 else (lane.left, lane.right)


def _place_lane_signs(site: Site, style: TownStyle) -> None:
    """Place signs along each outermost lane. Lane points are 1 m apart, and negative indices count from the end."""
    lanes = site.ground.network.lanes
    for lane in lanes:
        outer, inner = _neighbours(site, lane)
        if lane.junction >= 0 or outer >= 0 or len(lane.centre_m) < 25:
            continue
        is_fast = lane.speed_limit_m_s > _FAST_M_S
        if not is_fast and any(lanes[after].junction >= 0 for after in lane.successors):
            _place_sign(site, lane, -2, pick(site.rng, style.junction_signs))
            if site.rng.random() < 0.5:
                _place_sign(site, lane, -7, "street_name_sign")
        if len(lane.centre_m) > 50 and site.rng.random() < 0.6:
            _place_sign(site, lane, 14, next(name for below, name in _SPEED_SIGNS if lane.speed_limit_m_s < below))
        if len(lane.centre_m) > 110 and lane.speed_limit_m_s > 11:
            _place_sign(site, lane, -55, "direction_sign")
        if is_fast and inner >= 0:
            for index in range(len(lane.centre_m) - 40, 30, -_GANTRY_EVERY_M):
                _place_gantry(site, lane, index)


def _place_sign(site: Site, lane: Lane, index: int, name: str) -> None:
    """Place a sign at the kerb, facing the lane's traffic."""
    heading = headings(lane.centre_m)[index]
    outward = site.driving_side * rightward(heading)
    distance_m, nearest = site.kerb_tree.query((lane.centre_m[index] + 2.5 * outward)[:2])
    width_m = site.pavement_widths_m[nearest]
    if distance_m > 5 or site.enclosed[nearest] or abs(site.kerbs_m[nearest, 2] - lane.centre_m[index, 2]) > 1:
        return
    inset_m = (0.42 if width_m else _VERGE_INSET_M) + (width_m + 1.6) * (name == "direction_sign")
    position_m = _behind_kerb(site, site.kerbs_m[[nearest]], outward, width_m, inset_m)[0]
    _place_if_free(site, site.prop(name), position_m, float(np.arctan2(-heading[1], -heading[0])))


def _place_gantry(site: Site, lane: Lane, index: int) -> None:
    """Place a gantry that spans a carriageway from its median to its verge."""
    lanes, inner = site.ground.network.lanes, lane
    while (next_in := _neighbours(site, inner)[1]) >= 0:
        inner = lanes[next_in]
    heading, here_m = headings(lane.centre_m)[index], lane.centre_m[index]
    across_m = np.linalg.norm(inner.centre_m - here_m, axis=1).min()
    outward = site.driving_side * rightward(heading)
    inner_m, outer_m = across_m + lane.width_m[index] / 2 + 1.9, lane.width_m[index] / 2 + 4.2
    gantry = Prototype(signs.gantry(float(inner_m + outer_m), site.rng))
    position_m = here_m + outward * (outer_m - inner_m) / 2
    foot_m = here_m + outward * outer_m
    if abs(site.ground.height_m(foot_m[:2]) - here_m[2]) < 0.35 and site.claim_spot(foot_m, 0.5, Use.SOLID):
        site.place(gantry, position_m, np.arctan2(-heading[1], -heading[0]))


def _place_street_lamps(edge: _RoadEdge, lamp: str) -> None:
    """Place lamps along a pavement, with their arms over the road. Verges get ``TownStyle.verge_poles`` instead."""
    edge.place_props((lamp,), edge.every(_LAMP_SPACINGS_M[lamp]), _LAMP_INSET_M)


def _furnish_pavement(edge: _RoadEdge, style: TownStyle) -> None:
    site, width_m = edge.site, edge.width_m
    _place_street_lamps(edge, style.lamp)
    edge.place_props(_TOWN_SIGNS, edge.every(75, 0.8), 0.4, site.driving_side * np.pi / 2)
    if width_m > 4.2:
        edge.place_props(("bus_shelter",), edge.every(210, 0.8), 1.25)
    if style.street_trees and width_m > _ROOMY_PAVEMENT_M and site.rng.random() < style.planted:
        kind = pick(site.rng, style.street_trees) if width_m > 3.5 or not style.rows else "birch"
        spots = site.claim_spots(edge.inset(edge.every(style.tree_spacing_m), min(width_m / 4, 1)), 1, Use.SOLID)
        site.scatter(f"{kind} street", spots, STREET_TREE_SCALES if width_m < 5 else (0.95, 1.15))
    if style.furniture_every_m:
        small = ("litter_bin", "litter_bin", "hydrant", "bollard", "post_box")
        edge.place_props(small, edge.every(style.furniture_every_m, 1), 0.34 if width_m < 3 else 0.55)
        if width_m > 3.5:
            large = ("bench", "planter", "cafe_table") if width_m > 5 else ("bench", "planter")
            edge.place_props(large, edge.every(style.furniture_every_m * 1.6, 1), 1.45 if width_m > 5 else 0.9, np.pi)
    # A style with lanterns and rows of buildings is an old town, whose pavements get rows of bollards.
    if style.lamp == "lantern" and style.rows:
        for first in edge.every(90, 1):
            edge.place_props(("bollard",), np.arange(first, min(first + 16, len(edge.kerb_m)), 3), 0.3)


def _furnish_verge(edge: _RoadEdge, style: TownStyle) -> None:
    if style.verge_poles and edge.site.rng.random() < 0.65:
        edge.place_props((style.verge_poles,), edge.every(42), _VERGE_INSET_M + 0.4)
    edge.place_props(_COUNTRY_SIGNS, edge.every(230, 0.8), _VERGE_INSET_M, edge.site.driving_side * np.pi / 2)
    if not style.guard_rails:
        edge.place_props(("bollard",), edge.every(35), 0.9)


def _furnish_median(site: Site, median: shapely.Geometry, style: TownStyle) -> None:
    """Place guard rails on a median out of town, and trees or bushes on one between pavements."""
    width_m = 2 * median.area / median.length
    nearest = site.kerb_tree.query(shapely.get_coordinates(median))[1]
    is_railed = style.guard_rails and np.median(site.pavement_widths_m[nearest]) == 0
    spine = median.buffer(-min(width_m / 2 - 0.1, _RAIL_INSET_M if is_railed else np.inf))
    for line_m in map(resample, boundary_lines(spine)):
        if is_railed:
            site.fence("guard_rail", site.on_ground(resample(line_m, step_m=4.0)))
        elif style.street_trees and width_m > 1.5:
            name, room_m = (f"{style.street_trees[0]} street", 6) if width_m > 2.3 else ("bush", 2)
            site.scatter(name, site.on_ground(site.claim_spots(line_m[3::3], room_m, Use.SOLID)), STREET_TREE_SCALES)


def fence_roadsides(site: Site, style: TownStyle) -> None:
    """Place trees behind the roadside, and rails, hedges and billboards wherever there is no plot."""
    for roadside in site.ground.roadsides:
        if roadside.enclosed or len(roadside.kerb_m) < 20:
            continue
        edge = _RoadEdge(site, roadside)
        beyond_m = (edge.width_m or style.verge_m) + 1.3
        if style.billboards_every_m:
            spots = edge.every(style.billboards_every_m, 0.9)
            spots = spots[site.are_free(edge.inset(spots, beyond_m + 5)[:, :2], 3.5)]
            edge.place_props(("billboard",), spots, beyond_m + 5, site.driving_side * 1.2)
        if style.guard_rails and not edge.width_m:
            _fence(edge, ("guard_rail",), _RAIL_INSET_M, Use.SOLID, 1.0)
        if style.boundaries:
            _fence(edge, style.boundaries, beyond_m, Use.ANY, style.bounded)
        if style.roadside_trees_every_m:
            _plant_behind(edge, style, beyond_m + 1.5)


def _plant_behind(edge: _RoadEdge, style: TownStyle, inset_m: float) -> None:
    site = edge.site
    spots = edge.inset(edge.every(style.roadside_trees_every_m, 1), inset_m)[:, :2]
    spots = spots + site.rng.uniform(-0.7, 0.7, spots.shape)
    for position_m in site.sunk_into_ground(spots[site.are_free(spots, 1.2, Use.RESERVED)]):
        if site.claim_spot(position_m, 1.2, Use.SOLID):
            tree = site.prop(f"{pick(site.rng, style.trees)} near")
            site.place(tree, position_m, site.rng.uniform(0, 2 * np.pi), site.rng.uniform(0.7, 1.1) * style.tree_scale)


def _fence(edge: _RoadEdge, kinds: tuple[str, ...], inset_m: float, avoid: Use, share: float) -> None:
    """Fence a ``share`` of the free roadside, in pieces of about 110 m."""
    site, indices = edge.site, np.arange(len(edge.kerb_m))
    line_m = edge.inset(indices, inset_m)
    # On the inside of a tight bend the offset line doubles back, and gets no fence.
    forward = (np.gradient(line_m, axis=0) * headings(edge.kerb_m)).sum(axis=1) > 0.4
    free = forward & site.are_free(line_m[:, :2], 0.4, avoid)
    pieces = np.cumsum(site.rng.random(len(indices)) < 1 / 110) + 1
    for run in runs(pieces * free):
        if free[run.start] and run.stop - run.start > 8 and site.rng.random() < share:
            path_m = line_m[run]
            turn_rad = np.ptp(np.unwrap(edge.to_road_rad[run]))
            site.fence(pick(site.rng, kinds), resample(path_m, step_m=2.0 if turn_rad > len(path_m) / 60 else 4.0))
