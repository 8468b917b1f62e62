"""Compile kernels for the CPU with numba, and keep them in a disk cache that cannot go stale.

numba checks only the file that defines a cached function, so it runs old code after a callee or a constant in
another file has changed. Here the cache folder is named by a hash of every simgen module that the kernel's module
imports, directly or not.
"""

import ast
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from simgen.files.paths import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE_PARENT = Path(__file__).parents[2]
# With NumPy's error model, division by zero gives inf or NaN, so loops need no test for a zero divisor.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


@cache
def _source_and_imports(module: str) -> tuple[bytes, tuple[str, ...]]:
    """Return a simgen module's source and the names that it imports. Both are empty for any other name."""
    stem = _PACKAGE_PARENT.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if module.split(".")[0] != "simgen" or not path.is_file():
        return b"", ()
    source = path.read_bytes()
    imports: list[str] = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            # Each imported name may be a submodule.
            imports += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return source, tuple(imports)


@cache
def _source_hash(module: str) -> str:
    """A hash of ``module`` and of all simgen modules that it imports at its top level, directly or not."""
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name], imports = _source_and_imports(name)
            pending += imports
    return hashlib.sha256(b"\0".join(sources[name] for name in sorted(sources))).hexdigest()[:16]


@contextmanager
def cached_with(module: str) -> Iterator[None]:
    """Cache the functions that numba wraps inside this block in the folder for ``module``'s ``_source_hash``."""
    # numba reads this setting when it wraps the function, so other users of numba never see ours.
    theirs = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "kernels" / _source_hash(module))
    try:
        yield
    finally:
        numba.config.CACHE_DIR = theirs


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    with cached_with(function.__module__):
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    save = dispatcher._cache.save_overload

    def save_if_possible(*arguments: Any) -> None:
        # The cache only saves time, so a full disk there is no reason to stop.
        with suppress(OSError):
            save(*arguments)

    dispatcher._cache.save_overload = save_if_possible
    return cast(Function, dispatcher)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. LLVM inlines it, and it may not allocate arrays."""
    # Without numba's runtime (NRT), passing an array costs no atomic reference counting.
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))
