"""Model what stands out from the upper floors: cornices, pilasters, balconies, bay windows and name boards."""

from itertools import pairwise

import numpy as np

from simgen.render.materials import Material
from simgen.semantics import Semantic
from simgen.worlds.modelling.polygons import CLOSED, UPRIGHTS, Wall, at_height, offset, slab, walls
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import UPRIGHT_UV, loft
from simgen.worlds.modelling.textures.cladding import cladding, picture_material
from simgen.worlds.streets.town.buildings import shop_textures as art
from simgen.worlds.streets.town.buildings.ground_floors import IRON, RAILING
from simgen.worlds.streets.town.buildings.shell import BuildingBuilder

_PANEL_COLOURS = ((0.6, 0.25, 0.08), (0.12, 0.3, 0.45), (0.62, 0.5, 0.12), (0.2, 0.38, 0.22), (0.45, 0.1, 0.08))
_BEAM = Material(Semantic.BUILDING, (0.09, 0.05, 0.03))


def cornice(shell: BuildingBuilder, outline_m: np.ndarray, edges: np.ndarray, top_m: float, reach_m: float) -> None:
    """Add a moulding along the ``edges`` (N,) that are true, with its ends closed."""
    profile = ((0.0, -1.3 * reach_m - 0.1), (0.35 * reach_m, -0.9 * reach_m), (reach_m, -0.4 * reach_m), (reach_m, 0.0))
    rings = [at_height(offset(outline_m, edges * out_m), top_m + down_m) for out_m, down_m in (*profile, (0.0, 0.02))]
    faces = [loft(lower, upper)[edges] for lower, upper in pairwise(rings)]
    section = np.stack(rings, axis=1)
    starts, ends = section[edges & ~np.roll(edges, 1)], section[~edges & np.roll(edges, 1)][:, ::-1]
    caps = np.concatenate([starts, ends])
    shell.add(np.concatenate([*faces, caps[:, :4], caps[:, [0, 3, 4, 4]]]), shell.materials.trim)


def add_wall_details(shell: BuildingBuilder, wall: Wall, low_m: float, floors: int, is_street: bool) -> None:
    """Add the building's features to ``floors`` storeys of a wall."""
    features, count = shell.features, shell.bays(wall)
    if count < 2 or not floors:
        return
    levels_m = low_m + shell.facade.floor_m * np.arange(floors)
    if "pilasters" in features:
        _pilasters(shell, wall, low_m, floors)
    if "louvres" in features:
        size = (wall.length_m - 0.3, 0.1, min(shell.lot.overhang_m, 0.7))
        shell.add(wall.boxes(wall.length_m / 2, levels_m + shell.facade.floor_m - 0.35, size), shell.materials.trim)
    if "loggias" in features and count > 4:
        _loggias(shell, wall, levels_m)
    if not is_street or shell.lot.overhang_m < 0.9:
        return
    middles_m = shell.bay_middles_m(wall)
    if "galleries" in features:
        _balconies(shell, wall, np.array([wall.length_m / 2]), levels_m[[0, -1]][:floors], wall.length_m - 0.5)
    elif "oriels" in features:
        for middle_m in middles_m[[count // 2]] if count < 5 else middles_m[[1, -2]]:
            _oriel(shell, wall, middle_m, low_m, max(floors - 1, 1))
    elif "balconies" in features:
        _balconies(shell, wall, middles_m[1 :: 2 if count < 6 else 3], levels_m, shell.facade.bay_m - 0.6)


def _pilasters(shell: BuildingBuilder, wall: Wall, low_m: float, floors: int) -> None:
    """Add flat columns at the wall's ends and between its bays."""
    count = shell.bays(wall)
    every = next((step for step in (2, 3) if count % step == 0 and count > 5), 1)
    middles_m = np.linspace(0.27, wall.length_m - 0.27, 2)
    middles_m = np.concatenate([middles_m, np.arange(every, count, every) * wall.length_m / count])
    size = (0.45, floors * shell.facade.floor_m - 0.05, 0.2)
    material = shell.materials.bare if shell.facade.bond in ("brick", "ashlar", "rubble") else shell.materials.trim
    shell.add(wall.boxes(middles_m, low_m, size), material)


def _balconies(shell: BuildingBuilder, wall: Wall, middles_m: np.ndarray, levels_m: np.ndarray, width_m: float) -> None:
    levels_m = levels_m[:, None] + min(shell.facade.sill_m, 0.3) - 0.2
    shell.add(wall.boxes(middles_m, levels_m, (width_m, 0.18, 0.85)), shell.materials.trim)
    rails = wall.boxes(middles_m, levels_m + 0.18, (width_m - 0.1, 0.95, 0.8), faces=UPRIGHTS)
    lengths_m = np.array([[[round(width_m), 0.98]], [[1, 0.98]], [[1, 0.98]]])
    shell.add(rails, RAILING, UPRIGHT_UV * lengths_m + (0, 0.01))


def _loggias(shell: BuildingBuilder, wall: Wall, levels_m: np.ndarray) -> None:
    """Add the solid, coloured balconies of a block of flats."""
    middles_m = shell.bay_middles_m(wall)[1::3]
    size = (shell.facade.bay_m - 0.1, 1.05, 1.1)
    panels = cladding("corrugated", pick(shell.rng, _PANEL_COLOURS), 5.0)
    shell.add(wall.boxes(middles_m, levels_m[:, None] - 0.1, size), panels)


def _oriel(shell: BuildingBuilder, wall: Wall, middle_m: float, low_m: float, floors: int) -> None:
    """Add a bay window that stands out from the upper floors."""
    half_m = wall.length_m / shell.bays(wall) / 2 - 0.05
    outline = wall.rectangle(middle_m - half_m, middle_m + half_m, -0.7, 0.05)
    front, right, _, left = walls(outline)
    high_m = low_m + floors * shell.facade.floor_m
    shell.add(front.quad(0, front.length_m, low_m, high_m), shell.materials.upper, shell.bays_uv(1, floors))
    for cheek in (left, right):
        shell.bare_wall(cheek, low_m, high_m)
    lid = offset(outline, 0.12)
    shell.add(np.concatenate([slab(lid, low_m - 0.17, low_m), slab(lid, high_m, high_m + 0.15)]), shell.materials.trim)


def drainpipe(shell: BuildingBuilder, wall: Wall, top_m: float) -> None:
    low_m = shell.lot.footing_m
    shell.add(wall.boxes(wall.length_m - 0.14, low_m, (0.09, top_m - low_m - 0.05, 0.13)), IRON)


def beam_ends(shell: BuildingBuilder, wall: Wall, top_m: float) -> None:
    shell.add(wall.boxes(np.arange(0.6, wall.length_m - 0.4, 1.2), top_m - 0.35, (0.18, 0.18, 0.45)), _BEAM)


def company_sign(shell: BuildingBuilder, wall: Wall, top_m: float) -> None:
    width_m = min(wall.length_m * 0.6, 9.0)
    board = wall.boxes(wall.length_m / 2, top_m - width_m * 0.15 + 0.3, (width_m, width_m * 0.15, 0.8), faces=CLOSED)
    uv = art.atlas_uv(art.FIRMS, int(shell.rng.integers(art.FIRMS[0])))
    shell.add(board[0], picture_material(art.paint_company_signs, shell.map_name), uv)
    shell.add(board[1:], IRON)
