"""The diffusion model: a UNet that denoises one view's latent, given the corners' latents and its coordinates."""

from typing import NamedTuple

import torch
from diffusers import DDIMScheduler, UNet2DModel
from torch import Tensor, nn
from torch.nn import functional

from lfgen_models.s2d_lfe.adapter import AngularPrompt, LfeAdapter
from lfgen_models.s2d_lfe.layers import remove_group_norms, zeroed
from lfgen_models.s2d_lfe.settings import NOISE_LEVELS, NORM_GROUPS, DiffusionSettings

LATENT_MULTIPLE = 8
"""A latent's sides must be multiples of this, since the UNet halves them three times."""
_HEAD_CHANNELS = 64
_PROMPT_WIDTHS = 4
"""The time embedding is this many times as wide as the UNet's first level."""


class _Condition(NamedTuple):
    """The UNet's inputs that stay the same through all steps of sampling."""

    prompt: Tensor
    extra_input: Tensor
    signals: list[Tensor]


class Denoiser(nn.Module):
    """Generates a view's latent from ``corners``, which are latents (N, 4, C, h, w), and ``coordinates`` (N, 2)."""

    spread: Tensor
    """The targets' RMS, by which they are divided. It is 0 until the diffusion stage measures it for this encoder."""

    def __init__(self, settings: DiffusionSettings, latent_channels: int) -> None:
        super().__init__()
        self._prediction, self._signal = settings.prediction, settings.signal
        self._scheduler = self._new_scheduler()
        width = _PROMPT_WIDTHS * settings.channels[0]
        self.prompt = AngularPrompt(width)
        self.adapter = None
        if settings.conditioning == "adapter":
            inputs = [settings.channels[0], *settings.channels[:-1]]
            self.adapter = LfeAdapter(latent_channels, width, settings.adapter_channels, inputs)
        # Without the adapter, the UNet's input is the noisy latent and the four corners' latents.
        self.unet = _unet(settings, latent_channels * (1 if self.adapter else 5), latent_channels, width)
        self.register_buffer("spread", torch.zeros(()))

    def loss(self, clean: Tensor, corners: Tensor, coordinates: Tensor) -> Tensor:
        """Return the squared error of the prediction for ``clean`` (N, C, h, w), at random noise levels."""
        clean, noise = clean / self.spread, torch.randn_like(clean)
        levels = torch.randint(NOISE_LEVELS, (len(clean),), device=clean.device)
        noisy = self._scheduler.add_noise(clean, noise, levels)
        wanted = clean if self._prediction == "sample" else self._scheduler.get_velocity(clean, noise, levels)
        return functional.mse_loss(self._predict(noisy, levels, self._condition(corners, coordinates)).float(), wanted)

    def sample(self, noise: Tensor, corners: Tensor, coordinates: Tensor, steps: int) -> Tensor:
        """Sample latents (N, C, h, w) by deterministic DDIM, all starting from the one ``noise`` (C, h, w)."""
        scheduler, condition = self._new_scheduler(), self._condition(corners, coordinates)
        scheduler.set_timesteps(steps)
        latents = noise.expand(len(corners), *noise.shape)
        levels = scheduler.timesteps[:steps]  # For some counts, diffusers appends a level of -1.
        for level, following in zip(levels, levels.roll(-1), strict=True):
            prediction = self._predict(latents, level.expand(len(latents)).to(noise.device), condition)
            clean = scheduler.step(prediction.float(), level, latents).pred_original_sample
            # The DDIM update is done by hand: diffusers' own misses the next level unless NOISE_LEVELS % steps == 0.
            share = scheduler.alphas_cumprod[level]
            latents = scheduler.add_noise(clean, (latents - share**0.5 * clean) / (1 - share) ** 0.5, following)
        return clean * self.spread

    def _condition(self, corners: Tensor, coordinates: Tensor) -> _Condition:
        prompt = self.prompt(coordinates)
        if self.adapter:
            return _Condition(prompt, corners[:, 0, :0], self.adapter(corners, prompt))
        return _Condition(prompt, corners.flatten(1, 2), [])

    def _predict(self, noisy: Tensor, levels: Tensor, condition: _Condition) -> Tensor:
        """Do what ``UNet2DModel.forward`` does, which has no argument for the prompt or the adapter's signals."""
        unet = self.unet
        embedding = unet.time_embedding(unet.time_proj(levels)) + condition.prompt
        # Scaling by sqrt(alpha-bar) turns pure noise into zeros, so the UNet need not learn to ignore it.
        signal_share = self._scheduler.alphas_cumprod.to(levels.device)[levels].sqrt()[:, None, None, None]
        features = unet.conv_in(torch.cat([noisy * signal_share, condition.extra_input], 1))
        skips = [features]
        for level, block in enumerate(unet.down_blocks):
            if condition.signals:
                features = skips[-1] = features + condition.signals[level]
            features, new_skips = block(features, embedding)
            skips += new_skips
        features = unet.mid_block(features, embedding)
        for block in unet.up_blocks:
            count = len(block.resnets)
            features, skips = block(features, tuple(skips[-count:]), embedding), skips[:-count]
        return unet.conv_out(unet.conv_act(unet.conv_norm_out(features)))

    def _new_scheduler(self) -> DDIMScheduler:
        """Build our choice of noise schedule: Stable Diffusion's, rescaled so that its last level is pure noise.

        This is a zero terminal SNR. Sampling starts from pure noise, so training must include it, or the network would
        rely on the target's mean showing through the noise.
        """
        usual = DDIMScheduler(NOISE_LEVELS, 0.00085, 0.012, "scaled_linear", rescale_betas_zero_snr=True).alphas_cumprod
        shares = self._signal**2 * usual / (self._signal**2 * usual + 1 - usual)
        return DDIMScheduler(
            NOISE_LEVELS,
            trained_betas=(1 - shares / functional.pad(shares[:-1], (1, 0), value=1)).tolist(),
            timestep_spacing="trailing",
            prediction_type=self._prediction,
            clip_sample=False,
        )


def _unet(settings: DiffusionSettings, channels_in: int, channels_out: int, embedding_width: int) -> UNet2DModel:
    """Build our choice of UNet: diffusers' own, untrained. The time embedding scales and shifts its features."""
    levels = len(settings.channels)
    kinds = ["Attn" if level >= levels - settings.attention_levels else "" for level in range(levels)]
    whole_heads = not any(channels % _HEAD_CHANNELS for channels in settings.channels)
    unet = UNet2DModel(
        in_channels=channels_in,
        out_channels=channels_out,
        time_embedding_dim=embedding_width,
        down_block_types=tuple(f"{kind}DownBlock2D" for kind in kinds),
        up_block_types=tuple(f"{kind}UpBlock2D" for kind in reversed(kinds)),
        block_out_channels=settings.channels,
        layers_per_block=settings.layers,
        attention_head_dim=_HEAD_CHANNELS if whole_heads else NORM_GROUPS,
        add_attention=settings.attention_levels > 0,
        norm_num_groups=NORM_GROUPS,
        resnet_time_scale_shift="scale_shift",
    )
    zeroed(unet.conv_out)
    if not settings.group_norm:
        remove_group_norms(unet)
    return unet
