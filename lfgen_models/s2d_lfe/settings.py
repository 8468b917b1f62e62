"""S2D-LFE's settings and presets."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from lfgen_models.training import Loop, RunSettings, Schedule, Section
from simgen.evaluation import WINDOW_US

GUIDE, VAE, LFE_VAE, DIFFUSION = "guide", "vae", "lfe-vae", "diffusion"
STAGES_OF = {"lfe": (VAE, LFE_VAE, DIFFUSION), "fine-tuned": (VAE, DIFFUSION), "stock": (DIFFUSION,)}
"""The stages that each kind of autoencoder goes through. A learned guide is trained before them."""

US_PER_MS = 1000
NOISE_LEVELS = 1000
NORM_GROUPS = 8
PATCH_CHANNELS = 8
"""The small VAE's input channels: 2x2 pixels of two polarities."""

Width = Annotated[int, Field(gt=0, le=2048, multiple_of=NORM_GROUPS)]
Widths = tuple[Width, Width, Width, Width]


class DataSettings(Section):
    """How training samples are drawn from the clips."""

    window_ms: float = Field(default=WINDOW_US / US_PER_MS, ge=1)
    """The time window of a count map."""
    windows_per_clip: PositiveInt | None = None
    """Train on this many random windows of each clip, which are cached in up to 512 MB. If unset, every sample reads a
    new window.
    """
    sub_grids: bool = True
    """Whether to sample square sub-grids of the rig, from 3x3 up, at any place and stride."""
    augment: bool = True
    """Whether to flip and rotate samples at random, views and pixels together."""

    @property
    def window_us(self) -> int:
        return round(self.window_ms * US_PER_MS)


class CropSchedule(Schedule):
    """A stage's schedule, with the size of its crops."""

    crop_px: int = Field(ge=8)
    """The side of the square crops that this stage trains on."""


class GuideSettings(CropSchedule):
    """The stage `guide`: a network that estimates each new view, so that the diffusion has only to correct it."""

    channels: int = Field(default=0, ge=0, le=256)
    """The number of the guide's hidden channels. With 0 it has no weights and no stage, and only warps and blends."""
    nearest_indoors_m: PositiveFloat = 0.75
    """How near the guide searches in clips of the near world."""


class VaeSettings(CropSchedule):
    """Stage 1, `vae`: the single-view autoencoder."""

    base: Literal["sdxl", "small"]
    """`sdxl` starts from `stabilityai/sdxl-vae`, a download of 335 MB. `small` is a light VAE that needs no download.
    """
    channels: Width = 16
    """The small VAE's number of hidden channels."""
    latent_channels: int = Field(default=6, ge=1, le=PATCH_CHANNELS)
    """The small VAE's number of latent channels, for each 2x2 pixels."""
    kl_weight: NonNegativeFloat = 1e-6
    """The weight of the KL divergence in the loss."""
    polarity_weight: NonNegativeFloat = 0.1
    """The weight of the error in polarity, beside the pictures' squared error."""


class LfeVaeSettings(CropSchedule):
    """Stage 2, `lfe-vae`: the decoder's layers that work across views."""

    interaction_channels: Width
    """The number of hidden channels in the decoder's angular interaction blocks."""
    refinement_channels: Width
    """The number of channels in the decoder's final refinement, which convolves each pixel across the grid of views."""
    refinement_blocks: PositiveInt
    """The number of residual blocks in that refinement."""


class DiffusionSettings(CropSchedule):
    """Stage 3, `diffusion`: the UNet with its angular prompt and adapter."""

    conditioning: Literal["adapter", "concat"] = "adapter"
    """How the UNet is given the corners: through the paper's LFE-adapter, or concatenated to its input."""
    channels: Widths
    """The number of channels at each of the UNet's four levels, finest first."""
    adapter_channels: Widths
    """The number of channels at each of the adapter's four levels, finest first."""
    layers: PositiveInt
    """The number of residual blocks at each level of the UNet."""
    attention_levels: int = Field(ge=0, le=4)
    """How many of the UNet's coarsest levels have self-attention."""
    group_norm: bool
    """Whether the UNet has group norms, whose statistics differ between a small crop and a whole map."""
    prediction: Literal["v_prediction", "sample"]
    """What the UNet outputs: the velocity (`v_prediction`) or the clean latent (`sample`)."""
    signal: PositiveFloat = 1
    """Scales the signal's amplitude relative to the noise at every level. Below 1, the UNet relies more on the corners.
    """
    sampling_steps: int = Field(ge=1, le=NOISE_LEVELS)
    """The number of DDIM steps that generate a view."""
    guide_planes: int = Field(default=0, ge=0, le=256)
    """The number of planes in the guide, a plane sweep that aligns the corners with the new view. This value is
    for views like `lfe-mini`'s, and simgen multiplies it for wider views or larger rigs. 0 leaves the guide out, as the
    paper does.
    """
    guide_disparity_px: NonNegativeFloat = 12
    """The range of disparities, from corner to corner, that the guide searches. It starts at that of infinity, and
    grows for wider views or larger rigs. With `guide.channels=0` it must stay within `diffusion.crop_px` of zero.
    """


