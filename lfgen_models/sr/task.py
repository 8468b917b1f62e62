"""Train a super-resolution network on the shared loop: its stage, and the data that it accepts."""

from abc import abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from lfgen_models.light_field_task import LightFieldTask
from lfgen_models.sr.method import SrMethod
from lfgen_models.sr.patches import PatchSampler
from lfgen_models.sr.settings import SrSettings
from lfgen_models.sr.stage import SrStage
from lfgen_models.training import Item, Listing, Stage, list_shards
from simgen import InputError
from simgen.evaluation import require_true_views, subgrid_views
from simgen.lightfield import LightFieldScene
from simgen.toolkit import clip_fingerprints

Settings = TypeVar("Settings", bound=SrSettings)


class SrTask(LightFieldTask[Settings]):
    """A subclass adds ``build`` and ``method_of``. An item's ``source`` is its scenes or, for count maps, its shard."""

    stage_name: ClassVar[str]
    """Names the logs, and seeds the samples."""
    takes_smaller_grids: ClassVar[bool] = False
    """Whether, with ``views`` unset, it trains on the data's smallest grid if that is below the default."""

    @abstractmethod
    def method_of(self, model: Any) -> SrMethod:
        """Return the method that runs a network from ``build``."""

    def stages(self) -> list[Stage]:
        settings = self.settings
        return [SrStage(self.stage_name, settings.schedule, PatchSampler(settings), settings, self.method_of)]

    def list_source(self, source: Path) -> Listing:
        return list_shards(source) if self.settings.task == "events" else super().list_source(source)

    def check(self, item: Item) -> None:
        if self.settings.task != "events":
            for scene in item.source:
                self._check_scene(scene)
            return
        shard, side = item.source, self.settings.grid_side
        require_true_views(shard)
        if not (views := subgrid_views(shard, (side, side))):
            rig = f"{shard.header.rows}x{shard.header.cols}"
            raise InputError(f"{shard.path}: a {rig} rig has no {side}x{side} grid between its corners; --set views")
        if missing := set(views) - set(shard.event_views):
            raise InputError(f"{shard.path}: has no events for view {min(missing)}")
        if shard.header.duration_us < self.settings.window_us:
            raise InputError(f"{shard.path}: is shorter than data.window_ms ({self.settings.data.window_ms:g})")

    def fingerprints(self, item: Item) -> Collection[str]:
        return clip_fingerprints(item.source) if self.settings.task == "events" else super().fingerprints(item)

    def _check_scene(self, scene: LightFieldScene) -> None:
        settings = self.settings
        adapts = self.takes_smaller_grids and settings.task == "spatial" and not settings.views
        if min(scene.grid) < settings.grid_side and not adapts:
            rows, cols = scene.grid
            raise InputError(f"{scene.path}: has only {rows}x{cols} views; use --set views={min(rows, cols)}")
        for name in ("blur", "noise"):
            if (value := getattr(scene.recipe, name, 0)) and getattr(settings.data, name) is None:
                raise InputError(f"{scene.path}: its benchmark has {name}; add --set data.{name}={value:g}, or =0")
