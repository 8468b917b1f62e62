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
from simgen.worlds.modelling.textures.canvas import Canvas, Rgb

_MIN_STEP_M = 0.01
_MAX_MITRE = 2.0  # At a sharp corner, a side lies at most this many times further out.
_BAY_M = 2.4  # The length of fence that one texture covers.
_WHITE = (0.8, 0.79, 0.74)


class _BarrierBuilder(SolidBuilder):
    """A mesh builder whose methods add things along a path of ground points (N, 3)."""

    def __init__(self, points_m: np.ndarray) -> None:
        super().__init__()
        steps = np.diff(points_m[:, :2], axis=0)
        self._points_m, self._along_m = points_m, np.concatenate([[0], np.linalg.norm(steps, axis=1).cumsum()])
        lefts = np.pad(unit(steps[:, ::-1] * [-1, 1]), ((0, 0), (0, 1)))
        before, after = np.vstack([lefts[:1], lefts]), np.vstack([lefts, lefts[-1:]])
        mitre = unit(before + after)
        # The offset (N, 3) of a line that runs 1 m to the left.
        self._left = mitre / np.maximum((mitre * after).sum(axis=1, keepdims=True), 1 / _MAX_MITRE)

    def sweep(self, profile_m: ArrayLike, material: Material, ends: bool = False) -> None:
        """Extrude a profile of (left, up) points, listed from the right over the top.

        ``ends`` closes both ends, which works only for a symmetric profile.
        """
        profile = np.asarray(profile_m, np.float64)
        grid = self._points_m[:, None] + self._left[:, None] * profile[:, :1] + UP * profile[:, 1:]
        over_m = np.concatenate([[0], np.linalg.norm(np.diff(profile, axis=0), axis=1).cumsum()])
        uv = np.stack(np.broadcast_arrays(self._along_m[:, None], -over_m), axis=-1) / material.tile_m
        self.add(grid_quads(grid), material, grid_quads(uv))
        for ring in (grid[0], grid[-1, ::-1]) if ends else ():
            self.add(cap(ring), material)

    def wall(self, right_m: list[tuple[float, float]], material: Material) -> None:
        """Extrude a symmetric profile, given its right half from the bottom up, and close its ends."""
        self.sweep([*right_m, *((-left_m, up_m) for left_m, up_m in reversed(right_m))], material, ends=True)

    def posts(self, spacing_m: float, half_m: float, top_m: float, material: Material) -> None:
        """Add square posts along the path, all aligned with its first segment. Only those below eye level get a top."""
        post = box((-half_m, -half_m, SUNK_M), (half_m, half_m, top_m))[: 5 if top_m < 1.8 else 4]
        turned = post @ [cross(self._left[0], UP), self._left[0], UP]
        at_m = np.linspace(0, self._along_m[-1], max(round(self._along_m[-1] / spacing_m), 1) + 1)
        self.add(interpolate(at_m, self._along_m, self._points_m)[:, None, None] + turned, material)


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


def _rails() -> np.ndarray:
    canvas = _bay(1.6)
    for z_m in (0.28, 0.63, 0.98):
        canvas.box((0, z_m, _BAY_M, z_m + 0.11), 0.8)
    return canvas.picture(patterns.wood_grain((128, 256), False))


@dataclass(frozen=True)
class _Fence:
    """A fence that is a cut-out texture between posts."""

    paint_bay: Callable[[], np.ndarray]
    height_m: float
    tints: tuple[Rgb, ...]
    posts_m: tuple[float, float, float]
    """The posts' spacing, half width and height."""
    grain: float
    gloss: float = 0.0

    def __call__(self, builder: _BarrierBuilder, rng: np.random.Generator) -> None:
        plain = Material(Semantic.FENCE, pick(rng, self.tints), gloss=self.gloss, grain=self.grain)
        bay = replace(plain, texture=Texture(self.paint_bay), tile_m=(_BAY_M, self.height_m), surface=Surface.CUTOUT)
        builder.sweep([(0, SUNK_M), (0, SUNK_M + self.height_m)], bay)
        builder.posts(*self.posts_m, plain)


def _hedge(builder: _BarrierBuilder, rng: np.random.Generator) -> None:
    tint, top_m = pick(rng, ((0.12, 0.22, 0.05), (0.09, 0.18, 0.05), (0.16, 0.25, 0.06))), rng.uniform(1.1, 1.7)
    leaves = Material(Semantic.VEGETATION, tint, Texture(textures.hedge, (False,)), (2.2, 2.2), grain=0.5)
    builder.wall([(-0.48, SUNK_M), (-0.46, top_m - 0.25), (-0.25, top_m)], leaves)
    shoots = replace(foliage(tint, Texture(textures.hedge, (True,))), tile_m=(2.2, 0.55))
    for side in (-1, 1):
        builder.sweep([(0.2 * side, top_m - 0.2), (0.42 * side, top_m + 0.3)], shoots)


