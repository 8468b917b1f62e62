"""Helpers for a grid of views that is made from its four corners."""

from collections.abc import Sequence

import numpy as np

from simgen.dataset.format.layout import View
from simgen.dataset.read.shard import Shard

CORNERS = np.ix_([0, -1], [0, -1])
"""Indexes the corner views (2, 2, ...) of an array (U, V, ...)."""


def grid_coordinates(rows: int, cols: int) -> np.ndarray:
    """Return every view's (row, column) in 0..1, row by row, as float32 (rows * cols, 2)."""
    grid = np.meshgrid(np.linspace(0, 1, rows), np.linspace(0, 1, cols), indexing="ij")
    return np.stack(grid, axis=-1).reshape(-1, 2).astype(np.float32)


def corners_of(grid: np.ndarray) -> np.ndarray:
    """Return a copy of the corner views (2, 2, ...) of an array (U, V, ...)."""
    return grid[CORNERS]


def novel_views(rows: int, cols: int) -> np.ndarray:
    """Return a bool mask (rows, cols) that is true for every view but the corners."""
    novel = np.ones((rows, cols), bool)
    novel[CORNERS] = False
    return novel


def subgrid_views(shard: Shard, grid: Sequence[int]) -> list[View]:
    """Return the views, row by row, of an evenly spaced ``grid`` (rows, cols) that shares its corners with the rig.

    The list is empty if the rig has no cameras at those places.
    """
    rows, cols = shard.header.rows, shard.header.cols
    if min(rows, cols) < 2 or (rows - 1) % (grid[0] - 1) or (cols - 1) % (grid[1] - 1):
        return []
    down, across = (rows - 1) // (grid[0] - 1), (cols - 1) // (grid[1] - 1)
    return [(u, v) for u in range(0, rows, down) for v in range(0, cols, across)]


def has_corner_events(shard: Shard) -> bool:
    """Return whether the rig has four corners, and events from each of them."""
    return len(set(subgrid_views(shard, (2, 2))) & set(shard.event_views)) == 4


def read_count_grid(shard: Shard, window: tuple[int, int], grid: Sequence[int] | None = None) -> np.ndarray:
    """Return one window's count maps (rows, cols, 2, H, W), for the whole rig or for ``subgrid_views(shard, grid)``."""
    counts = shard.count_maps(*window, subgrid_views(shard, grid) if grid else shard.header.views)
    return counts.reshape(*(grid or (shard.header.rows, shard.header.cols)), *counts.shape[1:])
