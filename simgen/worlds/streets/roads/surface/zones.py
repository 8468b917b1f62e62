"""Divides the ground into zones of one material, and gives them their heights."""

from dataclasses import dataclass

import numpy as np
import shapely

from simgen.render.mesh import Material
from simgen.seeds import stream
from simgen.worlds.streets.roads.plan import KERB_HEIGHT_M, Band, Plan
from simgen.worlds.streets.roads.surface import materials as looks
from simgen.worlds.streets.roads.surface import terrain
from simgen.worlds.streets.roads.surface.height_field import NOWHERE, Sheet, lattice, triangulate
from simgen.worlds.streets.roads.surface.levels import Storey
from simgen.worlds.streets.roads.surface.materials import Look

DECK_DEPTH_M = 1.0
WATER = len(Band)
UNDER_BRIDGE = WATER + 1
_LIFTS_M = (0.0, KERB_HEIGHT_M, KERB_HEIGHT_M, 0.0)
_LEVEL_STEP_M = 8.0
_HILLY_STEP_M = 5.5
_WIDEST_CELL_M = 6.0
_QUAY_M = 2.4
_SHORE_M = 1.3
_BEACH_M = 2.5
_TOWN_EDGE_M = 38.0
_COUNTRY_EDGE_M = 230.0
_FIELD_M = 125.0
_HEADLAND_M = 7.0
_SIDE_GAP_M = 0.5


@dataclass(frozen=True)
class Floor:
    """A storey as it is built."""

    storey: Storey
    sheet: Sheet
    materials: list[Material]
    """For each zone of the sheet. The first zones are the bands."""


def _band_materials(name: str, look: Look) -> list[Material]:
    return [look.road(name), look.pavement, looks.GRASS, look.verge]


def _step_m(storey: Storey) -> float:
    return _HILLY_STEP_M if np.abs(storey.samples.gradients).max() > 0.005 else _LEVEL_STEP_M


def _road_points(storey: Storey) -> np.ndarray:
    """Vertices (N, 2) inside the carriageway, so that its triangles follow its slopes."""
    road = storey.areas[Band.ROAD]
    step_m = _step_m(storey)
    points_m = np.vstack([storey.samples.tree.data, lattice(road.bounds, _LEVEL_STEP_M / 2)])
    points_m = points_m[shapely.contains_xy(road.buffer(-1.5), points_m)]
    return points_m[np.unique(np.floor(points_m / min(step_m, _WIDEST_CELL_M)) @ [1, 1j], return_index=True)[1]]


def lay_deck(name: str, look: Look, storey: Storey) -> Floor:
    """The top of the bridges of one storey."""
    sheet = triangulate(storey.areas, _road_points(storey), _HILLY_STEP_M)
    heights_m = storey.height_m(sheet.delaunay.points)[sheet.delaunay.simplices]
    sheet.corners_m[..., 2] = heights_m + np.array(_LIFTS_M)[sheet.zone, None]
    return Floor(storey, sheet, _band_materials(name, look))


