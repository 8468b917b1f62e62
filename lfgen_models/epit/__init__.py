"""EPIT (Liang et al., ICCV 2023), a transformer on epipolar-plane images (EPIs) for light-field super-resolution.

EPIT enlarges each view. EPIT-ASR, its version for angular super-resolution, makes new views between the four corners.
"""

from lfgen_models.epit.inference import infer
from lfgen_models.epit.method import EpitMethod, load_method
from lfgen_models.epit.settings import PRESETS, EpitSettings
from lfgen_models.epit.task import EpitTask as make_task

__all__ = ["PRESETS", "EpitMethod", "EpitSettings", "infer", "load_method", "make_task"]
