"""The baselines, which have no weights, and their names. To add one, write its class and list it in ``_BASELINES``."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from simgen.errors import InputError, nearest
from simgen.evaluation import plane_sweep
from simgen.evaluation.count_maps import Window
from simgen.evaluation.grids import grid_coordinates
from simgen.evaluation.methods import Method, Task
from simgen.lightfield import imresize

_CORNERS = grid_coordinates(2, 2)
_MEAN_BLUR_PX = 1.5
_MATCH_BLUR_PX = 1.0
_MATCH_WINDOW_PX = 5.0
_MAX_SHIFT = 0.12
"""The largest shift between neighbouring corners that is tried, as a fraction of the image's longer side."""
_MAX_PLANES_EACH_WAY = 32


class Bicubic:
    """MATLAB's bicubic enlargement of each view."""

    tasks: tuple[Task, ...] = ("spatial",)
    scales = (2, 3, 4)
    parameters = 0

    def upscale(self, low: np.ndarray, scale: int) -> np.ndarray:
        return imresize(low, scale, axes=(-2, -1))

    def flops(self, shape: tuple[int, int, int, int]) -> None:
        return None


class _FromCorners(ABC):
    """A baseline that makes views from the four corners, in the same way for luma and for count maps."""

    tasks: tuple[Task, ...] = ("events", "angular")
    parameters = 0

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        images = np.ascontiguousarray(np.moveaxis(corners.reshape(4, *corners.shape[2:]), 1, -1), np.float32)
        return np.moveaxis(np.stack(list(self._views(images, coordinates))), -1, 1)

    def interpolate(self, corners: np.ndarray, views: int) -> np.ndarray:
        images = corners.reshape(4, *corners.shape[2:], 1).astype(np.float32)
        made = np.stack(list(self._views(images, grid_coordinates(views, views))))
        return made.reshape(views, views, *corners.shape[2:])

    def flops(self, shape: tuple[int, int, int, int]) -> None:
        return None

    @abstractmethod
    def _views(self, corners: np.ndarray, coordinates: np.ndarray) -> Iterator[np.ndarray]:
        """Yield a view (H, W, C) for each coordinate, from the corners (4, H, W, C), which come row by row."""


class Empty(_FromCorners):
    """Predicts no events at all."""

    tasks = ("events", "reconstruct")

    def reconstruct(self, counts: np.ndarray) -> np.ndarray:
        return np.zeros_like(counts)

    def _views(self, corners: np.ndarray, coordinates: np.ndarray) -> Iterator[np.ndarray]:
        return (np.zeros_like(corners[0]) for _ in coordinates)


class Nearest(_FromCorners):
    """Copies the nearest corner. Of two that are equally near, it takes the upper or left one."""

    def _views(self, corners: np.ndarray, coordinates: np.ndarray) -> Iterator[np.ndarray]:
        return (corners[np.argmax(_bilinear_weights(place))] for place in coordinates)


class BlurredMean(_FromCorners):
    """Gives the blurred mean of the corners for every view."""

    def _views(self, corners: np.ndarray, coordinates: np.ndarray) -> Iterator[np.ndarray]:
        mean = _blurred(corners.mean(axis=0), _MEAN_BLUR_PX)
        return (mean for _ in coordinates)


class PlaneSweep(_FromCorners):
    """Estimates each pixel's disparity by a plane sweep, then warps the corners by it and blends them bilinearly."""

    def _views(self, corners: np.ndarray, coordinates: np.ndarray) -> Iterator[np.ndarray]:
        max_shift_px = int(np.ceil(_MAX_SHIFT * max(corners.shape[1:3])))
        planes = np.linspace(-max_shift_px, max_shift_px, 2 * min(max_shift_px, _MAX_PLANES_EACH_WAY) + 1)
        smooth = [_blurred(corner, _MATCH_BLUR_PX) for corner in corners]
        # A plane's cost in any view is a shifted copy of its cost in the central one, so it is computed only once.
        costs = [plane_sweep.matching_cost(smooth, _CORNERS - 0.5, plane, _MATCH_WINDOW_PX) for plane in planes]
        for place in coordinates:
            moved = [plane_sweep.aligned(cost, 0.5 - place, plane) for cost, plane in zip(costs, planes, strict=True)]
            disparity = plane_sweep.best_disparity(np.stack(moved), planes)
            seen = [plane_sweep.warped(view, at - place, disparity) for view, at in zip(corners, _CORNERS, strict=True)]
            yield np.tensordot(_bilinear_weights(place), seen, 1)


def _bilinear_weights(place: np.ndarray) -> np.ndarray:
    return np.prod(1 - np.abs(_CORNERS - place), axis=1)


def _blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return plane_sweep.blur(image, sigma_px).reshape(image.shape)


_BASELINES: dict[str, Method] = {
    "bicubic": Bicubic(),
    "empty": Empty(),
    "nearest": Nearest(),
    "blurred-mean": BlurredMean(),
    "plane-sweep": PlaneSweep(),
}
BASELINES = tuple(_BASELINES)


def baseline(name: str) -> Method:
    """Return the baseline with this name, which is one of ``BASELINES``."""
    if name not in _BASELINES:
        raise InputError(
            f"{name}: no such file, folder or baseline; the nearest baseline is {nearest(name, BASELINES)}"
        )
    return _BASELINES[name]
