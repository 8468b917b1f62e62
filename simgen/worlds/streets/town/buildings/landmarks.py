"""Model structures that are not made of floors: a church, tanks, silos, chimneys and a ship.

Each stands on the origin.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from simgen.render.materials import Material
from simgen.render.mesh import Mesh, join
from simgen.semantics import Semantic
from simgen.worlds.modelling.polygons import at_height, fan, offset, rectangle
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import UPRIGHT_UV, SolidBuilder, loft
from simgen.worlds.modelling.textures.cladding import cladding, picture_material
from simgen.worlds.streets.assets.yard_props import container
from simgen.worlds.streets.town.buildings import designs, facades, wall_details
from simgen.worlds.streets.town.buildings.build import building
from simgen.worlds.streets.town.buildings.facade_textures import facade_materials
from simgen.worlds.streets.town.buildings.ground_floors import RAILING, entrance
from simgen.worlds.streets.town.buildings.shell import BuildingBuilder, detached
from simgen.worlds.streets.town.buildings.shop_textures import paint_clock

FOOTING_M = -3.0
CONTAINER_HEIGHT_M = 2.59
_DECK_M = 7.0

_RED = cladding("panel", (0.5, 0.06, 0.04))
_WHITE = cladding("panel", (0.72, 0.72, 0.7), gloss=0.2)


def church(map_name: str, rng: np.random.Generator) -> Mesh:
    """Model a church, about 11 m along x by 29 m along y, with its tower towards -y."""
    nave = detached(rectangle(np.array([0, 3.0]), 0, 10, 22), 0.1, FOOTING_M)
    lot = detached(rectangle(np.array([0, -10.6]), 0, 5.4, 5.4), 0.1, FOOTING_M)
    shell = BuildingBuilder(
        map_name, rng, lot, facades.NAVE, facade_materials(map_name, facades.NAVE, facades.NAVE.tints[0]), frozenset()
    )
    storey_m = facades.NAVE.floor_m
    top_m = lot.floor_m + 3 * storey_m
    for wall in lot.walls:
        shell.bare_wall(wall, FOOTING_M, lot.floor_m)
        entrance(shell, wall)
        shell.storeys(wall, lot.floor_m + storey_m, 1, blind=True)
        shell.storeys(wall, top_m - storey_m, 1)
        shell.add(wall.quad(1.7, 3.7, 10.8, 12.8, 0.05), picture_material(paint_clock), UPRIGHT_UV)
    for level in (1, 2, 3):
        wall_details.cornice(shell, lot.outline_m, ~lot.party, lot.floor_m + level * storey_m, 0.25)
    foot = at_height(offset(lot.outline_m, -0.2), top_m)
    shell.add(fan(at_height(lot.outline_m, top_m)), shell.materials.trim)
    shell.add(loft(foot, np.tile([0, -10.6, top_m + 14], (4, 1))), cladding("seams", (0.12, 0.25, 0.2)))
    return join([building(map_name, designs.NAVE, nave, rng), shell.build()])


def _revolve(builder: SolidBuilder, profile_m: list[tuple[float, float]], material: Material, sides: int = 16) -> None:
    """Add a solid of revolution from rising (radius, height) pairs. Its texture wraps round it without a seam."""
    angles = np.arange(sides) * (2 * np.pi / sides)
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    repeats = max(round(2 * np.pi * max(radius for radius, _ in profile_m) / material.tile_m[0]), 1)
    for (low_radius, low_m), (high_radius, high_m) in pairwise(profile_m):
        faces = loft(at_height(outward * low_radius, low_m), at_height(outward * high_radius, high_m))
        normals = at_height(outward * (high_m - low_m), low_radius - high_radius)
        slant = np.hypot(high_m - low_m, high_radius - low_radius) / material.tile_m[1]
        uv = (UPRIGHT_UV + np.arange(sides)[:, None, None] * (1, 0)) * (repeats / sides, slant)
        builder.add(faces, material, uv, loft(normals, normals))


def tank(rng: np.random.Generator) -> Mesh:
    builder, radius, height = SolidBuilder(), rng.uniform(4.5, 7.5), rng.uniform(7, 13)
    paint = pick(rng, (_WHITE, _WHITE, cladding("panel", (0.3, 0.38, 0.36), gloss=0.2)))
    _revolve(builder, [(radius, FOOTING_M), (radius, height), (0, height + radius / 5)], paint, 20)
    _revolve(builder, [(radius - 0.1, height), (radius - 0.1, height + 0.98)], RAILING, 20)
    for level in (height * 0.4, height * 0.8):
        _revolve(builder, [(radius, level - 0.15), (radius + 0.2, level), (radius, level + 0.15)], _RED, 20)
    return builder.build()


def silo(rng: np.random.Generator) -> Mesh:
    builder, radius, height = SolidBuilder(), rng.uniform(2.2, 3.0), rng.uniform(10, 17)
    profile = [(radius, FOOTING_M), (radius, height), (radius * 0.7, height + radius * 0.6), (0, height + radius * 0.9)]
    _revolve(builder, profile, cladding("siding", (0.5, 0.52, 0.54), 12.0, gloss=0.4), 12)
    return builder.build()


def stack(rng: np.random.Generator) -> Mesh:
    """Model a factory chimney, of brick or in red and white bands."""
    builder, height = SolidBuilder(), rng.uniform(28, 48)
    levels = [FOOTING_M, *(height * np.array([0.6, 0.7, 0.8, 0.9, 1.0]))]
    profile = [(2.1 - level / height, level) for level in levels]
    paints = pick(rng, ([cladding("brick", (0.27, 0.11, 0.07))] * 5, [_WHITE, _RED, _WHITE, _RED, _WHITE]))
    for index, paint in enumerate(paints):
        _revolve(builder, profile[index : index + 2], paint, 10)
    soot = Material(Semantic.BUILDING, (0.03, 0.03, 0.03))
    _revolve(builder, [profile[-1], (1.35, height + 0.3), (1.35, height + 0.9), (0, height + 0.9)], soot, 10)
    return builder.build()


def ship(map_name: str, rng: np.random.Generator) -> Mesh:
    """Model a container ship, 96 m along x by 16 m, with its waterline at z = 0."""
    deck = np.array([(-48, -6), (-43, -8), (28, -8), (40, -5), (48, 0), (40, 5), (28, 8), (-43, 8), (-48, 6.0)])
    keel, boot, rail = at_height(deck * (0.92, 0.9), -1), at_height(deck * (0.94, 0.94), 1.6), at_height(deck, _DECK_M)
    hull = SolidBuilder()
    hull.add(loft(keel, boot), cladding("panel", (0.3, 0.05, 0.035), 12.0, Semantic.STATIC))
    paint = pick(rng, ((0.03, 0.07, 0.16), (0.04, 0.04, 0.045), (0.04, 0.13, 0.1)))
    hull.add(np.concatenate([loft(boot, rail), fan(rail)]), cladding("panel", paint, 12.0, Semantic.STATIC))
    bridge = detached(rectangle(np.array([-37.0, 0]), np.pi / 2, 13, 9), _DECK_M + 0.1, _DECK_M - 0.5)
    boxes = [container(rng) for _ in range(6)]
    cargo = [
        pick(rng, boxes).placed((x, y, _DECK_M + CONTAINER_HEIGHT_M * level))
        for x in np.arange(-27, 28, 6.6)
        for y in np.arange(-5.2, 5.3, 2.6)
        for level in range(rng.integers(2, 5))
    ]
    mesh = join([hull.build(), building(map_name, designs.BRIDGE, bridge, rng, distant=True), *cargo])
    return replace(mesh, materials=tuple(replace(each, semantic=Semantic.STATIC) for each in mesh.materials))
