"""Read the statistics that a summary needs of each shard, quickly enough for thousands of shards."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from h5py import Group, h5a, h5d, h5f, h5g, h5p, h5t
from pydantic import TypeAdapter

from simgen.dataset.check.shortfalls import SHORTFALL_ATTRIBUTES
from simgen.dataset.format import layout
from simgen.dataset.format.labels import LABELS
from simgen.dataset.read.shard import Shard
from simgen.files.atomic import write_text_atomically
from simgen.files.paths import work_folder

MEASURES = (
    "baseline_m", "focus_m", "threshold_pos", "threshold_neg", "max_motion_px",
    "time_of_day_h", "sky_lux", "flicker_hz", "flicker_share",
)  # fmt: skip
"""The optional attributes that a summary shows, and a published index repeats."""

_WHOLE = ("format_version", "rows", "cols", "width", "height", "duration_us")
_COUNTS = ("event_count", "event_bytes")
_NUMBER_BYTES = 8
_MIN_SHARDS = 200
"""Fewer shards are read in a moment, and get no cache."""

_UNLOCKED = h5p.create(h5p.FILE_ACCESS)
_UNLOCKED.set_file_locking(False, True)


class ShardStats(NamedTuple):
    attributes: dict[str, Any]
    """At least the rig, duration, split, map and the numbers that a summary shows."""
    event_views: int
    key_frames: int
    """The number of key frames. If each view has its own frame times, this is the largest view's count."""
    labels: list[str]
    size_bytes: int


_BY_STAMP = TypeAdapter(dict[str, ShardStats])


def stats_of(shard: Shard) -> ShardStats:
    counted = "event_count" in shard.attributes or not shard.event_views
    attributes = shard.attributes | ({} if counted else {"event_count": int(shard.event_counts().sum())})
    key_frames = max((len(shard.view_frame_times_us(view)) for view in shard.frame_views), default=0)
    return ShardStats(attributes, len(shard.event_views), key_frames, shard.label_names, shard.path.stat().st_size)


def stats_from_index(row: dict[str, Any]) -> ShardStats:
    """Take the statistics from a clip's row in a published index, so that the shard need not be downloaded."""
    attributes = {name: value for name, value in row.items() if value is not None}
    attributes |= {"generated": {"network": network}} if (network := row.get("generated_by")) else {}
    return ShardStats(attributes, row["event_views"], row["key_frames"], row["labels"].split(), row["size_bytes"])


def read_stats(path: Path) -> ShardStats:
    """Read the statistics of a shard in a data set. A shard that does not open raises ``DamagedDataError``."""
    return _try_fast_read(path) or stats_of(Shard(path))


def _try_fast_read(path: Path) -> ShardStats | None:
    """Read the statistics with h5py's low-level calls, in a fraction of the time that ``Shard`` takes.

    This works for an ordinary shard of a run, whose path gives its split and map. It returns None for any other, for a
    damaged one, and for one that may have shortfalls.
    """
    with suppress(OSError, RuntimeError, LookupError, ValueError, TypeError):
        stats = _fast_read(path)
        if stats.attributes["format_version"] == layout.FORMAT_VERSION:
            return stats
    return None


def _fast_read(path: Path) -> ShardStats:
    file = h5f.open(os.fsencode(path), h5f.ACC_RDONLY, _UNLOCKED)  # It closes on return; close() is slower.
    if not h5a.exists(file, b"map"):
        raise KeyError("map")
    has = file.links.exists
    views = len(h5g.open(file, b"events")) if has(b"events") else 0
    attributes: dict[str, Any] = {"split": layout.split_of(path), "map": layout.map_of(path)}
    attributes |= {name: int(_number(file, name)) for name in (_WHOLE + _COUNTS if views else _WHOLE)}
    attributes |= {name: _number(file, name) for name in MEASURES if h5a.exists(file, name.encode())}
    if any(h5a.exists(file, name.encode()) for name in SHORTFALL_ATTRIBUTES):
        raise KeyError("the shortfalls need the whole header")
    if h5a.exists(file, b"assets"):
        attributes["assets"] = json.loads(Group(h5g.open(file, b"/")).attrs["assets"])
    (key_frames,) = h5d.open(file, b"frames/t").shape
    labels = [name for name in LABELS if has(f"labels/{name}".encode())] if has(b"labels") else []
    return ShardStats(attributes, views, key_frames, labels, path.stat().st_size)


def _number(file: h5f.FileID, name: str) -> float:
    attribute = h5a.open(file, name.encode())
    if attribute.get_storage_size() != _NUMBER_BYTES:  # h5py would write past the buffer.
        raise TypeError(name)
    values = np.empty(_NUMBER_BYTES)  # Room for as many numbers as those bytes could be.
    attribute.read(values, h5t.NATIVE_DOUBLE)
    return values.item(0)


def cached_stats(root: Path, shards: Sequence[Path]) -> dict[Path, ShardStats]:
    """Return the statistics of a large run's shards from a cache in ``.work``, and bring that up to date.

    Shards that need ``read_stats`` are left out, and so are all those of a small folder or one without ``.work``.
    """
    path = work_folder(root) / "figures.json"
    if len(shards) < _MIN_SHARDS or not path.parent.is_dir():
        return {}
    known: dict[str, ShardStats] = {}
    with suppress(OSError, ValueError):
        known = _BY_STAMP.validate_json(path.read_bytes())
    stamps = {shard: _stamp(shard) for shard in shards}
    found = {shard: stats for shard, stamp in stamps.items() if (stats := known.get(stamp) or _try_fast_read(shard))}
    if (current := {stamps[shard]: stats for shard, stats in found.items()}) != known:
        with suppress(OSError):
            write_text_atomically(path, _BY_STAMP.dump_json(current).decode())
    return found


def _stamp(shard: Path) -> str:
    """Return a cache key that changes when the shard does, but not when the folder is moved."""
    with suppress(OSError):  # Another run may have just moved the shard away.
        status = shard.stat()
        return f"{'/'.join(shard.parts[-3:])} {status.st_size} {status.st_mtime_ns}"
    return ""
