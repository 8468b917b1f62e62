"""A finished map, as the renderer and the traffic see it."""

from dataclasses import dataclass

import numpy as np

from simgen.render.mesh import Mesh
from simgen.worlds.streets.roads.network import RoadNetwork


@dataclass(frozen=True, eq=False)
class Town:
    network: RoadNetwork
    mesh: Mesh
    """Everything that stands still. Each building, tree, prop and length of fence is an instance below 1,000,000."""
    walkways_m: tuple[np.ndarray, ...]
    """Paths (N, 3) of over 15 m on the pavements, with a point every metre. A loop repeats its first point."""
    crossings_m: np.ndarray
    """The kerb ends (C, 2, 3) of pedestrian crossings. From each end, a short, clear path leads to a walkway."""
    vehicles_per_km: float
    """The usual number of moving vehicles on a kilometre of lane."""
    walkers_per_km: float
    """The usual number of people on a kilometre of walkway."""
