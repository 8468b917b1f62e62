"""The kinds of building: their sizes, facades, roofs and details."""

from dataclasses import dataclass, replace

from simgen.render.materials import Material
from simgen.worlds.modelling.textures.cladding import cladding
from simgen.worlds.streets.town.buildings import facades as f

_CLAY = tuple(cladding("pantile", colour, 5.6) for colour in ((0.38, 0.13, 0.06), (0.27, 0.1, 0.06), (0.45, 0.2, 0.1)))
_SLATE = tuple(cladding("slate", colour, gloss=0.15) for colour in ((0.09, 0.1, 0.12), (0.14, 0.135, 0.13)))
_SHINGLE = (*_SLATE, cladding("slate", (0.17, 0.11, 0.075)), cladding("slate", (0.2, 0.08, 0.06)))
_ZINC = (cladding("seams", (0.17, 0.2, 0.24), 8.0, gloss=0.3),)
_SHEET = tuple(cladding("corrugated", colour, 9.0, gloss=0.2) for colour in ((0.36, 0.37, 0.38), (0.26, 0.15, 0.1)))


@dataclass(frozen=True)
class Design:
    """A kind of building. Each building draws its size, facade, roof and details from these choices."""

    facades: tuple[f.Facade, ...]
    floors: tuple[int, int]
    """The fewest and the most floors, the ground floor included."""
    width_m: tuple[float, float]
    depth_m: tuple[float, float]
    roofs: tuple[str, ...] = ("flat",)
    """Any of: flat, mansard, hip, gable (towards the street), ridge (along it) and sawtooth."""
    coverings: tuple[Material, ...] = _SLATE
    pitch: float = 0.8
    """A roof's rise over its run."""
    shops: float = 0.0
    """The share of buildings with shops on the ground floor."""
    features: tuple[tuple[str, float], ...] = ()
    """Details, each with the share of buildings that have it: balconies, beams, canopy, chimneys, cistern, cornice,
    dormers, firm (a name board), galleries, jetty, loggias, louvres, mast, oriels, pilasters, plant (machinery on the
    roof), porch and setbacks."""


def _with(**shares: float) -> tuple[tuple[str, float], ...]:
    """Return the shares as pairs, which unlike a dictionary can be hashed."""
    return tuple(shares.items())


