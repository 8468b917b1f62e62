"""Cars, vans, trucks and buses."""

import numpy as np

from simgen.semantics import Semantic
from simgen.worlds.builtin.assets.shapes import box
from simgen.worlds.builtin.mesh import Material, Mesh, MeshBuilder
from simgen.worlds.builtin.model import SIZES_M, Model, Part


def _block(size_m: tuple[float, float, float], semantic: Semantic, rng: np.random.Generator) -> Mesh:
    builder, (x, y, z), grey = MeshBuilder(), size_m, rng.uniform(0.1, 0.4)
    builder.add(box((-x / 2, -y / 2, 0), (x / 2, y / 2, z)), Material(semantic, (grey, grey, grey)))
    return builder.build()


def parked(kind: str, rng: np.random.Generator) -> Mesh:
    """A vehicle as one mesh."""
    return _block(SIZES_M[kind], Semantic.CAR, rng)


def vehicle(kind: str, rng: np.random.Generator) -> Model:
    x, y, z = SIZES_M[kind]
    return Model((Part(parked(kind, rng), (((-x / 2, -y / 2, 0), (x / 2, y / 2, z)),)),))
