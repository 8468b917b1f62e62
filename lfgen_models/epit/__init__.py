"""EPIT (Liang et al., ICCV 2023), a transformer on epipolar-plane images (EPIs) for light-field super-resolution.

EPIT enlarges each view. EPIT-ASR, its version for angular super-resolution, makes new views between the four corners.
"""

from functools import partial
from importlib import import_module
from typing import Any

from lfgen_models.epit.method import EpitMethod, load_method
from lfgen_models.epit.settings import PRESETS, EpitSettings
from lfgen_models.epit.task import EpitTask as make_task
from lfgen_models.sr import inference

__all__ = ["PRESETS", "EpitMethod", "EpitSettings", "infer", "load_method", "make_task"]


def _figure(name: str, *arguments: Any) -> Any:
    """Few calls draw a figure, so matplotlib is imported only here."""
    return getattr(import_module("lfgen_models.epit.figures"), f"{name}_figure")(*arguments)


infer = partial(inference.infer, load_method, {name: partial(_figure, name) for name in ("attention", "attribution")})
