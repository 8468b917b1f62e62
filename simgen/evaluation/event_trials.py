"""The event tasks: a grid of count maps from its corners, or through an autoencoder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from simgen.dataset.format.layout import US_PER_MS, View
from simgen.dataset.provenance.fingerprints import clip_fingerprints
from simgen.dataset.provenance.lineage import lineage_of
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError
from simgen.evaluation.event_scores import EventScores, Truth
from simgen.evaluation.methods import EventMethod, Window, corners_of, for_clip, grid_coordinates
from simgen.evaluation.options import Options
from simgen.evaluation.perceptual import Perceptual
from simgen.evaluation.report import Row
from simgen.evaluation.scores import SSIM_WINDOW_PX
from simgen.evaluation.trials import Case
from simgen.evaluation.windows import fixed_windows
from simgen.lightfield.readers.shards import find_shards, valid_area
from simgen.lightfield.scene import safe_name
from simgen.lightfield.search import DEFAULT_SET
from simgen.seeds import derive_seed

_GRID_WITHOUT_TRUTH = 5


@dataclass(frozen=True)
class EventTrial:
    shard: Shard
    set_name: str
    grid: tuple[int, int]
    views: list[View]
    """The shard's views that are read: the whole grid's, or only its corners if there are no others."""
    area: tuple[slice, slice]
    """The rows and columns of pixels that all those views have."""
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
            "reference": None if self._complete else "corners only",
            "window_ms": (end_us - start_us) / US_PER_MS,
            "windows": len(self.windows),
        }

    def scorer(self) -> EventScores:
        return EventScores(self.perceptual)

    def cases(self) -> Iterator[Case]:
        return map(self._case, self.keys, self.windows)

    @property
    def _complete(self) -> bool:
        return len(self.views) == self.grid[0] * self.grid[1]

    def _case(self, key: PurePosixPath, window: Window) -> Case:
        read = self.shard.count_maps(*window, self.views)[..., *self.area]
        complete = self._complete
        counts = np.zeros((*self.grid, *read.shape[1:]), np.float32)
        counts.reshape(-1, *read.shape[1:])[slice(None) if complete else _corner_places(*self.grid)] = read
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
        return Case(key, pair, counts.shape, apply, truth)


def event_trials(
    shard: Shard, set_name: str, reconstructs: bool, options: Options, perceptual: Perceptual
) -> Iterator[EventTrial]:
    """One for each grid that is asked for. By default that is the rig's, or 5x5 for a rig of only corners."""
    rig = rows, cols = shard.header.rows, shard.header.cols
    corners = [(u, v) for u in (0, rows - 1) for v in (0, cols - 1)]
    if min(rig) < 2 or not set(corners) <= set(shard.event_views):
        raise InputError(f"{shard.path}: scoring events needs the four corners of a grid of at least 2x2")
    only_corners = len(shard.event_views) == len(corners)
    if only_corners and reconstructs:
        raise InputError(f"{shard.path}: has only corner views, which reconstruct does not score")
    windows = fixed_windows(shard.header.duration_us, options.window_us, options.windows)
    if not windows:
        raise InputError(f"{shard.path}: is shorter than a window of {options.window_us / US_PER_MS:g} ms")
    for grid in [(side, side) for side in options.views] or [(_GRID_WITHOUT_TRUTH,) * 2 if only_corners else rig]:
        if max(grid) < 3:
            raise InputError("a grid of 2x2 has no new views to score; ask for --views 3 or more")
        views = corners if only_corners else _between_corners(shard, grid)
        area = valid_area(shard, views)
        if min(side.stop - side.start for side in area) <= SSIM_WINDOW_PX:
            raise InputError(f"{shard.path}: its views must share more than {SSIM_WINDOW_PX} pixels a side for SSIM")
        name = safe_name(options.reading.set_name or set_name)
        yield EventTrial(shard, name, grid, views, area, windows, reconstructs, options.seed or 0, perceptual)


def find_clips(source: Path) -> list[tuple[str, Shard]]:
    """The shards with events in a file, a data set or any folder, each with its set's name."""
    return [(name or DEFAULT_SET, shard) for name, shard in find_shards(source) if shard.event_views]


def _corner_places(rows: int, cols: int) -> np.ndarray:
    return corners_of(np.arange(rows * cols).reshape(rows, cols)).ravel()


def _between_corners(shard: Shard, grid: tuple[int, int]) -> list[View]:
    rows, cols = shard.header.rows, shard.header.cols
    if (rows - 1) % (grid[0] - 1) or (cols - 1) % (grid[1] - 1):
        raise InputError(
            f"{shard.path}: a {rows}x{cols} rig has no true views for {grid[0]}x{grid[1]} between its corners; "
            f"render them with --set rig.rows={grid[0]} --set rig.cols={grid[1]} --set rig.aperture_m=METRES"
        )
    down, across = (rows - 1) // (grid[0] - 1), (cols - 1) // (grid[1] - 1)
    return [(u, v) for u in range(0, rows, down) for v in range(0, cols, across)]
