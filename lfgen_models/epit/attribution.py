"""Compute what EPIT looks at: its attention across views, and local attribution maps (Gu and Dong, CVPR 2021)."""

from itertools import pairwise

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor

from lfgen_models.epit.method import EpitMethod

TARGET_PX = 4
"""The side, in input pixels, of the square whose detail is attributed."""
BLUR_PX = 1.2
"""The sigma of the Gaussian blur at the start of the integration path."""
_PATH_STEPS = 16


def attention_maps(method: EpitMethod, luma: np.ndarray, line: int) -> np.ndarray:
    """Return the attention weights of each block's second transformer, on one EPI through the middle view.

    ``luma`` is (U, V, H, W), and ``line`` is the EPI's row of pixels, or its column for a vertical EPI. The result
    is (blocks, key's view, query's pixel, key's pixel), for the queries of the middle view.
    """
    horizontal = method.settings.network.directions[-1] == "horizontal"
    across, pixels = luma.shape[0::2] if horizontal else luma.shape[1::2]
    chosen = (across // 2 - across) * pixels + line
    units = [block.get_submodule("transformers")[-1] for block in method.network.blocks]  # type: ignore[index]
    seen: dict[torch.nn.Module, list[Tensor]] = {unit: [] for unit in units}

    def keep(unit: torch.nn.Module, arguments: tuple[Tensor]) -> None:
        seen[unit].extend(arguments[0])

    hooks = [unit.register_forward_pre_hook(keep) for unit in units]
    try:
        with torch.no_grad():
            method.network.features(method.as_batch(luma[..., None]))
    finally:
        for hook in hooks:
            hook.remove()
    # A shared transformer has also seen the first unit's EPIs, so ``chosen`` is an index from the end.
    weights = torch.cat([unit.attention(seen[unit][chosen][None]) for unit in units]).detach()
    return weights[:, :, weights.shape[2] // 2].permute(0, 3, 1, 2).cpu().numpy()


def attribution(method: EpitMethod, luma: np.ndarray, top: int, left: int) -> np.ndarray:
    """Return each input pixel's contribution (U, V, H, W) to the detail in a square of the result.

    These are integrated gradients, along a path from the blurred input to the input itself.
    """
    sigmas = np.linspace(BLUR_PX, 0, _PATH_STEPS + 1)
    path = (method.as_batch(gaussian_filter(luma, sigma, axes=(2, 3))[..., None]) for sigma in sigmas)
    total = np.zeros(luma.shape, np.float32)
    for before, after in pairwise(path):
        middle = ((before + after) / 2).requires_grad_()
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(detail(method, middle, top, left), middle)
        total += (gradient * (after - before))[0, ..., 0].cpu().numpy()
    return total


def detail(method: EpitMethod, images: Tensor, top: int, left: int) -> Tensor:
    """Return the summed absolute gradient in a square of the result's middle view."""
    result, scale = method.network(images)[0, ..., 0], method.network.head.scale
    view = result[result.shape[0] // 2, result.shape[1] // 2]
    square = view[scale * top : scale * (top + TARGET_PX), scale * left : scale * (left + TARGET_PX)]
    return square.diff(dim=0).abs().sum() + square.diff(dim=1).abs().sum()
