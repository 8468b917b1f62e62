"""Train S2D-LFE on the shared loop: which stages run, which clips they accept, and what ``--init-from`` takes."""

import sys
from collections.abc import Sequence

import torch

from lfgen_models.s2d_lfe.data import GridSampler, GuidedSampler, TrainingGrids, ViewSampler, check_item
from lfgen_models.s2d_lfe.guide import search_range_of
from lfgen_models.s2d_lfe.model import S2dLfe
from lfgen_models.s2d_lfe.settings import DIFFUSION, GUIDE, LFE_VAE, STAGES_OF, VAE, S2dSettings
from lfgen_models.s2d_lfe.stages import DiffusionStage, GuideStage, LfeVaeStage, VaeStage
from lfgen_models.training import Card, Item, Stage, Task, Weights, load_weights
from simgen import InputError

_NETWORK_KEYS = (
    "conditioning", "channels", "adapter_channels", "layers", "attention_levels", "group_norm", "prediction",
    "signal", "guide_planes", "guide_disparity_px",
)  # fmt: skip
"""The ``diffusion`` settings that must match for ``--init-from`` to reuse a denoiser's weights."""
_CROP_STEP_PX = 16


class S2dTask(Task[S2dSettings]):
    """S2D-LFE's ``Task``. An item's ``source`` is its shard."""

    @property
    def _names(self) -> tuple[str, ...]:
        return (GUIDE,) * self.settings.learns_guide + STAGES_OF[self.settings.autoencoder]

    def build(self, *, pretrained: bool) -> S2dLfe:
        return S2dLfe(self.settings, pretrained=pretrained)

    def stages(self) -> Sequence[Stage]:
        settings, grids = self.settings, TrainingGrids(self.settings.data, self.settings.seed)
        stages = (
            GuideStage(GUIDE, settings.guide, GuidedSampler(grids, settings.guide.crop_px, settings)),
            VaeStage(VAE, settings.vae, ViewSampler(grids, settings.vae.crop_px)),
            LfeVaeStage(LFE_VAE, settings.lfe_vae, GridSampler(grids, settings.lfe_vae.crop_px)),
            DiffusionStage(DIFFUSION, settings.diffusion, GuidedSampler(grids, settings.diffusion.crop_px, settings)),
        )
        return [stage for stage in stages if stage.name in self._names]

    def check(self, item: Item) -> None:
        sections = (name.replace("-", "_") for name in self._names)
        check_item(item, self.settings.data, {section: getattr(self.settings, section) for section in sections})

    def check_together(self, items: Sequence[Item]) -> None:
        settings, items = self.settings, [item for item in items if item.split == "train"]
        if not (items and settings.diffusion.guide_planes):
            return
        ranges_px = {
            item: float(search_range_of(item.source, settings).planes_px(settings).abs().max()) for item in items
        }
        widest = max(items, key=ranges_px.__getitem__)
        if (range_px := ranges_px[widest]) < settings.diffusion.crop_px or settings.learns_guide:
            return
        side_px = min(min(item.source.header.width, item.source.header.height) for item in items)
        crop_px = min(_CROP_STEP_PX * (int(range_px) // _CROP_STEP_PX + 1), side_px)
        advice = f"crop_px={crop_px}" if crop_px > range_px else "guide_planes=0, since the views are too small for it"
        raise InputError(
            f"{widest.name}: the guide searches {range_px:.0f} px here, and diffusion.crop_px must be above that; "
            f"add --set diffusion.{advice}"
        )

    def check_start(self, stages: Sequence[Stage], parent: Weights | None) -> None:
        done = _trained_stages(parent.card if parent else None)
        for name in self._names[: self._names.index(stages[0].name)]:
            if name not in done and name != GUIDE:
                raise InputError(f"--stage {stages[0].name} needs --init-from a run that has been through {name}")
        if self.settings.learns_guide and stages[0].name == DIFFUSION and not (parent and self._shares_guide(parent)):
            raise InputError(
                f"--stage {DIFFUSION} needs --init-from a run that has been through {GUIDE} with the same "
                "guide.channels; for a guide with no weights, add --set guide.channels=0"
            )
        if parent and (extra := done - {GUIDE, *self._names}):
            advice = f"start from RUN/{VAE}" if VAE in self._names else "leave out --init-from"
            kind = f"autoencoder={self.settings.autoencoder}"
            raise InputError(f"{parent.path}: has been through {min(extra)}, which {kind} leaves out; {advice}")

    def init_from(self, model: S2dLfe, parent: Weights) -> None:
        """Take the parent's VAE, and also its guide and diffusion network if they are trained and have our settings."""
        assert parent.card
        weights = parent.weights()
        whole = LFE_VAE in _trained_stages(parent.card)
        _load_part(model, "vae" if whole else "vae.base", weights, parent)
        taken = "the LFE-VAE" if whole else "the VAE"
        theirs, ours = parent.card.settings["diffusion"], self.settings.diffusion.model_dump(mode="json")
        if self._shares_guide(parent):
            _load_part(model, "guide", weights, parent)
            taken = f"the guide, {taken}"
        same_guide = self._shares_guide(parent) if model.guide else not parent.settings(S2dSettings).learns_guide
        if weights["denoiser.spread"] > 0 and same_guide and all(theirs[key] == ours[key] for key in _NETWORK_KEYS):
            _load_part(model, "denoiser", weights, parent)
            taken += " and the diffusion network"
        print(f"Taking {taken} from {parent.path}; the rest starts afresh", file=sys.stderr)

    def _shares_guide(self, parent: Weights) -> bool:
        """Return whether the parent holds a trained guide that this run can use."""
        return self.settings.learns_guide and _guide_channels(parent.card) == self.settings.guide.channels


def _guide_channels(card: Card | None) -> int:
    """Return the width of the trained guide that these weights hold, or 0 if they hold none."""
    if card is None or not (settings := S2dSettings.model_validate(card.settings)).learns_guide:
        return 0
    inherited = card.parent and _guide_channels(card.parent.card) == settings.guide.channels
    return settings.guide.channels if GUIDE in card.stages or inherited else 0


def _trained_stages(card: Card | None) -> set[str]:
    """Return the stages whose training these weights still hold. Stage 1 undoes the later stages of earlier runs."""
    if card is None:
        return set()
    earlier = card.parent.card if card.parent and VAE not in card.stages else None
    return {*card.stages, *_trained_stages(earlier)}


def _load_part(model: S2dLfe, part: str, weights: dict[str, torch.Tensor], parent: Weights) -> None:
    own = {name.removeprefix(f"{part}."): tensor for name, tensor in weights.items() if name.startswith(f"{part}.")}
    hint = "it has another VAE, so use its preset and its vae and lfe_vae settings"
    load_weights(model.get_submodule(part), own, parent.path, hint)
