"""A trained S2D-LFE on count maps, as ``simgen eval`` and ``simgen infer`` use it."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Self

import numpy as np
import torch

from lfgen_models.s2d_lfe.model import S2dLfe
from lfgen_models.s2d_lfe.reach import Reach, reach_of, reach_of_width
from lfgen_models.s2d_lfe.settings import Settings
from lfgen_models.training import Checkpoint
from simgen import DamagedDataError, InputError, Shard, SimgenError
from simgen.evaluation import Task, Window, corners_of, picture_scale, to_counts, to_picture

_STEPS_PER_EVENT = 16
"""Results are rounded this finely. It clears the decoder's haze from quiet areas, and lets files compress."""
_HOT_RATIO = 8


def scale_of(corners: np.ndarray) -> float:
    """The corners' largest count, unless that is a hot pixel's, which would leave the rest too faint to model."""
    usual = np.percentile(corners[corners > 0], 99, method="lower") if corners.any() else 1
    return min(picture_scale(corners), max(_HOT_RATIO * float(usual), 1.0))


class S2dMethod:
    """Count maps are (..., 2, H, W), OFF then ON. Results hold fractions of events, except at the corners."""

    def __init__(
        self, model: S2dLfe, trained_maps: Sequence[str] = (), trained_fingerprints: Collection[str] = ()
    ) -> None:
        self.model, self.trained_maps, self.trained_fingerprints = model, trained_maps, trained_fingerprints
        self.sampling_steps = model.settings.diffusion.sampling_steps
        self.tasks: tuple[Task, ...] = ("events", "reconstruct") if model.can_generate else ("reconstruct",)
        self.parameters = sum(value.numel() for value in (model if model.can_generate else model.vae).parameters())
        self._reach: Reach | None = None

    def for_clip(self, shard: Shard) -> Self:
        """This method with its guide set to a clip's lenses, corners and shear. Otherwise it goes by the width."""
        method = copy(self)
        method._reach = reach_of(shard)
        return method

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        """From corners (2, 2, 2, H, W), the views (N, 2, H, W) at ``coordinates`` (N, 2), in any order.

        The decoder works on grids. So views that make one with the corners are decoded together, and otherwise each
        is in the smallest grid that holds it. ``window`` is unused, since all windows share their noise.
        """
        coordinates = np.asarray(coordinates, np.float32)
        if not ((coordinates >= 0) & (coordinates <= 1)).all():
            raise InputError("a view's row and column must lie in 0..1")
        rows, columns = (np.union1d(axis, np.array([0, 1], np.float32)) for axis in coordinates.T)
        if len(coordinates) > 1 and len(rows) * len(columns) > len(coordinates) + 4:
            return np.concatenate([self.generate(corners, one[None], window, seed) for one in coordinates])
        grid = self._grid(corners, rows, columns, seed, self._reach or reach_of_width(corners.shape[-1]))
        return grid[np.searchsorted(rows, coordinates[:, 0]), np.searchsorted(columns, coordinates[:, 1])]

    @torch.no_grad()
    def reconstruct(self, counts: np.ndarray) -> np.ndarray:
        """A whole grid (U, V, 2, H, W) through the autoencoder."""
        corners = corners_of(counts)
        pictures = self._tensor(to_picture(counts, scale_of(corners)))
        return _counts(self.model.vae.reconstruct(pictures[None])[0], corners)

    def _grid(self, corners: np.ndarray, rows: np.ndarray, columns: np.ndarray, seed: int, reach: Reach) -> np.ndarray:
        if not corners.any():
            return np.zeros((len(rows), len(columns), *corners.shape[2:]), np.float32)
        pictures = self._tensor(to_picture(corners, scale_of(corners)))
        grid = self.model.generate(
            pictures, self._tensor(rows), self._tensor(columns), seed, self.sampling_steps, reach
        )
        return _counts(grid, corners)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.model.denoiser.spread.device)


def _counts(pictures: torch.Tensor, corners: np.ndarray) -> np.ndarray:
    """A grid's pictures as counts, with the corners exactly as they came."""
    if not pictures.isfinite().all():
        raise SimgenError("the network gave NaN or infinite values; its weights are not usable")
    counts = np.rint(to_counts(pictures.cpu().numpy(), scale_of(corners)) * _STEPS_PER_EVENT) / _STEPS_PER_EVENT
    counts[np.ix_([0, -1], [0, -1])] = corners
    return counts


def load_method(weights: Checkpoint, *, device: torch.device) -> S2dMethod:
    model = S2dLfe(weights.settings(Settings), pretrained=False)
    try:
        model.load_state_dict(weights.weights())
    except RuntimeError:
        raise DamagedDataError(f"{weights.path}: its tensors do not fit the network that its settings name") from None
    return S2dMethod(model.to(device).eval(), weights.card.data.trained_maps, weights.card.trained_fingerprints)
