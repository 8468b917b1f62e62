"""Recognise a light field by its content, whatever its name and file format.

A scene has a set of fingerprints, which are strings. Most are exact, and shared with ``dataset``'s: checksums of the
files that it came from, and a hash of each view. The others are sketches of the central view (MinHash): every textured
window of 8x8 pixels is hashed, and the 32 smallest hashes are kept. A cropped view has only windows of the whole view,
so its sketch still matches, and neither shearing nor reordering the grid moves the central view. A resized or lossily
compressed copy is not recognised.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Generic, TypeVar

import cv2
import numpy as np

from simgen.dataset.provenance.fingerprints import frame_fingerprints, picture_fingerprints
from simgen.dataset.provenance.lineage import export_above, lineage_of
from simgen.dataset.read.shard import Shard
from simgen.files.images import image_size
from simgen.lightfield.colour import rgb_to_y
from simgen.lightfield.field import Grid, LightField, to_uint8
from simgen.lightfield.readers.folders import ViewFolderReader
from simgen.lightfield.readers.shards import KeyFrameReader
from simgen.lightfield.scene import LightFieldScene, Reader

Label = TypeVar("Label")
_Sketch = frozenset[int]

_MAX_VIEWS = 9
"""At most the central 9x9 views are read. That still shares a view with any 5x5 part of Stanford's 17x17."""
_MAX_PIXELS = 200_000_000
"""The limit for all the views read from a folder. Fewer than 9x9 are read if each has over 2.5 million pixels."""
_SKETCH_PREFIX = "~"
_WINDOW_PX = 8
_MIN_UNEVEN_BLOCKS = 16
"""A window is textured if this many of its 49 blocks of 2x2 are uneven. Unrelated scenes share flat areas and edges."""
_WINDOW_STEPS_PX = (1, 2, 4)
"""Joining each hash with the one this far away doubles the window, up to 8 pixels."""
_KEPT_HASHES = 32
_HASH_TYPE = np.dtype(">u4")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio, the usual constant of multiplicative hashing."""
_MIN_SHARE = 0.9
"""Two sketches match if they share this much of the smaller. Not 1, since a float luma can round the other way."""
_MIN_SHARED = 4


def scene_fingerprints(scene: LightFieldScene) -> frozenset[str]:
    """Return strings that identify a scene's content, to store as JSON and to compare with ``FingerprintIndex``.

    This reads the scene's central views, unless its benchmark lists its fingerprints.
    """
    return content_fingerprints(scene) | {scene.reader.sha256()}


def content_fingerprints(scene: LightFieldScene) -> frozenset[str]:
    """Like ``scene_fingerprints``, but without the checksum of the scene's own files."""
    return _with_source(scene, scene.fingerprints or _fingerprints_of(scene, _read_widely(scene)))


def load_with_fingerprints(scene: LightFieldScene, views: int) -> tuple[LightField, frozenset[str]]:
    """Return ``scene.load(views)`` and ``content_fingerprints(scene)``, from one reading of the files if possible."""
    if scene.fingerprints:
        return scene.load(views), content_fingerprints(scene)
    wide = _read_widely(scene)
    found = _with_source(scene, _fingerprints_of(scene, wide))
    # A key frame's valid area and disparity depend on which views are read.
    if wide.grid == (views, views) or (views <= min(wide.grid) and not isinstance(scene.reader, KeyFrameReader)):
        central = wide.central(views)
        return scene.prepared(replace(central, views=np.ascontiguousarray(central.views))), found
    del wide
    return scene.load(views), found


def _with_source(scene: LightFieldScene, found: frozenset[str]) -> frozenset[str]:
    return found | ({scene.source_sha256} - {""})


def _read_widely(scene: LightFieldScene) -> LightField:
    return scene.reader.read(*_symmetric_ranges(scene.grid, _views_to_read(scene.reader)))


def _fingerprints_of(scene: LightFieldScene, wide: LightField) -> frozenset[str]:
    found = view_fingerprints(wide.views)
    if isinstance(scene.reader, KeyFrameReader):
        shard = Shard(scene.path)
        unwarped = frame_fingerprints(shard, scene.reader.frame) if shard.is_warped else ()
        return found.union(lineage_of(shard).sha256s, unwarped)
    return found.union(export.sha256s if (export := export_above(scene.path)) else ())


def view_fingerprints(views: np.ndarray) -> frozenset[str]:
    """Return the sketches and the exact hashes of views (U, V, H, W, 3) of any depth."""
    return sketches_of([views]) | picture_fingerprints(to_uint8(view) for row in views for view in row)


