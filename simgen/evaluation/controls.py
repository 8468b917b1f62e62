"""Event methods with a spoiled input. One that uses its corners and coordinates scores less than it did."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simgen.dataset.read.shard import Shard
from simgen.evaluation.methods import EventMethod, Task, Window, for_clip
from simgen.seeds import stream


@dataclass(frozen=True)
class _Control:
    method: EventMethod
    tasks: tuple[Task, ...] = ("events",)

    @property
    def parameters(self) -> int:
        return self.method.parameters

    @property
    def trained_maps(self) -> Collection[str]:
        return getattr(self.method, "trained_maps", ())

    @property
    def trained_fingerprints(self) -> Collection[str]:
        return getattr(self.method, "trained_fingerprints", ())

    def for_clip(self, shard: Shard) -> Self:
        return replace(self, method=for_clip(self.method, shard))


class ShuffledCorners(_Control):
    """Every corner is given in another's place."""

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        shuffled = corners.reshape(4, *corners.shape[2:])[_derangement(4, seed)]
        return self.method.generate(shuffled.reshape(corners.shape), coordinates, window, seed)


class ShuffledCoordinates(_Control):
    """Every new view is asked for at another's coordinates."""

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        novel = np.flatnonzero(~np.isin(coordinates, (0, 1)).all(axis=1))
        shuffled = coordinates.copy()
        shuffled[novel] = coordinates[novel[_derangement(len(novel), seed)]]
        return self.method.generate(corners, shuffled, window, seed)


CONTROLS = {"shuffled corners": ShuffledCorners, "shuffled coordinates": ShuffledCoordinates}


def _derangement(count: int, seed: int) -> np.ndarray:
    """A random order in which nothing keeps its place."""
    cycle = stream(seed, "control").permutation(count)
    return np.roll(cycle, 1)[np.argsort(cycle)]
