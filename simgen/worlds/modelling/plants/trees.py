"""Model trees as a trunk, a few limbs and a crown of cards, which are quads with a cut-out texture of leaves."""

from dataclasses import dataclass, replace

import numpy as np

from simgen.render.materials import Material, Surface, Texture
from simgen.render.mesh import Mesh, cross, plane_axes, unit
from simgen.semantics import Semantic
from simgen.worlds.modelling.plants import textures
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import ROUND_RAD, SUNK_M, UP, UPRIGHT_UV, SolidBuilder, lathe, tube
from simgen.worlds.modelling.textures.canvas import Rgb, shaded

_GOLDEN_RAD = 2.39996  # The golden angle, by which successive branches spread evenly round a trunk.
_SQUARE = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]])
_FAR_DETAIL = 0.5  # Up to this detail, a tree has a three-sided trunk and no limbs.
_SPARSE_CARDS = 18  # A crown of up to this many cards has one card for each lobe, and a denser one has three.
_FINE_LEAVES = Texture(textures.clump, (0.06, 1.0))


@dataclass(frozen=True)
class Species:
    """A kind of tree. No part is further than ``radius_m`` from its axis, and no leaf is lower than ``clear_m``."""

    height_m: float
    radius_m: float
    clear_m: float
    trunk_radius_m: float
    bark: str
    bark_tint: Rgb
    leaf_tints: tuple[Rgb, ...]
    leaf_size: float = 0.085
    """A leaf's length, as a share of half a card."""
    slender: float = 1.0


_BROWN = (0.16, 0.115, 0.08)
_GREENS = ((0.14, 0.225, 0.05), (0.175, 0.25, 0.055), (0.11, 0.195, 0.055))
_PALE_GREENS = ((0.22, 0.29, 0.07), (0.18, 0.27, 0.07))
_DARK_GREENS = ((0.07, 0.125, 0.045), (0.09, 0.145, 0.045), (0.06, 0.12, 0.055))
_GOLDS = ((0.5, 0.23, 0.04), (0.48, 0.34, 0.05), (0.4, 0.11, 0.035))
SPECIES = {
    "broadleaf": Species(11.5, 4.5, 2.4, 0.3, "furrowed", _BROWN, _GREENS),
    "plane": Species(11.0, 3.6, 3.6, 0.22, "mottled", (0.36, 0.33, 0.24), _GREENS[:2] + _PALE_GREENS[1:]),
    "birch": Species(11.5, 2.8, 2.4, 0.14, "birch", (0.7, 0.68, 0.62), _PALE_GREENS, 0.06),
    "poplar": Species(16.0, 2.0, 1.5, 0.25, "furrowed", (0.22, 0.19, 0.15), _GREENS, 0.06),
    "autumn": Species(10.0, 4.0, 2.4, 0.25, "furrowed", _BROWN, _GOLDS),
    "conifer": Species(14.0, 3.0, 1.0, 0.22, "furrowed", (0.14, 0.09, 0.06), _DARK_GREENS),
    "pine": Species(13.5, 3.6, 5.0, 0.23, "furrowed", (0.3, 0.16, 0.09), _DARK_GREENS[:2], 0.13, 2.5),
    "cypress": Species(10.0, 1.2, 0.3, 0.14, "furrowed", _BROWN, _DARK_GREENS[:2], 0.13, 2.5),
    "palm": Species(10.5, 3.2, 4.0, 0.2, "ringed", (0.34, 0.26, 0.18), _GREENS[:2]),
}


def foliage(tint: Rgb, texture: Texture) -> Material:
    return Material(Semantic.VEGETATION, tint, texture, grain=0.2, surface=Surface.CUTOUT | Surface.FOLIAGE)


def horizontal_directions(angles_rad: np.ndarray) -> np.ndarray:
    """Return the horizontal unit vectors (N, 3) at angles (N,) from +x."""
    return np.stack([np.cos(angles_rad), np.sin(angles_rad), 0 * angles_rad], axis=-1)


def crossed_cards(rng: np.random.Generator, radius_m: float, bottom_m: float, top_m: float) -> np.ndarray:
    """Return three upright cards (3, 4, 3) that cross at the z axis."""
    right = horizontal_directions(rng.uniform(0, np.pi) + np.arange(3) * (2 * np.pi / 3))
    return radius_m * right[:, None] * _SQUARE[:, :1] + np.outer([bottom_m, bottom_m, top_m, top_m], UP)


