"""Paint facades, as atlases of window bays in which no two windows are alike. Windows and doors are only paint."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from simgen.render.materials import Material, Texture
from simgen.seeds import stream
from simgen.semantics import Semantic
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.textures.canvas import Extent, Rgb, shaded
from simgen.worlds.modelling.textures.cladding import TILE_PX, paint_cladding
from simgen.worlds.modelling.textures.panel import BEHIND_GLASS, GLASS, Panel, grown
from simgen.worlds.streets.town.buildings.facades import CHARCOAL, STEEL, WHITE, Facade

BAYS = 8
FLOORS = 4
DOOR_EVERY = 4
"""In the ground floor's texture atlas, bays 0, 4 and so on hold a door."""
DOOR_SILL_M = 0.15

_CELL_PX = TILE_PX // 2
_FABRICS = ((0.5, 0.48, 0.42), (0.55, 0.55, 0.55), (0.4, 0.32, 0.2), (0.25, 0.06, 0.05), (0.12, 0.18, 0.26))
_JOINERY = ((0.03, 0.12, 0.07), (0.04, 0.1, 0.22), (0.3, 0.03, 0.025), (0.12, 0.055, 0.025), (0.03, 0.03, 0.035))
_BLOOMS = ((0.7, 0.03, 0.04), (0.75, 0.2, 0.4), (0.04, 0.16, 0.02), (0.07, 0.22, 0.03))


@dataclass(frozen=True)
class FacadeMaterials:
    """The materials of one building."""

    upper: Material
    """The atlas of ``BAYS`` by ``FLOORS`` windows."""
    ground: Material
    """The atlas of one floor of ``BAYS`` windows and doors."""
    bare: Material
    trim: Material


@cache
def facade_materials(map_name: str, facade: Facade, tint: Rgb) -> FacadeMaterials:
    """Return a facade's materials. The map's name seeds them, so that no two maps share windows."""

    def atlas(rows: int, columns: int) -> Material:
        texture = Texture(paint_facade, (map_name, facade, rows, columns))
        return Material(Semantic.BUILDING, tint, texture, (columns * facade.bay_m, rows * facade.floor_m), grain=0.2)

    trim = (facade.trim[0] * tint[0], facade.trim[1] * tint[1], facade.trim[2] * tint[2])
    return FacadeMaterials(
        atlas(FLOORS, BAYS), atlas(1, BAYS), atlas(2, 2), Material(Semantic.BUILDING, trim, grain=0.45)
    )


@cache
def _wall_tile(bond: str, colour: Rgb) -> np.ndarray:
    return paint_cladding(bond, colour)


