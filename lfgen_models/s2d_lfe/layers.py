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


def drawn(counts: Tensor) -> Tensor:
    """Do what ``to_picture`` does, with gradients, for counts (..., 2, H, W) that are already divided by the scale."""
    off, on = counts.unbind(-3)
    ink = (on + off).clamp(max=1)
    return torch.stack([ink * on + 1 - ink, 1 - ink, ink * off + 1 - ink], -3)


def pad_to_multiple(pictures: Tensor, multiple_px: int) -> Tensor:
    """Pad pictures (..., H, W) below and to the right with white, which means no events."""
    height, width = pictures.shape[-2:]
    return functional.pad(pictures, (0, -width % multiple_px, 0, -height % multiple_px), value=1.0)


def in_chunks(network: Callable[[Tensor], Tensor], batch: Tensor, size: int) -> Tensor:
    """Return ``network(batch)``, computed ``size`` items at a time to save memory if no gradients are kept."""
    return network(batch) if torch.is_grad_enabled() else torch.cat([network(part) for part in batch.split(size)])


def smoothed(images: Tensor) -> Tensor:
    """Return the mean of each pixel's 3x3 neighbourhood, for images (N, C, H, W)."""
    padded = functional.pad(images, (1, 1, 1, 1), "replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def enlarged(images: Tensor, factor: int, like: Tensor) -> Tensor:
    """Enlarge images (N, C, H, W) bilinearly, and cut them to the size of ``like``."""
    return functional.interpolate(images, scale_factor=factor, mode="bilinear")[..., : like.shape[-2], : like.shape[-1]]
