"""What importing recordings and importing videos share: options, the clip's name and shard, and the report."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from simgen.calibration.pixels import Size
from simgen.dataset.format import layout
from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import US_PER_S, View, parse_view_name
from simgen.dataset.provenance.lineage import chosen_split, generated_record
from simgen.dataset.write.collection import add_clip, check_can_add
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.errors import InputError
from simgen.events import Events
from simgen.exchange.readers import event_files
from simgen.exchange.readers.images import FRAME_FOLDERS, natural_sort_key
from simgen.files.paths import as_utf8
from simgen.formatting import rig_text
from simgen.version import __version__

MAX_VIEWS_PER_SIDE = 17


@dataclass(frozen=True)
class ClipOptions:
    """The options of ``simgen import`` that recordings and videos both take."""

    clip: str | None = None
    """By default the first source's name."""
    split: str | None = None
    """By default the split that the files were exported from, or else ``test``."""
    licence: str | None = None
    _: KW_ONLY
    grid: tuple[int, int] | None = None
    """The rows and columns of sources that are rectified already, and given row by row."""
    time_shifts_s: Sequence[float] = ()
    """One for each camera, added to its times."""
    size: Size | None = None
    """The sensor's size. Videos are resized to it."""
    frames: bool = True
    """Whether the shard keeps frames as well as events."""

    def shifts_s(self, count: int, noun: str) -> np.ndarray:
        """Return the time shifts of ``count`` cameras, which the error calls ``noun``."""
        shifts_s = np.array(self.time_shifts_s or [0] * count, np.float64)
        if len(shifts_s) != count or not (np.abs(shifts_s) < 2**32).all():
            raise InputError(f"--time-shift needs a number of seconds for each of the {count} {noun}")
        return shifts_s


@dataclass(frozen=True)
class ClipReport:
    """What an import tells the user."""

    shard: Path
    header: Header
    t_offset_us: int
    """The clip's start on the sources' clock."""

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"header": self.header.model_dump()}, indent=2, default=str)

    def facts(self) -> dict[str, str]:
        """Return the report as lines of text, by their headings."""
        header = self.header
        return {
            "shard": str(self.shard),
            "rig": rig_text(header.model_dump()),
            "duration": f"{header.duration_us / US_PER_S:.6f} s, from {self.t_offset_us / US_PER_S:.6f} s",
        }


class NewClip:
    """A clip that is about to be added to a data set. Its name and split are checked before the slow reading begins."""

    def __init__(
        self, paths: Sequence[Path], root: Path, kind: Literal["recorded", "derived"], options: ClipOptions
    ) -> None:
        files = [file for path in paths for file in event_files(path)]
        self._generated = generated_record(files)
        self.root, self.kind = root, "derived" if self._generated else kind
        self.name = options.clip or _default_name(paths[0].absolute())
        self.split = chosen_split(files, options.split)
        layout.shard_path(root, self.split, self.kind, self.name)  # Refuses names that cannot be file names.
        check_can_add(root, self.name)

    def open(
        self, views: Sequence[View], size: Size, start_us: int, end_us: int, attributes: dict[str, Any]
    ) -> AbstractContextManager[ShardWriter]:
        """Return the shard's writer. The clip appears when its block ends, and an error leaves nothing behind."""
        rows, cols = (last + 1 for last in max(views))
        shape = {"rows": rows, "cols": cols, "width": size.width, "height": size.height}
        header = Header(kind=self.kind, clip=self.name, split=self.split, duration_us=end_us - start_us, **shape)
        attributes = {
            "t_offset_us": start_us,
            **attributes,
            "generated": self._generated,
            "simgen_version": __version__,
        }
        return add_clip(self.root, header, attributes, sorted(views))


def add_events_in_clip(writer: ShardWriter, view: View, events: Events) -> Events:
    """Write the events that lie between the clip's start and its end, and return them."""
    rows = slice(*np.searchsorted(events.t, [0, writer.header.duration_us]))
    inside = Events(events.x[rows], events.y[rows], events.t[rows], events.p[rows])
    writer.add_events(view, inside)
    return inside


def check_grid_size(rows: int, cols: int) -> None:
    if max(rows, cols) > MAX_VIEWS_PER_SIDE:
        raise InputError(f"{rows}x{cols} views are over the limit of {MAX_VIEWS_PER_SIDE} a side")


def grid_views(paths: Sequence[Path], grid: tuple[int, int] | None, noun: str) -> list[View]:
    """Return each source's row and column: from names such as ``u0_v1`` if all have one, and else row by row."""
    rows, cols = grid or (1, 1)
    check_grid_size(rows, cols)
    if rows * cols != len(paths) or not paths:
        raise InputError(f"a grid of {rows}x{cols} views needs {rows * cols} {noun}, not {len(paths)}")
    views = [(u, v) for u in range(rows) for v in range(cols)]
    named = [view for path in paths for name in (path.stem, path.parent.name) if (view := parse_view_name(name))]
    if sorted(named) == views:
        return named
    names = [str(path) for path in paths]
    if names == sorted(names) != sorted(names, key=natural_sort_key):
        raise InputError(
            "the sources are in the order of their letters, with 10 before 2, as a shell's * gives them; "
            "list them row by row, or name them u0_v0, u0_v1 and so on"
        )
    return views


def _default_name(source: Path) -> str:
    """Return the source's name, or its folder's if it is just called events, images or the like."""
    name = source.parent.name if source.stem in ("events", *FRAME_FOLDERS) else source.stem
    return as_utf8(name).lstrip(".") or "recording"
