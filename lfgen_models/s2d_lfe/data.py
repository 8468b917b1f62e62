"""S2D-LFE's training batches: samples of ``EventGrids``, as the pictures or counts that its networks take."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from lfgen_models.data import EventGrids
from lfgen_models.data.augmentation import ALL_FLIPS
from lfgen_models.data.event_grids import check_clip, places_of
from lfgen_models.s2d_lfe.guide import SearchRange, search_range_of
from lfgen_models.s2d_lfe.learned_guide import MIN_MARGIN_PX, Surroundings, with_margin
from lfgen_models.s2d_lfe.settings import CropSchedule, DataSettings, S2dSettings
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
    _stretches: dict[int, float] = field(default_factory=dict)

    def of(self, items: Sequence[Item]) -> EventGrids:
        if self._dataset is None or items is not self._items:
            earlier, settings = self._dataset, self.settings
            self._items, self._stretches = items, {}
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

    def stretch(self, number: int, settings: S2dSettings) -> float:
        """Return the factor by which one of the current items needs the guide's range of disparities widened."""
        if number not in self._stretches:
            self._stretches[number] = search_range_of(self._items[number].source, settings).stretch
        return self._stretches[number]


@dataclass(frozen=True)
class _Sampler:
    grids: TrainingGrids
    crop_px: int

    def _pictures(self, items: Sequence[Item], side: int, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return pictures (K, 3, crop, crop) of a random sub-grid's views at ``places`` (K, 2)."""
        sample = self.grids.of(items).random_views(side, places, self.crop_px, rng)
        return to_picture(sample["events"], sample["scale"])


def _corners_and_target(grids: EventGrids, rng: np.random.Generator) -> tuple[int, np.ndarray]:
    """Draw a sub-grid's side, and return it with the places (5, 2) of its corners and of one view between them."""
    side = grids.random_side(rng)
    target = rng.choice(np.argwhere(novel_views(side, side)))
    return side, np.vstack([corners_of(places_of(side)).reshape(-1, 2), target])


class ViewSampler(_Sampler):
    """Samples ``corners`` (N, 2, 2, 3, H, W), ``views`` (N, 3, H, W) between them, and their ``coordinates`` (N, 2)."""

    def __call__(self, items: Sequence[Item], rngs: BatchRngs) -> Batch:
        pictures, coordinates = [], []
        for rng in rngs.samples:
            side, places = _corners_and_target(self.grids.of(items), rng)
            pictures.append(self._pictures(items, side, places, rng))
            coordinates.append(places[-1] / (side - 1))
        stack = torch.from_numpy(np.stack(pictures))
        return {
            "corners": stack[:, :4].unflatten(1, (2, 2)),
            "views": stack[:, 4],
            "coordinates": torch.from_numpy(np.stack(coordinates)).float(),
        }


@dataclass(frozen=True)
class GuidedSampler(_Sampler):
    """Samples counts: crops of ``views`` (N, 2, H, W), and ``corners`` with as wide a margin as the guide searches.

    With them come ``coordinates`` (N, 2), and for each sample its ``scale``, and the ``stretch`` and ``infinity_px`` of
    its ``SearchRange``. ``surroundings_of`` turns the batch into what a guide takes.
    """

    settings: S2dSettings

    def __call__(self, items: Sequence[Item], rngs: BatchRngs) -> Batch:
        grids, crop_px, margin_px = self.grids.of(items), self.crop_px, MIN_MARGIN_PX
        columns: dict[str, list] = defaultdict(list)
        wholes = []
        for rng in rngs.samples:
            side, places = _corners_and_target(grids, rng)
            sample = grids.random_views(side, places, None, rng)
            counts = torch.from_numpy(sample["events"])
            top, left = (int(rng.integers(side_px - crop_px + 1)) for side_px in counts.shape[-2:])
            wholes.append((counts[:4], top, left))
            stretch = self._stretch(items, sample["number"], int(np.ptp(sample["views"][:, 0])))
            search = SearchRange(stretch, sample["infinity_px"] * (side - 1))
            if self.settings.learns_guide:
                reach_px = math.ceil(search.planes_px(self.settings).abs().max()) + MIN_MARGIN_PX
                margin_px = max(margin_px, min(reach_px, max(counts.shape[-2:]) - crop_px + MIN_MARGIN_PX))
            columns["views"].append(counts[4, :, top : top + crop_px, left : left + crop_px])
            numbers = search._asdict() | {"coordinates": places[-1] / (side - 1), "scale": sample["scale"]}
            for name, value in numbers.items():
                columns[name].append(torch.tensor(value, dtype=torch.float32))
        size_px = crop_px + 2 * margin_px
        for whole, top, left in wholes:
            columns["corners"].append(with_margin(whole, margin_px)[..., top : top + size_px, left : left + size_px])
        return {name: torch.stack(column) for name, column in columns.items()}

    def _stretch(self, items: Sequence[Item], number: int, steps: int) -> float:
        """Return the stretch for corners that are ``steps`` views apart. A guide with no weights has one for all."""
        if not self.settings.learns_guide:
            return max(self.grids.stretch(other, self.settings) for other in range(len(items)))
        header = items[number].source.header
        return max(self.grids.stretch(number, self.settings) * steps / (min(header.rows, header.cols) - 1), 1)


def surroundings_of(batch: Batch, settings: S2dSettings) -> Surroundings:
    """Return what a guide takes, from a batch of ``GuidedSampler``."""
    corners, searches = batch["corners"], map(SearchRange, batch["stretch"].tolist(), batch["infinity_px"].tolist())
    planes_px = [
        search.planes_px(settings).to(corners.device) for search in searches if settings.diffusion.guide_planes
    ]
    return Surroundings(corners, batch["coordinates"], planes_px, (corners.shape[-1] - batch["views"].shape[-1]) // 2)


class GridSampler(_Sampler):
    """Samples whole sub-grids of one size, as ``grids`` (N, U, U, 3, H, W)."""

    def __call__(self, items: Sequence[Item], rngs: BatchRngs) -> Batch:
        side = self.grids.of(items).random_side(rngs.shared)
        grids = [self._pictures(items, side, places_of(side).reshape(-1, 2), rng) for rng in rngs.samples]
        return {"grids": torch.from_numpy(np.stack(grids)).unflatten(1, (side, side))}
