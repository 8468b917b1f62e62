"""Paint atlases of shop windows, name boards, awnings, railings and the like. Every name is invented."""

import numpy as np

from simgen.seeds import stream
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import UPRIGHT_UV
from simgen.worlds.modelling.textures.canvas import FONTS, Extent, Rgb, shaded
from simgen.worlds.modelling.textures.panel import BEHIND_GLASS, GLASS, Panel, blank_panel, grown
from simgen.worlds.streets.town.buildings.facades import CHARCOAL, STEEL, WHITE

SHOPS = (8, 4)
"""The rows and columns of the atlas of shop windows."""
BOARDS = (32, 2)
"""The rows and columns of the atlas of name boards. Each shop has two, in the shops' order and colours."""
FIRMS = (8, 1)
BADGES = (4, 4)  # Small square signs that stick out from a shop's wall.
AWNINGS = (8, 1)
SHOP_M = (5.6, 2.9)  # The width and height of a shop window.

_TRADES = (
    ("BAKERY", "shelves"), ("BOOKS", "shelves"), ("CAFE", "tables"), ("TAILORS", "clothes"),
    ("GROCER", "crates"), ("BISTRO", "tables"), ("PHARMACY", "shelves"), ("TRAVEL", "posters"),
    ("FLOWERS", "crates"), ("FASHION", "clothes"), ("RECORDS", "posters"), ("HARDWARE", "shelves"),
    ("NOODLES", "tables"), ("GALLERY", "posters"), ("SPORTS", "clothes"), ("REPAIRS", "shutter"),
)  # fmt: skip
_PAINTS = (
    (0.02, 0.1, 0.055), (0.28, 0.02, 0.02), (0.02, 0.045, 0.16), (0.025, 0.025, 0.028), (0.7, 0.66, 0.55),
    (0.03, 0.22, 0.26), (0.65, 0.36, 0.03), (0.13, 0.03, 0.09), (0.55, 0.06, 0.03), (0.72, 0.72, 0.72),
    (0.1, 0.05, 0.025),
)  # fmt: skip
_GOODS = (
    (0.6, 0.08, 0.05), (0.7, 0.5, 0.08), (0.08, 0.22, 0.5), (0.7, 0.68, 0.6), (0.12, 0.36, 0.1), (0.65, 0.25, 0.05),
    (0.4, 0.25, 0.14), (0.5, 0.2, 0.35),
)  # fmt: skip
_NAME_STARTS = ("Al", "Bren", "Cor", "Dal", "El", "Fen", "Gar", "Hol", "Isk", "Jor", "Kel", "Lun", "Mar", "Os", "Tav")
_NAME_ENDS = ("vik", "dra", "wen", "ello", "quin", "mund", "ava", "rith", "ola", "beck")
_WORKS = ("FREIGHT", "STEEL", "LOGISTICS", "TIMBER", "MOTORS", "SYSTEMS", "SUPPLY", "LABS")
_BADGES = ("BAR", "HOTEL", "CAFE", "24h", "OPEN", "INN", "DELI", "+", "TEA", "KEYS", "ART", "PUB", "EAT", "SALE")


def atlas_uv(grid: tuple[int, int], index: int) -> np.ndarray:
    """Return texture coordinates (4, 2) for one cell of an atlas, inset so that its neighbours do not bleed in."""
    row, column = divmod(index, grid[1])
    return (0.5 + (UPRIGHT_UV - 0.5) * (0.99, 0.96) + (column, row)) / grid[::-1]


def _name(rng: np.random.Generator) -> str:
    return pick(rng, _NAME_STARTS) + pick(rng, _NAME_ENDS)


def _board(cell: Panel, text: str, paint: Rgb, rng: np.random.Generator) -> None:
    whole = (0.0, 0.0, cell.width_m, cell.height_m)
    ink = (0.04, 0.03, 0.03) if sum(paint) > 1 else pick(rng, (WHITE, (0.8, 0.6, 0.2)))
    cell.fill(whole, paint)
    if rng.random() < 0.5:
        cell.bars(grown(whole, -0.05), 1, 1, 0.025, ink)
    cell.write(grown(whole, -0.07), text, ink, pick(rng, FONTS))


