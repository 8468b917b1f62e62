"""An explicit SIMD vector type for kernels: eight numbers in one register.

LLVM will not vectorise loops with texture look-ups on its own. The usual operators, ``min``, ``max`` and ``abs`` work
on this numba type, and scalars broadcast. It emits generic LLVM vector code, which becomes AVX on x86 and NEON on Arm.
``memory`` loads and stores vectors.

A wide vector fills several registers. A long chain of dependent operations runs faster on it, since the processor
works on one register while it waits for another. The vectors in one operation must have the same width.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 8
WIDE = 16
"""The number of elements in an ordinary vector is ``WIDTH``, and in a wide one ``WIDE``."""

Simd: TypeAlias = Any
"""A vector of ``WIDTH`` or ``WIDE`` float32, int32 or boolean elements. In GPU code it is one such number."""

Emit: TypeAlias = Callable[..., Any]
"""Writes an operation's LLVM instructions, given llvmlite's builder and the operands."""

I32, I64 = ir.IntType(32), ir.IntType(64)
_FLOAT, _DOUBLE, _INT, _MASK = types.float32, types.float64, types.int32, types.boolean
LLVM_TYPES = {_FLOAT: ir.FloatType(), _DOUBLE: ir.DoubleType(), _INT: I32, _MASK: ir.IntType(1)}


class SimdType(types.Type):
    """The type of a vector, as numba's type inference sees it."""

    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Simd({dtype}, {width})")


@register_model(SimdType)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: SimdType) -> None:
        super().__init__(manager, vector, ir.VectorType(LLVM_TYPES[vector.dtype], vector.width))


def shuffle(builder: Any, first: Any, second: Any, indices: Any) -> Any:
    """Emit a vector of the elements at ``indices``, which count through ``first`` and on through ``second``."""
    return builder.shuffle_vector(first, second, _constant(list(indices)))


def _constant(values: list[int]) -> Any:
    return ir.Constant(ir.VectorType(I32, len(values)), values)


def _broadcast(builder: Any, value: Any, width: int = WIDTH) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), ir.Undefined), value, I32(0))
    return shuffle(builder, first, first, [0] * width)


def _call_llvm(name: str, builder: Any, value: Any) -> Any:
    """Call one of LLVM's one-argument intrinsics on a float32 vector."""
    kind, full_name = ir.FunctionType(value.type, [value.type]), f"llvm.{name}.v{value.type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [value])


def _overload(functions: list[Any], emit: dict[Any, Emit], arity: int = 2, result: Any = None) -> None:
    """Give Python operators a meaning on vectors. ``emit`` has an entry for each element type that they accept."""

    def generic(self: Any, args: tuple[Any, ...], kws: Any) -> Any:
        kinds = {arg for arg in args if isinstance(arg, SimdType)}
        if len(args) != arity or len(kinds) != 1 or (vector := kinds.pop()).dtype not in emit:
            return None
        if vector.dtype in (_INT, _MASK) and any(isinstance(arg, types.Float) for arg in args):
            return None  # The float would be truncated silently.
        # A scalar takes the elements' type, so a literal never widens a vector to 64 bits.
        return SimdType(result or vector.dtype, vector.width)(*(arg if arg == vector else vector.dtype for arg in args))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = next(arg for arg in signature.args if isinstance(arg, SimdType))
        return emit[vector.dtype](builder, *(_broadcast(builder, arg, vector.width) for arg in args))

    mixed = [(SimdType, SimdType), (SimdType, types.Number), (types.Number, SimdType)]
    for function in functions:
        infer_global(function)(type("SimdTemplate", (AbstractTemplate,), {"generic": generic}))
        for operands in mixed if arity == 2 else [(SimdType,)]:
            lower_builtin(function, *operands)(lower)


def _arithmetic(name: str) -> dict[Any, Emit]:
    # "contract" allows fused multiply-adds, but no other reordering.
    fusable = partial(getattr(ir.IRBuilder, f"f{name}"), flags=["contract"])
    return {_FLOAT: fusable, _DOUBLE: fusable, _INT: getattr(ir.IRBuilder, name)}


def _comparison(sign: str) -> dict[Any, Emit]:
    return {
        _FLOAT: lambda builder, a, b: builder.fcmp_ordered(sign, a, b),
        _INT: lambda builder, a, b: builder.icmp_signed(sign, a, b),
    }


def _selection(sign: str) -> dict[Any, Emit]:
    """``min`` or ``max``. NaN in the first argument gives the second, so clamping always gives a safe index."""
    return {
        dtype: lambda builder, a, b, compare=compare: builder.select(compare(builder, a, b), a, b)
        for dtype, compare in _comparison(sign).items()
    }


_overload([operator.add, operator.iadd], _arithmetic("add"))
_overload([operator.sub, operator.isub], _arithmetic("sub"))
_overload([operator.mul, operator.imul], _arithmetic("mul"))
_overload([operator.truediv], {_FLOAT: ir.IRBuilder.fdiv})
_overload([operator.and_], {_INT: ir.IRBuilder.and_, _MASK: ir.IRBuilder.and_})
_overload([operator.or_], {_INT: ir.IRBuilder.or_})
_overload([operator.rshift], {_INT: ir.IRBuilder.lshr})
_overload([operator.lshift], {_INT: ir.IRBuilder.shl})
_overload([operator.lt], _comparison("<"), result=_MASK)
_overload([operator.gt], _comparison(">"), result=_MASK)
_overload([operator.ge], _comparison(">="), result=_MASK)
_overload([operator.eq], _comparison("=="), result=_MASK)
_overload([min], _selection("<"))
_overload([max], _selection(">"))
_overload([operator.neg], {_FLOAT: ir.IRBuilder.fneg}, arity=1)
_overload([abs], {_FLOAT: partial(_call_llvm, "fabs")}, arity=1)


