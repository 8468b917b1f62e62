"""The dimensions of each kind of vehicle, as horizontal sections through its body. Axes are x forward and z up."""

from dataclasses import dataclass

from simgen.semantics import Semantic


@dataclass(frozen=True)
class BodyLevel:
    """A horizontal section through the body: a rectangle with rounded corners."""

    z_m: float
    rear_m: float
    front_m: float
    half_width_m: float
    corner_m: float


@dataclass(frozen=True)
class BodyShape:
    semantic: Semantic
    levels: tuple[BodyLevel, ...]
    """The sections from the sill up. The first three are equally wide, and reach above the wheel arches."""
    axles_m: tuple[float, float]
    wheel_radius_m: float
    pillars_m: tuple[float, ...]
    """The x of the pillars between the side windows, from the front. The last is the windows' rear end."""
    plate_z_m: tuple[float, float]
    """The heights of the rear and the front number plate."""
    cargo_m: tuple[tuple[float, float, float], tuple[float, float, float]] | None = None
    """The lowest and highest corners of a truck's cargo box."""

    @property
    def belt(self) -> BodyLevel:
        """The belt line, where the windows start."""
        return self.levels[-3]

    @property
    def eaves(self) -> BodyLevel:
        """The edge of the roof, where the windows end."""
        return self.levels[-2]

    @property
    def arch_radius_m(self) -> float:
        return self.wheel_radius_m + 0.055


def _levels(*rows: tuple[float, float, float, float, float]) -> tuple[BodyLevel, ...]:
    return tuple(BodyLevel(*row) for row in rows)


SHAPES = {
    "hatchback": BodyShape(
        Semantic.CAR,
        _levels(
            (0.19, -1.88, 1.91, 0.81, 0.46),
            (0.44, -1.97, 1.97, 0.81, 0.52),
            (0.71, -1.94, 1.90, 0.81, 0.54),
            (0.84, -1.92, 1.62, 0.80, 0.54),
            (0.97, -1.88, 1.05, 0.76, 0.46),
            (1.40, -1.56, 0.25, 0.60, 0.34),
            (1.47, -1.38, -0.12, 0.47, 0.30),
        ),
        (-1.22, 1.2),
        0.305,
        (-0.25, -1.08, -1.3),
        (0.52, 0.41),
    ),
    "saloon": BodyShape(
        Semantic.CAR,
        _levels(
            (0.18, -2.14, 2.21, 0.84, 0.52),
            (0.44, -2.27, 2.27, 0.84, 0.56),
            (0.72, -2.23, 2.20, 0.84, 0.58),
            (0.93, -2.20, 1.38, 0.81, 0.54),
            (0.99, -1.72, 1.02, 0.77, 0.46),
            (1.36, -1.0, 0.27, 0.60, 0.34),
            (1.42, -0.72, -0.04, 0.47, 0.30),
        ),
        (-1.32, 1.42),
        0.32,
        (-0.22, -1.0, -1.4),
        (0.7, 0.4),
    ),
    "suv": BodyShape(
        Semantic.CAR,
        _levels(
            (0.27, -2.22, 2.23, 0.88, 0.44),
            (0.55, -2.32, 2.32, 0.88, 0.48),
            (0.86, -2.29, 2.28, 0.88, 0.50),
            (1.02, -2.27, 2.10, 0.865, 0.52),
            (1.14, -2.24, 1.12, 0.82, 0.44),
            (1.63, -1.98, 0.42, 0.68, 0.32),
            (1.71, -1.80, 0.05, 0.55, 0.30),
        ),
        (-1.38, 1.42),
        0.37,
        (-0.15, -1.12, -1.85),
        (0.84, 0.52),
    ),
    "van": BodyShape(
        Semantic.TRUCK,
        _levels(
            (0.25, -2.54, 2.50, 0.92, 0.26),
            (0.52, -2.57, 2.57, 0.92, 0.30),
            (0.92, -2.56, 2.52, 0.92, 0.32),
            (1.10, -2.56, 2.32, 0.915, 0.32),
            (1.28, -2.55, 1.85, 0.90, 0.30),
            (1.98, -2.51, 1.15, 0.82, 0.26),
            (2.24, -2.44, 0.55, 0.70, 0.26),
        ),
        (-1.55, 1.7),
        0.345,
        (0.45,),
        (0.72, 0.47),
    ),
    "truck": BodyShape(
        Semantic.TRUCK,
        _levels(
            (0.36, 1.7, 3.53, 1.02, 0.24),
            (0.7, 1.7, 3.57, 1.02, 0.24),
            (1.05, 1.7, 3.56, 1.02, 0.24),
            (1.55, 1.7, 3.54, 1.01, 0.26),
            (2.38, 1.7, 3.36, 0.95, 0.26),
            (2.6, 1.72, 3.0, 0.84, 0.26),
        ),
        (-1.85, 2.55),
        0.43,
        (2.3,),
        (0.74, 0.52),
        ((-3.56, -1.14, 0.98), (1.62, 1.14, 3.19)),
    ),
    "bus": BodyShape(
        Semantic.BUS,
        _levels(
            (0.3, -4.42, 4.43, 1.12, 0.26),
            (0.62, -4.47, 4.47, 1.12, 0.26),
            (1.06, -4.47, 4.47, 1.12, 0.26),
            (1.2, -4.47, 4.46, 1.12, 0.26),
            (2.74, -4.41, 4.30, 1.08, 0.28),
            (2.92, -4.25, 4.05, 0.92, 0.28),
        ),
        (-2.3, 2.55),
        0.45,
        (3.1, 1.8, 0.5, -0.8, -2.0, -3.1, -4.1),
        (0.75, 0.48),
    ),
}