_TINY: dict[str, Any] = {"decay": "cosine", "warmup_steps": 20, "beta2": 0.99, "clip_norm": 1}
_GUIDE: dict[str, Any] = _TINY | {"steps": 6000, "rate": 5e-3, "optimiser": "muon", "batch": 4, "crop_px": 40}


class S2dSettings(RunSettings):
    """The settings of `simgen train s2d-lfe`."""

    autoencoder: Literal["lfe", "fine-tuned", "stock"] = "lfe"
    """`lfe` is the paper's LFE-VAE. Its ablations are `fine-tuned` (FT-VAE), which skips stage 2, and `stock` (S-VAE),
    which skips stages 1 and 2.
    """
    data: DataSettings = DataSettings()
    guide: GuideSettings = GuideSettings(**_GUIDE)
    vae: VaeSettings
    lfe_vae: LfeVaeSettings
    diffusion: DiffusionSettings

    @property
    def learns_guide(self) -> bool:
        return bool(self.diffusion.guide_planes and self.guide.channels)

    @property
    def sweeps_crops(self) -> bool:
        """Whether the guide has no weights. In training it then sees only a crop, which must exceed its reach."""
        return bool(self.diffusion.guide_planes and not self.guide.channels)

    @model_validator(mode="after")
    def _guide_sees_its_planes(self) -> Self:
        if self.sweeps_crops and self.diffusion.guide_disparity_px >= self.diffusion.crop_px:
            raise ValueError("diffusion.guide_disparity_px must be less than diffusion.crop_px")
        return self


# The paper's 1,500 epochs, with an epoch taken as 100 steps. The warm-up and the clipping are our choice.
_PAPER: dict[str, Any] = {
    "steps": 150_000, "rate": 2e-4, "decay": "halving", "halve_every": 40_000, "warmup_steps": 500, "clip_norm": 1,
}  # fmt: skip

PRESETS = {
    "tiny": S2dSettings(
        loop=Loop(checkpoint_every=200, validate_every=6000),
        data=DataSettings(windows_per_clip=32),
        guide=GuideSettings(**_GUIDE, channels=32, nearest_indoors_m=0.35),
        vae=VaeSettings(**_TINY, steps=300, rate=2e-3, batch=8, crop_px=32, base="small"),
        lfe_vae=LfeVaeSettings(
            **_TINY, steps=500, rate=1.5e-3, batch=2, crop_px=24,
            interaction_channels=16, refinement_channels=24, refinement_blocks=2,
        ),
        diffusion=DiffusionSettings(
            **_TINY, steps=300, rate=4e-3, optimiser="muon", batch=8, crop_px=48,
            channels=(24, 32, 32, 32), adapter_channels=(16, 16, 16, 16), layers=1, attention_levels=0,
            group_norm=False, prediction="sample", signal=0.05, sampling_steps=2, guide_planes=16,
        ),
    ),
    "paper": S2dSettings(
        loop=Loop(workers=4, checkpoint_every=1000, validate_every=10_000),
        vae=VaeSettings(**_PAPER, batch=32, crop_px=128, base="sdxl"),
        lfe_vae=LfeVaeSettings(
            **_PAPER, batch=8, accumulate=4, crop_px=64,
            interaction_channels=128, refinement_channels=64, refinement_blocks=4,
        ),
        diffusion=DiffusionSettings(
            **_PAPER, batch=32, crop_px=256, average=0.999,
            channels=(128, 256, 384, 384), adapter_channels=(64, 128, 192, 192), layers=2, attention_levels=2,
            group_norm=True, prediction="v_prediction", sampling_steps=50,
        ),
    ),
}  # fmt: skip
