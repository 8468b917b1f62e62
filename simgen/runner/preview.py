"""A data set's preview, with its routes drawn on the world's maps."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from simgen.view.preview import write_preview
from simgen.worlds.interface import MapInfo, World


def preview(
    path: Path,
    out: Path | None = None,
    *,
    world: World,
    maps: Sequence[MapInfo] = (),
    clips: Sequence[str] = (),
    start_s: float | None = None,
    duration_s: float | None = None,
) -> Path:
    """Write the page and return its path. ``maps`` adds OpenDRIVE towns, since a shard does not know their files."""
    known = {info.name: info for info in (*world.maps(), *maps)}

    @cache
    def outline(name: str) -> list[np.ndarray] | None:
        return world.outline(known[name]) if name in known else None

    out = out or (path / "preview" if path.is_dir() else Path(f"{path.stem}-preview"))
    return write_preview(path, out, outline, clips=clips, start_s=start_s, duration_s=duration_s)
