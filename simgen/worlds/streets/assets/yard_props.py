"""Model what stands in yards, fields and harbours: containers, pallets, bales, boats, cranes and pylons."""

from dataclasses import replace

import numpy as np

from simgen.render.materials import Material, Surface, Texture
from simgen.render.mesh import Mesh
from simgen.render.noise import fractal_noise
from simgen.seeds import stream
from simgen.semantics import Semantic
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import UPRIGHT_UV, SolidBuilder, both_sides, box, cap, lathe, loft, smooth_normals
from simgen.worlds.modelling.textures import patterns
from simgen.worlds.modelling.textures.canvas import Canvas

_CARGO_PAINTS = (
    (0.36, 0.06, 0.035),
    (0.04, 0.14, 0.36),
    (0.05, 0.22, 0.12),
    (0.62, 0.22, 0.04),
    (0.36, 0.38, 0.39),
    (0.08, 0.3, 0.38),
)
_LINES = ("NORVALE", "OSTRAK", "TIDELINK", "")
_STENCIL = (0.75, 0.75, 0.72, 0.0)
_WHITE = Material(Semantic.STATIC, (0.75, 0.75, 0.72), gloss=0.4, grain=0.15)


def _container_side(line: str) -> np.ndarray:
    canvas = Canvas((128, 256), 0.9, (0, 0, 6.06, 2.59))
    for x_m in np.arange(0.2, 5.8, 0.275):
        canvas.box((x_m, 0.16, x_m + 0.06, 2.45), 0.42)
        canvas.box((x_m + 0.06, 0.16, x_m + 0.15, 2.45), 0.72)
    canvas.line([(0, 0), (6.06, 0), (6.06, 2.59), (0, 2.59), (0, 0)], 0.1, 0.35)
    if line:
        canvas.text(line, (1.2, 1.0, 4.86, 1.8), _STENCIL)
        canvas.text(f"{line[:3]}U 40{len(line)}172", (4.6, 2.15, 5.8, 2.35), _STENCIL)
    return canvas.picture(1 + 0.07 * fractal_noise(stream("container"), (128, 256), 30))


def _container_doors() -> np.ndarray:
    canvas = Canvas((128, 128), 0.55)
    for left in (0.05, 0.507):
        canvas.box((left, 0.06, left + 0.443, 0.94), 0.9)
    for z in (0.22, 0.42, 0.62, 0.8):
        canvas.box((0.05, z, 0.95, z + 0.025), 0.55)
    for x in (0.2, 0.41, 0.58, 0.79):
        canvas.box((x, 0.03, x + 0.018, 0.97), (0.3, 0.3, 0.3, 0.0))
    canvas.text("MAX 30480\nNET 28300", (0.61, 0.67, 0.93, 0.79), _STENCIL)
    return canvas.picture()


def container(rng: np.random.Generator) -> Mesh:
    """Model a shipping container, 6.06 m along x, 2.44 m wide and 2.59 m high."""
    builder, faces = SolidBuilder(), box((-3.03, -1.22, 0), (3.03, 1.22, 2.59))
    steel = Material(Semantic.STATIC, pick(rng, _CARGO_PAINTS), Texture(_container_side, ("",)), gloss=0.15)
    builder.add(faces[[0, 2]], replace(steel, texture=Texture(_container_side, (pick(rng, _LINES),))), UPRIGHT_UV)
    builder.add(faces[[1, 3]], replace(steel, texture=Texture(_container_doors)), UPRIGHT_UV)
    builder.add(faces[4], steel, np.roll(UPRIGHT_UV, 1, axis=0))
    return builder.build()


def _pallet_edge() -> np.ndarray:
    canvas = Canvas((16, 64), 0.85)
    for left in (0.11, 0.56):
        canvas.box((left, 0.2, left + 0.33, 0.8), 0.03)
    canvas.box((0, 0, 1, 0.05), 0.2)
    return canvas.picture()


def pallets(rng: np.random.Generator) -> Mesh:
    """Model a stack of pallets, within 0.8 m of its axis. A low one carries a crate."""
    builder, count = SolidBuilder(), int(rng.integers(2, 9))
    wood = Material(Semantic.STATIC, (0.46, 0.34, 0.2), Texture(patterns.slats, (6,)))
    top_m = 0.145 * count
    stack = box((-0.6, -0.5, -0.145), (0.6, 0.5, top_m))
    builder.add(stack[:4], replace(wood, texture=Texture(_pallet_edge)), UPRIGHT_UV * [1, count + 1])
    builder.add(stack[4], wood, UPRIGHT_UV)
    if count < 5:
        builder.add(box((-0.52, -0.44, top_m), (0.52, 0.44, top_m + 0.8))[:5], wood, UPRIGHT_UV)
    return builder.build()