def sketches_of(patches: Iterable[np.ndarray]) -> frozenset[str]:
    """Return the sketches of a scene that is given whole or in overlapping patches, each (U, V, H, W, 3)."""
    sketches: dict[tuple[int, ...], np.ndarray] = defaultdict(lambda: np.empty(0, np.uint32))
    for views in patches:
        # Along an even side, either of the middle two views becomes central once the grid is cut or reversed.
        for copy, images in enumerate(_bit_depth_variants(views[np.ix_(*_symmetric_ranges(views.shape[:2], 1))])):
            for view in np.ndindex(images.shape[:2]):
                hashes = np.sort(np.append(sketches[copy, *view], _window_hashes(to_uint8(rgb_to_y(images[view])))))
                sketches[copy, *view] = hashes[np.diff(hashes, prepend=-1) > 0][:_KEPT_HASHES]  # np.unique is slower.
    usable = (sketch for sketch in sketches.values() if len(sketch) >= _MIN_SHARED)
    return frozenset(_SKETCH_PREFIX + sketch.astype(_HASH_TYPE).tobytes().hex() for sketch in usable)


class FingerprintIndex(Generic[Label]):
    """Labelled sets of fingerprints, in which a scene is looked up without comparing it with each of them."""

    def __init__(self, labelled: Iterable[tuple[Iterable[str], Label]] = ()) -> None:
        self._labels: list[Label] = []
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._sketches: dict[int, list[tuple[int, _Sketch]]] = defaultdict(list)
        """An inverted index: for each hash, the sketches that hold it, each with the number of its label."""
        for fingerprints, label in labelled:
            self.add(fingerprints, label)

    def add(self, fingerprints: Iterable[str], label: Label) -> None:
        for fingerprint in fingerprints:
            self._exact[fingerprint].append(len(self._labels))
            for value in (sketch := _sketch(fingerprint)):
                self._sketches[value].append((len(self._labels), sketch))
        self._labels.append(label)

    def find(self, fingerprints: Iterable[str]) -> list[Label]:
        """Return the labels of the sets that show the same material, in the order in which they were added."""
        numbers: set[int] = set()
        for fingerprint in fingerprints:
            sketch = _sketch(fingerprint)
            candidates = {candidate for value in sketch for candidate in self._sketches.get(value, ())}
            numbers.update(number for number, other in candidates if _is_same_view(sketch, other))
            numbers.update(self._exact.get(fingerprint, ()))
        return [self._labels[number] for number in sorted(numbers)]


def _views_to_read(reader: Reader) -> int:
    if not isinstance(reader, ViewFolderReader):
        return _MAX_VIEWS
    width, height = image_size(reader.path / reader.names[reader.grid[0] // 2][reader.grid[1] // 2])
    return next((views for views in range(_MAX_VIEWS, 1, -2) if views**2 * width * height <= _MAX_PIXELS), 1)


def _symmetric_ranges(grid: Grid, views: int) -> tuple[range, range]:
    """Return the central rows and columns: an odd number ``views`` of each, or one more along an even side."""
    top, left = (max(side - views, 0) // 2 for side in grid)
    return range(top, grid[0] - top), range(left, grid[1] - left)


def _bit_depth_variants(views: np.ndarray) -> list[np.ndarray]:
    """Return the forms that a copy may have: full depth, as in BasicLFSR's files, or rounded or cut to 8 bits."""
    if views.dtype == np.uint8:
        return [views]
    truncated = views >> 8 if views.dtype == np.uint16 else np.clip(views, 0, 1) * 255
    return [views, to_uint8(views), truncated.astype(np.uint8)]


def _window_hashes(luma: np.ndarray) -> np.ndarray:
    """Return a uint32 for each textured window of uint8 (H, W). Checkpoints store these, so they never change."""
    if min(luma.shape) < _WINDOW_PX:
        return np.empty(0, np.uint32)
    hashes = _mixed(luma.astype(np.uint64) + np.uint64(1))
    for _ in range(2):  # Down the columns, and then along the rows.
        for step in _WINDOW_STEPS_PX:
            hashes = _mixed(hashes[:-step] * _MULTIPLIER + hashes[step:])
        hashes = hashes.T
    # A block is uneven if the step across its upper row differs from that across its lower one.
    is_uneven = np.diff(np.diff(luma, axis=0), axis=1) != 0
    counts = cv2.boxFilter(is_uneven.astype(np.uint8), -1, (_WINDOW_PX - 1,) * 2, anchor=(0, 0), normalize=False)
    is_textured = counts[: hashes.shape[0], : hashes.shape[1]] >= _MIN_UNEVEN_BLOCKS
    return (hashes[is_textured] >> np.uint64(32)).astype(np.uint32)


def _mixed(values: np.ndarray) -> np.ndarray:
    return (values ^ (values >> np.uint64(29))) * _MULTIPLIER


def _sketch(fingerprint: str) -> _Sketch:
    """Return a sketch's hashes, or none for an exact fingerprint."""
    return frozenset(np.frombuffer(bytes.fromhex(fingerprint.partition(_SKETCH_PREFIX)[2]), _HASH_TYPE).tolist())


def _is_same_view(one: _Sketch, other: _Sketch) -> bool:
    """Compare two sketches up to the lower of their largest hashes, since both are complete only that far."""
    limit, shared = min(max(one), max(other)), len(one & other)
    fewer = min(sum(value <= limit for value in sketch) for sketch in (one, other))
    return shared >= max(_MIN_SHARED, _MIN_SHARE * fewer)
