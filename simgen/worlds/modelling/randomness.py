"""Fractal noise that tiles."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

Choice = TypeVar("Choice")


def pick(rng: np.random.Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def smooth_noise(rng: np.random.Generator, length_m: float, count: int = 7) -> Callable[[np.ndarray], np.ndarray]:
    """A smooth random function of points (..., 2), with deviation 1 and wavelengths around ``length_m``."""
    angles = (np.arange(count) + rng.random(count)) * np.pi / count
    numbers = np.stack([np.cos(angles), np.sin(angles)]) * 2 * np.pi / (length_m * rng.uniform(0.7, 1.5, count))
    phases = rng.uniform(0, 2 * np.pi, count)
    return lambda points_m: np.sin(points_m @ numbers + phases).sum(axis=-1) * np.sqrt(2 / count)
