"""Model bushes, tufts of grass, cacti and rocks."""

import numpy as np
from scipy.spatial import ConvexHull

from simgen.render.materials import Material, Texture
from simgen.render.mesh import Mesh, unit
from simgen.semantics import Semantic
from simgen.worlds.modelling.plants import textures
from simgen.worlds.modelling.plants.trees import crossed_cards, foliage, horizontal_directions, leafy_crown
from simgen.worlds.modelling.randomness import pick
from simgen.worlds.modelling.solids import SUNK_M, UPRIGHT_UV, SolidBuilder

_SHRUB_TINTS = ((0.11, 0.22, 0.05), (0.16, 0.27, 0.055), (0.09, 0.18, 0.06), (0.22, 0.28, 0.07), (0.17, 0.21, 0.1))


def bush(rng: np.random.Generator) -> Mesh:
    """Model a bush of up to 1.2 m in radius and 1.8 m in height."""
    builder, radius_m = SolidBuilder(), rng.uniform(0.9, 1.2)
    leaves = foliage(pick(rng, _SHRUB_TINTS), Texture(textures.clump, (0.085, 1.0)))
    leafy_crown(builder, rng, leaves, 9, radius_m, -0.5, radius_m * rng.uniform(1.0, 1.3))
    return builder.build()


def grass_tuft(rng: np.random.Generator) -> Mesh:
    """Model a tuft of long grass, up to 0.6 m in radius."""
    builder = SolidBuilder()
    blades = foliage(pick(rng, ((0.22, 0.3, 0.07), (0.4, 0.36, 0.14))), Texture(textures.grass))
    cards = crossed_cards(rng, rng.uniform(0.35, 0.6), -0.08, rng.uniform(0.4, 0.7))
    builder.add(cards, blades, UPRIGHT_UV, (0, 0, 1))
    return builder.build()


def cactus(rng: np.random.Generator) -> Mesh:
    """Model a saguaro cactus, up to 1 m in radius."""
    builder, height_m = SolidBuilder(), rng.uniform(2.6, 4.6)
    skin = Material(Semantic.VEGETATION, (0.15, 0.23, 0.09), Texture(textures.bark, ("ribbed",)))
    builder.lathe([(0.2, SUNK_M), (0.22, height_m - 0.3), (0.15, height_m - 0.08), (0, height_m)], skin)
    for outward in horizontal_directions(rng.uniform(0, 7) + 2.6 * np.arange(rng.integers(1, 4))):
        start_m = height_m * rng.uniform(0.3, 0.5)
        path = np.outer([0, 0.45, 0.65, 0.65], outward)
        path[:, 2] = start_m + np.array([0, 0.05, 0.3, height_m * rng.uniform(0.22, 0.36)])
        builder.rod(path, 0.12, skin, 5)
        builder.lathe([(0.06, -0.3), (0.14, 0), (0, 0.13)], skin, 5, path[-1])
    return builder.build()


def rock(rng: np.random.Generator) -> Mesh:
    """Model a boulder of up to 1.2 m in radius, as the convex hull of random points."""
    builder = SolidBuilder()
    points = unit(rng.normal(size=(22, 3))) * rng.uniform([0.8, 0.6, 0.5], [1.2, 0.9, 0.85]) + [0, 0, 0.1]
    hull = ConvexHull(points)
    faces, outward = points[hull.simplices], hull.equations[:, :3]
    # Qhull winds its triangles either way.
    inverted = np.einsum("fi,fi->f", np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0]), outward) < 0
    faces[inverted] = faces[inverted, ::-1]
    tint = pick(rng, ((0.36, 0.34, 0.31), (0.42, 0.34, 0.26)))
    stone = Material(Semantic.STATIC, tint, Texture(textures.bark, ("mottled",)), (1.5, 1.5), grain=0.4)
    seen = faces[..., 2].max(axis=1) > SUNK_M
    builder.add(faces[seen], stone, normals=(outward[:, None] + 0.6 * faces)[seen])
    return builder.build()
