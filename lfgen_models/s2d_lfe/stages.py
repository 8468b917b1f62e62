"""S2D-LFE's stages of training, with their losses and their validation."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import torch
from accelerate.utils import send_to_device
from einops import rearrange
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, mse_loss

from lfgen_models.s2d_lfe.data import surroundings_of
from lfgen_models.s2d_lfe.layers import drawn, smoothed
from lfgen_models.s2d_lfe.matching import CELL_PX
from lfgen_models.s2d_lfe.method import S2dMethod
from lfgen_models.s2d_lfe.model import S2dLfe
from lfgen_models.training import Batch, BatchRngs, Item, Stage, Validation
from simgen import Shard
from simgen.evaluation import (
    corners_of,
    fixed_windows,
    novel_views,
    picture_scale,
    psnr,
    read_count_grid,
    to_picture,
)
from simgen.toolkit import stream

_INK_OFFSET = 0.1
"""Added to the true ink before dividing by it, so that empty pixels do not dominate the loss."""
_LOSS_FLOOR = 1e-8
"""Added under the square root, whose gradient at 0 is infinite."""
_COUNT_WEIGHT = 0.4
"""The weight of the guide's error in counts beside that in pictures, which hardly show a faint pixel's polarity."""
_BIAS_WEIGHT = 0.3
"""The weight of the guide's error in the number of events. Without it, about 3% of them go missing."""
_QUIET_ERROR = 2e-3
_SPREAD_SAMPLES = 32
_MIN_SPREAD = 1e-2
_VALIDATED_CLIPS = 4
_VALIDATED_WINDOWS = 2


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
    loss = (picture + polarity_weight * polarity + _LOSS_FLOOR).sqrt()
    return {"loss": loss, "picture": picture, "polarity": polarity}


