"""Brightness to log level, for whole frames.

The logarithm is written out because a call to the C library would stop the loops from using vector instructions,
and its last bit differs between platforms.
"""

import math

import numpy as np

from simgen.jit import kernel, subkernel

WHITE_GREY = 255.0
KNEE_GREY = 20.0
"""v2e's response is linear below this grey level."""

_MANTISSA_BITS = 23
_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LN_2_HIGH = np.float32(0.693359375)  # Short enough for its product with any exponent to be exact.
_LN_2_LOW = np.float32(math.log(2) - float(_LN_2_HIGH))
_ATANH_SERIES = tuple(np.float32(2 / n) for n in (1, 3, 5, 7))
_ONE = np.float32(1)
_KNEE = np.float32(KNEE_GREY / WHITE_GREY)
_LN_WHITE = np.float32(math.log(WHITE_GREY))
_SLOPE_BELOW_KNEE = np.float32(WHITE_GREY * math.log(KNEE_GREY) / KNEE_GREY)


@subkernel
def ln(value: np.float32) -> np.float32:
    """ln of a positive, normal float32, to within 2e-7 or its last bit."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS)
    mantissa = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
    ratio = (mantissa - _ONE) / (mantissa + _ONE)
    square = ratio * ratio
    c1, c3, c5, c7 = _ATANH_SERIES
    rest = ratio * ((c1 + c3 * square) + (c5 + c7 * square) * (square * square))
    return np.float32(exponent) * _LN_2_HIGH + (rest + np.float32(exponent) * _LN_2_LOW)


@kernel
def _fill_log(pixels: np.ndarray, log_eps: np.float32, levels: np.ndarray) -> None:
    for i in range(len(pixels)):
        levels[i] = ln(pixels[i] + log_eps)


@kernel
def _fill_lin_log(pixels: np.ndarray, levels: np.ndarray) -> None:
    for i in range(len(pixels)):
        levels[i] = ln(pixels[i]) + _LN_WHITE if pixels[i] > _KNEE else pixels[i] * _SLOPE_BELOW_KNEE


def log_levels(pixels: np.ndarray, log_eps: float) -> np.ndarray:
    """ESIM's ln(I + log_eps), as float32 (N,)."""
    levels = np.empty_like(pixels)
    _fill_log(pixels, np.float32(log_eps), levels)
    return levels


def lin_log_levels(pixels: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """v2e's lin-log response, as float32 (N,)."""
    levels = np.empty_like(pixels) if out is None else out
    _fill_lin_log(pixels, levels)
    return levels
