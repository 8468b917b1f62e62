"""The cases of the event tasks: ``events`` fills a grid from its corners, and ``reconstruct`` autoencodes it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from simgen.dataset.format.layout import US_PER_MS
from simgen.dataset.provenance.fingerprints import clip_fingerprints
from simgen.dataset.provenance.lineage import lineage_of
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError
from simgen.evaluation.cases.case import RunMethods, Sample
from simgen.evaluation.count_maps import Window, fixed_windows
from simgen.evaluation.grids import (
    CORNERS,
    corners_of,
    grid_coordinates,
    has_corner_events,
    read_count_grid,
    subgrid_views,
)
from simgen.evaluation.methods import EventMethod, for_clip
from simgen.evaluation.metrics.events import EventScores, Truth
from simgen.evaluation.metrics.images import SSIM_WINDOW_PX
from simgen.evaluation.metrics.perceptual import Perceptual
from simgen.evaluation.options import Options
from simgen.evaluation.reports.report import Row
from simgen.lightfield.readers.shards import find_shards, valid_area
from simgen.lightfield.scene import safe_name
from simgen.lightfield.search import DEFAULT_SET
from simgen.seeds import derive_seed

_GRID_WITHOUT_TRUTH = 5


@dataclass(frozen=True)
class EventCase:
    """One clip at one grid size, with a sample for each time window. See ``Case``."""

    shard: Shard
    set_name: str
    grid: tuple[int, int]
    complete: bool
    """Whether the shard has true views for the whole grid, and not only for its corners."""
    area: tuple[slice, slice]
    """The rows and columns of pixels that are valid in all the views that are read."""
    windows: list[Window]
    reconstructs: bool
    seed: int
    perceptual: Perceptual

    @property
    def keys(self) -> list[PurePosixPath]:
        variant = f"{'reconstruct' if self.reconstructs else 'events'}_{self.grid[0]}x{self.grid[1]}"
        return [PurePosixPath(variant, self.set_name, self.shard.path.stem, f"{a}-{b}us") for a, b in self.windows]

    @property
    def map(self) -> str:
        return lineage_of(self.shard).map

    def fingerprints(self) -> frozenset[str]:
        return clip_fingerprints(self.shard)

    def flops(self, method: EventMethod) -> None:
        return None

    def labels(self) -> Row:
        start_us, end_us = self.windows[0]
        height, width = (side.stop - side.start for side in self.area)
        whole = (height, width) == (self.shard.header.height, self.shard.header.width)
        return {
            "set": self.set_name,
            "scene": self.shard.path.stem,
            "split": self.shard.header.split,
            "views": f"{self.grid[0]}x{self.grid[1]}",
            "shear": float(self.shard.shear_px),
            "crop": "none" if whole else f"to {width}x{height}",
            "reference": None if self.complete else "corners only",
            "window_ms": (end_us - start_us) / US_PER_MS,
            "windows": len(self.windows),
        }

    def score(self, run_methods: RunMethods) -> dict[str, Row]:
        scores: dict[str, EventScores] = defaultdict(lambda: EventScores(self.perceptual))
        for sample, truth in map(self._read_sample, self.keys, self.windows):
            for name, result in run_methods(sample):
                scores[name].add(result, truth)
        return {name: accumulated.result() for name, accumulated in scores.items()}

    def _read_sample(self, key: PurePosixPath, window: Window) -> tuple[Sample, Truth]:
        complete = self.complete
        read = read_count_grid(self.shard, window, self.grid if complete else (2, 2))[..., *self.area]
        counts = np.zeros((*self.grid, *read.shape[2:]), np.float32)
        counts[... if complete else CORNERS] = read
        truth = Truth(counts, window, complete)
        coordinates = grid_coordinates(*self.grid)
        seed = derive_seed(self.seed, self.shard.header.clip, "evaluation") % 2**31

        def apply(method: EventMethod) -> np.ndarray:
            if self.reconstructs:
                return method.reconstruct(counts.copy())
            views = for_clip(method, self.shard).generate(corners_of(counts), coordinates.copy(), window, seed)
            return views.reshape(counts.shape) if views.shape == (len(coordinates), *counts.shape[2:]) else views

        pair = {"input": counts if self.reconstructs else corners_of(counts), "scale": np.array(truth.scale)}
        pair |= {"coordinates": coordinates.reshape(*self.grid, 2)} | ({"target": counts} if complete else {})
        return Sample(key, pair, counts.shape, apply), truth


def event_cases(
    shard: Shard, set_name: str, reconstructs: bool, options: Options, perceptual: Perceptual
) -> Iterator[EventCase]:
    """Yield a case for each grid size that is asked for. The default is the rig's, or 5x5 if it has only corners."""
    rig = shard.header.rows, shard.header.cols
    if not has_corner_events(shard):
        raise InputError(f"{shard.path}: scoring events needs the four corners of a grid of at least 2x2")
    only_corners = len(shard.event_views) == 4
    if only_corners and reconstructs:
        raise InputError(f"{shard.path}: has only corner views, which reconstruct does not score")
    windows = fixed_windows(shard.header.duration_us, options.window_us, options.windows)
    if not windows:
        raise InputError(f"{shard.path}: is shorter than a window of {options.window_us / US_PER_MS:g} ms")
    for grid in [(side, side) for side in options.views] or [(_GRID_WITHOUT_TRUTH,) * 2 if only_corners else rig]:
        if max(grid) < 3:
            raise InputError("a grid of 2x2 has no new views to score; ask for --views 3 or more")
        if not (views := subgrid_views(shard, (2, 2) if only_corners else grid)):
            raise InputError(
                f"{shard.path}: a {rig[0]}x{rig[1]} rig has no true views for {grid[0]}x{grid[1]} between its corners; "
                f"render them with --set rig.rows={grid[0]} --set rig.cols={grid[1]} --set rig.aperture_m=METRES"
            )
        area = valid_area(shard, views)
        if min(side.stop - side.start for side in area) <= SSIM_WINDOW_PX:
            raise InputError(f"{shard.path}: its views must share more than {SSIM_WINDOW_PX} pixels a side for SSIM")
        name = safe_name(options.reading.set_name or set_name)
        yield EventCase(shard, name, grid, not only_corners, area, windows, reconstructs, options.seed or 0, perceptual)


def find_clips(source: Path) -> list[tuple[str, Shard]]:
    """Return the shards with events in a file, a data set or any folder, each with the name of its set."""
    return [(name or DEFAULT_SET, shard) for name, shard in find_shards(source) if shard.event_views]
