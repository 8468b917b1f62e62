"""Model ground floors: plinths, shops, awnings, doors, porches and canopies."""

import numpy as np

from simgen.render.materials import Material, Surface
from simgen.semantics import Semantic
from simgen.worlds.modelling.polygons import STANDING, UPRIGHTS, Wall, at_height, offset
from simgen.worlds.modelling.solids import UPRIGHT_UV, loft
from simgen.worlds.modelling.textures.cladding import cladding, picture_material
from simgen.worlds.streets.town.buildings import shop_textures as art
from simgen.worlds.streets.town.buildings.facade_textures import BAYS, DOOR_EVERY, DOOR_SILL_M
from simgen.worlds.streets.town.buildings.shell import BuildingBuilder

SHOP_FLOOR_M = 4.0
IRON = Material(Semantic.BUILDING, (0.03, 0.03, 0.035), gloss=0.3)
RAILING = picture_material(art.paint_railing, surface=Surface.CUTOUT)

_PLINTH = cladding("ashlar", (0.24, 0.23, 0.21))
_AWNINGS = picture_material(art.paint_awnings, surface=Surface.TWO_SIDED)
_PIER_M = 0.5
_PORCH_DEPTH_M = 1.9


def plinth(shell: BuildingBuilder) -> None:
    """Add the base of the walls, from below the ground to just above the floor."""
    lot = shell.lot
    wider = offset(lot.outline_m, np.where(lot.party, 0, 0.06))
    rim = at_height(wider, lot.floor_m + 0.06)
    ledge = loft(rim, at_height(lot.outline_m, lot.floor_m + 0.1))[~lot.party]
    base = loft(at_height(wider, lot.footing_m), at_height(wider, lot.floor_m))
    shell.add(np.concatenate([base, ledge]), _PLINTH)
    shell.add(loft(at_height(wider, lot.floor_m), rim)[~lot.party], shell.materials.trim)


def shops(shell: BuildingBuilder, wall: Wall) -> None:
    """Add a row of shops between piers, ``SHOP_FLOOR_M`` high."""
    floor_m, length_m = shell.lot.floor_m, wall.length_m
    shell.bare_wall(wall, floor_m, floor_m + SHOP_FLOOR_M)
    if length_m < 2.2:
        return
    count = max(round(length_m / (art.SHOP_M[0] + _PIER_M)), 1)
    piers = np.linspace(_PIER_M / 2 + 0.03, length_m - _PIER_M / 2 - 0.03, count + 1)
    low_m = shell.lot.footing_m
    size = (_PIER_M, floor_m + SHOP_FLOOR_M - 0.3 - low_m, 0.22)
    shell.add(wall.boxes(piers, low_m, size, faces=UPRIGHTS), shell.materials.trim)
    shell.add(
        wall.boxes(length_m / 2, floor_m + SHOP_FLOOR_M - 0.3, (length_m - 0.02, 0.22, 0.3)), shell.materials.trim
    )
    for left_m, right_m in zip(piers[:-1] + _PIER_M / 2, piers[1:] - _PIER_M / 2, strict=True):
        _shop(shell, wall, left_m, right_m)


