"""Draw random choices and smooth random fields from a generator."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

Choice = TypeVar("Choice")
_WAVES = 7


def pick(rng: np.random.Generator, choices: Sequence[Choice]) -> Choice:
    """Return one of the choices, unchanged. ``rng.choice`` would turn tuples into arrays."""
    return choices[int(rng.integers(len(choices)))]


def smooth_noise(rng: np.random.Generator, length_m: float) -> Callable[[np.ndarray], np.ndarray]:
    """Return a smooth random function from points (..., 2) to values (...) with a standard deviation of 1.

    It is a sum of a few plane waves in evenly spread directions, with wavelengths around ``length_m``.
    """
    angles = (np.arange(_WAVES) + rng.random(_WAVES)) * np.pi / _WAVES
    numbers = np.stack([np.cos(angles), np.sin(angles)]) * 2 * np.pi / (length_m * rng.uniform(0.7, 1.5, _WAVES))
    phases = rng.uniform(0, 2 * np.pi, _WAVES)
    return lambda points_m: np.sin(points_m @ numbers + phases).sum(axis=-1) * np.sqrt(2 / _WAVES)
