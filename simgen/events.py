"""Events in memory."""

from dataclasses import dataclass

import numpy as np

TONIC_DTYPE = np.dtype([("x", np.int16), ("y", np.int16), ("t", np.int64), ("p", np.bool_)])


@dataclass(frozen=True)
class Events:
    """One camera's events as four columns of equal length, sorted by time."""

    x: np.ndarray
    """uint16 column of the pixel."""
    y: np.ndarray
    """uint16 row of the pixel."""
    t: np.ndarray
    """int64 microseconds."""
    p: np.ndarray
    """uint8; 1 is ON."""

    def __len__(self) -> int:
        return len(self.t)