def _of_scalar(argument: Any, result: Any, emit: Emit) -> Any:
    """Make a function of one scalar, for kernels."""

    @intrinsic
    def function(typing: Any, value: Any) -> Any:
        return result(argument), lambda context, builder, signature, args: emit(builder, args[0])

    return function


def _of_vector(argument: Any, result: Any, emit: Emit, *, reduces: bool = False) -> Any:
    """Make a function of one vector of any width, for kernels. ``argument`` and ``result`` are element types."""

    @intrinsic
    def function(typing: Any, value: Any) -> Any:
        returned = result if reduces else SimdType(result, value.width)
        signature = returned(SimdType(argument, value.width))
        return signature, lambda context, builder, signature, args: emit(builder, args[0])

    return function


def _conversion(argument: Any, result: Any, instruction: Emit) -> Any:
    element = LLVM_TYPES[result]
    return _of_vector(
        argument, result, lambda builder, a: instruction(builder, a, ir.VectorType(element, a.type.count))
    )


def _reduction(combine: Emit, split: Callable[[int], tuple[range, range]]) -> Any:
    """Halve a float32 vector until one element is left. For each length, ``split`` says which elements to pair."""

    def emit(builder: Any, value: Any) -> Any:
        while value.type.count > 1:
            value = combine(builder, *(shuffle(builder, value, value, part) for part in split(value.type.count)))
        return builder.extract_element(value, I32(0))

    return _of_vector(_FLOAT, _FLOAT, emit, reduces=True)


def _mask_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), I64)


floats = _of_scalar(_FLOAT, SimdType(_FLOAT), _broadcast)
"""``floats(x)`` and ``ints(n)`` broadcast a scalar to all ``WIDTH`` elements."""
ints = _of_scalar(_INT, SimdType(_INT), _broadcast)
counting_from = _of_scalar(
    _INT, SimdType(_INT), lambda builder, a: builder.add(_broadcast(builder, a), _constant([*range(WIDTH)]))
)
"""``counting_from(n)`` is the int32 vector n, n + 1, ..., n + 7 (often called iota)."""
sqrt = _of_vector(_FLOAT, _FLOAT, partial(_call_llvm, "sqrt"))
floor = _of_vector(_FLOAT, _FLOAT, partial(_call_llvm, "floor"))
to_int = _conversion(_FLOAT, _INT, ir.IRBuilder.fptosi)
to_float = _conversion(_INT, _FLOAT, ir.IRBuilder.sitofp)
to_double = _conversion(_FLOAT, _DOUBLE, ir.IRBuilder.fpext)
"""Convert to float64 elements, which support only +, - and *. ``from_double`` rounds them back to float32."""
from_double = _conversion(_DOUBLE, _FLOAT, ir.IRBuilder.fptrunc)
bits_as_int = _conversion(_FLOAT, _INT, ir.IRBuilder.bitcast)
bits_as_float = _conversion(_INT, _FLOAT, ir.IRBuilder.bitcast)
reduce_max = _reduction(_selection(">")[_FLOAT], lambda n: (range(n // 2), range(n // 2, n)))
# Neighbours are added first. Another order would round differently, and change the rendered pictures.
reduce_sum = _reduction(ir.IRBuilder.fadd, lambda n: (range(0, n, 2), range(1, n, 2)))
mask_bits = _of_vector(_MASK, types.int64, _mask_bits, reduces=True)
"""A boolean vector as an integer, with element 0 in the lowest bit. It is 0 if no element is true."""
count_bits = _of_scalar(types.int64, types.int64, ir.IRBuilder.ctpop)
"""The number of set bits (population count)."""
lowest_bit = _of_scalar(types.int64, types.int64, lambda builder, a: builder.cttz(a, cgutils.true_bit))
"""The position of the lowest set bit. The argument must not be 0."""


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Choose between two values for each element, like ``numpy.where``. One of the two may be a scalar."""
    vector = yes if isinstance(yes, SimdType) else no

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*(_broadcast(builder, arg, vector.width) for arg in args))

    return vector(SimdType(_MASK, vector.width), *(arg if arg == vector else vector.dtype for arg in (yes, no))), emit


@intrinsic
def full_like(typing: Any, vector: Any, value: Any) -> Any:
    """A vector of the same type and width, with ``value`` in every element."""
    return vector(vector, vector.dtype), lambda context, builder, _, args: _broadcast(builder, args[1], vector.width)


@intrinsic
def extract(typing: Any, vector: Any, index: Any) -> Any:
    """One element of a vector."""
    return vector.dtype(vector, types.intp), lambda context, builder, signature, args: builder.extract_element(*args)


@intrinsic
def permuted(typing: Any, vector: Any, indices: Any) -> Any:
    """The vector of the elements at ``indices``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = args[0]
        for n in map(I32, range(vector.width)):
            element = builder.extract_element(args[0], builder.extract_element(args[1], n))
            result = builder.insert_element(result, element, n)
        return result

    return vector(vector, SimdType(_INT, vector.width)), emit
