"""The EPIT network as its authors released it, with the paper's ablations and its angular version.

Images are (B, U, V, H, W, planes) and features (B, U, V, H, W, C). Channels come last, which suits both the
convolutions and the transformer. The attributes' names are those of the tensors in checkpoints.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgen_models.epit import aliasing
from lfgen_models.epit.chunks import map_chunks, map_views
from lfgen_models.epit.heads import LEAKY_RELU_SLOPE, AngularHead, SpatialHead
from lfgen_models.epit.settings import EpitSettings, NetworkSettings
from lfgen_models.epit.transformer import Transformer
from lfgen_models.epit.winograd import Conv3x3

_EPI_AXES = {"vertical": (0, 2, 4, 3, 1, 5), "horizontal": (0, 1, 3, 4, 2, 5)}
"""For each direction, the order of the axes that ends in an epipolar-plane image (EPI): (pixels, views, C)."""
_CONVS_PER_STACK = 3
"""The number of 3x3 convolutions in a stack, and so its receptive radius."""
_MEAN_RADIUS_PX = 2
"""The radius of the local mean that ``detail_gain`` subtracts from the input."""


def _convolutions(channels: int, *, end_activated: bool) -> nn.Sequential:
    layers: list[nn.Module] = []
    for _ in range(_CONVS_PER_STACK):
        layers += [Conv3x3(channels), nn.LeakyReLU(LEAKY_RELU_SLOPE, inplace=True)]
    stack = nn.Sequential(*(layers if end_activated else layers[:-1]))
    return stack.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _map_epis(function: Callable[[Tensor], Tensor], features: Tensor, direction: str) -> Tensor:
    order = _EPI_AXES[direction]
    return map_chunks(function, features.permute(order)).permute([order.index(axis) for axis in range(len(order))])


class Block(nn.Module):
    """Two units, one for each direction of EPI. A unit is a transformer followed by convolutions.

    As in the authors' code, and unlike in the paper's text, both units' skip connections start at the block's input.
    """

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.directions = settings.directions
        channels, width = settings.sizes
        copies = range(1 if settings.shared else 2)
        self.transformers = nn.ModuleList(
            Transformer(channels, width, settings.heads, settings.reach_px) for _ in copies
        )
        self.convolutions = nn.ModuleList(
            _convolutions(channels, end_activated=False) for _ in copies if settings.local
        )

    def forward(self, features: Tensor) -> Tensor:
        result = features
        for unit, direction in zip((0, -1), self.directions, strict=True):
            result = _map_epis(self.transformers[unit], result, direction)
            if self.convolutions:
                result = map_views(self.convolutions[unit], result)
            result = result + features
        return result


class Epit(nn.Module):
    """A convolutional stem, the blocks, and a head that makes the views."""

    def __init__(self, settings: NetworkSettings, head: SpatialHead | AngularHead) -> None:
        super().__init__()
        self.settings = settings
        channels = settings.sizes[0]
        self.stem = nn.Conv2d(head.planes + aliasing.PLANES * settings.alias_planes, channels, 3, padding=1, bias=False)
        self.stem_convolutions = _convolutions(channels, end_activated=True)
        self.blocks = nn.ModuleList(Block(settings) for _ in range(settings.blocks))
        self.head = head

    @property
    def reach_px(self) -> int | None:
        """The radius of the features' receptive field, or None if attention is global."""
        settings = self.settings
        if settings.reach_px is None:
            return None
        turns = 1 if settings.horizontal and settings.vertical else 2
        block_px = turns * settings.reach_px + 2 * _CONVS_PER_STACK * settings.local
        input_px = max(_MEAN_RADIUS_PX * bool(settings.detail_gain), aliasing.REACH_PX * settings.alias_planes)
        return input_px + 1 + _CONVS_PER_STACK + settings.blocks * block_px

    def forward(self, images: Tensor) -> Tensor:
        return self.finish(self.head(self.features(images)), images)

    def features(self, images: Tensor) -> Tensor:
        views = self._separate_views(images)
        if self.settings.alias_planes:
            views = torch.cat([views, aliasing.alias_planes(views[..., 0], self.settings.detail_gain or 1)], -1)
        result = first = map_views(self._first_features, views)
        for block in self.blocks:
            result = block(result)
        return (result + first).reshape(*images.shape[:-1], -1)

    def finish(self, overhanging: Tensor, images: Tensor) -> Tensor:
        """Turn the head's result for the whole of ``images`` into views. If it is a residual, add ``head.base``."""
        result = self.head.join(self._separate_views(overhanging).float())
        result = result.reshape(*overhanging.shape[:3], *result.shape[3:])
        if gain := self.settings.detail_gain:
            return self.head.base(images).add(result, alpha=1 / gain)
        return result + self.head.base(images) if isinstance(self.head, SpatialHead) else result

    def _separate_views(self, views: Tensor) -> Tensor:
        """With ``single_view``, make each view a light field of its own."""
        return views.reshape(-1, 1, 1, *views.shape[3:]) if self.settings.single_view else views

    def _first_features(self, views: Tensor) -> Tensor:
        if gain := self.settings.detail_gain:
            images, measured = views[:, : self.head.planes], views[:, self.head.planes :]
            mean = functional.avg_pool2d(images, 2 * _MEAN_RADIUS_PX + 1, 1, _MEAN_RADIUS_PX, count_include_pad=False)
            views = torch.cat([gain * (images - mean), measured], 1)
        # The stem multiplies a chunk's size, so its result is cut into chunks again.
        first = self.stem(views).permute(0, 2, 3, 1)
        return map_views(lambda part: self.stem_convolutions(part) + part, first).permute(0, 3, 1, 2)


def build_network(settings: EpitSettings) -> Epit:
    """Build the network for a task, with torch's default initial weights."""
    channels = settings.network.sizes[0]
    if settings.task == "spatial":
        return Epit(settings.network, SpatialHead(channels, settings.scale))
    return Epit(settings.network, AngularHead(channels, settings.grid_side, settings.planes))
