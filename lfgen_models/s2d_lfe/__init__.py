"""S2D-LFE (Liu, Weng, Zhang and Xiong, CVPR 2025): a dense light field of events from its four corners."""

from lfgen_models.s2d_lfe.inference import infer
from lfgen_models.s2d_lfe.method import S2dMethod, load_method
from lfgen_models.s2d_lfe.settings import PRESETS, S2dSettings
from lfgen_models.s2d_lfe.task import S2dTask as make_task

__all__ = ["PRESETS", "S2dMethod", "S2dSettings", "infer", "load_method", "make_task"]