def _stone_wall(builder: _BarrierBuilder, rng: np.random.Generator) -> None:
    stone = Material(Semantic.WALL, pick(rng, ((1, 1, 1), (1, 0.92, 0.78))), Texture(patterns.rubble), (2.6, 1.7))
    top_m = rng.uniform(0.95, 1.25)
    builder.wall([(-0.25, SUNK_M), (-0.21, top_m - 0.12), (-0.1, top_m)], stone)


def _brick_wall(builder: _BarrierBuilder, rng: np.random.Generator) -> None:
    brick = Material(Semantic.WALL, pick(rng, ((1, 1, 1), (0.75, 0.8, 0.8))), Texture(patterns.bricks), (1.8, 1.2))
    top_m = pick(rng, (0.9, 1.2, 1.8))
    builder.wall([(-0.16, SUNK_M), (-0.16, top_m)], brick)
    coping = [(-0.21, top_m), (-0.21, top_m + 0.09), (0.21, top_m + 0.09), (0.21, top_m)]
    builder.sweep([*coping, coping[0]], Material(Semantic.WALL, (0.38, 0.36, 0.32)), ends=True)


def _beam() -> np.ndarray:
    """Paint a guard rail's corrugated beam, with its joint and bolts."""
    canvas = Canvas((32, 256), 1.0, (0, 0, 4, 0.32))
    canvas.box((0.3, 0, 0.33, 0.32), 0.55)
    for x_m in (0.08, 0.2, 2.0):
        canvas.disc(x_m, 0.16, 0.025, 0.3)
    corrugation = np.interp(np.arange(32), [0, 5, 11, 14, 19, 26, 31], [0.8, 1, 0.5, 0.4, 1, 0.6, 0.4])
    return canvas.picture(corrugation[:, None])


def _guard_rail(builder: _BarrierBuilder, rng: np.random.Generator) -> None:
    grey = rng.uniform(0.4, 0.5)
    steel = Material(Semantic.GUARD_RAIL, (grey, grey, 1.04 * grey), gloss=0.3, grain=0.2)
    beam = replace(steel, texture=Texture(_beam), tile_m=(4.0, 0.32))
    builder.wall([(-0.08, 0.44), (-0.08, 0.76)], beam)
    builder.posts(4.0, 0.04, 0.46, steel)


def _noise_barrier(builder: _BarrierBuilder, rng: np.random.Generator) -> None:
    tint = pick(rng, ((0.16, 0.27, 0.17), (0.33, 0.22, 0.12), (0.4, 0.4, 0.38)))
    boards = Material(Semantic.WALL, tint, Texture(patterns.slats, (8,)), (5.0, 3.9))
    builder.wall([(-0.07, SUNK_M), (-0.07, 3.6)], boards)
    builder.posts(5.0, 0.14, 3.7, Material(Semantic.WALL, (0.2, 0.21, 0.22)))


BARRIERS: dict[str, Callable[[_BarrierBuilder, np.random.Generator], None]] = {
    "picket": _Fence(_pickets, 1.45, (_WHITE, _WHITE, (0.3, 0.19, 0.1)), (4.8, 0.055, 1.12), grain=0.2),
    "railing": _Fence(_bars, 1.9, ((0.025, 0.025, 0.03), (0.02, 0.06, 0.04)), (4.8, 0.045, 1.6), grain=0.1, gloss=0.2),
    "chain_link": _Fence(_wire_mesh, _BAY_M, ((0.3, 0.31, 0.32), (0.05, 0.14, 0.08)), (4.0, 0.035, 2.1), grain=0.1),
    "post_and_rail": _Fence(_rails, 1.6, ((0.27, 0.2, 0.13), (0.3, 0.27, 0.22)), (3.2, 0.06, 1.22), grain=0.3),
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
    points_m = np.asarray(path_m, np.float64)
    moved = np.linalg.norm(np.diff(points_m[:, :2], axis=0, prepend=np.inf), axis=1) > _MIN_STEP_M
    if moved.sum() < 2:
        return SolidBuilder().build()
    builder = _BarrierBuilder(points_m[moved])
    BARRIERS[kind](builder, rng)
    return builder.build()
