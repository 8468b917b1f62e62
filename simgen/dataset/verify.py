"""The full check of a data set or a shard."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from simgen.dataset import layout
from simgen.dataset.commit import sha256_of
from simgen.dataset.contents import content_faults
from simgen.dataset.manifest import differences, planned_shard_path, read_manifest, read_plan
from simgen.dataset.shard import Shard
from simgen.errors import DamagedDataError, InputError, SimgenError


def verify(path: str | Path, progress: Callable[[list[Path]], Iterable[Path]] = iter) -> list[str]:
    """Read every byte of a data set or shard, and return its problems, each one line that starts with the file.

    ``progress`` wraps the list of shards, as ``tqdm`` does. A path that is neither raises ``InputError``.
    """
    path = Path(path).absolute()
    if path.is_file():
        if path.suffix != ".h5":
            raise InputError(f"{path}: not a shard (an .h5 file) or a data set's folder")
        return _shard_problems(path, {})

    problems = []
    try:
        made_with = read_manifest(path).model_dump(exclude={"format_version"})
    except DamagedDataError as error:
        problems.append(str(error))
        made_with = {}
    planned, unreadable_plans = _read_plans(path, problems)
    shards = layout.find_shards(path)
    if not shards and not planned:
        problems.append(f"{path}: holds no clips")
    problems += [f"{shard}: planned but missing" for shard in sorted(planned.keys() - shards)]
    for shard in progress(shards):
        if shard not in planned and layout.map_of(shard) not in unreadable_plans:
            problems.append(f"{shard}: in no plan")
        problems += _shard_problems(shard, made_with, planned.get(shard))
    return problems


def _read_plans(root: Path, problems: list[str]) -> tuple[dict[Path, dict[str, Any]], set[str]]:
    """The planned clips by their shards' paths, and the maps whose plans were added to ``problems`` instead."""
    planned: dict[Path, dict[str, Any]] = {}
    unreadable = set()
    for plan in layout.find_plans(root):
        try:
            planned |= {planned_shard_path(root, clip): clip for clip in read_plan(plan)}
        except (SimgenError, OSError) as error:
            problems.append(_line(plan, error))
            unreadable.add(plan.stem)
    return planned, unreadable


def _shard_problems(path: Path, made_with: dict[str, Any], clip: dict[str, Any] | None = None) -> list[str]:
    faults = []
    try:
        if not (checksum := layout.checksum_path(path)).exists():
            faults.append(f"its checksum file {checksum.name} is missing")
        elif checksum.read_bytes()[:64] != sha256_of(path).encode():
            return [f"{path}: damaged (its SHA-256 is not the one in {checksum.name})"]
        shard = Shard(path)
        stored = {key: shard.attributes.get(key) for key in made_with}
        if keys := [key for key, _, _ in differences(made_with, stored)]:
            faults.append(f"made with other settings than the data set: {', '.join(keys)}")
        if clip and (keys := _keys_off_plan(shard, clip)):
            faults.append(f"differs from its plan in {', '.join(keys)}")
        faults += content_faults(shard)
    except (SimgenError, OSError) as error:
        return [*(f"{path}: {fault}" for fault in faults), _line(path, error)]
    return [f"{path}: {fault}" for fault in faults]


def _keys_off_plan(shard: Shard, clip: dict[str, Any]) -> list[str]:
    found = {**shard.attributes, "name": shard.header.clip}
    keys = [key for key in ("name", "split", "map", "region", "duration_us") if found.get(key, clip[key]) != clip[key]]
    return keys or [key for key, _, _ in differences(found.get("plan", clip), clip)]


def _line(path: Path, error: Exception) -> str:
    return f"{path}: {str(error).removeprefix(f'{path}: ')}"
