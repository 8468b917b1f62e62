"""``simgen train events``: a user's network for event view synthesis, with S2D-LFE's data, validation and inference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from lfgen_models.custom.checks import (
    ASSUMED_CHANNELS,
    check_reach,
    checked_result,
    declared_reach_px,
    own_loss,
    try_out,
)
from lfgen_models.custom.naming import NamedNetwork
from lfgen_models.custom.settings import CustomSettings
from lfgen_models.custom.weights import CustomCheckpoint
from lfgen_models.s2d_lfe import inference
from lfgen_models.s2d_lfe import settings as s2d
from lfgen_models.s2d_lfe.data import TrainingGrids, ViewSampler, check_item
from lfgen_models.s2d_lfe.layers import pad_to_multiple
from lfgen_models.s2d_lfe.method import ViewMethod, checked_coordinates, robust_picture_scale, rounded_counts
from lfgen_models.s2d_lfe.stages import picture_losses, validate_views
from lfgen_models.sr.tiling import FEATURE_BYTES, with_margins
from lfgen_models.training import Batch, Item, RunSettings, Stage, Task, Validation
from lfgen_models.training.settings import apply_changes
from simgen.evaluation import EvalTask, Window, to_picture
from simgen.toolkit import derive_seed

__all__ = ["PRESETS", "infer", "load_method", "make_task"]

_SIZE_MULTIPLE_PX = 64
"""Whole views are padded to a multiple of this, so that a network may halve them six times."""
_BATCH_VIEWS = 8
_BATCH_PIXELS = 1 << 20
"""Large views are made fewer at a time, so that a batch has at most this many pixels, or else one view."""
_TESTED_REACH_PX = 255
_POLARITY_WEIGHT = s2d.VaeSettings.model_fields["polarity_weight"].default


class CustomEventSettings(CustomSettings, RunSettings):
    """The settings of `simgen train events`."""

    data: s2d.DataSettings = s2d.DataSettings()
    schedule: s2d.CropSchedule


# S2D-LFE's presets, with the schedule of the stage in which it learns to make views. In `tiny` that stage is
# short, since the guide has done most of the work.
PRESETS = {
    name: CustomEventSettings.model_validate(
        preset.model_dump(include={"loop", "data"})
        | {"schedule": preset.diffusion.model_dump(include=set(s2d.CropSchedule.model_fields))}
    )
    for name, preset in s2d.PRESETS.items()
}
PRESETS["tiny"] = apply_changes(PRESETS["tiny"], ["schedule.steps=1000"])


class CustomEventMethod(ViewMethod):
    """Runs ``network(corners, coordinates)``: pictures (N, 2, 2, 3, H, W) and (N, 2), to pictures (N, 3, H, W)."""

    tasks: tuple[EvalTask, ...] = ("events",)

    def __init__(self, model: nn.Module, named: NamedNetwork, settings: CustomEventSettings) -> None:
        super().__init__(model, settings.data)
        self._named, self._reach_px = named, declared_reach_px(named, model)

    @property
    def name(self) -> str:
        return self._named.name

    @property
    def identity(self) -> dict[str, str | int]:
        return self._named.identity

    def forward(self, corners: Tensor, coordinates: Tensor) -> Tensor:
        described = f"corners of the shape {tuple(corners.shape)} and coordinates {tuple(coordinates.shape)}"
        with self._named.blamed(f"fails on {described}"):
            result = self.network(corners.contiguous(), coordinates)
        return checked_result(self._named, result, (len(corners), *corners.shape[3:]), described)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        corners, coordinates, views = (batch[name].contiguous() for name in ("corners", "coordinates", "views"))
        if own := getattr(self.network, "training_loss", None):
            return {"loss": own_loss(self._named, partial(own, corners, coordinates, views))}
        return picture_losses(self.forward(corners, coordinates), views, _POLARITY_WEIGHT)

    @torch.no_grad()
    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        """From count maps (2, 2, 2, H, W), make those (N, 2, H, W) at ``coordinates``. Corners are copied."""
        coordinates, (height, width) = checked_coordinates(coordinates), corners.shape[-2:]
        scale, is_corner = robust_picture_scale(corners), (coordinates % 1 == 0).all(1)
        counts = np.zeros((len(coordinates), *corners.shape[2:]), np.float32)
        counts[is_corner] = corners[tuple(coordinates[is_corner].astype(int).T)]
        if is_corner.all() or not corners.any():
            return counts
        pictures = pad_to_multiple(self.to_device(to_picture(corners, scale)), _SIZE_MULTIPLE_PX)
        batch = min(max(_BATCH_PIXELS // pictures.shape[-2:].numel(), 1), _BATCH_VIEWS)
        with torch.random.fork_rng([pictures.device] if pictures.is_cuda else []):
            torch.manual_seed(derive_seed(seed, "noise"))
            made = [
                self._whole_views(pictures, part)[..., :height, :width].cpu()
                for part in self.to_device(coordinates[~is_corner]).split(batch)
            ]
        counts[~is_corner] = rounded_counts(torch.cat(made), scale)
        return counts

    def check_reach(self) -> None:
        """Test a ``reach_px`` that tiles will rely on. The view that is tried has the most parallax to a corner."""
        if self._reach_px is not None and self._reach_px < _TESTED_REACH_PX:
            side_px = (self._reach_px + 1) // _SIZE_MULTIPLE_PX * _SIZE_MULTIPLE_PX + _SIZE_MULTIPLE_PX
            pictures = to_picture(np.random.default_rng(0).random((1, 2, 2, 2, side_px, side_px)), 1)
            images, place = self.to_device(pictures).movedim(3, -1), self.to_device(np.array([[0, 0.125]], np.float32))
            check_reach(self._named, partial(self._of_images, place), images, self._reach_px)

    def _whole_views(self, pictures: Tensor, coordinates: Tensor) -> Tensor:
        """From padded corners (2, 2, 3, H, W), make views (N, 3, H, W): in tiles, if the reach is known and need be."""
        images, network = pictures.movedim(2, -1)[None], partial(self._of_images, coordinates)
        if self._reach_px is None:
            made = network(images)
        else:
            made = with_margins(network, images, ASSUMED_CHANNELS, self._reach_px, FEATURE_BYTES, _SIZE_MULTIPLE_PX)
        return made[:, 0, 0].movedim(-1, 1)

    def _of_images(self, coordinates: Tensor, corners: Tensor) -> Tensor:
        """Run ``forward`` in the layout of tiles: from corners (1, 2, 2, H, W, 3) to views (N, 1, 1, H, W, 3)."""
        made = self.forward(corners.movedim(-1, 3).repeat(len(coordinates), 1, 1, 1, 1, 1), coordinates)
        return made.movedim(1, -1)[:, None, None]


@dataclass
class _ViewStage(Stage):
    task: "CustomEventTask"

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return self.task.method_of(model).losses(batch)

    def validate(self, model: nn.Module, items: Sequence[Item]) -> Validation:
        return validate_views(self.task.method_of(model).regenerate, items, self.task.settings.data.window_us)


class CustomEventTask(Task[CustomEventSettings]):
    """The ``Task`` of ``simgen train events``. An item's ``source`` is its shard."""

    def __init__(self, settings: CustomEventSettings, network: NamedNetwork) -> None:
        super().__init__(settings)
        self._network = network

    def build(self, *, pretrained: bool) -> nn.Module:
        return self._network.build(keywords=self.settings.network)

    def method_of(self, model: nn.Module) -> CustomEventMethod:
        return CustomEventMethod(model, self._network, self.settings)

    def stages(self) -> list[Stage]:
        settings = self.settings
        sampler = ViewSampler(TrainingGrids(settings.data, settings.seed), settings.schedule.crop_px)
        return [_ViewStage("events", settings.schedule, sampler, self, uses_every_parameter=False)]

    def check(self, item: Item) -> None:
        check_item(item, self.settings.data, {"schedule": self.settings.schedule})

    def try_network(self, device: torch.device) -> None:
        """Run a padded view as validation will, and then crops forwards and backwards."""
        model, schedule = self.build(pretrained=False).to(device), self.settings.schedule
        method, rng = self.method_of(model), np.random.default_rng(0)
        count, crop = min(schedule.batch, 2), (schedule.crop_px, schedule.crop_px)
        batch = {
            "corners": to_picture(rng.random((count, 2, 2, 2, *crop)), 1),
            "coordinates": rng.random((count, 2), np.float32),
            "views": to_picture(rng.random((count, 2, *crop)), 1),
        }
        tensors = {name: method.to_device(array) for name, array in batch.items()}
        whole = rng.random((2, 2, 2, _SIZE_MULTIPLE_PX, 2 * _SIZE_MULTIPLE_PX), np.float32)
        apply = partial(method.generate, whole, np.array([[0.5, 0.5]]), (0, 1), 0)
        try_out(self._network, model, apply, lambda: method.losses(tensors)["loss"])
        model.eval()
        method.check_reach()


make_task = CustomEventTask


def load_method(weights: CustomCheckpoint, *, device: torch.device) -> CustomEventMethod:
    """Build the network that the user named for ``weights``, and load them into it."""
    task = CustomEventTask(weights.settings(CustomEventSettings), weights.network)
    method = task.method_of(task.build(pretrained=False).requires_grad_(False)).load(weights, device)
    method.check_reach()
    return method


infer = partial(inference.infer, load_method)
