"""A video or a folder of frames, whichever it is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simgen.calibration.pixels import Size


@dataclass(frozen=True)
class Film:
    path: Path
    format: str
    count: int
    size: Size
    """Of its first frame when upright, as the file's header states it."""
    read: Callable[[range], Iterator[np.ndarray]]
    """The frames with these numbers, as grey (H, W, 1) or RGB (H, W, 3): uint8, uint16, or float with white at 1."""
    read_times_us: Callable[[], np.ndarray]
    """int64 (count): the times that it has of its own. Raises ``InputError`` if there are none."""
    names: tuple[str, ...] = ()
    """Of a folder's files."""
    pixel_aspect: float = 1.0
    """An upright pixel's width over its height."""
    read_slow_motion: Callable[[np.ndarray], float] = lambda times_us: 1.0
    """How many times too slowly its own times run, by its tags. Raises ``InputError`` if that is unclear."""
