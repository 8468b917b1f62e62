"""Score one light field at the three tasks, against the labels and true views of its clip."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from scripts.recipes.dense_field.fence import FENCE_M
from scripts.recipes.dense_field.field import Field
from simgen import Shard
from simgen.evaluation import WINDOW_US

CENTRE = [(2, 2)]
_NEAREST_M = 0.4
_PLANE_STEP_PX = 0.2
_RIGHT_PX = 0.25
_FOCUS_PERCENTILES = (5, 50, 95)
_SUB_WINDOWS = 8


class Truth:
    """One place, ``clear`` and ``fenced``, in the window around its second key frame."""

    def __init__(self, clear: Shard, fenced: Shard) -> None:
        self.clear, self.fenced = clear, fenced
        start_us = int(clear.frame_times_us[1]) - WINDOW_US // 2
        self.window = start_us, start_us + WINDOW_US
        self.disparity_px = clear.label_series("depth").disparity_px(1, CENTRE)[0]
        self.is_hidden = fenced.labels("depth", 1, CENTRE)[0] < 0.9 * clear.labels("depth", 1, CENTRE)[0]
        self.centre = Field.read(clear, self.window, 1).views[0]
        self.has_events = self.centre.any(axis=-1)
        parallax_px_m = clear.calibration().intrinsics[0, 0, 0, 0] * clear.attributes["baseline_m"]
        self.fence_px = parallax_px_m / FENCE_M
        self.planes_px = np.arange(-_PLANE_STEP_PX, parallax_px_m / _NEAREST_M, _PLANE_STEP_PX)
        self.focuses_px = np.percentile(self.disparity_px, _FOCUS_PERCENTILES)

    @cached_property
    def _focal_stack(self) -> np.ndarray:
        field = Field.read(self.clear, self.window, 5)
        return np.stack([field.refocused(focus) for focus in self.focuses_px])

    def refocusing(self, clear: Field) -> float:
        """Return the RMS error of a focal stack, as a percentage of that of the true 25 views."""
        stack = np.stack([clear.refocused(focus) for focus in self.focuses_px])
        return float(100 * np.linalg.norm(stack - self._focal_stack) / np.linalg.norm(self._focal_stack))

    def seeing_through(self, fenced: Field) -> float:
        """Focus on the labelled scene behind the fence. Returns the correlation with its events, where it is hidden."""
        return correlation(fenced.refocused(self.disparity_px)[self.is_hidden], self.centre[self.is_hidden])

    def depth(self, clear: Field) -> tuple[float, float]:
        """Return the mean error of the disparity, and the percentage that is right, at the pixels that have events."""
        errors_px = np.abs(clear.disparity_px(self.planes_px) - self.disparity_px)[self.has_events]
        return float(errors_px.mean()), float(100 * np.mean(errors_px < _RIGHT_PX))

    def timing(self, generated: Shard) -> tuple[float, float]:
        """Correlate the central view's short count maps with the true ones: as written, and if spread evenly."""
        edges_us = np.linspace(0, WINDOW_US, _SUB_WINDOWS + 1).astype(int)
        ours, true = (
            np.stack(list(shard.count_map_series(CENTRE[0], pairwise((edges_us + start_us).tolist()))))
            for shard, start_us in ((generated, 0), (self.clear, self.window[0]))
        )
        phases = np.random.default_rng(0).random(ours.shape[1:])
        even = np.diff(np.floor(np.multiply.outer(edges_us / WINDOW_US, ours.sum(axis=0)) + phases), axis=0)
        return correlation(ours, true), correlation(even, true)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])
