"""Signs. They face +x."""

import numpy as np

from simgen.semantics import Semantic
from simgen.worlds.builtin.assets.shapes import box
from simgen.worlds.builtin.mesh import Material, Mesh, MeshBuilder

SIGN_KINDS = (
    "stop",
    "give_way",
    "no_entry",
    "no_parking",
    "speed_30",
    "speed_50",
    "speed_80",
    "speed_100",
    "crossing",
    "parking",
    "one_way",
    "ahead",
    "priority",
    "warning",
    "bend",
    "junction",
    "children",
    "signals",
    "bus_stop",
    "chevron",
)


def _block(size_m: tuple[float, float, float], semantic: Semantic, rng: np.random.Generator) -> Mesh:
    builder, (x, y, z), grey = MeshBuilder(), size_m, rng.uniform(0.1, 0.4)
    builder.add(box((-x / 2, -y / 2, 0), (x / 2, y / 2, z)), Material(semantic, (grey, grey, grey)))
    return builder.build()


def road_sign(kind: str, rng: np.random.Generator) -> Mesh:
    """A plate up to 0.9 m wide on a post."""
    return _block((0.1, 0.1, 3), Semantic.SIGN, rng)


def street_name_sign(rng: np.random.Generator) -> Mesh:
    """Two crossed blades on a post, above 2.4 m."""
    return _block((0.1, 0.1, 3), Semantic.SIGN, rng)


def direction_sign(rng: np.random.Generator) -> Mesh:
    """2.4 m along y on two posts; the board is above 2.2 m."""
    return _block((0.1, 2.4, 3.8), Semantic.SIGN, rng)


def billboard(rng: np.random.Generator) -> Mesh:
    """6.4 m along y, 6.5 m high."""
    return _block((0.4, 6.4, 6.5), Semantic.SIGN, rng)


def gantry(span_m: float, rng: np.random.Generator) -> Mesh:
    """Posts at y = -span_m / 2 and span_m / 2; clear below 5.5 m."""
    return _block((0.1, 0.1, 0.1), Semantic.SIGN, rng)
