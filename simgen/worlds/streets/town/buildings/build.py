"""Model a whole building from a design and a lot, floor by floor from the ground up."""

import numpy as np

from simgen.render.materials import Material
from simgen.render.mesh import Mesh
from simgen.worlds.modelling.polygons import (
    area_m2,
    at_height,
    clip,
    fan,
    offset,
    outward_normals,
    walls,
    without_short_walls,
)
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import loft
from simgen.worlds.streets.town.buildings import ground_floors, roofs, wall_details
from simgen.worlds.streets.town.buildings.designs import Design
from simgen.worlds.streets.town.buildings.facade_textures import facade_materials
from simgen.worlds.streets.town.buildings.shell import BuildingBuilder, Lot

_JETTY_M = 0.35  # How far the upper floors of a half-timbered house overhang the street.
_TALL_FLOORS = 9
"""With this many upper floors or more, a building has windows in its party walls too."""
_DISTANT_FEATURES = frozenset({"setbacks", "mast"})


def building(map_name: str, design: Design, lot: Lot, rng: np.random.Generator, distant: bool = False) -> Mesh:
    """Model a building of a design on a lot. A ``distant`` one has only its walls and its roof."""
    facade = pick(rng, design.facades)
    features = frozenset(name for name, share in design.features if rng.random() < share)
    shell = BuildingBuilder(
        map_name, rng, lot, facade, facade_materials(map_name, facade, pick(rng, facade.tints)), features
    )
    fewest, most = design.floors
    # The exponent makes tall buildings mostly low in their range, and houses mostly two floors high.
    floors = fewest + int((most - fewest + 1) * rng.random() ** (1.6 if most > 2 else 0.6))
    covering, roof = pick(rng, design.coverings), pick(rng, design.roofs)
    if distant:
        shell.features &= _DISTANT_FEATURES
        for wall in lot.walls:
            shell.bare_wall(wall, lot.footing_m, lot.floor_m)
        outline, top_m = _upper_floors(shell, lot.floor_m, floors)
    else:
        outline, top_m = _upper_floors(shell, _ground_floor(shell, rng.random() < design.shops, covering), floors - 1)
        if roof == "ridge" and not features & {"jetty", "pilasters"}:
            wall_details.drainpipe(shell, lot.walls[0], top_m)
    _top_details(shell, outline, top_m, roof)
    if roof == "mansard":
        roofs.mansard(shell, outline, top_m, covering)
    elif roof == "sawtooth":
        roofs.sawtooth(shell, outline, top_m, covering)
    elif roof == "flat":
        roofs.flat(shell, outline, top_m)
        roofs.roof_machinery(shell, outline, top_m)
    else:
        roofs.pitched(shell, outline, top_m, roof, design.pitch * rng.uniform(0.85, 1.15), covering)
    return shell.build()


def _ground_floor(shell: BuildingBuilder, has_shops: bool, covering: Material) -> float:
    """Add the ground floor, and return the height of its ceiling."""
    lot = shell.lot
    top_m = lot.floor_m + (ground_floors.SHOP_FLOOR_M if has_shops else shell.facade.floor_m)
    ground_floors.plinth(shell)
    for wall, is_street, is_party in zip(lot.walls, lot.street, lot.party, strict=True):
        if is_street:
            (ground_floors.shops if has_shops else ground_floors.entrance)(shell, wall)
        elif is_party:
            shell.bare_wall(wall, lot.floor_m, top_m)
        else:
            shell.storeys(wall, lot.floor_m, 1)
            if has_shops:
                shell.bare_wall(wall, lot.floor_m + shell.facade.floor_m, top_m)
    if "porch" in shell.features and not has_shops:
        ground_floors.porch(shell, lot.walls[0], covering)
    if "cornice" in shell.features and not has_shops:
        wall_details.cornice(shell, lot.outline_m, lot.street, top_m + 0.05, 0.15)
    return top_m


def _upper_floors(shell: BuildingBuilder, low_m: float, floors: int) -> tuple[np.ndarray, float]:
    """Add the upper floors, and return the outline and the height of their top."""
    lot, outline = shell.lot, shell.lot.outline_m
    if "jetty" in shell.features and floors:
        outline = offset(outline, lot.street * min(_JETTY_M, lot.overhang_m / 2))
        shell.add(loft(at_height(lot.outline_m, low_m), at_height(outline, low_m))[lot.street], shell.materials.trim)
    tiers = [floors]
    if "setbacks" in shell.features and floors > 3:
        podium, crown = int(shell.rng.integers(2, min(floors, 6))), floors // 5
        tiers = [count for count in (podium, floors - podium - crown, crown) if count > 0]
    for tier, count in enumerate(tiers if floors else []):
        if tier:
            outline = _set_back(shell, outline, low_m)
        for index, wall in enumerate(walls(outline)):
            is_party = not tier and lot.party[index]
            shell.storeys(wall, low_m, count, blind=is_party and floors < _TALL_FLOORS)
            if tier or lot.street[index] or lot.is_detached:
                wall_details.add_wall_details(shell, wall, low_m, count, not tier and lot.street[index])
        low_m += count * shell.facade.floor_m
    return outline, low_m


def _set_back(shell: BuildingBuilder, outline_m: np.ndarray, top_m: float) -> np.ndarray:
    """Add a flat roof to one tier of a stepped building, and return the outline of the narrower tier above."""
    inner, step_m = outline_m, shell.rng.uniform(1.5, 3.0)
    for corner, normal in zip(outline_m, outward_normals(outline_m), strict=True):
        inner = clip(inner, normal, corner @ normal - step_m)
    if len(inner) < 3 or area_m2(inner) < 100:
        return outline_m
    shell.add(fan(at_height(outline_m, top_m)), shell.materials.trim)
    return without_short_walls(inner)


def _top_details(shell: BuildingBuilder, outline_m: np.ndarray, top_m: float, roof: str) -> None:
    """Add the cornice, the beam ends and the firm's name board at the top of the walls."""
    if "cornice" in shell.features and roof in ("flat", "mansard"):
        reach_m = min(shell.rng.uniform(0.35, 0.65), shell.lot.overhang_m)
        wall_details.cornice(shell, outline_m, shell.lot.street, top_m + (0.62 if roof == "flat" else 0.1), reach_m)
    if "beams" in shell.features:
        wall_details.beam_ends(shell, walls(outline_m)[0], top_m + 0.3)
    if "firm" in shell.features and shell.lot.overhang_m > 0.9:
        facing = outward_normals(outline_m) @ shell.lot.walls[0].axes[2, :2]
        wall_details.company_sign(shell, walls(outline_m)[facing.argmax()], top_m + 0.4)
