import ctypes
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

import numba
from numba.cuda.cudadrv.devicearray import DeviceNDArray
from numba.cuda.dispatcher import _Kernel

from simgen.compute.cuda.launcher import flatten
from simgen.render.raster.records import FACE


class Pair(NamedTuple):
    first: object
    second: object


def on_device(shape, dtype, address=0x7F00_0000_0000):
    memory = SimpleNamespace(device_ctypes_pointer=ctypes.c_void_p(address))
    return DeviceNDArray(shape, np.empty(shape, dtype).strides, dtype, gpu_data=memory)


def flattened(*arguments):
    kinds, parameters = [], []
    flatten(arguments, kinds, parameters)
    return tuple(kinds), parameters


def test_parameters_are_those_that_numba_would_pass():
    arrays = Pair(on_device((2, 3, 5), np.uint8), on_device((7,), FACE, 0x7F00_0000_1000))
    arguments = 2**40, (arrays, np.int32(-3), (True, 0.1, np.float32(0.2)))
    kernel, expected = _Kernel.__new__(_Kernel), []
    kernel.extensions = []
    kernel._prepare_args(numba.typeof(arguments), arguments, 0, [], expected)
    expected = [np.array(value) for value in expected]
    found = [np.array(value) for value in flattened(*arguments)[1]]
    assert [(value.dtype, value) for value in found] == [(value.dtype, value) for value in expected]


def test_arguments_share_compiled_code_only_if_their_types_are_equal():
    arrays = [on_device(*array) for array in (((2,), "f4"), ((3,), "f4"), ((2,), "i4"), ((2, 2), "f4"))]
    tuples = [(1, 2), Pair(1, 2), ((1,), 2), ((1, 2),), (1, 2.0)]
    values = [1, 2, 1.0, True, np.int32(1), np.float32(1), *arrays, *tuples]
    for a in values:
        for b in values:
            assert (flattened(a)[0] == flattened(b)[0]) == (numba.typeof(a) == numba.typeof(b))
