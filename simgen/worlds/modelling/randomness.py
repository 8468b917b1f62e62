"""Fractal noise that tiles."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy import fft

Choice = TypeVar("Choice")


def fractal_noise(
    rng: np.random.Generator, shape: tuple[int, int], largest_px: float, smallest_px: float = 2.0
) -> np.ndarray:
    """float32 noise of ``shape`` with mean 0, deviation 1 and equal contrast at every wavelength in the range."""
    frequency = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])).astype(np.float32)
    gain = frequency / (frequency**2 + largest_px**-2) * np.exp(-((frequency * smallest_px) ** 2))
    noise = fft.irfft2(fft.rfft2(rng.standard_normal(shape, np.float32)) * gain, shape)
    return noise / noise.std()


def pick(rng: np.random.Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def smooth_noise(rng: np.random.Generator, length_m: float, count: int = 7) -> Callable[[np.ndarray], np.ndarray]:
    """A smooth random function of points (..., 2), with deviation 1 and wavelengths around ``length_m``."""
    angles = (np.arange(count) + rng.random(count)) * np.pi / count
    numbers = np.stack([np.cos(angles), np.sin(angles)]) * 2 * np.pi / (length_m * rng.uniform(0.7, 1.5, count))
    phases = rng.uniform(0, 2 * np.pi, count)
    return lambda points_m: np.sin(points_m @ numbers + phases).sum(axis=-1) * np.sqrt(2 / count)
