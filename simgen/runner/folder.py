"""The output folder: whether a run may add to it, and getting it ready."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from simgen.dataset import layout
from simgen.dataset.manifest import (
    Change,
    Manifest,
    differences_text,
    read_manifest,
    read_plan,
    write_change,
    write_manifest,
    write_plan,
)
from simgen.errors import InputError
from simgen.runner.claims import lease
from simgen.runner.machine import nearest_existing
from simgen.runner.revisions import check_revisions
from simgen.scenario.clip import Clip
from simgen.worlds.interface import MapInfo

Plans = Mapping[MapInfo, Sequence[Clip]]

_HARMLESS = (".work", ".DS_Store", ".gitkeep", ".gitignore", ".dataset.json.", "lost+found")
"""How the names begin that an otherwise empty folder may hold."""


def check_writable(folder: Path) -> None:
    """Raise ``InputError`` unless files can be put in the folder, which need not exist yet."""
    place = nearest_existing(folder)
    if not place.exists():
        raise InputError(f"--out: {place} is a link to {place.readlink()}, which does not exist")
    if not place.is_dir():
        raise InputError(f"--out: {place} is a file, not a folder")
    if not os.access(place, os.W_OK | os.X_OK):
        raise InputError(f"--out: {place} cannot be written to; choose another folder")


def standing_manifest(root: Path, ours: Manifest) -> Manifest:
    """The folder's own if it has our settings, whatever its revisions. Otherwise ours."""
    check_writable(root)
    stored = read_manifest(root) if layout.manifest_path(root).is_file() else ours
    return stored if stored.settings == ours.settings else ours


def check_folder(root: Path, manifest: Manifest, plans: Plans) -> None:
    """Raise ``InputError`` unless the folder is new, empty, or a data set that these clips belong in."""
    check_writable(root)
    names = sorted(path.name for path in root.iterdir()) if root.exists() else []
    stored: dict[Path, list[dict[str, Any]]] = {}
    if layout.manifest_path(root).name in names:
        _check_manifest(root, read_manifest(root), manifest)
        stored = {path: read_plan(path) for path in layout.find_plans(root)}
        _check_plans(root, stored, plans)
    elif foreign := [name for name in names if not name.startswith(_HARMLESS)]:
        raise InputError(f"{root} holds other files ({foreign[0]!r}) and is no data set; choose a new or empty --out")
    _check_leaks([clip for clips in stored.values() for clip in clips[:1]], plans)


def prepare_folder(root: Path, manifest: Manifest, plans: Plans, changes: Mapping[str, Change]) -> None:
    """Write the settings and the plans that are not there yet, and the changes to them."""
    layout.work_folder(root).mkdir(parents=True, exist_ok=True)
    with lease(layout.work_folder(root) / "folder.lease"):
        check_folder(root, manifest, plans)  # Another run may have got here since the first check.
        for leftover in (*root.glob(".dataset.json.*.tmp"), *root.glob("plan/**/.*.json.*.tmp")):
            leftover.unlink()
        if not layout.manifest_path(root).exists():
            write_manifest(root, manifest)
        for info, clips in plans.items():
            if not layout.plan_path(root, info.name).exists():
                write_plan(root, info.name, [clip_record(info, clip) for clip in clips])
        for name, change in changes.items():
            write_change(root, name, change)


def shard_of(root: Path, clip: Clip) -> Path:
    return layout.shard_path(root, clip.split, clip.map, clip.name)


def clip_record(info: MapInfo, clip: Clip) -> dict[str, Any]:
    """A clip with all its drawn values, as it reads back from a plan file."""
    source = {"xodr_sha256": info.xodr_sha256} if info.xodr_sha256 else {}
    return json.loads(json.dumps(vars(clip) | source, default=vars))


def _check_manifest(root: Path, stored: Manifest, ours: Manifest) -> None:
    check_revisions(root, stored, ours)
    if found := differences_text(stored.settings, ours.settings):
        raise InputError(
            f"{root} was made with other settings: {found}. Use its settings to add to it, or choose another --out"
        )


def _check_plans(root: Path, by_path: Mapping[Path, list[dict[str, Any]]], plans: Plans) -> None:
    paths = {path.stem.casefold(): path for path in by_path}
    for info, clips in plans.items():
        if (path := paths.get(info.name.casefold())) is None:
            continue
        stored, ours = by_path[path], [clip_record(info, clip) for clip in clips]
        if path.stem != info.name or any(clip.get("xodr_sha256") != info.xodr_sha256 for clip in stored):
            raise InputError(
                f"{info.xodr or info.name} is not the map that {root} knows as {path.stem}; "
                "restore or rename the file, or choose another --out"
            )
        if stored != ours:
            raise InputError(f"{path} is not the plan that these settings give; restore it, or choose another --out")


def _check_leaks(stored: Sequence[dict[str, Any]], plans: Plans) -> None:
    """A copy of a town under another name must not put its roads into a second split."""
    first: dict[str, dict[str, Any]] = {}
    for clip in (*stored, *(clip_record(info, clips[0]) for info, clips in plans.items())):
        if "xodr_sha256" in clip and (twin := first.setdefault(clip["xodr_sha256"], clip))["split"] != clip["split"]:
            raise InputError(
                f"{twin['map']} ({twin['split']}) and {clip['map']} ({clip['split']}) are the same roads in two "
                "splits; leave one out"
            )