def _lobes(rng: np.random.Generator, count: int, tall: float, size: np.ndarray) -> np.ndarray:
    """Spread ``count`` lobes (clumps of leaves) of half size ``size`` (3,) over a crown of radius 1.

    The crown is egg-shaped, and ``tall`` is its half height. Returns the lobes' centres (count, 3), lowest first.
    """
    level = np.linspace(-0.9, 1, count)
    girth = np.sqrt(1 - level**2 * 0.94) * (1 - 0.2 * level * min(tall - 0.4, 1.6)) * rng.uniform(0.7, 1.15, count)
    outward = horizontal_directions(rng.uniform(0, 7) + _GOLDEN_RAD * np.arange(count) + rng.normal(0, 0.25, count))
    return (outward * girth[:, None] + np.outer(level, UP)) * ([1, 1, tall] - 0.95 * size)


def _kept_inside(cards: np.ndarray, lowest: float) -> np.ndarray:
    """Raise and narrow cards (F, 4, 3) just enough to keep them above ``lowest`` and within 1 of the z axis."""
    cards = cards + UP * np.maximum(lowest - cards[..., 2:].min(axis=1, keepdims=True), 0)
    cards[..., :2] /= np.maximum(np.linalg.norm(cards[..., :2], axis=-1).max(axis=1), 1)[:, None, None]
    return cards


