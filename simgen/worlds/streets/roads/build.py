"""The roads and the ground of a map, generated or read from an OpenDRIVE file."""

from functools import partial

import numpy as np
import shapely

from simgen.seeds import stream
from simgen.worlds.interface import MapInfo
from simgen.worlds.modelling.solids import SolidBuilder
from simgen.worlds.streets.roads.generated.planner import plan_streets
from simgen.worlds.streets.roads.network import Ground, RoadNetwork, Roadside
from simgen.worlds.streets.roads.opendrive.planner import plan_file
from simgen.worlds.streets.roads.plan import KERB_HEIGHT_M, Band, Plan
from simgen.worlds.streets.roads.surface import bridges_and_tunnels, draping
from simgen.worlds.streets.roads.surface.height_field import Sheet
from simgen.worlds.streets.roads.surface.levels import stack
from simgen.worlds.streets.roads.surface.materials import LOOKS, Look
from simgen.worlds.streets.roads.surface.meshing import add_floor
from simgen.worlds.streets.roads.surface.roadsides import find_roadsides, outlines_m
from simgen.worlds.streets.roads.surface.zones import Floor, lay_deck, lay_land

_BESIDE_BRIDGE_M = 3.0


def _plan(map_info: MapInfo) -> Plan:
    return plan_file(map_info.xodr, map_info.xodr_sha256) if map_info.xodr else plan_streets(map_info.name)


def build_network(map_info: MapInfo) -> RoadNetwork:
    """The lanes alone, which is quick. ``build_ground`` has the same, with their heights fitted to its faces."""
    plan = _plan(map_info)
    return RoadNetwork(tuple(plan.lanes), plan.origin_m)


def build_ground(map_info: MapInfo) -> Ground:
    """Everything that a town stands on."""
    name, plan = map_info.name, _plan(map_info)
    look = Look() if map_info.xodr else LOOKS[name]
    storeys = stack(plan)
    floors = [lay_land(name, look, plan, storeys), *(lay_deck(name, look, storey) for storey in storeys[1:])]
    builder, land = SolidBuilder(), floors[0].sheet
    tunnels = [
        bridges_and_tunnels.add_tunnel(builder, tunnel, land, look.land, stream(name, "hill", number))
        for number, tunnel in enumerate(plan.tunnels)
    ]
    bores = [bore for _, bore in tunnels]
    covered = shapely.union_all(
        [shapely.Polygon(), *bores, *(storey.footprint.buffer(_BESIDE_BRIDGE_M) for storey in storeys[1:])]
    )
    roadsides = _add_floors(builder, floors, covered)
    draping.add_paint(builder, floors, plan.stripes)
    return Ground(
        network=RoadNetwork(draping.draped_lanes(floors, plan.lanes), plan.origin_m),
        mesh=bridges_and_tunnels.lamplit(builder.build(), plan.tunnels),
        roadsides=tuple(roadsides),
        parking=draping.parking_poses(floors, plan.bays_m),
        crossings_m=np.reshape(plan.crossings_m, (-1, 2, 3)) + np.array([0, 0, KERB_HEIGHT_M]),
        carriageway=shapely.union_all([storey.areas[Band.ROAD] for storey in storeys]),
        reserved=shapely.union_all([covered, plan.water, storeys[0].footprint]),
        height_m=partial(_highest_m, [land, *(hill for hill, _ in tunnels)]),
        medians=storeys[0].areas[Band.MEDIAN].difference(storeys[0].areas[Band.ROAD]).difference(covered),
        water=plan.water,
    )


def _add_floors(builder: SolidBuilder, floors: list[Floor], covered: shapely.Geometry) -> list[Roadside]:
    roadsides = []
    for number, floor in enumerate(floors):
        others = [other.storey for other in floors if other is not floor]
        kerbs_m = outlines_m(floor.storey, floor.storey.areas[Band.ROAD])
        add_floor(builder, floor, kerbs_m)
        roadsides += find_roadsides(floor, kerbs_m, others, covered)
        if number:
            bridges_and_tunnels.add_bridges(builder, floor, floors[:number], others)
    return roadsides


def _highest_m(sheets: list[Sheet], points_m: np.ndarray) -> np.ndarray:
    return np.fmax.reduce([sheet.probe(np.asarray(points_m, float))[1] for sheet in sheets])
