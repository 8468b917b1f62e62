"""Refocus a light field of events, and estimate depth from it. Disparities are in pixels between 5x5 neighbours."""

from typing import NamedTuple, Self

import numpy as np

from simgen import Shard
from simgen.evaluation import Window, plane_sweep, subgrid_views

_MATCH_WINDOW_PX = {4: 3.0, 25: 2.0}
"""By the number of views. Each is the best of 0.7, 1.2, 2 and 3 for true views, to be fair to both."""


class Field(NamedTuple):
    """Some views of a grid, in one window."""

    views: np.ndarray
    """Count maps, float32 (K, H, W, 2)."""
    offsets: np.ndarray
    """Each view's (row, column) from the centre, in steps of the shard's grid, (K, 2)."""

    @classmethod
    def read(cls, shard: Shard, window: Window, side: int) -> Self:
        """Read ``side`` x ``side`` evenly spaced views: 2 gives the corners, and 1 the central view."""
        centre = shard.header.rows // 2, shard.header.cols // 2
        chosen = subgrid_views(shard, (side, side)) if side > 1 else [centre]
        counts = np.moveaxis(shard.count_maps(*window, chosen), 1, -1)
        return cls(np.ascontiguousarray(counts, np.float32), np.subtract(chosen, centre))

    def refocused(self, disparity_px: float | np.ndarray) -> np.ndarray:
        """Return the synthetic-aperture picture (H, W, 2), focused on one disparity or on one for each pixel."""
        disparity = np.broadcast_to(disparity_px, self.views.shape[1:3]).astype(np.float32)
        return np.mean(
            [plane_sweep.warped(view, offset, disparity) for view, offset in zip(*self, strict=True)], axis=0
        )

    def disparity_px(self, planes_px: np.ndarray) -> np.ndarray:
        """Return the central view's disparity (H, W): the plane on which the views agree best."""
        views, window_px = list(self.views), _MATCH_WINDOW_PX[len(self.views)]
        costs = [plane_sweep.matching_cost(views, self.offsets, plane, window_px) for plane in planes_px]
        return plane_sweep.best_disparity(np.stack(costs), planes_px)
