"""Write the views that a method generates from a clip's corners as the events of a new clip."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from simgen.dataset.generated import GeneratedClip
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError, SimgenError
from simgen.evaluation.count_maps import WINDOW_US, Window
from simgen.evaluation.event_streams import CornerTimes, Rounding
from simgen.evaluation.grids import grid_coordinates, require_square_corners
from simgen.evaluation.methods import ViewGenerator, for_clip
from simgen.scenario.cameras import MAX_VIEWS_PER_SIDE
from simgen.seeds import stream


class GeneratedViews:
    """A clip of ``side`` x ``side`` views, which ``method`` makes between the corners of ``source``.

    Creating it checks the request, and ``write`` adds the clip to the data set ``out``. ``name`` and ``details`` say
    what the method is, in the attribute ``generated``. ``span_us`` is the part of the source to take, by default all.
    """

    def __init__(
        self,
        method: ViewGenerator,
        source: Shard,
        out: str | Path,
        name: str,
        *,
        side: int = 5,
        window_us: int = WINDOW_US,
        span_us: Window | None = None,
        seed: int = 0,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        start_us, end_us = span_us or (0, source.header.duration_us)
        require_square_corners(source, name)
        if not 3 <= side <= MAX_VIEWS_PER_SIDE:
            raise InputError(f"a shard of generated views has 3 to {MAX_VIEWS_PER_SIDE} a side, not {side}")
        if window_us < 1 or not 0 <= start_us < end_us <= source.header.duration_us:
            raise InputError(f"{source.path}: has no windows of {window_us} us from {start_us} to {end_us} us")
        self._method, self._seed = method, seed
        self._windows = [(t, min(t + window_us, end_us)) for t in range(start_us, end_us, window_us)]
        generated = {**(details or {}), "network": name, "seed": seed, "window_us": window_us}
        self._clip = GeneratedClip(source, Path(out), side, (start_us, end_us), generated)

    @property
    def path(self) -> Path:
        """The new shard."""
        return self._clip.path

    def is_written(self) -> bool:
        """Return whether the same request has made the shard already."""
        return self._clip.is_written()

    def write(self) -> Path:
        """Make the shard, unless it is there already, and return its path. One window is in memory at a time."""
        if self.is_written():
            return self.path
        clip, source, header = self._clip, self._clip.source, self._clip.header
        method, valid, origin_us = for_clip(self._method, source), clip.valid(), self._windows[0][0]
        places, roundings = grid_coordinates(header.rows, header.cols), {view: Rounding() for view in header.views}
        infinity_px = source.disparity_at_infinity_px * (source.header.cols - 1)
        with clip.open() as writer:
            for window in tqdm(self._windows, source.header.clip, unit="window", disable=None, file=sys.stderr):
                events = dict(zip(clip.corners, source.event_columns(*window, clip.corners.values()), strict=True))
                times = CornerTimes(list(events.values()), window, (header.height, header.width), infinity_px)
                made = np.asarray(method.generate(times.counts.copy(), places.copy(), window, self._seed))
                if made.shape != (len(places), *times.counts.shape[2:]) or not (np.isfinite(made) & (made >= 0)).all():
                    raise SimgenError(f"{self.path}: the method must give a finite count from 0 for every pixel")
                rng = stream(self._seed, source.header.clip, "event times", window[0])
                for view, place, counts in zip(header.views, places, made, strict=True):
                    if view not in events:
                        events[view] = times.events(counts, roundings[view](counts * valid[view]), place, rng)
                    writer.add_events(view, replace(events[view], t=events[view].t - origin_us))
        return self.path
