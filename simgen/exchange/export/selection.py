"""What is to be exported."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from simgen.dataset.format.layout import US_PER_MS, US_PER_S, View
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError
from simgen.events import COLUMN_DTYPES, Events

DEFAULT_WINDOW_MS = 33.0


@dataclass(frozen=True)
class ExportOptions:
    """The options of ``simgen export``, which docs/export.md describes."""

    clips: Sequence[str] = ()
    split: str | None = None
    views: Sequence[View] = ()
    start_s: float = 0.0
    duration_s: float | None = None
    window_ms: float | None = None
    raw: bool = False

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
        """``present`` are the views that have ``what`` the format needs."""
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
        """The start on the recording's clock."""
        return self.shard.t_offset_us + self.start_us

    @property
    def duration_us(self) -> int:
        return self.end_us - self.start_us

    def count(self, view: View) -> int:
        return int(self.shard.event_counts(self.start_us, self.end_us, [view])[0])

    def pieces(self, view: View, origin_us: int) -> Iterator[Events]:
        """The view's events, none empty, with their times counted so that the start is at ``origin_us``."""
        for events in self.shard.event_pieces(view, self.start_us, self.end_us):
            if len(events):
                yield Events(events.x, events.y, events.t + (origin_us - self.start_us), events.p)

    def blocks(self, view: View, origin_us: int, size: int) -> Iterator[Events]:
        """As ``pieces``, but all except the last have ``size`` events."""
        waiting = {name: np.empty(0, dtype) for name, dtype in COLUMN_DTYPES.items()}
        for events in self.pieces(view, origin_us):
            columns = {name: np.concatenate([rest, getattr(events, name)]) for name, rest in waiting.items()}
            whole = len(columns["t"]) // size * size
            for start in range(0, whole, size):
                yield Events(**{name: column[start : start + size] for name, column in columns.items()})
            waiting = {name: column[whole:] for name, column in columns.items()}
        if len(waiting["t"]):
            yield Events(**waiting)