def barrels(rng: np.random.Generator) -> Mesh:
    """Model two to four barrels, within 1 m of the origin."""
    builder = SolidBuilder()
    for x_m, y_m in ((-0.33, -0.3), (0.31, -0.33), (0, 0.27), (0.62, 0.3))[: rng.integers(2, 5)]:
        steel = Material(Semantic.STATIC, pick(rng, _CARGO_PAINTS), gloss=0.3, grain=0.2)
        drum = lathe([(0.29, -0.1), (0.29, 0.88)], 8) + np.array([x_m, y_m, 0])
        builder.smooth(drum, replace(steel, texture=Texture(patterns.slats, (3,))), UPRIGHT_UV)
        builder.add(cap(drum[:, 3]), steel)
    return builder.build()


def hay_bale(rng: np.random.Generator) -> Mesh:
    """Model a round bale on its side, within 1 m of the origin."""
    builder, tint = SolidBuilder(), pick(rng, ((0.62, 0.47, 0.18), (0.52, 0.43, 0.2)))
    hay = Material(Semantic.STATIC, tint, Texture(patterns.straw), (1.2, 1.2))
    faces = lathe([(0, -0.6), (0.73, -0.6), (0.73, 0.6), (0, 0.6)], 12)[..., [1, 2, 0]]
    radius_m = np.hypot(faces[..., :1], faces[..., 2:])
    uv = np.concatenate([faces[..., 1:2] + radius_m, 0 * radius_m], axis=-1) + UPRIGHT_UV * [0, 0.4]
    uv[:12, :, 1] = uv[24:, :, 1] = 0.2
    builder.smooth(faces + np.array([0, 0, 0.62]), hay, uv)
    return builder.build()


def _cabin_side() -> np.ndarray:
    canvas = Canvas((64, 64), 1.0)
    for left in (0.08, 0.38, 0.68):
        canvas.box((left, 0.58, left + 0.24, 0.88), (0.02, 0.03, 0.04, 0.0), 0.04)
    return canvas.picture()


def boat(rng: np.random.Generator) -> Mesh:
    """Model a boat, 9 m along x by 3 m, with its waterline at z = 0."""
    builder = SolidBuilder()
    side = np.array([[4.5, 0.03, 1.45], [3.4, 0.85, 1.2], [1.5, 1.42, 0.98], [-1.5, 1.5, 0.85], [-4.5, 1.2, 0.9]])
    gunwale = np.concatenate([side, side[::-1] * [1, -1, 1]])
    strake = gunwale * [0.99, 0.98, 1] - [0, 0, 0.2]
    hull = loft(gunwale * [0.84, 0.65, 0] - [0, 0, 0.4], strake, gunwale)
    normals = smooth_normals(hull, 0.9)
    builder.add(hull[:10], replace(_WHITE, tint=pick(rng, (*_CARGO_PAINTS[:3], _WHITE.tint))), normals=normals[:10])
    builder.add(hull[10:], replace(_WHITE, surface=Surface.TWO_SIDED), normals=normals[10:])
    builder.add(cap(strake), Material(Semantic.STATIC, (0.42, 0.3, 0.17), Texture(patterns.slats, (8,))))
    x_m = rng.uniform(-2.2, -0.3)
    cabin = box((x_m, -0.85, 0.6), (x_m + 2.3, 0.85, 2.4))[:4]
    builder.add(cabin, replace(_WHITE, texture=Texture(_cabin_side)), UPRIGHT_UV)
    builder.box((x_m - 0.3, -0.95, 2.4), (x_m + 2.5, 0.95, 2.5), _WHITE)
    builder.rod([(x_m + 1.5, 0, 2.45), (x_m + 1.4, 0, rng.uniform(4.2, 6.5))], 0.06, _WHITE)
    builder.rod([(x_m + 1.45, -0.7, 3.7), (x_m + 1.45, 0.7, 3.7)], 0.04, _WHITE)
    return builder.build()