def leafy_crown(
    builder: SolidBuilder,
    rng: np.random.Generator,
    leaves: Material,
    count: int,
    radius_m: float,
    low_m: float,
    high_m: float,
) -> np.ndarray:
    """Add an egg-shaped crown of about ``count`` cards, in lobes round a dark core. Return their centres (L, 3)."""
    tall, dense = (high_m - low_m) / 2 / radius_m, count > _SPARSE_CARDS
    each = 3 if dense else 1
    stretch = np.clip(tall, 0.8, 1.35)
    size = min(2.5 * np.sqrt(tall / stretch / count), 0.8 if dense else 0.62) * np.array([1, 1, stretch])
    lobes = np.repeat(_lobes(rng, count // each, tall, size), each, axis=0)
    bearing_rad = np.arctan2(lobes[:, 1], lobes[:, 0]) + np.resize([0, 1.05, -1.05][:each], len(lobes))
    facing = horizontal_directions(bearing_rad + rng.normal(0, 0.3, len(lobes)))
    facing[:, 2] = 0.45 * lobes[:, 2] / tall + rng.normal(0, 0.3 if tall < 2 else 0.1, len(lobes))
    axes = plane_axes(unit(facing)) * rng.uniform(0.85, 1.15, (len(lobes), 1, 1))
    axes[:, 0] *= rng.choice([-1, 1], (len(lobes), 1))
    narrowed = (1 - 0.13 * tall * (lobes[:, 2] / tall).clip(0) ** 2)[:, None, None]
    in_lobe = (_SQUARE @ axes + (0.2 * facing + rng.normal(0, 0.12, facing.shape))[:, None]) * narrowed
    fill = 0.62 if dense else 0.95
    core = crossed_cards(rng, fill, -fill * tall, fill * tall)
    cards = np.concatenate([core, lobes[:, None] + in_lobe * size])
    # Normals point away from the crown's middle, so that it is lit as one round mass and not as flat cards.
    normals = cards * [1, 1, 1 / tall] + 0.35 * UP + 0.5 * np.concatenate([0 * core, in_lobe])
    middle_m = (low_m + high_m) / 2 * UP
    cards = _kept_inside(cards, -tall) * radius_m + middle_m

    inner = replace(leaves, tint=shaded(leaves.tint, 0.5 if dense else 0.8), texture=_FINE_LEAVES)
    builder.add(cards[:3], inner, UPRIGHT_UV, normals[:3])
    lightness = np.digitize(lobes[:, 2] / tall + np.repeat(rng.normal(0, 0.35, count // each), each), [-0.25, 0.3])
    for index, gain in enumerate((0.78, 1.0, 1.2)):
        chosen = 3 + np.flatnonzero(lightness == index)
        builder.add(cards[chosen], replace(leaves, tint=shaded(leaves.tint, gain)), UPRIGHT_UV, normals[chosen])
    return lobes[::each] * radius_m + middle_m


def _fir_crown(builder: SolidBuilder, rng: np.random.Generator, tint: Rgb, count: int, size: Species) -> None:
    cards = crossed_cards(rng, 0.95 * size.radius_m, size.clear_m, size.height_m)
    builder.add(cards, foliage(tint, Texture(textures.fir)), UPRIGHT_UV, cards * [1, 1, 0] / size.radius_m + 0.6 * UP)
    level = np.linspace(0, 1, count)[:, None] ** 1.25 * 0.82
    outward = horizontal_directions(rng.uniform(0, 7) + _GOLDEN_RAD * np.arange(count))
    length_m = 0.91 * size.radius_m * (1 - level) ** 0.85 * rng.uniform(0.7, 1, (count, 1))
    drop_m = length_m * rng.uniform(0.55, 0.85, (count, 1))
    tips = outward * length_m + UP * (size.clear_m + 0.45 + level * (size.height_m - size.clear_m))
    roots = UP * (tips[:, 2:] + drop_m)
    across = length_m * (0.43 * cross(outward, UP) + UP * rng.uniform(-0.16, 0.16, (count, 1)))
    boughs = np.stack([roots - across, roots + across, tips + across, tips - across], axis=1)
    normals = (outward + 0.6 * UP)[:, None]
    builder.add(boughs, foliage(shaded(tint, 1.1), Texture(textures.bough)), UPRIGHT_UV, normals)


def _palm_crown(builder: SolidBuilder, rng: np.random.Generator, tint: Rgb, count: int, top_m: np.ndarray) -> None:
    steps, reach_m = 3, 3.0
    outward = horizontal_directions(rng.uniform(0, 7) + _GOLDEN_RAD * np.arange(count))[:, None]
    climb_rad = np.linspace(-0.35, 1.4, count)[:, None, None] - np.linspace(0, 1.15, steps)[:, None]
    strides = (outward * np.cos(climb_rad) + UP * np.sin(climb_rad)) * reach_m / steps
    spine = top_m + np.concatenate([0 * outward, strides.cumsum(axis=1)], axis=1)
    across = 0.5 * unit(cross(outward, UP) + UP * rng.uniform(-0.9, 0.9, (count, 1, 1)))
    near, far = spine[:, :-1], spine[:, 1:]
    cards = np.stack([near - across, near + across, far + across, far - across], axis=2)
    uv = (UPRIGHT_UV + np.arange(steps)[::-1, None, None] * [0, 1]) / [1, steps]
    builder.add(cards, foliage(tint, Texture(textures.frond)), uv, (0.6 * outward + UP)[:, None])


def _limbs(builder: SolidBuilder, bark: Material, fork: tuple[float, float, float], ends_m: np.ndarray) -> None:
    radius_m, z_m, x_m = fork
    for index, end_m in enumerate(ends_m):
        faces = tube((x_m, 0, z_m - 0.3 + 0.2 * index), end_m, 0.65 * radius_m, 0.03, sides=3)[0]
        builder.smooth(faces, bark, crease_rad=ROUND_RAD)


def tree(kind: str, rng: np.random.Generator, detail: float = 1.0) -> Mesh:
    """Model a tree of 8 to 16 m, with about 70 faces at level of ``detail`` 1 and about 12 at 0.2."""
    builder, near = SolidBuilder(), detail > _FAR_DETAIL
    size = replace(SPECIES[kind], height_m=SPECIES[kind].height_m * rng.uniform(0.84, 1))
    tint, radius_m = shaded(pick(rng, size.leaf_tints), rng.uniform(0.88, 1.1)), size.trunk_radius_m
    bark = Material(Semantic.VEGETATION, size.bark_tint, Texture(textures.bark, (size.bark,)), (1.0, 1.4))
    lean_m = rng.uniform(-0.3, 0.3) * (near and kind not in ("conifer", "cypress"))
    foot, fork = (1.25 * radius_m, SUNK_M, 0.0), (0.82 * radius_m, max(size.clear_m, 2.0), -0.3 * lean_m)
    top = (0.03, size.clear_m + (0.7 if near else 0.4) * (size.height_m - size.clear_m), lean_m)
    if kind == "palm":
        top = (0.8 * radius_m, size.height_m - 2.2, 0.3 * lean_m)
    builder.smooth(lathe([foot, fork, top], 6) if near else lathe([foot, top], 3), bark, crease_rad=ROUND_RAD)

    if kind == "conifer":
        _fir_crown(builder, rng, tint, max(round(56 * detail) - 5, 0), size)
    elif kind == "palm":
        cards = crossed_cards(rng, 2.9, top[1] - 2.6, top[1] + 2.6)
        builder.add(cards, foliage(shaded(tint, 0.85), Texture(textures.palm_head)), UPRIGHT_UV, UP)
        _palm_crown(builder, rng, tint, round(19 * detail) if near else 1, np.array([top[2], 0, top[1] - 0.1]))
    else:
        leaves = foliage(tint, Texture(textures.clump, (size.leaf_size, size.slender)) if near else _FINE_LEAVES)
        count = max(round(42 * detail), 4)
        lobes_m = leafy_crown(builder, rng, leaves, count, size.radius_m, size.clear_m, size.height_m)
        if near and size.radius_m > 2:
            _limbs(builder, bark, fork, lobes_m[2:7])
    return builder.build()
