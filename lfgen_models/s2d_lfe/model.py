"""The whole S2D-LFE network, which makes the pictures of a grid of views from those of its four corners."""

import torch
from torch import Tensor, nn

from lfgen_models.s2d_lfe.diffusion import LATENT_MULTIPLE, Denoiser
from lfgen_models.s2d_lfe.guide import SearchRange, align_corners, blend
from lfgen_models.s2d_lfe.layers import pad_to_multiple
from lfgen_models.s2d_lfe.settings import S2dSettings
from lfgen_models.s2d_lfe.vae import LfeVae
from simgen.toolkit import derive_seed

_BATCH_VIEWS = 8


class S2dLfe(nn.Module):
    """The autoencoder and the denoiser. Pictures are RGB in 0..1, and coordinates are (row, column) in 0..1.

    Pictures may have any size. We pad them with white to a multiple of 64 pixels (16 for the small VAE), and crop back.
    """

    def __init__(self, settings: S2dSettings, *, pretrained: bool) -> None:
        super().__init__()
        self.settings = settings
        self.vae = LfeVae(settings, pretrained=pretrained)
        self.denoiser = Denoiser(settings.diffusion, self.vae.latent_channels)

    @property
    def can_generate(self) -> bool:
        """Whether the diffusion stage has begun for the present encoder."""
        return bool(self.denoiser.spread > 0)

    @torch.no_grad()
    def diffusion_pair(
        self, corners: Tensor, coordinates: Tensor, views: Tensor, search_range: SearchRange
    ) -> tuple[Tensor, Tensor]:
        """Return the denoiser's target for ``views`` (N, 3, H, W), and the corners' latents that it is given."""
        latents, start = self._condition(self._padded(corners), coordinates, search_range)
        return self.vae.encode(self._padded(views)) - start, latents

    @torch.no_grad()
    def generate(
        self, corners: Tensor, rows: Tensor, columns: Tensor, seed: int, steps: int, search_range: SearchRange
    ) -> Tensor:
        """From ``corners`` (2, 2, 3, H, W), make the grid (U, V, 3, H, W). ``rows`` and ``columns`` rise from 0 to 1.

        Every view starts from the same noise, which depends on the seed and the size alone.
        """
        padded = self._padded(corners)
        known = self.vae.encode(padded).flatten(0, 1)
        generator = torch.Generator().manual_seed(derive_seed(seed, "noise"))
        noise = torch.randn(known.shape[1:], generator=generator).to(known.device)
        coordinates = torch.cartesian_prod(rows, columns)
        is_corner = ((coordinates == 0) | (coordinates == 1)).all(1)
        latents = known.new_empty(len(coordinates), *noise.shape)
        latents[is_corner] = known
        for batch in filter(len, (~is_corner).nonzero()[:, 0].split(_BATCH_VIEWS)):
            given, start = self._condition(padded[None], coordinates[batch], search_range, known[None])
            latents[batch] = start + self.denoiser.sample(noise, given, coordinates[batch], steps)
        pictures = self.vae.decode(latents.unflatten(0, (1, len(rows), len(columns))), padded[None])
        return pictures[0, ..., : corners.shape[-2], : corners.shape[-1]]

    def _condition(
        self, corners: Tensor, coordinates: Tensor, search_range: SearchRange, latents: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the corners' latents (N, 4, C, h, w), and the latent (N, C, h, w) that the denoiser's result adds to.

        ``corners`` is (N or 1, 2, 2, 3, H, W). Without a guide, passing their ``latents`` saves encoding them.
        """
        count, diffusion = len(coordinates), self.settings.diffusion
        if diffusion.guide_planes:
            each = corners.expand(count, *corners.shape[1:])
            aligned = align_corners(each, coordinates, search_range.planes_px(diffusion))
            latents = self.vae.encode(aligned)
            start = blend(latents, coordinates)
        else:
            latents = self.vae.encode(corners).flatten(1, 2) if latents is None else latents
            start = torch.zeros_like(latents[:, 0])
        return latents.expand(count, *latents.shape[1:]) * self.vae.base.config.scaling_factor, start

    def _padded(self, pictures: Tensor) -> Tensor:
        return pad_to_multiple(pictures, self.vae.cell_px * LATENT_MULTIPLE)
