"""Trees: a trunk, a few limbs and a crown of cut-out cards."""

from dataclasses import dataclass, replace

import numpy as np

from simgen.semantics import Semantic
from simgen.worlds.builtin.assets import plant_textures as textures
from simgen.worlds.builtin.assets.canvas import shaded
from simgen.worlds.builtin.assets.modelling import SUNK_M, Workshop, lathe, pick, smooth_normals
from simgen.worlds.builtin.assets.shapes import UPRIGHT_UV, tube
from simgen.worlds.builtin.mesh import Material, Mesh, Surface, Texture, plane_axes, unit
from simgen.worlds.builtin.model import Vector

_GOLDEN_RAD = 2.39996
_SQUARE = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]])
_UP = np.array([0.0, 0.0, 1.0])
_FAR_DETAIL = 0.5


@dataclass(frozen=True)
class Species:
    height_m: float
    radius_m: float
    clear_m: float
    trunk_radius_m: float
    bark: str
    bark_tint: Vector
    leaf_tints: tuple[Vector, ...]
    leaf_size: float = 0.085
    """As a share of half a card."""
    slender: float = 1.0


_BROWN = (0.16, 0.115, 0.08)
_GREENS = ((0.15, 0.27, 0.05), (0.19, 0.3, 0.055), (0.115, 0.23, 0.055))
_PALE_GREENS = ((0.24, 0.35, 0.07), (0.2, 0.33, 0.075))
_DARK_GREENS = ((0.07, 0.15, 0.06), (0.09, 0.17, 0.055), (0.065, 0.145, 0.08))
_GOLDS = ((0.65, 0.3, 0.04), (0.62, 0.43, 0.05), (0.5, 0.13, 0.035))
SPECIES = {
    "broadleaf": Species(11.5, 4.5, 2.4, 0.3, "furrowed", _BROWN, _GREENS),
    "plane": Species(11.5, 3.6, 3.6, 0.22, "mottled", (0.36, 0.33, 0.24), _GREENS[:2] + _PALE_GREENS[1:]),
    "birch": Species(11.5, 2.8, 2.4, 0.14, "birch", (0.7, 0.68, 0.62), _PALE_GREENS, 0.06),
    "poplar": Species(16.0, 2.0, 1.5, 0.25, "furrowed", (0.22, 0.19, 0.15), _GREENS, 0.06),
    "autumn": Species(10.0, 4.0, 2.4, 0.25, "furrowed", _BROWN, _GOLDS),
    "conifer": Species(15.0, 3.0, 1.0, 0.22, "furrowed", (0.14, 0.09, 0.06), _DARK_GREENS),
    "pine": Species(13.5, 3.6, 5.0, 0.23, "furrowed", (0.3, 0.16, 0.09), _DARK_GREENS[:2], 0.13, 4),
    "cypress": Species(10.0, 1.2, 0.3, 0.14, "furrowed", _BROWN, _DARK_GREENS[:2], 0.13, 4),
    "palm": Species(10.5, 3.2, 4.0, 0.2, "ringed", (0.34, 0.26, 0.18), _GREENS[:2]),
}


def foliage(tint: Vector, texture: Texture) -> Material:
    return Material(Semantic.VEGETATION, tint, texture, grain=0.2, surface=Surface.CUTOUT | Surface.FOLIAGE)


def around(angles_rad: np.ndarray) -> np.ndarray:
    """Level unit vectors (N, 3)."""
    return np.stack([np.cos(angles_rad), np.sin(angles_rad), 0 * angles_rad], axis=-1)


def crossed_cards(rng: np.random.Generator, radius_m: float, bottom_m: float, top_m: float) -> np.ndarray:
    """Three upright cards (3, 4, 3) through the z axis."""
    right = around(rng.uniform(0, np.pi) + np.arange(3) * (2 * np.pi / 3))
    return radius_m * right[:, None] * _SQUARE[:, :1] + np.outer([bottom_m, bottom_m, top_m, top_m], _UP)


