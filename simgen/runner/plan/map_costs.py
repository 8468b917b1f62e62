"""What sets one built-in map's cost apart from another's, measured in the first region of each with seed 0.

The times a view are scaled together to fit whole runs.
"""

from typing import NamedTuple


class MapCost(NamedTuple):
    """The defaults are the average, for any other map."""

    setup_s: float = 7.5
    """Starting a worker and building the town."""
    view_ms: float = 1.8
    """For each view in a drawing, whatever its size."""
    pixel_ns: float = 110
    """For each pixel in a drawing."""
    speed_m_s: float = 11.3
    """On a free road."""
    contrast: float = 1.6
    """A pixel's change in log brightness in clear air, for each metre driven and 1000 pixels of focal length."""
    detail: float = 1.0
    """How much more than usual a key frame takes to store."""


MAP_COSTS = {
    "downtown": MapCost(10, 2.3, 109, 10.0, 2.1, 1.03),
    "old-town": MapCost(9, 1.5, 105, 7.0, 3.6, 1.08),
    "suburb": MapCost(8, 1.3, 105, 8.5, 2.2, 0.82),
    "industrial": MapCost(8, 0.7, 99, 12.0, 1.0, 0.70),
    "highway": MapCost(10, 2.9, 105, 22.2, 1.0, 0.89),
    "rural": MapCost(9, 2.5, 105, 12.5, 1.2, 0.80),
    "tunnel": MapCost(5, 0.5, 103, 14.0, 1.0, 1.03),
    "harbour": MapCost(6, 1.1, 105, 12.0, 1.1, 0.85),
    "village": MapCost(6, 1.4, 105, 8.5, 1.5, 0.99),
    "forest": MapCost(6, 2.5, 247, 14.0, 1.4, 1.15),
    "boulevard": MapCost(8, 1.6, 105, 10.0, 2.6, 1.06),
    "estate": MapCost(6, 1.8, 105, 10.0, 1.6, 1.07),
    "desert": MapCost(5, 1.8, 104, 15.0, 1.1, 0.80),
    "hillside": MapCost(6, 1.6, 105, 9.0, 1.1, 0.93),
    "campus": MapCost(5, 1.1, 105, 8.5, 0.7, 0.98),
    "market-town": MapCost(7, 1.4, 109, 8.5, 2.5, 0.99),
    "midtown": MapCost(8, 2.1, 105, 10.0, 1.9, 1.05),
    "lakeside": MapCost(8, 2.4, 105, 11.0, 1.3, 0.94),
}
