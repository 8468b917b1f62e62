"""What stands on each built-in map: its buildings, plots, trees and street furniture, and how busy it is."""

from dataclasses import dataclass, replace
from math import inf

from simgen.worlds.streets.town.buildings import designs as d
from simgen.worlds.streets.town.buildings.designs import Design
from simgen.worlds.streets.town.catalogue import CARS

# Thresholds named ``..._above`` are compared with smooth noise of standard deviation 1. Half the land is above 0.


@dataclass(frozen=True)
class Rows:
    """The designs of the buildings that stand wall to wall along main streets and side streets."""

    main: tuple[Design, ...]
    side: tuple[Design, ...]
    main_pavement_m: float = 4.0
    """Streets with pavements this wide are main streets."""
    gaps_above: float = 1.7
    """The rows have gaps where the noise is above this."""
    setback_m: float = 0.05
    """The least gap behind the pavement."""


@dataclass(frozen=True)
class Plot:
    """A piece of land beside the road, with room in front of its building, on both sides of it, and behind it."""

    design: Design | None
    setback_m: tuple[float, float]
    margin_m: float
    back_m: float
    fences: tuple[str, ...] = ()
    driveway: bool = False
    parking: tuple[str, ...] = ()
    """The kinds of vehicle on its forecourt, if it has one."""
    stock: str = ""
    """The prop that fills a plot without a building."""
    props: tuple[tuple[str, float], ...] = (("tree", 0.7), ("bush", 1.8))
    """Each prop's name, and the mean number of attempts to place it per 100 square metres."""


@dataclass(frozen=True)
class TownStyle:
    vehicles_per_km: float
    walkers_per_km: float
    rows: Rows | None = None
    plots: tuple[Plot, ...] = ()
    gap_m: tuple[float, float] = (0, 1)
    """The least and most distance from one plot to the next."""
    no_plots_above: float = inf
    """There are no plots where the noise is above this."""
    verge_m: float = 3.0
    church: bool = False
    port: bool = False
    back_land: tuple[Design, ...] = ()
    """The designs of the plain buildings inside the blocks and beyond the last street."""
    back_spacing_m: float = 45.0
    back_reach_m: float = 150.0
    """How far from a road those buildings may stand."""
    trees: tuple[str, ...] = ("broadleaf", "birch", "broadleaf", "plane", "autumn")
    trees_per_hectare: float = 60.0
    horizon_trees_per_hectare: float = 14.0
    roadside_trees_every_m: float = 0.0
    tree_scale: float = 1.0
    clearing_above: float = 0.6
    """Woods have clearings where the noise is above this, so a higher value gives more trees."""
    scattered: tuple[tuple[str, float, float, float], ...] = ()
    """Props on free land: the name, the number per hectare, and the least and most distance from a road."""
    lamp: str = "street_lamp"
    """The lamp along pavements, by its name in ``assets/street_lamps.py``."""
    street_trees: tuple[str, ...] = ("plane", "birch")
    tree_spacing_m: float = 13.0
    planted: float = 0.7
    """The share of wide pavements that have trees."""
    furniture_every_m: float = 45.0
    junction_signs: tuple[str, ...] = ("give_way", "stop")
    verge_poles: str = "utility_pole"
    guard_rails: bool = False
    boundaries: tuple[str, ...] = ()
    """Kinds of barrier between the road and open land."""
    bounded: float = 0.8
    """The share of the roadside along open land that has one of ``boundaries``."""
    billboards_every_m: float = 0.0
    parked: float = 0.5
    """The share of parking bays that hold a car."""


