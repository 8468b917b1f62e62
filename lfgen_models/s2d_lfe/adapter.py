"""The angular prompt, which tells the UNet which view to make, and the LFE-adapter, which shows it the corners."""

from collections.abc import Sequence

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn.functional import silu

_CORNERS = 4
_EPI_KERNEL = 3


class AngularPrompt(nn.Module):
    """Embeds coordinates (N, 2) in 0..1 as (N, width).

    The layers are our choice: row and column each go through two linear layers, and a third joins them. There is no
    sinusoidal encoding, so that the embedding interpolates between the training grid's coordinates. It is added to the
    time embedding, and scales and shifts each corner's features at the adapter's input.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.row, self.column = (nn.Sequential(nn.Linear(1, width), nn.SiLU(), nn.Linear(width, width)) for _ in "uv")
        self.join = nn.Linear(2 * width, width)

    def forward(self, coordinates: Tensor) -> Tensor:
        row, column = (4 * coordinates - 2).split(1, 1)
        return self.join(torch.cat([self.row(row), self.column(column)], 1))


class AcrossViews(nn.Module):
    """A residual convolution whose kernel spans the two views along each of ``axes``, which are "u", "v" or "u v"."""

    def __init__(self, channels: int, axes: str, kernel: tuple[int, int]) -> None:
        super().__init__()
        others = " ".join(axis for axis in "uv" if axis not in axes)
        self._grouped = f"(n {others}) ({axes} c) h w"
        joint = channels * 2 ** len(axes.split())
        self.gather = nn.Conv2d(joint, channels, kernel, padding="same")
        self.spread = nn.Conv2d(channels, joint, 1)

    def forward(self, views: Tensor) -> Tensor:
        """Map the corners' features (N * 2 * 2, C, h, w) to the same shape."""
        grouped = rearrange(views, f"(n u v) c h w -> {self._grouped}", u=2, v=2)
        change = self.spread(silu(self.gather(grouped)))
        return views + rearrange(change, f"{self._grouped} -> (n u v) c h w", u=2, v=2)


class AdapterBlock(nn.Module):
    """One level of the adapter: spatial, angular and EPI convolutions, then downsampling.

    The sizes are our choice. Angular and EPI kernels span the two views of an axis. EPI kernels are 3 pixels long,
    horizontal and then vertical. Angular downsampling is a 1x1 convolution over the four views.
    """

    def __init__(self, channels_in: int, channels: int, signal_channels: int, stride: int) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(channels_in, channels_in, 3, padding=1)
        self.angular = AcrossViews(channels_in, "u v", (1, 1))
        self.geometry = nn.Sequential(
            AcrossViews(channels_in, "v", (1, _EPI_KERNEL)), AcrossViews(channels_in, "u", (_EPI_KERNEL, 1))
        )
        self.spatial_down = nn.Conv2d(channels_in, channels, stride, stride)
        self.angular_down = nn.Conv2d(_CORNERS * channels, signal_channels, 1)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return the views for the next block, and the feature map that is added to the UNet's at this level."""
        content = self.angular(views + silu(self.spatial(views)))
        views = self.spatial_down(self.geometry(content))
        return views, self.angular_down(rearrange(views, "(n k) c h w -> n (k c) h w", k=_CORNERS))


class LfeAdapter(nn.Module):
    """Turns the corners' latents (N, 4, C, h, w) and the prompt into a "signal" for each UNet level, finest first.

    A signal is a feature map that is added to the input of one of the UNet's four down blocks. By our choice the first
    adapter block keeps its resolution, so that the sizes match.
    """

    def __init__(self, latent: int, prompt_width: int, channels: Sequence[int], signal_channels: Sequence[int]) -> None:
        super().__init__()
        self.stem = nn.Conv2d(latent, channels[0], 3, padding=1)
        self.modulation = nn.Linear(prompt_width, 2 * _CORNERS * channels[0])
        self.blocks = nn.ModuleList(
            AdapterBlock(channels[max(level - 1, 0)], channels[level], signal, 2 if level else 1)
            for level, signal in enumerate(signal_channels)
        )

    def forward(self, corners: Tensor, prompt: Tensor) -> list[Tensor]:
        gain, offset = rearrange(self.modulation(silu(prompt)), "n (two k c) -> two (n k) c 1 1", two=2, k=_CORNERS)
        views = self.stem(corners.flatten(0, 1)) * (1 + gain) + offset
        signals = []
        for block in self.blocks:
            views, signal = block(views)
            signals.append(signal)
        return signals
