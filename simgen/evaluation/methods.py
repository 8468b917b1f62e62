"""The interface that a network or baseline needs in order to be scored. It takes and returns NumPy arrays."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, Self

import numpy as np

from simgen.dataset.read.shard import Shard
from simgen.evaluation.count_maps import Window

EvalTask = Literal["spatial", "angular", "events", "reconstruct"]


class Method(Protocol):
    """What every scored method has. Each of its ``tasks`` also needs a function of ``ImageMethod`` or ``EventMethod``.

    Two optional attributes let the report mark scores on training data: ``trained_maps``, a collection of maps' names,
    and ``trained_fingerprints``, a collection of results of ``scene_fingerprints`` and ``clip_fingerprints``.
    With ``takes_views(side)``, it tells a protocol's sweep which grids to skip.
    """

    @property
    def tasks(self) -> tuple[EvalTask, ...]:
        """The tasks that it can do. The first is its default."""

    @property
    def parameters(self) -> int:
        """The number of learned weights. A method with none counts as a baseline."""


class ImageMethod(Method, Protocol):
    """A method for luma, float32 (U, V, H, W), nominally in 0..1. Its results are scored without clipping.

    If it has ``flops(shape)``, that returns its multiply-adds for one input (U, V, H, W), which the papers call FLOPs.
    """

    @property
    def scales(self) -> tuple[int, ...]:
        """The scales that ``upscale`` takes."""

    def upscale(self, low: np.ndarray, scale: int) -> np.ndarray:
        """Task ``spatial``: (U, V, h, w) to (U, V, h * scale, w * scale)."""

    def interpolate(self, corners: np.ndarray, views: int) -> np.ndarray:
        """Task ``angular``: (2, 2, H, W) to (views, views, H, W). A grid that it cannot make is an ``InputError``."""


class ViewGenerator(Protocol):
    """What makes count maps, float32 (..., 2, H, W), OFF then ON. It may return fractions, but none below 0.

    If it has ``for_clip(shard)``, that must return the method adapted to the clip's geometry, which is then used.
    """

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        """Task ``events``: corners (2, 2, 2, H, W) to the views (N, 2, H, W) at ``coordinates``.

        ``coordinates`` is float32 (N, 2): row and column, from (0, 0) at the top left to (1, 1). Scoring asks for a
        whole grid, row by row and with its corners, as ``grid_coordinates`` gives it; a control shuffles the new views.
        ``seed`` is the same for every window of a clip.
        """


class EventMethod(Method, ViewGenerator, Protocol):
    """A method for count maps, with the calls of its tasks."""

    def reconstruct(self, counts: np.ndarray) -> np.ndarray:
        """Task ``reconstruct``: a whole grid (U, V, 2, H, W) through the autoencoder, to the same shape."""


def for_clip(method: ViewGenerator, shard: Shard) -> ViewGenerator:
    """Return the method adapted to a clip, if it has a way to adapt."""
    return method.for_clip(shard) if hasattr(method, "for_clip") else method


@dataclass(frozen=True)
class Wrapper:
    """A base class for a method that changes how another is called."""

    method: Any

    def __getattr__(self, name: str) -> Any:
        """Report the wrapped method's tasks, size and training data as the wrapper's own."""
        return getattr(self.method, name)

    def for_clip(self, shard: Shard) -> Self:
        return replace(self, method=for_clip(self.method, shard))
