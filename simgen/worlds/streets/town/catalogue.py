"""The catalogue of props. A town models each variant once, when first needed, and places it many times."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from simgen.render.mesh import Mesh
from simgen.worlds.modelling.plants import shrubs, trees
from simgen.worlds.modelling.polygons import rectangle
from simgen.worlds.streets.assets import sign_textures, signs, street_furniture, street_lamps, yard_props
from simgen.worlds.streets.assets.vehicles.models import parked
from simgen.worlds.streets.town.buildings import landmarks
from simgen.worlds.streets.town.buildings.build import building
from simgen.worlds.streets.town.buildings.designs import Design
from simgen.worlds.streets.town.buildings.shell import detached

Maker = Callable[[np.random.Generator], Mesh]

TREE_DETAILS = {"near": 1.0, "middle": 0.5, "far": 0.2, "horizon": 0.05}
CARS = ("hatchback", "hatchback", "saloon", "saloon", "suv", "suv", "van")

STREET_TREE_SCALES = (0.75, 1.0)
_STREET_CLEARANCE_M = 4.45  # A little more than the height that is kept clear over a lane.
_TRUNK_FOOT_M = 0.2


def _street_tree(kind: str, rng: np.random.Generator) -> Mesh:
    """Model a tree whose trunk is lengthened until traffic passes under the crown, even at the smallest scale."""
    tree = trees.tree(kind, rng)
    corners = tree.corners_m.copy()
    lift_m = max(_STREET_CLEARANCE_M / STREET_TREE_SCALES[0] - trees.SPECIES[kind].clear_m, 0)
    corners[..., 2] += lift_m * (corners[..., 2] > _TRUNK_FOOT_M)
    return replace(tree, corners_m=corners)


_SINGLE_VARIANT = (
    *street_lamps.LAMP_SPACINGS_M, street_furniture.utility_pole, street_furniture.bench,
    street_furniture.litter_bin, street_furniture.hydrant, street_furniture.bollard, street_furniture.post_box,
    yard_props.pylon,
)  # fmt: skip
_FOUR_VARIANTS = (
    street_furniture.traffic_light, street_furniture.bus_shelter, street_furniture.planter, street_furniture.cafe_table,
    signs.street_name_sign, signs.direction_sign, signs.billboard, shrubs.bush, shrubs.grass_tuft, shrubs.cactus,
    shrubs.rock, yard_props.pallets, yard_props.barrels, yard_props.hay_bale, yard_props.boat, yard_props.harbour_crane,
    landmarks.tank, landmarks.silo, landmarks.stack,
)  # fmt: skip
# Each prop's function and number of variants, by name. The name seeds the prop, so renaming one changes the maps.
PROPS: dict[str, tuple[Maker, int]] = {
    **{maker.__name__: (maker, 1) for maker in _SINGLE_VARIANT},
    **{maker.__name__: (maker, 4) for maker in _FOUR_VARIANTS},
    **{f"{kind} street": (partial(_street_tree, kind), 4) for kind in trees.SPECIES},
    "container": (yard_props.container, 10),
    **{kind: (partial(parked, kind), 6) for kind in (*CARS, "truck")},
    **{kind: (partial(signs.road_sign, kind), 1) for kind in sign_textures.DESIGNS},
    **{
        f"{kind} {range_name}": (partial(trees.tree, kind, detail=detail), 4)
        for kind in trees.SPECIES
        for range_name, detail in TREE_DETAILS.items()
    },
}


@dataclass(frozen=True, eq=False)
class Prototype:
    """A mesh that stands on the origin, of which a town places copies."""

    mesh: Mesh
    footprint_m: tuple[float, float] = (0.0, 0.0)
    """A building's width along x and depth along y. Its front faces -y."""

    @cached_property
    def radius_m(self) -> float:
        """The radius of the mesh below head height (2.2 m), which is the room that the prop needs on the ground."""
        corners = self.mesh.corners_m.reshape(-1, 3)
        return float(np.linalg.norm(corners[corners[:, 2] < 2.2, :2], axis=1).max())


def detached_building(map_name: str, design: Design, rng: np.random.Generator, distant: bool) -> Prototype:
    width_m, depth_m = rng.uniform(*design.width_m), rng.uniform(*design.depth_m)
    lot = detached(rectangle(np.zeros(2), 0, width_m, depth_m), 0.0, landmarks.FOOTING_M)
    return Prototype(building(map_name, design, lot, rng, distant), (width_m, depth_m))
