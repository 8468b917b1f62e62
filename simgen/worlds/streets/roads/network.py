"""Lanes and how they connect. World axes are right-handed with z up."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Lane:
    centre_m: np.ndarray
    """float64 (N, 3) on the road surface, in driving order, about 1 m apart. It ends where its successors begin."""
    width_m: np.ndarray
    """(N,)."""
    successors: tuple[int, ...]
    """Indices into the network's lanes. Empty at a dead end."""
    speed_limit_m_s: float
    junction: int = -1
    """The junction that this lane runs through, or -1."""
    left: int = -1
    """The lane alongside that runs the same way, or -1."""
    right: int = -1


@dataclass(frozen=True)
class RoadNetwork:
    lanes: tuple[Lane, ...]
    origin_m: tuple[float, float] = (0.0, 0.0)
    """Add this to x and y to get an OpenDRIVE file's own coordinates. Zero unless they are too large for float32."""
