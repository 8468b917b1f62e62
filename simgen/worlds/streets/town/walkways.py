"""Lay out the walkways along a map's pavements, and find the crossings that join them."""

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from simgen.worlds.modelling.polylines import headings, resample, rightward, stations_m, true_runs
from simgen.worlds.streets.roads.network import Ground, Roadside

_NARROWEST_M = 1.9  # A narrower pavement gets no walkway.
_SHORTEST_M = 15.0
_JOIN_M = 1.6  # Roadsides whose ends are this close continue each other.
_KERB_ROOM_M = 0.7
_BACK_ROOM_M = 0.55
_OFFSETS_M = ((_NARROWEST_M, 1.2), (2.05, 1.35), (2.4, 1.35), (3.1, 2.05), (8.0, 5.3))
"""Pairs of a pavement's width and the walkway's distance from the kerb. From 2.4 m on, doorsteps fit behind it."""
_LONGEST_APPROACH_M = 6.0


def lay_walkways(ground: Ground) -> tuple[np.ndarray, ...]:
    """Return paths (N, 3) along the pavements, behind the strip where the street furniture stands."""
    paved = [side for side in ground.roadsides if side.pavement_width_m >= _NARROWEST_M and not side.enclosed]
    walkable = ground.reserved.buffer(-_BACK_ROOM_M, quad_segs=2) - ground.carriageway.buffer(_KERB_ROOM_M, quad_segs=2)
    paths = [path for chain in _chains(paved) for path in _paths(chain, walkable)]
    return tuple(path for path in paths if stations_m(path)[-1] > _SHORTEST_M)


def served_crossings(ground: Ground, walkways_m: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the crossings (C, 2, 3) with a walkway at both ends, and a path (2 C, 2, 3) from each end to it."""
    if not walkways_m:
        return np.empty((0, 2, 3)), np.empty((0, 2, 3))
    points_m = np.concatenate(walkways_m)
    distances_m, nearest = KDTree(points_m).query(ground.crossings_m)
    served = (distances_m < _LONGEST_APPROACH_M).all(axis=1)
    crossings_m = ground.crossings_m[served]
    return crossings_m, np.stack([crossings_m, points_m[nearest[served]]], axis=2).reshape(-1, 2, 3)


def _chains(roadsides: list[Roadside]) -> list[list[Roadside]]:
    """Group the roadsides into chains, in which each follows on from the one before."""
    if not roadsides:
        return []
    gaps_m, nearest = KDTree([side.kerb_m[0] for side in roadsides]).query([side.kerb_m[-1] for side in roadsides])
    successor = {index: int(nearest[index]) for index in range(len(roadsides)) if gaps_m[index] < _JOIN_M}
    followers = set(successor.values())
    chains, unused = [], set(range(len(roadsides)))
    # Start with roadsides that follow no other, so that open chains are not entered in the middle.
    for index in sorted(unused, key=lambda index: (index in followers, index)):
        chain = []
        while index in unused:
            unused.remove(index)
            chain.append(roadsides[index])
            index = successor.get(index, -1)
        if chain:
            chains.append(chain)
    return chains


def _paths(chain: list[Roadside], walkable: shapely.Geometry) -> list[np.ndarray]:
    """Return smooth paths along a chain of roadsides, with gaps where they would leave the ``walkable`` area."""
    kerb = np.concatenate([np.insert(side.kerb_m, 3, side.pavement_width_m, axis=1) for side in chain])
    closed = np.linalg.norm(kerb[0, :3] - kerb[-1, :3]) < _JOIN_M and stations_m(kerb)[-1] > _SHORTEST_M
    kerb = resample(np.vstack([kerb, kerb[:1]]))[:-1] if closed else resample(kerb)
    mode = "wrap" if closed else "nearest"
    forward = headings(np.vstack([kerb[-1:], kerb, kerb[:1]])[:, :3])[1:-1] if closed else headings(kerb[:, :3])
    widths_m = np.minimum(kerb[:, 3], gaussian_filter1d(kerb[:, 3], 4, mode=mode))
    offsets_m = np.interp(widths_m, *np.transpose(_OFFSETS_M))
    path_m = gaussian_filter1d(kerb[:, :3] + offsets_m[:, None] * rightward(forward), 1.0, axis=0, mode=mode)
    clear = shapely.contains_xy(walkable, path_m[:, :2])
    if closed and clear.all():
        return [resample(np.vstack([path_m, path_m[:1]]))]
    return [resample(path_m[run][2:-2]) for run in true_runs(clear) if run.stop - run.start > 8]
