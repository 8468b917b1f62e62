"""A finished map."""

from dataclasses import dataclass

import numpy as np

from simgen.render.mesh import Mesh
from simgen.worlds.streets.roads.network import RoadNetwork


@dataclass(frozen=True, eq=False)
class Town:
    network: RoadNetwork
    mesh: Mesh
    """Everything that stands still. Instance numbers are below 1,000,000."""
    walkways_m: tuple[np.ndarray, ...]
    """Paths (N, 3) on the pavements, about 1 m apart, with 0.7 m free on each side. A loop repeats its first point."""
    crossings_m: np.ndarray
    """(C, 2, 3): the kerb ends of pedestrian crossings. The straight way from each end to its walkway is free."""
    vehicles_per_km: float
    """The usual number of moving vehicles on a kilometre of lane."""
    walkers_per_km: float
    """The usual number of people on a kilometre of walkway."""
