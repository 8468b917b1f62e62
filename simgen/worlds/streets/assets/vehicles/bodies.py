"""Build each kind of vehicle's mesh once, with placeholders for the materials that ``models.py`` chooses."""

from enum import IntEnum
from functools import cache

import numpy as np

from simgen.render.mesh import Mesh, unit
from simgen.semantics import Semantic
from simgen.worlds.modelling.solids import (
    UPRIGHT_UV,
    SolidBuilder,
    both_sides,
    box,
    cap,
    loft,
    placeholder,
    smooth_normals,
)
from simgen.worlds.modelling.textures.canvas import Extent, projected
from simgen.worlds.streets.actor_sizes import SIZES_M
from simgen.worlds.streets.assets.vehicles.shapes import SHAPES, BodyLevel, BodyShape

Role = IntEnum(
    "Role", "PAINT LEFT RIGHT FRONT REAR UNDERSIDE TYRE WHEEL PLATE TRIM CARGO CARGO_DOORS CARGO_ROOF LAMP_BAR", start=0
)

# How far each point of a rounded corner is set back from the end and in from the side, in units of ``corner_m``.
_FINE_CORNER = np.array([[0, 1.0], [0.07, 0.42], [0.24, 0.1], [0.6, 0]])
_COARSE_CORNER = np.array([[0, 0.8], [0.17, 0.17], [0.6, 0]])
_WHEEL_SIDES = 16
_HALF_TURN = np.array([-1, -1, 1])


def side_extent(kind: str) -> Extent:
    """Return the range of x and z that a vehicle's side texture covers."""
    levels = SHAPES[kind].levels
    return (levels[1].rear_m - 0.05, 0, levels[1].front_m + 0.05, SIZES_M[kind][2] + 0.05)


def end_extent(kind: str) -> Extent:
    """Return the range of y and z that a vehicle's front and rear textures cover."""
    _, width_m, height_m = SIZES_M[kind]
    return (-width_m / 2, 0, width_m / 2, height_m + 0.05)


def _ring(level: BodyLevel, corner: np.ndarray) -> np.ndarray:
    """Return a section's outline, anticlockwise from the front left.

    Its edges are parallel to those of every other section, so the quads between sections are flat.
    """
    back, inward = (corner * level.corner_m).T
    x = np.concatenate([level.front_m - back, level.rear_m + back[::-1]])
    y = level.half_width_m - np.concatenate([inward, inward[::-1]])
    left = np.stack([x, y, np.full_like(x, level.z_m)], axis=1)
    return np.concatenate([left, left[::-1] * [1, -1, 1]])


def _flank(shape: BodyShape, rings: np.ndarray, axles_m: list[float], arch_steps: int) -> np.ndarray:
    """Return the quads of the left side's lower panel, with the wheel arches cut out of it."""
    points = rings.shape[1] // 4
    front, rear = rings[:3, points - 1], rings[:3, points]
    sill_m, top_m, y_m = front[0, 2], front[2, 2], front[0, 1]
    low_rad = np.arcsin((sill_m - shape.wheel_radius_m) / shape.arch_radius_m)
    angles = np.concatenate([[low_rad], np.linspace(0.5, np.pi - 0.5, arch_steps - 1), [np.pi - low_rad]])
    across = np.cos(angles) / np.cos(low_rad)
    x = np.concatenate([axle_m + shape.arch_radius_m * across for axle_m in sorted(axles_m, reverse=True)])
    z = np.tile(shape.wheel_radius_m + shape.arch_radius_m * np.sin(angles), len(axles_m))
    lower = np.stack([x, np.full_like(x, y_m), z], axis=1)
    upper = lower * [1, 1, 0] + [0, 0, top_m]
    lower, upper = np.vstack([front[0], lower, rear[0]]), np.vstack([front[2], upper, rear[2]])
    strips = np.stack([lower[:-1], lower[1:], upper[1:], upper[:-1]], axis=1)
    return np.concatenate([strips, [front[[0, 2, 1, 1]], rear[[0, 1, 2, 2]]]])


