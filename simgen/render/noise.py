"""Make fractal noise that tiles, for weathering, clouds and the worlds' textures."""

import numpy as np
from scipy import fft


def fractal_noise(
    rng: np.random.Generator, shape: tuple[int, int], largest_px: float, smallest_px: float = 2.0
) -> np.ndarray:
    """float32 noise of ``shape`` with mean 0, deviation 1 and equal contrast at every wavelength in the range."""
    frequency = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])).astype(np.float32)
    # An amplitude of 1 / frequency gives every octave the same contrast in two dimensions. It rolls off at both ends.
    gain = frequency / (frequency**2 + largest_px**-2) * np.exp(-((frequency * smallest_px) ** 2))
    noise = fft.irfft2(fft.rfft2(rng.standard_normal(shape, np.float32)) * gain, shape)
    return noise / noise.std()
