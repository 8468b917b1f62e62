"""Turn brightness into a pixel's level, by ESIM's logarithm or v2e's lin-log curve.

The logarithm is written out because the C library has none for SIMD vectors.
"""

import math

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, bits_as_float, bits_as_int, extract, floats, mask_bits, to_float, to_int, where

WHITE_GREY = 255.0
KNEE_GREY = 20.0
"""v2e's response is linear below this grey level."""
LIN_LOG = np.float32(0)
"""In place of a ``log_eps``, this asks for v2e's response."""

_MANTISSA_BITS = 23
_INFINITY_EXPONENT = 0xFF
"""The ``exponent_bits`` of infinity. Those of NaN and of negative numbers are no smaller."""
_EXPONENT_MASK = -1 << _MANTISSA_BITS
_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LN_2_PER_BIT = math.log(2) / 2**_MANTISSA_BITS
_ATANH_FIT = tuple(map(np.float32, (2, 0.6665343, 0.4128758)))
"""The minimax odd polynomial for ln((1 + r) / (1 - r)), where that ratio lies within a factor of sqrt(2) of 1."""
_EXP2_FIT = tuple(map(np.float32, (0.4521374, 0.4777647, -0.0079998, 0.0780228)))
"""The minimax cubic for 2**(m - 1), with m from 1 to 2."""
_ONE_BITS = int(np.float32(1).view(np.int32))
_MOST_BITS = np.float32((_INFINITY_EXPONENT << _MANTISSA_BITS) - 128)  # The largest float32 below infinity's bits.
_LN_KNEE = np.float32(math.log(KNEE_GREY))
_BRIGHTNESS_AT_BLACK = KNEE_GREY / (WHITE_GREY + KNEE_GREY)
_KNEE = np.float32(KNEE_GREY / WHITE_GREY)
_LN_WHITE = np.float32(math.log(WHITE_GREY))
_SLOPE_BELOW_KNEE = np.float32(WHITE_GREY * math.log(KNEE_GREY) / KNEE_GREY)


@subkernel
def _ln(values: Simd) -> Simd:
    # Split each value into 2**n and a mantissa from sqrt(1/2) to sqrt(2). n stays in the exponent's bits.
    bits = bits_as_int(values)
    exponent = (bits - _SQRT_HALF_BITS) & _EXPONENT_MASK
    mantissa = bits_as_float(bits - exponent)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    c1, c3, c5 = _ATANH_FIT
    return to_float(exponent) * _LN_2_PER_BIT + ratio * (c1 + square * (c3 + square * c5))


@subkernel
def ln(value: np.float32) -> np.float32:
    """ln of a positive, normal float32, to within 2e-7 or its last bit."""
    return np.float32(extract(_ln(floats(value)), 0))


@subkernel
def lin_log(pixels: Simd) -> Simd:
    """v2e's response to the grey value g = 255 I: ln g above the knee, and a straight line to 0 below it."""
    return where(pixels > _KNEE, _ln(pixels) + _LN_WHITE, pixels * _SLOPE_BELOW_KNEE)


@subkernel
def brightness_factor(pixels: Simd) -> Simd:
    """Return v2e's measure of brightness, which sets a pixel's cutoff and shot noise: 20/275 at black, 1 at white."""
    return _BRIGHTNESS_AT_BLACK + (1 - _BRIGHTNESS_AT_BLACK) * min(pixels, 1)


@subkernel
def response(pixels: Simd, log_eps: np.float32) -> Simd:
    """ESIM's response, ln(I + ``log_eps``), or for ``LIN_LOG`` v2e's."""
    return lin_log(pixels) if log_eps == LIN_LOG else _ln(pixels + log_eps)


@subkernel
def _rough_exp(values: Simd) -> Simd:
    # The whole part of the power of 2 lands in a float's exponent, and the rest in its mantissa.
    bits = to_int(min(values * (1 / _LN_2_PER_BIT) + _ONE_BITS, _MOST_BITS))
    mantissa = bits_as_float(bits & ~_EXPONENT_MASK | _ONE_BITS)
    c0, c1, c2, c3 = _EXP2_FIT
    return bits_as_float(bits & _EXPONENT_MASK) * (c0 + mantissa * (c1 + mantissa * (c2 + mantissa * c3)))


@subkernel
def rough_brightness(levels: Simd, log_eps: np.float32) -> Simd:
    """The inverse of ``response``, for levels above -80. The result's level is within 1e-4 of the given one."""
    if log_eps == LIN_LOG:
        return where(levels > _LN_KNEE, _rough_exp(levels - _LN_WHITE), levels * (1 / _SLOPE_BELOW_KNEE))
    return _rough_exp(levels) - log_eps


@subkernel
def level_of(value: np.float32, log_eps: np.float32) -> np.float32:
    """``response`` of one pixel. It goes through a vector, so that it rounds exactly as in a vector."""
    return np.float32(extract(response(floats(value), log_eps), 0))


@subkernel
def exponent_bits(pixels: Simd) -> Simd:
    """Each float's sign and exponent, as an integer. Their maximum over a frame is all that ``surely_valid`` needs."""
    return bits_as_int(pixels) >> _MANTISSA_BITS


@subkernel
def surely_valid(largest_exponents: Simd) -> bool:
    """Whether the pixels with these ``exponent_bits`` are finite and at least 0. It is also False for -0.0."""
    return not mask_bits(largest_exponents >= _INFINITY_EXPONENT)
