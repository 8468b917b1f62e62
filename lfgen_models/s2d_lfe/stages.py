"""S2D-LFE's three stages of training, with their losses."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from lfgen_models.s2d_lfe.data import GridSampler, ViewSampler, WindowReader
from lfgen_models.s2d_lfe.guide import SearchRange, search_range_of
from lfgen_models.s2d_lfe.method import S2dMethod
from lfgen_models.s2d_lfe.model import S2dLfe
from lfgen_models.s2d_lfe.settings import DIFFUSION, LFE_VAE, VAE, Settings
from lfgen_models.s2d_lfe.validation import validate
from lfgen_models.training import Batch, BatchRngs, Item, Stage, Validation
from simgen import Shard
from simgen.evaluation import corners_of, grid_coordinates, novel_views
from simgen.toolkit import stream

_INK_OFFSET = 0.1
_LOSS_FLOOR = 1e-8
_SPREAD_SAMPLES = 32
_MIN_SPREAD = 1e-2


def picture_losses(result: Tensor, truth: Tensor, polarity_weight: float) -> dict[str, Tensor]:
    """Return the autoencoder's loss on pictures (..., 3, H, W), with its two parts. The paper leaves this loss open.

    Red and blue differ from green by the product of a polarity's count and the total, so the pictures' squared error
    alone would hardly see the polarity of a faint pixel. The second part therefore divides that difference by the true
    ink. The loss is the root of their sum, so that busy batches do not drown quiet ones. We use no perceptual or
    adversarial loss.
    """
    error, ink = result - truth, 1 - truth[..., 1:2, :, :]
    picture = mse_loss(result, truth)
    polarity = ((error[..., ::2, :, :] - error[..., 1:2, :, :]) / (ink + _INK_OFFSET)).square().mean()
    return {
        "loss": (picture + polarity_weight * polarity + _LOSS_FLOOR).sqrt(),
        "picture": picture,
        "polarity": polarity,
    }


class _AutoencoderStage(Stage):
    def validate(self, model: S2dLfe, items: Sequence[Item], device: torch.device) -> Validation:
        return validate(lambda truth, _: S2dMethod(model).reconstruct(truth), items, model.settings.data.window_us)


class VaeStage(_AutoencoderStage):
    """Stage 1: the encoder and decoder learn count maps one view at a time, with sampled latents and a KL term."""

    name = VAE

    def __init__(self, settings: Settings, windows: WindowReader) -> None:
        self.schedule, self.sampler = settings.vae, ViewSampler(windows, settings.vae.crop_px)

    def trained(self, model: S2dLfe) -> Iterable[nn.Module]:
        return [model.vae.base]

    def begin(self, model: S2dLfe, items: Sequence[Item]) -> None:
        """Reset what the later stages taught the starting weights, since the latents are about to change."""
        model.vae.reset_angular_layers()
        model.denoiser.spread.zero_()

    def losses(self, model: S2dLfe, batch: Batch) -> dict[str, Tensor]:
        result, divergence = model.vae.autoencode_views(batch["views"])
        losses = picture_losses(result, batch["views"], model.settings.vae.polarity_weight)
        return losses | {"loss": losses["loss"] + model.settings.vae.kl_weight * divergence, "kl": divergence}


class LfeVaeStage(_AutoencoderStage):
    """Stage 2: the encoder is frozen, and the decoder learns to use the other views and the known corners."""

    name = LFE_VAE

    def __init__(self, settings: Settings, windows: WindowReader) -> None:
        self.schedule, self.sampler = settings.lfe_vae, GridSampler(windows, settings.lfe_vae.crop_px)

    def trained(self, model: S2dLfe) -> Iterable[nn.Module]:
        return model.vae.decoder_parts()

    def losses(self, model: S2dLfe, batch: Batch) -> dict[str, Tensor]:
        grids = batch["grids"]
        novel = torch.from_numpy(novel_views(*grids.shape[1:3]))
        result = model.vae.reconstruct(grids)
        return picture_losses(result[:, novel], grids[:, novel], model.settings.vae.polarity_weight)


class _GuidedSampler(ViewSampler):
    """Adds ``stretch`` (N,) to the batch. All samples share the search range that the most demanding clip needs."""

    def __call__(self, items: Sequence[Item], rngs: BatchRngs) -> Batch:
        stretch = torch.full((len(rngs.samples),), max(map(_stretch, items)))
        return super().__call__(items, rngs) | {"stretch": stretch}


@cache
def _stretch(item: Item) -> float:
    return search_range_of(item.source).stretch


def _pair(model: S2dLfe, batch: Batch) -> tuple[Tensor, Tensor]:
    search_range = SearchRange(float(batch["stretch"][0]))
    return model.diffusion_pair(batch["corners"], batch["coordinates"], batch["views"], search_range)


class DiffusionStage(Stage):
    """Stage 3: the UNet, prompt and adapter learn in the frozen encoder's latents."""

    name = DIFFUSION

    def __init__(self, settings: Settings, windows: WindowReader) -> None:
        self.schedule, self.sampler = settings.diffusion, _GuidedSampler(windows, settings.diffusion.crop_px)

    def trained(self, model: S2dLfe) -> Iterable[nn.Module]:
        return [model.denoiser]

    def begin(self, model: S2dLfe, items: Sequence[Item]) -> None:
        """Measure the root mean square of the targets, so that they can be scaled to the size of the noise."""
        if model.can_generate:
            return
        spread, squares = model.denoiser.spread, []
        for index in range(_SPREAD_SAMPLES):
            rng = stream(model.settings.seed, "spread", index)
            batch = {
                name: value.to(spread.device) for name, value in self.sampler(items, BatchRngs(rng, [rng])).items()
            }
            squares.append(_pair(model, batch)[0].square().mean())
        spread.copy_(torch.stack(squares).mean().sqrt().clamp(min=_MIN_SPREAD))

    def losses(self, model: S2dLfe, batch: Batch) -> dict[str, Tensor]:
        return {"loss": model.denoiser.loss(*_pair(model, batch), batch["coordinates"])}

    def validate(self, model: S2dLfe, items: Sequence[Item], device: torch.device) -> Validation:
        method, window_us = S2dMethod(model), model.settings.data.window_us

        def generate(truth: np.ndarray, shard: Shard) -> np.ndarray:
            coordinates = grid_coordinates(*truth.shape[:2])
            views = method.for_clip(shard).generate(corners_of(truth), coordinates, (0, window_us), seed=0)
            return views.reshape(truth.shape)

        return validate(generate, items, window_us)
