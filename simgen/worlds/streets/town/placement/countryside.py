"""Fill the land behind the roadside: the church, distant buildings, hedgerows, woods and the waterfront."""

from itertools import pairwise

import numpy as np
import shapely

from simgen.worlds.modelling.polygons import offset, rectangle
from simgen.worlds.modelling.polylines import boundary_lines, headings, resample, rightward, true_runs
from simgen.worlds.modelling.randomness import pick, smooth_noise
from simgen.worlds.streets.roads.surface.materials import CROPS
from simgen.worlds.streets.town.buildings import landmarks
from simgen.worlds.streets.town.catalogue import Prototype
from simgen.worlds.streets.town.placement.plots import place_building
from simgen.worlds.streets.town.site import SURROUNDINGS_M, Site, Use
from simgen.worlds.streets.town.styles import TownStyle

_DISTANT_VARIANTS = 14
_HEDGE_OUTSET_M = 2.2
# Each level of detail, its least and most distance from a road, its share of the tree density, and its range of scales.
_TREE_BANDS = (
    ("near", 0, 10, 0.35, (0.75, 1.2)),
    ("middle", 10, 20, 1.0, (0.85, 1.4)),
    ("far", 20, 50, 0.6, (1.0, 1.6)),
    ("horizon", 50, SURROUNDINGS_M, 0.07, (1.2, 1.9)),
)
_MAX_TREES_IN_A_BAND = 2400
_MOORING_M = 10.0  # The distance from the shore at which boats lie.
_NATURAL = ("bush", "grass_tuft", "cactus", "rock")
_COPSE_M = 150.0  # The wavelength of the random fields that place clearings and mix species.


def _jittered(site: Site, spacing_m: float, near_m: float, far_m: float) -> np.ndarray:
    """Return the points (N, 2) of a jittered grid that lie between two distances from a road, in random order."""
    low_m, high_m = site.low_m + SURROUNDINGS_M - far_m, site.high_m - SURROUNDINGS_M + far_m
    grid = np.mgrid[low_m[0] : high_m[0] : spacing_m, low_m[1] : high_m[1] : spacing_m].reshape(2, -1).T
    points_m = grid + site.rng.uniform(0.1, 0.9, grid.shape) * spacing_m
    distances_m = site.road_distance_m(points_m)
    return site.rng.permutation(points_m[(distances_m > near_m) & (distances_m < far_m)])


def _facing_road_rad(site: Site, point_m: np.ndarray) -> float:
    """Return the yaw that turns a building's front to the nearest road."""
    towards = site.kerbs_m[site.kerb_tree.query(point_m)[1], :2] - point_m
    return float(np.arctan2(towards[0], -towards[1]))


def place_church(site: Site) -> None:
    """Place the church on a green of its own, as near the middle of the map as there is room."""
    church = Prototype(landmarks.church(site.name, site.rng), (11.0, 29.0))
    spots = _jittered(site, 6.0, 23, 27)
    for spot_m in spots[np.argsort(np.linalg.norm(spots - (site.low_m + site.high_m) / 2, axis=1))][:200]:
        yaw_rad = _facing_road_rad(site, spot_m)
        green = rectangle(spot_m, yaw_rad, 30, 36)
        if site.is_free(green) and place_building(site, church, spot_m, yaw_rad):
            site.claim(green, Use.PLOT)
            return


def build_back_land(site: Site, style: TownStyle) -> None:
    """Place plain buildings inside the blocks and beyond the last street."""
    for spot_m in _jittered(site, style.back_spacing_m, 24, style.back_reach_m):
        building = site.building(pick(site.rng, style.back_land), _DISTANT_VARIANTS, distant=True)
        yaw_rad = _facing_road_rad(site, spot_m)
        plot = offset(rectangle(spot_m, yaw_rad, *building.footprint_m), 2.5)
        if site.is_free(plot):
            place_building(site, building, spot_m, yaw_rad)


def scatter_props(site: Site, name: str, per_hectare: float, near_m: float, far_m: float) -> None:
    """Scatter a prop over free land."""
    radius_m = site.prop(name).radius_m
    spots = _jittered(site, 100 / per_hectare**0.5, near_m, far_m)
    spots = spots[site.are_free(spots, radius_m + 0.3, Use.BUILT_ON if radius_m < 2 else Use.ANY)]
    if name not in _NATURAL:
        spots = site.claim_spots(spots, radius_m, Use.BUILT_ON)
    site.scatter(name, site.sunk_into_ground(spots, radius_m), (0.8, 1.2) if name in _NATURAL else (1, 1))


