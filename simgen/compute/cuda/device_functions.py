"""Turn subkernels into CUDA device functions.

numba finds a function's callees in its globals. So a device function is the subkernel's own code over a copy of those
globals, in which every callee is replaced by its device function in turn.

A GPU thread works on one pixel where the CPU works on eight, so a SIMD vector becomes one float32, int32 or bool. The
overrides below give the vector operations that meaning. Those that only make sense for several elements (``store``,
``counting_from``, ``reduce_sum``) have none. Beware that ``>>`` keeps the sign here, but shifts in zeros on vectors.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import floor, sqrt
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba.extending import is_jitted

from simgen.compute import memory, simd
from simgen.compute.cuda.precision import compile_with_32_bits, promote
from simgen.compute.jit import Function

# Keyed by id, since a function's globals may hold arrays and other things that cannot be hashed.
_OVERRIDES: dict[int, Any] = {}


@dataclass(frozen=True)
class _SinglePrecision:
    py_func: Any
    """Named as on numba's dispatchers, so that ``_source`` unwraps both."""


def _source(function: Any) -> Any:
    return getattr(function, "py_func", function)


def single_precision(function: Function) -> Function:
    """Mark a function or subkernel to use 32-bit arithmetic on the GPU, in itself and in all that it calls.

    Code that is written for SIMD vectors needs this; ``precision`` has the rules. Other device functions widen numbers
    as numba does on the CPU. Only GPU code can call the result.
    """
    return cast(Function, _SinglePrecision(_source(function)))


def device_override(*originals: Any) -> Callable[[Function], Function]:
    """Decorate the function that GPU code is to call in place of some subkernels or vector operations."""

    def register(override: Function) -> Function:
        _OVERRIDES.update({id(original): override for original in originals})
        return override

    return register


@device_override(simd.floats, simd.to_float, simd.from_double)
def _to_float(value: Any) -> Any:
    return np.float32(value)


@device_override(simd.to_double)
def _to_double(value: Any) -> Any:
    return np.float64(value)


@device_override(simd.ints, simd.to_int, simd.mask_bits)
def _to_int(value: Any) -> Any:
    return np.int32(value)


@device_override(simd.full_like)
def _full_like(like: Any, value: Any) -> Any:
    return np.float32(value)


@device_override(simd.reduce_max)
def _reduce_max(value: Any) -> Any:
    return value


@device_override(simd.extract)
def _extract(value: Any, index: int) -> Any:
    return value


@device_override(simd.sqrt)
def _sqrt(value: Any) -> Any:
    return np.float32(sqrt(np.float32(value)))


@device_override(simd.floor)
def _floor(value: Any) -> Any:
    return np.float32(floor(np.float32(value)))


@device_override(simd.bits_as_int)
def _bits_as_int(value: Any) -> Any:
    return np.float32(value).view(np.int32)


@device_override(simd.bits_as_float)
def _bits_as_float(value: Any) -> Any:
    return np.int32(value).view(np.float32)


@device_override(simd.where)
def _where(mask: Any, yes: Any, no: Any) -> Any:
    yes, no = promote(yes, no)
    return yes if mask else no


@device_override(memory.load)
def _load(array: Any, index: Any) -> Any:
    """Unlike the CPU's, this takes only arrays with one axis."""
    return array[index]


@device_override(memory.gather_2x2)
@single_precision
def _gather_2x2(array: Any, index: Any, pitch: Any) -> Any:
    return array[index], array[index + 1], array[index + pitch], array[index + pitch + 1]


class DeviceFunctions:
    """Makes and keeps the device functions of one target: a GPU, or a simulation of one.

    ``jit`` compiles a function for that target. ``primitives`` maps the callees that differ between targets, such as
    the atomics, to this target's versions.
    """

    def __init__(self, jit: Callable[[Any], Any], primitives: Mapping[Any, Any]) -> None:
        self._jit, self._primitives = jit, {id(original): own for original, own in primitives.items()}
        self._made: dict[tuple[Any, bool], Any] = {}

    def entry_point(self, body: Any, template: Any) -> FunctionType:
        """A copy of the function ``template``, in which the global name "body" is the device function of ``body``."""
        source = _source(body)
        function = FunctionType(template.__code__, template.__globals__ | {"body": self._of(body)}, source.__name__)
        # numba names cache files and PTX kernels after these, so each body needs its own.
        function.__qualname__, function.__module__ = source.__qualname__, source.__module__
        return function

    def _of(self, function: Any, is_single: bool = False) -> Any:
        source, is_single = key = _source(function), is_single or isinstance(function, _SinglePrecision)
        if key not in self._made:
            code, names = compile_with_32_bits(source) if is_single else (source.__code__, dict(source.__globals__))
            for name in names.keys() & code.co_names:
                callee = names[name]
                if id(callee) in self._primitives:
                    names[name] = self._primitives[id(callee)]
                elif id(callee) in _OVERRIDES or is_jitted(callee) or isinstance(callee, _SinglePrecision):
                    names[name] = self._of(_OVERRIDES.get(id(callee), callee), is_single)
            self._made[key] = self._jit(FunctionType(code, names, source.__name__, source.__defaults__))
        return self._made[key]
