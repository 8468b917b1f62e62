"""A trained S2D-LFE as a method that ``simgen eval`` scores and ``simgen infer`` applies."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Self

import numpy as np
import torch

from lfgen_models.method import NetworkMethod
from lfgen_models.s2d_lfe.guide import SearchRange, search_range_for_width, search_range_of
from lfgen_models.s2d_lfe.model import S2dLfe
from lfgen_models.s2d_lfe.settings import DataSettings, S2dSettings
from lfgen_models.training import Checkpoint
from simgen import InputError, Shard, SimgenError
from simgen.evaluation import EvalTask, Window, corners_of, grid_coordinates, picture_scale, to_counts, to_picture

_STEPS_PER_EVENT = 16
"""Counts are rounded to 1/16 of an event. That zeroes the decoder's faint noise in empty areas, and helps gzip."""
_HOT_RATIO = 8
"""A count over this many times the 99th percentile of the non-zero counts is taken to be a hot pixel's."""


def robust_picture_scale(corners: np.ndarray) -> float:
    """Return the event count that maps to full colour.

    It is the largest count in the corner views, but capped so that a hot pixel cannot make the rest faint.
    """
    usual = np.percentile(corners[corners > 0], 99, method="lower") if corners.any() else 1
    return min(picture_scale(corners), max(_HOT_RATIO * float(usual), 1.0))


def checked_coordinates(coordinates: np.ndarray) -> np.ndarray:
    """Return views' rows and columns (N, 2) as float32, or refuse any that lie outside the corners."""
    coordinates = np.asarray(coordinates, np.float32)
    if not ((coordinates >= 0) & (coordinates <= 1)).all():
        raise InputError("a view's row and column must lie in 0..1")
    return coordinates


def rounded_counts(pictures: torch.Tensor, scale: float) -> np.ndarray:
    """Turn a network's pictures (..., 3, H, W) into counts (..., 2, H, W)."""
    if not pictures.isfinite().all():
        raise SimgenError("the network gave NaN or infinite values; its weights are not usable")
    return np.rint(to_counts(pictures.cpu().numpy(), scale) * _STEPS_PER_EVENT) / _STEPS_PER_EVENT


class ViewMethod(NetworkMethod, ABC):
    """The base of a network that makes event views from the corners. Validation and ``simgen infer`` need only this."""

    def __init__(self, network: torch.nn.Module, data: DataSettings) -> None:
        super().__init__(network)
        self.data = data

    @abstractmethod
    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        """From count maps (2, 2, 2, H, W), generate the views (N, 2, H, W) at ``coordinates`` (N, 2)."""

    def for_clip(self, shard: Shard) -> Self:
        """Return the method adapted to a clip's geometry."""
        return self

    def check_generates(self, shard: Shard) -> None:
        """Raise ``InputError`` if it cannot generate a clip's views."""

    def regenerate(self, truth: np.ndarray, shard: Shard) -> np.ndarray:
        """Make a whole grid (U, V, 2, H, W) of a clip anew from its corners."""
        coordinates, window = grid_coordinates(*truth.shape[:2]), (0, self.data.window_us)
        return self.for_clip(shard).generate(corners_of(truth), coordinates, window, 0).reshape(truth.shape)


class S2dMethod(ViewMethod):
    """Applies S2D-LFE to count maps (..., 2, H, W), OFF then ON. New views hold fractions of events."""

    network: S2dLfe

    def __init__(self, network: S2dLfe) -> None:
        super().__init__(network, network.settings.data)
        self.sampling_steps = network.settings.diffusion.sampling_steps
        """With 0, the guide's estimate is decoded as it is."""
        self._search_range: SearchRange | None = None

    @property
    def name(self) -> str:
        return "S2D-LFE"

    @property
    def identity(self) -> dict[str, str | int]:
        return {"sampling_steps": self.sampling_steps}

    @property
    def tasks(self) -> tuple[EvalTask, ...]:
        return ("events", "reconstruct") if self.network.can_generate else ("reconstruct",)

    @property
    def parameters(self) -> int:
        """Until the diffusion stage has begun, only the autoencoder counts."""
        trained = self.network if self.network.can_generate else self.network.vae
        return sum(value.numel() for value in trained.parameters())

    def for_clip(self, shard: Shard) -> Self:
        """Return a copy whose guide searches the disparities of a clip's rig, focus and shear, not only its width's."""
        method = copy(self)
        method._search_range = search_range_of(shard, self.network.settings)
        return method

    def check_generates(self, shard: Shard) -> None:
        if not self.network.can_generate:
            raise InputError("this S2D-LFE has not been through the diffusion stage, so it cannot generate views")
        if (settings := self.network.settings).diffusion.guide_planes:
            search_range_of(shard, settings).planes_px(settings)  # Refuses too wide a range.

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        """From corners (2, 2, 2, H, W), generate the views (N, 2, H, W) at ``coordinates`` (N, 2), in any order.

        The decoder works on grids. Views that form a grid with the corners are decoded together. Otherwise, by our own
        choice, each is decoded in the smallest grid that holds it and the corners, which is at most 3x3. ``window`` is
        unused, since all windows share their noise.
        """
        coordinates = checked_coordinates(coordinates)
        rows, columns = (np.union1d(axis, np.array([0, 1], np.float32)) for axis in coordinates.T)
        if len(coordinates) > 1 and len(rows) * len(columns) > len(coordinates) + 4:
            return np.concatenate([self.generate(corners, one[None], window, seed) for one in coordinates])
        if not corners.any():
            return np.zeros((len(coordinates), *corners.shape[2:]), np.float32)
        counts, down, across = map(self.to_device, (corners.astype(np.float32), rows, columns))
        search_range = self._search_range or search_range_for_width(corners.shape[-1])
        scale = robust_picture_scale(corners)
        pictures = self.network.generate(counts, scale, down, across, seed, self.sampling_steps, search_range)
        grid = _counts(pictures, corners)
        return grid[np.searchsorted(rows, coordinates[:, 0]), np.searchsorted(columns, coordinates[:, 1])]

    @torch.no_grad()
    def reconstruct(self, counts: np.ndarray) -> np.ndarray:
        """Pass a whole grid (U, V, 2, H, W) through the autoencoder."""
        corners = corners_of(counts)
        pictures = self.to_device(to_picture(counts, robust_picture_scale(corners)))
        return _counts(self.network.vae.reconstruct(pictures[None])[0], corners)


def _counts(pictures: torch.Tensor, corners: np.ndarray) -> np.ndarray:
    """Turn a grid's pictures into counts, with the corners exactly as they were given."""
    counts = rounded_counts(pictures, robust_picture_scale(corners))
    counts[np.ix_([0, -1], [0, -1])] = corners
    return counts


def load_method(weights: Checkpoint, *, device: torch.device) -> S2dMethod:
    """Load a checkpoint. One from before the diffusion stage can only ``reconstruct``."""
    return S2dMethod(S2dLfe(weights.settings(S2dSettings), pretrained=False)).load(weights, device)
