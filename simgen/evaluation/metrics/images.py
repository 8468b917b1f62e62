"""PSNR and SSIM of images in 0..1."""

from collections.abc import Sequence

import cv2
import numpy as np

from simgen.errors import InputError

MAX_PSNR_DB = 100.0
"""The PSNR of identical images. Infinity would make every mean infinite, and is not valid JSON."""
SSIM_WINDOW_PX = 11
BASICLFSR_RANGE = 2.0
"""The data range behind the papers' SSIM: old scikit-image took floats to span -1..1."""

_KERNEL = cv2.getGaussianKernel(SSIM_WINDOW_PX, 1.5, cv2.CV_64F)
_BORDER_PX = SSIM_WINDOW_PX // 2
_SAMPLE_VARIANCE = SSIM_WINDOW_PX**2 / (SSIM_WINDOW_PX**2 - 1)
"""Bessel's correction, which scikit-image applies by default (``use_sample_covariance``)."""
_K1, _K2 = 0.01, 0.03
"""The stabilising constants of Wang et al. (2004), as fractions of the data range."""


def decibels(mean_square: np.ndarray | float) -> np.ndarray:
    """Return the PSNR of a mean squared error, for a peak of 1."""
    return -10 * np.log10(np.maximum(mean_square, 10 ** (-MAX_PSNR_DB / 10)))


def psnr(result: np.ndarray, truth: np.ndarray, image_axes: int = 2) -> np.ndarray:
    """Return the PSNR in dB, float64 (...), of each image of (..., H, W), or of (..., C, H, W) for ``image_axes=3``."""
    pairs, shape = _paired(result, truth, image_axes)
    return decibels(np.reshape([np.mean(np.square(np.subtract(a, b, dtype=np.float64))) for a, b in pairs], shape))


def ssim(result: np.ndarray, truth: np.ndarray, data_range: float = 1.0) -> np.ndarray:
    """Return the SSIM, float64 (...), of each image of (..., H, W), as scikit-image's with ``gaussian_weights``."""
    return ssim_at_ranges(result, truth, [data_range])[0]


def ssim_at_ranges(result: np.ndarray, truth: np.ndarray, data_ranges: Sequence[float]) -> np.ndarray:
    """Return ``ssim`` for several data ranges, float64 (ranges, ...), at the cost of one."""
    pairs, shape = _paired(result, truth, 2)
    if min(truth.shape[-2:]) < SSIM_WINDOW_PX:
        height, width = truth.shape[-2:]
        raise InputError(f"SSIM needs images of at least {SSIM_WINDOW_PX} pixels a side, not {width}x{height}")
    values = [_ssim(a.astype(np.float64), b.astype(np.float64), data_ranges) for a, b in pairs]
    return np.transpose(values).reshape(len(data_ranges), *shape)


def _paired(result: np.ndarray, truth: np.ndarray, image_axes: int) -> tuple[list, tuple[int, ...]]:
    if result.shape != truth.shape:
        raise InputError(f"a result of shape {result.shape} cannot be scored against a truth of shape {truth.shape}")
    shape = truth.shape[:-image_axes]
    return [(result[index], truth[index]) for index in np.ndindex(shape)], shape


def _ssim(a: np.ndarray, b: np.ndarray, data_ranges: Sequence[float]) -> list[float]:
    # scikit-image's result, but with OpenCV's filters, and with the two variances summed before they are filtered.
    mean_a, mean_b = _local_mean(a), _local_mean(b)
    product, squares = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    covariance = _SAMPLE_VARIANCE * (2 * _local_mean(a * b) - product)
    variances = _SAMPLE_VARIANCE * (_local_mean(a * a + b * b) - squares)
    constants = [((_K1 * span) ** 2, (_K2 * span) ** 2) for span in data_ranges]
    return [np.mean((product + c1) * (covariance + c2) / ((squares + c1) * (variances + c2))) for c1, c2 in constants]


def _local_mean(image: np.ndarray) -> np.ndarray:
    return cv2.sepFilter2D(image, -1, _KERNEL, _KERNEL)[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX]
