"""Stand-ins for a GPU. Use ``with emulated():`` or ``with compiled_to_ptx() as ptx:`` around code that launches.

``emulated`` compiles the kernels' bodies for the CPU, with bounds checks, and runs their threads in shuffled order.
``compiled_to_ptx`` runs nothing, and fills a dict with each launched kernel's PTX for the types of that launch.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numba
import numpy as np
import pytest
from numba import cuda
from numba.cuda.cudadrv import driver

from simgen.compute.cuda import runtime
from simgen.compute.cuda.simulator import compiled_for_cpu

GARBAGE = 0xFF  # As a float it is NaN, which even a weight of 0 does not hide.


class Memory:
    """A device array: the host cannot read or write its elements."""

    def __init__(self, array):
        assert array.flags.c_contiguous
        self.array, self.shape, self.dtype, self.size, self.ndim = (
            array,
            array.shape,
            array.dtype,
            array.size,
            array.ndim,
        )

    @property
    def nbytes(self):
        return self.array.nbytes

    def __len__(self):
        return len(self.array)

    def __getitem__(self, index):
        assert isinstance(index, slice) or self.ndim > 1
        return Memory(self.array[index])

    def reshape(self, *shape):
        return Memory(self.array.reshape(*shape))

    def view(self, dtype):
        return Memory(self.array.view(dtype))

    def copy_to_host(self):
        return self.array.copy()


def _copy(function, target, source, size):
    assert isinstance(target, Memory) == (function is not driver.device_to_host)
    assert isinstance(source, Memory) == (function is not driver.host_to_device)
    target, source = (getattr(each, "array", each).reshape(-1, copy=False).view(np.uint8) for each in (target, source))
    assert size <= min(len(target), len(source))
    target[:size] = source[:size]


def _garbage(shape, dtype):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = GARBAGE
    return array


def _on_host(value):
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(_on_host, value))
    if isinstance(value, Memory):
        return value.array
    assert np.isscalar(value), f"{type(value)} would be copied to the device and back at each launch"
    return value


@contextmanager
def _replaced(launch, allocate):
    memory = SimpleNamespace(
        to_device=lambda array: Memory(array.copy()),
        device_array=lambda shape, dtype: Memory(allocate(shape, dtype)),
        pinned_array=allocate,
    )
    with ExitStack() as stack:
        for name, function in vars(memory).items():
            stack.enter_context(patch.object(cuda, name, function))
        stack.enter_context(patch.object(runtime, "_copy", _copy))
        stack.enter_context(patch.object(runtime.GpuKernel, "launch", launch))
        yield


def emulated(seed=0):
    rng = np.random.default_rng(seed)

    def launch(kernel, count, arguments):
        compiled_for_cpu(kernel.body)(rng.permutation(count).astype(np.int32), _on_host(arguments))

    return _replaced(launch, _garbage)


def real():
    """As ``emulated``, for a test that needs a GPU."""
    if not cuda.is_available():
        pytest.skip("no GPU")
    return nullcontext()


@cache
def _ptx(kernel, types, capability):
    # Device functions ask the driver for the card's generation.
    with patch("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=capability)):
        return cuda.compile_ptx(kernel.dispatcher.py_func, types, cc=capability)[0]


@contextmanager
def compiled_to_ptx(capability=(9, 0)):
    """New device memory holds zeros, since no kernel fills it."""
    ptx = {}

    def launch(kernel, count, arguments):
        ptx[kernel.dispatcher.__name__] = _ptx(kernel, (numba.int64, numba.typeof(_on_host(arguments))), capability)

    with _replaced(launch, np.zeros):
        yield ptx


def emulate_from_now_on():
    """For child processes, which have no ``with`` to enter."""
    _FOREVER.enter_context(emulated())


_FOREVER = ExitStack()