_CLUTTER = (("pallets", 0.35), ("barrels", 0.25), ("container", 0.15))
_HOME = Plot(d.HOUSE, (6, 9), 1.8, 6, ("picket", "picket", "hedge", "railing"), driveway=True)
_COTTAGE = Plot(d.COTTAGE, (1.8, 4.5), 2.2, 6, ("stone_wall", "stone_wall", "stone_wall", "hedge"))
_VILLA = Plot(d.VILLA, (3.5, 6), 2.6, 5, ("stone_wall", "stone_wall", "hedge", "railing"))
_LODGE = Plot(d.LODGE, (6, 10), 3, 5, ("post_and_rail", "picket"), driveway=True)
_FARM = Plot(d.BARN, (6, 12), 9, 8, ("post_and_rail",), props=(("silo", 0.25), ("hay_bale", 0.8), ("tree", 0.15)))
_CROFT = Plot(d.BYRE, (3, 6), 4, 6, ("stone_wall",), props=(("hay_bale", 0.8), ("tree", 0.4)))
_DEPOT = Plot(d.WAREHOUSE, (10, 15), 5, 3, ("chain_link",), parking=("truck", "van", "saloon"), props=_CLUTTER)
_MILL = Plot(d.FACTORY, (3, 7), 6, 6, ("brick_wall", "railing"), props=(("stack", 0.12), ("silo", 0.15), *_CLUTTER))
_TANKS = Plot(None, (1, 2), 5, 4, ("chain_link",), stock="tank", props=(("barrels", 0.3),))
_CONTAINERS = Plot(None, (0, 1), 2, 0, ("chain_link",), stock="container", props=())
_LAWN = (("tree", 0.35), ("bush", 0.7), ("bench", 0.06))
_FLATS = Plot(d.SLAB, (9, 18), 5, 6, props=_LAWN)
_PARADE = Plot(d.PARADE, (8, 9), 3, 3, parking=CARS, props=_LAWN)
_OFFICE = Plot(d.OFFICE, (8, 15), 5, 4, props=(*_LAWN, ("planter", 0.1)))
_STORE = Plot(d.ADOBE, (8, 10), 4, 4, parking=CARS, props=(("tree", 0.4), ("cactus", 0.3), ("barrels", 0.15)))

_SQUARES = (("cafe_table", 8, 6, 16), ("planter", 10, 6, 18), ("bench", 10, 6, 18))

_CITY = TownStyle(
    14, 65, furniture_every_m=20, junction_signs=("traffic_light",), parked=0.65, trees_per_hectare=45,
    horizon_trees_per_hectare=0, back_spacing_m=52, back_reach_m=260, roadside_trees_every_m=12, scattered=_SQUARES,
)  # fmt: skip
_WORKS = TownStyle(
    7, 8, trees=("birch", "poplar"), trees_per_hectare=14, horizon_trees_per_hectare=4, street_trees=(), parked=0.25,
    furniture_every_m=90, boundaries=("chain_link",), back_land=(d.WAREHOUSE, d.WAREHOUSE, d.FACTORY),
    back_spacing_m=48, back_reach_m=190, billboards_every_m=200,
)  # fmt: skip

