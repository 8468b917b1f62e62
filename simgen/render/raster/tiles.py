"""Pictures are drawn, or left out, in square tiles that are the same in every view."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simgen.rig import Rig

TILE_PX = 16
WINDOW_TILES = 6
"""The most tiles in a window. A window's samples and light should stay in a core's second-level cache."""


class TileWindow(NamedTuple):
    """Neighbouring tiles of one row, in pixels."""

    left: int
    top: int
    width: int
    rows: int


def tile_grid(rig: Rig) -> tuple[int, int]:
    """Rows and columns of tiles. The last of each may be cut short."""
    return -(-rig.height // TILE_PX), -(-rig.width // TILE_PX)


def windows(rig: Rig, tiles: np.ndarray) -> Iterator[TileWindow]:
    """Windows that together cover exactly the true ``tiles`` (rows, columns). A long run is cut into equal parts."""
    changes = np.argwhere(np.diff(tiles, axis=1, prepend=False, append=False))
    for row, first, _, end in changes.reshape(-1, 4).tolist():
        parts, top = -(-(end - first) // WINDOW_TILES), row * TILE_PX
        for part in range(parts):
            left, right = ((first + (end - first) * cut // parts) * TILE_PX for cut in (part, part + 1))
            yield TileWindow(left, top, min(right, rig.width) - left, min(TILE_PX, rig.height - top))
