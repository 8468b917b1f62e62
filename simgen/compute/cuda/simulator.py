"""Run GPU kernels without a GPU, under ``NUMBA_ENABLE_CUDASIM=1``.

Numba's simulator interprets every thread, and would take minutes for each picture of a town. So from the first large
launch on, a process runs the same bodies compiled for the CPU, with bounds checks, one thread after another.
"""

import sys
from functools import cache
from typing import Any

import numba
import numpy as np

from simgen.compute.cuda.atomics import SERIAL_VERSIONS
from simgen.compute.cuda.device_functions import DeviceFunctions
from simgen.compute.jit import cached_with

MAX_INTERPRETED_THREADS = 4096
_SWITCH_INTERVAL_S = 0.05

_jit = numba.njit(boundscheck=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
_DEVICE_FUNCTIONS = DeviceFunctions(_jit, {atomic: _jit(body) for atomic, body in SERIAL_VERSIONS.items()})


def _loop(threads: np.ndarray, arguments: tuple[Any, ...]) -> None:
    for thread in threads:
        body(thread, *arguments)  # type: ignore[name-defined]  # noqa: F821


@cache
def compiled_for_cpu(body: Any) -> Any:
    """Compile a kernel's body as ``run(threads, arguments)``, which runs the int32 ``threads`` in the order given."""
    loop = _DEVICE_FUNCTIONS.entry_point(body, _loop)
    with cached_with(loop.__module__):
        return numba.njit(cache=True)(loop)


def _on_host(value: Any) -> Any:
    """Replace the simulator's fake device arrays, in nested tuples too, by the NumPy arrays that they wrap."""
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(_on_host, value))
    return value if np.isscalar(value) else np.asarray(value._ary)


def _interpret(kernel: Any, count: int, arguments: tuple[Any, ...]) -> None:
    # numba's simulator busy-waits while a block runs, and so competes with it for the GIL. Each block is therefore
    # one thread, and the switch interval is long enough for that thread to finish without losing the GIL.
    usual_s = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    try:
        kernel.dispatcher[count, 1](count, arguments)
    finally:
        sys.setswitchinterval(usual_s)


class Simulator:
    """Interprets launches until one is large, and runs compiled code from then on."""

    def __init__(self) -> None:
        self.interprets = True

    def launch(self, kernel: Any, count: int, arguments: tuple[Any, ...]) -> None:
        self.interprets &= count <= MAX_INTERPRETED_THREADS
        if self.interprets:
            _interpret(kernel, count, arguments)
        else:
            compiled_for_cpu(kernel.body)(np.arange(count, dtype=np.int32), _on_host(arguments))


SIMULATOR = Simulator()
