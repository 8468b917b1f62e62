"""LFE-VAE: a single-view encoder, and a decoder that shares features between the views of a grid of any size.

A pixel's "angular slice" (C, U, V), also called a macro-pixel, holds its values in every view. "Planes" are pictures
in the form that the base VAE takes; see ``base_vae.py``.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import cast

import torch
from einops import rearrange
from torch import Tensor, nn

from lfgen_models.s2d_lfe.base_vae import build_base
from lfgen_models.s2d_lfe.layers import in_chunks, pad_to_multiple, zeroed
from lfgen_models.s2d_lfe.settings import S2dSettings

_INTERACTIONS = 3
"""Only this many up blocks get an angular interaction. One at full resolution would hold 256 channels of every view."""
_CHUNK_VIEWS = 9
_CHUNK_SLICES = 4096


def _angular_convolution(channels_in: int, channels_out: int) -> nn.Conv2d:
    return nn.Conv2d(channels_in, channels_out, 3, padding=1)


def _on_slices(network: nn.Module, views: Tensor, grid: tuple[int, int]) -> Tensor:
    """Apply ``network`` to each pixel's angular slice (C, U, V) of ``views`` (N * U * V, C, H, W)."""
    sizes = {"u": grid[0], "v": grid[1], "h": views.shape[-2], "w": views.shape[-1]}
    slices = rearrange(views, "(n u v) c h w -> (n h w) u v c", **sizes).contiguous().permute(0, 3, 1, 2)
    result = in_chunks(network, slices, _CHUNK_SLICES)
    return rearrange(result, "(n h w) c u v -> (n u v) h w c", **sizes).contiguous().permute(0, 3, 1, 2)


class AngularInteraction(nn.Module):
    """Lets the views exchange features before one of the decoder's up blocks.

    The layers are our choice: twice a 3x3 spatial and a 3x3 angular convolution, then a 1x1 that starts at zero and is
    added to the features. Convolving over the grid makes any grid size work.
    """

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.spatial = nn.ModuleList(nn.Conv2d(width, hidden, 3, padding=1) for width in (channels, hidden))
        self.angular = nn.ModuleList(nn.Sequential(_angular_convolution(hidden, hidden), nn.SiLU()) for _ in range(2))
        self.out = zeroed(nn.Conv2d(hidden, channels, 1))

    def forward(self, views: Tensor, grid: tuple[int, int]) -> Tensor:
        features = views
        for spatial, angular in zip(self.spatial, self.angular, strict=True):
            features = spatial(features)
            features = features + _on_slices(angular, features, grid)
        return views + self.out(features)