def validate_views(
    predict: Callable[[np.ndarray, Shard], np.ndarray], items: Sequence[Item], window_us: int
) -> Validation:
    """Score the views between the corners, in fixed time windows of a few clips."""
    scores: list[float] = []
    pictures: dict[str, np.ndarray] = {}
    made_events = true_events = 0.0
    for item in items[:: -(-len(items) // _VALIDATED_CLIPS)]:
        header = item.source.header
        side = min(header.rows, header.cols)
        for window in fixed_windows(header.duration_us, window_us, _VALIDATED_WINDOWS):
            truth = read_count_grid(item.source, window)[:side, :side].astype(np.float32)
            scored = novel_views(side, side) & truth.any((2, 3, 4))
            if not scored.any():
                continue
            result = predict(truth, item.source)
            both = to_picture(np.stack([result, truth]), picture_scale(corners_of(truth)))
            scores += psnr(both[0], both[1], 3)[scored].tolist()
            made_events, true_events = made_events + result[scored].sum(), true_events + truth[scored].sum()
            middle_row = rearrange(both[:, side // 2], "kind v c h w -> (kind h) (v w) c")
            pictures.setdefault("result-above-truth", np.rint(middle_row * 255).astype(np.uint8))
    if not scores:
        return Validation({})
    return Validation({"psnr": float(np.mean(scores)), "event_ratio": float(made_events / true_events)}, pictures)


class _S2dStage(Stage):
    def predict(self, model: S2dLfe, truth: np.ndarray, shard: Shard) -> np.ndarray:
        """Return what validation scores against ``truth`` (U, V, 2, H, W): by default, its reconstruction."""
        return S2dMethod(model).reconstruct(truth)

    def validate(self, model: S2dLfe, items: Sequence[Item]) -> Validation:
        return validate_views(partial(self.predict, model), items, model.settings.data.window_us)


class GuideStage(_S2dStage):
    """The learned guide estimates a view by regression. It needs no depth, only the true view."""

    def trained(self, model: S2dLfe) -> Iterable[nn.Module]:
        assert model.guide
        return [model.guide]

    def begin(self, model: S2dLfe, items: Sequence[Item]) -> None:
        """Discard any diffusion stage in the starting weights, since what it corrects is about to change."""
        model.denoiser.spread.zero_()

    def losses(self, model: S2dLfe, batch: Batch) -> dict[str, Tensor]:
        """The matcher has a loss of its own, since a warp's gradient cannot lead it away from a wrong plane."""
        assert model.guide
        estimate, scale = model.guide(surroundings_of(batch, model.settings)), batch["scale"].view(-1, 1, 1, 1)
        made, true = estimate.counts / scale, batch["views"] / scale
        errors = torch.cat([drawn(made) - drawn(true), _COUNT_WEIGHT * (made - true)], 1)
        cells = avg_pool2d(smoothed(true), CELL_PX, ceil_mode=True)
        view, matching = _mean_rms(errors), _mean_rms(estimate.coarse / scale - cells)
        bias = (made - true).mean().abs()
        return {"loss": view + matching + _BIAS_WEIGHT * bias, "view": view, "matching": matching, "bias": bias}

    def predict(self, model: S2dLfe, truth: np.ndarray, shard: Shard) -> np.ndarray:
        method = S2dMethod(model)
        method.sampling_steps = 0
        return method.regenerate(truth, shard)


def _mean_rms(errors: Tensor) -> Tensor:
    """Average each sample's root mean square, so that busy samples do not drown quiet ones."""
    return (errors.square().flatten(1).mean(1) + _QUIET_ERROR**2).sqrt().mean()


class VaeStage(_S2dStage):
    """Stage 1: the encoder and decoder learn count maps one view at a time, with sampled latents and a KL term."""

    def trained(self, model: S2dLfe) -> Iterable[nn.Module]:
        return [model.vae.base]

    def begin(self, model: S2dLfe, items: Sequence[Item]) -> None:
        """Discard any training of stages 2 and 3 in the starting weights, since the latents are about to change."""
        model.vae.reset_angular_layers()
        model.denoiser.spread.zero_()

    def losses(self, model: S2dLfe, batch: Batch) -> dict[str, Tensor]:
        result, divergence = model.vae.autoencode_views(batch["views"])
        losses = picture_losses(result, batch["views"], model.settings.vae.polarity_weight)
        return losses | {"loss": losses["loss"] + model.settings.vae.kl_weight * divergence, "kl": divergence}


class LfeVaeStage(_S2dStage):
    """Stage 2: the encoder is frozen, and the decoder learns to use the other views and the known corners."""

    def trained(self, model: S2dLfe) -> Iterable[nn.Module]:
        return model.vae.decoder_parts()

    def losses(self, model: S2dLfe, batch: Batch) -> dict[str, Tensor]:
        grids = batch["grids"]
        novel = torch.from_numpy(novel_views(*grids.shape[1:3]))
        result = model.vae.reconstruct(grids)
        return picture_losses(result[:, novel], grids[:, novel], model.settings.vae.polarity_weight)


def _target_and_corners(model: S2dLfe, batch: Batch) -> tuple[Tensor, Tensor]:
    return model.diffusion_pair(surroundings_of(batch, model.settings), batch["scale"], batch["views"])


class DiffusionStage(_S2dStage):
    """Stage 3: the UNet, prompt and adapter learn to denoise the frozen encoder's latents."""

    def trained(self, model: S2dLfe) -> Iterable[nn.Module]:
        return [model.denoiser]

    def begin(self, model: S2dLfe, items: Sequence[Item]) -> None:
        """Measure the root mean square of the targets, so that they can be scaled to the size of the noise."""
        if model.can_generate:
            return
        spread, squares = model.denoiser.spread, []
        for index in range(_SPREAD_SAMPLES):
            rng = stream(model.settings.seed, "spread", index)
            batch = send_to_device(self.sampler(items, BatchRngs(rng, [rng])), spread.device)
            squares.append(_target_and_corners(model, batch)[0].square().mean())
        spread.copy_(torch.stack(squares).mean().sqrt().clamp(min=_MIN_SPREAD))

    def losses(self, model: S2dLfe, batch: Batch) -> dict[str, Tensor]:
        return {"loss": model.denoiser.loss(*_target_and_corners(model, batch), batch["coordinates"])}

    def predict(self, model: S2dLfe, truth: np.ndarray, shard: Shard) -> np.ndarray:
        return S2dMethod(model).regenerate(truth, shard)
