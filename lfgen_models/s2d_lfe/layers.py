"""Small helpers that S2D-LFE's networks share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

MIN_INK = 1e-3
"""The floor under a pixel's ink when dividing by it. Ink is 1 minus the green of a picture, so 0 is no events."""


def zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    """Zero the layer's parameters and return it, so that a residual block that ends in it starts as the identity."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def remove_group_norms(network: nn.Module) -> None:
    """Remove every group norm, since its statistics differ between a small crop of a sparse map and the whole map."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.GroupNorm):
                setattr(module, name, nn.Identity())


def pad_to_multiple(pictures: Tensor, multiple_px: int) -> Tensor:
    """Pad pictures (..., H, W) below and to the right with white, which means no events."""
    height, width = pictures.shape[-2:]
    return functional.pad(pictures, (0, -width % multiple_px, 0, -height % multiple_px), value=1.0)


def in_chunks(network: Callable[[Tensor], Tensor], batch: Tensor, size: int) -> Tensor:
    """Return ``network(batch)``, computed ``size`` items at a time to save memory if no gradients are kept."""
    return network(batch) if torch.is_grad_enabled() else torch.cat([network(part) for part in batch.split(size)])
