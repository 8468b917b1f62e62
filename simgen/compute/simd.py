"""Eight numbers in one register, for kernels.

LLVM will not vectorise loops with texture look-ups on its own. This numba type makes the vectors explicit: the usual
operators, ``min``, ``max`` and ``abs`` work on it, and scalars broadcast. It emits generic LLVM vector code, so it
becomes AVX on x86 and NEON on Arm. Indices are not checked.

Wide lanes fill several registers. A long chain of dependent operations runs faster on them, since the processor works
on one register while it waits for another. Operations take lanes of any one width.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 8
WIDE = 16

Lanes: TypeAlias = Any
"""``WIDTH`` or ``WIDE`` float32, int32 or boolean values."""

_I32 = ir.IntType(32)
_ELEMENTS = {types.float32: ir.FloatType(), types.int32: _I32, types.boolean: ir.IntType(1)}


class _LanesType(types.Type):
    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(_ELEMENTS[lanes.dtype], lanes.width))


_FLOAT, _INT, _MASK = _ELEMENTS
FLOAT_LANES, INT_LANES = _LanesType(_FLOAT), _LanesType(_INT)


def _indices(values: list[int]) -> Any:
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _broadcast(builder: Any, value: Any, width: int = WIDTH) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, _indices([0] * width))


def _llvm(builder: Any, name: str, value: Any) -> Any:
    """Call a one-argument LLVM intrinsic on float lanes."""
    kind, full_name = ir.FunctionType(value.type, [value.type]), f"llvm.{name}.v{value.type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [value])


def _define(functions: list[Any], emit: dict[Any, Callable[..., Any]], arity: int = 2, result: Any = None) -> None:
    """Give Python operators a meaning on lanes; ``emit`` writes the code for each element type."""

    def generic(self: Any, args: tuple[Any, ...], kws: Any) -> Any:
        kinds = {arg for arg in args if isinstance(arg, _LanesType)}
        if len(args) != arity or len(kinds) != 1 or (lanes := kinds.pop()).dtype not in emit:
            return None
        if lanes.dtype != _FLOAT and any(isinstance(arg, types.Float) for arg in args):
            return None
        return _LanesType(result or lanes.dtype, lanes.width)(*(arg if arg == lanes else lanes.dtype for arg in args))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = next(arg for arg in signature.args if isinstance(arg, _LanesType))
        return emit[lanes.dtype](builder, *(_broadcast(builder, arg, lanes.width) for arg in args))

    mixed = [(_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)]
    for function in functions:
        infer_global(function)(type("LanesTemplate", (AbstractTemplate,), {"generic": generic}))
        for operands in mixed if arity == 2 else [(_LanesType,)]:
            lower_builtin(function, *operands)(lower)


def _fused(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _comparison(sign: str) -> dict[Any, Callable[..., Any]]:
    return {
        _FLOAT: lambda builder, a, b: builder.fcmp_ordered(sign, a, b),
        _INT: lambda builder, a, b: builder.icmp_signed(sign, a, b),
    }


def _choice(sign: str) -> dict[Any, Callable[..., Any]]:
    """``min`` or ``max``. NaN in the first argument gives the second, so clamping always gives a safe index."""
    return {
        dtype: lambda builder, a, b, compare=compare: builder.select(compare(builder, a, b), a, b)
        for dtype, compare in _comparison(sign).items()
    }


_define([operator.add, operator.iadd], {_FLOAT: _fused("fadd"), _INT: ir.IRBuilder.add})
_define([operator.sub, operator.isub], {_FLOAT: _fused("fsub"), _INT: ir.IRBuilder.sub})
_define([operator.mul, operator.imul], {_FLOAT: _fused("fmul"), _INT: ir.IRBuilder.mul})
_define([operator.truediv], {_FLOAT: ir.IRBuilder.fdiv})
_define([operator.and_], {_INT: ir.IRBuilder.and_, _MASK: ir.IRBuilder.and_})
_define([operator.or_], {_INT: ir.IRBuilder.or_})
_define([operator.rshift], {_INT: ir.IRBuilder.lshr})
_define([operator.lshift], {_INT: ir.IRBuilder.shl})
_define([operator.lt], _comparison("<"), result=_MASK)
_define([operator.gt], _comparison(">"), result=_MASK)
_define([operator.ge], _comparison(">="), result=_MASK)
_define([operator.eq], _comparison("=="), result=_MASK)
_define([min], _choice("<"))
_define([max], _choice(">"))
_define([operator.neg], {_FLOAT: ir.IRBuilder.fneg}, arity=1)
_define([abs], {_FLOAT: lambda builder, a: _llvm(builder, "fabs", a)}, arity=1)


def _unary(argument: Any, result: Any, emit: Callable[[Any, Any], Any]) -> Any:
    @intrinsic
    def function(typing: Any, value: Any) -> Any:
        return result(argument), lambda context, builder, signature, args: emit(builder, args[0])

    return function


def _on_lanes(argument: Any, result: Any, emit: Callable[[Any, Any], Any], *, reduces: bool = False) -> Any:
    """As ``_unary``, given the types of the elements, for lanes of any width."""

    @intrinsic
    def function(typing: Any, value: Any) -> Any:
        returned = result if reduces else _LanesType(result, value.width)
        signature = returned(_LanesType(argument, value.width))
        return signature, lambda context, builder, signature, args: emit(builder, args[0])

    return function


def _like(lanes: Any, element: Any) -> Any:
    return ir.VectorType(element, lanes.type.count)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


def _largest(builder: Any, value: Any) -> Any:
    while half := value.type.count // 2:
        low, high = (builder.shuffle_vector(value, value, _indices([*range(at, at + half)])) for at in (0, half))
        value = builder.select(builder.fcmp_ordered(">", low, high), low, high)
    return builder.extract_element(value, _I32(0))


floats = _unary(_FLOAT, FLOAT_LANES, _broadcast)
ints = _unary(_INT, INT_LANES, _broadcast)
counting_from = _unary(
    _INT, INT_LANES, lambda builder, a: builder.add(_broadcast(builder, a), _indices([*range(WIDTH)]))
)
sqrt = _on_lanes(_FLOAT, _FLOAT, lambda builder, a: _llvm(builder, "sqrt", a))
floor = _on_lanes(_FLOAT, _FLOAT, lambda builder, a: _llvm(builder, "floor", a))
to_int = _on_lanes(_FLOAT, _INT, lambda builder, a: builder.fptosi(a, _like(a, _I32)))
to_float = _on_lanes(_INT, _FLOAT, lambda builder, a: builder.sitofp(a, _like(a, ir.FloatType())))
bits_as_int = _on_lanes(_FLOAT, _INT, lambda builder, a: builder.bitcast(a, _like(a, _I32)))
bits_as_float = _on_lanes(_INT, _FLOAT, lambda builder, a: builder.bitcast(a, _like(a, ir.FloatType())))
largest = _on_lanes(_FLOAT, _FLOAT, _largest, reduces=True)
total = _unary(
    FLOAT_LANES,
    types.float32,
    lambda builder, a: _pairwise_sum(builder, [builder.extract_element(a, _I32(lane)) for lane in range(WIDTH)]),
)
mask_bits = _on_lanes(_MASK, types.int64, _bits, reduces=True)
count_bits = _unary(types.int64, types.int64, ir.IRBuilder.ctpop)
lowest_bit = _unary(types.int64, types.int64, lambda builder, a: builder.cttz(a, cgutils.true_bit))


def _pairwise_sum(builder: Any, values: list[Any]) -> Any:
    while len(values) > 1:
        values = [builder.fadd(a, b) for a, b in zip(values[::2], values[1::2], strict=True)]
    return values[0]


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    """As numpy's. One of the two values may be a scalar."""
    lanes = yes if isinstance(yes, _LanesType) else no

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*(_broadcast(builder, arg, lanes.width) for arg in args))

    return lanes(_LanesType(_MASK, lanes.width), *(arg if arg == lanes else lanes.dtype for arg in (yes, no))), emit