class AngularResidual(nn.Sequential):
    """One 3x3 residual block of the refinement, which works on each pixel's angular slice."""

    def __init__(self, channels: int) -> None:
        super().__init__(_angular_convolution(channels, channels), nn.SiLU(), _angular_convolution(channels, channels))

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class LfeVae(nn.Module):
    """The autoencoder, for RGB pictures in 0..1. Decoded corner views are replaced by the given ones.

    The refinement's form is our choice. It sees the decoded views with the known corners in place and a channel that
    marks them, and starts as the identity. The corners are put back again after it.
    """

    def __init__(self, settings: S2dSettings, *, pretrained: bool) -> None:
        super().__init__()
        self.planes, self.base = build_base(settings.vae, pretrained=pretrained)
        config, extra = self.base.config, settings.lfe_vae
        self.latent_channels: int = config.latent_channels
        self.cell_px: int = self.planes.patch_px * 2 ** (len(config.block_out_channels) - 1)
        self.interactions, self.refinement = nn.ModuleList(), nn.Sequential()
        if settings.autoencoder == "lfe":
            for block in self.base.decoder.up_blocks[:_INTERACTIONS]:
                self.interactions.append(AngularInteraction(block.resnets[0].in_channels, extra.interaction_channels))
            hidden = extra.refinement_channels
            self.refinement.append(nn.Conv2d(config.out_channels + 1, hidden, 1))
            self.refinement.extend(nn.Sequential(*(AngularResidual(hidden) for _ in range(extra.refinement_blocks))))
            self.refinement.append(zeroed(nn.Conv2d(hidden, config.out_channels, 1)))

    def decoder_parts(self) -> list[nn.Module]:
        """Return the modules that stage 2 trains."""
        return list(filter(None, (self.base.post_quant_conv, self.base.decoder, self.interactions, self.refinement)))

    def reset_angular_layers(self) -> None:
        """Make the interactions and the refinement the identity again, as they were before stage 2."""
        for layer in (*(block.out for block in self.interactions), *list(self.refinement)[-1:]):
            zeroed(cast(nn.Conv2d, layer))

    def encode(self, pictures: Tensor) -> Tensor:
        """Encode pictures (..., 3, H, W) as the means of their latents (..., C, h, w). Only stage 1 samples latents."""
        with self._without_float16(pictures):
            planes = self._planes_of(pictures)
            latents = in_chunks(lambda part: self.base.encode(part).latent_dist.mode(), planes, _CHUNK_VIEWS)
        return latents.float().unflatten(0, pictures.shape[:-3])

    def autoencode_views(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Reconstruct single views (N, 3, H, W) from sampled latents. Also return the KL divergence per element."""
        with self._without_float16(pictures):
            posterior = self.base.encode(self._planes_of(pictures)).latent_dist
            planes = self.base.decode(posterior.sample()).sample
        return self._pictures_of(planes, pictures), posterior.kl().mean() / posterior.mean[0].numel()

    def decode(self, latents: Tensor, corners: Tensor) -> Tensor:
        """Decode latents (N, U, V, C, h, w), given the corners (N, 2, 2, 3, H, W), to pictures (N, U, V, 3, H, W)."""
        shape, grid = latents.shape[:3], (latents.shape[1], latents.shape[2])
        with self._without_float16(latents):
            planes = self._decode_planes(latents.flatten(0, 2).float(), grid).float()
            known = _corner_mask(shape, planes)
            planes = planes.index_put((known,), self._planes_of(corners))
            if self.refinement:
                marks = known[:, None, None, None].expand(-1, 1, *planes.shape[-2:])
                planes = planes + _on_slices(self.refinement, torch.cat([planes, marks], 1), grid)
        return self._pictures_of(planes, corners).index_put((known,), corners.flatten(0, 2)).unflatten(0, shape)

    def reconstruct(self, grids: Tensor) -> Tensor:
        """Pass pictures (N, U, V, 3, H, W) through the frozen encoder and the decoder."""
        with torch.no_grad():
            latents = self.encode(grids)
        return self.decode(latents, grids[:, [0, -1]][:, :, [0, -1]])

    def _decode_planes(self, latents: Tensor, grid: tuple[int, int]) -> Tensor:
        """Run diffusers' decoder layer by layer, with an angular interaction before each of its first up blocks."""
        decoder = self.base.decoder
        pending = [*filter(None, [self.base.post_quant_conv]), decoder.conv_in, decoder.mid_block]
        features = latents
        for interaction, block in zip(self.interactions, decoder.up_blocks, strict=False):
            features = interaction(in_chunks(nn.Sequential(*pending), features, _CHUNK_VIEWS), grid)
            pending = [block]
        pending += [*decoder.up_blocks[len(self.interactions) :], decoder.conv_norm_out, decoder.conv_act]
        return in_chunks(nn.Sequential(*pending, decoder.conv_out), features, _CHUNK_VIEWS)

    def _planes_of(self, pictures: Tensor) -> Tensor:
        with torch.autocast(pictures.device.type, enabled=False):
            return self.planes(pad_to_multiple(pictures.flatten(0, -4), self.cell_px))

    def _pictures_of(self, planes: Tensor, like: Tensor) -> Tensor:
        with torch.autocast(planes.device.type, enabled=False):
            return self.planes.inverse(planes.float())[..., : like.shape[-2], : like.shape[-1]]

    @staticmethod
    def _without_float16(tensor: Tensor) -> AbstractContextManager:
        """Turn off autocasting to float16, in which SDXL's VAE overflows. bfloat16 has the range, and is left on."""
        kind = tensor.device.type
        return torch.autocast(kind, enabled=False) if torch.get_autocast_dtype(kind) == torch.float16 else nullcontext()


def _corner_mask(shape: torch.Size, like: Tensor) -> Tensor:
    """Return a bool mask (N * U * V) of the corners, for grids of ``shape``."""
    mask = like.new_zeros(shape, dtype=torch.bool)
    mask[:, :: shape[1] - 1, :: shape[2] - 1] = True
    return mask.flatten()
