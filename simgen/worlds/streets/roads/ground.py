"""The finished ground of a map, as those who build on it need to know it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from shapely import Geometry

from simgen.render.mesh import Mesh
from simgen.worlds.streets.roads.network import RoadNetwork


@dataclass(frozen=True)
class Roadside:
    """A stretch of the carriageway's outer edge, around junction corners too. The road is on its left."""

    kerb_m: np.ndarray
    """(N, 3), about 1 m apart, at the height of the pavement or verge."""
    pavement_width_m: float
    """To the right of the kerb; 0 where there is only a verge."""
    enclosed: bool = False
    """On a bridge or in a tunnel: nothing more is to be placed here."""


@dataclass(frozen=True)
class Ground:
    network: RoadNetwork
    mesh: Mesh
    """Roads, markings, kerbs, pavements, bridges, tunnels, water, and terrain out to the horizon."""
    roadsides: tuple[Roadside, ...]
    parking: np.ndarray
    """(P, 4, 4) world-from-vehicle poses of bays that hold 5.3 m by 2 m, clear of every lane's traffic."""
    crossings_m: np.ndarray
    """(C, 2, 3): the two kerb ends of each marked pedestrian crossing."""
    carriageway: Geometry
    """Seen from above: everything between kerbs."""
    reserved: Geometry
    """Seen from above: where no building may stand (carriageway, pavements, tunnels, water)."""
    height_m: Callable[[np.ndarray], np.ndarray]
    """The terrain's height (...) at points (..., 2)."""
    medians: Geometry
    """Seen from above: the raised strips between carriageways. They are reserved, and have no roadsides."""
    water: Geometry
    """Seen from above. There ``height_m`` is that of the water's surface."""
