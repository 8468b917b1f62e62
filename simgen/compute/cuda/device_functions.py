"""A subkernel's twin for one GPU thread: the same code, over globals in which callees are twins too.

Lanes become one float32, int32 or bool. Operations that address eight neighbours or tell lanes apart (``load``,
``store``, ``counting_from``, ``total``) have no twin, and ``>>`` keeps the sign.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import floor, sqrt
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba.extending import is_jitted

from simgen.compute import simd
from simgen.compute.cuda.arithmetic import alike, rewritten
from simgen.compute.jit import Function


@dataclass(frozen=True)
class _Narrow:
    py_func: Any


def narrow(function: Function) -> Function:
    """A function or subkernel for GPU code to call, with the arithmetic of ``arithmetic.py`` in it and in
    all that it calls. Code written for lanes needs this. Other twins widen numbers as numba's scalars do on the CPU.
    """
    return cast(Function, _Narrow(getattr(function, "py_func", function)))


_BODIES: dict[Any, Any] = {}


def instead_of(*originals: Any) -> Callable[[Function], Function]:
    """Decorates the body that GPU code runs wherever it calls one of some subkernels or operations on lanes."""

    def register(body: Function) -> Function:
        _BODIES.update(dict.fromkeys(originals, body))
        return body

    return register


@instead_of(simd.floats, simd.to_float)
def _floats(value: Any) -> Any:
    return np.float32(value)


@instead_of(simd.full_like)
def _full_like(like: Any, value: Any) -> Any:
    return np.float32(value)


@instead_of(simd.ints, simd.to_int, simd.mask_bits)
def _ints(value: Any) -> Any:
    return np.int32(value)


@instead_of(simd.largest)
def _largest(value: Any) -> Any:
    return value


@instead_of(simd.lane)
def _lane(value: Any, index: int) -> Any:
    return value


@instead_of(simd.sqrt)
def _sqrt(value: Any) -> Any:
    return np.float32(sqrt(np.float32(value)))


@instead_of(simd.floor)
def _floor(value: Any) -> Any:
    return np.float32(floor(np.float32(value)))


@instead_of(simd.bits_as_int)
def _bits_as_int(value: Any) -> Any:
    return np.float32(value).view(np.int32)


@instead_of(simd.bits_as_float)
def _bits_as_float(value: Any) -> Any:
    return np.int32(value).view(np.float32)


@instead_of(simd.where)
def _where(mask: Any, yes: Any, no: Any) -> Any:
    yes, no = alike(yes, no)
    return yes if mask else no


@instead_of(simd.gather_squares)
@narrow
def _gather_squares(array: Any, index: Any, pitch: Any) -> Any:
    return array[index], array[index + 1], array[index + pitch], array[index + pitch + 1]


class Twins:
    """Makes each twin once. ``jit`` compiles a device function, and ``primitives`` replace what differs by target."""

    def __init__(self, jit: Callable[[Any], Any], primitives: Mapping[Any, Any]) -> None:
        self._jit, self._primitives = jit, {id(original): body for original, body in primitives.items()}
        self._made: dict[tuple[Any, bool], Any] = {}

    def around(self, body: Any, driver: Any) -> FunctionType:
        """``driver``, calling the twin of ``body`` by the global name "body". It takes its name and module."""
        source = getattr(body, "py_func", body)
        function = FunctionType(driver.__code__, driver.__globals__ | {"body": self.of(body)}, source.__name__)
        function.__qualname__, function.__module__ = source.__qualname__, source.__module__
        return function

    def of(self, function: Any, is_narrow: bool = False) -> Any:
        key = getattr(function, "py_func", function), is_narrow or isinstance(function, _Narrow)
        if key not in self._made:
            source, is_narrow = key
            code, names = rewritten(source) if is_narrow else (source.__code__, dict(source.__globals__))
            bodies = {id(original): body for original, body in _BODIES.items()}
            for name in names.keys() & code.co_names:
                callee = names[name]
                if id(callee) in self._primitives:
                    names[name] = self._primitives[id(callee)]
                elif id(callee) in bodies or is_jitted(callee) or isinstance(callee, _Narrow):
                    names[name] = self.of(bodies.get(id(callee), callee), is_narrow)
            self._made[key] = self._jit(FunctionType(code, names, source.__name__, source.__defaults__))
        return self._made[key]
