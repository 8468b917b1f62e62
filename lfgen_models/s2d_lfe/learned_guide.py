"""The learned guide, which estimates the new view's mean counts from the corners. It is not in the paper.

After matching, each pixel is a weighted mean of the 3x3 pixels around its place in each corner. A network chooses the
weights: how much each corner counts, and a Gaussian that can stretch along an edge. Edges in a count map are about a
pixel wide, so a plain warp, which interpolates across them, loses much even where the disparity is right.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgen_models.s2d_lfe.guide import CORNERS
from lfgen_models.s2d_lfe.layers import enlarged, zeroed
from lfgen_models.s2d_lfe.matching import CELL_PX, Match, Matcher

MIN_MARGIN_PX = 4
"""Covers the pixels around a place that are smoothed or averaged."""
_FIRST_WIDTHS_PX = (0.35, 0.7)
"""The standard deviations of a narrow and a wide Gaussian before training. Their difference sharpens or smooths."""
_KERNEL_OUTPUTS = 3 + len(CORNERS)
_INPUTS = 7 * len(CORNERS) + 7
_MIDDLE_TAP = 4
_TINY = 1e-6


class Surroundings(NamedTuple):
    """What a guide is given: the corners around the part of each new view that is wanted."""

    corners: Tensor
    """(N, 4, 3, H + 2 * margin, W + 2 * margin), row by row, as ``with_margin`` gives them."""
    coordinates: Tensor
    """Each new view's row and column in 0..1, (N, 2)."""
    planes_px: list[Tensor]
    """The disparities to search for each view, from corner to corner. They rise from that of infinity."""
    margin_px: int

    @property
    def crops(self) -> Tensor:
        """The corners' counts without the margin, (N, 4, 2, H, W)."""
        inner = slice(self.margin_px, -self.margin_px)
        return self.corners[:, :, :2, inner, inner]


def with_margin(counts: Tensor, margin_px: int) -> Tensor:
    """Give count maps (..., 2, H, W) a third channel of ones, and then a margin of zeros."""
    return functional.pad(torch.cat([counts, torch.ones_like(counts[..., :1, :, :])], -3), (margin_px,) * 4)


class Estimate(NamedTuple):
    """The guide's result, in counts with OFF first."""

    counts: Tensor
    """(N, 2, H, W). Training needs its gradient where it is negative, so it is not clipped."""
    aligned: Tensor
    """The corners, warped to the new view: (N, 4, 2, H, W)."""
    coarse: Tensor
    """The matcher's own estimate, (N, 2, H / 2, W / 2)."""


