"""The single-view VAEs that LFE-VAE builds on: SDXL's, and a small one that needs no download."""

import torch
from diffusers import AutoencoderKL
from diffusers.models.resnet import ResnetBlock2D
from torch import Tensor, nn
from torch.nn import functional

from lfgen_models.s2d_lfe.layers import MIN_INK, drawn, remove_group_norms, zeroed
from lfgen_models.s2d_lfe.settings import NORM_GROUPS, PATCH_CHANNELS, VaeSettings
from simgen import SimgenError

SDXL_REPOSITORY = "stabilityai/sdxl-vae"
_SDXL_CHANNELS = (128, 256, 512, 512)
_SDXL_SCALING = 0.13025

_GAIN = 4.0
"""Brings the largest Haar component to about unit variance."""
_SUM_AND_DIFFERENCE = ((1.0, 1.0), (1.0, -1.0))
_HAAR = ((1, 1, 1, 1), (1, -1, 1, -1), (1, 1, -1, -1), (1, -1, -1, 1))
_FIRST_LOG_VARIANCE = -14.0
"""The small VAE starts with almost no noise in its latents."""


class SignedColours(nn.Module):
    """Maps pictures to the input of SDXL's VAE, which is in -1..1, and back."""

    patch_px = 1

    def forward(self, pictures: Tensor) -> Tensor:
        return 2 * pictures - 1

    def inverse(self, planes: Tensor) -> Tensor:
        return (planes + 1) / 2


class HaarPatches(nn.Module):
    """Maps pictures to the input of the small VAE, and back.

    That input is the Haar wavelet components of 2x2 patches, coarsest first, of ON plus OFF and ON minus OFF. A
    picture's red and blue hold each polarity's count times the total count. The small VAE does not learn to divide
    the total out, and would blur the polarity of faint pixels.
    """

    patch_px = 2
    basis: Tensor
    inverse_basis: Tensor

    def __init__(self) -> None:
        super().__init__()
        components = torch.einsum("hp,sc->hscp", torch.tensor(_HAAR) / 2, torch.tensor(_SUM_AND_DIFFERENCE))
        basis = _GAIN * components.reshape(PATCH_CHANNELS, PATCH_CHANNELS)
        self.register_buffer("basis", basis[..., None, None], persistent=False)
        self.register_buffer("inverse_basis", basis.inverse()[..., None, None], persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        """Take the total count from green, as ``to_counts`` does. Green is linear in it, so blends come out right."""
        green = pictures[:, 1:2]
        colours = (pictures[:, ::2] - green).clamp(min=0)
        colour = colours.sum(1, keepdim=True)
        on_and_off = colours / colour.clamp(min=MIN_INK**2) * torch.maximum(1 - green, colour)
        patches = functional.pixel_unshuffle(on_and_off, self.patch_px)
        return functional.conv2d(patches.contiguous(memory_format=torch.channels_last), self.basis)

    def inverse(self, planes: Tensor) -> Tensor:
        return drawn(functional.pixel_shuffle(functional.conv2d(planes, self.inverse_basis), self.patch_px).flip(1))


def build_base(settings: VaeSettings, *, pretrained: bool) -> tuple[SignedColours | HaarPatches, AutoencoderKL]:
    """Return the fixed map from pictures to the VAE's input, and the VAE. ``pretrained`` downloads SDXL's weights."""
    if settings.base == "small":
        return HaarPatches(), _small(settings.channels, settings.latent_channels)
    if pretrained:
        return SignedColours(), _download_sdxl()
    return SignedColours(), _autoencoder(_SDXL_CHANNELS, layers_per_block=2, scaling_factor=_SDXL_SCALING)


def _download_sdxl() -> AutoencoderKL:
    try:
        return AutoencoderKL.from_pretrained(SDXL_REPOSITORY, use_safetensors=True)
    except OSError as error:
        raise SimgenError(
            f"cannot get {SDXL_REPOSITORY} from the Hugging Face Hub or its cache; "
            f"run `hf download {SDXL_REPOSITORY}` where there is a network, or use --preset tiny"
        ) from error


def _autoencoder(channels: tuple[int, ...], **config: float) -> AutoencoderKL:
    return AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * len(channels),
        up_block_types=("UpDecoderBlock2D",) * len(channels),
        block_out_channels=channels,
        **config,
    )


@torch.no_grad()
def _small(channels: int, latent_channels: int) -> AutoencoderKL:
    """Build the small VAE, which is our own. It turns 2x2 pixels into 6 numbers by default, and SDXL's 8x8 into 4.

    It is initialised to keep each patch's first ``latent_channels`` Haar components, which by default drops only the
    diagonal (checkerboard) ones. Training then learns to restore what is dropped.
    """
    vae = _autoencoder(
        (channels,),
        in_channels=PATCH_CHANNELS,
        out_channels=PATCH_CHANNELS,
        latent_channels=latent_channels,
        norm_num_groups=NORM_GROUPS,
        scaling_factor=1.0,
        use_quant_conv=False,
        use_post_quant_conv=False,
        mid_block_add_attention=False,
    )
    remove_group_norms(vae)
    for block in vae.modules():
        if isinstance(block, ResnetBlock2D):
            zeroed(block.conv2)
    for half in (vae.encoder, vae.decoder):
        half.conv_act = nn.Identity()
        for layer in (half.conv_in, zeroed(half.conv_out)):
            nn.init.dirac_(layer.weight[:latent_channels])
            layer.bias = nn.Parameter(torch.zeros(layer.out_channels))
    vae.encoder.conv_out.bias[latent_channels:] = _FIRST_LOG_VARIANCE
    return vae
