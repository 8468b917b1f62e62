"""Recognising a light field by its pixels, whatever its name and file format.

A fingerprint is a MinHash of the central view's luma at 8 bits: every window of 8x8 pixels is hashed, and the 32
smallest hashes are kept. A cropped view has only windows of the whole view, so it is still recognised, and shearing or
reordering the grid does not move the central view. A resized or lossily compressed copy is not recognised.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

import numpy as np

from simgen.lightfield.colour import rgb_to_y
from simgen.lightfield.field import Grid, to_uint8
from simgen.lightfield.scene import Scene

Label = TypeVar("Label")
_Sketch = frozenset[int]

_WINDOW_STEPS_PX = (1, 2, 4)
"""Joining each hash with the one this far away doubles the window, up to 8 pixels."""
_KEPT_HASHES = 32
_HASH_TYPE = np.dtype(">u4")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LEAST_SHARE = 0.9
"""Of the smaller view's windows. Not 1, since a luma that was stored as a float can round the other way."""
_FEWEST_SHARED = 4
"""Unrelated pictures can share a few windows, such as a black one and a white one."""


def content_fingerprint(scene: Scene) -> str:
    """Text to store in JSON and to compare with ``FingerprintIndex``. Only the central views are read."""
    return fingerprint_of([scene.reader.read(*middle_views(scene.grid)).views])


def middle_views(grid: Grid) -> tuple[range, range]:
    """The rows and columns that a smaller or reversed grid can have at its centre: two along an even side, else one."""
    rows, cols = (range((side - 1) // 2, side // 2 + 1) for side in grid)
    return rows, cols


def fingerprint_of(patches: Iterable[np.ndarray]) -> str:
    """Of a scene's ``middle_views``, given whole or in overlapping patches, each (U, V, H, W, 3)."""
    sketches: dict[tuple[int, ...], np.ndarray] = defaultdict(lambda: np.empty(0, np.uint32))
    for views in patches:
        for copy, images in enumerate(_usual_copies(views)):
            for view in np.ndindex(images.shape[:2]):
                hashes = _window_hashes(to_uint8(rgb_to_y(images[view])))
                sketches[copy, *view] = np.union1d(sketches[copy, *view], hashes)[:_KEPT_HASHES]
    return " ".join(sorted({sketch.astype(_HASH_TYPE).tobytes().hex() for sketch in sketches.values()}))


class FingerprintIndex(Generic[Label]):
    """Labelled fingerprints, in which a scene is looked up without comparing it with each of them."""

    def __init__(self, labelled: Iterable[tuple[str, Label]] = ()) -> None:
        self._labels: list[Label] = []
        self._by_hash: dict[int, list[tuple[int, _Sketch]]] = defaultdict(list)
        for fingerprint, label in labelled:
            self.add(fingerprint, label)

    def add(self, fingerprint: str, label: Label) -> None:
        for sketch in _sketches(fingerprint):
            for value in sketch:
                self._by_hash[value].append((len(self._labels), sketch))
        self._labels.append(label)

    def find(self, fingerprint: str) -> list[Label]:
        """The labels of the same scene, in the order in which they were added. An empty fingerprint matches none."""
        numbers = {
            number
            for sketch in _sketches(fingerprint)
            for number, other in {candidate for value in sketch for candidate in self._by_hash.get(value, ())}
            if _is_same_view(sketch, other)
        }
        return [self._labels[number] for number in sorted(numbers)]


def _usual_copies(views: np.ndarray) -> list[np.ndarray]:
    """Deeper views as they are, whose luma BasicLFSR's files keep, and both rounded and truncated to 8 bits."""
    if views.dtype == np.uint8:
        return [views]
    truncated = views >> 8 if views.dtype == np.uint16 else np.clip(views, 0, 1) * 255
    return [views, to_uint8(views), truncated.astype(np.uint8)]


def _window_hashes(luma: np.ndarray) -> np.ndarray:
    """uint32, one for each window of uint8 (H, W). Stored fingerprints depend on this, so it must never change."""
    hashes = _mixed(luma.astype(np.uint64) + np.uint64(1))
    for _ in range(2):
        for step in _WINDOW_STEPS_PX:
            if len(hashes) > step:
                hashes = _mixed(hashes[:-step] * _MULTIPLIER + hashes[step:])
        hashes = hashes.T
    return (hashes >> np.uint64(32)).astype(np.uint32)


def _mixed(values: np.ndarray) -> np.ndarray:
    return (values ^ (values >> np.uint64(29))) * _MULTIPLIER


def _sketches(fingerprint: str) -> list[_Sketch]:
    return [frozenset(np.frombuffer(bytes.fromhex(part), _HASH_TYPE).tolist()) for part in fingerprint.split()]


def _is_same_view(one: _Sketch, other: _Sketch) -> bool:
    """Up to the lower of their largest hashes, both sketches list every window, so there they can be compared."""
    limit, shared = min(max(one), max(other)), len(one & other)
    fewer = min(sum(value <= limit for value in sketch) for sketch in (one, other))
    return one == other or shared >= max(_FEWEST_SHARED, _LEAST_SHARE * fewer)