TOWER = Design(
    (f.BLUE_GLASS, f.BLUE_GLASS, f.GREEN_GLASS, f.BRONZE_GLASS, f.GRID, f.DECO), (11, 34), (22, 34), (24, 32),
    shops=0.95, features=_with(setbacks=0.85, pilasters=0.6, plant=1, mast=0.3),
)  # fmt: skip
STONE_TOWER = replace(TOWER, facades=(f.GRID, f.DECO), floors=(11, 24))
COMMERCIAL = Design(
    (f.BROWNSTONE, f.LOFT, f.DECO, f.GRID), (4, 9), (12, 22), (16, 22), shops=0.95,
    features=_with(cornice=0.8, pilasters=0.5, plant=0.8, cistern=0.35, firm=0.2),
)  # fmt: skip
STONE_COMMERCIAL = replace(COMMERCIAL, facades=(f.BROWNSTONE, f.DECO, f.GRID))
APARTMENTS = Design(
    (f.BROWNSTONE, f.YELLOW_BRICK, f.STUCCO, f.STUCCO, f.RED_BRICK), (4, 7), (11, 19), (13, 17), shops=0.7,
    features=_with(cornice=0.9, balconies=0.4, oriels=0.45, plant=0.5, cistern=0.2),
)  # fmt: skip
MANSION = Design(
    (f.LIMESTONE, f.LIMESTONE, f.LIMESTONE, f.STUCCO), (5, 6), (15, 26), (13, 16), ("mansard",), (*_ZINC, _SLATE[0]),
    shops=0.6, features=_with(cornice=1, galleries=0.75, balconies=0.35, dormers=1, chimneys=1, pilasters=0.25),
)  # fmt: skip
GABLED = Design(
    (f.SHUTTERED, f.BROWN_SHUTTERED, f.STUCCO), (2, 4), (7.5, 12), (10, 14), ("gable", "gable", "ridge"), _CLAY,
    1.25, 0.45, _with(chimneys=0.9, dormers=1, oriels=0.25),
)  # fmt: skip
HALF_TIMBERED = replace(GABLED, facades=(f.TIMBERED,), features=_with(jetty=1, chimneys=0.8, dormers=1))
TERRACE = Design(
    (f.RED_BRICK,) * 4 + (f.YELLOW_BRICK, f.PAINTED_BRICK), (2, 2), (11, 21), (8, 10), ("ridge",), _SLATE, 0.75,
    0.04, _with(chimneys=1, dormers=0.4, oriels=0.3),
)  # fmt: skip
HIGH_STREET = Design(
    (f.RED_BRICK, f.YELLOW_BRICK, f.STUCCO, f.TIMBERED), (2, 3), (7, 13), (10, 13), ("ridge", "ridge", "gable"),
    (*_SLATE, _CLAY[1]), 0.9, 0.95, _with(chimneys=1, dormers=0.5, oriels=0.3, cornice=0.4),
)  # fmt: skip
HOUSE = Design(
    (f.CLAPBOARD, f.CLAPBOARD, f.CLAPBOARD, f.RED_BRICK), (1, 2), (9, 13), (8, 10), ("ridge", "gable", "hip"), _SHINGLE,
    0.7, features=_with(porch=0.75, chimneys=0.8, dormers=0.5),
)  # fmt: skip
COTTAGE = Design(
    (f.COTTAGE, f.COTTAGE, f.WHITEWASH), (1, 2), (8.5, 13), (6, 7.5), ("ridge", "ridge", "ridge", "gable"),
    (*_SLATE, _CLAY[1]), 1.05, 0.05, _with(chimneys=1, dormers=0.8),
)  # fmt: skip
VILLA = Design(
    (f.VILLA, f.BLUE_VILLA, f.ARCHED_VILLA), (2, 3), (9, 14), (8, 10), ("hip", "hip", "ridge", "flat"), _CLAY, 0.42,
    features=_with(balconies=0.8, porch=0.3, chimneys=0.6),
)  # fmt: skip
LODGE = Design(
    (f.CABIN, f.RED_TIMBER, f.CLAPBOARD), (1, 2), (8, 12), (8, 10), ("gable", "gable", "ridge"), _SHINGLE, 0.9,
    features=_with(porch=0.7, chimneys=1, dormers=0.5),
)  # fmt: skip
SLAB = Design((f.PREFAB, f.PAINTED_PREFAB), (5, 12), (34, 62), (12, 13), features=_with(loggias=1, plant=1, canopy=1))
POINT_BLOCK = replace(SLAB, floors=(13, 19), width_m=(19, 23), depth_m=(18, 21))
PARADE = Design((f.PAINTED_PREFAB,), (1, 2), (17, 28), (10, 13), shops=1, features=_with(plant=0.7))
OFFICE = Design(
    (f.BLUE_GLASS, f.GREEN_GLASS, f.RIBBON, f.BRICK_OFFICE, f.BRICK_OFFICE), (3, 6), (24, 46), (15, 22),
    features=_with(pilasters=0.35, louvres=0.5, plant=1, canopy=1, firm=0.8, setbacks=0.3),
)  # fmt: skip
WAREHOUSE = Design(
    (f.SHED,), (1, 2), (20, 42), (16, 28), ("gable", "ridge", "sawtooth", "flat"), _SHEET, 0.22,
    features=_with(firm=0.85, pilasters=0.4, plant=1, canopy=0.5),
)  # fmt: skip
FACTORY = Design(
    (f.MILL,), (2, 4), (19, 36), (14, 20), ("sawtooth", "ridge", "gable", "flat"), _SLATE, 0.45,
    features=_with(firm=0.7, pilasters=0.9, cistern=0.6, cornice=0.4),
)  # fmt: skip
BARN = Design((f.BARN, f.OLD_BARN), (1, 1), (12, 18), (10, 14), ("gable", "ridge"), _SHEET, 0.75)
BYRE = replace(BARN, facades=(f.OLD_BARN,), width_m=(12, 16), depth_m=(7, 9), roofs=("ridge",), coverings=_CLAY)
ADOBE = Design((f.ADOBE,), (1, 2), (9, 17), (8, 12), shops=0.35, features=_with(beams=0.8, plant=0.4, porch=0.35))
NAVE = Design((f.NAVE,), (1, 1), (10, 10), (22, 22), ("gable",), _SLATE, 1.15, features=_with(pilasters=1))
GARAGE = Design((f.GARAGE,), (1, 1), (3.9, 4.2), (6, 6.5), ("gable", "gable", "hip"), _SHINGLE, 0.55)
BRIDGE = Design((f.RIBBON,), (4, 4), (13, 13), (9, 9), features=_with(mast=1))
"""The bridge of a ship."""
