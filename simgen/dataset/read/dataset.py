"""Open a data set's folder as a sequence of shards."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from simgen.dataset.format import layout
from simgen.dataset.format.manifest import Manifest, planned_clips, read_manifest, read_plan
from simgen.dataset.read import hub
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError, nearest


@dataclass(frozen=True)
class Dataset:
    """The clips that were finished when the folder was opened, ordered by split, map and name.

    Iterate over it, or index it by position or by a clip's name, to get each ``Shard``. It can be pickled.
    """

    root: Path
    manifest: Manifest = field(repr=False)
    paths: tuple[Path, ...] = field(repr=False)

    @property
    def clips(self) -> list[str]:
        """The clips' names."""
        return [path.stem for path in self.paths]

    @property
    def map_splits(self) -> set[tuple[str, str]]:
        """Each (map, split) in the whole folder, planned or finished, whichever split was opened."""
        shards = [*planned_clips(self.root), *hub.find_shards(self.root)]
        return {(layout.map_of(shard), layout.split_of(shard)) for shard in shards}

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Shard]:
        return map(Shard, self.paths)

    def __getitem__(self, clip: int | str) -> Shard:
        """Open a clip by its position or name."""
        if not isinstance(clip, str):
            return Shard(self.paths[clip])
        if clip not in self.clips:
            raise InputError(f"{self.root}: has no finished clip {clip!r}{_hint(clip, self.clips)}")
        return Shard(self.paths[self.clips.index(clip)])


def open_dataset(path: str | Path, split: str | None = None) -> Dataset:
    """Open a data set, finished or not, or only its clips in ``split``.

    ``path`` is a folder, or ``hf://datasets/OWNER/NAME[@REVISION]``, whose clips are downloaded as they are opened.
    """
    root = hub.local_path(path).absolute()
    manifest = read_manifest(root)
    paths = hub.find_shards(root)
    if split is not None:
        splits = {layout.split_of(shard) for shard in paths}
        if split not in splits:
            splits |= {clip["split"] for plan in layout.find_plans(root) for clip in read_plan(plan)}
        if split not in splits:
            raise InputError(f"{root}: has no split {split!r}{_hint(split, sorted(splits))}")
        paths = [shard for shard in paths if layout.split_of(shard) == split]
    return Dataset(root, manifest, tuple(paths))


def _hint(word: str, choices: list[str]) -> str:
    return f"; the nearest is {nearest(word, choices)!r}" if choices else ""
