"""Event light fields: the count maps of a square grid of views, in a random time window."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import numpy as np

from lfgen_models.data.augmentation import Augmentation, Flip, masked, symmetries_of
from lfgen_models.data.loading import Sample, Samples, check_numbers, to_tensors
from lfgen_models.data.representations import Dense
from lfgen_models.data.sources import Data, open_clips
from simgen import InputError, Shard
from simgen.evaluation import WINDOW_US, picture_scale, read_count_grid
from simgen.toolkit import stream

MIN_GRID_SIDE = 3
"""The smallest grid that has views between its corners."""
_CACHE_BYTES = 512 * 2**20
_US_PER_MS = 1000


@dataclass(eq=False, repr=False)
class EventGrids(Samples):
    """Count maps of a square grid of views, in a random time window. S2D-LFE trains on these. A sample is a dict:

    - ``events``: float32 (U, U, 2, H, W), with OFF first.
    - ``scale``: the largest count in the uncropped corner views, which ``simgen.evaluation.to_picture`` takes.
    - ``infinity_px``: the disparity of a point at infinity, between neighbours in this grid.
    - ``clip``, ``start_us`` and ``views`` (U, U, 2): where in the data it came from.

    A clip gives as many samples an epoch as it is windows long.
    """

    data: Data
    """As for ``EventWindows``. Every clip needs events in all of at least 3x3 views."""
    split: str | None = "train"
    _: KW_ONLY
    window_us: int = WINDOW_US
    side: int | None = None
    """U, the views along a side of the grid. By default, the most that every clip has."""
    sub_grids: bool = True
    """Whether a grid may take every second or third view, and so on, which multiplies its disparities."""
    crop_px: int | None = None
    flips: Collection[Flip] = ()
    windows_per_clip: int | None = None
    """Use only so many random windows of each clip, which are then cached in up to 512 MB."""
    seed: int = 0
    """Chooses the windows of ``windows_per_clip``."""

    def __post_init__(self) -> None:
        check_numbers(self, ["window_us"], ["side", "crop_px", "windows_per_clip"])
        symmetries_of(self.flips)
        self.clips = open_clips(self.data, self.split)
        self._sides = np.array([min(clip.header.rows, clip.header.cols) for clip in self.clips])
        for clip in self.clips:
            self._check(clip)
        self._side = self.side or int(self._sides.min())
        if not 2 <= self._side <= self._sides.min():
            raise InputError(f"side cannot be {self.side}: must be from 2 to {self._sides.min()}, the smallest rig's")
        self._ends = np.cumsum([clip.header.duration_us // self.window_us for clip in self.clips])
        self._cache: dict[tuple[Path, int], np.ndarray] = {}
        self._cached_bytes = 0

    def __len__(self) -> int:
        return int(self._ends[-1])

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        number, side = int(np.searchsorted(self._ends, index, side="right")), self._side
        sample = self._views(number, side, places_of(side).reshape(-1, 2), self.crop_px, rng)
        grids = {name: sample[name].reshape(side, side, *sample[name].shape[1:]) for name in ("events", "views")}
        return to_tensors(sample | grids)

    def random_side(self, rng: np.random.Generator) -> int:
        """Draw a grid's side: that of a random clip's rig or, with ``sub_grids``, any from 3 up to that."""
        largest = int(self._sides[rng.integers(len(self.clips))])
        return int(rng.integers(MIN_GRID_SIDE, largest + 1)) if self.sub_grids else largest

    def random_views(self, side: int, places: np.ndarray, crop_px: int | None, rng: np.random.Generator) -> Sample:
        """Return a sample of a random clip as NumPy arrays, with only the K views at ``places`` (K, 2) of its grid.

        No other view is read. The places must include the corners. ``number`` is the clip's index.
        """
        fitting = np.flatnonzero(self._sides >= side)
        number = int(fitting[rng.integers(len(fitting))])
        return self._views(number, side, places, crop_px, rng) | {"number": number}

    def take_cache(self, earlier: "EventGrids") -> None:
        """Keep the windows that a data set with the same arguments has cached of these clips."""
        paths = {clip.path for clip in self.clips}
        self._cache = {key: counts for key, counts in earlier._cache.items() if key[0] in paths}
        self._cached_bytes = sum(counts.nbytes for counts in self._cache.values())

    def _views(
        self, number: int, side: int, places: np.ndarray, crop_px: int | None, rng: np.random.Generator
    ) -> Sample:
        clip, header = self.clips[number], self.clips[number].header
        stride = int(rng.integers((self._sides[number] - 1) // (side - 1))) + 1 if self.sub_grids else 1
        first = rng.integers(np.array([header.rows, header.cols]) - stride * (side - 1))
        symmetry = masked(rng.random(3) < 0.5 if self.flips else [False] * 3, self.flips)
        views = symmetry.apply(first + stride * places_of(side), (0, 1))[places[:, 0], places[:, 1]]
        start_us = self._start_us(clip, rng)
        counts = self._counts(clip, start_us, views)
        crop = (crop_px, crop_px) if crop_px else None
        augmentation = Augmentation.draw((header.height, header.width), crop, symmetry, rng)
        return {
            "events": augmentation.images(counts).astype(np.float32, order="C"),
            # The count that maps to full colour comes from the uncropped corner views, as it does in inference.
            "scale": picture_scale(counts[(places % (side - 1) == 0).all(1)]),
            "infinity_px": clip.disparity_at_infinity_px * stride,
            "clip": header.clip,
            "start_us": start_us,
            "views": views,
        }

    def _start_us(self, clip: Shard, rng: np.random.Generator) -> int:
        pool = self.windows_per_clip
        clock = stream(self.seed, clip.header.clip, "window", int(rng.integers(pool))) if pool else rng
        # Shards index whole milliseconds, so a window that starts on one is found without reading times.
        return int(clock.integers((clip.header.duration_us - self.window_us) // _US_PER_MS + 1)) * _US_PER_MS

    def _counts(self, clip: Shard, start_us: int, views: np.ndarray) -> np.ndarray:
        window, key = (start_us, start_us + self.window_us), (clip.path, start_us)
        if self.windows_per_clip and key not in self._cache and self._cached_bytes < _CACHE_BYTES:
            counts = read_count_grid(clip, window)
            self._cache[key] = counts = counts.astype(np.min_scalar_type(counts.max()))
            self._cached_bytes += counts.nbytes
        if key in self._cache:
            return self._cache[key][views[:, 0], views[:, 1]]
        whole = slice(0, clip.header.height), slice(0, clip.header.width)
        return Dense("counts", *window).read(clip, views.tolist(), *whole)

    def _check(self, clip: Shard) -> None:
        check_clip(clip)
        if clip.header.duration_us < self.window_us:
            raise InputError(f"{clip.path}: is shorter than a window of {self.window_us} us; shorten window_us")
        if (self.crop_px or 0) > min(clip.header.width, clip.header.height):
            size = f"{clip.header.width}x{clip.header.height}"
            raise InputError(f"{clip.path}: its views are {size}, too small for crop_px={self.crop_px}")


def check_clip(clip: Shard) -> None:
    """Raise ``InputError`` unless a clip is an event light field."""
    header = clip.header
    if min(header.rows, header.cols) < MIN_GRID_SIDE:
        raise InputError(f"{header.clip}: has {header.rows}x{header.cols} views, but training needs at least 3x3")
    if len(clip.event_views) < len(header.views):
        has = f"{len(clip.event_views)} of its {len(header.views)} views"
        raise InputError(f"{header.clip}: has events for {has}, but training needs them for all")


def places_of(side: int) -> np.ndarray:
    """Return each view's (row, column) in a grid, as (side, side, 2)."""
    return np.moveaxis(np.indices((side, side)), 0, -1)
