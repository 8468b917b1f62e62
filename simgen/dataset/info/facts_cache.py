"""Remembering the figures of a large data set's shards, so that ``info`` opens only the new ones."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from simgen.dataset.format import layout
from simgen.dataset.info.shard_facts import Figures, skim
from simgen.dataset.write.atomic import write_text_atomically

_FEWEST_SHARDS = 200
"""Fewer are read in a moment."""
_BY_STAMP = TypeAdapter(dict[str, Figures])


def cached_figures(root: Path, shards: Sequence[Path]) -> dict[Path, Figures]:
    """Of those that can be skimmed, if the folder is large and runs work in it. It brings the cache up to date."""
    path = layout.work_folder(root) / "figures.json"
    if len(shards) < _FEWEST_SHARDS or not path.parent.is_dir():
        return {}
    known: dict[str, Figures] = {}
    with suppress(OSError, ValueError):
        known = _BY_STAMP.validate_json(path.read_bytes())
    stamps = {shard: _stamp(shard) for shard in shards}
    found = {shard: figures for shard, stamp in stamps.items() if (figures := known.get(stamp) or skim(shard))}
    if (current := {stamps[shard]: figures for shard, figures in found.items()}) != known:
        with suppress(OSError):
            write_text_atomically(path, _BY_STAMP.dump_json(current).decode())
    return found


def _stamp(shard: Path) -> str:
    with suppress(OSError):  # Another run may have just set it aside.
        status = shard.stat()
        return f"{'/'.join(shard.parts[-3:])} {status.st_size} {status.st_mtime_ns}"
    return ""
