"""Describe things that move, such as people and vehicles, as rigid parts that swing or roll.

Axes are x forward, y left and z up, with the origin on the ground under the centre.
"""

from dataclasses import dataclass

from simgen.render.mesh import Mesh

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class BodyPart:
    """A rigid piece of a model, which may turn about the y axis through ``pivot_m`` as its actor moves along."""

    mesh: Mesh
    shadow_boxes_m: tuple[tuple[Vector, Vector], ...] = ()
    """The lowest and highest corners of the few boxes that cast this part's shadow."""
    pivot_m: Vector = (0.0, 0.0, 0.0)
    swing_rad: float = 0.0
    """A limb's largest angle at walking speed, reached once a stride. Opposite limbs have opposite signs."""
    wheel_radius_m: float = 0.0
    """A wheel's radius, or 0 for a part that does not roll. A wheel turns by distance travelled / radius."""


@dataclass(frozen=True)
class Model:
    """A person or a vehicle. The first part is its trunk or body."""

    parts: tuple[BodyPart, ...]
    stride_m: float = 1.4
    """The distance covered in one cycle of the limbs, which is two steps."""
