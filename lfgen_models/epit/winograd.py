"""A 3x3 convolution that trains faster on a CPU, by Winograd's F(4x4, 3x3) (Lavin and Gray, 2016).

A tile of 4x4 outputs takes 36 products for each pair of channels, in place of 144. cuDNN does the same on a GPU, but
PyTorch does not on a CPU. Each step is one matrix product over all tiles.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgen_models.epit.chunks import is_plain_cpu

_TILE_PX = 4
_WINDOW_PX = _TILE_PX + 2
_MIN_CHANNELS = 64
"""With fewer, transforming the tiles costs about as much as it saves."""


def _transforms() -> tuple[Tensor, ...]:
    """Return the matrices of a flattened window (36, 36), kernel (36, 9) and tile of outputs (16, 36).

    They evaluate polynomials at five points and at infinity, and interpolate their product (Toom-Cook).
    """
    points = torch.tensor([0, 1, -1, 2, -0.5], dtype=torch.float64)  # These round less than the usual 2 and -2.

    def values(coefficients: int) -> Tensor:
        return torch.cat([points[:, None] ** torch.arange(coefficients), torch.eye(coefficients)[-1:]])

    along_one_axis = values(_WINDOW_PX).inverse().T, values(3), values(_TILE_PX).T
    return tuple(torch.kron(one.contiguous(), one.contiguous()).float() for one in along_one_axis)


_WINDOW, _KERNEL, _OUTPUT = _transforms()


class Conv3x3(nn.Conv2d):
    """``nn.Conv2d`` with zero padding and no bias. Only training on a CPU differs from it, and only by rounding."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, padding=1, bias=False)

    def forward(self, images: Tensor) -> Tensor:
        fits = self.in_channels >= _MIN_CHANNELS and all(side % _TILE_PX == 0 for side in images.shape[2:])
        if self.training and fits and is_plain_cpu(images):
            return _Convolution.apply(images, self.weight)
        return super().forward(images)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(images, weight)
        return _convolved(_windows(images), weight, images)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        """The images' gradient is a convolution with the mirrored kernel, and the kernel's shares its windows."""
        images, weight = context.saved_tensors
        windows, channels = _windows(gradient), len(weight)
        tiles = (_OUTPUT.T @ _tiles(images).reshape(_TILE_PX**2, -1)).view(windows.shape)
        mirrored = _KERNEL.T @ (windows.mT @ tiles).flatten(1)
        weight_gradient = mirrored.flip(0).view(3, 3, channels, channels).permute(2, 3, 0, 1)
        return _convolved(windows, weight.flip(2, 3).transpose(0, 1), images), weight_gradient


def _windows(images: Tensor) -> Tensor:
    """Turn (N, C, H, W) into each tile's transformed window of inputs, (36, tiles, C)."""
    padded = functional.pad(images.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
    windows = padded.unfold(1, _WINDOW_PX, _TILE_PX).unfold(2, _WINDOW_PX, _TILE_PX).permute(4, 5, 0, 1, 2, 3)
    return (_WINDOW @ windows.reshape(len(_WINDOW), -1)).view(len(_WINDOW), -1, images.shape[1])


def _tiles(images: Tensor) -> Tensor:
    """View (N, C, H, W) as (4, 4, N, H / 4, W / 4, C)."""
    return images.unflatten(3, (-1, _TILE_PX)).unflatten(2, (-1, _TILE_PX)).permute(3, 5, 0, 2, 4, 1)


def _convolved(windows: Tensor, weight: Tensor, like: Tensor) -> Tensor:
    kernels = (_KERNEL @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(len(_KERNEL), len(weight), -1)
    result = torch.empty_like(like, memory_format=torch.channels_last)
    tiles = _tiles(result)
    tiles.copy_((_OUTPUT @ (windows @ kernels).flatten(1)).view(tiles.shape))
    return result
