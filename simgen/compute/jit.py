"""Compile kernels for the CPU with numba, and keep them in a disk cache that cannot go stale.

numba checks only the file that defines a cached function, so it runs old code after a callee or a constant in
another file has changed. Here the cache folder is named by a hash of every simgen module that the kernel's module
imports, directly or not.
"""

import gc
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from simgen.compute.sources import source_hash
from simgen.compute.subkernels import KernelCompiler, Subkernel
from simgen.files.paths import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

KERNEL_EVENT = "simgen:kernel"
"""A numba event that lasts while a kernel is looked up in the cache and, if need be, compiled. Its data is the name."""

# With NumPy's error model, division by zero gives inf or NaN, so loops need no test for a zero divisor.
_OPTIONS: dict[str, Any] = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def cached_with(module: str) -> Iterator[None]:
    """Cache the functions that numba wraps inside this block in the folder for ``module``'s ``source_hash``."""
    # numba reads this setting when it wraps the function, so other users of numba never see ours.
    theirs = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "kernels" / source_hash(module))
    try:
        yield
    finally:
        numba.config.CACHE_DIR = theirs


class _KernelCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that it can compile, of which finished code needs only the runtime.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):  # A power cut has left part of a file.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # The cache only saves time, so a full disk there is no reason to stop.
            super().save_overload(signature, compiled)


class _Kernel(CPUDispatcher):
    def compile(self, signature: Any) -> Any:
        name = f"{self.py_func.__module__}.{self.py_func.__qualname__}"
        with global_compiler_lock, event.trigger_event(KERNEL_EVENT, data=name):
            # The compiler makes millions of objects, and would spend a tenth of its time on looking for garbage.
            thresholds = gc.get_threshold()
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            try:
                return super().compile(signature)
            finally:
                gc.set_threshold(*thresholds)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = _Kernel(function, targetoptions=dict(_OPTIONS), pipeline_class=KernelCompiler)
    with cached_with(function.__module__):
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. LLVM inlines it, and it may not allocate arrays."""
    # Without numba's runtime (NRT), passing an array costs no atomic reference counting.
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, Subkernel(function, _OPTIONS | options))
