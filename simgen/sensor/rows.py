"""Eight pixels at a time from tables that have a row for each quantity. Indices are not checked.

``at`` is the first of eight neighbouring columns, or lanes that name any eight.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from simgen.compute.jit import subkernel
from simgen.compute.simd import FLOAT_LANES, WIDTH, Lanes, store

LOOK_AHEAD = 24
"""How many listed pixels ahead to prefetch."""

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_READ, _KEEP_CLOSE, _DATA = _I32(0), _I32(3), _I32(1)


def padded(values: np.ndarray, fill: float = 0) -> np.ndarray:
    """``values`` with a whole number of lanes along the last axis; a copy only if need be."""
    missing = -values.shape[-1] % WIDTH
    if not missing:
        return values
    return np.concatenate([values, np.full((*values.shape[:-1], missing), fill, values.dtype)], axis=-1)


def _fetch(builder: Any, start: Any, element: Any, at: Any) -> Any:
    vector = ir.VectorType(element, WIDTH)
    if not isinstance(at.type, ir.VectorType):
        return builder.load(builder.bitcast(builder.gep(start, [at]), vector.as_pointer()), align=4)
    values = ir.Constant(vector, ir.Undefined)
    for lane in map(_I32, range(WIDTH)):
        column = builder.zext(builder.extract_element(at, lane), _I64)
        values = builder.insert_element(values, builder.load(builder.gep(start, [column])), lane)
    return values


@intrinsic
def read(typing: Any, table: Any, row: Any, at: Any) -> Any:
    """Eight values from a row of a contiguous float32 table."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(table)(context, builder, args[0])
        start = builder.gep(array.data, [builder.mul(args[1], builder.extract_value(array.shape, 1))])
        return _fetch(builder, start, ir.FloatType(), args[2])

    return FLOAT_LANES(table, types.intp, at), emit


@subkernel
def write(table: np.ndarray, row: int, first: int, values: Lanes) -> None:
    store(table, row * table.shape[1] + first, values)


@intrinsic
def read_less(typing: Any, doubles: Any, at: Any, offsets: Any, rates: Any, times: Any) -> Any:
    """``doubles[at] - offsets - rates * times``, worked out in float64. ``times`` is one number for all lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _fetch(builder, context.make_array(doubles)(context, builder, args[0]).data, ir.DoubleType(), args[1])
        first = builder.insert_element(ir.Constant(values.type, ir.Undefined), args[4], _I32(0))
        spread = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_I32, WIDTH), [0] * WIDTH))
        product = builder.fmul(builder.fpext(args[3], values.type), spread, flags=["contract"])
        values = builder.fsub(values, product, flags=["contract"])
        return builder.fptrunc(builder.fsub(values, builder.fpext(args[2], values.type)), args[2].type)

    return offsets(doubles, at, offsets, rates, types.float64), emit


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Eight by eight. Each stage swaps one bit of the row's number with one of the lane's."""
    for bit in (1, 2, 4):
        low = [lane - bit + WIDTH if lane & bit else lane for lane in range(WIDTH)]
        masks = [ir.Constant(ir.VectorType(_I32, WIDTH), [lane + shift for lane in low]) for shift in (0, bit)]
        rows = [builder.shuffle_vector(rows[n & ~bit], rows[n | bit], masks[bool(n & bit)]) for n in range(WIDTH)]
    return rows


@intrinsic
def write_records(typing: Any, records: Any, first: Any, fields: Any) -> Any:
    """Fill eight neighbouring records, given float lanes for each of their fields. There are 8 or 16 fields."""
    assert records.dtype.size == 4 * len(fields) and len(fields) % WIDTH == 0

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        columns, parts = cgutils.unpack_tuple(builder, args[2]), len(fields) // WIDTH
        start = builder.gep(context.make_array(records)(context, builder, args[0]).data, [args[1]])
        start = builder.bitcast(start, columns[0].type.as_pointer())
        for part in range(parts):
            for n, values in enumerate(_transposed(builder, columns[part * WIDTH :][:WIDTH])):
                builder.store(values, builder.gep(start, [_I64(n * parts + part)]), align=4)
        return context.get_dummy_value()

    return types.void(records, types.intp, fields), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an item of a flat array into the cache. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), _READ, _KEEP_CLOSE, _DATA])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit
