"""Model people, with random clothes and limbs that swing as they walk."""

from dataclasses import replace
from enum import IntEnum
from functools import cache

import numpy as np

from simgen.render.materials import Material, Texture
from simgen.render.mesh import Mesh, area_vectors_m2
from simgen.semantics import Semantic
from simgen.worlds.modelling.articulated import BodyPart, Model, Vector
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import SolidBuilder, box, lathe, placeholder, smooth_normals, with_materials
from simgen.worlds.modelling.textures.canvas import Canvas, Extent, Rgb, projected, shaded

Role = IntEnum("Role", "HEAD TOP SLEEVE FOREARM HAND THIGH SHIN SHOE BAG", start=0)
"""The body part that each material covers. The cached meshes use these numbers as ``placeholder`` materials."""

_SKINS = ((0.62, 0.4, 0.3), (0.52, 0.31, 0.2), (0.36, 0.2, 0.11), (0.2, 0.1, 0.055), (0.1, 0.052, 0.032))
_HAIRS = ((0.012, 0.01, 0.009), (0.045, 0.024, 0.013), (0.13, 0.06, 0.022), (0.42, 0.29, 0.11), (0.36, 0.35, 0.34))
_TOPS = (
    (0.02, 0.03, 0.08),
    (0.03, 0.03, 0.035),
    (0.7, 0.7, 0.68),
    (0.2, 0.21, 0.22),
    (0.42, 0.03, 0.03),
    (0.08, 0.11, 0.045),
    (0.4, 0.27, 0.14),
    (0.2, 0.36, 0.58),
    (0.62, 0.4, 0.04),
    (0.03, 0.2, 0.22),
    (0.58, 0.26, 0.3),
    (0.14, 0.025, 0.05),
)
_COMMON_TOPS = 4
"""The number of plain colours at the start of ``_TOPS``, which are worn three times as often as the rest."""
_TROUSERS = ((0.025, 0.045, 0.1), (0.08, 0.13, 0.22), (0.018, 0.018, 0.02), (0.09, 0.09, 0.095), (0.33, 0.26, 0.16))
_SHOES = ((0.015, 0.015, 0.015), (0.07, 0.035, 0.018), (0.6, 0.6, 0.58))
_GARMENTS = ("plain", "striped", "jacket", "padded", "coat")
_SLIM, _MEDIUM, _STOUT = 0.9, 1.0, 1.1  # A person's build, as a factor on the body's girth.

# All heights are those of a person 1.78 m tall, whom ``person`` then scales.
_HIP_M, _SHOULDER_M = 0.9, 1.43
_LEG_SWING_RAD, _ARM_SWING_RAD = 0.31, 0.3
_HEAD_EXTENT: Extent = (-0.1, 1.46, 0.1, 1.8)
_TOP_EXTENT: Extent = (-0.25, 0.6, 0.25, 1.55)


def _front_and_back(extent: Extent, shape: tuple[int, int], background: tuple[float, ...]) -> Canvas:
    """Return a canvas with the front view in ``extent`` and the back view to the right of it."""
    left, bottom, right, top = extent
    return Canvas(shape, background, (left, bottom, 2 * right - left, top))


def _head_picture(skin: Rgb, hair: Rgb, long_hair: bool) -> np.ndarray:
    canvas = _front_and_back(_HEAD_EXTENT, (32, 64), hair)
    canvas.disc(0, 1.63, 0.062 if long_hair else 0.078, skin, tall=1.6 if long_hair else 1.3)
    canvas.box((-0.04, 1.46, 0.04, 1.6) if long_hair else (-0.1, 1.46, 0.3, 1.605), skin)
    canvas.box((-0.06, 1.46, 0.06, 1.55), shaded(skin, 0.7))
    for y_m in (-0.03, 0.03):
        canvas.box((y_m - 0.018, 1.683, y_m + 0.018, 1.691), shaded(hair, 0.7))
        canvas.disc(y_m, 1.668, 0.016, shaded(skin, 0.6), tall=0.6)
        canvas.disc(y_m, 1.667, 0.007, 0.015)
    canvas.box((-0.013, 1.622, 0.013, 1.63), shaded(skin, 0.6))
    canvas.box((-0.022, 1.592, 0.022, 1.602), (0.7 * skin[0], 0.4 * skin[1], 0.5 * skin[2]))
    return canvas.picture()


