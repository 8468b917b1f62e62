"""Eight numbers in one register, for kernels.

LLVM will not vectorise loops with texture look-ups on its own. This numba type makes the vectors explicit: the usual
operators, ``min``, ``max`` and ``abs`` work on it, and scalars broadcast. It emits generic LLVM vector code, so it
becomes AVX on x86 and NEON on Arm. Indices are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 8

Lanes: TypeAlias = Any
"""Eight float32, int32 or boolean values."""

_I32 = ir.IntType(32)
_ELEMENTS = {types.float32: ir.FloatType(), types.int32: _I32, types.boolean: ir.IntType(1)}


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, _vector(_ELEMENTS[lanes.dtype]))


FLOAT_LANES, INT_LANES, MASK_LANES = (_LanesType(dtype) for dtype in _ELEMENTS)


def _vector(element: Any) -> Any:
    return ir.VectorType(element, WIDTH)


def _indices(values: list[int]) -> Any:
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _broadcast(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.Constant(_vector(value.type), ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, _indices([0] * WIDTH))


def _llvm(builder: Any, name: str, value: Any, result: Any = None) -> Any:
    """Call a one-argument LLVM intrinsic on float lanes."""
    kind = ir.FunctionType(result or value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), [value])


def _define(functions: list[Any], emit: dict[Any, Callable[..., Any]], arity: int = 2, result: Any = None) -> None:
    """Give Python operators a meaning on lanes; ``emit`` writes the code for each element type."""

    def generic(self: Any, args: tuple[Any, ...], kws: Any) -> Any:
        kinds = {arg for arg in args if isinstance(arg, _LanesType)}
        if len(args) != arity or len(kinds) != 1 or (lanes := kinds.pop()) not in emit:
            return None
        if lanes != FLOAT_LANES and any(isinstance(arg, types.Float) for arg in args):
            return None
        return (result or lanes)(*(arg if arg == lanes else lanes.dtype for arg in args))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = next(arg for arg in signature.args if isinstance(arg, _LanesType))
        return emit[lanes](builder, *(_broadcast(builder, arg) for arg in args))

    mixed = [(_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)]
    for function in functions:
        infer_global(function)(type("LanesTemplate", (AbstractTemplate,), {"generic": generic}))
        for operands in mixed if arity == 2 else [(_LanesType,)]:
            lower_builtin(function, *operands)(lower)


def _fused(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _comparison(sign: str) -> dict[Any, Callable[..., Any]]:
    return {
        FLOAT_LANES: lambda builder, a, b: builder.fcmp_ordered(sign, a, b),
        INT_LANES: lambda builder, a, b: builder.icmp_signed(sign, a, b),
    }


def _choice(sign: str) -> dict[Any, Callable[..., Any]]:
    """``min`` or ``max``. NaN in the first argument gives the second, so clamping always gives a safe index."""
    return {
        lanes: lambda builder, a, b, compare=compare: builder.select(compare(builder, a, b), a, b)
        for lanes, compare in _comparison(sign).items()
    }


_define([operator.add, operator.iadd], {FLOAT_LANES: _fused("fadd"), INT_LANES: ir.IRBuilder.add})
_define([operator.sub, operator.isub], {FLOAT_LANES: _fused("fsub"), INT_LANES: ir.IRBuilder.sub})
_define([operator.mul, operator.imul], {FLOAT_LANES: _fused("fmul"), INT_LANES: ir.IRBuilder.mul})
_define([operator.truediv], {FLOAT_LANES: ir.IRBuilder.fdiv})
_define([operator.and_], {INT_LANES: ir.IRBuilder.and_, MASK_LANES: ir.IRBuilder.and_})
_define([operator.or_], {INT_LANES: ir.IRBuilder.or_})
_define([operator.rshift], {INT_LANES: ir.IRBuilder.lshr})
_define([operator.lshift], {INT_LANES: ir.IRBuilder.shl})
_define([operator.lt], _comparison("<"), result=MASK_LANES)
_define([operator.gt], _comparison(">"), result=MASK_LANES)
_define([operator.ge], _comparison(">="), result=MASK_LANES)
_define([operator.eq], _comparison("=="), result=MASK_LANES)
_define([min], _choice("<"))
_define([max], _choice(">"))
_define([operator.neg], {FLOAT_LANES: ir.IRBuilder.fneg}, arity=1)
_define([abs], {FLOAT_LANES: lambda builder, a: _llvm(builder, "fabs", a)}, arity=1)


def _unary(argument: Any, result: Any, emit: Callable[[Any, Any], Any]) -> Any:
    @intrinsic
    def function(typing: Any, value: Any) -> Any:
        return result(argument), lambda context, builder, signature, args: emit(builder, args[0])

    return function


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


def _largest(builder: Any, value: Any) -> Any:
    for distance in (4, 2, 1):
        other = builder.shuffle_vector(value, value, _indices([lane ^ distance for lane in range(WIDTH)]))
        value = builder.select(builder.fcmp_ordered(">", value, other), value, other)
    return builder.extract_element(value, _I32(0))


_FLOAT_VECTOR = _vector(ir.FloatType())
floats = _unary(types.float32, FLOAT_LANES, _broadcast)
ints = _unary(types.int32, INT_LANES, _broadcast)
counting_from = _unary(
    types.int32, INT_LANES, lambda builder, a: builder.add(_broadcast(builder, a), _indices(list(range(WIDTH))))
)
sqrt = _unary(FLOAT_LANES, FLOAT_LANES, lambda builder, a: _llvm(builder, "sqrt", a))
floor = _unary(FLOAT_LANES, FLOAT_LANES, lambda builder, a: _llvm(builder, "floor", a))
to_int = _unary(FLOAT_LANES, INT_LANES, lambda builder, a: builder.fptosi(a, _vector(_I32)))
to_float = _unary(INT_LANES, FLOAT_LANES, lambda builder, a: builder.sitofp(a, _FLOAT_VECTOR))
bits_as_int = _unary(FLOAT_LANES, INT_LANES, lambda builder, a: builder.bitcast(a, _vector(_I32)))
bits_as_float = _unary(INT_LANES, FLOAT_LANES, lambda builder, a: builder.bitcast(a, _FLOAT_VECTOR))
largest = _unary(FLOAT_LANES, types.float32, _largest)
total = _unary(
    FLOAT_LANES,
    types.float32,
    lambda builder, a: _pairwise_sum(builder, [builder.extract_element(a, _I32(lane)) for lane in range(WIDTH)]),
)
mask_bits = _unary(MASK_LANES, types.int64, _bits)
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
        return builder.select(*(_broadcast(builder, arg) for arg in args))

    return lanes(MASK_LANES, *(arg if arg == lanes else lanes.dtype for arg in (yes, no))), emit


@intrinsic
def lane(typing: Any, lanes: Any, index: Any) -> Any:
    """One of the eight values."""
    return lanes.dtype(lanes, types.intp), lambda context, builder, signature, args: builder.extract_element(*args)


def _address(context: Any, builder: Any, signature: Any, args: Any, index: Any, count: int) -> Any:
    """A pointer to ``count`` values at a flat ``index`` of the contiguous array that is the first argument."""
    array = signature.args[0]
    assert array.layout == "C"
    data = context.make_array(array)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(_ELEMENTS[array.dtype], count).as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Eight neighbours, from a flat index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, args[1], WIDTH), align=4)

    return _LanesType(array.dtype)(array, types.intp), emit


class _WholeStore(ir.StoreInstr):
    """A volatile store. LLVM turns a plain store of a blend into a masked one, which is many times slower on AMD."""

    def descr(self, buf: list[str]) -> None:
        value, address = self.operands
        buf.append(f"store volatile {value.type} {value.get_reference()}, ptr {address.get_reference()}, align 4\n")


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write eight neighbours, from a flat index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, args[1], WIDTH)).__class__ = _WholeStore
        return context.get_dummy_value()

    return types.void(array, types.intp, _LanesType(array.dtype)), emit


@intrinsic
def gather_squares(typing: Any, array: Any, index: Any, pitch: Any) -> Any:
    """The int32 values at ``index`` plus 0, 1, ``pitch`` and ``pitch + 1``. Neighbours are loaded in pairs."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(64)
        starts = [builder.zext(builder.extract_element(args[1], _I32(at)), wide) for at in range(WIDTH)]
        corners = []
        for shift in (wide(0), args[2]):
            row = _address(context, builder, signature, args, shift, 1)
            halves = []
            # This order lets x86 separate the pairs without moving values between the halves of a register.
            for members in ((0, 1, 4, 5), (2, 3, 6, 7)):
                half = ir.Constant(ir.VectorType(wide, 4), ir.Undefined)
                for slot, member in enumerate(members):
                    address = builder.bitcast(builder.gep(row, [starts[member]]), wide.as_pointer())
                    half = builder.insert_element(half, builder.load(address, align=4), _I32(slot))
                halves.append(builder.bitcast(half, _vector(_I32)))
            firsts = [0, 2, 8, 10, 4, 6, 12, 14]
            corners += [builder.shuffle_vector(*halves, _indices([at + step for at in firsts])) for step in (0, 1)]
        return context.make_tuple(builder, signature.return_type, corners)

    return types.UniTuple(INT_LANES, 4)(array, INT_LANES, types.int64), emit
