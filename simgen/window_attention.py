"""Compiled loops for attention within a window of pixels, and for its gradients, with which EPIT trains on a CPU.

Arrays are contiguous float32 (N, pixels, views, D, heads). Each token attends to every view, at the pixels within
``reach_px`` of its own. A SIMD vector holds all the heads, so no score is computed only to be masked, as it is in a
matrix product. So there must be 8 heads, and D must be a multiple of 4. The kernels release the GIL.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import aligned_zeros, load, store
from simgen.compute.simd import WIDTH, Simd, bits_as_float, floats, floor, to_int

_DEPTHS_AT_ONCE = 4
_LOWEST_EXPONENT = -60.0
"""Lower ones are raised to this, which adds nothing to a float32 sum but keeps products clear of slow subnormals."""
_LN_2 = math.log(2)
_EXPONENT_BIAS, _MANTISSA_BITS = 127, 23

Tokens = tuple[int, int]
"""Where a run of tokens starts in a flattened array, and how many it has."""


def attend(queries: np.ndarray, keys: np.ndarray, values: np.ndarray, out: np.ndarray, reach_px: int) -> None:
    """Add each query's weighted mean of the values to ``out``."""
    arguments: list[Any] = [*_flattened(queries, keys, values, out), _scores(queries), queries.shape, reach_px]
    _attend(*arguments)


def add_gradients(*arrays: np.ndarray, reach_px: int) -> None:
    """Take queries, keys, values and the gradient of their result. Add their own gradients to the last three arrays."""
    arguments: list[Any] = [*_flattened(*arrays), _scores(arrays[0]), _scores(arrays[0]), arrays[0].shape, reach_px]
    _add_gradients(*arguments)


def _flattened(*arrays: np.ndarray) -> list[np.ndarray]:
    """The kernels check no index, so this checks the arrays."""
    *_, depth, heads = shape = arrays[0].shape
    fit = all(one.shape == shape and one.dtype == np.float32 and one.flags.c_contiguous for one in arrays)
    if not fit or depth % _DEPTHS_AT_ONCE or heads != WIDTH:
        raise ValueError(f"needs contiguous float32 arrays of one shape (N, pixels, views, 4 n, 8), not {shape}")
    return [one.reshape(-1) for one in arrays]


def _scores(queries: np.ndarray) -> np.ndarray:
    """Return room for one pixel's scores, (views, keys, 8 heads), flattened."""
    _, pixels, views, _, _ = queries.shape
    return aligned_zeros(views * pixels * views * WIDTH, np.float32)


@kernel
def _attend(
    queries: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    weights: np.ndarray,
    shape: tuple,
    reach_px: int,
) -> None:
    lines, pixels, _, _, _ = shape
    for line in range(lines):
        for pixel in range(pixels):
            own, near = _window(shape, line, pixel, 0), _window(shape, line, pixel, reach_px)
            _dot_products(queries, own, keys, near, weights, shape)
            _softmax(weights, own[1], near[1], shape[3])
            _add_weighted(weights, (near[1], 1), values, near, out, own, shape)


@kernel
def _add_gradients(
    queries: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    of_result: np.ndarray,
    of_queries: np.ndarray,
    of_keys: np.ndarray,
    of_values: np.ndarray,
    weights: np.ndarray,
    of_scores: np.ndarray,
    shape: tuple,
    reach_px: int,
) -> None:
    lines, pixels, _, depth, _ = shape
    for line in range(lines):
        for pixel in range(pixels):
            own, near = _window(shape, line, pixel, 0), _window(shape, line, pixel, reach_px)
            _dot_products(queries, own, keys, near, weights, shape)
            _softmax(weights, own[1], near[1], depth)
            _dot_products(of_result, own, values, near, of_scores, shape)
            _through_softmax(of_scores, weights, own[1], near[1], depth)
            _add_weighted(weights, (1, near[1]), of_result, own, of_values, near, shape)
            _add_weighted(of_scores, (near[1], 1), keys, near, of_queries, own, shape)
            _add_weighted(of_scores, (1, near[1]), queries, own, of_keys, near, shape)


