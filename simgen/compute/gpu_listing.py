"""List the GPUs that CUDA can use. Importing this module loads neither numba nor CUDA."""

import os
from dataclasses import dataclass

from simgen.child_process import ChildCrashError, ChildTimeoutError, run_in_subprocess
from simgen.errors import InputError

SIMULATOR = "Numba's CUDA simulator"
VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"

_TIMEOUT_S = 120
_ANY_PROCESS = 0  # CU_COMPUTEMODE_DEFAULT
_NO_DEVICE = "NVIDIA's driver finds none"
_CAUSES = {"driver library cannot be found": "NVIDIA's driver is not installed", "CUDA_ERROR_NO_DEVICE": _NO_DEVICE}
"""Plain words for why there is no GPU, by a part of numba's message."""


@dataclass(frozen=True)
class Gpu:
    number: int
    """Its place among the visible GPUs, from 0."""
    name: str
    selector: str
    """The ``CUDA_VISIBLE_DEVICES`` that shows a process this GPU alone."""
    shared_bytes: int = 0
    """Its memory, or 0 if its compute mode lets only one process use it."""

    def __str__(self) -> str:
        return f"GPU {self.number} ({self.name})"


def visible_gpus() -> list[Gpu]:
    """Return at least one GPU, or raise ``InputError`` with the reason why there is none.

    A child process asks the driver, since a broken one can crash or hang whatever loads it.
    """
    setting = os.environ.get(VISIBLE_DEVICES)
    try:
        cards, fault = run_in_subprocess(f"{__name__}:listing", timeout_s=_TIMEOUT_S)
    except ChildTimeoutError:
        cards, fault = [], f"NVIDIA's driver has not answered for {_TIMEOUT_S} s"
    except ChildCrashError as error:
        cards, fault = [], f"numba-cuda failed: {error}"
    if not cards:
        within = "" if setting is None else f" with {VISIBLE_DEVICES}={setting!r}"
        raise InputError(f"no GPU can be used{within} ({fault})")
    selectors = [part.strip() for part in setting.split(",")] if setting else list(map(str, range(len(cards))))
    pairs = enumerate(zip(cards, selectors, strict=False))
    return [Gpu(number, name, selector, shared_bytes) for number, ((name, shared_bytes), selector) in pairs]


def gpu_names() -> list[str]:
    """Name the visible GPUs. This loads the driver into this process, but creates no context."""
    from numba import config, cuda

    return [SIMULATOR] if config.ENABLE_CUDASIM else [gpu.name for gpu in cuda.gpus]


def _shared_bytes() -> list[int]:
    from numba import config, cuda
    from numba.cuda.cudadrv.driver import driver

    if config.ENABLE_CUDASIM:
        return [0]
    return [driver.cuDeviceTotalMem(gpu.id) if gpu.COMPUTE_MODE == _ANY_PROCESS else 0 for gpu in cuda.gpus]


def listing() -> tuple[list[tuple[str, int]], str]:
    """Return each GPU's name and ``shared_bytes``, and the reason to give if there is none."""
    from numba import cuda

    try:
        return list(zip(gpu_names(), _shared_bytes(), strict=True)), _NO_DEVICE
    except cuda.CudaSupportError as error:
        text = " ".join(str(error).split()).rstrip(": .")
        return [], next((cause for sign, cause in _CAUSES.items() if sign in text), text)