@intrinsic
def full_like(typing: Any, lanes: Any, value: Any) -> Any:
    """As numpy's."""
    return lanes(lanes, lanes.dtype), lambda context, builder, _, args: _broadcast(builder, args[1], lanes.width)


@intrinsic
def lane(typing: Any, lanes: Any, index: Any) -> Any:
    """One of the values."""
    return lanes.dtype(lanes, types.intp), lambda context, builder, signature, args: builder.extract_element(*args)


def _address(context: Any, builder: Any, signature: Any, args: Any, index: Any, count: int) -> Any:
    """A pointer to ``count`` values at a flat ``index`` of the contiguous array that is the first argument."""
    array = signature.args[0]
    assert array.layout == "C"
    data = context.make_array(array)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(_ELEMENTS[array.dtype], count).as_pointer())


def _loader(width: int) -> Any:
    @intrinsic
    def function(typing: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args, args[1], width), align=4)

        return _LanesType(array.dtype, width)(array, types.intp), emit

    return function


load, load_wide = _loader(WIDTH), _loader(WIDE)
"""Neighbours in an array, from a flat index."""


class _WholeStore(ir.StoreInstr):
    """A volatile store. LLVM turns a plain store of a blend into a masked one, which is many times slower on AMD."""

    def descr(self, buf: list[str]) -> None:
        value, address = self.operands
        buf.append(f"store volatile {value.type} {value.get_reference()}, ptr {address.get_reference()}, align 4\n")


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write neighbours, from a flat index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, args[1], lanes.width)
        builder.store(args[2], address).__class__ = _WholeStore
        return context.get_dummy_value()

    return types.void(array, types.intp, _LanesType(array.dtype, lanes.width)), emit


