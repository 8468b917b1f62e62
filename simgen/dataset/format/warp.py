"""Resample what a sensor saw into a rectified, sheared or masked view, as a shard's calibration maps prescribe."""

from functools import cached_property

import numpy as np

from simgen.calibration.pixels import on_sensor
from simgen.events import Events

MAP_NAMES = ("rectify_map", "source_map")
WARP_NAMES = (*MAP_NAMES, "valid")


class Warp:
    """Backward warping: each valid pixel of a view takes the data of the sensor pixel that ``source_map`` names.

    Moving each event forward to its rectified place instead would leave some pixels with none and others with two
    pixels' worth, which shows as holes and moire. ``source_map`` is (H, W, 2) and ``valid`` is bool (H, W).
    """

    def __init__(self, source_map: np.ndarray, valid: np.ndarray) -> None:
        self.valid = valid & on_sensor(source_map)
        self._source_map = np.where(self.valid[..., None], source_map, 0).astype(np.float32)
        nearest = np.rint(self._source_map).astype(np.intp)
        self._sources = nearest[..., 1] * valid.shape[1] + nearest[..., 0]

    def planes(self, planes: np.ndarray) -> np.ndarray:
        """Warp count maps or voxel grids (C, H, W) by nearest neighbour, with zeros outside the valid area."""
        return planes.reshape(len(planes), -1).take(self._sources, axis=1) * self.valid

    def labels(self, labels: np.ndarray) -> np.ndarray:
        """Warp labels (H, W[, C]) by nearest neighbour. Outside the valid area, integers are 0 and floats are NaN."""
        moved = labels.reshape(-1, *labels.shape[2:])[self._sources]
        moved[~self.valid] = np.nan if labels.dtype.kind == "f" else 0
        return moved

    def image(self, image: np.ndarray) -> np.ndarray:
        """Warp a uint8 or float32 image (H, W[, C]) bilinearly, with black outside the valid area."""
        import cv2  # Loaders of events alone should not pay for OpenCV.

        x, y = self._source_map[..., 0], self._source_map[..., 1]
        moved = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        moved[~self.valid] = 0
        return moved

    def events(self, events: Events) -> Events:
        """Copy each event to every view pixel that samples its sensor pixel, to match the warped count map."""
        targets, firsts, counts = self._fan_out
        width = self.valid.shape[1]
        sources = events.y.astype(np.intp) * width + events.x
        copies = counts[sources]
        rows = np.repeat(np.arange(len(events)), copies)
        # The k-th copy of an event goes to the k-th target of its source.
        places = (firsts[sources] - (copies.cumsum() - copies))[rows] + np.arange(len(rows))
        y, x = np.divmod(targets[places], width)
        return Events(x.astype(np.uint16), y.astype(np.uint16), events.t[rows], events.p[rows])

    @cached_property
    def _fan_out(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inverse map in CSR form: the valid pixels sorted by source, and each source's first entry and count."""
        sources = self._sources[self.valid]
        counts = np.bincount(sources, minlength=self.valid.size)
        return np.flatnonzero(self.valid)[sources.argsort(kind="stable")], counts.cumsum() - counts, counts
