"""Compute ``simgen.luminance`` of a video's frames, several times as fast where they have 8 bits."""

import numpy as np

from simgen.compute.jit import kernel
from simgen.luminance import DISPLAY_WEIGHTS, LINEAR_WEIGHTS, Domain, luminance

_LINEAR_LEVELS = luminance(np.arange(256, dtype=np.uint8).repeat(3).reshape(256, 3), "linear")


def is_grey(image: np.ndarray) -> bool:
    """Whether all channels of an image (H, W, 1 or 3) are equal."""
    return bool((image == image[..., :1]).all())


def linear_to_srgb(light: np.ndarray) -> np.ndarray:
    """Apply the sRGB transfer function of IEC 61966-2-1. White is 1 on both sides."""
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** np.float32(1 / 2.4) - 0.055)


def brightness(image: np.ndarray, domain: Domain, is_linear: bool = False) -> np.ndarray:
    """Return float32 (H, W) for a grey (H, W, 1) or RGB (H, W, 3) image that is uint8, or float with white at 1.

    The image is coded as sRGB, unless it ``is_linear``.
    """
    if is_linear:
        stored = brightness(image, "display")
        return stored if domain == "linear" else linear_to_srgb(stored)
    if image.shape[2] == 1 and domain == "display":
        return np.divide(image[..., 0], 255 if image.dtype == np.uint8 else 1, dtype=np.float32)
    rgb = image.repeat(3, axis=2) if image.shape[2] == 1 else image
    if image.dtype != np.uint8:
        return luminance(rgb, domain)
    if domain == "linear":
        import cv2

        return cv2.LUT(rgb, _LINEAR_LEVELS) @ np.array(LINEAR_WEIGHTS, np.float32)
    return _mix(rgb.ravel(), *(np.float32(weight / 255) for weight in DISPLAY_WEIGHTS)).reshape(image.shape[:2])


@kernel
def _mix(rgb: np.ndarray, red: np.float32, green: np.float32, blue: np.float32) -> np.ndarray:
    grey = np.empty(len(rgb) // 3, np.float32)
    for n in range(len(grey)):
        first = np.uint64(3 * n)  # Unsigned, or numba's test for negative indexes would stop vectorising.
        r, g, b = rgb[first], rgb[first + np.uint64(1)], rgb[first + np.uint64(2)]
        grey[n] = red * np.float32(r) + green * np.float32(g) + blue * np.float32(b)
    return grey
