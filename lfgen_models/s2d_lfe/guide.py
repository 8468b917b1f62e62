"""The disparities that a guide searches, and the guide with no weights: a plane sweep that warps the corners.

With a guide, which is not in the paper, the diffusion only has to generate the difference from its estimate. Unlike the
``plane-sweep`` baseline, this one works on batches of pictures on the training device, and takes a soft argmin.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from einops import rearrange
from torch import Tensor
from torch.nn import functional

from lfgen_models.s2d_lfe.layers import MIN_INK, enlarged, smoothed
from lfgen_models.s2d_lfe.settings import S2dSettings
from simgen import InputError, Shard

CORNERS = ((0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0))
_STRIDE_PX = 2
"""Matching costs are computed at every second pixel."""
_POOLING_PX = (1, 2, 4, 8)
"""The matching costs are pooled over cells of each of these sizes, since events are sparse."""
_SHARPNESS = 8.0
"""The inverse temperature of the softmax over the planes."""
_COST_FLOOR = 1e-5
_BASE_WIDTH_PX = 128
"""The width of the views in the scenario lfe-mini, for which the guide's settings are given."""
_BASE_PARALLAX_PX_M = 33
"""The focal length times the distance between the corners, for lfe-mini's widest rig."""
_BASE_REACH_PX = 12
"""The default of ``guide_disparity_px``."""
_MAX_STRETCH = 16
_LEARNED_PLANES_POWER = 0.7
"""The learned guide interpolates between planes, so their number may grow more slowly than its reach."""
_SPACING_POWER = 1.5
"""Planes lie closer together towards infinity, where most of a street is."""


class SearchRange(NamedTuple):
    """The disparities that the guide searches in a clip."""

    stretch: float = 1.0
    """The factor on ``guide_planes`` and ``guide_disparity_px``. It is 1 for views like lfe-mini's."""
    infinity_px: float | Tensor = 0.0
    """The disparity of a point at infinity, from corner to corner: a number, or one for each sample as (N, 1). It is 0
    unless the clip has a focus or a shear."""

    def planes_px(self, settings: S2dSettings) -> Tensor:
        """Return each plane's disparity from corner to corner, (planes,) or (N, planes)."""
        if self.stretch > _MAX_STRETCH:
            raise InputError(
                f"these views need {self.stretch:.3g} times the guide's reach, but its limit is {_MAX_STRETCH}; "
                "train with --set diffusion.guide_planes=0"
            )
        count = settings.diffusion.guide_planes * self.stretch ** (
            _LEARNED_PLANES_POWER if settings.learns_guide else 1
        )
        shares = torch.linspace(0, 1, math.ceil(count)) ** _SPACING_POWER
        return self.infinity_px + settings.diffusion.guide_disparity_px * self.stretch * shares


def search_range_for_width(width_px: int) -> SearchRange:
    """Return the range for views of which only the width is known, assuming lfe-mini's rigs and no focus or shear."""
    return SearchRange(max(1.0, width_px / _BASE_WIDTH_PX))


def search_range_of(shard: Shard, settings: S2dSettings) -> SearchRange:
    """Return a clip's range, which grows with its width, or with its focal length times the span of its corners.

    With a focus it reaches at least from infinity to half the focus, so that it covers both signs alike. In the near
    world it reaches to ``guide.nearest_indoors_m``, and elsewhere to 2.75 m.
    """
    header = shard.header
    steps = min(header.rows, header.cols) - 1
    stretch = max(search_range_for_width(header.width).stretch, 2 * shard.focus_px * steps / _BASE_REACH_PX)
    if {"offsets", "K"} <= set(shard.groups.get("calibration", ())):
        calibration = shard.calibration()
        span_m = np.linalg.norm(calibration.offsets_m[0, -1] - calibration.offsets_m[0, 0])
        parallax_px_m = float(calibration.intrinsics[0, 0, 0, 0] * span_m)
        stretch = max(stretch, parallax_px_m / _BASE_PARALLAX_PX_M)
        if shard.attributes.get("world") == "near":
            reach_px = parallax_px_m / settings.guide.nearest_indoors_m
            stretch = max(stretch, min(reach_px / _BASE_REACH_PX, _MAX_STRETCH))
    return SearchRange(stretch, shard.disparity_at_infinity_px * steps)


