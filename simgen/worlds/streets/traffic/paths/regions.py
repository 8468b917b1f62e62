"""Split a map into nine regions, and choose where in one the camera vehicle starts."""

import numpy as np

from simgen.worlds.streets.traffic.kernels.records import CAR, SMOOTHING_NODES
from simgen.worlds.streets.traffic.paths.graph import PathGraph

REGIONS_A_SIDE = 3
OPEN_ROAD_POINTS = 70
"""This much open road ahead makes a perfect start."""
OPEN_BEND_PER_M = 0.012
"""Gentler bends do not slow a car in town."""
UNDER_WAY_POINTS = 20
"""By t = 0 the camera vehicle is at most this far along its route, and should still be in its region."""
MIN_SHARE_OF_BEST = 0.7
"""Starts are drawn from those with this share of the region's longest open road."""


def split_into_regions(roads: PathGraph, left_m: np.ndarray) -> list[np.ndarray]:
    """Return nine sets of points with equal lengths of lane: thirds along the longer side, each cut in thirds.

    Where every road ends, only the points with most of the longest drive (``left_m``) still ahead are shared out.
    """
    usable = np.flatnonzero((roads.preference[:, CAR] > 0) & (left_m >= MIN_SHARE_OF_BEST * left_m.max()))
    usable = np.resize(usable, max(len(usable), REGIONS_A_SIDE**2))

    def thirds(points: np.ndarray) -> list[np.ndarray]:
        plan_m = roads.centre_m[points, :2]
        order = np.argsort(plan_m[:, np.argmax(np.ptp(plan_m, axis=0))], kind="stable")
        return np.array_split(points[order], REGIONS_A_SIDE)

    return [region for band in thirds(usable) for region in thirds(band)]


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
