"""Model fences, hedges, walls and guard rails along a path."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from simgen.render.materials import Material, Surface, Texture
from simgen.render.mesh import Mesh, cross, unit
from simgen.semantics import Semantic
from simgen.worlds.modelling.plants import textures
from simgen.worlds.modelling.plants.trees import foliage
from simgen.worlds.modelling.polylines import interpolate
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import SUNK_M, UP, SolidBuilder, box, cap, grid_quads
from simgen.worlds.modelling.textures import patterns
from simgen.worlds.modelling.textures.canvas import Canvas

_MIN_STEP_M = 0.01
_MAX_MITRE = 2.0  # At a sharp corner, a side lies at most this many times further out.
_BAY_M = 2.4  # The length of fence that one texture covers.


@dataclass(frozen=True)
class _Path:
    points_m: np.ndarray
    along_m: np.ndarray
    left: np.ndarray
    """The mitred offset (N, 3) of a line that runs 1 m to the left."""

    @classmethod
    def through(cls, points_m: np.ndarray) -> "_Path":
        steps = np.diff(points_m[:, :2], axis=0)
        lefts = np.pad(unit(steps[:, ::-1] * [-1, 1]), ((0, 0), (0, 1)))
        before, after = np.vstack([lefts[:1], lefts]), np.vstack([lefts, lefts[-1:]])
        mitre = unit(before + after)
        mitre /= np.maximum((mitre * after).sum(axis=1, keepdims=True), 1 / _MAX_MITRE)
        return cls(points_m, np.concatenate([[0], np.linalg.norm(steps, axis=1).cumsum()]), mitre)

    def spaced(self, spacing_m: float) -> np.ndarray:
        """Return evenly spaced points (M, 3) from end to end."""
        at_m = np.linspace(0, self.along_m[-1], max(round(self.along_m[-1] / spacing_m), 1) + 1)
        return interpolate(at_m, self.along_m, self.points_m)


def _sweep(builder: SolidBuilder, path: _Path, profile_m: ArrayLike, material: Material, ends: bool = False) -> None:
    """Extrude a profile of (left, up) points, listed from the right over the top, along a path.

    ``ends`` closes both ends, which works only for a symmetric profile.
    """
    profile = np.asarray(profile_m, np.float64)
    grid = path.points_m[:, None] + path.left[:, None] * profile[:, :1] + UP * profile[:, 1:]
    over_m = np.concatenate([[0], np.linalg.norm(np.diff(profile, axis=0), axis=1).cumsum()])
    uv = np.stack(np.broadcast_arrays(path.along_m[:, None], -over_m), axis=-1) / material.tile_m
    builder.add(grid_quads(grid), material, grid_quads(uv))
    for ring in (grid[0], grid[-1, ::-1]) if ends else ():
        builder.add(cap(ring), material)


def _cut_out_strip(builder: SolidBuilder, path: _Path, material: Material, bottom_m: float = SUNK_M) -> None:
    """Add an upright cut-out along a path, as high as the material's texture."""
    profile = [(0, bottom_m), (0, bottom_m + material.tile_m[1])]
    _sweep(builder, path, profile, replace(material, surface=material.surface | Surface.CUTOUT))


def _posts(
    builder: SolidBuilder, path: _Path, spacing_m: float, half_m: float, top_m: float, material: Material
) -> None:
    """Add square posts, all turned to the path's first segment. Only those below eye level need a top."""
    post = box((-half_m, -half_m, SUNK_M), (half_m, half_m, top_m))[: 5 if top_m < 1.8 else 4]
    turned = post @ [cross(path.left[0], UP), path.left[0], UP]
    builder.add(path.spaced(spacing_m)[:, None, None] + turned, material)


def _bay(height_m: float) -> Canvas:
    return Canvas((128, 256), patterns.GAP, (0, SUNK_M, _BAY_M, SUNK_M + height_m))


def _pickets() -> np.ndarray:
    canvas = _bay(1.45)
    for z_m in (0.22, 0.72):
        canvas.box((0, z_m, _BAY_M, z_m + 0.08), 0.55)
    picket = np.array([[0, -0.15], [0.095, -0.15], [0.095, 0.95], [0.048, 1.04], [0, 0.95]])
    for x_m in np.arange(0.03, _BAY_M, 0.15):
        canvas.polygon(picket + np.array([x_m, 0]), 0.88)
    return canvas.picture(np.sqrt(patterns.wood_grain((128, 256), True)))


