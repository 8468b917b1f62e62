"""Make tiling materials of brick, plaster, boards, tiles and other coverings for walls, roofs and floors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from simgen.render.materials import Material, Surface, Texture
from simgen.render.noise import fractal_noise
from simgen.seeds import stream
from simgen.semantics import Semantic
from simgen.worlds.modelling.textures.canvas import Rgb

TILE_PX = 256


@dataclass(frozen=True)
class Bond:
    """A pattern of units, such as bricks or tiles, that are laid in rows (courses)."""

    unit_px: tuple[int, int]
    """A unit's height and width in texels. Both divide ``TILE_PX``."""
    variation: float
    """How much one unit's brightness differs from the next."""
    joint: float
    """The brightness of the joints, relative to the units."""
    stagger: float = 0.5
    """The share of its width by which each course is shifted; negative for rubble of uneven sizes."""
    lap: float = 0.0
    """The darkness of the shadow under the course above, where courses overlap."""
    ribs: float = 0.0
    """The darkness between upright ribs, which are 8 texels apart."""
    stains: float = 0.05


BONDS = {
    "brick": Bond((4, 8), 0.2, 1.35),
    "plaster": Bond((256, 256), 0.0, 1.0, stains=0.07),
    "ashlar": Bond((16, 32), 0.06, 0.68),
    "rubble": Bond((8, 16), 0.26, 0.55, stagger=-1, lap=0.2, stains=0.1),
    "panel": Bond((128, 128), 0.05, 0.45, stagger=0, stains=0.07),
    "siding": Bond((8, 256), 0.025, 0.85, lap=0.3, stains=0.03),
    "planks": Bond((256, 8), 0.16, 0.45, stains=0.12),
    "corrugated": Bond((128, 32), 0.045, 0.85, stagger=0, ribs=0.3, stains=0.07),
    "pantile": Bond((16, 8), 0.17, 0.8, stagger=0, lap=0.4, ribs=0.4, stains=0.12),
    "slate": Bond((8, 16), 0.17, 0.65, lap=0.3, stains=0.1),
    "seams": Bond((128, 16), 0.06, 0.55, stains=0.08),
    "paving": Bond((16, 16), 0.08, 0.65, stains=0.08),
}


def paint_cladding(bond_name: str, colour: Rgb = (0.8, 0.8, 0.8)) -> np.ndarray:
    """Paint one tile of a bond, ``TILE_PX`` texels square."""
    bond, rng = BONDS[bond_name], stream("cladding", bond_name)
    shape, (high, wide) = (TILE_PX, TILE_PX), bond.unit_px
    y, x = np.indices(shape)
    if bond.stagger < 0:
        y = (y + np.rint(1.3 * fractal_noise(rng, shape, 30, 10)).astype(int)) % TILE_PX
        x = x + np.rint(3 * fractal_noise(rng, shape, 20, 10)).astype(int) + rng.integers(wide, size=TILE_PX)[y // high]
    else:
        x = x + (y // high % 2) * int(wide * bond.stagger)
    x %= TILE_PX
    units = rng.standard_normal((TILE_PX // high, TILE_PX // wide, 4), np.float32)
    rgb = (1 + bond.variation * (units[..., :1] + 0.18 * units[..., 1:]))[y // high, x // wide] * colour
    joints = (y % high == 0) | (x % wide == 0)
    # Joints that are lighter than the units are mortar, which is also greyer.
    rgb[joints] = bond.joint * (np.add(colour, np.mean(colour)) / 2 if bond.joint > 1 else np.array(colour))
    light = (1 - bond.lap * (1 - y % high / high) ** 2) * (1 - bond.ribs * np.cos(x * np.pi / 8) ** 4)
    streaks = np.repeat(fractal_noise(rng, (TILE_PX // 8, TILE_PX), 12), 8, axis=0)
    light *= 1 + bond.stains * (fractal_noise(rng, shape, 60, 1) + 0.35 * streaks)
    return np.dstack([np.clip(rgb * light[..., None], 0.005, 0.95), np.ones(shape)]).astype(np.float32)


@cache
def cladding(
    bond: str, colour: Rgb, tile_m: float = 6.4, semantic: Semantic = Semantic.BUILDING, gloss: float = 0.0
) -> Material:
    """Return a material whose mean albedo is about ``colour``. All colours of a bond share one texture."""
    # The shared texture is painted in a grey of 0.8.
    tint = (colour[0] / 0.8, colour[1] / 0.8, colour[2] / 0.8)
    return Material(semantic, tint, Texture(paint_cladding, (bond,)), (tile_m, tile_m), gloss)


def flooring(bond: str, colour: Rgb, tile_m: float = 6.4, semantic: Semantic = Semantic.GROUND) -> Material:
    """Return a ``cladding`` for a surface that lies on the ground, and so takes shadows but casts none."""
    return replace(cladding(bond, colour, tile_m, semantic), grain=0.5, surface=Surface.GROUND)


@cache
def picture_material(paint: Callable[..., np.ndarray], *args: str, surface: Surface = Surface.PLAIN) -> Material:
    """Return a building's material that shows the texture ``paint(*args)`` without a tint."""
    return Material(Semantic.BUILDING, texture=Texture(paint, args), grain=0.12, surface=surface)
