"""The cases of the event tasks: ``events`` fills a grid from its corners, and ``reconstruct`` autoencodes it."""

from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from simgen.dataset.format.layout import US_PER_MS
from simgen.dataset.provenance.fingerprints import clip_fingerprints
from simgen.dataset.provenance.lineage import lineage_of
from simgen.dataset.read.regularity import require_grid
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError
from simgen.evaluation.cases.case import Case, RunMethods, Sample
from simgen.evaluation.count_maps import Window, fixed_windows
from simgen.evaluation.grids import (
    CORNERS,
    corners_of,
    grid_coordinates,
    has_corner_events,
    read_count_grid,
    subgrid_views,
)
from simgen.evaluation.methods import EvalTask, EventMethod, for_clip
from simgen.evaluation.metrics.events import EventScores, Truth
from simgen.evaluation.metrics.images import SSIM_WINDOW_PX
from simgen.evaluation.metrics.perceptual import Perceptual
from simgen.evaluation.options import Options
from simgen.evaluation.plane_sweep import focus_shift_px
from simgen.evaluation.reports.report import Row
from simgen.lightfield.readers.shards import find_shards, valid_area
from simgen.lightfield.scene import safe_name
from simgen.lightfield.search import DEFAULT_SET
from simgen.seeds import derive_seed

_GRID_WITHOUT_TRUTH = (5, 5)


class EventCase(Case):
    """One clip at one grid size, with a sample for each time window. Raises ``InputError`` if it cannot be scored."""

    def __init__(
        self, shard: Shard, set_name: str, task: EvalTask, side: int | None, options: Options, truth: bool = True
    ) -> None:
        """Without a ``side`` the grid is the rig's, or 5x5 if the clip has events only from its corners.

        Without ``truth``, only the corners are read, so any grid can be asked for.
        """
        self._shard, self._task, self._seed = shard, task, options.seed or 0
        self._set_name, self.map = safe_name(options.reading.set_name or set_name), lineage_of(shard).map
        rig = shard.header.rows, shard.header.cols
        require_grid(shard, "scoring")
        if not has_corner_events(shard):
            raise InputError(f"{shard.path}: scoring events needs the four corners of a grid of at least 2x2")
        # Whether there are true views between the corners.
        self._complete = truth and len(shard.event_views) > 4 and not shard.is_generated
        if not self._complete and task == "reconstruct":
            raise InputError(f"{shard.path}: has no true views but its corners, which reconstruct does not score")
        self._windows = fixed_windows(shard.header.duration_us, options.window_us, options.windows)
        if not self._windows:
            raise InputError(f"{shard.path}: is shorter than a window of {options.window_us / US_PER_MS:g} ms")
        rows, cols = self.grid = (side, side) if side else rig if self._complete else _GRID_WITHOUT_TRUTH
        if max(rows, cols) < 3:
            raise InputError(f"a grid of {rows}x{cols} has no new views to score; ask for --views 3 or more")
        if not (views := subgrid_views(shard, self.grid if self._complete else (2, 2))):
            raise InputError(
                f"{shard.path}: a {rig[0]}x{rig[1]} rig has no true views for {rows}x{cols} between its corners; "
                f"render them with --set rig.rows={rows} --set rig.cols={cols} --set rig.aperture_m=METRES"
            )
        self._area = valid_area(shard, views)
        if min(span.stop - span.start for span in self._area) <= SSIM_WINDOW_PX:
            raise InputError(f"{shard.path}: its views must share more than {SSIM_WINDOW_PX} pixels a side for SSIM")
        folder = PurePosixPath(f"{task}_{rows}x{cols}", self._set_name, shard.path.stem)
        self.keys = [folder / f"{start_us}-{end_us}us" for start_us, end_us in self._windows]
        self.fingerprints = partial(clip_fingerprints, shard)

    def score(self, run_methods: RunMethods, perceptual: Perceptual) -> dict[str, Row]:
        scores: dict[str, EventScores] = defaultdict(lambda: EventScores(perceptual))
        for sample, truth in map(self._read_sample, self.keys, self._windows):
            for name, result in run_methods(sample):
                scores[name].add(result, truth)
        return {name: self._conditions() | accumulated.result() for name, accumulated in scores.items()}

    def _conditions(self) -> Row:
        start_us, end_us = self._windows[0]
        height, width = (side.stop - side.start for side in self._area)
        whole = (height, width) == (self._shard.header.height, self._shard.header.width)
        return {
            "set": self._set_name,
            "scene": self._shard.path.stem,
            "split": self._shard.header.split,
            "views": f"{self.grid[0]}x{self.grid[1]}",
            "shear": float(self._shard.shear_px),
            "crop": "none" if whole else f"to {width}x{height}",
            "reference": None if self._complete else "corners only",
            "window_ms": (end_us - start_us) / US_PER_MS,
            "windows": len(self._windows),
        }

    def _read_sample(self, key: PurePosixPath, window: Window) -> tuple[Sample, Truth]:
        complete, reconstructs = self._complete, self._task == "reconstruct"
        read = read_count_grid(self._shard, window, self.grid if complete else (2, 2))[..., *self._area]
        counts = np.zeros((*self.grid, *read.shape[2:]), np.float32)
        counts[... if complete else CORNERS] = read
        truth = Truth(counts, window, complete, focus_shift_px(self._shard))
        coordinates = grid_coordinates(*self.grid)
        seed = derive_seed(self._seed, self._shard.header.clip, "evaluation") % 2**31

        def apply(method: EventMethod) -> np.ndarray:
            if reconstructs:
                return method.reconstruct(counts.copy())
            views = for_clip(method, self._shard).generate(corners_of(counts), coordinates.copy(), window, seed)
            return views.reshape(counts.shape) if views.shape == (len(coordinates), *counts.shape[2:]) else views

        pair = {"input": counts if reconstructs else corners_of(counts), "scale": np.array(truth.scale)}
        pair |= {"coordinates": coordinates.reshape(*self.grid, 2)} | ({"target": counts} if complete else {})
        return Sample(key, pair, counts.shape, apply), truth


def find_clips(source: Path) -> list[tuple[str, Shard]]:
    """Return the shards with events in a file, a data set or any folder, each with the name of its set."""
    return [(name or DEFAULT_SET, shard) for name, shard in find_shards(source) if shard.event_views]