def leafy_crown(
    shop: Workshop, rng: np.random.Generator, leaves: Material, count: int, radius_m: float, low_m: float, high_m: float
) -> np.ndarray:
    """Fill an egg with ``count`` cards about a darker core, and return their centres (count, 3), lowest first."""
    half_m = (high_m - low_m) / 2
    tall = half_m / radius_m
    stretch = min(tall, 1.5)
    size = min(2.55 * np.sqrt(tall / stretch / count), 0.75)
    level = np.linspace(-0.85, 0.97, count)
    outward = around(rng.uniform(0, 7) + _GOLDEN_RAD * np.arange(count)) * np.sqrt(1 - level**2)[:, None]
    taper = (1 - 0.2 * level * min(tall - 0.6, 1.6))[:, None] / 1.06
    reach = np.array([1 - 0.75 * size, 1 - 0.75 * size, tall - 0.75 * size * stretch])
    centres = (outward * taper + np.outer(level, _UP)) * reach * rng.uniform(0.78, 1.12, (count, 1))
    facing = unit(outward + np.outer(level, _UP) * 0.5 + rng.normal(0, 0.55, (count, 3)) * [1, 1, 0.5])
    axes = plane_axes(unit(facing * [1, 1, 0.6] + [1e-3, 0, 0])) * size * rng.uniform(0.85, 1.15, (count, 1, 1))
    axes[:, 0] *= rng.choice([-1, 1], (count, 1))
    spans = _SQUARE @ axes * [1, 1, stretch] * taper[..., None].clip(0, 1)
    cards = np.concatenate([crossed_cards(rng, 0.8, -0.85 * tall, 0.85 * tall), centres[:, None] + spans])
    normals = cards * [1, 1, 1 / tall] + 0.45 * _UP
    cards[..., 2] += np.maximum(-tall - cards[..., 2].min(axis=1, keepdims=True), 0)
    cards[..., :2] /= np.linalg.norm(cards[..., :2], axis=-1).max()
    cards = cards * radius_m + (low_m + half_m) * _UP

    core = replace(leaves, tint=shaded(leaves.tint, 0.6), texture=Texture(textures.clump, (0.06, 1.0)))
    shop.add(cards[:3], core, UPRIGHT_UV, normals[:3])
    lightness = np.digitize(level + rng.normal(0, 0.4, count), [-0.4, 0.4])
    for index, gain in enumerate((0.78, 1.0, 1.2)):
        chosen = 3 + np.flatnonzero(lightness == index)
        shop.add(cards[chosen], replace(leaves, tint=shaded(leaves.tint, gain)), UPRIGHT_UV, normals[chosen])
    return cards[3:].mean(axis=1)


def _fir_crown(shop: Workshop, rng: np.random.Generator, tint: Vector, count: int, size: Species) -> None:
    cards = crossed_cards(rng, 0.95 * size.radius_m, size.clear_m, size.height_m)
    shop.add(cards, foliage(tint, Texture(textures.fir)), UPRIGHT_UV, cards * [1, 1, 0] / size.radius_m + 0.6 * _UP)
    level = np.linspace(0, 1, count)[:, None] ** 1.25 * 0.82
    outward = around(rng.uniform(0, 7) + _GOLDEN_RAD * np.arange(count))
    length_m = 0.91 * size.radius_m * (1 - level) * rng.uniform(0.82, 1, (count, 1))
    drop_m = length_m * rng.uniform(0.55, 0.85, (count, 1))
    tips = outward * length_m + _UP * (size.clear_m + 0.45 + level * (size.height_m - size.clear_m))
    roots = _UP * (tips[:, 2:] + drop_m)
    across = length_m * (0.43 * np.cross(outward, _UP) + _UP * rng.uniform(-0.16, 0.16, (count, 1)))
    boughs = np.stack([roots - across, roots + across, tips + across, tips - across], axis=1)
    normals = (outward + 0.6 * _UP)[:, None]
    shop.add(boughs, foliage(shaded(tint, 1.1), Texture(textures.bough)), UPRIGHT_UV, normals)


