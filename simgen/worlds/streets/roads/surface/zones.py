"""Divide each level's surface into zones of one material, such as road, pavement or grass, and set their heights."""

from dataclasses import dataclass

import numpy as np
import shapely

from simgen.render.materials import Material
from simgen.seeds import stream
from simgen.worlds.modelling.polylines import grid_cells
from simgen.worlds.streets.roads.plan import KERB_HEIGHT_M, Band, RoadPlan
from simgen.worlds.streets.roads.surface import materials, terrain
from simgen.worlds.streets.roads.surface.height_field import NOWHERE, HeightField, lattice, triangulate
from simgen.worlds.streets.roads.surface.levels import RoadLevel
from simgen.worlds.streets.roads.surface.materials import GroundStyle

DECK_DEPTH_M = 1.0
WATER = len(Band)  # On the ground level, WATER and UNDER_BRIDGE are numbered after the bands.
UNDER_BRIDGE = WATER + 1
_LIFTS_M = (0.0, KERB_HEIGHT_M, KERB_HEIGHT_M, 0.0)  # How far each Band lies above the road.
_LEVEL_STEP_M = 8.0  # The longest edge of the road's triangles. They are smaller on hills.
_HILLY_STEP_M = 5.5
_WIDEST_CELL_M = 6.0
_QUAY_M = 2.4  # How far the water lies below a quay.
_SHORE_M = 1.3  # How far the water lies below the natural land, where there is no quay.
_BEACH_M = 2.5
_TOWN_EDGE_M = 38.0
_COUNTRY_EDGE_M = 230.0
_FIELD_M = 125.0  # The typical width of a crop field.
_HEADLAND_M = 7.0  # The strip of grass between crops and a road.
_SIDE_GAP_M = 0.5


@dataclass(frozen=True)
class LevelSurface:
    """The triangulated surface of one level of roads."""

    level: RoadLevel
    field: HeightField
    materials: list[Material]
    """The material of each zone of the height field. The first zones are the bands."""


def _step_m(level: RoadLevel) -> float:
    return _HILLY_STEP_M if np.abs(level.samples.gradients).max() > 0.005 else _LEVEL_STEP_M


def _road_points(level: RoadLevel) -> np.ndarray:
    """Return vertices (N, 2) inside the carriageway, which let its triangles follow its slopes."""
    road = level.areas[Band.ROAD]
    step_m = _step_m(level)
    points_m = np.vstack([level.samples.tree.data, lattice(road.bounds, _LEVEL_STEP_M / 2)])
    points_m = points_m[shapely.contains_xy(road.buffer(-1.5), points_m)]
    return points_m[np.unique(grid_cells(points_m, min(step_m, _WIDEST_CELL_M)), return_index=True)[1]]


def build_deck(name: str, style: GroundStyle, level: RoadLevel) -> LevelSurface:
    """Build the top surface of the bridges of one level."""
    field = triangulate(level.areas, _road_points(level), _HILLY_STEP_M)
    heights_m = level.height_m(field.delaunay.points)[field.delaunay.simplices]
    field.corners_m[..., 2] = heights_m + np.array(_LIFTS_M)[field.zone, None]
    return LevelSurface(level, field, style.bands(name))