@intrinsic
def gather_squares(typing: Any, array: Any, index: Any, pitch: Any) -> Any:
    """The int32 values at ``index`` plus 0, 1, ``pitch`` and ``pitch + 1``. Neighbours are loaded in pairs."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        long = ir.IntType(64)
        starts = [builder.zext(builder.extract_element(args[1], _I32(at)), long) for at in range(index.width)]
        corners = []
        for shift in (long(0), args[2]):
            row = _address(context, builder, signature, args, shift, 1)
            parts = [_gather_pairs(builder, row, starts[at : at + WIDTH]) for at in range(0, index.width, WIDTH)]
            corners += [_joined(builder, side) for side in zip(*parts, strict=True)]
        return context.make_tuple(builder, signature.return_type, corners)

    return types.UniTuple(index, 4)(array, index, types.int64), emit


def _gather_pairs(builder: Any, row: Any, starts: list[Any]) -> list[Any]:
    """The values at eight ``starts``, and those after them."""
    long, halves = ir.IntType(64), []
    # This order lets x86 separate the pairs without moving values between the halves of a register.
    for members in ((0, 1, 4, 5), (2, 3, 6, 7)):
        half = ir.Constant(ir.VectorType(long, 4), ir.Undefined)
        for slot, member in enumerate(members):
            address = builder.bitcast(builder.gep(row, [starts[member]]), long.as_pointer())
            half = builder.insert_element(half, builder.load(address, align=4), _I32(slot))
        halves.append(builder.bitcast(half, ir.VectorType(_I32, WIDTH)))
    firsts = [0, 2, 8, 10, 4, 6, 12, 14]
    return [builder.shuffle_vector(*halves, _indices([at + step for at in firsts])) for step in (0, 1)]


def _joined(builder: Any, parts: Sequence[Any]) -> Any:
    while len(parts) > 1:
        both = _indices([*range(2 * parts[0].type.count)])
        parts = [builder.shuffle_vector(a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]
