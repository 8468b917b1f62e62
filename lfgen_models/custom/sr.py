"""``simgen train sr``: a user's super-resolution network, with EPIT's patches, schedules and inference."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from lfgen_models.custom import basiclfsr
from lfgen_models.custom.checks import (
    ASSUMED_CHANNELS,
    check_reach,
    checked_result,
    declared_reach_px,
    own_loss,
    try_out,
)
from lfgen_models.custom.conventions import Convention, CustomSrSettings, from_layout, to_layout
from lfgen_models.custom.naming import NamedNetwork
from lfgen_models.custom.weights import CustomCheckpoint, CustomPickle
from lfgen_models.epit import settings as epit
from lfgen_models.sr import inference
from lfgen_models.sr.method import SrMethod
from lfgen_models.sr.settings import SrSettings
from lfgen_models.sr.task import SrTask
from lfgen_models.sr.tiling import TILE_PX, with_margins
from lfgen_models.training import Stage
from simgen import InputError

__all__ = ["PRESETS", "infer", "load_method", "make_task"]

# EPIT's presets. Sub-grids are left out, since most networks are built for one grid.
PRESETS = {
    name: CustomSrSettings.model_validate(
        preset.model_dump(include=set(SrSettings.model_fields) - {"loss"}, exclude={"data": {"subgrid"}})
    )
    for name, preset in epit.PRESETS.items()
}


class CustomSrMethod(SrMethod):
    """Runs a user's network in its own layout, and checks the shape of every result."""

    def __init__(self, model: nn.Module, convention: Convention, tiling: str | None = None) -> None:
        self._convention, self._named, self._layout = convention, convention.network, convention.layout_of(model)
        self._reach_px = declared_reach_px(self._named, model)
        self._flops: dict[tuple[int, ...], int] = {}
        super().__init__(model, convention.settings, tiling or ("basiclfsr" if self._reach_px is None else "seamless"))
        if convention.is_for_one_grid and self.settings.task == "spatial":
            self.fixed_side = self.settings.grid_side

    @property
    def name(self) -> str:
        return self._named.name

    @property
    def identity(self) -> dict[str, str | int]:
        return self._named.identity

    def forward(self, images: Tensor) -> Tensor:
        count, rows, cols, height, width, planes = images.shape
        if (side := self.fixed_side) and (rows, cols) != (side, side):
            raise InputError(f"{self.name} is built for {side}x{side} views, not {rows}x{cols}; give --views {side}")
        grid = (rows, cols) if self.settings.task == "spatial" else (self.settings.grid_side,) * 2
        shape = (count, *grid, self._convention.scale * height, self._convention.scale * width, planes)
        # A copy, since a network may change its input in place, and tiles overlap.
        given = to_layout(images, self._layout).clone()
        described = f"an input of the shape {tuple(given.shape)}, laid out as '{self._layout}'"
        with self._named.blamed(f"fails on {described}"):
            result = self._convention.call(self.network, given)
        expected = to_layout(torch.empty(shape, device="meta"), self._layout).shape
        return from_layout(checked_result(self._named, result, expected, described), self._layout, shape)

    def seamless(self, images: Tensor) -> Tensor:
        return with_margins(self.forward, images, ASSUMED_CHANNELS, self._reach_px)

    def loss(self, images: Tensor, target: Tensor) -> Tensor:
        if self.settings.loss or not (own := self._convention.loss_of(self.network)):
            return super().loss(images, target)
        pair = (to_layout(one, self._layout) for one in (images, target))
        return own_loss(self._named, partial(own, *pair), ", which --set loss=l1 would replace")

    def noise(self, count: int, side: int, size_px: int) -> Tensor:
        """Return random images on the network's device, for a trial."""
        shape = (count, side, side, size_px, size_px, self.settings.planes)
        return self.to_device(torch.rand(shape, generator=torch.Generator().manual_seed(0)).numpy())

    def check_reach(self) -> None:
        """Test a ``reach_px`` that tiles will rely on, over one tile's width."""
        if self.tiling == "seamless" and self._reach_px is not None and self._reach_px + 1 < TILE_PX:
            check_reach(self._named, self.forward, self.noise(1, self._convention.input_side, TILE_PX), self._reach_px)

    def flops(self, shape: tuple[int, int, int, int]) -> int:
        """Count the multiply-adds of convolutions and matrix products, by running one input (U, V, H, W)."""
        if shape not in self._flops:
            images = self.as_batch(np.zeros((*shape, self.settings.planes)))
            with torch.no_grad(), _unfused_attention(), FlopCounterMode(display=False) as counter:
                self.forward(images)
            self._flops[shape] = counter.get_total_flops() // 2
        return self._flops[shape]


@contextmanager
def _unfused_attention() -> Iterator[None]:
    """Run attention as plain matrix products, since torch's counter of FLOPs misses its fused kernels."""
    was_fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fast)


class CustomSrTask(SrTask[CustomSrSettings]):
    """The ``Task`` of ``simgen train sr``."""

    stage_name = "sr"

    def __init__(self, settings: CustomSrSettings, network: NamedNetwork) -> None:
        super().__init__(settings)
        self._convention = _convention_of(network, settings)

    def build(self, *, pretrained: bool) -> nn.Module:
        return self._convention.build()

    def method_of(self, model: nn.Module) -> CustomSrMethod:
        return CustomSrMethod(model, self._convention)

    def stages(self) -> list[Stage]:
        return [replace(stage, uses_every_parameter=False) for stage in super().stages()]

    def try_network(self, device: torch.device) -> None:
        """Run a tile as validation will, and then patches forwards and backwards."""
        settings, convention = self.settings, self._convention
        model = convention.build().to(device)
        method, sides = self.method_of(model), (convention.input_side, settings.grid_side)
        if settings.task == "spatial" and (subgrid := settings.data.subgrid or sides[0]) < sides[0]:
            if method.fixed_side:
                raise InputError(f"{method.name} is built for one grid, so data.subgrid must stay unset")
            sides = subgrid, subgrid
        count = min(settings.schedule.batch, 2)
        images = method.noise(count, sides[0], settings.target_px // convention.scale)
        target, tile = (
            method.noise(count, sides[1], settings.target_px),
            method.noise(1, convention.input_side, TILE_PX),
        )
        try_out(convention.network, model, partial(method.forward, tile), partial(method.loss, images, target))
        model.eval()
        method.check_reach()


make_task = CustomSrTask


def load_method(
    weights: CustomCheckpoint | CustomPickle, *, device: torch.device, tiling: str | None = None
) -> CustomSrMethod:
    """Build the network that the user named for ``weights``, and load them into it."""
    convention = _convention_of(weights.network, weights.settings(CustomSrSettings))
    method = CustomSrMethod(convention.build().requires_grad_(False), convention, tiling).load(weights, device)
    method.check_reach()
    return method


infer = partial(inference.infer, load_method, {})


def _convention_of(network: NamedNetwork, settings: CustomSrSettings) -> Convention:
    return (basiclfsr.BasicLfsr if network.attribute == basiclfsr.FACTORY else Convention)(network, settings)
