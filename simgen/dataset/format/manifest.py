"""Read and write ``dataset.json`` and ``plan/``: what a data set was made with, and which clips it should hold."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, model_validator

from simgen.dataset.format import layout
from simgen.errors import InputError
from simgen.files.atomic import write_json_atomically
from simgen.files.parsing import read_json


class _Versioned(BaseModel):
    format_version: int


class Manifest(BaseModel):
    """The contents of ``dataset.json``. Each shard repeats them as attributes of the same names."""

    model_config = ConfigDict(frozen=True)

    format_version: int = layout.FORMAT_VERSION
    settings: dict[str, Any]
    """Plain JSON values only."""
    world_revision: int
    sensor_revision: int


class _PlannedClip(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)

    name: str
    split: str
    map: str
    region: int
    duration_us: int


class Change(BaseModel):
    """The contents of ``plan/changes/CLIP.json``, for a clip that was drawn again with a new seed, or left out.

    It has a file of its own, so that copying another machine's plans over the folder does not undo it.
    """

    model_config = ConfigDict(frozen=True)

    draw: NonNegativeInt | None
    """Which random draw of the clip is in use, counting the plan's original as 0. None leaves the clip out."""
    clip: dict[str, Any] | None = None
    """The entry that replaces the plan's."""

    @model_validator(mode="after")
    def _check_entry(self) -> Self:
        if self.draw is not None:
            _PlannedClip.model_validate(self.clip)
        elif self.clip is not None:
            raise ValueError("a clip that is left out has no entry")
        return self


def write_manifest(root: Path, manifest: Manifest) -> None:
    write_json_atomically(layout.manifest_path(root), manifest.model_dump())


def _did_you_mean(folders: list[Path]) -> str:
    found = next((folder for folder in folders if layout.manifest_path(folder).is_file()), None)
    return f"; did you mean {found}?" if found else ""


def read_manifest(root: Path) -> Manifest:
    """Read ``dataset.json``. If it is missing or of a newer format, this raises ``InputError``."""
    path = layout.manifest_path(root)
    if not root.exists():
        raise InputError(f"{root}: no such file or folder{_did_you_mean([Path('data', root.name)])}")
    if not path.is_file():
        raise InputError(
            f"{root}: not a data set, since it holds no {path.name}{_did_you_mean(sorted(root.glob('*')))}"
        )
    # The version comes first, since a newer format would fail validation and be reported as damage.
    layout.check_version(read_json(path, _Versioned).format_version, path)
    return read_json(path, Manifest)


def write_plan(root: Path, map_name: str, clips: Sequence[Mapping[str, Any]]) -> None:
    """Store one map's clips: plain JSON dicts with at least name, split, map, region and duration_us."""
    write_json_atomically(layout.plan_path(root, map_name), [_PlannedClip(**clip).model_dump() for clip in clips])


def read_plan(path: Path) -> list[dict[str, Any]]:
    """Read the clips in one plan file, such as ``plan_path(root, map_name)``."""
    return [clip.model_dump() for clip in read_json(path, list[_PlannedClip])]


def write_change(root: Path, clip_name: str, change: Change) -> None:
    write_json_atomically(layout.change_path(root, clip_name), change.model_dump())


def read_change(path: Path) -> Change:
    return read_json(path, Change)


def read_changes(root: Path) -> dict[str, Change]:
    """Read all changes, by their clips' names."""
    return {path.stem: read_change(path) for path in layout.find_changes(root)}


def planned_clips(root: Path) -> dict[Path, dict[str, Any]]:
    """Return the plan entry of each clip that a data set should hold, by its shard's path, with changes applied."""
    clips = [clip for plan in layout.find_plans(root) for clip in read_plan(plan)]
    return apply_changes(root, clips, read_changes(root))


def apply_changes(
    root: Path, clips: Iterable[dict[str, Any]], changes: Mapping[str, Change]
) -> dict[Path, dict[str, Any]]:
    entries = ((clip, changes[clip["name"]].clip if clip["name"] in changes else clip) for clip in clips)
    return {layout.shard_path(root, was["split"], was["map"], was["name"]): now for was, now in entries if now}
