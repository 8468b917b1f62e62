"""Build a map's town: lay out the walkways on its ground, and fill the land that is left."""

from pathlib import Path

import shapely

from simgen.compute.disk_cache import cached
from simgen.files.checksums import sha256_of
from simgen.worlds.interface import MapInfo
from simgen.worlds.modelling.polylines import stations_m
from simgen.worlds.streets.roads.build import build_ground
from simgen.worlds.streets.roads.network import Ground
from simgen.worlds.streets.town.clearance import Corridors
from simgen.worlds.streets.town.placement import countryside, roadside
from simgen.worlds.streets.town.placement.plots import build_plots
from simgen.worlds.streets.town.placement.rows import build_rows
from simgen.worlds.streets.town.site import Site
from simgen.worlds.streets.town.styles import MIXED, STYLES, TownStyle
from simgen.worlds.streets.town.town import Town
from simgen.worlds.streets.town.walkways import lay_walkways, served_crossings

_MAX_VEHICLES = 120
_MAX_WALKERS = 400


def build_town(map_info: MapInfo) -> Town:
    """Build a finished map, or read it from the cache. It depends on the map's name and roads alone."""
    name, style = map_info.name, MIXED if map_info.xodr else STYLES[map_info.name]
    key = "town", name, map_info.xodr_sha256, map_info.xodr and _present_sha256(map_info.xodr)
    return cached(key, lambda: town_on_ground(name, build_ground(map_info), style))


def _present_sha256(path: Path) -> str:
    """Hash a file anew, so that one which has changed or gone since it was planned misses the cache, and is refused."""
    try:
        return sha256_of(path)
    except OSError:
        return "unreadable"


def town_on_ground(name: str, ground: Ground, style: TownStyle) -> Town:
    """Build a town of some style on a ground, seeded by ``name``."""
    shapely.prepare([ground.carriageway, ground.reserved])
    walkways_m = lay_walkways(ground)
    crossings_m, approaches_m = served_crossings(ground, walkways_m)
    site = Site(name, ground, Corridors(ground.network, [*walkways_m, *crossings_m, *approaches_m]))
    _fill(site, style)
    lanes_km = sum(stations_m(lane.centre_m)[-1] for lane in ground.network.lanes) / 1000
    walkways_km = sum(stations_m(path_m)[-1] for path_m in walkways_m) / 1000
    mesh, props = site.finish()
    return Town(
        network=ground.network,
        mesh=mesh,
        walkways_m=walkways_m,
        crossings_m=crossings_m,
        vehicles_per_km=min(style.vehicles_per_km, _MAX_VEHICLES / lanes_km),
        walkers_per_km=min(style.walkers_per_km, _MAX_WALKERS / walkways_km) if walkways_m else 0.0,
        props=props,
        tunnels=ground.tunnels,
    )


def _fill(site: Site, style: TownStyle) -> None:
    """Place everything. Each step takes only land that those before it left free, so the largest things come first."""
    # All steps draw from one generator, so adding or moving a draw changes everything that is placed after it.
    if style.church:
        countryside.place_church(site)
    countryside.place_boats_and_cranes(site, style.port)
    if style.rows:
        build_rows(site, style.rows)
    if style.plots:
        build_plots(site, style)
    roadside.place_roadside_props(site, style)
    if style.back_land:
        countryside.build_back_land(site, style)
    roadside.fence_roadsides(site, style)
    countryside.hedge_fields(site)
    for prop in style.scattered:
        countryside.scatter_props(site, *prop)
    countryside.plant_woods(site, style)
