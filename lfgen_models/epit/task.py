"""Train EPIT on the shared loop: how it is built, and the data that it accepts."""

from collections.abc import Collection
from pathlib import Path

from lfgen_models.epit.initialisation import initialise_comparing
from lfgen_models.epit.network import Epit, build_network
from lfgen_models.epit.patches import PatchSampler
from lfgen_models.epit.settings import EpitSettings
from lfgen_models.epit.stage import EpitStage
from lfgen_models.light_field_task import LightFieldTask
from lfgen_models.training import Item, Listing, Stage, list_shards
from simgen import InputError
from simgen.evaluation import subgrid_views
from simgen.lightfield import LightFieldScene
from simgen.toolkit import clip_fingerprints


class EpitTask(LightFieldTask[EpitSettings]):
    """EPIT's ``Task``. An item's ``source`` is a list of its scenes or, for count maps, its shard."""

    def build(self, *, pretrained: bool) -> Epit:
        network = build_network(self.settings)
        if self.settings.start == "comparing":
            initialise_comparing(network)
        return network

    def stages(self) -> list[Stage]:
        return [EpitStage("epit", self.settings.schedule, PatchSampler(self.settings), self.settings)]

    def list_source(self, source: Path) -> Listing:
        return list_shards(source) if self.settings.task == "events" else super().list_source(source)

    def check(self, item: Item) -> None:
        if self.settings.task != "events":
            for scene in item.source:
                self._check_scene(scene)
            return
        shard, side = item.source, self.settings.grid_side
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
        if min(scene.grid) < settings.grid_side and (settings.views or settings.task == "angular"):
            rows, cols = scene.grid
            raise InputError(f"{scene.path}: has only {rows}x{cols} views; use --set views={min(rows, cols)}")
        for name in ("blur", "noise"):
            if (value := getattr(scene.recipe, name, 0)) and getattr(settings.data, name) is None:
                raise InputError(f"{scene.path}: its benchmark has {name}; add --set data.{name}={value:g}, or =0")
