"""A building while it is being modelled: its lot, the choices made for it, and its walls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simgen.worlds.modelling.polygons import Wall, walls
from simgen.worlds.modelling.solids import UPRIGHT_UV, SolidBuilder
from simgen.worlds.streets.town.buildings.facade_textures import BAYS, FLOORS, FacadeMaterials
from simgen.worlds.streets.town.buildings.facades import Facade


@dataclass(frozen=True)
class Lot:
    """The footprint and the height on which one building stands."""

    outline_m: np.ndarray
    """Convex, anticlockwise corners (N, 2). The first edge is the front."""
    street: np.ndarray
    """bool (N,): the edges that face a street."""
    party: np.ndarray
    """bool (N,): the party walls, which are the edges that a neighbour may touch."""
    floor_m: float
    footing_m: float
    """The height at which the walls start, which is below the ground all over the lot."""
    overhang_m: float = 2.5
    """How far things above head height may reach towards the street."""
    is_detached: bool = False
    """Whether there is room for details to stand out on every side."""

    @cached_property
    def walls(self) -> list[Wall]:
        return walls(self.outline_m)


def detached(outline_m: np.ndarray, floor_m: float, footing_m: float) -> Lot:
    """Return a lot with no neighbours and the street in front."""
    edges = np.arange(len(outline_m))
    return Lot(outline_m, edges == 0, edges < 0, floor_m, footing_m, is_detached=True)


@dataclass
class BuildingBuilder(SolidBuilder):
    """Collects the faces of one building."""

    map_name: str
    """Seeds the textures, so that no two maps share windows or shop names."""
    rng: np.random.Generator
    lot: Lot
    facade: Facade
    materials: FacadeMaterials
    features: frozenset[str]

    def __post_init__(self) -> None:
        super().__init__()

    def bays(self, wall: Wall) -> int:
        """Return how many window bays a wall has, which is 0 if it is too short for one."""
        return int(wall.length_m / self.facade.bay_m + 0.3)

    def bay_middles_m(self, wall: Wall) -> np.ndarray:
        count = self.bays(wall)
        return (np.arange(count) + 0.5) * (wall.length_m / max(count, 1))

    def bays_uv(self, bays: float, floors: float) -> np.ndarray:
        """Return texture coordinates (4, 2) that show whole bays and floors from a random place in the atlas."""
        row, column = divmod(int(self.rng.integers(BAYS * FLOORS)), BAYS)
        return (UPRIGHT_UV * (bays, floors) + (column, row - floors)) / (BAYS, FLOORS)

    def bare_wall(self, wall: Wall, low_m: float, high_m: float) -> None:
        bays = self.bays(wall) or wall.length_m / self.facade.bay_m
        floors = (high_m - low_m) / self.facade.floor_m
        uv = (UPRIGHT_UV - (0, 1)) * (bays / 2, floors / 2)
        self.add(wall.quad(0, wall.length_m, low_m, high_m), self.materials.bare, uv)

    def storeys(self, wall: Wall, low_m: float, floors: int, blind: bool = False) -> None:
        """Add floors of windows to a wall, or bare wall if it is ``blind`` or too short."""
        high_m = low_m + floors * self.facade.floor_m
        if blind or not self.bays(wall):
            self.bare_wall(wall, low_m, high_m)
        else:
            self.add(
                wall.quad(0, wall.length_m, low_m, high_m), self.materials.upper, self.bays_uv(self.bays(wall), floors)
            )