def _bars() -> np.ndarray:
    canvas = _bay(1.9)
    for z_m in (0.12, 1.1, 1.27):
        canvas.box((0, z_m, _BAY_M, z_m + 0.04), 0.8)
    for x_m in np.arange(0.075, _BAY_M, 0.15):
        canvas.box((x_m - 0.014, -0.15, x_m + 0.014, 1.42), 0.8)
        canvas.polygon([(x_m, 1.36), (x_m + 0.032, 1.42), (x_m, 1.52), (x_m - 0.032, 1.42)], 0.8)
    return canvas.picture()


def _wire_mesh() -> np.ndarray:
    canvas = Canvas((256, 256), patterns.GAP, (0, SUNK_M, _BAY_M, _BAY_M + SUNK_M))
    for x_m in np.arange(-2.1, _BAY_M + 0.1, 0.15):
        canvas.line([(x_m, -0.15), (x_m + 2.1, 1.95)], 0.011, 0.8)
        canvas.line([(x_m + 2.1, -0.15), (x_m, 1.95)], 0.011, 0.8)
    canvas.box((0, 1.93, _BAY_M, 1.98), 0.8)
    return canvas.picture()


def _picket(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    wood = Material(Semantic.FENCE, pick(rng, ((0.8, 0.79, 0.74), (0.8, 0.79, 0.74), (0.3, 0.19, 0.1))), grain=0.2)
    _cut_out_strip(builder, path, replace(wood, texture=Texture(_pickets), tile_m=(_BAY_M, 1.45)))
    _posts(builder, path, 2 * _BAY_M, 0.055, 1.12, wood)


def _railing(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    iron = Material(Semantic.FENCE, pick(rng, ((0.025, 0.025, 0.03), (0.02, 0.06, 0.04))), gloss=0.2, grain=0.1)
    _cut_out_strip(builder, path, replace(iron, texture=Texture(_bars), tile_m=(_BAY_M, 1.9)))
    _posts(builder, path, 2 * _BAY_M, 0.045, 1.6, iron)


def _chain_link(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    steel = Material(Semantic.FENCE, pick(rng, ((0.3, 0.31, 0.32), (0.05, 0.14, 0.08))), grain=0.1)
    _cut_out_strip(builder, path, replace(steel, texture=Texture(_wire_mesh), tile_m=(_BAY_M, _BAY_M)))
    _posts(builder, path, 4.0, 0.035, 2.1, steel)


def _rails() -> np.ndarray:
    canvas = _bay(1.6)
    for z_m in (0.28, 0.63, 0.98):
        canvas.box((0, z_m, _BAY_M, z_m + 0.11), 0.8)
    return canvas.picture(patterns.wood_grain((128, 256), False))


def _post_and_rail(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    wood = Material(Semantic.FENCE, pick(rng, ((0.27, 0.2, 0.13), (0.3, 0.27, 0.22))))
    _cut_out_strip(builder, path, replace(wood, texture=Texture(_rails), tile_m=(_BAY_M, 1.6)))
    _posts(builder, path, 3.2, 0.06, 1.22, wood)


def _hedge(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    tint, top_m = pick(rng, ((0.12, 0.22, 0.05), (0.09, 0.18, 0.05), (0.16, 0.25, 0.06))), rng.uniform(1.1, 1.7)
    leaves = Material(Semantic.VEGETATION, tint, Texture(textures.hedge, (False,)), (2.2, 2.2), grain=0.5)
    right = np.array([(-0.48, SUNK_M), (-0.46, top_m - 0.25), (-0.25, top_m)])
    _sweep(builder, path, [*right, *(right[::-1] * [-1, 1])], leaves, ends=True)
    shoots = replace(foliage(tint, Texture(textures.hedge, (True,))), tile_m=(2.2, 0.55))
    for side in (-1, 1):
        _sweep(builder, path, [(0.2 * side, top_m - 0.2), (0.42 * side, top_m + 0.3)], shoots)


def _wall(builder: SolidBuilder, path: _Path, half_m: float, top_m: float, masonry: Material) -> None:
    _sweep(builder, path, [(-half_m, SUNK_M), (-half_m, top_m), (half_m, top_m), (half_m, SUNK_M)], masonry, ends=True)


def _stone_wall(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    stone = Material(Semantic.WALL, pick(rng, ((1, 1, 1), (1, 0.92, 0.78))), Texture(patterns.rubble), (2.6, 1.7))
    top_m = rng.uniform(0.95, 1.25)
    right = np.array([(-0.25, SUNK_M), (-0.21, top_m - 0.12), (-0.1, top_m)])
    _sweep(builder, path, [*right, *(right[::-1] * [-1, 1])], stone, ends=True)


def _brick_wall(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    brick = Material(Semantic.WALL, pick(rng, ((1, 1, 1), (0.75, 0.8, 0.8))), Texture(patterns.bricks), (1.8, 1.2))
    top_m = pick(rng, (0.9, 1.2, 1.8))
    _wall(builder, path, 0.16, top_m, brick)
    coping = [(-0.21, top_m), (-0.21, top_m + 0.09), (0.21, top_m + 0.09), (0.21, top_m)]
    _sweep(builder, path, [*coping, coping[0]], Material(Semantic.WALL, (0.38, 0.36, 0.32)), ends=True)


def _beam() -> np.ndarray:
    """Paint a guard rail's corrugated beam, with its joint and bolts."""
    canvas = Canvas((32, 256), 1.0, (0, 0, 4, 0.32))
    canvas.box((0.3, 0, 0.33, 0.32), 0.55)
    for x_m in (0.08, 0.2, 2.0):
        canvas.disc(x_m, 0.16, 0.025, 0.3)
    corrugation = np.interp(np.arange(32), [0, 5, 11, 14, 19, 26, 31], [0.8, 1, 0.5, 0.4, 1, 0.6, 0.4])
    return canvas.picture(corrugation[:, None])


def _guard_rail(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    grey = rng.uniform(0.4, 0.5)
    steel = Material(Semantic.GUARD_RAIL, (grey, grey, 1.04 * grey), gloss=0.3, grain=0.2)
    beam = replace(steel, texture=Texture(_beam), tile_m=(4.0, 0.32))
    _sweep(builder, path, [(-0.08, 0.44), (-0.08, 0.76), (0.08, 0.76), (0.08, 0.44)], beam, ends=True)
    _posts(builder, path, 4.0, 0.04, 0.46, steel)


def _noise_barrier(builder: SolidBuilder, path: _Path, rng: np.random.Generator) -> None:
    tint = pick(rng, ((0.16, 0.27, 0.17), (0.33, 0.22, 0.12), (0.4, 0.4, 0.38)))
    _wall(builder, path, 0.07, 3.6, Material(Semantic.WALL, tint, Texture(patterns.slats, (8,)), (5.0, 3.9)))
    _posts(builder, path, 5.0, 0.14, 3.7, Material(Semantic.WALL, (0.2, 0.21, 0.22)))


BARRIERS: dict[str, Callable[[SolidBuilder, _Path, np.random.Generator], None]] = {
    "picket": _picket,
    "railing": _railing,
    "chain_link": _chain_link,
    "post_and_rail": _post_and_rail,
    "hedge": _hedge,
    "stone_wall": _stone_wall,
    "brick_wall": _brick_wall,
    "guard_rail": _guard_rail,
    "noise_barrier": _noise_barrier,
}


def barrier(kind: str, path_m: np.ndarray, rng: np.random.Generator) -> Mesh:
    """Model one of ``BARRIERS`` along ground points (N, 3). Hedges are 1 m thick, and walls up to 0.5 m.

    Each segment of the path costs one to seven faces, and each post four or five.
    """
    builder, points_m = SolidBuilder(), np.asarray(path_m, np.float64)
    moved = np.linalg.norm(np.diff(points_m[:, :2], axis=0, prepend=np.inf), axis=1) > _MIN_STEP_M
    if moved.sum() > 1:
        BARRIERS[kind](builder, _Path.through(points_m[moved]), rng)
    return builder.build()
