"""The size of each kind of actor, which the models and the traffic both keep to."""

from simgen.worlds.modelling.articulated import Vector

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