@intrinsic
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` for float32 vectors, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32"), args)

    return a(a, b, c), emit


@subkernel
def _window(shape: tuple, line: int, pixel: int, reach_px: int) -> Tokens:
    _, pixels, views, depth, _ = shape
    low, high = max(pixel - reach_px, 0), min(pixel + reach_px + 1, pixels)
    return (line * pixels + low) * views * depth * WIDTH, (high - low) * views


@subkernel
def _dot_products(
    ours: np.ndarray, own: Tokens, theirs: np.ndarray, near: Tokens, out: np.ndarray, shape: tuple
) -> None:
    """Set ``out`` (own, near, 8) to the dot product of each pair of tokens."""
    depth = shape[3]
    for pair in range(own[1] * near[1]):
        store(out, pair * WIDTH, floats(0))
    for d in range(0, depth, _DEPTHS_AT_ONCE):
        for i in range(own[1]):
            a0, a1, a2, a3 = _load_depths(ours, own[0] + (i * depth + d) * WIDTH)
            for j in range(near[1]):
                b0, b1, b2, b3 = _load_depths(theirs, near[0] + (j * depth + d) * WIDTH)
                place = (i * near[1] + j) * WIDTH
                store(out, place, _fma(a3, b3, _fma(a2, b2, _fma(a1, b1, _fma(a0, b0, load(out, place))))))


@subkernel
def _add_weighted(
    weights: np.ndarray,
    strides: tuple[int, int],
    source: np.ndarray,
    read: Tokens,
    out: np.ndarray,
    written: Tokens,
    shape: tuple,
) -> None:
    """Add a weighted sum of the tokens ``read`` to each one ``written``. ``strides`` are the weights', in vectors."""
    depth = shape[3]
    for d in range(0, depth, _DEPTHS_AT_ONCE):
        for i in range(written[1]):
            place = written[0] + (i * depth + d) * WIDTH
            s0, s1, s2, s3 = _load_depths(out, place)
            for j in range(read[1]):
                weight = load(weights, (i * strides[0] + j * strides[1]) * WIDTH)
                b0, b1, b2, b3 = _load_depths(source, read[0] + (j * depth + d) * WIDTH)
                s0, s1, s2, s3 = _fma(weight, b0, s0), _fma(weight, b1, s1), _fma(weight, b2, s2), _fma(weight, b3, s3)
            store(out, place, s0)
            store(out, place + WIDTH, s1)
            store(out, place + 2 * WIDTH, s2)
            store(out, place + 3 * WIDTH, s3)


@subkernel
def _load_depths(array: np.ndarray, first: int) -> tuple[Simd, Simd, Simd, Simd]:
    return (
        load(array, first),
        load(array, first + WIDTH),
        load(array, first + 2 * WIDTH),
        load(array, first + 3 * WIDTH),
    )


@subkernel
def _softmax(scores: np.ndarray, queries: int, keys: int, depth: int) -> None:
    """Scale the dot products as attention does, and turn each query's into weights."""
    scale = floats(1 / math.sqrt(depth))
    for first in range(0, queries * keys * WIDTH, keys * WIDTH):
        end, highest, total = first + keys * WIDTH, load(scores, first), floats(0)
        for place in range(first, end, WIDTH):
            highest = max(highest, load(scores, place))
        for place in range(first, end, WIDTH):
            power = _exp((load(scores, place) - highest) * scale)
            store(scores, place, power)
            total += power
        share = floats(1) / total
        for place in range(first, end, WIDTH):
            store(scores, place, load(scores, place) * share)


@subkernel
def _through_softmax(gradient: np.ndarray, weights: np.ndarray, queries: int, keys: int, depth: int) -> None:
    """Turn the weights' gradient into that of the dot products."""
    scale = floats(1 / math.sqrt(depth))
    for first in range(0, queries * keys * WIDTH, keys * WIDTH):
        end, mean = first + keys * WIDTH, floats(0)
        for place in range(first, end, WIDTH):
            mean += load(gradient, place) * load(weights, place)
        for place in range(first, end, WIDTH):
            store(gradient, place, (load(gradient, place) - mean) * load(weights, place) * scale)


@subkernel
def _exp(x: Simd) -> Simd:
    """e**x for x <= 0, as a power of two times a Taylor series, to the precision of float32."""
    x = max(floats(_LOWEST_EXPONENT), x)
    twos = floor(x * (1 / _LN_2) + 0.5)
    r = x - twos * _LN_2
    series = floats(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = _fma(series, r, floats(coefficient))
    return series * bits_as_float((to_int(twos) + _EXPONENT_BIAS) << _MANTISSA_BITS)
