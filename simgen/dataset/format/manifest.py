"""``dataset.json`` and ``plan/``: what a folder was made with, and which clips it should hold."""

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
    """``dataset.json``. Each shard repeats these as attributes of the same names."""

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
    """``plan/changes/CLIP.json``: a clip that was drawn again or left out.

    It has a file of its own, so that copying another machine's plans over the folder does not undo it.
    """

    model_config = ConfigDict(frozen=True)

    draw: NonNegativeInt | None
    """Which draw stands, the plan's own being 0. None leaves the clip out."""
    clip: dict[str, Any] | None = None
    """What takes the place of the plan's entry, with its new seed."""

    @model_validator(mode="after")
    def _be_whole(self) -> Self:
        if self.draw is not None:
            _PlannedClip.model_validate(self.clip)
        elif self.clip is not None:
            raise ValueError("a clip that is left out has no entry")
        return self


def write_manifest(root: Path, manifest: Manifest) -> None:
    write_json_atomically(layout.manifest_path(root), manifest.model_dump())


def _guess(folders: list[Path]) -> str:
    found = next((folder for folder in folders if layout.manifest_path(folder).is_file()), None)
    return f"; did you mean {found}?" if found else ""


def read_manifest(root: Path) -> Manifest:
    """Raises ``InputError`` if there is none or it is of a newer format, and ``DamagedDataError`` if it is damaged."""
    path = layout.manifest_path(root)
    if not root.exists():
        raise InputError(f"{root}: no such file or folder{_guess([Path('data', root.name)])}")
    if not path.is_file():
        raise InputError(f"{root}: not a data set, since it holds no {path.name}{_guess(sorted(root.glob('*')))}")
    layout.check_version(read_json(path, _Versioned).format_version, path)
    return read_json(path, Manifest)


def write_plan(root: Path, map_name: str, clips: Sequence[Mapping[str, Any]]) -> None:
    """Store one map's clips: plain JSON dicts with at least name, split, map, region and duration_us."""
    write_json_atomically(layout.plan_path(root, map_name), [_PlannedClip(**clip).model_dump() for clip in clips])


def read_plan(path: Path) -> list[dict[str, Any]]:
    """The clips in one plan file, such as ``plan_path(root, map_name)``."""
    return [clip.model_dump() for clip in read_json(path, list[_PlannedClip])]


def write_change(root: Path, clip_name: str, change: Change) -> None:
    write_json_atomically(layout.change_path(root, clip_name), change.model_dump())


def read_change(path: Path) -> Change:
    return read_json(path, Change)


def read_changes(root: Path) -> dict[str, Change]:
    """By clip name."""
    return {path.stem: read_change(path) for path in layout.find_changes(root)}


def planned_clips(root: Path) -> dict[Path, dict[str, Any]]:
    """The clips that a data set should hold, by their shards' paths: as drawn last, and without those left out."""
    clips = [clip for plan in layout.find_plans(root) for clip in read_plan(plan)]
    return apply_changes(root, clips, read_changes(root))


def apply_changes(
    root: Path, clips: Iterable[dict[str, Any]], changes: Mapping[str, Change]
) -> dict[Path, dict[str, Any]]:
    standing = ((clip, changes[clip["name"]].clip if clip["name"] in changes else clip) for clip in clips)
    return {planned_shard_path(root, first): last for first, last in standing if last}


def planned_shard_path(root: Path, clip: Mapping[str, Any]) -> Path:
    return layout.shard_path(root, clip["split"], clip["map"], clip["name"])
