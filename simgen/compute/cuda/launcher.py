"""Launch compiled kernels through the CUDA driver.

numba's own launch infers the type of every argument and unpacks it anew, which takes longer than a step's kernels do.
Here that is done once for each device array.
"""

import threading
from typing import Any

import numba
import numpy as np
from cuda.core import LaunchConfig, Stream, launch

_NUMBERS = (int, float, np.number, np.bool_)


def _describe(array: Any) -> tuple[int, tuple[int, ...]]:
    """Return a number that identifies a device array's type, and the raw kernel parameters that pass the array."""
    # numba passes an array as (meminfo, parent, size, item size, data, *shape, *strides). The first two are null.
    no_owners, address = (0, 0), array.device_ctypes_pointer.value or 0
    parameters = *no_owners, array.size, array.dtype.itemsize, address, *array.shape, *array.strides
    return array._numba_type_._code, tuple(map(int, parameters))


def flatten(values: tuple[Any, ...], kinds: list[Any], parameters: list[Any]) -> None:
    """Append the arguments' raw values to ``parameters``, and to ``kinds`` a key that identifies their types."""
    kinds += type(values), len(values)
    for value in values:
        if described := getattr(value, "simgen_parameters", None):
            kinds.append(described[0])
            parameters += described[1]
        elif isinstance(value, tuple):
            flatten(value, kinds, parameters)
        elif isinstance(value, _NUMBERS):
            kinds.append(type(value))
            parameters.append(value)
        else:
            kind, fields = value.simgen_parameters = _describe(value)
            kinds.append(kind)
            parameters += fields


class Launcher(threading.local):
    """Launches one numba kernel. Each host thread loads it for itself, which also gives that thread a CUDA context."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._loaded: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    def __call__(self, blocks: int, block_threads: int, *arguments: Any) -> None:
        kinds: list[Any] = []
        parameters: list[Any] = []
        flatten(arguments, kinds, parameters)
        if (loaded := self._loaded.get(key := tuple(kinds))) is None:
            compiled = self._dispatcher.compile(tuple(map(numba.typeof, arguments)))
            # Stream 0 is the default stream, which numba's copies use too, so launches and copies stay in order.
            loaded = self._loaded[key] = Stream.from_handle(0), compiled.library.get_cufunc().kernel
        stream, function = loaded
        launch(stream, LaunchConfig(grid=blocks, block=block_threads), function, *parameters)