def align_corners(corners: Tensor, coordinates: Tensor, disparities_px: Tensor) -> Tensor:
    """Warp the corners' pictures (N, 2, 2, 3, H, W) to ``coordinates`` (N, 2). Returns (N, 4, 3, H, W), row by row.

    Each plane shifts the corners by one of ``disparities_px``, (planes,) or (N, planes), measured from corner to
    corner. A pixel's disparity is a mean of the planes', weighted by how well the shifted corners agree around it.
    """
    corners = rearrange(corners, "n u v c h w -> n (u v) c h w")
    offsets = coordinates[:, None] - coordinates.new_tensor(CORNERS)
    planes_px = disparities_px.to(corners.device).expand(len(corners), -1)[..., None, None]
    features = _matching_features(corners)
    shifted = (_shift(features, offsets, plane_px, _STRIDE_PX) for plane_px in planes_px.split(1, dim=1))
    costs = torch.stack([(views - views.mean(1, keepdim=True)).square().sum((1, 2)) for views in shifted], 1)
    disparity_px = (_plane_weights(costs) * planes_px).sum(1, keepdim=True)
    return _shift(corners, offsets, enlarged(disparity_px, _STRIDE_PX, corners), 1)


def blend(aligned: Tensor, coordinates: Tensor) -> Tensor:
    """Blend the corners (N, 4, C, H, W) bilinearly for ``coordinates`` (N, 2), to (N, C, H, W)."""
    return (aligned * bilinear_weights(coordinates)[..., None, None, None]).sum(1)


def bilinear_weights(coordinates: Tensor) -> Tensor:
    """Return the four corners' weights (..., 4) for views at ``coordinates`` (..., 2)."""
    return (1 - (coordinates.new_tensor(CORNERS) - coordinates[..., None, :]).abs()).prod(-1)


def _matching_features(pictures: Tensor) -> Tensor:
    """Return all events, and ON minus OFF, as (N, 4, 2, H, W).

    They are smoothed, or else the blur of interpolation would make fractional shifts match best.
    """
    red, green, blue = pictures.unbind(2)
    features = torch.stack([1 - green, (red - blue) / (1 - green).clamp(min=MIN_INK)], 2)
    return smoothed(features.flatten(0, 1)).view_as(features)


def _shift(images: Tensor, offsets: Tensor, disparity_px: Tensor, stride_px: int) -> Tensor:
    """Resample images (N, 4, C, H, W) at each pixel's (y, x) plus ``offsets`` (N, 4, 2) times the disparity."""
    height, width = images.shape[-2:]
    down, right = offsets[..., None, None].unbind(2)
    y = torch.arange(0, height, stride_px, device=images.device)[:, None] + down * disparity_px
    x = torch.arange(0, width, stride_px, device=images.device) + right * disparity_px
    grid = torch.stack(torch.broadcast_tensors((2 * x + stride_px) / width - 1, (2 * y + stride_px) / height - 1), -1)
    shifted = functional.grid_sample(
        images.flatten(0, 1), grid.flatten(0, 1), "bilinear", "border", align_corners=False
    )
    return shifted.unflatten(0, images.shape[:2])


def _plane_weights(costs: Tensor) -> Tensor:
    """Turn each plane's cost (N, planes, h, w) into weights that sum to one, by a softmax over several scales."""
    pooled = {cell: smoothed(functional.avg_pool2d(costs, cell, ceil_mode=True)) for cell in _POOLING_PX}
    misfits = [enlarged((cost + _COST_FLOOR).log(), cell, costs) for cell, cost in pooled.items()]
    return (-_SHARPNESS * torch.stack(misfits).mean(0)).softmax(1)