class LearnedGuide(nn.Module):
    """Has no layer that depends on the size of the views or the range of disparities."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.matcher = Matcher()
        self.stem = _convolution(_INPUTS, channels)
        self.context = nn.Sequential(
            nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(channels, channels, 2, 2), nn.ReLU(),
            _convolution(channels, channels), nn.ReLU(), _convolution(channels, channels), nn.ReLU(),
            _convolution(channels, channels),
        )  # fmt: skip
        self.detail = _convolution(channels, channels)
        self.kernels = zeroed(nn.Conv2d(channels, 1 + len(_FIRST_WIDTHS_PX) * _KERNEL_OUTPUTS, 1))
        self.merged = _convolution(2 * len(_FIRST_WIDTHS_PX), channels)
        self.finish = nn.Sequential(
            nn.ReLU(), _convolution(channels, channels), nn.ReLU(), zeroed(nn.Conv2d(channels, 6, 1))
        )

    def forward(self, given: Surroundings) -> Estimate:
        corners, coordinates, planes_px, margin_px = given
        found = (self.matcher(*one, margin_px) for one in zip(corners, coordinates, planes_px, strict=True))
        coarse = Match(*map(torch.stack, zip(*found, strict=True)))
        match = Match(
            *enlarged(torch.cat(coarse, 1), CELL_PX, given.crops).split([part.shape[1] for part in coarse], 1)
        )
        offsets = (coordinates[:, None] - coordinates.new_tensor(CORNERS))[..., None, None]
        taps, fractions_px = _taps(corners, offsets * match.disparity_px[:, None], margin_px)
        counts, inside = taps[:, :, :2], taps[:, :, 2]
        with torch.no_grad():
            down, across = (1 - _distances_px(fractions_px).abs()).clamp(min=0).unbind(2)
            aligned = (counts * (down[:, :, :, None] * across[:, :, None]).flatten(2, 3)[:, :, None]).sum(3)
            blend = (aligned * match.shares[:, :, None]).sum(1)
            inputs = [
                2 * (_compressed(aligned) - _compressed(blend)[:, None]).flatten(1, 2),
                2 * (_compressed(counts[:, :, :, _MIDDLE_TAP]) - _compressed(aligned)).flatten(1, 2),
                2 * fractions_px.flatten(1, 2),
                2 * match.shares,
                _compressed(blend),
                _compressed(match.expected),
                match.confidence,
                _compressed(match.disparity_px) / 2,
                (-match.disparity_px.abs()).exp(),  # Cameras that see the very same light also round it alike.
            ]
        features = functional.relu(self.stem(_channels_last(torch.cat(inputs, 1))))
        features = features + self.detail(functional.relu(features + enlarged(self.context(features), 2, features)))
        correction_px, *kernels = self.kernels(features).float().contiguous().split([1, *[_KERNEL_OUTPUTS] * 2], 1)
        distances_px = _distances_px(fractions_px + offsets * correction_px[:, None])
        prior = (match.shares + _TINY).log()[:, :, None] + (inside + _TINY).log()
        narrow, wide = (
            _kernel_mean(counts, distances_px, prior, kernel, width_px)
            for kernel, width_px in zip(kernels, _FIRST_WIDTHS_PX, strict=True)
        )
        merged = self.merged(_channels_last(torch.cat([_compressed(narrow), 2 * _compressed(narrow - wide)], 1)))
        sharpening, gain, extra = self.finish(features + merged).float().chunk(3, 1)
        result = narrow + sharpening * (narrow - wide) + gain * wide + extra * wide.sum(1, keepdim=True).clamp(max=1)
        return Estimate(result, aligned, coarse.expected)


def _taps(corners: Tensor, shifts_px: Tensor, margin_px: int) -> tuple[Tensor, Tensor]:
    """Read the 3x3 pixels around each pixel's (y, x) plus ``shifts_px`` (N, 4, 2, H, W), as (N, 4, C, 9, H, W).

    With them comes how far that place lies from the middle one, (N, 4, 2, H, W).
    """
    (height, width), device = shifts_px.shape[-2:], corners.device
    padded, whole_px = functional.pad(corners, (3, 3, 3, 3)), shifts_px.detach().round()
    rows, columns = padded.shape[-2:]
    y = (whole_px[:, :, 0].long() + torch.arange(height, device=device)[:, None] + margin_px + 3).clamp(1, rows - 2)
    x = (whole_px[:, :, 1].long() + torch.arange(width, device=device) + margin_px + 3).clamp(1, columns - 2)
    steps = torch.tensor([down * columns + across for down in (-1, 0, 1) for across in (-1, 0, 1)], device=device)
    index = ((y * columns + x)[:, :, None] + steps[:, None, None]).flatten(2)
    taps = padded.flatten(3).gather(3, index[:, :, None].expand(-1, -1, corners.shape[2], -1))
    return taps.unflatten(3, (len(steps), height, width)), shifts_px - whole_px


def _distances_px(fractions_px: Tensor) -> Tensor:
    """Return how far the three rows, and the three columns, of taps lie from the wanted place: (N, 4, 2, 3, H, W)."""
    return fractions_px.new_tensor([-1, 0, 1])[:, None, None] - fractions_px[:, :, :, None]


def _kernel_mean(counts: Tensor, distances_px: Tensor, prior: Tensor, kernel: Tensor, width_px: float) -> Tensor:
    """Average the taps (N, 4, 2, 9, H, W) under a Gaussian, to (N, 2, H, W).

    ``kernel`` (N, 7, H, W) holds the log precision along each axis, their correlation, and a logit for each corner.
    """
    down, across = (distances_px * (kernel[:, None, :2, None].clamp(-3, 3).exp() / width_px)).unbind(2)
    slant = kernel[:, 2, None, None].mul(2).tanh()
    by_row = kernel[:, 3:, None] - down.square() / 2
    logits = (
        by_row[:, :, :, None] - (across.square() / 2)[:, :, None] + (slant * down)[:, :, :, None] * across[:, :, None]
    )
    weights = (logits.flatten(2, 3) + prior).flatten(1, 2).softmax(1).view_as(prior)
    return torch.stack([(weights * polarity).sum((1, 2)) for polarity in counts.unbind(2)], 1)


def _compressed(values: Tensor) -> Tensor:
    return values.sign() * values.abs().log1p()


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)


def _convolution(channels_in: int, channels_out: int) -> nn.Conv2d:
    return nn.Conv2d(channels_in, channels_out, 3, padding=1)
