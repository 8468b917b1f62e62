"""The first half of the learned guide: a plane sweep whose costs a small network reads.

It finds the new view's disparity, and which corners see each of its pixels. Corners come as (4, 3, H, W), row by row:
OFF and ON counts, and a channel that is 1 inside the picture. Disparities are measured from corner to corner.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgen_models.s2d_lfe.guide import CORNERS, bilinear_weights
from lfgen_models.s2d_lfe.layers import enlarged, smoothed, zeroed

CELL_PX = 2
"""Matching is done for cells of this size."""
_POOLING_CELLS = (1, 2, 4, 8)
"""Costs are pooled over squares of each of these sizes, since events are sparse and edges of objects are sharp."""
_FIRST, _SECOND = torch.triu_indices(4, 4, 1).tolist()
"""The six pairs of corners."""
_HIDDEN = 12
_FIRST_SHARPNESS = 2.0
"""Before training, a plane's logit is minus this times the sum of its log costs."""
_LOGIT_GAIN = 4.0
"""Lets the learned part of a logit soon grow as large as that."""
_ENERGY_FLOOR = 0.01
_COST_FLOOR = 0.02
_WEIGHT_FLOOR = 1e-3
"""Lets the far corners stand in for a view on the grid's edge, where their bilinear weight is 0."""
_PEAK_PLANES = 2
_CHUNK_CELLS = 2**16


class Match(NamedTuple):
    """What matching finds for each cell of the new view, as (N, C, h, w)."""

    disparity_px: Tensor
    confidence: Tensor
    """The probability of the planes around that disparity."""
    shares: Tensor
    """The weight of each of the four corners."""
    expected: Tensor
    """The smoothed OFF and ON counts, averaged over all planes by their probability."""


class Matcher(nn.Module):
    """Scores each plane with the same weights, so it takes any number of planes at any disparities."""

    def __init__(self) -> None:
        super().__init__()
        self.scales = nn.ModuleList(nn.Conv2d(len(_FIRST) + 1, _HIDDEN, 1) for _ in _POOLING_CELLS)
        self.geometry = nn.Conv2d(len(CORNERS) + 2, _HIDDEN, 1)
        self.coarse = nn.Conv2d(_HIDDEN, _HIDDEN, 3, padding=1, padding_mode="replicate")
        self.out = zeroed(nn.Conv2d(_HIDDEN, 1 + len(CORNERS), 1))

    def forward(self, corners: Tensor, place: Tensor, planes_px: Tensor, margin_px: int) -> Match:
        """Match one view, at ``place`` (2,) in 0..1. It covers the corners' pictures less ``margin_px`` all round."""
        counts, inside = corners.split(2, 1)
        corners = torch.cat([smoothed(counts) * inside, inside], 1)
        cells = [math.ceil((side - 2 * margin_px) / CELL_PX) for side in corners.shape[-2:]]
        parts = [
            self._score(_swept(corners, place, part, cells, margin_px), place, part - planes_px[0])
            for part in planes_px.split(max(_CHUNK_CELLS // (cells[0] * cells[1]), 1))
        ]
        logits, shares, blends = map(torch.cat, zip(*parts, strict=True))
        chances = logits.float().softmax(0)
        # A mean over all planes would lie between two surfaces, so the disparity is that of the highest peak alone.
        numbers = torch.arange(len(chances), device=chances.device).view(-1, 1, 1, 1)
        peak = chances * ((numbers - chances.max(0).indices).abs() <= _PEAK_PLANES)
        confidence = peak.sum(0)
        disparity_px = (peak * planes_px.view(-1, 1, 1, 1)).sum(0) / confidence
        return Match(disparity_px, confidence, (peak * shares).sum(0) / confidence, (chances * blends).sum(0))

    def _score(self, swept: Tensor, place: Tensor, nearness_px: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From the swept corners (P, 4, 3, h, w), return each plane's logit, the corners' shares and their blend."""
        counts, inside = swept[:, :, :2], swept[:, :, 2]
        roots = (counts + 0.25).sqrt() - 0.5  # So that a few bright edges do not outvote all the texture.
        energies = roots.square().sum(2)
        differences = (roots[:, _FIRST] - roots[:, _SECOND]).square().sum(2)
        both = inside[:, _FIRST] * inside[:, _SECOND]
        sums = torch.cat([differences * both, (energies[:, _FIRST] + energies[:, _SECOND]) * both], 1)
        pyramid = [sums.contiguous(memory_format=torch.channels_last)]
        for _ in _POOLING_CELLS[1:]:
            pyramid.append(functional.avg_pool2d(pyramid[-1], 2, ceil_mode=True))
        prior = bilinear_weights(place)[:, None, None] * inside + _WEIGHT_FLOOR * (inside + _WEIGHT_FLOOR)
        hidden, misfit = _read_costs(self.scales[-1], pyramid[-1])
        for level in reversed(range(len(pyramid) - 1)):
            own, own_misfit = _read_costs(self.scales[level], pyramid[level])
            hidden, misfit = own + enlarged(hidden, 2, own), own_misfit + enlarged(misfit, 2, own)
            if level == 1:
                hidden = hidden + self.coarse(functional.relu(hidden))
        nearness = nearness_px.view(-1, 1, 1, 1).expand_as(misfit)
        geometry = torch.cat([prior.sqrt(), nearness.log1p() / 2, inside.mean(1, keepdim=True)], 1)
        hidden = hidden + self.geometry(geometry.contiguous(memory_format=torch.channels_last))
        logit, visible = self.out(functional.relu(hidden)).contiguous().split([1, len(CORNERS)], 1)
        shares = (visible + prior.log()).softmax(1)
        return _LOGIT_GAIN * logit - _FIRST_SHARPNESS * misfit, shares, (shares[:, :, None] * counts).sum(1)


def _read_costs(layer: nn.Module, sums: Tensor) -> tuple[Tensor, Tensor]:
    """From the pairs' squared differences and energies (P, 12, h, w), return features and the log cost of all pairs.

    A cost is a difference over an energy, or it would be least wherever a wrong plane happens to meet no events.
    """
    difference, energy = (smoothed(sums) + _ENERGY_FLOOR).chunk(2, 1)
    costs, whole = (difference / energy + _COST_FLOOR).log(), energy.mean(1, keepdim=True)
    features = layer(torch.cat([costs + 1, whole.log() / 2 + 1], 1))  # The numbers centre the inputs, roughly.
    return features, (difference.mean(1, keepdim=True) / whole + _COST_FLOOR).log()


def _swept(corners: Tensor, place: Tensor, planes_px: Tensor, cells: list[int], margin_px: int) -> Tensor:
    """Sample the corners where each plane puts the middles of the new view's cells. Returns (P, 4, C, h, w)."""
    shifts_px = (place - place.new_tensor(CORNERS))[:, None] * planes_px[:, None]
    y, x = (
        (margin_px + CELL_PX * (torch.arange(count, device=place.device) + 0.5) + shift_px[..., None]) * 2 / side - 1
        for count, shift_px, side in zip(cells, shifts_px.unbind(2), corners.shape[-2:], strict=True)
    )
    grid = torch.stack(torch.broadcast_tensors(x[:, :, None], y[..., None]), -1)
    swept = functional.grid_sample(corners, grid.flatten(1, 2), align_corners=False)
    return swept.unflatten(2, (len(planes_px), -1)).permute(2, 0, 1, 3, 4)