def paint_facade(map_name: str, facade: Facade, rows: int, columns: int) -> np.ndarray:
    """Paint an atlas of bays. With one row it is a ground floor, and with under ``BAYS`` columns a bare wall."""
    rng = stream(map_name, "facade", repr(facade), rows)
    pixels = np.tile(_wall_tile(facade.bond, facade.colour), ((rows + 1) // 2, columns // 2, 1))[: rows * _CELL_PX]
    atlas = Panel(pixels, columns * facade.bay_m, rows * facade.floor_m)
    for index, bay in enumerate(atlas.cells(rows, columns)):
        is_door = rows == 1 and index % DOOR_EVERY == 0
        is_window = columns == BAYS and not is_door and not (facade.has("sparse") and rng.random() < 0.4)
        if facade.has("timber"):
            _timbers(bay, facade, is_window or is_door, rng)
        if facade.has("band"):
            bay.ledge((0, facade.floor_m - 0.16, facade.bay_m, facade.floor_m), facade.trim)
        if is_door:
            (_goods_door if facade.has("works") else _door)(bay, facade, rng)
        elif is_window:
            _window(bay, facade, rng)
    return np.clip(pixels, 0, 1, out=pixels)


def _window(bay: Panel, facade: Facade, rng: np.random.Generator) -> None:
    width, height = facade.window_m
    left, bottom = (facade.bay_m - width) / 2, facade.sill_m
    rect = (left, bottom, left + width, bottom + height)
    _masonry(bay, facade, rect, rng)
    bay.fill(rect, shaded(facade.glass, rng.uniform(0.55, 1.6)), GLASS)
    (_office_blinds if facade.has("office") else _furnishings)(bay, facade, rect, rng)
    bay.bars(rect, *facade.panes, 0.035, facade.frame)
    bay.bars(rect, min(facade.panes[0], 2), 1, 0.065, facade.frame)
    if width < facade.bay_m:
        _reveal(bay, rect)
    _fittings(bay, facade, rect, rng)


def _masonry(bay: Panel, facade: Facade, rect: Extent, rng: np.random.Generator) -> None:
    """Paint the stonework around a window, and the rain stains under its sill."""
    left, bottom, right, top = rect
    trim = shaded(facade.trim, rng.uniform(0.88, 1.05))
    for x in (left - 0.08, right - 0.05, rng.uniform(left, right)):
        bay.fade((x, bottom - rng.uniform(0.3, 0.9), x + rng.uniform(0.06, 0.2), bottom), rng.uniform(0.68, 0.95), 1)
    if facade.has("spandrel"):
        bay.slats((left, 0, right, facade.floor_m), 0.2, shaded((0.2, 0.27, 0.27), rng.uniform(0.8, 1.1)))
    if facade.has("surround"):
        bay.fade(grown(rect, 0.18), 0.72)
        bay.fill(grown(rect, 0.15), trim)
    if facade.has("lintel"):
        bay.fill((left - 0.16, top, right + 0.16, top + 0.24), trim)
    if facade.has("arch"):
        rise = (right - left) * (0.3 if facade.bond == "brick" else 0.7)
        bay.oval(grown((left, top - rise, right, top + rise), 0.17), trim, turn=0.5)
        bay.oval((left, top - rise, right, top + rise), facade.glass, GLASS, turn=0.5)
    if facade.has("pediment"):
        bay.ledge((left - 0.28, top + 0.26, right + 0.28, top + 0.37), trim)
        bay.ledge((facade.bay_m / 2 - 0.1, top, facade.bay_m / 2 + 0.1, top + 0.26), shaded(trim, 0.85))
    bay.ledge((left - 0.14, bottom - 0.1, right + 0.14, bottom), trim)


def _reveal(bay: Panel, rect: Extent) -> None:
    """Shade the edges of an opening, so that it seems set back into the wall."""
    left, bottom, right, top = rect
    bay.fade((left, top - 0.28, right, top), 0.25, 1)
    bay.fade((left, bottom, left + 0.06, top), 0.5)
    bay.fade((right - 0.03, bottom, right, top), 0.7)


def _office_blinds(bay: Panel, facade: Facade, rect: Extent, rng: np.random.Generator) -> None:
    left, bottom, right, top = rect
    edges = np.linspace(left, right, min(facade.panes[0], 3) + 1).tolist()
    for start, end in pairwise(edges):
        bay.fade((start, bottom, end, top), rng.uniform(0.9, 1.5), rng.uniform(0.6, 1.0))
        chance, low = rng.random(), top - (top - bottom) * rng.uniform(0.15, 0.8)
        if chance < 0.28 and not facade.has("arch"):
            red, green, blue = shaded(facade.glass, 1.5)
            bay.slats((start, low, end, top), 0.11, (red + 0.17, green + 0.17, blue + 0.15), BEHIND_GLASS)
        elif chance < 0.72 and not facade.has("arch"):
            bay.fill((start + 0.2, top - 0.42, end - 0.3, top - 0.36), (0.45, 0.43, 0.34), BEHIND_GLASS)
            for x, high in rng.uniform((start, 0.15), (end - 0.4, 0.8), (3, 2)).tolist():
                bay.fill((x, bottom, x + 0.4, bottom + high), shaded(pick(rng, _FABRICS), 0.3), BEHIND_GLASS)


def _furnishings(bay: Panel, facade: Facade, rect: Extent, rng: np.random.Generator) -> None:
    left, bottom, right, top = rect
    width, height = facade.window_m
    chance, fabric = rng.random(), shaded(pick(rng, _FABRICS), rng.uniform(0.55, 1.0))
    if chance < 0.45:
        for fold in range(rng.integers(3, 7)):
            shade, near = shaded(fabric, 0.65 + 0.35 * (fold % 2)), width * 0.06 * fold
            bay.fill((left + near, bottom, left + near + width * 0.06, top), shade, BEHIND_GLASS)
            bay.fill((right - near - width * 0.06, bottom, right - near, top), shade, BEHIND_GLASS)
    elif chance < 0.7:
        bay.slats((left, top - height * rng.uniform(0.2, 0.9), right, top), 0.1, fabric, BEHIND_GLASS)
    elif chance < 0.82:
        bay.fill((left, bottom, right, bottom + height / 2), (0.3, 0.3, 0.29), BEHIND_GLASS)
    if rng.random() < 0.3:
        x = rng.uniform(left + 0.1, right - 0.4)
        bay.oval((x, bottom + 0.1, x + 0.3, bottom + 0.5), pick(rng, (*_FABRICS, _BLOOMS[2])), BEHIND_GLASS)


def _fittings(bay: Panel, facade: Facade, rect: Extent, rng: np.random.Generator) -> None:
    """Paint shutters, railings, flower boxes and air conditioners."""
    left, bottom, right, top = rect
    half = (right - left) / 2
    if facade.shutters:
        colour = shaded(facade.shutters, rng.uniform(0.9, 1.5))
        for x in (left, left + half) if rng.random() < 0.1 else (left - half - 0.04, right + 0.04):
            bay.fade((x, bottom - 0.06, x + half + 0.04, top), 0.55)
            bay.slats((x, bottom, x + half, top), 0.1, colour)
            bay.bars((x, bottom, x + half, top), 1, 2, 0.05, shaded(colour, 1.3))
    if facade.has("rail"):
        bay.bars((left - 0.12, bottom, right + 0.12, bottom + 0.85), 12, 2, 0.028, CHARCOAL)
    if facade.has("flowers") and rng.random() < 0.45:
        bay.ledge((left, bottom - 0.18, right, bottom + 0.02), (0.14, 0.06, 0.03))
        for x, y in rng.uniform((left, bottom - 0.08), (right - 0.08, bottom + 0.16), (36, 2)).tolist():
            bay.fill((x, y, x + 0.08, y + 0.07), pick(rng, _BLOOMS))
    if facade.has("coolers") and rng.random() < 0.18:
        x = rng.uniform(left, right - 0.7)
        bay.ledge((x, bottom - 0.62, x + 0.7, bottom - 0.14), WHITE)
        bay.oval((x + 0.06, bottom - 0.57, x + 0.44, bottom - 0.19), shaded(STEEL, 0.4))


def _timbers(bay: Panel, facade: Facade, has_opening: bool, rng: np.random.Generator) -> None:
    width, height, wood = facade.bay_m, facade.floor_m, shaded(facade.trim, rng.uniform(0.8, 1.4))
    bay.bars((0, 0, width, height), 1, 1, 0.1, wood)
    bay.bars((0.44, 0, width - 0.44, height), 1, 1, 0.14, wood)
    bay.fill((0, 0.88, width, 1.02), wood)
    braces = [(0.5, 0.05, width - 0.5, 0.95), (width - 0.5, 0.05, 0.5, 0.95)] if rng.random() < 0.6 else []
    if not has_opening:
        braces.append((0.5, 1.0, width - 0.5, height) if rng.random() < 0.5 else (width - 0.5, 1.0, 0.5, height))
    for x0, y0, x1, y1 in braces:
        bay.polygon([(x0 - 0.08, y0), (x0 + 0.08, y0), (x1 + 0.08, y1), (x1 - 0.08, y1)], wood)


def _door(bay: Panel, facade: Facade, rng: np.random.Generator) -> None:
    glazed = facade.window_m[0] > 1.8
    half = 0.95 if glazed else 0.52
    left, right, head = facade.bay_m / 2 - half, facade.bay_m / 2 + half, DOOR_SILL_M + 2.0
    rect = (left, DOOR_SILL_M, right, min(head + 0.45, facade.floor_m - 0.3))
    bay.fill(grown(rect, 0.15), facade.trim)
    bay.fill(rect, facade.glass, GLASS)
    bay.bars(rect, 2, 1, 0.07, facade.frame)
    if glazed:
        bay.bars((left, DOOR_SILL_M, right, head), 2, 2, 0.09, facade.frame)
    else:
        colour = pick(rng, _JOINERY)
        bay.fill((left, DOOR_SILL_M, right, head), shaded(colour, 0.65))
        bay.bars((left, DOOR_SILL_M, right, head), 2, 3, 0.13, shaded(colour, 1.2))
        bay.fill((left + 0.38, 1.05, right - 0.38, 1.12), (0.6, 0.45, 0.15))
    bay.fill((right + 0.25, 1.6, right + 0.45, 1.76), (0.04, 0.08, 0.3))
    _reveal(bay, rect)


def _goods_door(bay: Panel, facade: Facade, rng: np.random.Generator) -> None:
    left, right, top = 0.55, facade.bay_m - 0.55, facade.floor_m - 0.9
    rect = (left, 0, right, top)
    if facade.bond == "planks":
        bay.fade(rect, 0.7)
        bay.bars(rect, 2, 1, 0.14, facade.trim)
        for x0, x1 in ((left + 0.1, right - 0.1), (right - 0.1, left + 0.1)):
            bay.polygon([(x0 - 0.08, 0), (x0 + 0.08, 0), (x1 + 0.08, top), (x1 - 0.08, top)], facade.trim)
        return
    if facade.bond == "siding":
        bay.fill(grown(rect, 0.14), facade.trim)
        bay.fill(rect, shaded(WHITE, 0.6))
        bay.bars(rect, 4, 4, 0.14, shaded(WHITE, 0.85))
        _reveal(bay, rect)
        return
    bay.fill(grown(rect, 0.16), (0.65, 0.48, 0.04))
    bay.slats(rect, 0.25, pick(rng, (WHITE, STEEL, (0.06, 0.14, 0.32))))
    bay.fade((left, 0, right, 0.9), 1, 0.55)
    bay.write((left, top - 1.3, right, top - 0.4), str(rng.integers(1, 20)), CHARCOAL, "DejaVuSans-Bold")
    _reveal(bay, rect)
