"""Estimate a light field's disparity by a plane sweep. Its error measures how consistent the views are."""

import numpy as np

from simgen.evaluation import plane_sweep

_WINDOW_PX = 2.0
"""The sigma of the Gaussian window over which matching costs are aggregated."""
_PLANE_STEP_PX = 0.5
"""How far the outermost view moves from one plane to the next."""
_MAX_PLANES = 96
_RANGE_PERCENTILES = (0.1, 99.9)
_RANGE_MARGIN_PX = 1.0


def disparity_mse(luma: np.ndarray, true_disparity: np.ndarray, view: tuple[int, int]) -> float | None:
    """Return 100 times the mean squared error of ``view``'s disparity, as estimated from luma (U, V, H, W).

    Pixels without a true disparity are left out. All methods get the same planes: the true range plus a margin.
    """
    known = np.isfinite(true_disparity)
    if not known.any():
        return None
    low, high = np.percentile(true_disparity[known], _RANGE_PERCENTILES) + np.array([-1, 1]) * _RANGE_MARGIN_PX
    outermost = max(luma.shape[:2]) // 2
    planes = np.linspace(low, high, min(int((high - low) * outermost / _PLANE_STEP_PX) + 1, _MAX_PLANES))
    error = sweep_disparity(luma, view, planes)[known] - true_disparity[known]
    return 100 * float(np.mean(np.square(error, dtype=np.float64)))


def sweep_disparity(luma: np.ndarray, view: tuple[int, int], planes: np.ndarray) -> np.ndarray:
    """Estimate the disparity of ``view``, float32 (H, W), from the views in its row and column.

    Those views form a cross. Each pixel uses the better vertical and the better horizontal arm, since an occluding edge
    hides it from the opposite ones.
    """
    (rows, cols), (u, v) = luma.shape[:2], view
    vertical = [[(row, v) for row in side] for side in (range(u), range(u + 1, rows)) if side]
    horizontal = [[(u, col) for col in side] for side in (range(v), range(v + 1, cols)) if side]

    def arm_cost(arm: list[tuple[int, int]], plane: float) -> np.ndarray:
        moved = [plane_sweep.aligned(luma[other], np.subtract(other, view), plane) for other in arm]
        return plane_sweep.blur(np.mean(np.abs(np.stack(moved) - luma[view]), axis=0), _WINDOW_PX)

    costs = np.zeros((len(planes), *luma.shape[2:]), np.float32)
    for cost, plane in zip(costs, planes, strict=True):
        for arms in filter(None, (vertical, horizontal)):
            cost += np.min([arm_cost(arm, plane) for arm in arms], axis=0)
    return plane_sweep.best_disparity(costs, planes)
