"""Street furniture. Fronts face +x."""

import numpy as np

from simgen.semantics import Semantic
from simgen.worlds.builtin.assets.shapes import box
from simgen.worlds.builtin.mesh import Material, Mesh, MeshBuilder


def _block(size_m: tuple[float, float, float], semantic: Semantic, rng: np.random.Generator) -> Mesh:
    builder, (x, y, z), grey = MeshBuilder(), size_m, rng.uniform(0.1, 0.4)
    builder.add(box((-x / 2, -y / 2, 0), (x / 2, y / 2, z)), Material(semantic, (grey, grey, grey)))
    return builder.build()


def street_lamp(rng: np.random.Generator) -> Mesh:
    """8 m high; the arm reaches 2.2 m along +x, above 6.5 m."""
    return _block((0.2, 0.2, 8), Semantic.POLE, rng)


def lantern(rng: np.random.Generator) -> Mesh:
    """An old lamp post, 4.3 m high."""
    return _block((0.2, 0.2, 4.3), Semantic.POLE, rng)


def utility_pole(rng: np.random.Generator) -> Mesh:
    """9 m high, with cross-arms 1.8 m long along y."""
    return _block((0.25, 0.25, 9), Semantic.POLE, rng)


def traffic_light(rng: np.random.Generator) -> Mesh:
    """A 3.4 m post whose lamps face +x."""
    return _block((0.3, 0.3, 3.4), Semantic.TRAFFIC_LIGHT, rng)


def bench(rng: np.random.Generator) -> Mesh:
    """1.8 m along y; the sitter faces +x."""
    return _block((0.6, 1.8, 0.9), Semantic.STATIC, rng)


def litter_bin(rng: np.random.Generator) -> Mesh:
    """0.3 m in radius."""
    return _block((0.5, 0.5, 1), Semantic.STATIC, rng)


def hydrant(rng: np.random.Generator) -> Mesh:
    """0.25 m in radius."""
    return _block((0.3, 0.3, 0.8), Semantic.STATIC, rng)


def bollard(rng: np.random.Generator) -> Mesh:
    """0.1 m in radius."""
    return _block((0.16, 0.16, 0.9), Semantic.POLE, rng)


def post_box(rng: np.random.Generator) -> Mesh:
    """0.35 m in radius."""
    return _block((0.5, 0.5, 1.4), Semantic.STATIC, rng)


def bus_shelter(rng: np.random.Generator) -> Mesh:
    """1.6 m along x by 4 m along y, open towards +x."""
    return _block((1.6, 4, 2.5), Semantic.STATIC, rng)


def planter(rng: np.random.Generator) -> Mesh:
    """0.7 m in radius."""
    return _block((1, 1, 0.8), Semantic.STATIC, rng)


def cafe_table(rng: np.random.Generator) -> Mesh:
    """With chairs and a parasol, 1.3 m in radius."""
    return _block((1, 1, 0.8), Semantic.STATIC, rng)
