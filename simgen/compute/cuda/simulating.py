"""Kernels without a GPU, under ``NUMBA_ENABLE_CUDASIM=1``.

Numba's simulator interprets every thread, and would take minutes for each picture of a town. So from the first large
launch on, a process runs the same bodies compiled for the CPU, with bounds checks, one thread after another.
"""

import sys
from functools import cache
from typing import Any

import numba
import numpy as np

from simgen.compute.cuda.atomics import IN_TURN
from simgen.compute.cuda.device_functions import Twins
from simgen.compute.jit import cached_with

MOST_INTERPRETED_THREADS = 4096
_THREAD_TURN_S = 0.05

_jit = numba.njit(boundscheck=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
_TWINS = Twins(_jit, {atomic: _jit(body) for atomic, body in IN_TURN.items()})


def _loop(threads: np.ndarray, arguments: tuple[Any, ...]) -> None:
    for thread in threads:
        body(thread, *arguments)  # type: ignore[name-defined]  # noqa: F821


@cache
def compiled_for_cpu(body: Any) -> Any:
    """A function of int32 thread numbers, in the order in which to run them, and a tuple of the other arguments."""
    loop = _TWINS.around(body, _loop)
    with cached_with(loop.__module__):
        return numba.njit(cache=True)(loop)


def _on_host(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(_on_host, value))
    return value if np.isscalar(value) else np.asarray(value._ary)


def _interpret(kernel: Any, count: int, arguments: tuple[Any, ...]) -> None:
    """The simulator spins while a block runs, so each block is one thread, which keeps the GIL to its end."""
    usual_s = sys.getswitchinterval()
    sys.setswitchinterval(_THREAD_TURN_S)
    try:
        kernel.dispatcher[count, 1](count, arguments)
    finally:
        sys.setswitchinterval(usual_s)


class Simulator:
    def __init__(self) -> None:
        self.interprets = True

    def launch(self, kernel: Any, count: int, arguments: tuple[Any, ...]) -> None:
        self.interprets &= count <= MOST_INTERPRETED_THREADS
        if self.interprets:
            _interpret(kernel, count, arguments)
        else:
            compiled_for_cpu(kernel.body)(np.arange(count, dtype=np.int32), _on_host(arguments))


SIMULATOR = Simulator()
