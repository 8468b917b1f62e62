"""Model cars, vans, trucks and buses in random colours, each inside its box of ``SIZES_M``."""

from dataclasses import replace

import numpy as np

from simgen.render.materials import Material, Surface, Texture
from simgen.render.mesh import Mesh
from simgen.semantics import Semantic
from simgen.worlds.modelling.articulated import BodyPart, Model, Vector
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import with_materials
from simgen.worlds.streets.assets.vehicles import textures
from simgen.worlds.streets.assets.vehicles.bodies import Role, axle, body
from simgen.worlds.streets.assets.vehicles.shapes import SHAPES, BodyLevel, BodyShape

_WHITE = (0.78, 0.78, 0.76)
_COMMON_PAINTS = (_WHITE, (0.42, 0.44, 0.46), (0.13, 0.14, 0.155), (0.02, 0.021, 0.025), (0.02, 0.05, 0.16))
_RARE_PAINTS = (
    (0.45, 0.02, 0.02),
    (0.16, 0.012, 0.02),
    (0.03, 0.16, 0.42),
    (0.2, 0.3, 0.38),
    (0.025, 0.1, 0.06),
    (0.42, 0.35, 0.25),
    (0.62, 0.19, 0.02),
    (0.7, 0.52, 0.05),
)
_PAINTS = {
    "van": (_WHITE, _WHITE, _WHITE, (0.48, 0.5, 0.52), (0.78, 0.62, 0.12)),
    "truck": (_WHITE, _WHITE, (0.45, 0.02, 0.02), (0.03, 0.12, 0.36), (0.03, 0.16, 0.08)),
    "bus": ((0.5, 0.025, 0.02), (0.03, 0.18, 0.45), (0.04, 0.28, 0.14), (0.75, 0.48, 0.03)),
}
_CAR_PAINTS = 3 * _COMMON_PAINTS + _RARE_PAINTS
_PLATES = 12


def _materials(kind: str, rng: np.random.Generator, moving: bool) -> list[Material]:
    """Choose a material for each ``Role``."""
    semantic = SHAPES[kind].semantic
    car = semantic == Semantic.CAR
    variant = int(rng.integers(textures.CAR_VARIANTS if car else len(textures.FIRMS)))
    paint = Material(semantic, pick(rng, _PAINTS.get(kind, _CAR_PAINTS)), gloss=1.0, grain=0.04)
    panel = Material(semantic, _WHITE, gloss=0.3, grain=0.12)
    plain = Material(semantic, gloss=0.2, grain=0.05)
    firm = variant if kind == "van" else 0
    wheel = Texture(textures.wheel, (pick(rng, (5, 7, 10)) if car else 0,))
    materials = {
        Role.PAINT: paint,
        Role.LEFT: replace(paint, texture=Texture(textures.side, (kind, firm, kind in ("van", "bus")))),
        Role.RIGHT: replace(paint, texture=Texture(textures.side, (kind, firm, False))),
        Role.FRONT: replace(paint, texture=Texture(textures.front, (kind, variant if kind == "bus" else variant % 2))),
        Role.REAR: replace(paint, texture=None if kind == "truck" else Texture(textures.rear, (kind, variant))),
        Role.UNDERSIDE: Material(semantic, (0.008, 0.008, 0.008)),
        Role.TYRE: Material(semantic, (0.018, 0.018, 0.018), grain=0.1, surface=Surface.TWO_SIDED),
        Role.WHEEL: replace(plain, texture=wheel, surface=Surface.TWO_SIDED if moving else Surface.CUTOUT),
        Role.PLATE: replace(
            plain, surface=Surface.TWO_SIDED, texture=Texture(textures.plate, (int(rng.integers(_PLATES)),))
        ),
        Role.TRIM: replace(plain, tint=(0.03, 0.032, 0.035)),
        Role.CARGO: replace(panel, texture=Texture(textures.cargo_side, (variant,))),
        Role.CARGO_DOORS: replace(panel, texture=Texture(textures.cargo_doors, (variant,))),
        Role.CARGO_ROOF: panel,
        Role.LAMP_BAR: replace(plain, texture=Texture(textures.lamp_bar)),
    }
    return [materials[each] for each in Role]


def _shadow_boxes_m(shape: BodyShape) -> tuple[tuple[Vector, Vector], ...]:
    def under(level: BodyLevel, bottom_m: float, top_m: float) -> tuple[Vector, Vector]:
        side_m = level.half_width_m - 0.02
        return (level.rear_m + 0.08, -side_m, bottom_m), (level.front_m - 0.08, side_m, top_m)

    shoulder = shape.levels[2]
    boxes = under(shoulder, shape.levels[0].z_m, shoulder.z_m), under(shape.eaves, shoulder.z_m, shape.eaves.z_m)
    return (*boxes, shape.cargo_m) if shape.cargo_m else boxes


def vehicle(kind: str, rng: np.random.Generator) -> Model:
    """Model a vehicle that drives, as a body and two rolling axles."""
    shape, materials = SHAPES[kind], _materials(kind, rng, moving=True)
    radius_m = shape.wheel_radius_m
    axles = (
        BodyPart(with_materials(axle(kind, x_m), materials), pivot_m=(x_m, 0.0, radius_m), wheel_radius_m=radius_m)
        for x_m in shape.axles_m
    )
    return Model((BodyPart(with_materials(body(kind, True), materials), _shadow_boxes_m(shape)), *axles))


def parked(kind: str, rng: np.random.Generator) -> Mesh:
    """Model a vehicle that never moves, as one mesh with fewer faces."""
    return with_materials(body(kind, False), _materials(kind, rng, moving=False))