def _palm_crown(
    shop: Workshop, rng: np.random.Generator, tint: Vector, count: int, steps: int, top_m: np.ndarray, reach_m: float
) -> None:
    outward = around(rng.uniform(0, 7) + _GOLDEN_RAD * np.arange(count))[:, None]
    climb_rad = np.linspace(-0.2, 1.35, count)[:, None, None] - np.linspace(0, 1.15, steps)[:, None]
    strides = (outward * np.cos(climb_rad) + _UP * np.sin(climb_rad)) * reach_m / steps
    spine = top_m + np.concatenate([0 * outward, strides.cumsum(axis=1)], axis=1)
    across = 0.5 * unit(np.cross(outward, _UP) + _UP * rng.uniform(-0.9, 0.9, (count, 1, 1)))
    near, far = spine[:, :-1], spine[:, 1:]
    cards = np.stack([near - across, near + across, far + across, far - across], axis=2)
    uv = (UPRIGHT_UV + np.arange(steps)[::-1, None, None] * [0, 1]) / [1, steps]
    shop.add(cards, foliage(tint, Texture(textures.frond)), uv, (0.6 * outward + _UP)[:, None])


def _trunk(shop: Workshop, bark: Material, profile_m: list[Vector], sides: int) -> None:
    faces = lathe(profile_m, sides)
    shop.add(faces, bark, normals=smooth_normals(faces, 2.2))


def tree(kind: str, rng: np.random.Generator, detail: float = 1.0) -> Mesh:
    """A tree of 8 to 16 m. It has about 70 faces at ``detail`` 1 and about 12 at 0.2, which is for the distance."""
    shop, near = Workshop(), detail > _FAR_DETAIL
    size = replace(SPECIES[kind], height_m=SPECIES[kind].height_m * rng.uniform(0.82, 1))
    tint, radius_m = shaded(pick(rng, size.leaf_tints), rng.uniform(0.88, 1.1)), size.trunk_radius_m
    bark = Material(Semantic.VEGETATION, size.bark_tint, Texture(textures.bark, (size.bark,)), (1.0, 1.4))
    lean_m = rng.uniform(-0.3, 0.3) * (kind not in ("conifer", "cypress"))
    top = (0.75 * radius_m, size.height_m - 2.2, lean_m) if kind == "palm" else (0.03, 0.8 * size.height_m, lean_m)
    fork = (0.82 * radius_m, max(size.clear_m, 2.0), -0.3 * lean_m)
    foot = (1.25 * radius_m, SUNK_M, 0.0)
    _trunk(shop, bark, [foot, fork, top] if near else [foot, top], 6 if near else 3)
    if kind == "conifer":
        _fir_crown(shop, rng, tint, round(56 * detail - 5 if detail > 0.1 else 0), size)
    elif kind == "palm":
        top_m = np.array([lean_m, 0, top[1] - 0.1])
        _palm_crown(shop, rng, tint, round(2 + 18 * detail) - (not near), 3 if near else 2, top_m, 2.8)
    else:
        leaves = foliage(tint, Texture(textures.clump, (size.leaf_size, size.slender) if near else (0.06, 1.0)))
        count = max(round(40 * detail), 4)
        centres = leafy_crown(shop, rng, leaves, count, size.radius_m, size.clear_m, size.height_m)
        for index, end in enumerate(centres[count // 4 :][:4] if near and size.radius_m > 2 else []):
            start = (fork[2], 0, fork[1] - 0.3 + 0.25 * index)
            faces = tube(start, end, 0.55 * radius_m, 0.03, sides=3)[0]
            shop.add(faces, bark, normals=smooth_normals(faces, 2.2))
    return shop.build()
