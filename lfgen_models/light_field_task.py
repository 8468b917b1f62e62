"""The base of a network that trains on RGB light fields, such as for super-resolution."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from lfgen_models.training import Item, Listing, Task, list_shards
from lfgen_models.training.settings import Settings
from simgen.lightfield import LightFieldScene, find_scenes, scene_fingerprints

_SHA256_DIGITS = 64


class LightFieldTask(Task[Settings]):
    """A ``Task`` whose data may be data sets, benchmarks or folders of light fields.

    An item's ``source`` is a list of ``LightFieldScene``: a clip's key frames, or one scene.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._other_sources: dict[Path, Listing] = {}
        self._clips: dict[tuple[str, str], Item] = {}

    def list_source(self, source: Path) -> Listing:
        if (source / "dataset.json").is_file():
            # Listed afresh each time, since --follow may find new clips.
            listing = list_shards(source)
            return replace(listing, items=[self._with_scenes(item) for item in listing.items])
        if source not in self._other_sources:
            self._other_sources[source] = Listing([_scene_item(scene) for scene in find_scenes(source)])
        return self._other_sources[source]

    def fingerprints(self, item: Item) -> Collection[str]:
        return {one for scene in item.source for one in scene_fingerprints(scene)}

    def _with_scenes(self, item: Item) -> Item:
        if item.key not in self._clips:
            self._clips[item.key] = replace(item, source=find_scenes(item.source.path))
        return self._clips[item.key]


def _scene_item(scene: LightFieldScene) -> Item:
    credit = "; ".join(filter(None, (scene.credit, f"licence: {scene.licence}")))
    place = scene.map or f"{scene.set}/{scene.name}"
    # Among a benchmark scene's fingerprints, the whole SHA-256s are those of its source shards and town file.
    lineage = tuple(sorted(one for one in scene.fingerprints if len(one) == _SHA256_DIGITS))
    return Item(scene.name, scene.reader.sha256(), place, scene.split, [scene], credit, bool(scene.map), lineage)
