"""S2D-LFE's training batches: samples of ``EventGrids``, drawn as the pictures that its networks take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from lfgen_models.data import EventGrids
from lfgen_models.data.augmentation import ALL_FLIPS
from lfgen_models.data.event_grids import check_clip, places_of
from lfgen_models.s2d_lfe.guide import search_range_of
from lfgen_models.s2d_lfe.settings import CropSchedule, DataSettings
from lfgen_models.training import Batch, BatchRngs, Item
from simgen import InputError
from simgen.evaluation import corners_of, novel_views, require_true_views, to_picture


def check_item(item: Item, settings: DataSettings, schedules: Mapping[str, CropSchedule]) -> None:
    """Raise ``InputError`` if a clip cannot give the samples of ``schedules``, which are by their sections' names."""
    header = item.source.header
    check_clip(item.source)
    require_true_views(item.source)
    if header.duration_us < settings.window_us:
        raise InputError(f"{item.name}: is shorter than data.window_ms, which is {settings.window_ms:g}")
    for section, schedule in schedules.items():
        if item.split == "train" and schedule.crop_px > min(header.width, header.height):
            size = f"{header.width}x{header.height}"
            raise InputError(f"{item.name}: its views are {size}, too small for {section}.crop_px={schedule.crop_px}")


@dataclass
class TrainingGrids:
    """The data set of the current training items. One serves all stages, so that they share its cache."""

    settings: DataSettings
    seed: int
    _items: Sequence[Item] = ()
    _dataset: EventGrids | None = None
    _stretch: float | None = None

    def of(self, items: Sequence[Item]) -> EventGrids:
        if self._dataset is None or items is not self._items:
            earlier, settings = self._dataset, self.settings
            self._items, self._stretch = items, None
            self._dataset = EventGrids(
                [item.source for item in items],
                window_us=settings.window_us,
                sub_grids=settings.sub_grids,
                flips=ALL_FLIPS if settings.augment else (),
                windows_per_clip=settings.windows_per_clip,
                seed=self.seed,
            )
            if earlier:
                self._dataset.take_cache(earlier)
        return self._dataset

    def stretch(self, items: Sequence[Item]) -> float:
        """Return the largest factor by which any of the items needs the guide's range of disparities widened."""
        clips = self.of(items).clips
        self._stretch = self._stretch or max(search_range_of(clip).stretch for clip in clips)
        return self._stretch


@dataclass(frozen=True)
class _Sampler:
    grids: TrainingGrids
    crop_px: int

    def _pictures(
        self, items: Sequence[Item], side: int, places: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """Return pictures (K, 3, crop, crop) of a random sub-grid's views at ``places`` (K, 2).

        With them comes the disparity of a point at infinity, from corner to corner of that sub-grid.
        """
        sample = self.grids.of(items).random_views(side, places, self.crop_px, rng)
        return to_picture(sample["events"], sample["scale"]), sample["infinity_px"] * (side - 1)


class ViewSampler(_Sampler):
    """Samples ``corners`` (N, 2, 2, 3, H, W), ``views`` (N, 3, H, W) between them, and their ``coordinates`` (N, 2).

    ``infinity_px`` (N,) is the disparity of a point at infinity between each sample's corners.
    """

    def __call__(self, items: Sequence[Item], rngs: BatchRngs) -> Batch:
        samples, coordinates = [], []
        for rng in rngs.samples:
            side = self.grids.of(items).random_side(rng)
            target = rng.choice(np.argwhere(novel_views(side, side)))
            chosen = np.vstack([corners_of(places_of(side)).reshape(-1, 2), target])
            samples.append(self._pictures(items, side, chosen, rng))
            coordinates.append(target / (side - 1))
        pictures, infinities_px = zip(*samples, strict=True)
        stack = torch.from_numpy(np.stack(pictures))
        return {
            "corners": stack[:, :4].unflatten(1, (2, 2)),
            "views": stack[:, 4],
            "coordinates": torch.from_numpy(np.stack(coordinates)).float(),
            "infinity_px": torch.tensor(infinities_px),
        }


class GuidedSampler(ViewSampler):
    """Adds ``stretch`` (N,) to the batch: the factor by which the guide's range of disparities is widened.

    All samples share the largest factor that any training clip needs.
    """

    def __call__(self, items: Sequence[Item], rngs: BatchRngs) -> Batch:
        stretch = torch.full((len(rngs.samples),), self.grids.stretch(items))
        return super().__call__(items, rngs) | {"stretch": stretch}


class GridSampler(_Sampler):
    """Samples whole sub-grids of one size, as ``grids`` (N, U, U, 3, H, W)."""

    def __call__(self, items: Sequence[Item], rngs: BatchRngs) -> Batch:
        side = self.grids.of(items).random_side(rngs.shared)
        grids = [self._pictures(items, side, places_of(side).reshape(-1, 2), rng)[0] for rng in rngs.samples]
        return {"grids": torch.from_numpy(np.stack(grids)).unflatten(1, (side, side))}
