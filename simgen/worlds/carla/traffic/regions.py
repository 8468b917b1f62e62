"""A map's nine regions."""

import numpy as np

_A_SIDE = 3


def region_of(points_m: np.ndarray, region: int) -> np.ndarray:
    """The rows of spawn points (N, 2) in a region: a third of them along the longer side, and a third of those.

    A plain grid would leave a region of Town04 without a road. With under nine points, regions share them.
    """
    chosen = np.resize(np.lexsort(points_m.T), max(len(points_m), _A_SIDE**2))
    for third in divmod(region % _A_SIDE**2, _A_SIDE):
        along_m = points_m[chosen, np.argmax(np.ptp(points_m[chosen], axis=0))]
        chosen = np.array_split(chosen[np.argsort(along_m, kind="stable")], _A_SIDE)[third]
    return chosen
