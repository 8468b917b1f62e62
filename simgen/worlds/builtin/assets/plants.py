"""Plants and rocks."""

import numpy as np

from simgen.semantics import Semantic
from simgen.worlds.builtin.assets.shapes import box
from simgen.worlds.builtin.mesh import Material, Mesh, MeshBuilder

TREE_KINDS = ("broadleaf", "plane", "birch", "poplar", "autumn", "conifer", "pine", "cypress", "palm")
CROWN_RADIUS_M = dict(zip(TREE_KINDS, (4.5, 3.6, 2.8, 2.0, 4.0, 3.0, 3.6, 1.2, 3.2), strict=True))
"""No part of a tree is further than this from its axis."""
CLEAR_HEIGHT_M = dict(zip(TREE_KINDS, (2.4, 3.6, 2.4, 1.5, 2.4, 1.0, 5.0, 0.3, 4.0), strict=True))
"""No leaf is lower than this."""


def _block(size_m: tuple[float, float, float], semantic: Semantic, rng: np.random.Generator) -> Mesh:
    builder, (x, y, z), grey = MeshBuilder(), size_m, rng.uniform(0.1, 0.4)
    builder.add(box((-x / 2, -y / 2, 0), (x / 2, y / 2, z)), Material(semantic, (grey, grey, grey)))
    return builder.build()


def tree(kind: str, rng: np.random.Generator, detail: float = 1.0) -> Mesh:
    """A tree of 8 to 16 m; ``detail`` 0.2 is for the distance."""
    return _block((1, 1, 9), Semantic.VEGETATION, rng)


def bush(rng: np.random.Generator) -> Mesh:
    """Up to 1.2 m in radius and 1.8 m high."""
    return _block((1.5, 1.5, 1.4), Semantic.VEGETATION, rng)


def grass_tuft(rng: np.random.Generator) -> Mesh:
    """Up to 0.6 m in radius."""
    return _block((0.6, 0.6, 0.5), Semantic.VEGETATION, rng)


def cactus(rng: np.random.Generator) -> Mesh:
    """Up to 1 m in radius."""
    return _block((0.4, 0.4, 3), Semantic.VEGETATION, rng)


def rock(rng: np.random.Generator) -> Mesh:
    """Up to 1.2 m in radius."""
    return _block((1.5, 1.5, 0.8), Semantic.STATIC, rng)
