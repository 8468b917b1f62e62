"""The kinds of facade: a wall's material, and the size and style of its windows."""

from dataclasses import dataclass, replace

from simgen.worlds.modelling.textures.canvas import Rgb

WHITE: Rgb = (0.82, 0.81, 0.77)
STONE: Rgb = (0.58, 0.53, 0.44)
CHARCOAL: Rgb = (0.035, 0.037, 0.04)
STEEL: Rgb = (0.3, 0.32, 0.34)
OAK: Rgb = (0.06, 0.033, 0.02)

_GREEN: Rgb = (0.03, 0.12, 0.07)
_SHADES = ((1.0, 1.0, 1.0), (0.85, 0.83, 0.82), (1.0, 0.93, 0.84), (0.72, 0.72, 0.75), (0.95, 0.85, 0.8))
_PASTELS = (
    (1.0, 0.98, 0.92),
    (1.0, 0.8, 0.45),
    (1.0, 0.62, 0.48),
    (0.66, 0.8, 0.92),
    (0.74, 0.86, 0.66),
    (1.0, 0.9, 0.68),
    (0.85, 0.48, 0.3),
)
_WARM = ((1.0, 1.0, 0.97), (1.0, 0.9, 0.72), (1.0, 0.76, 0.52), (1.0, 0.72, 0.6), (1.0, 0.96, 0.85))
_PAINTS = ((1.0, 1.0, 1.0), (0.55, 0.68, 0.82), (1.0, 0.9, 0.6), (0.6, 0.7, 0.56), (0.6, 0.6, 0.62), (0.9, 0.78, 0.64))
_COATINGS = ((1.0, 1.0, 1.0), (0.25, 0.45, 0.8), (0.35, 0.58, 0.45), (0.85, 0.34, 0.22), (1.0, 0.9, 0.66))


@dataclass(frozen=True)
class Facade:
    """A wall made of bays, each ``bay_m`` wide and ``floor_m`` high, with one window.

    A facade's ``repr`` seeds its textures, so renaming this class or a field, or adding one, changes every map.
    """

    bond: str
    colour: Rgb
    bay_m: float
    floor_m: float
    window_m: tuple[float, float]
    """A window's width and height."""
    sill_m: float = 0.9
    panes: tuple[int, int] = (2, 2)
    frame: Rgb = WHITE
    trim: Rgb = STONE
    """The colour of sills, lintels and cornices."""
    glass: Rgb = (0.025, 0.032, 0.04)
    features: str = ""
    """Any of: lintel, surround, pediment, arch, flowers, rail, timber, spandrel, band, coolers, sparse,
    office (blinds but no curtains) and works (goods doors)."""
    tints: tuple[Rgb, ...] = _SHADES
    shutters: Rgb | None = None

    def has(self, feature: str) -> bool:
        return feature in self.features.split()


def _curtain_wall(glass: Rgb, frame: Rgb, spandrel: Rgb) -> Facade:
    return Facade("panel", spandrel, 3.0, 3.7, (3.0, 2.8), 0.9, (2, 1), frame, STEEL, glass, "office")


