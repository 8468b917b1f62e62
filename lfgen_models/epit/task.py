"""Train EPIT on the shared loop: how it is built, and the data that it accepts."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from lfgen_models.epit.initialisation import initialise_comparing
from lfgen_models.epit.network import Epit, build_network
from lfgen_models.epit.patches import PatchSampler
from lfgen_models.epit.settings import EpitSettings
from lfgen_models.epit.stage import EpitStage
from lfgen_models.training import Item, Listing, Stage, Task, list_shards
from simgen import InputError
from simgen.evaluation import subgrid_views
from simgen.lightfield import LightFieldScene, find_scenes, scene_fingerprints

_SHA256_DIGITS = 64


class EpitTask(Task[EpitSettings]):
    """EPIT's ``Task``. An item's ``source`` is a list of its scenes or, for count maps, its shard."""

    def __init__(self, settings: EpitSettings) -> None:
        super().__init__(settings)
        self._other_sources: dict[Path, Listing] = {}
        self._clips: dict[tuple[str, str], Item] = {}

    def build(self, *, pretrained: bool) -> Epit:
        network = build_network(self.settings)
        if self.settings.start == "comparing":
            initialise_comparing(network)
        return network

    def stages(self) -> list[Stage]:
        return [EpitStage("epit", self.settings.schedule, PatchSampler(self.settings), self.settings)]

    def list_source(self, source: Path) -> Listing:
        if self.settings.task == "events":
            return list_shards(source)
        if (source / "dataset.json").is_file():
            # Listed afresh each time, since --follow may find new clips.
            listing = list_shards(source)
            return replace(listing, items=[self._with_scenes(item) for item in listing.items])
        if source not in self._other_sources:
            self._other_sources[source] = Listing([_scene_item(scene) for scene in find_scenes(source)])
        return self._other_sources[source]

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
        if self.settings.task == "events":
            return super().fingerprints(item)
        return {one for scene in item.source for one in scene_fingerprints(scene)}

    def _with_scenes(self, item: Item) -> Item:
        if item.key not in self._clips:
            self._clips[item.key] = replace(item, source=find_scenes(item.source.path))
        return self._clips[item.key]

    def _check_scene(self, scene: LightFieldScene) -> None:
        settings = self.settings
        if min(scene.grid) < settings.grid_side and (settings.views or settings.task == "angular"):
            rows, cols = scene.grid
            raise InputError(f"{scene.path}: has only {rows}x{cols} views; use --set views={min(rows, cols)}")
        for name in ("blur", "noise"):
            if (value := getattr(scene.recipe, name, 0)) and getattr(settings.data, name) is None:
                raise InputError(f"{scene.path}: its benchmark has {name}; add --set data.{name}={value:g}, or =0")


def _scene_item(scene: LightFieldScene) -> Item:
    credit = "; ".join(filter(None, (scene.credit, f"licence: {scene.licence}")))
    place = scene.map or f"{scene.set}/{scene.name}"
    # Of what a benchmark lists, these are the checksums of the shards and the town's file.
    lineage = tuple(sorted(one for one in scene.fingerprints if len(one) == _SHA256_DIGITS))
    return Item(scene.name, scene.reader.sha256(), place, scene.split, [scene], credit, bool(scene.map), lineage)
