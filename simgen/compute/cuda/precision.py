"""Rewrite a function so that its scalars keep to 32 bits, as the elements of SIMD vectors do.

numba makes a float64 of a float32 that meets a literal or an integer, and an int64 of two int32. Most cards are up to
64 times slower at float64. numba has no option against this, so ``compile_with_32_bits`` edits the syntax tree to
follow C's rules: literals have 32 bits, and a result has the type of its higher operand, in the order int32, int64,
uint64, float32, float64. An array index that is computed must not be negative.
"""

import ast
import inspect
import operator
import textwrap
from collections.abc import Callable
from functools import cache, partial, reduce
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

INTERPRETED: dict[Any, Any] = {}
"""A plain Python version of each operation below, since numba's simulator cannot run intrinsics."""

_RANKS = (np.bool_, np.int32, np.int64, np.uint64, np.float32, np.float64)


@cache
def _common(*kinds: Any) -> Any:
    """Return the highest of some scalar types in ``_RANKS``. A shorter integer has the first rank that holds it."""
    return _RANKS[max(next(rank for rank, to in enumerate(_RANKS) if _fits(kind, to)) for kind in kinds)]


def _fits(kind: Any, to: Any) -> bool:
    return np.can_cast(kind, to) and (np.dtype(kind).kind == "f") == (np.dtype(to).kind == "f")


def _pair(a: Any, b: Any) -> Any:
    return a, b


def _binary(function: Callable[..., Any], lowest: str = "int32", *, compares: bool = False) -> Any:
    """An intrinsic that converts two numbers to their common type, at least ``lowest``, and applies ``function``."""

    def interpreted(a: Any, b: Any) -> Any:
        kind = _common(a.__class__, b.__class__, lowest)
        with np.errstate(all="ignore"):
            return function(kind(a), kind(b))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if function is _pair:
            return context.make_tuple(builder, signature.return_type, args)
        return context.get_function(function, signature)(builder, args)

    def compiled(typing: Any, a: Any, b: Any) -> Any:
        kind = numba.from_dtype(np.dtype(_common(*(str(types.unliteral(value)) for value in (a, b)), lowest)))
        result = types.UniTuple(kind, 2) if function is _pair else types.boolean if compares else kind
        return result(kind, kind), emit  # numba casts the arguments to this signature.

    operation = intrinsic(compiled)
    INTERPRETED[operation] = interpreted
    return operation


promote = _binary(_pair, "bool")
"""Convert two numbers to their common type."""

_OPERATORS = {
    "Add": _binary(operator.add),
    "Sub": _binary(operator.sub),
    "Mult": _binary(operator.mul),
    "Div": _binary(operator.truediv, "float32"),
    "FloorDiv": _binary(operator.floordiv),
    "Mod": _binary(operator.mod),
    "LShift": _binary(operator.lshift),
    "RShift": _binary(operator.rshift),
    "BitAnd": _binary(operator.and_, "bool"),
    "BitOr": _binary(operator.or_, "bool"),
    "BitXor": _binary(operator.xor, "bool"),
    "Lt": _binary(operator.lt, compares=True),
    "LtE": _binary(operator.le, compares=True),
    "Gt": _binary(operator.gt, compares=True),
    "GtE": _binary(operator.ge, compares=True),
    "Eq": _binary(operator.eq, compares=True),
    "NotEq": _binary(operator.ne, compares=True),
}


def _to_32_bits(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_to_32_bits, value))
    if type(value) is int and -(2**31) <= value < 2**31:
        return np.int32(value)
    return np.float32(value) if type(value) is float else value


class _Rewriter(ast.NodeTransformer):
    """Turns operators into calls of ``_OPERATORS``, and constants into 32-bit values. Both become global ``names``."""

    def __init__(self, function: FunctionType) -> None:
        self.names = function.__globals__ | {"int": np.int32, "float": np.float32}
        self._locals = function.__code__.co_varnames

    def _name(self, value: Any) -> ast.expr:
        name = f"_value_{len(self.names)}"
        self.names[name] = value
        return ast.Name(name, ast.Load())

    def _call(self, operation: str, a: ast.expr, b: ast.expr) -> ast.expr:
        return ast.Call(self._name(_OPERATORS[operation]), [a, b], [])

    def _min_or_max(self, choice: str, a: ast.expr, b: ast.expr) -> ast.expr:
        # Swapped, so that NaN in the first argument gives the second, as on SIMD vectors.
        both = ast.Starred(ast.Call(self._name(promote), [b, a], []), ast.Load())
        return ast.Call(ast.Name(choice, ast.Load()), [both], [])

    def _unsigned(self, index: ast.expr) -> ast.expr:
        """With an unsigned index, numba leaves out its test for one that counts from the end."""
        if isinstance(index, ast.Tuple):
            return ast.Tuple([*map(self._unsigned, index.elts)], ast.Load())
        return index if isinstance(index, ast.Slice) else ast.Call(self._name(np.uint32), [index], [])

    def _is_constant(self, node: ast.AST) -> bool:
        match node:
            case ast.Constant(value):
                return type(value) in (int, float)
            case ast.Name(name):
                return name not in self._locals and type(self.names.get(name)) in (int, float, tuple)
            case ast.UnaryOp(_, operand):
                return self._is_constant(operand)
            case ast.BinOp(left, _, right):
                return self._is_constant(left) and self._is_constant(right)
        return False

    def visit(self, node: Any) -> Any:
        if self._is_constant(node):
            return self._name(_to_32_bits(eval(ast.unparse(node), self.names)))
        match node:
            # A tuple of mixed types needs a literal index, and a literal power becomes multiplications.
            case ast.Subscript(value, index, context) if self._is_constant(index):
                return ast.Subscript(self.visit(value), index, context)
            case ast.BinOp(base, ast.Pow(), exponent):
                return ast.BinOp(self.visit(base), ast.Pow(), exponent)
            case ast.AugAssign(target, operation, value):
                # Parsing the target again gives a copy of it that loads, where the original stores.
                before = ast.parse(ast.unparse(target), mode="eval").body
                return self.visit(ast.copy_location(ast.Assign([target], ast.BinOp(before, operation, value)), node))
        match node := self.generic_visit(node):
            case ast.Subscript(value, index, context):
                return ast.Subscript(value, self._unsigned(index), context)
            case ast.BinOp(left, operation, right):
                return self._call(type(operation).__name__, left, right)
            case ast.Compare(first, signs, others) if all(type(sign).__name__ in _OPERATORS for sign in signs):
                pairs = zip(signs, [first, *others], others, strict=False)
                tests = [self._call(type(sign).__name__, a, b) for sign, a, b in pairs]
                return tests[0] if len(tests) == 1 else ast.BoolOp(ast.And(), tests)
            case ast.Call(ast.Name("min" | "max" as choice), values):
                return reduce(partial(self._min_or_max, choice), values)
        return node


def compile_with_32_bits(function: FunctionType) -> tuple[CodeType, dict[str, Any]]:
    """The code of ``function`` with 32-bit arithmetic, and the globals that it needs."""
    lines, first_line = inspect.getsourcelines(function)
    # With the original line numbers, numba's error messages point into the source file.
    tree: Any = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first_line - 1)
    rewriter = _Rewriter(function)
    tree.body[0].body = [rewriter.visit(statement) for statement in tree.body[0].body]
    module = compile(ast.fix_missing_locations(tree), function.__code__.co_filename, "exec")
    return next(code for code in module.co_consts if isinstance(code, CodeType)), rewriter.names