RED_BRICK = Facade("brick", (0.3, 0.095, 0.055), 2.7, 3.1, (1.15, 1.7), 0.8, features="lintel")
YELLOW_BRICK = replace(RED_BRICK, colour=(0.42, 0.3, 0.15), panes=(3, 4), trim=WHITE, features="arch band")
BROWNSTONE = Facade("brick", (0.17, 0.085, 0.06), 2.8, 3.3, (1.3, 1.9), 0.8, (1, 2), features="surround coolers")
LOFT = Facade("brick", (0.27, 0.11, 0.07), 3.8, 3.9, (2.7, 2.4), 0.9, (5, 4), CHARCOAL, features="lintel office")
MILL = replace(LOFT, features="lintel office works", frame=STEEL, floor_m=4.4)
LIMESTONE = Facade(
    "ashlar", (0.62, 0.55, 0.42), 2.9, 3.4, (1.25, 2.3), 0.3, (2, 3), trim=(0.7, 0.63, 0.5),
    features="surround pediment rail band", tints=((1.0, 1.0, 1.0), (1.0, 0.94, 0.84), (0.88, 0.87, 0.87)),
)  # fmt: skip
STUCCO = Facade(
    "plaster", (0.62, 0.6, 0.56), 2.8, 3.3, (1.2, 1.85), 0.75, (2, 3), trim=WHITE,
    features="surround pediment band", tints=_PASTELS,
)  # fmt: skip
SHUTTERED = replace(STUCCO, bay_m=2.5, floor_m=2.9, window_m=(1.0, 1.45), features="flowers surround", shutters=_GREEN)
BROWN_SHUTTERED = replace(SHUTTERED, panes=(2, 2), features="flowers lintel", trim=STONE, shutters=(0.14, 0.06, 0.03))
VILLA = replace(SHUTTERED, colour=(0.74, 0.71, 0.66), bay_m=3.1, floor_m=3.1, window_m=(1.1, 1.7), tints=_WARM)
BLUE_VILLA = replace(VILLA, features="flowers", shutters=(0.1, 0.22, 0.36))
ARCHED_VILLA = replace(VILLA, features="arch rail", frame=OAK, trim=STONE, sill_m=0.5, shutters=None)
PAINTED_BRICK = replace(RED_BRICK, colour=(0.6, 0.59, 0.55), bond="plaster", trim=WHITE, tints=_PASTELS[::3])
TIMBERED = Facade(
    "plaster", (0.72, 0.68, 0.58), 2.2, 2.8, (1.0, 1.2), 1.05, (2, 3), trim=OAK, features="timber flowers", tints=_WARM
)
COTTAGE = Facade("rubble", (0.4, 0.34, 0.25), 3.0, 2.7, (1.15, 1.15), 0.95, (3, 2), features="lintel flowers")
WHITEWASH = replace(COTTAGE, bond="plaster", colour=(0.74, 0.73, 0.69), trim=OAK, frame=OAK, tints=_WARM)
CLAPBOARD = Facade(
    "siding", (0.7, 0.7, 0.68), 3.1, 2.9, (1.15, 1.45), 0.85, (2, 3), trim=WHITE,
    features="surround", tints=_PAINTS, shutters=(0.025, 0.04, 0.07),
)  # fmt: skip
GARAGE = replace(
    CLAPBOARD, bay_m=4.0, floor_m=3.0, window_m=(0.9, 0.7), sill_m=1.4, features="sparse works", shutters=None
)
CABIN = replace(CLAPBOARD, colour=(0.2, 0.085, 0.045), features="surround flowers", tints=_SHADES, shutters=None)
RED_TIMBER = replace(CABIN, bond="planks", colour=(0.33, 0.05, 0.035), features="surround")
ADOBE = Facade(
    "plaster", (0.66, 0.53, 0.4), 3.6, 3.2, (1.3, 1.15), 1.1, (2, 1), (0.05, 0.22, 0.26), OAK,
    features="lintel coolers", tints=_WARM,
)  # fmt: skip
PREFAB = Facade("panel", (0.52, 0.51, 0.48), 3.2, 2.8, (2.0, 1.4), 0.95, (3, 1), trim=STEEL, features="coolers")
PAINTED_PREFAB = replace(PREFAB, colour=(0.68, 0.67, 0.63), features="spandrel", tints=_WARM)
GRID = Facade("panel", (0.55, 0.53, 0.49), 2.6, 3.6, (1.9, 2.4), 0.7, (1, 1), CHARCOAL, STEEL, features="office")
DECO = Facade("ashlar", (0.5, 0.42, 0.33), 2.6, 3.5, (1.5, 2.0), 1.0, (2, 2), CHARCOAL, features="spandrel office")
RIBBON = Facade(
    "panel", (0.7, 0.7, 0.68), 3.2, 3.6, (3.2, 1.8), 1.0, (3, 1), CHARCOAL, STEEL, (0.03, 0.06, 0.075), "office"
)
BRICK_OFFICE = replace(RIBBON, bond="brick", colour=(0.34, 0.13, 0.07), window_m=(2.5, 2.2), sill_m=0.7, panes=(2, 1))
BLUE_GLASS = _curtain_wall((0.04, 0.11, 0.2), (0.42, 0.45, 0.48), (0.05, 0.1, 0.17))
GREEN_GLASS = _curtain_wall((0.04, 0.14, 0.13), (0.6, 0.62, 0.6), (0.16, 0.27, 0.26))
BRONZE_GLASS = _curtain_wall((0.08, 0.055, 0.035), (0.12, 0.08, 0.05), (0.035, 0.03, 0.028))
SHED = Facade(
    "corrugated", (0.55, 0.56, 0.56), 5.0, 4.8, (3.6, 0.9), 3.1, (4, 1), STEEL, STEEL,
    features="office sparse works", tints=_COATINGS,
)  # fmt: skip
BARN = Facade("planks", (0.3, 0.075, 0.05), 4.2, 4.4, (0.9, 0.8), 2.2, trim=WHITE, features="office sparse works")
OLD_BARN = replace(BARN, colour=(0.15, 0.115, 0.085), trim=OAK)
NAVE = Facade(
    "rubble", (0.38, 0.35, 0.29), 4.2, 7.0, (1.4, 3.0), 2.4, (3, 6), (0.2, 0.19, 0.17), glass=(0.03, 0.03, 0.07),
    features="arch office",
)  # fmt: skip