def build_land(name: str, style: GroundStyle, plan: RoadPlan, levels: list[RoadLevel]) -> LevelSurface:
    """Build the surface of the lowest roads, the water, and the land out to the horizon."""
    level, decks = levels[0], levels[1:]
    all_roads = shapely.union_all([each.footprint for each in levels])
    town = all_roads.convex_hull.simplify(3)
    under = shapely.GeometryCollection([deck.footprint for deck in decks]).buffer(_SIDE_GAP_M).simplify(0.1)
    covers = [(plan.water, materials.WATER), (under, style.verge), *_land_covers(name, style, plan, all_roads, town)]
    points_m = terrain.land_points(level.samples.tree)
    points_m = points_m[~shapely.contains_xy(level.footprint, points_m)]
    areas = [*level.areas, *(area for area, _ in covers)]
    # Cut the triangles at the portals, so that the glow of a tunnel's floor ends in a straight line.
    portals = [tunnel.footprint.boundary.intersection(level.footprint.buffer(0.3)) for tunnel in plan.tunnels]
    field = triangulate(areas, np.vstack([points_m, _road_points(level)]), _step_m(level), portals)
    field.zone[field.zone == NOWHERE] = len(areas)
    top_m = max(each.samples.heights_m.max() for each in levels)
    natural_m = terrain.natural_height_m(name, plan, town, top_m, style.hills_m, field.delaunay.points)
    _set_heights(field, style, level, natural_m)
    # Where a bridge meets rising land, cut the land down so that it does not show through the deck.
    for deck in decks:
        corners_m = field.corners_m[field.zone == UNDER_BRIDGE]
        below = shapely.contains_xy(deck.footprint.buffer(2 * _SIDE_GAP_M), corners_m[..., 0], corners_m[..., 1])
        ceiling_m = np.where(below, deck.height_m(corners_m[..., :2]) - DECK_DEPTH_M / 2, np.inf)
        field.corners_m[field.zone == UNDER_BRIDGE, :, 2] = np.minimum(corners_m[..., 2], ceiling_m)
    land_materials = [*(material for _, material in covers), style.distance]
    return LevelSurface(level, field, style.bands(name) + land_materials)


def _set_heights(field: HeightField, style: GroundStyle, level: RoadLevel, natural_m: np.ndarray) -> None:
    """Fix the heights of the roads and the shore, and let the land blend from those into its natural shape."""
    vertices, wet = field.delaunay.simplices, field.zone == WATER
    land_lift_m = KERB_HEIGHT_M * style.kerbed
    fixed_m = np.full(len(natural_m), np.nan)
    water_m = natural_m[vertices[wet]].min(initial=np.inf) - (_QUAY_M if style.quays else _SHORE_M)
    if not style.quays:
        fixed_m[vertices[wet]] = water_m - land_lift_m
    paved = np.unique(vertices[field.zone < len(Band)])
    fixed_m[paved] = level.height_m(field.delaunay.points[paved])
    lifts_m = np.array([*_LIFTS_M, land_lift_m])[np.minimum(field.zone, len(Band))]
    field.corners_m[..., 2] = terrain.blend(field.delaunay, natural_m, fixed_m)[vertices] + lifts_m[:, None]
    field.corners_m[wet, :, 2] = water_m


def _land_covers(
    name: str, style: GroundStyle, plan: RoadPlan, roads: shapely.Geometry, town: shapely.Geometry
) -> list[tuple[shapely.Geometry, Material]]:
    """Return the areas of beach, paving, crops and open land, with their materials. Earlier ones lie on top."""
    covers = []
    if not style.quays:
        covers.append((plan.water.buffer(_BEACH_M).simplify(0.1), materials.GRAVEL))
    if style.blocks:
        covers.append((town.buffer(_TOWN_EDGE_M + 12 * style.quays, quad_segs=3), style.blocks))
    country = town.buffer(_COUNTRY_EDGE_M, quad_segs=3)
    if style.farmed:
        roadside = roads.simplify(1).buffer(_HEADLAND_M, quad_segs=2)
        covers += _crop_fields(name, country.buffer(-_HEADLAND_M).difference(roadside))
    return [*covers, (country, style.land)]


def _crop_fields(name: str, farmland: shapely.Geometry) -> list[tuple[shapely.Geometry, Material]]:
    """Divide farmland into Voronoi cells with grass between them, and sow most of them with a crop."""
    rng = stream(name, "fields")
    seeds_m = lattice(farmland.bounds, _FIELD_M)
    seeds_m += rng.normal(0, _FIELD_M / 4, seeds_m.shape)
    cells = shapely.voronoi_polygons(shapely.multipoints(seeds_m), ordered=True)
    fields = shapely.get_parts(shapely.intersection(shapely.get_parts(cells), farmland))
    fields = shapely.simplify(shapely.buffer(fields[shapely.area(fields) > 900], -2.5, join_style="mitre"), 0.7)
    sown = rng.integers(len(materials.CROPS) + 2, size=len(fields))
    return [(shapely.union_all(fields[sown == number]), crop) for number, crop in enumerate(materials.CROPS)]
