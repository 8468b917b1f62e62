"""Which clips, views and span of time are exported, and how a writer reads them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from simgen.dataset.format.layout import US_PER_MS, US_PER_S, View
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError
from simgen.events import COLUMN_DTYPES, Events

DEFAULT_WINDOW_MS = 33.0
MAX_WINDOWS = 1_000_000


@dataclass(frozen=True)
class ExportOptions:
    """The options of ``simgen export``. By default everything is exported."""

    clips: Sequence[str] = ()
    split: str | None = None
    views: Sequence[View] = ()
    """Each as (row, column), counted from 0."""
    start_s: float = 0.0
    duration_s: float | None = None
    window_ms: float | None = None
    """The length of each count map or picture, in the formats that have those. 33 by default."""
    raw: bool = False
    """Export events as the sensors saw them, not rectified or sheared."""

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < math.inf:
            raise InputError(f"--start must be 0 or more seconds, not {self.start_s:g}")
        if self.duration_s is not None and not 1e-6 <= self.duration_s < math.inf:
            raise InputError(f"--duration must be a microsecond or more, in seconds, not {self.duration_s:g}")
        if self.window_ms is not None and not 1e-3 <= self.window_ms < math.inf:
            raise InputError(f"--window-ms must be 0.001 or more, not {self.window_ms:g}")


@dataclass(frozen=True)
class Selection:
    """Some views of one clip, for ``start_us <= t < end_us`` from the clip's start."""

    shard: Shard
    views: list[View]
    start_us: int
    end_us: int
    window_us: int
    raw: bool

    @classmethod
    def of(cls, shard: Shard, options: ExportOptions, present: list[View], what: str) -> "Selection":
        """Apply the options to a shard. ``present`` are the views that have ``what``: "events" or "key frames"."""
        if not present:
            raise InputError(f"{shard.path}: has no {what}")
        if missing := [view for view in options.views if view not in present]:
            raise InputError(f"{shard.path}: has no {what} for view {missing[0]}, only {present[0]} to {present[-1]}")
        start_us, end_us = round(options.start_s * US_PER_S), shard.header.duration_us
        if start_us >= end_us:
            raise InputError(f"{shard.path}: ends after {end_us / US_PER_S:g} s, before --start {options.start_s:g}")
        if options.duration_s:
            end_us = min(end_us, start_us + round(options.duration_s * US_PER_S))
        window_us = round((options.window_ms or DEFAULT_WINDOW_MS) * US_PER_MS)
        views = sorted(set(options.views or present))
        return cls(shard.raw() if options.raw else shard, views, start_us, end_us, window_us, options.raw)

    @property
    def origin_us(self) -> int:
        """The span's start on the recording's clock."""
        return self.shard.t_offset_us + self.start_us

    @property
    def duration_us(self) -> int:
        return self.end_us - self.start_us

    def count(self, view: View) -> int:
        return int(self.shard.event_counts(self.start_us, self.end_us, [view])[0])

    def batches(self, view: View, origin_us: int) -> Iterator[Events]:
        """Yield the view's events, never an empty batch, on a clock on which the span starts at ``origin_us``."""
        for events in self.shard.event_pieces(view, self.start_us, self.end_us):
            if len(events):
                yield Events(events.x, events.y, events.t + (origin_us - self.start_us), events.p)

    def blocks(self, view: View, origin_us: int, size: int) -> Iterator[Events]:
        """Like ``batches``, but with exactly ``size`` events in each but the last, to fill chunks or packets."""
        waiting = {name: np.empty(0, dtype) for name, dtype in COLUMN_DTYPES.items()}
        for events in self.batches(view, origin_us):
            columns = {name: np.concatenate([rest, getattr(events, name)]) for name, rest in waiting.items()}
            whole = len(columns["t"]) // size * size
            for start in range(0, whole, size):
                yield Events(**{name: column[start : start + size] for name, column in columns.items()})
            waiting = {name: column[whole:] for name, column in columns.items()}
        if len(waiting["t"]):
            yield Events(**waiting)

    def window_starts_us(self) -> range:
        """Return the starts of the whole windows. A shorter one at the end would look like a quiet moment."""
        starts = range(self.start_us, self.end_us - self.window_us + 1, self.window_us)
        if not 0 < len(starts) <= MAX_WINDOWS:
            raise InputError(
                f"{self.shard.path}: {self.duration_us / US_PER_MS:g} ms hold {len(starts):,} windows of "
                f"{self.window_us / US_PER_MS:g} ms, outside the limit of 1 to {MAX_WINDOWS:,}; change --window-ms"
            )
        return starts

    def grid(self) -> tuple[range, range]:
        """Return the rows and the columns that the views span."""
        rows, cols = (range(min(axis), max(axis) + 1) for axis in zip(*self.views, strict=True))
        return rows, cols

    def key_frames(self) -> list[int]:
        """Return the numbers of the key frames in the span, after checking that the views form a light field."""
        shard, times_us = self.shard, self.shard.frame_times_us
        if math.prod(map(len, self.grid())) != len(self.views):
            raise InputError(f"{shard.path}: an HCI scene needs a whole rectangle of neighbouring views")
        is_last = self.end_us == shard.header.duration_us  # A recording's last frame can be at its very end.
        inside = (times_us >= self.start_us) & (times_us < self.end_us + is_last)
        if not inside.any():
            raise InputError(f"{shard.path}: has no key frame in that span that all its views share")
        return np.flatnonzero(inside).tolist()
