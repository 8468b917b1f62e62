"""All that simgen asks of CUDA: allocating memory, copying, and launching kernels.

Work runs in order, on one stream. A launch returns at once, and only a copy from or to the host waits for the GPU.
"""

import math
from functools import cached_property
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import cuda
from numba.cuda.cudadrv import driver

from simgen.compute.cuda.atomics import SERIAL_VERSIONS
from simgen.compute.cuda.device_functions import DeviceFunctions
from simgen.compute.cuda.launcher import Launcher
from simgen.compute.cuda.precision import INTERPRETED
from simgen.compute.cuda.simulator import SIMULATOR
from simgen.compute.jit import cached_with

DeviceArray: TypeAlias = Any
"""Contiguous memory on the GPU, with ``shape``, ``dtype``, ``size``, ``reshape`` and slices along its first axis."""

SIMULATED = bool(numba.config.ENABLE_CUDASIM)
BLOCK_THREADS = 128
MAX_THREADS = 2**31 - BLOCK_THREADS  # A launch is rounded up to whole blocks, and threads have int32 numbers.

# The simulator knows neither option. Without link-time optimisation, the PTX that the tests read is what runs.
_FUNCTION_OPTIONS, _KERNEL_OPTIONS = ({}, {}) if SIMULATED else ({"forceinline": True}, {"lto": False})


def upload(array: np.ndarray) -> DeviceArray:
    array = np.ascontiguousarray(array)
    # The simulator gives records their attributes only in arrays that are not inside a tuple.
    return cuda.to_device(array.view(np.recarray) if SIMULATED and array.dtype.names else array)


def empty(shape: int | tuple[int, ...], dtype: Any) -> DeviceArray:
    return upload(np.empty(shape, dtype)) if SIMULATED else cuda.device_array(shape, dtype)


def zeros(shape: int | tuple[int, ...], dtype: Any) -> DeviceArray:
    return upload(np.zeros(shape, dtype))


def pinned(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Allocate page-locked host memory, which is quick to copy to and from the GPU but slow to allocate."""
    return cuda.pinned_array(shape, dtype)


def write(target: DeviceArray, values: np.ndarray) -> None:
    """Copy from the host into a device array. If that has one axis, the values may fill only its beginning."""
    _check_copy(target, values)
    _copy(driver.host_to_device, target, np.ascontiguousarray(values), values.nbytes)


def download(array: DeviceArray, out: np.ndarray | None = None) -> np.ndarray:
    """Wait for all launches, and copy ``array`` to the host. If it has one axis, ``out`` may be shorter."""
    out = np.empty(array.shape, array.dtype) if out is None else out
    if not out.flags.c_contiguous:
        raise ValueError("the host's array must be contiguous")
    _check_copy(array, out)
    _copy(driver.device_to_host, out, array, out.nbytes)
    return out


def copy(target: DeviceArray, source: DeviceArray) -> None:
    """Copy within the GPU. As with a launch, the host does not wait."""
    _check_copy(target, source)
    _copy(driver.device_to_device, target, source, source.nbytes)


def _check_copy(whole: Any, part: Any) -> None:
    fits = part.shape == whole.shape or (len(part.shape) == len(whole.shape) == 1 and part.size < whole.size)
    if part.dtype != whole.dtype or not fits:
        raise ValueError(f"cannot copy between {whole.dtype} {whole.shape} and {part.dtype} {part.shape}")


@cuda.require_context
def _copy(function: Any, target: Any, source: Any, size: int) -> None:
    """Call the driver directly: the arrays' own methods spend far longer on checks than a small copy takes."""
    if size:
        function(target, source, size)


_jit = cuda.jit(device=True, **_FUNCTION_OPTIONS)
# The simulator runs plain Python, where the functions of math would raise at NaN. NumPy's, like compiled code,
# return NaN.
_STAND_INS = INTERPRETED | {math.sqrt: np.sqrt, math.floor: np.floor} if SIMULATED else {}
_DEVICE_FUNCTIONS = DeviceFunctions(_jit, {atomic: _jit(atomic) for atomic in SERIAL_VERSIONS} | _STAND_INS)


def _entry(count: int, arguments: tuple[Any, ...]) -> None:
    """The template of every kernel, for ``DeviceFunctions.entry_point``."""
    thread = cuda.grid(1)
    if thread < count:  # The last block may have threads to spare.
        body(np.int32(thread), *arguments)  # type: ignore[name-defined]  # noqa: F821


class GpuKernel:
    """Makes a kernel of ``body(thread, *arguments)``. ``kernel(count, *arguments)`` runs threads 0 to ``count - 1``.

    Threads run in any order and never wait for each other. Arguments are numbers, device arrays, and tuples or
    named tuples of them. The compiled code is cached on disk.
    """

    def __init__(self, body: Any) -> None:
        self.body = body

    @cached_property
    def dispatcher(self) -> Any:
        entry = _DEVICE_FUNCTIONS.entry_point(self.body, _entry)
        with cached_with(entry.__module__):
            return cuda.jit(entry, cache=True, **_KERNEL_OPTIONS)

    @cached_property
    def _launcher(self) -> Launcher:
        return Launcher(self.dispatcher)

    def __call__(self, count: int, *arguments: Any) -> None:
        if count > MAX_THREADS:
            raise ValueError(f"{count} threads are more than an int32 can number")
        if count:
            self.launch(int(count), arguments)

    def launch(self, count: int, arguments: tuple[Any, ...]) -> None:
        if SIMULATED:
            SIMULATOR.launch(self, count, arguments)
        else:
            self._launcher(-(-count // BLOCK_THREADS), BLOCK_THREADS, count, arguments)