def _garment_picture(garment: str) -> np.ndarray:
    canvas = _front_and_back(_TOP_EXTENT, (64, 64), (1.0, 1.0, 1.0))
    if garment in ("striped", "padded"):
        for z_m in np.arange(0.88, 1.45, 0.085):
            canvas.box((-1, z_m, 1, z_m + (0.03 if garment == "striped" else 0.014)), 0.5)
    if garment in ("jacket", "coat", "padded"):
        canvas.line([(0, 0.6), (0, 1.5)], 0.012, 0.25)
        for sign in (-1, 1):
            canvas.line([(sign * 0.07, 1.04), (sign * 0.14, 1.0)], 0.016, 0.35)
    if garment in ("jacket", "coat"):
        canvas.polygon([(-0.11, 1.46), (0, 1.12), (0.11, 1.46)], 0.55)
        canvas.polygon([(-0.06, 1.55), (0, 1.2), (0.06, 1.55)], (0.6, 0.62, 0.65, 0.0))
        canvas.line([(0.5, 0.6), (0.5, 1.45)], 0.008, 0.6)
    canvas.box((-1, 1.485, 1, 1.55), 0.6)
    return canvas.picture()


def _add_clothed(builder: SolidBuilder, faces_m: np.ndarray, material: Material, extent: Extent) -> None:
    """Add faces with a ``_front_and_back`` texture, which is projected on to them along x."""
    behind = area_vectors_m2(faces_m)[:, 0] < -1e-6
    uv = projected(faces_m[..., 1:], extent) * [0.5, 1] + behind[:, None, None] * [0.5, 0]
    builder.smooth(faces_m, material, uv)


@cache
def _trunk(build: float, coat: bool, long_hair: bool, bag: bool) -> Mesh:
    builder = SolidBuilder()
    hem = (0.145, 0.66, 0) if coat else (0.128, 0.85, 0)
    torso = [hem, (0.112, 1.12, 0), (0.125, 1.33, 0.008), (0.12, 1.45, -0.005), (0.036, 1.52, -0.005)]
    _add_clothed(builder, lathe(torso, 6, 1.6) * [1.12 * build, build, 1], placeholder(Role.TOP), _TOP_EXTENT)
    neck = (0.1, 1.47, -0.04) if long_hair else (0.052, 1.5, -0.005)
    head = [neck, (0.088, 1.575, 0.012), (0.108, 1.68, 0.008), (0.082, 1.755, 0.003), (0, 1.782, 0)]
    _add_clothed(builder, lathe(head, 8, 0.82), placeholder(Role.HEAD), _HEAD_EXTENT)
    if bag:
        rucksack = lathe([(0, 1.0), (0.11, 1.02), (0.09, 1.38), (0, 1.4)], 4, 1.8) - [0.17, 0, 0]
        builder.smooth(rucksack, placeholder(Role.BAG))
    return builder.build()


def _limb(builder: SolidBuilder, faces: np.ndarray, roles: list[Role]) -> None:
    """Add a lathed limb with one material for each of its segments, from the bottom up."""
    sides = len(faces) // len(roles)
    normals = smooth_normals(faces, 1.8)
    for index, each in enumerate(roles):
        band = slice(index * sides, (index + 1) * sides)
        builder.add(faces[band], placeholder(each), normals=normals[band])


@cache
def _leg(build: float, side: int) -> Mesh:
    builder, y_m = SolidBuilder(), side * 0.085 * build
    profile = [(0.048, 0.07, -0.055), (0.072 * build, 0.5, 0.012), (0.098 * build, 0.92, 0.0)]
    faces = lathe(profile, 6)
    faces[..., 1] += y_m * np.interp(faces[..., 2], [0.5, 0.92], [1, 0.8])
    _limb(builder, faces, [Role.SHIN, Role.THIGH])
    shoe = box((-0.115, y_m - 0.045, 0.01), (0.11, y_m + 0.045, 0.115))[:5]
    shoe[(shoe[..., 0] > 0) & (shoe[..., 2] > 0.1), 2] = 0.05
    builder.add(shoe, placeholder(Role.SHOE))
    return builder.build()