# fmt: off
STYLES = {
    "downtown": replace(
        _CITY, rows=Rows((d.TOWER,) * 3 + (d.COMMERCIAL,), (d.TOWER, d.COMMERCIAL, d.COMMERCIAL), gaps_above=2),
        back_land=(d.TOWER,), planted=0.55, tree_spacing_m=16),
    "old-town": replace(
        _CITY, vehicles_per_km=7, walkers_per_km=55, rows=Rows((), (d.GABLED, d.GABLED, d.HALF_TIMBERED), inf),
        church=True, lamp="lantern", junction_signs=("give_way",), furniture_every_m=35, back_land=(d.GABLED,),
        back_spacing_m=26, back_reach_m=70, horizon_trees_per_hectare=6),
    "suburb": TownStyle(
        6, 14, plots=(_HOME,), parked=0.16, furniture_every_m=70, back_land=(d.HOUSE,), back_spacing_m=30,
        back_reach_m=80, trees_per_hectare=110, roadside_trees_every_m=13, boundaries=("hedge", "picket")),
    "industrial": replace(
        _WORKS, plots=(_DEPOT, _DEPOT, _MILL, _MILL, _TANKS), roadside_trees_every_m=70,
        scattered=(("stack", 0.35, 25, 200), ("tank", 0.7, 20, 150), ("pylon", 0.15, 20, 250), ("pallets", 30, 4, 20),
                ("barrels", 12, 4, 20), ("bush", 18, 3, 20), ("grass_tuft", 200, 3, 7))),
    "highway": TownStyle(
        13, 0, guard_rails=True, verge_poles="street_lamp", verge_m=5, billboards_every_m=330, bounded=0.25,
        boundaries=("noise_barrier",), plots=(_DEPOT, _OFFICE), no_plots_above=-1.2, gap_m=(5, 30), clearing_above=0.3,
        trees=("broadleaf", "poplar", "pine", "birch"), trees_per_hectare=110, roadside_trees_every_m=22,
        back_land=(d.WAREHOUSE, d.POINT_BLOCK), back_spacing_m=190, back_reach_m=300,
        scattered=(("pylon", 0.1, 25, 200), ("bush", 45, 3, 16))),
    "rural": TownStyle(
        3, 0, plots=(_FARM, _FARM, _COTTAGE), no_plots_above=-0.8, gap_m=(2, 40), verge_m=2.4, clearing_above=0.1,
        trees=("broadleaf", "poplar", "broadleaf"), trees_per_hectare=70, roadside_trees_every_m=26,
        boundaries=("hedge", "hedge", "post_and_rail"), bounded=0.7,
        scattered=(("grass_tuft", 600, 1, 5), ("bush", 30, 3, 9), ("hay_bale", 2, 10, 60))),
    "tunnel": TownStyle(
        9, 6, plots=(_OFFICE, _FLATS), no_plots_above=-0.5, gap_m=(3, 15), trees=("pine", "conifer", "birch"),
        trees_per_hectare=170, roadside_trees_every_m=16, boundaries=("noise_barrier", "railing", "guard_rail"),
        furniture_every_m=0, junction_signs=("traffic_light",), billboards_every_m=300,
        scattered=(("rock", 20, 4, 40), ("bush", 50, 4, 20))),
    "harbour": replace(
        _WORKS, plots=(_CONTAINERS, _CONTAINERS, _CONTAINERS, _DEPOT, _DEPOT, _TANKS), port=True, trees_per_hectare=2,
        bounded=0.4, scattered=(("tank", 0.4, 20, 150), ("container", 9, 7, 40), ("pallets", 25, 4, 30),
                             ("barrels", 12, 4, 30))),
    "village": TownStyle(
        4, 16, plots=(_COTTAGE,) * 14 + (_CROFT,), church=True, lamp="lantern", no_plots_above=0.9, gap_m=(0, 5),
        furniture_every_m=90, boundaries=("stone_wall",), trees=("broadleaf", "broadleaf", "autumn", "birch"),
        trees_per_hectare=110, roadside_trees_every_m=15, scattered=(("bush", 70, 4, 16), ("hay_bale", 2, 25, 80))),
    "forest": TownStyle(
        3, 0, plots=(_LODGE,), no_plots_above=-1.1, gap_m=(40, 140), verge_poles="", verge_m=2.2, clearing_above=inf,
        trees=("conifer", "conifer", "conifer", "pine", "conifer", "conifer"), trees_per_hectare=250, tree_scale=1.3,
        roadside_trees_every_m=11, scattered=(("bush", 90, 2.5, 10), ("grass_tuft", 400, 1, 6), ("rock", 12, 3, 14))),
    "boulevard": replace(
        _CITY, vehicles_per_km=11, walkers_per_km=45, rows=Rows((d.MANSION,), (d.MANSION,), gaps_above=2),
        lamp="lantern", street_trees=("plane",), planted=1, tree_spacing_m=14, back_land=(d.MANSION,),
        back_reach_m=110, furniture_every_m=28, trees_per_hectare=20),
    "estate": TownStyle(
        7, 25, plots=(_FLATS, _FLATS, _FLATS, replace(_FLATS, design=d.POINT_BLOCK), _PARADE), planted=0.4,
        back_land=(d.SLAB, d.SLAB, d.POINT_BLOCK), back_spacing_m=70, back_reach_m=220, roadside_trees_every_m=26,
        trees=("birch", "poplar", "broadleaf", "birch"), trees_per_hectare=50, scattered=(("bush", 20, 4, 25),)),
    "desert": TownStyle(
        4, 0, plots=(_STORE, replace(_STORE, parking=(), setback_m=(4, 8))), no_plots_above=0.1, gap_m=(2, 22),
        trees=("palm",), trees_per_hectare=22, horizon_trees_per_hectare=0, clearing_above=-0.2,
        roadside_trees_every_m=24, billboards_every_m=170, back_land=(d.ADOBE,), back_spacing_m=85, bounded=0.2,
        boundaries=("post_and_rail",),
        scattered=(("cactus", 9, 4, 70), ("rock", 14, 3, 50), ("grass_tuft", 140, 2, 25))),
    "hillside": TownStyle(
        6, 16, plots=(_VILLA,), trees=("cypress", "pine", "cypress", "palm", "cypress"), lamp="lantern", planted=0,
        back_land=(d.VILLA,), back_spacing_m=34, back_reach_m=130, trees_per_hectare=110, roadside_trees_every_m=9,
        parked=0.35, boundaries=("stone_wall",), furniture_every_m=80, scattered=(("bush", 60, 4, 16),)),
    "campus": TownStyle(
        6, 40, plots=(_OFFICE, _OFFICE, replace(_OFFICE, parking=CARS)), gap_m=(2, 14), no_plots_above=1.2, parked=0.35,
        back_land=(d.OFFICE,), back_spacing_m=85, furniture_every_m=35, planted=0.6, roadside_trees_every_m=24,
        trees=("plane", "autumn", "birch", "broadleaf"), trees_per_hectare=90,
        scattered=(("bush", 40, 4, 25), ("bench", 8, 4.5, 7))),
    "market-town": replace(
        _CITY, vehicles_per_km=9, walkers_per_km=40, church=True, junction_signs=("give_way", "traffic_light"),
        rows=Rows((d.HIGH_STREET,), (d.TERRACE,) * 7 + (d.HIGH_STREET,), 3.0), furniture_every_m=35, planted=0.4,
        back_land=(d.TERRACE,), back_spacing_m=28, back_reach_m=75, horizon_trees_per_hectare=8),
    "midtown": replace(
        _CITY, vehicles_per_km=12, walkers_per_km=50, back_spacing_m=58, back_reach_m=190,
        rows=Rows((d.STONE_COMMERCIAL, d.APARTMENTS), (d.APARTMENTS,)),
        back_land=(d.APARTMENTS, d.STONE_COMMERCIAL, d.STONE_COMMERCIAL, d.STONE_TOWER),
        street_trees=("plane", "autumn", "birch"), tree_spacing_m=15),
    "lakeside": TownStyle(
        5, 14, plots=(_LODGE,), no_plots_above=0.4, gap_m=(1, 12), lamp="lantern", parked=0.15, clearing_above=0.9,
        trees=("birch", "pine", "autumn", "conifer", "broadleaf"), trees_per_hectare=140, roadside_trees_every_m=24,
        furniture_every_m=90, boundaries=("post_and_rail",), bounded=0.3,
        scattered=(("bush", 45, 4, 18), ("rock", 10, 4, 25), ("grass_tuft", 150, 3, 12))),
}

_SHOPHOUSE = replace(d.HIGH_STREET, facades=d.APARTMENTS.facades, shops=0.6)
MIXED = replace(
    _CITY, vehicles_per_km=7, walkers_per_km=30, furniture_every_m=35, plots=(_HOME,),
    rows=Rows((d.STONE_COMMERCIAL, d.APARTMENTS, d.STONE_TOWER), (d.APARTMENTS, _SHOPHOUSE), gaps_above=0.5,
              setback_m=0.45, main_pavement_m=3.0),
    no_plots_above=0.3, back_land=(d.APARTMENTS, d.STONE_COMMERCIAL, d.HOUSE), back_spacing_m=80, back_reach_m=180,
    trees_per_hectare=70, horizon_trees_per_hectare=12, guard_rails=True, verge_poles="street_lamp",
    billboards_every_m=400, roadside_trees_every_m=25, scattered=(("bush", 25, 3, 16),),
)
"""The style of OpenDRIVE towns, which is urban along pavements and open along verges."""
# fmt: on