def _shop(shell: BuildingBuilder, wall: Wall, left_m: float, right_m: float) -> None:
    rng, floor_m = shell.rng, shell.lot.floor_m
    board = int(rng.integers(art.BOARDS[0] * art.BOARDS[1]))
    head_m = floor_m + 0.1 + art.SHOP_M[1]
    uv = art.atlas_uv(art.SHOPS, board // 2)
    # A narrow shop shows only half of its picture, which would otherwise be squeezed.
    uv[1:3, 0] = uv[0, 0] + (uv[1, 0] - uv[0, 0]) * (1 if right_m - left_m > 3.6 else 0.5)
    window = wall.quad(left_m, right_m, floor_m + 0.1, head_m, 0.04)
    shell.add(window, picture_material(art.paint_shops, shell.map_name), uv)
    fascia = wall.boxes((left_m + right_m) / 2, head_m, (right_m - left_m, 0.7, 0.16))
    shell.add(fascia[0], picture_material(art.paint_boards, shell.map_name), art.atlas_uv(art.BOARDS, board))
    shell.add(fascia[4], IRON)
    reach_m = min(shell.lot.overhang_m, rng.uniform(0.9, 1.6))
    if reach_m > 0.7 and rng.random() < 0.45:
        _awning(shell, wall, (left_m + 0.05, right_m - 0.05), head_m, reach_m)
    if shell.lot.overhang_m > 1.0 and rng.random() < 0.4:
        badge = wall.boxes(left_m - _PIER_M / 2, head_m - 0.15, (0.1, 0.75, 0.75), 0.22)
        uv = art.atlas_uv(art.BADGES, int(rng.integers(art.BADGES[0] * art.BADGES[1])))
        shell.add(badge[1:3], picture_material(art.paint_badges, shell.map_name), uv)
        shell.add(badge[[0, 3, 4]], IRON)


def _awning(shell: BuildingBuilder, wall: Wall, span_m: tuple[float, float], top_m: float, reach_m: float) -> None:
    left, right = span_m
    lip_m = top_m - 0.45
    slope = wall.points([(left, lip_m, reach_m), (right, lip_m, reach_m), (right, top_m, 0.05), (left, top_m, 0.05)])
    cheeks = [[(x, lip_m, 0.05), (x, lip_m, reach_m), (x, top_m, 0.05), (x, top_m, 0.05)] for x in span_m]
    uv = art.atlas_uv(art.AWNINGS, int(shell.rng.integers(art.AWNINGS[0])))
    # Use only the middle of the atlas's row, so that its neighbours do not bleed in at a distance.
    uv[:, 1] = (uv[:, 1] + 3 * uv[:, 1].mean()) / 4
    shell.add(np.stack([slope, wall.quad(left, right, lip_m - 0.2, lip_m, reach_m)]), _AWNINGS, uv)
    shell.add(wall.points(cheeks), _AWNINGS, uv[0] + (0.04, 0))


def entrance(shell: BuildingBuilder, wall: Wall) -> None:
    """Add a ground floor of windows and doors, with one door near the middle."""
    count, floor_m = shell.bays(wall), shell.lot.floor_m
    if not count:
        shell.storeys(wall, floor_m, 1)
        return
    first = DOOR_EVERY * int(shell.rng.integers(BAYS // DOOR_EVERY)) - count // 2
    uv = (UPRIGHT_UV * (count, 0.99) + (first, 0.005)) / (BAYS, 1)
    shell.add(wall.quad(0, wall.length_m, floor_m, floor_m + shell.facade.floor_m), shell.materials.ground, uv)
    is_door = (first + np.arange(count)) % DOOR_EVERY == 0
    doors_m, windows_m = shell.bay_middles_m(wall)[is_door], shell.bay_middles_m(wall)[~is_door]
    if not shell.facade.has("office") and not shell.facade.has("works"):
        sill = ((shell.facade.window_m[0] + 0.3) * wall.length_m / count / shell.facade.bay_m, 0.1, 0.13)
        shell.add(
            wall.boxes(windows_m, floor_m + shell.facade.sill_m - 0.11, sill, faces=STANDING), shell.materials.trim
        )
    if not shell.facade.has("works"):
        step = (1.5, floor_m + DOOR_SILL_M - shell.lot.footing_m, 0.22)
        shell.add(wall.boxes(doors_m, shell.lot.footing_m, step, faces=STANDING), _PLINTH)
        if not shell.features & {"porch", "canopy", "jetty", "oriels"}:
            hood_m = floor_m + min(2.78, shell.facade.floor_m - 0.2)
            shell.add(wall.boxes(doors_m, hood_m, (1.6, 0.12, 0.4)), shell.materials.trim)
    if "canopy" in shell.features:
        size = (shell.facade.bay_m + 0.4, 0.24, min(shell.lot.overhang_m, 2.2))
        shell.add(wall.boxes(doors_m, floor_m + shell.facade.floor_m - 0.3, size), shell.materials.trim)


def porch(shell: BuildingBuilder, wall: Wall, covering: Material) -> None:
    """Add a roofed deck before the door. The lot must have a garden in front."""
    lot, trim = shell.lot, shell.materials.trim
    middles_m = shell.bay_middles_m(wall)
    whole = shell.rng.random() < 0.5
    middle_m = wall.length_m / 2 if whole else middles_m[len(middles_m) // 2]
    width_m = wall.length_m - 0.4 if whole else shell.facade.bay_m - 0.3
    deck_m, beam_m = lot.floor_m + DOOR_SILL_M + 0.03, lot.floor_m + 2.35
    shell.add(wall.boxes(middle_m, lot.footing_m, (width_m, deck_m - lot.footing_m, _PORCH_DEPTH_M)), _PLINTH)
    posts_m = middle_m + np.linspace(-1, 1, 4 if whole else 2) * (width_m / 2 - 0.15)
    shell.add(wall.boxes(posts_m, deck_m, (0.16, beam_m - deck_m, 0.16), _PORCH_DEPTH_M - 0.25, [0, 1, 2, 5]), trim)
    roof = wall.boxes(middle_m, beam_m, (width_m + 0.3, 0.16, _PORCH_DEPTH_M + 0.2))
    at_wall = (roof - wall.origin_m) @ wall.axes[2] < 0.01
    roof[..., 2] += 0.45 * (at_wall & (roof[..., 2] > beam_m + 0.1))
    shell.add(roof[3], covering)
    shell.add(roof[[0, 1, 2, 4]], trim)