def _add_panels(builder: SolidBuilder, kind: str, fine: bool) -> None:
    """Add the bodywork, textured by projecting the side, front and rear views on to it, and the underside."""
    shape = SHAPES[kind]
    rings = np.array([_ring(level, _FINE_CORNER if fine else _COARSE_CORNER) for level in shape.levels])
    count = rings.shape[1]
    faces = np.concatenate([loft(*rings), cap(rings[-1])])
    normals = smooth_normals(faces, 0.85)
    strip, edge = np.divmod(np.arange(len(faces)), count)
    towards = unit(np.roll(rings[0], -1, axis=0) - rings[0])[edge, 1]
    views = np.where(abs(towards) > 0.6, np.where(towards > 0, Role.FRONT, Role.REAR), -1)
    views = np.where(views < 0, np.where(faces[:, 0, 1] > 0, Role.LEFT, Role.RIGHT), views)
    views[strip >= len(rings) - 1] = Role.PAINT
    # The lower sides get no material here, because flanks with wheel arches replace them.
    views[(strip < 2) & (abs(towards) < 1e-6)] = -1

    axles_m = [x_m for x_m in shape.axles_m if x_m > shape.levels[0].rear_m]
    flanks = both_sides(_flank(shape, rings, axles_m, 6 if fine else 5))
    bulge = (flanks[..., 2] - shape.levels[1].z_m) * 0.35
    normals = np.concatenate([normals, np.stack([0 * bulge, np.sign(flanks[..., 1]), bulge], axis=-1)])
    views = np.concatenate([views, np.where(flanks[:, 0, 1] > 0, Role.LEFT, Role.RIGHT)])
    faces = np.concatenate([faces, flanks])
    side_uv, end_uv = projected(faces[..., ::2], side_extent(kind)), projected(faces[..., 1:], end_extent(kind))
    rear_uv = end_uv * [-1, 1] + [1, 0]
    for view, uv in enumerate([side_uv, side_uv, side_uv, end_uv, rear_uv]):
        builder.add(faces[views == view], placeholder(view), uv[views == view], normals[views == view])

    sill, reach_m = shape.levels[0], shape.arch_radius_m + 0.01
    for x_m in axles_m:
        well = box((x_m - reach_m, -sill.half_width_m, sill.z_m), (x_m + reach_m, sill.half_width_m, rings[2, 0, 2]))
        builder.add(well[[1, 3, 4], ::-1], placeholder(Role.UNDERSIDE))
    inner_m = sill.half_width_m - 0.3
    low_m = (shape.axles_m[0] - reach_m - 0.1, -inner_m, sill.z_m - 0.04)
    chassis = box(low_m, (shape.axles_m[1] + reach_m + 0.1, inner_m, rings[2, 0, 2]))
    builder.add(chassis[[0, 1, 2, 3]], placeholder(Role.UNDERSIDE))
    builder.add(rings[0, [-count // 4, -count // 4 - 1, count // 4, count // 4 - 1]][::-1], placeholder(Role.UNDERSIDE))


def _fittings(builder: SolidBuilder, kind: str) -> None:
    """Add the mirrors and the number plates."""
    shape = SHAPES[kind]
    belt, tall = shape.belt, shape.semantic != Semantic.CAR
    x_m = belt.front_m - (0.3 if tall else 0.42)
    z_m = belt.z_m + (0.85 if kind == "bus" else 0.3 if kind == "truck" else 0.02)
    outer_m = SIZES_M[kind][1] / 2 - 0.001
    mirror = box((x_m - 0.08, belt.half_width_m - 0.06, z_m), (x_m, outer_m, z_m + (0.28 if tall else 0.11)))
    builder.add(both_sides(mirror[[0, 1, 2, 4, 5]]), placeholder(Role.TRIM if tall else Role.PAINT))
    builder.add(both_sides(mirror[[3]]), placeholder(Role.TRIM))

    heights_m, rears_m, fronts_m = np.array([(each.z_m, -each.rear_m, each.front_m) for each in shape.levels]).T
    if shape.cargo_m:
        rears_m = np.full_like(rears_m, -shape.cargo_m[0][0] - 0.02)
    for z_m, ends_m, turn in zip(shape.plate_z_m, (rears_m, fronts_m), (_HALF_TURN, 1), strict=True):
        x_m = np.interp(z_m, heights_m, ends_m) + 0.025
        plate = box((x_m, -0.25, z_m - 0.058), (x_m, 0.25, z_m + 0.058))[1]
        builder.add(plate * turn, placeholder(Role.PLATE), UPRIGHT_UV)


def _cargo(builder: SolidBuilder, shape: BodyShape, low_m: tuple[float, ...], high_m: tuple[float, ...]) -> None:
    faces = box(low_m, high_m)
    builder.add(faces[[0, 2]], placeholder(Role.CARGO), UPRIGHT_UV)
    builder.add(faces[3], placeholder(Role.CARGO_DOORS), UPRIGHT_UV)
    builder.add(faces[[1, 4]], placeholder(Role.CARGO_ROOF))
    builder.add(faces[5], placeholder(Role.UNDERSIDE))
    bar = box((low_m[0] + 0.02, -1.08, 0.55), (low_m[0] + 0.5, 1.08, low_m[2]))
    builder.add(bar[3], placeholder(Role.LAMP_BAR), UPRIGHT_UV)
    builder.add(bar[:3], placeholder(Role.UNDERSIDE))
    builder.add(box((shape.axles_m[0] + 0.65, -1.05, 0.42), (0.9, 1.05, low_m[2]))[:4], placeholder(Role.TRIM))


def _axle(builder: SolidBuilder, shape: BodyShape, x_m: float, rolling: bool) -> None:
    """Add two wheels. To save faces, those that never roll are a round cut-out and the lower half of a tread."""
    radius_m, outer_m = shape.wheel_radius_m, shape.levels[0].half_width_m - 0.015
    centre = np.array([x_m, outer_m, radius_m])
    angles = np.linspace(0, 2 * np.pi, _WHEEL_SIDES + 1) if rolling else np.array([-0.1, 0.8, np.pi / 2, 2.34, 3.24])
    rim = centre + radius_m * np.stack([np.cos(angles), 0 * angles, -np.sin(angles)], axis=1)
    tread = both_sides(loft(rim - [0, 0.68 * radius_m, 0], rim)[:-1])
    builder.add(tread, placeholder(Role.TYRE), normals=(tread - centre) * [1, 0, 1] / radius_m)
    half = np.array([radius_m, 0, radius_m])
    discs = both_sides(cap(rim[:-1]) if rolling else box(centre - half, centre + half)[[2]])
    builder.add(discs, placeholder(Role.WHEEL), 0.5 + (discs - centre)[..., ::2] / (2 * radius_m))


@cache
def body(kind: str, moving: bool) -> Mesh:
    """Build a moving vehicle without its wheels, or a simpler, parked one with them."""
    builder, shape = SolidBuilder(), SHAPES[kind]
    _add_panels(builder, kind, moving)
    _fittings(builder, kind)
    if shape.cargo_m:
        _cargo(builder, shape, *shape.cargo_m)
    if not moving:
        for x_m in shape.axles_m:
            _axle(builder, shape, x_m, rolling=False)
    return builder.build()


@cache
def axle(kind: str, x_m: float) -> Mesh:
    """Build a pair of wheels that can roll."""
    builder = SolidBuilder()
    _axle(builder, SHAPES[kind], x_m, rolling=True)
    return builder.build()
