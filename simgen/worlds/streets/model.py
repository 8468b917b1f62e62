"""Things that move: rigid parts, in axes with x forward, y left, z up and the origin on the ground at the centre."""

from dataclasses import dataclass

from simgen.render.mesh import Mesh

Vector = tuple[float, float, float]

SIZES_M: dict[str, Vector] = {
    "hatchback": (4.0, 1.75, 1.48),
    "saloon": (4.6, 1.8, 1.43),
    "suv": (4.7, 1.88, 1.72),
    "van": (5.2, 1.98, 2.25),
    "truck": (7.2, 2.3, 3.2),
    "bus": (9.0, 2.4, 3.0),
    "person": (0.8, 0.6, 1.9),
}
"""Length, width and height of the box that each kind of actor stays inside."""


@dataclass(frozen=True)
class Part:
    """A rigid piece. It may turn about the y axis through ``pivot_m`` as its actor covers ground."""

    mesh: Mesh
    shadow_boxes_m: tuple[tuple[Vector, Vector], ...] = ()
    """The lowest and highest corners of the few boxes that cast this part's shadow."""
    pivot_m: Vector = (0.0, 0.0, 0.0)
    swing_rad: float = 0.0
    """A limb's largest angle at walking pace, once a stride. Opposite limbs have opposite signs."""
    wheel_radius_m: float = 0.0
    """Above 0 for a part that rolls."""


@dataclass(frozen=True)
class Model:
    parts: tuple[Part, ...]
    stride_m: float = 1.4
    """The ground covered in two paces."""
