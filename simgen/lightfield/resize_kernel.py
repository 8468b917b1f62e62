"""The compiled inner loop of ``imresize``. It has its own module so that numba loads only when it is needed."""

import numpy as np

from simgen.compute.jit import kernel, subkernel

TAPS_AT_ONCE = 4
"""The number of taps (the input pixels of one output pixel) must be a multiple of this, as the loop is unrolled."""
_BLOCK = 64
_SHORT_ROW = 16
"""A last axis shorter than this wastes SIMD lanes, so ``_BLOCK`` lines are then transposed and resized together."""


@kernel
def apply_taps(source: np.ndarray, indices: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """``out[a, i, b] = sum over t of weights[i, t] * source[a, indices[i, t], b]``, summed in the order of t."""
    outer, side, inner = source.shape
    if inner >= _SHORT_ROW:
        for a in range(outer):
            _mix_rows(source[a], indices, weights, out[a])
        return
    block, mixed = np.zeros((side, _BLOCK), source.dtype), np.empty((len(weights), _BLOCK), source.dtype)
    for start in range(0, outer, _BLOCK):
        part, result = source[start : start + _BLOCK], out[start : start + _BLOCK]
        for b in range(inner):
            for a in range(len(part)):
                for i in range(side):
                    block[i, a] = part[a, i, b]
            _mix_rows(block, indices, weights, mixed)
            for a in range(len(part)):
                for i in range(len(weights)):
                    result[a, i, b] = mixed[i, a]


@subkernel
def _mix_rows(rows: np.ndarray, indices: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(weights)):
        for b in range(out.shape[1]):
            out[i, b] = 0
        for t in range(0, weights.shape[1], TAPS_AT_ONCE):
            w0, w1, w2, w3 = weights[i, t], weights[i, t + 1], weights[i, t + 2], weights[i, t + 3]
            r0, r1, r2, r3 = indices[i, t], indices[i, t + 1], indices[i, t + 2], indices[i, t + 3]
            for b in range(out.shape[1]):
                out[i, b] = out[i, b] + w0 * rows[r0, b] + w1 * rows[r1, b] + w2 * rows[r2, b] + w3 * rows[r3, b]
