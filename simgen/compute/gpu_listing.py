"""``python -m simgen.compute.gpu_listing`` prints JSON: the visible GPUs' names, and why there may be none."""

import json

import numba
from numba import cuda

from simgen.slots.gpu.selection import SIMULATOR

_NO_DEVICE = "NVIDIA's driver finds none"
_CAUSES = {"driver library cannot be found": "NVIDIA's driver is not installed", "CUDA_ERROR_NO_DEVICE": _NO_DEVICE}
"""By a part of numba's message."""


def gpu_names() -> list[str]:
    """It creates no context."""
    return [SIMULATOR] if numba.config.ENABLE_CUDASIM else [gpu.name for gpu in cuda.gpus]


def listing() -> tuple[list[str], str]:
    try:
        return gpu_names(), _NO_DEVICE
    except cuda.CudaSupportError as error:
        text = " ".join(str(error).split()).rstrip(": .")
        return [], next((cause for sign, cause in _CAUSES.items() if sign in text), text)


if __name__ == "__main__":
    print(json.dumps(listing()))
