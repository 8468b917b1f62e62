"""Allocate arrays for SIMD kernels, and move vectors to and from them.

Arrays must be contiguous, and an index counts through all of an array's axes, as in ``array.flat``. Indices are not
checked, so an array that is read in whole vectors must be ``padded``.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from simgen.compute.simd import I32, I64, LLVM_TYPES, WIDE, WIDTH, SimdType, shuffle

_CACHE_LINE_BYTES = 64


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that begin at a cache line, so that no vector of them straddles two lines."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    spare = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    return spare[-spare.ctypes.data % _CACHE_LINE_BYTES :][:size].view(dtype).reshape(shape)


def on_stack(dtype: np.dtype) -> Any:
    """Make a function, for kernels, that returns an unfilled record on the stack, which lasts until its caller returns.

    LLVM knows that a store to it changes no array, and so can move what a loop computes from arrays out of the loop.
    """

    @intrinsic
    def function(typing: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            with builder.goto_entry_block():  # numba's own helper would also fill it with zeros.
                address = builder.alloca(ir.ArrayType(ir.IntType(8), dtype.itemsize))
            address.align = _CACHE_LINE_BYTES
            return address

        return from_dtype(dtype)(), emit

    return function


def padded(values: np.ndarray, fill: float = 0) -> np.ndarray:
    """Extend the last axis to a multiple of ``WIDTH``. An array that needs no padding is not copied."""
    missing = -values.shape[-1] % WIDTH
    if not missing:
        return values
    return np.concatenate([values, np.full((*values.shape[:-1], missing), fill, values.dtype)], axis=-1)


def _address(context: Any, builder: Any, signature: Any, args: Any, index: Any) -> Any:
    """Emit a pointer to an element of the array that is an intrinsic's first argument."""
    array = signature.args[0]
    assert array.layout == "C"
    return builder.gep(context.make_array(array)(context, builder, args[0]).data, [index])


def _load_as(builder: Any, address: Any, kind: Any) -> Any:
    # Without an alignment, LLVM would assume the whole vector's, and x86 faults where that is wrong.
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=4)


def _offsets(builder: Any, indices: Any) -> list[Any]:
    return [builder.zext(builder.extract_element(indices, I32(n)), I64) for n in range(indices.type.count)]


def _gather(builder: Any, start: Any, offsets: list[Any], element: Any) -> Any:
    values = ir.Constant(ir.VectorType(element, len(offsets)), ir.Undefined)
    for n, offset in enumerate(offsets):
        values = builder.insert_element(values, _load_as(builder, builder.gep(start, [offset]), element), I32(n))
    return values


def _loader(width: int) -> Any:
    """Make the intrinsic that loads a vector of ``width`` elements."""

    @intrinsic
    def function(typing: Any, array: Any, index: Any) -> Any:
        element = LLVM_TYPES[array.dtype]

        def contiguous(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, signature, args, args[1])
            return _load_as(builder, address, ir.VectorType(element, width))

        def gathered(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            start = _address(context, builder, signature, args, I64(0))
            return _gather(builder, start, _offsets(builder, args[1]), element)

        if isinstance(index, SimdType):
            return SimdType(array.dtype, index.width)(array, index), gathered
        return SimdType(array.dtype, width)(array, types.intp), contiguous

    return function


load, load_wide = _loader(WIDTH), _loader(WIDE)
"""``load(array, index)`` reads consecutive elements from ``index`` on. Given a vector of indices, it gathers them."""


class _VolatileStore(ir.StoreInstr):
    """LLVM turns a plain store of a blend into a masked store, which is many times slower on AMD."""

    def descr(self, buf: list[str]) -> None:
        value, address = self.operands
        buf.append(f"store volatile {value.type} {value.get_reference()}, ptr {address.get_reference()}, align 4\n")


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector to consecutive elements, from ``index`` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args, args[1]), args[2].type.as_pointer())
        builder.store(args[2], address).__class__ = _VolatileStore  # llvmlite has no option for it.
        return context.get_dummy_value()

    return types.void(array, types.intp, SimdType(array.dtype, vector.width)), emit


@intrinsic
def gather_2x2(typing: Any, array: Any, index: Any, pitch: Any) -> Any:
    """The four int32 texels of a bilinear look-up: vectors from ``index`` plus 0, 1, ``pitch`` and ``pitch + 1``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        offsets, corners = _offsets(builder, args[1]), []
        for shift in (I64(0), args[2]):
            row = _address(context, builder, signature, args, shift)
            parts = [_gather_pairs(builder, row, offsets[at : at + WIDTH]) for at in range(0, index.width, WIDTH)]
            # A wide vector is gathered in two halves.
            corners += [shuffle(builder, a, b, range(index.width)) for a, b in zip(parts[0], parts[-1], strict=True)]
        return context.make_tuple(builder, signature.return_type, corners)

    return types.UniTuple(index, 4)(array, index, types.int64), emit


def _gather_pairs(builder: Any, row: Any, offsets: list[Any]) -> list[Any]:
    """Emit two vectors: the int32 at each of eight ``offsets``, and the one after it. Each pair is one 64-bit load."""
    # This order lets x86 separate the pairs without moving values between the halves of a register.
    pairs = [_gather(builder, row, [offsets[n] for n in members], I64) for members in ((0, 1, 4, 5), (2, 3, 6, 7))]
    low, high = (builder.bitcast(half, ir.VectorType(I32, WIDTH)) for half in pairs)
    return [shuffle(builder, low, high, [at + step for at in (0, 2, 8, 10, 4, 6, 12, 14)]) for step in (0, 1)]


@intrinsic
def store_records(typing: Any, records: Any, first: Any, fields: Any) -> Any:
    """Fill eight consecutive records, given a float32 vector for each of their 8 or 16 fields."""
    assert records.dtype.size == 4 * len(fields) and len(fields) % WIDTH == 0

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        columns, parts = cgutils.unpack_tuple(builder, args[2]), len(fields) // WIDTH
        start = builder.bitcast(_address(context, builder, signature, args, args[1]), columns[0].type.as_pointer())
        for part in range(parts):
            for n, values in enumerate(_transposed(builder, columns[part * WIDTH :][:WIDTH])):
                builder.store(values, builder.gep(start, [I64(n * parts + part)]), align=4)
        return context.get_dummy_value()

    return types.void(records, types.intp, fields), emit


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose eight vectors of eight. Each stage swaps one bit of the row's number with that of the column's."""
    for bit in (1, 2, 4):
        low = [column - bit + WIDTH if column & bit else column for column in range(WIDTH)]
        rows = [shuffle(builder, rows[n & ~bit], rows[n | bit], [at + (n & bit) for at in low]) for n in range(WIDTH)]
    return rows


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache, and do not wait for it. An index out of bounds is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args, args[1]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
        for_reading, into_all_levels, as_data = I32(0), I32(3), I32(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, into_all_levels, as_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit
