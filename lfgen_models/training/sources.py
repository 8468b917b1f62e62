"""Which data a run trains on, from which step, and which it must never see."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lfgen_models.training.records import Admission, DataRecord, RunRecord
from simgen import InputError, Shard, open_dataset
from simgen.lightfield import FingerprintIndex
from simgen.toolkit import lineage_of, town_of

TRAIN, VAL = "train", "val"

_NO_MAP_FOLDERS = ("recorded", "derived")
"""A data set files clips without a map under their kind."""
_MOST_FINGERPRINT_CHARACTERS = 40_000_000
"""In a card. The header of a safetensors file may have 100 MB."""


@dataclass(frozen=True)
class Item:
    """A clip or a scene."""

    name: str
    digest: str
    """Tells apart items of one name, such as those of two seeds, and shows when one has changed."""
    map: str
    """What splits go by: the map, or else the clip or scene itself."""
    split: str
    source: Any = field(compare=False)
    """What the task reads it through; a ``Shard`` unless the task lists its own."""
    credit: str = ""
    """The world or the outside source, with its licence."""
    has_map: bool = True
    """Whether ``map`` is a town. Other items are compared by their content, since names such as 0001 repeat."""
    lineage: tuple[str, ...] = ()
    """The SHA-256s of the shards and the town's file that it was made from."""

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.digest


@dataclass(frozen=True)
class Listing:
    items: list[Item]
    planned: set[tuple[str, str]] = field(default_factory=set)
    """The (map, split) of clips that may not be there yet."""


def list_shards(source: Path) -> Listing:
    """The finished clips of a data set, or one shard."""
    if not source.is_dir():
        return Listing([_shard_item(Shard(source))])
    dataset = open_dataset(source)
    planned = {(name, split) for name, split in dataset.map_splits if name not in _NO_MAP_FOLDERS}
    return Listing([_shard_item(shard) for shard in dataset], planned)


def _shard_item(shard: Shard) -> Item:
    header, (town, sha256s) = shard.header, lineage_of(shard)
    credit = str(shard.attributes.get("world", header.kind))
    return Item(header.clip, shard.sha256, town or header.clip, header.split, shard, credit, bool(town), sha256s)


class Pool:
    """A run's data. ``record`` says at which step each item joined, so a resumed run draws what the first one drew.

    Steps here count through all stages.
    """

    def __init__(
        self,
        listings: Callable[[], Iterable[Listing]],
        check: Callable[[Item], None],
        fingerprints: Callable[[Item], Collection[str]],
        run: RunRecord,
    ) -> None:
        self.record, self._inherited = run.data, run.inherited_items
        self._listings, self._check, self._fingerprints = listings, check, fingerprints
        self._found: dict[tuple[str, str], Item] = {}
        self._splits: set[tuple[str, str]] = set()
        self._held_out: dict[Item, Collection[str] | None] = {}
        """With their fingerprints, once those have been needed."""

    def look(self) -> None:
        """List the sources again. Raises ``InputError`` if training on them would leak held-out maps."""
        for listing in self._listings():
            self._splits |= listing.planned | {(item.map, item.split) for item in listing.items if item.has_map}
            for item in listing.items:
                if item.split != TRAIN:
                    self._held_out.setdefault(item)
                if item.key not in self._found and item.split in (TRAIN, VAL):
                    self._check(item)
                    self._found[item.key] = item
        self._refuse_leaks()
        for admission in self.record.items:
            if admission.key not in self._found:
                raise InputError(f"the run uses {admission.name}, which DATA lacks or has with other contents")

    def waiting(self) -> list[Item]:
        """What was found and has not joined."""
        joined = {admission.key for admission in self.record.items}
        return [item for key, item in sorted(self._found.items()) if key not in joined]

    def admit(self, step: int) -> DataRecord:
        """Let in what is waiting. Raises ``InputError`` if any training item's content is also held out."""
        items = self.waiting()
        training = [item for item in items if item.split == TRAIN]
        joining = self._admissions(items, step) if items else []
        held_out = [item.map for item in self._held_out]
        self.record = DataRecord(
            items=[*self.record.items, *joining],
            looked_at_step=step,
            trained_maps=sorted({*self.record.trained_maps, *(item.map for item in training)}),
            held_out_maps=sorted({*self.record.held_out_maps, *self._maps(held_out=True), *held_out}),
            credits=sorted({*self.record.credits, *(item.credit for item in training if item.credit)}),
        )
        return self.record

    def grows_at(self, step: int) -> bool:
        return any(admission.step == step for admission in self.record.items)

    def at(self, step: int, split: str) -> Sequence[Item]:
        return [self._found[one.key] for one in self.record.items if one.split == split and one.step <= step]

    def _admissions(self, items: list[Item], step: int) -> list[Admission]:
        held_out = self._held_out_index()
        earlier = [*self._inherited, *(one for one in self.record.items if one.split == TRAIN)]
        for one in earlier:
            _refuse_twins(held_out.find(one.all_fingerprints), f"{one.name}, which the weights have learnt from")
        listed = {one.digest for one in earlier if one.fingerprints}
        room = _MOST_FINGERPRINT_CHARACTERS - sum(len(one.fingerprints) for one in earlier)
        admissions = []
        for item in _reading(items):
            found: Collection[str] = ()
            if item.split == TRAIN and item.digest not in listed:
                found = {*self._fingerprints(item), *item.lineage}
                _refuse_twins(held_out.find([item.digest, *found]), f"{item.name}, which is for training")
                room -= sum(len(one) + 1 for one in found)
                found = found if room >= 0 else item.lineage
            text = " ".join(sorted(found))
            admissions.append(
                Admission(
                    name=item.name, digest=item.digest, map=item.map, split=item.split, step=step, fingerprints=text
                )
            )
        return admissions

    def _held_out_index(self) -> FingerprintIndex[Item]:
        """Where both sides show known towns, the towns decide, and the held-out clips need not be read."""
        all_have_maps = all(item.has_map for item in self._found.values() if item.split == TRAIN)
        index: FingerprintIndex[Item] = FingerprintIndex()
        for item in _reading(list(self._held_out)):
            if self._held_out[item] is None and not (item.has_map and all_have_maps):
                self._held_out[item] = self._fingerprints(item)
            index.add([item.digest, *item.lineage, *(self._held_out[item] or ())], item)
        return index

    def _maps(self, *, held_out: bool) -> set[str]:
        return {name for name, split in self._splits if (split != TRAIN) == held_out}

    def _refuse_leaks(self) -> None:
        training, held_out = self._maps(held_out=False), self._maps(held_out=True)
        for ours, theirs, reason in (
            (training, held_out, "is for training in one part of DATA and held out in another"),
            (held_out, self.record.trained_maps, "is held out in DATA, but the starting weights learnt from it"),
            (training, self.record.held_out_maps, "is for training in DATA, but held out for the starting weights"),
        ):
            towns = set(map(town_of, theirs))
            if maps := [name for name in ours if town_of(name) in towns]:
                raise InputError(f"map {min(maps)} {reason}; give every source the same splits")


def _refuse_twins(held_out: list[Item], trained: str) -> None:
    if held_out:
        twin = held_out[0]
        raise InputError(f"{twin.name} is in the split {twin.split}, but shows the same as {trained}; leave one out")


def _reading(items: list[Item]) -> Iterable[Item]:
    return tqdm(items, desc="fingerprints", delay=2, leave=False, disable=None)
