"""Where the files of a data set lie, and what the groups in a shard are called. docs/format.md describes them."""

import re
from pathlib import Path
from typing import NamedTuple

from simgen.errors import InputError

FORMAT_VERSION = 1

View = tuple[int, int]
"""(u, v): the row, counted downwards, and the column, counted to the right."""

US_PER_MS = 1000
US_PER_S = 1_000_000


def manifest_path(root: Path) -> Path:
    return root / "dataset.json"


def plan_path(root: Path, map_name: str) -> Path:
    return root / "plan" / f"{_file_name(map_name)}.json"


def change_path(root: Path, clip: str) -> Path:
    return root / "plan" / "changes" / f"{_file_name(clip)}.json"


def shard_path(root: Path, split: str, map_name: str, clip: str) -> Path:
    return root / "shards" / _file_name(split) / _file_name(map_name) / f"{_file_name(clip)}.h5"


class ShardLocation(NamedTuple):
    """The split and map of a clip, which name the two folders above its shard."""

    split: str
    map: str


def location_of(shard: Path) -> ShardLocation:
    return ShardLocation(split_of(shard), map_of(shard))


def split_of(shard: Path) -> str:
    return shard.parent.parent.name


def map_of(shard: Path) -> str:
    return shard.parent.name


def find_plans(root: Path) -> list[Path]:
    # Hidden names are skipped: macOS puts a ._NAME beside each file that it copies to a non-Apple file system.
    return sorted(root.glob("plan/[!.]*.json"))


def find_changes(root: Path) -> list[Path]:
    return sorted(root.glob("plan/changes/[!.]*.json"))


def find_shards(root: Path) -> list[Path]:
    return sorted(root.glob("shards/*/*/[!.]*.h5"))


def view_name(view: View) -> str:
    return f"u{view[0]}_v{view[1]}"


def parse_view_name(name: str) -> View | None:
    """Return the view that a group's name stands for, or None for any other name."""
    match = re.fullmatch(r"u(0|[1-9][0-9]*)_v(0|[1-9][0-9]*)", name)
    return (int(match[1]), int(match[2])) if match else None


def index_length(duration_us: int) -> int:
    """Return the length of ``ms_to_idx``: one for each millisecond that starts in the clip, and one for its end."""
    return -(-duration_us // US_PER_MS) + 1


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: has format {version}, but this simgen reads up to {FORMAT_VERSION}; upgrade simgen")


def _file_name(name: str) -> str:
    """Return the name if it is safe as one part of a path. Names come from users' files."""
    if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*", name):
        raise InputError(f"{name!r} cannot name a file: it is empty, starts with a dot, or holds a slash or line break")
    return name
