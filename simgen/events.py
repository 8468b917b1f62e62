"""Events in memory, as four columns or as tonic's structured array."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

TONIC_DTYPE = np.dtype([("x", np.int16), ("y", np.int16), ("t", np.int64), ("p", np.bool_)])
COLUMN_DTYPES: dict[str, np.dtype] = {
    "x": np.dtype("u2"),
    "y": np.dtype("u2"),
    "t": np.dtype("i8"),
    "p": np.dtype("u1"),
}


@dataclass(frozen=True)
class Events:
    """One camera's events as four columns of equal length, sorted by time. Sensors return these."""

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

    @classmethod
    def empty(cls) -> "Events":
        """Return no events, with the right column types."""
        return cls(**{name: np.empty(0, dtype) for name, dtype in COLUMN_DTYPES.items()})

    @classmethod
    def joined(cls, pieces: Sequence["Events"]) -> "Events":
        """Concatenate pieces that follow one another in time."""
        pieces = pieces or [cls.empty()]
        return cls(**{name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in COLUMN_DTYPES})

    def since(self, t_us: int) -> "Events":
        """Return the events at ``t_us`` or later, without copying."""
        first = np.searchsorted(self.t, t_us)
        return Events(self.x[first:], self.y[first:], self.t[first:], self.p[first:])

    def to_tonic(self) -> np.ndarray:
        """Return the events as a structured array of x, y (int16), t (int64) and p (bool), as tonic has them."""
        array = np.empty(len(self), TONIC_DTYPE)
        for name in COLUMN_DTYPES:
            array[name] = getattr(self, name)
        return array