def harbour_crane(rng: np.random.Generator) -> Mesh:
    """Model a crane, 36 m high, with legs on a 12 m square. Its boom runs from x = -14 to 34 m, above 20 m."""
    builder, tint = SolidBuilder(), pick(rng, ((0.5, 0.07, 0.03), (0.05, 0.2, 0.45), (0.65, 0.42, 0.04)))
    steel = Material(Semantic.STATIC, tint, gloss=0.15)
    for x_m in (-5.4, 5.4):
        builder.add(both_sides(box((x_m - 0.55, 4.85, -1), (x_m + 0.55, 5.95, 24))[:5]), steel)
        for z_m in (1.0, 22.4):
            builder.box((x_m - 0.45, -4.9, z_m), (x_m + 0.45, 4.9, z_m + 1.4), steel)
    for side in (-1, 1):
        builder.box((-4.9, 5.4 * side - 0.4, 11), (4.9, 5.4 * side + 0.4, 12.2), steel)
        builder.rod([(-5.2, 5.4 * side, 12), (5.2, 5.4 * side, 23)], 0.35, steel)
        builder.rod([(5.4, 5.4 * side, 23.5), (4, 0, 35.7)], 0.4, steel)
    for x_m in (-12, -5, 18, 31):
        builder.rod([(4, 0, 35.6), (x_m, 0, 25.5)], 0.16, steel)
    truss = replace(steel, texture=Texture(patterns.lattice), surface=Surface.CUTOUT)
    builder.add(box((-14, -1.3, 23.8), (34, 1.3, 25.8))[[0, 2]], truss, UPRIGHT_UV * [20, 1])
    builder.add(np.concatenate([box((-14, -1.4, z_m), (34, 1.4, z_m + 0.35)) for z_m in (23.5, 25.75)]), steel)
    builder.box((-11, -2.6, 25.9), (-3, 2.6, 29.4), _WHITE)
    x_m = rng.uniform(8, 26)
    builder.box((x_m, -1.2, 21), (x_m + 3, 1.2, 23.6), replace(_WHITE, texture=Texture(_cabin_side)))
    return builder.build()


def _pylon_face() -> np.ndarray:
    canvas = Canvas((256, 64), patterns.GAP, (-3, 0, 3, 30))
    levels_m = np.array([0.2, 5, 9, 12.5, 15.5, 18, 20, 22, 24, 26, 28, 29.8])
    halves_m = np.interp(levels_m, [0, 18, 28, 30], [2.85, 0.9, 0.55, 0.05])
    for side in (-1, 1):
        canvas.line(np.column_stack([side * halves_m, levels_m]), 0.26, 0.8)
        canvas.line(np.column_stack([np.resize([side, -side], 12) * halves_m, levels_m]), 0.14, 0.8)
    for half_m, z_m in zip(halves_m[1:], levels_m[1:], strict=True):
        canvas.line([(-half_m, z_m), (half_m, z_m)], 0.12, 0.8)
    return canvas.picture()


def pylon(rng: np.random.Generator) -> Mesh:
    """Model an electricity pylon, 30 m high, with feet on a 6 m square. Its arms reach 6.5 m along y."""
    builder, grey = SolidBuilder(), rng.uniform(0.25, 0.35)
    steel = Material(Semantic.POLE, (grey, grey, grey), grain=0.1)
    lattice = replace(steel, texture=Texture(_pylon_face), surface=Surface.CUTOUT)
    heights_m = np.array([0, 18, 28, 30])
    faces = lathe(np.column_stack([np.sqrt(2) * np.array([3, 1.03, 0.68, 0.18]), heights_m]), 4)
    across_m = np.where(np.arange(len(faces))[:, None] % 2, faces[..., 0], faces[..., 1])
    builder.add(faces - [0, 0, 0.8], lattice, np.stack([0.5 + across_m / 6, 1 - faces[..., 2] / 30], axis=-1))
    for z_m, reach_m in ((18, 5.2), (22, 6.3), (26, 4.4)):
        for y_m in (-reach_m, reach_m):
            builder.rod([(0, 0.1 * y_m, z_m - 0.8), (0, y_m, z_m - 0.8)], 0.11, steel, 3)
            builder.rod([(0, 0.1 * y_m, z_m + 1), (0, y_m, z_m - 0.8)], 0.09, steel, 3)
            builder.rod([(0, y_m, z_m - 0.8), (0, y_m, z_m - 2.2)], 0.1, steel, 3)
    return builder.build()
