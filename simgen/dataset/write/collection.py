"""Add recorded and derived clips to a collection: a data set that grows one clip at a time instead of being planned."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from simgen.dataset.format import layout
from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import View
from simgen.dataset.format.manifest import Manifest, read_manifest, read_plan, write_manifest, write_plan
from simgen.dataset.provenance.leaks import refuse_leak
from simgen.dataset.read.shard import Shard
from simgen.dataset.write.shard_writer import OWN_ATTRIBUTES, ShardWriter
from simgen.errors import DamagedDataError, InputError
from simgen.files.atomic import new_folders, remove_empty
from simgen.files.checksums import verify_checksum
from simgen.files.locks import (
    check_output,
    claim_folder,
    claim_item,
    item_lease_path,
    remove_dead_temporaries,
)
from simgen.version import __version__

MANIFEST = Manifest(settings={"collection": True}, world_revision=0, sensor_revision=0)
"""No scenario describes such a folder, so how a clip was made is in its own attributes."""
_PARENT_ATTRIBUTES = ("settings", "plan", "world_revision", "sensor_revision", "simgen_version", "parent")
"""These attributes describe how a source clip was made, so a derived clip keeps them under ``parent``."""


def derived_attributes(source: Shard) -> dict[str, Any]:
    """Return the attributes that a clip takes over from the one that it is derived from, whose checksum is tested."""
    kept = {name: value for name, value in source.attributes.items() if name not in OWN_ATTRIBUTES}
    made_with = {name: kept.pop(name) for name in _PARENT_ATTRIBUTES if name in kept}
    verify_checksum(source.path)
    parent = {"clip": source.header.clip, "kind": source.header.kind, "sha256": source.sha256, **made_with}
    return kept | {"parent": parent, "simgen_version": __version__}


def check_can_add(root: Path, clip: str) -> None:
    """Raise ``InputError`` unless a clip of that name can be added to the folder, which need not exist."""
    plan = layout.plan_path(root, clip)
    check_output(root, marker=layout.manifest_path(root).name)
    if layout.manifest_path(root).exists() and read_manifest(root).settings != MANIFEST.settings:
        raise InputError(f"{root}: holds a simulated data set, which takes no other clips; choose another folder")
    # Names must differ across all splits, and by more than letter case, which some file systems ignore.
    if shard := next((shard for shard in layout.find_shards(root) if shard.stem.casefold() == clip.casefold()), None):
        raise InputError(f"{shard}: exists already, and a shard is never overwritten; choose another name or folder")
    if plan.exists():  # A plan whose shard is missing may be replaced, but no other file.
        try:
            read_plan(plan)
        except DamagedDataError:
            raise InputError(f"{plan}: is not a clip's plan; move it away, or choose another name") from None


@contextmanager
def add_clip(
    root: Path, header: Header, attributes: Mapping[str, Any] | None = None, event_views: Iterable[View] = ()
) -> Iterator[ShardWriter]:
    """Yield a writer for a new clip in the folder, which is created if missing. An error leaves nothing behind.

    The clip is filed under its ``map`` attribute, or else its kind. Several processes can add clips of different names
    at once. A clip is refused when the block ends if the folder has the same material in another split.
    """
    check_can_add(root, header.clip)
    attributes = {**(attributes or {}), **MANIFEST.model_dump(exclude={"format_version"})}
    place = {"map": attributes.get("map", header.kind), "region": attributes.get("region", 0)}
    path, plan = layout.shard_path(root, header.split, place["map"], header.clip), layout.plan_path(root, header.clip)

    @contextmanager
    def committing(finished: Path) -> Iterator[None]:
        """Write the plan just before the shard, so that a killed command leaves no clip planned but missing."""
        with _claim_records(root):
            refuse_leak(root, finished)
            entry = {"name": header.clip, "split": header.split, "duration_us": header.duration_us, **place}
            try:
                write_plan(root, header.clip, [entry])
                yield
            finally:
                if not path.exists():
                    plan.unlink(missing_ok=True)

    with claim_item(root, path, wait=False), _marked_as_dataset(root, path):
        remove_dead_temporaries(root, "shards/*/*/*")
        with ShardWriter(path, header, attributes, event_views, committing=committing) as writer:
            yield writer


def _claim_records(root: Path) -> AbstractContextManager[None]:
    return claim_folder(root, files=(layout.manifest_path(root).name, "plan/*.json"), wait=True)


@contextmanager
def _marked_as_dataset(root: Path, path: Path) -> Iterator[None]:
    """Write the manifest. After an error, put the folder back as it was, unless other clips are being added."""
    manifest, ours = layout.manifest_path(root), item_lease_path(root, path.name)
    with _claim_records(root):
        check_can_add(root, path.stem)  # Another command may have got here since the first check.
        folders = [*new_folders(path), *new_folders(layout.plan_path(root, path.stem))]
        if is_first := not manifest.exists():
            write_manifest(root, MANIFEST)
    try:
        yield
    except BaseException:
        with suppress(OSError), _claim_records(root):
            if list(ours.parent.glob("*.lease")) == [ours]:
                remove_empty(folders)
                if is_first and not layout.find_plans(root):
                    manifest.unlink()
        raise
