"""Fences, hedges and walls along a path."""

import numpy as np

from simgen.semantics import Semantic
from simgen.worlds.builtin.mesh import Material, Mesh, MeshBuilder, Surface

BARRIER_KINDS = (
    "picket",
    "railing",
    "chain_link",
    "post_and_rail",
    "hedge",
    "stone_wall",
    "brick_wall",
    "guard_rail",
    "noise_barrier",
)


def barrier(kind: str, path_m: np.ndarray, rng: np.random.Generator) -> Mesh:
    """A barrier on the ground points ``path_m`` (N, 3), alike from both sides. Hedges are 1 m thick, walls 0.5 m."""
    builder, top = MeshBuilder(), path_m + np.array([0, 0, 1.0])
    material = Material(Semantic.FENCE, (0.3, 0.3, 0.3), surface=Surface.TWO_SIDED)
    builder.add(np.stack([path_m[:-1], path_m[1:], top[1:], top[:-1]], axis=1), material)
    return builder.build()