def lay_land(name: str, look: Look, plan: Plan, storeys: list[Storey]) -> Floor:
    """The lowest roads, the water, and the land out to the horizon."""
    storey, decks = storeys[0], storeys[1:]
    all_roads = shapely.union_all([each.footprint for each in storeys])
    town = all_roads.convex_hull.simplify(3)
    under = shapely.GeometryCollection([deck.footprint for deck in decks]).buffer(_SIDE_GAP_M).simplify(0.1)
    covers = [(plan.water, looks.WATER), (under, look.verge), *_land_covers(name, look, plan, all_roads, town)]
    points_m = terrain.land_points(storey.samples.tree)
    points_m = points_m[~shapely.contains_xy(storey.footprint, points_m)]
    areas = [*storey.areas, *(area for area, _ in covers)]
    # The lamplight in a tunnel ends in a straight line.
    portals = [tunnel.footprint.boundary.intersection(storey.footprint.buffer(0.3)) for tunnel in plan.tunnels]
    sheet = triangulate(areas, np.vstack([points_m, _road_points(storey)]), _step_m(storey), portals)
    sheet.zone[sheet.zone == NOWHERE] = len(areas)
    top_m = max(each.samples.heights_m.max() for each in storeys)
    natural_m = terrain.natural_height_m(name, plan, town, top_m, look.hills_m, sheet.delaunay.points)
    _set_heights(sheet, look, storey, natural_m)
    for deck in decks:
        corners_m = sheet.corners_m[sheet.zone == UNDER_BRIDGE]
        below = shapely.contains_xy(deck.footprint.buffer(2 * _SIDE_GAP_M), corners_m[..., 0], corners_m[..., 1])
        ceiling_m = np.where(below, deck.height_m(corners_m[..., :2]) - DECK_DEPTH_M / 2, np.inf)
        sheet.corners_m[sheet.zone == UNDER_BRIDGE, :, 2] = np.minimum(corners_m[..., 2], ceiling_m)
    return Floor(storey, sheet, [*_band_materials(name, look), *(material for _, material in covers), look.distance])


def _set_heights(sheet: Sheet, look: Look, storey: Storey, natural_m: np.ndarray) -> None:
    vertices, wet = sheet.delaunay.simplices, sheet.zone == WATER
    land_lift_m = KERB_HEIGHT_M * look.kerbed
    fixed_m = np.full(len(natural_m), np.nan)
    water_m = natural_m[vertices[wet]].min(initial=np.inf) - (_QUAY_M if look.quays else _SHORE_M)
    if not look.quays:
        fixed_m[vertices[wet]] = water_m - land_lift_m
    paved = np.unique(vertices[sheet.zone < len(Band)])
    fixed_m[paved] = storey.height_m(sheet.delaunay.points[paved])
    lifts_m = np.array([*_LIFTS_M, land_lift_m])[np.minimum(sheet.zone, len(Band))]
    sheet.corners_m[..., 2] = terrain.blend(sheet.delaunay, natural_m, fixed_m)[vertices] + lifts_m[:, None]
    sheet.corners_m[wet, :, 2] = water_m


def _land_covers(
    name: str, look: Look, plan: Plan, roads: shapely.Geometry, town: shapely.Geometry
) -> list[tuple[shapely.Geometry, Material]]:
    covers = []
    if not look.quays:
        covers.append((plan.water.buffer(_BEACH_M).simplify(0.1), looks.GRAVEL))
    if look.blocks:
        covers.append((town.buffer(_TOWN_EDGE_M + 12 * look.quays, quad_segs=3), look.blocks))
    country = town.buffer(_COUNTRY_EDGE_M, quad_segs=3)
    if look.farmed:
        covers += _fields(
            name, country.buffer(-_HEADLAND_M).difference(roads.simplify(1).buffer(_HEADLAND_M, quad_segs=2))
        )
    return [*covers, (country, look.land)]


def _fields(name: str, farmland: shapely.Geometry) -> list[tuple[shapely.Geometry, Material]]:
    """A patchwork of crops with strips of grass between them. Some of it is left as pasture."""
    rng = stream(name, "fields")
    seeds_m = lattice(farmland.bounds, _FIELD_M)
    cells = shapely.voronoi_polygons(
        shapely.multipoints(seeds_m + rng.normal(0, _FIELD_M / 4, seeds_m.shape)), ordered=True
    )
    fields = shapely.get_parts(shapely.intersection(shapely.get_parts(cells), farmland))
    fields = shapely.simplify(shapely.buffer(fields[shapely.area(fields) > 900], -2.5, join_style="mitre"), 0.7)
    sown = rng.integers(len(looks.CROPS) + 2, size=len(fields))
    return [(shapely.union_all(fields[sown == number]), crop) for number, crop in enumerate(looks.CROPS)]