def paint_boards(map_name: str) -> np.ndarray:
    rng, atlas = stream(map_name, "name boards"), blank_panel((1024, 512), 2 * 5.0, 32 * 0.65)
    for index, cell in enumerate(atlas.cells(*BOARDS)):
        trade, name = _TRADES[index // 2 % len(_TRADES)][0], _name(rng)
        text = pick(rng, (f"{name.upper()} {trade}", f"{name}'s {trade.title()}", f"{trade} {rng.integers(2, 99)}"))
        _board(cell, text, _PAINTS[index // 2 % len(_PAINTS)], rng)
    return atlas.pixels


def paint_company_signs(map_name: str) -> np.ndarray:
    rng, atlas = stream(map_name, "firms"), blank_panel((256, 256), 8.0, 8 * 1.2)
    for trade, cell in zip(_WORKS, atlas.cells(*FIRMS), strict=True):
        _board(cell, f"{_name(rng).upper()} {trade}", pick(rng, _PAINTS), rng)
    return atlas.pixels


def paint_badges(map_name: str) -> np.ndarray:
    rng, atlas = stream(map_name, "badges"), blank_panel((256, 256), 3.2, 3.2)
    for index, cell in enumerate(atlas.cells(*BADGES)):
        _board(cell, _BADGES[index % len(_BADGES)], pick(rng, _PAINTS), rng)
    return atlas.pixels


def paint_awnings() -> np.ndarray:
    atlas = blank_panel((128, 256), 32, 8)
    for index, cell in enumerate(atlas.cells(*AWNINGS)):
        cell.fill((0, 0, 32, 1), shaded(_PAINTS[index], 1.15))
        for x in range(0, 32, 2):
            cell.fill((x, 0, x + 1, 1), WHITE if index % 3 != 2 else _PAINTS[index])
    return atlas.pixels


def paint_railing() -> np.ndarray:
    """Paint a metre of wrought-iron railing, as a cut-out."""
    atlas = blank_panel((64, 64), 1, 1)
    atlas.fill((0, 0, 1, 1), CHARCOAL, 0)
    for x in np.arange(0, 1, 0.125).tolist():
        atlas.fill((x, 0, x + 0.035, 1), CHARCOAL)
    for y in (0.04, 0.74, 0.93):
        atlas.fill((0, y, 1, y + 0.06), CHARCOAL)
    return atlas.pixels


def paint_clock() -> np.ndarray:
    atlas = blank_panel((64, 64), 2, 2)
    atlas.fill((0, 0, 2, 2), (0.03, 0.05, 0.14))
    atlas.oval((0.1, 0.1, 1.9, 1.9), WHITE)
    for angle in np.arange(12) * np.pi / 6:
        x, y = 1 + 0.74 * np.cos(angle), 1 + 0.74 * np.sin(angle)
        atlas.fill(grown((x, y, x, y), 0.05), CHARCOAL)
    atlas.fill((0.95, 0.9, 1.05, 1.65), CHARCOAL)
    atlas.fill((0.55, 0.94, 1.1, 1.06), CHARCOAL)
    return atlas.pixels


def paint_shops(map_name: str) -> np.ndarray:
    rng, atlas = stream(map_name, "shops"), blank_panel((1024, 1024), SHOPS[1] * SHOP_M[0], SHOPS[0] * SHOP_M[1])
    for index, cell in enumerate(atlas.cells(*SHOPS)):
        _shop(cell, _TRADES[index % len(_TRADES)][1], _PAINTS[index % len(_PAINTS)], rng)
    return np.clip(atlas.pixels, 0, 1, out=atlas.pixels)


def _shop(cell: Panel, display: str, paint: Rgb, rng: np.random.Generator) -> None:
    width, height = SHOP_M
    whole, door, riser = (0.0, 0.0, width, height), pick(rng, (0.25, width / 2 - 0.55, width - 1.35)), 0.5
    if display == "shutter":
        cell.slats(whole, 0.12, STEEL)
        cell.write((0.6, 0.5, 4.0, 1.7), _name(rng).lower(), pick(rng, _GOODS), FONTS[2])
        cell.bars(whole, 1, 1, 0.14, paint)
        return
    cell.fill(whole, shaded((0.1, 0.08, 0.055), rng.uniform(0.4, 1.4)), BEHIND_GLASS)
    cell.fade(whole, 0.4, 1.3)
    for x in np.arange(0.6, width, 1.1).tolist():
        cell.oval((x, 2.42, x + 0.26, 2.56), (0.95, 0.85, 0.6))
    _DISPLAYS[display](cell, (0.2, riser, width - 0.2, 2.2), rng)
    cell.fill((0, 0, width, riser), shaded(paint, 0.7))
    cell.bars((0, 0, width, riser), 6, 1, 0.09, paint)
    cell.bars((0, riser - 0.05, width, height), pick(rng, (1, 3, 4)), 1, 0.08, paint)
    cell.fill((0, 2.28, width, 2.35), paint)
    cell.fill((door, 0, door + 1.1, 2.3), (0.03, 0.03, 0.03), GLASS)
    cell.bars((door, 0, door + 1.1, 2.35), 1, 1, 0.13, paint)
    cell.fill((door, 0, door + 1.1, 0.35), paint)
    cell.fill((door + 0.86, 0.9, door + 0.91, 1.35), WHITE)
    cell.fill((door + 0.35, 1.45, door + 0.72, 1.68), pick(rng, _GOODS))
    cell.fade((0, height - 0.35, width, height), 0.4, 1)


def _shelves(cell: Panel, rect: Extent, rng: np.random.Generator) -> None:
    for y in np.arange(rect[1], rect[3] - 0.2, 0.42).tolist():
        cell.fill((rect[0], y - 0.04, rect[2], y), (0.4, 0.33, 0.24), BEHIND_GLASS)
        for x in np.arange(rect[0], rect[2], 0.2).tolist():
            if rng.random() < 0.8:
                item = (x, y, x + rng.uniform(0.1, 0.19), y + rng.uniform(0.14, 0.32))
                cell.fill(item, shaded(pick(rng, _GOODS), rng.uniform(0.3, 0.9)), BEHIND_GLASS)


def _crates(cell: Panel, rect: Extent, rng: np.random.Generator) -> None:
    for y in (rect[1] + 0.8, rect[1] + 0.4, rect[1]):
        for x in np.arange(rect[0], rect[2], 0.62).tolist():
            colour = pick(rng, _GOODS)
            for dx, dy in rng.uniform(0, (0.44, 0.22), (9, 2)).tolist():
                item = (x + dx, y + 0.1 + dy, x + dx + 0.12, y + 0.21 + dy)
                cell.fill(item, shaded(colour, rng.uniform(0.5, 1.1)), BEHIND_GLASS)
            cell.fill((x, y, x + 0.56, y + 0.14), (0.35, 0.24, 0.12), BEHIND_GLASS)


def _clothes(cell: Panel, rect: Extent, rng: np.random.Generator) -> None:
    cell.fill(rect, shaded(WHITE, rng.uniform(0.2, 0.45)), BEHIND_GLASS)
    garment = np.array(
        [(-0.2, 0), (0.2, 0), (0.15, 0.4), (0.3, 0.2), (0.24, 0.7), (-0.24, 0.7), (-0.3, 0.2), (-0.15, 0.4)]
    )
    for x in np.arange(rect[0] + 0.4, rect[2], 0.8).tolist():
        cell.fill((x - 0.02, rect[1], x + 0.02, 2.0), CHARCOAL, BEHIND_GLASS)
        cell.fill((x - 0.17, rng.uniform(0.6, 1.0), x + 0.17, 1.3), shaded(pick(rng, _GOODS), 0.25), BEHIND_GLASS)
        cell.polygon(np.add(garment, (x, 1.22)), pick(rng, _GOODS), BEHIND_GLASS)


def _tables(cell: Panel, rect: Extent, rng: np.random.Generator) -> None:
    for x in np.arange(rect[0] + 0.2, rect[2], 1.3).tolist():
        cell.fill((x, 0.85, x + 0.8, 0.95), (0.55, 0.5, 0.42), BEHIND_GLASS)
        cell.fill((x + 0.36, rect[1], x + 0.44, 0.85), CHARCOAL, BEHIND_GLASS)
        cell.bars((x - 0.25, rect[1], x - 0.02, 1.2), 1, 3, 0.04, (0.2, 0.1, 0.04))
        cell.oval((x + 0.25, 1.85, x + 0.55, 2.15), (0.9, 0.6, 0.25), turn=0.5)
    for x in (0.3, 3.3):
        cell.write((x, 1.3, x + 2, 1.8), pick(rng, ("Lunch", "Coffee", "Menu", "Take away")), WHITE, pick(rng, FONTS))


def _posters(cell: Panel, rect: Extent, rng: np.random.Generator) -> None:
    for x in np.arange(rect[0] + 0.1, rect[2] - 0.6, 0.88).tolist():
        y = rng.uniform(0.7, 1.1)
        cell.fill((x, y, x + 0.72, y + 1.05), shaded(WHITE, 0.8), BEHIND_GLASS)
        cell.fill((x + 0.05, y + 0.35, x + 0.67, y + 1.0), pick(rng, _GOODS), BEHIND_GLASS)
        cell.oval((x + 0.15, y + rng.uniform(0.35, 0.6), x + 0.55, y + 0.92), pick(rng, _GOODS), BEHIND_GLASS)
        cell.slats((x + 0.08, y + 0.08, x + 0.6, y + 0.28), 0.08, STEEL, BEHIND_GLASS)


_DISPLAYS = {"shelves": _shelves, "crates": _crates, "clothes": _clothes, "tables": _tables, "posters": _posters}
