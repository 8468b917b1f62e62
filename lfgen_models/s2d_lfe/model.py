"""The whole S2D-LFE network, which makes the pictures of a grid of views from those of its four corners."""

import torch
from torch import Tensor, nn

from lfgen_models.s2d_lfe.diffusion import LATENT_MULTIPLE, Denoiser
from lfgen_models.s2d_lfe.guide import SearchRange, align_corners, blend
from lfgen_models.s2d_lfe.layers import drawn, pad_to_multiple
from lfgen_models.s2d_lfe.learned_guide import MIN_MARGIN_PX, LearnedGuide, Surroundings, with_margin
from lfgen_models.s2d_lfe.settings import S2dSettings
from lfgen_models.s2d_lfe.vae import LfeVae
from simgen.toolkit import derive_seed

_BATCH_VIEWS = 8
_BATCH_PIXELS = 2**18
"""The learned guide needs about 3 kB for each pixel of a batch."""


class S2dLfe(nn.Module):
    """The guide, autoencoder and denoiser. Pictures are RGB in 0..1, and coordinates are (row, column) in 0..1.

    Pictures may have any size. We pad them with white to a multiple of 64 pixels (16 for the small VAE), and crop back.
    """

    def __init__(self, settings: S2dSettings, *, pretrained: bool) -> None:
        super().__init__()
        self.settings = settings
        self.vae = LfeVae(settings, pretrained=pretrained)
        self.denoiser = Denoiser(settings.diffusion, self.vae.latent_channels)
        self.guide = LearnedGuide(settings.guide.channels) if settings.learns_guide else None

    @property
    def can_generate(self) -> bool:
        """Whether the diffusion stage has begun for the present encoder."""
        return bool(self.denoiser.spread > 0)

    @torch.no_grad()
    def diffusion_pair(self, given: Surroundings, scale: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return the denoiser's target for counts ``views`` (N, 2, H, W), and the corners' latents that it is given.

        ``scale`` (N,) is each sample's count for full colour.
        """
        latents, start = self._condition(given, scale)
        return self._encode(views, scale) - start, latents

    @torch.no_grad()
    def generate(
        self, corners: Tensor, scale: float, rows: Tensor, columns: Tensor, seed: int, steps: int, search: SearchRange
    ) -> Tensor:
        """From counts (2, 2, 2, H, W), make the pictures (U, V, 3, H, W). ``rows`` and ``columns`` rise from 0 to 1.

        Every view starts from the same noise, which depends on the seed and the size alone.
        """
        scales, corners = corners.new_tensor([scale]), corners.clamp(0, scale)
        padded = self._pictures(corners[None], scales)
        known = self.vae.encode(padded).flatten(1, 2)
        generator = torch.Generator().manual_seed(derive_seed(seed, "noise"))
        noise = torch.randn(known.shape[2:], generator=generator).to(known.device)
        coordinates = torch.cartesian_prod(rows, columns)
        is_corner = ((coordinates == 0) | (coordinates == 1)).all(1)
        latents = known.new_empty(len(coordinates), *noise.shape)
        latents[is_corner] = known[0]
        whole = with_margin(corners.flatten(0, 1), MIN_MARGIN_PX)
        planes_px = search.planes_px(self.settings) if self.settings.diffusion.guide_planes else torch.zeros(0)
        batch_views = max(min(_BATCH_VIEWS, _BATCH_PIXELS // corners[0, 0, 0].numel()), 1)
        for batch in filter(len, (~is_corner).nonzero()[:, 0].split(batch_views)):
            each = whole.expand(len(batch), *whole.shape)
            given = Surroundings(each, coordinates[batch], [planes_px.to(known.device)] * len(batch), MIN_MARGIN_PX)
            condition, latents[batch] = self._condition(given, scales, known)
            if steps:
                latents[batch] += self.denoiser.sample(noise, condition, coordinates[batch], steps)
        pictures = self.vae.decode(latents.unflatten(0, (1, len(rows), len(columns))), padded)
        return pictures[0, ..., : corners.shape[-2], : corners.shape[-1]]

    def _condition(self, given: Surroundings, scale: Tensor, latents: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the corners' latents (N, 4, C, h, w), and the latent (N, C, h, w) that the denoiser's result adds to.

        Without a guide, passing their ``latents`` (1, 4, C, h, w) saves encoding them.
        """
        if self.guide:
            estimate = self.guide(given)
            latents, start = self._encode(estimate.aligned, scale), self._encode(estimate.counts, scale)
        elif self.settings.sweeps_crops:
            pictures = self._pictures(given.crops, scale).unflatten(1, (2, 2))
            latents = self.vae.encode(align_corners(pictures, given.coordinates, torch.stack(given.planes_px)))
            start = blend(latents, given.coordinates)
        else:
            latents = self._encode(given.crops, scale) if latents is None else latents
            start = torch.zeros_like(latents[:, 0])
        return latents.expand(len(given.coordinates), *latents.shape[1:]) * self.vae.base.config.scaling_factor, start

    def _encode(self, counts: Tensor, scale: Tensor) -> Tensor:
        return self.vae.encode(self._pictures(counts, scale))

    def _pictures(self, counts: Tensor, scale: Tensor) -> Tensor:
        """Draw counts (N, ..., 2, H, W) with ``scale`` (N or 1,), and pad them."""
        shares = (counts / scale.view(-1, *[1] * (counts.ndim - 1))).clamp(0, 1)
        return pad_to_multiple(drawn(shares), self.vae.cell_px * LATENT_MULTIPLE)
