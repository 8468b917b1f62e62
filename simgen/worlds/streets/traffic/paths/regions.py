"""Split a map into nine regions, and choose where in one the camera vehicle starts."""

import numpy as np

from simgen.worlds.regions import split_points
from simgen.worlds.streets.traffic.kernels.records import CAR, SMOOTHING_NODES
from simgen.worlds.streets.traffic.paths.graph import PathGraph

OPEN_ROAD_POINTS = 70
"""A start is scored on this many points ahead of it. Open road has no junction, sharp bend or dead end."""
OPEN_BEND_PER_M = 0.012
"""The greatest curvature that counts as fully open road, since it does not slow a car in town."""
UNDER_WAY_POINTS = 20
"""By t = 0 the camera vehicle is at most this many points along its route, and should still be in its region."""
MIN_SHARE_OF_BEST = 0.7
"""The start is drawn from the points that score at least this share of the region's best score."""


def split_into_regions(roads: PathGraph, left_m: np.ndarray) -> list[np.ndarray]:
    """Return the numbers of the lane points in each of the nine regions, which have equal lengths of lane.

    ``left_m`` (P,) is the distance that can be driven from each point. On a map without a circuit, only points with
    at least ``MIN_SHARE_OF_BEST`` of the longest such distance are used.
    """
    usable = np.flatnonzero((roads.preference[:, CAR] > 0) & (left_m >= MIN_SHARE_OF_BEST * left_m.max()))
    return split_points(roads.centre_m[:, :2], usable)


def choose_start(roads: PathGraph, may_stop: np.ndarray, region: np.ndarray, rng: np.random.Generator) -> int:
    """Choose the point where the camera vehicle's route begins, so that it has open road ahead in ``region``."""
    openness = may_stop * (roads.limit_m_s > 0) * OPEN_BEND_PER_M / np.maximum(roads.bend_per_m, OPEN_BEND_PER_M)
    starts = region
    # A route begins a little behind its actor, since poses are smoothed.
    for _ in range(SMOOTHING_NODES + 2):
        starts = roads.behind[starts]
    score, worst, points = np.zeros(len(region)), np.ones(len(region)), starts
    for hops in range(OPEN_ROAD_POINTS):
        worst = np.minimum(worst, openness[points])
        if hops == UNDER_WAY_POINTS:
            worst *= np.isin(points, region)
        score += worst
        points = roads.ahead[points]
    return int(rng.choice(starts[score >= MIN_SHARE_OF_BEST * score.max()]))
