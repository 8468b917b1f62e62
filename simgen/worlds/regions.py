"""Divide a map into the nine regions in which its clips start."""

import numpy as np

_REGIONS_PER_SIDE = 3
REGIONS = _REGIONS_PER_SIDE**2


def split_points(points_m: np.ndarray, indices: np.ndarray) -> list[np.ndarray]:
    """Share out the ``indices`` of points (N, 2): thirds along the map's longer side, each cut in thirds again.

    Regions get equal numbers of points, since a plain grid would leave some without a road. With fewer than nine
    points, regions share them. Points that tie keep the order of ``indices``.
    """

    def thirds(chosen: np.ndarray) -> list[np.ndarray]:
        along_m = points_m[chosen, np.argmax(np.ptp(points_m[chosen], axis=0))]
        return np.array_split(chosen[np.argsort(along_m, kind="stable")], _REGIONS_PER_SIDE)

    return [region for band in thirds(np.resize(indices, max(len(indices), REGIONS))) for region in thirds(band)]
