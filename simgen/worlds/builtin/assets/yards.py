"""Things that stand in yards, fields and harbours."""

import numpy as np

from simgen.semantics import Semantic
from simgen.worlds.builtin.assets.shapes import box
from simgen.worlds.builtin.mesh import Material, Mesh, MeshBuilder


def _block(size_m: tuple[float, float, float], semantic: Semantic, rng: np.random.Generator) -> Mesh:
    builder, (x, y, z), grey = MeshBuilder(), size_m, rng.uniform(0.1, 0.4)
    builder.add(box((-x / 2, -y / 2, 0), (x / 2, y / 2, z)), Material(semantic, (grey, grey, grey)))
    return builder.build()


def container(rng: np.random.Generator) -> Mesh:
    """6.06 m along x, 2.44 m wide, 2.59 m high. Stackable."""
    return _block((6.06, 2.44, 2.59), Semantic.STATIC, rng)


def pallets(rng: np.random.Generator) -> Mesh:
    """A stack, 0.8 m in radius."""
    return _block((1.2, 1, 1), Semantic.STATIC, rng)


def barrels(rng: np.random.Generator) -> Mesh:
    """A group, 1 m in radius."""
    return _block((1.2, 1.2, 0.9), Semantic.STATIC, rng)


def hay_bale(rng: np.random.Generator) -> Mesh:
    """1 m in radius."""
    return _block((1.5, 1.2, 1.5), Semantic.STATIC, rng)


def boat(rng: np.random.Generator) -> Mesh:
    """9 m along x by 3 m, with the waterline at z = 0."""
    return _block((9, 3, 2), Semantic.STATIC, rng)


def harbour_crane(rng: np.random.Generator) -> Mesh:
    """Legs on a 12 m square, 36 m high; the boom runs from x = -14 to 34 m, above 20 m."""
    return _block((12, 12, 30), Semantic.STATIC, rng)


def pylon(rng: np.random.Generator) -> Mesh:
    """Feet on a 6 m square, 30 m high; the arms reach 6.5 m along y."""
    return _block((2, 2, 30), Semantic.POLE, rng)