@cache
def _arm(build: float, side: int) -> Mesh:
    builder = SolidBuilder()
    profile = [(0.022, 0.77, 0.075), (0.044, 0.88, 0.05), (0.056, 1.14, -0.02), (0.066, 1.39, 0.0), (0.0, 1.465, 0.0)]
    faces = lathe(profile, 4)
    faces[..., 1] += side * build * np.interp(faces[..., 2], [1.14, 1.39, 1.465], [0.222, 0.185, 0.13])
    _limb(builder, faces, [Role.HAND, Role.FOREARM, Role.SLEEVE, Role.SLEEVE])
    return builder.build()


def _materials(rng: np.random.Generator, garment: str, long_hair: bool) -> list[Material]:
    """Choose a material for each ``Role``."""
    tone = int(rng.integers(len(_SKINS)))
    skin, hair = _SKINS[tone], pick(rng, _HAIRS if tone < 2 else _HAIRS[:2])
    top, trousers = pick(rng, _TOPS + 2 * _TOPS[:_COMMON_TOPS]), pick(rng, _TROUSERS)
    summer = garment in ("plain", "striped")
    tints = {
        Role.TOP: top,
        Role.SLEEVE: shaded(top, 0.92),
        Role.FOREARM: skin if summer and rng.random() < 0.7 else shaded(top, 0.92),
        Role.HAND: skin,
        Role.THIGH: trousers,
        Role.SHIN: skin if summer and rng.random() < 0.3 else trousers,
        Role.SHOE: pick(rng, _SHOES),
        Role.BAG: shaded(pick(rng, _TOPS), 0.6),
    }
    pictures = {
        Role.HEAD: Texture(_head_picture, (skin, hair, long_hair)),
        Role.TOP: Texture(_garment_picture, (garment,)),
    }
    return [Material(Semantic.PEDESTRIAN, tints.get(each, (1, 1, 1)), pictures.get(each), grain=0.1) for each in Role]


def person(rng: np.random.Generator) -> Model:
    """Model a person of 1.58 to 1.87 m: a trunk with a head, and four limbs that swing."""
    long_hair, bag = bool(rng.random() < 0.4), bool(rng.random() < 0.2)
    garment = pick(rng, _GARMENTS)
    build = pick(rng, (_SLIM, _MEDIUM) if long_hair else (_MEDIUM, _MEDIUM, _STOUT))
    scale = rng.uniform(0.89, 0.99) if long_hair else rng.uniform(0.94, 1.05)
    materials = _materials(rng, garment, long_hair)

    def part(
        mesh: Mesh, boxes_m: list[tuple[Vector, Vector]], pivot_m: float = 0.0, swing_rad: float = 0.0
    ) -> BodyPart:
        scaled = replace(with_materials(mesh, materials), corners_m=mesh.corners_m * np.float32(scale))
        shadows_m = tuple((tuple(low), tuple(high)) for low, high in np.multiply(boxes_m, scale).tolist())
        return BodyPart(scaled, shadows_m, (0.0, 0.0, pivot_m * scale), swing_rad)

    boxes_m = [((-0.1, -0.21, 0.85), (0.1, 0.21, 1.48)), ((-0.08, -0.07, 1.48), (0.08, 0.07, 1.77))]
    parts = [part(_trunk(build, garment == "coat", long_hair, bag), boxes_m)]
    for side in (1, -1):
        leg_box_m = (-0.07, 0.09 * side - 0.06, 0.02), (0.05, 0.09 * side + 0.06, _HIP_M)
        parts.append(part(_leg(build, side), [leg_box_m], _HIP_M, side * _LEG_SWING_RAD))
        parts.append(part(_arm(build, side), [], _SHOULDER_M, -side * _ARM_SWING_RAD))
    # A stride of two steps matches the legs' swing, so that the feet do not slide.
    return Model(tuple(parts), stride_m=float(4 * _HIP_M * scale * np.sin(_LEG_SWING_RAD)))
