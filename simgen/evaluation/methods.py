"""What a model or a baseline must do to be scored. Arrays are NumPy's; a method keeps its device to itself."""

from typing import Literal, Protocol

import numpy as np

from simgen.dataset.read.shard import Shard

Task = Literal["spatial", "angular", "events", "reconstruct"]
Window = tuple[int, int]
"""(start_us, end_us), half-open, from the clip's start."""


class Method(Protocol):
    """Each task has one call, below. A method needs only the calls of its ``tasks``.

    If it has ``trained_maps``, a collection of towns' names, its scores on those towns are marked. So are those on
    scenes and clips that match its ``trained_fingerprints``, from ``scene_fingerprints`` and ``clip_fingerprints``.
    """

    @property
    def tasks(self) -> tuple[Task, ...]:
        """What it can do. The first is its default."""

    @property
    def parameters(self) -> int: ...


class ImageMethod(Method, Protocol):
    """Works on luma, float32 (U, V, H, W), nominally in 0..1. Results are scored as they are, without clipping."""

    @property
    def scales(self) -> tuple[int, ...]:
        """The scales that ``upscale`` takes."""

    def upscale(self, low: np.ndarray, scale: int) -> np.ndarray:
        """Task ``spatial``: (U, V, h, w) to (U, V, h * scale, w * scale)."""

    def interpolate(self, corners: np.ndarray, views: int) -> np.ndarray:
        """Task ``angular``: (2, 2, H, W) to (views, views, H, W). A grid that it cannot make is an ``InputError``."""

    def flops(self, shape: tuple[int, int, int, int]) -> int | None:
        """Multiply-adds for one input of this shape, which the papers call FLOPs. None if they are not counted."""


class EventMethod(Method, Protocol):
    """Works on count maps (..., 2, H, W), OFF then ON. It gets float32, and may return fractions but none below 0.

    If it has ``for_clip(shard)``, what that returns generates the clip's views: the method, set to that rig and shear.
    """

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        """Task ``events``: corners (2, 2, 2, H, W) to the views (N, 2, H, W) at ``coordinates``.

        ``coordinates`` is float32 (N, 2): row and column, from (0, 0) at the top left to (1, 1). Scoring asks for a
        whole grid, row by row and with its corners, as ``grid_coordinates`` gives it; a control reorders the rest.
        ``seed`` is the same for every window of a clip.
        """

    def reconstruct(self, counts: np.ndarray) -> np.ndarray:
        """Task ``reconstruct``: a whole grid (U, V, 2, H, W) through the autoencoder, to the same shape."""


def for_clip(method: EventMethod, shard: Shard) -> EventMethod:
    return method.for_clip(shard) if hasattr(method, "for_clip") else method


def grid_coordinates(rows: int, cols: int) -> np.ndarray:
    """Every view's (row, column) in 0..1, row by row: float32 (rows * cols, 2)."""
    grid = np.meshgrid(np.linspace(0, 1, rows), np.linspace(0, 1, cols), indexing="ij")
    return np.stack(grid, axis=-1).reshape(-1, 2).astype(np.float32)


def corners_of(grid: np.ndarray) -> np.ndarray:
    """The corner views (2, 2, ...) of (U, V, ...)."""
    return grid[np.ix_([0, -1], [0, -1])]


def novel_views(rows: int, cols: int) -> np.ndarray:
    """bool (rows, cols): true for every view but the corners."""
    novel = np.ones((rows, cols), bool)
    novel[np.ix_([0, -1], [0, -1])] = False
    return novel