def hedge_fields(site: Site) -> None:
    """Plant hedgerows between the crop fields, and claim the fields so that no woods grow on them."""
    mesh = site.ground.mesh
    is_crop = np.array([material in CROPS for material in mesh.materials])[mesh.material]
    if not is_crop.any():
        return
    fields = shapely.get_parts(shapely.union_all(shapely.polygons(mesh.corners_m[is_crop, :, :2]), grid_size=0.01))
    for field in fields:
        border = field.buffer(_HEDGE_OUTSET_M, join_style="mitre").simplify(1.5)
        for start_m, end_m in pairwise(shapely.get_coordinates(shapely.orient_polygons(border).exterior)):
            # Two fields run along their shared edge in opposite directions. Only the northward one gets a hedge.
            if end_m[1] > start_m[1] and np.linalg.norm(end_m - start_m) > 25:
                _hedgerow(site, resample(np.stack([start_m, end_m]), step_m=4.0))
    site.claim_area(shapely.multipolygons(fields), Use.PLOT)


def _hedgerow(site: Site, line_m: np.ndarray) -> None:
    distances_m = site.road_distance_m(line_m)
    free = site.are_free(line_m, 2.0) & (distances_m > 11)
    for run in true_runs(free):
        if run.stop - run.start > 4:
            path_m = site.on_ground(resample(line_m[run], step_m=9.0))
            if distances_m[run].min() < 130:
                site.fence("hedge", path_m)
            site.scatter("broadleaf middle", path_m[site.rng.random(len(path_m)) < 0.22], (0.7, 1.4))


def plant_woods(site: Site, style: TownStyle) -> None:
    """Plant trees in copses. The further they are from a road, the simpler, larger and fewer they are."""
    clearing, species = smooth_noise(site.rng, _COPSE_M), smooth_noise(site.rng, _COPSE_M)
    for detail, near_m, far_m, share, scales in _TREE_BANDS:
        per_hectare = max(style.trees_per_hectare * share, style.horizon_trees_per_hectare * (detail == "horizon"))
        spots = _jittered(site, 100 / per_hectare**0.5, near_m, far_m)
        spots = spots[clearing(spots) + site.rng.normal(0, 0.5, len(spots)) < style.clearing_above]
        spots = spots[site.are_free(spots, 1.5) & site.are_free(spots, 3.5, Use.SOLID)][:_MAX_TREES_IN_A_BAND]
        blend = 0.5 + 0.2 * species(spots) + site.rng.uniform(-0.35, 0.35, len(spots))
        kinds = (blend * len(style.trees)).astype(int) % len(style.trees)
        sizes = (scales[0] * style.tree_scale, scales[1] * style.tree_scale)
        for number, kind in enumerate(style.trees):
            site.scatter(f"{kind} {detail}", site.sunk_into_ground(spots[kinds == number]), sizes)


def place_boats_and_cranes(site: Site, is_port: bool) -> None:
    """Moor boats off the shore. In a port, berth ships instead, and place cranes on the quay."""
    ship = Prototype(landmarks.ship(site.name, site.rng)) if is_port else None
    moorings = shapely.orient_polygons(site.ground.water.buffer(-_MOORING_M, quad_segs=2))
    for ring_m in boundary_lines(moorings):
        line_m = resample(ring_m, step_m=17.0)
        ashore, distances_m = rightward(headings(line_m)), site.road_distance_m(line_m)
        for index in np.flatnonzero((distances_m > 12) & (distances_m < 90)):
            spot_m, seaward_rad = line_m[index], float(np.arctan2(-ashore[index, 1], -ashore[index, 0]))
            afloat_m, quay_m = site.on_ground(spot_m + np.outer([0, _MOORING_M + 11], ashore[index]))
            berth = rectangle(spot_m, seaward_rad + np.pi / 2, 125, 17)
            if ship and site.ground.water.contains(shapely.Polygon(berth)) and site.is_free(berth, Use.SOLID):
                site.claim(berth, Use.SOLID)
                site.place(ship, afloat_m, seaward_rad + np.pi / 2)
            elif not is_port and site.rng.random() < 0.45 and site.claim_spot(spot_m, 4.5, Use.SOLID):
                site.place(site.prop("boat"), afloat_m, seaward_rad + site.rng.normal(np.pi / 2, 0.3))
            if is_port and index % 3 == 0 and site.claim_spot(quay_m, 8, Use.ANY):
                site.place(site.prop("harbour_crane"), quay_m, seaward_rad)
