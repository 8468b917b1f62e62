"""Turning what a sensor saw into a rectified, sheared or masked view."""

from functools import cached_property

import numpy as np

from simgen.calibration.pixels import on_sensor
from simgen.events import Events

MAP_NAMES = ("rectify_map", "source_map")
WARP_NAMES = (*MAP_NAMES, "valid")


class Warp:
    """Gives each valid pixel of a view the data of the sensor's pixel that looks the same way.

    Moving each event to its rectified place instead would leave some pixels with none and others with two pixels'
    worth, which shows as holes and moire.
    """

    def __init__(self, source_map: np.ndarray, valid: np.ndarray) -> None:
        self.valid = valid & on_sensor(source_map)
        self._source_map = np.where(self.valid[..., None], source_map, 0).astype(np.float32)
        nearest = np.rint(self._source_map).astype(np.intp)
        self._sources = nearest[..., 1] * valid.shape[1] + nearest[..., 0]

    def planes(self, planes: np.ndarray) -> np.ndarray:
        """Count maps or voxel grids (C, H, W), with zeros outside the valid area."""
        return planes.reshape(len(planes), -1).take(self._sources, axis=1) * self.valid

    def labels(self, labels: np.ndarray) -> np.ndarray:
        """(H, W[, C]). Outside the valid area whole numbers are 0 and others NaN."""
        moved = labels.reshape(-1, *labels.shape[2:])[self._sources]
        moved[~self.valid] = np.nan if labels.dtype.kind == "f" else 0
        return moved

    def image(self, image: np.ndarray) -> np.ndarray:
        """uint8 or float32 (H, W[, C]), interpolated linearly, and black outside the valid area."""
        import cv2  # Loaders of events alone should not pay for OpenCV.

        x, y = self._source_map[..., 0], self._source_map[..., 1]
        moved = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        moved[~self.valid] = 0
        return moved

    def events(self, events: Events) -> Events:
        """Each event once for every pixel that takes its own, so that they add up to the warped count map."""
        targets, firsts, counts = self._fan_out
        width = self.valid.shape[1]
        sources = events.y.astype(np.intp) * width + events.x
        copies = counts[sources]
        rows = np.repeat(np.arange(len(events)), copies)
        places = (firsts[sources] - (copies.cumsum() - copies))[rows] + np.arange(len(rows))
        y, x = np.divmod(targets[places], width)
        return Events(x.astype(np.uint16), y.astype(np.uint16), events.t[rows], events.p[rows])

    @cached_property
    def _fan_out(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The valid pixels in the order of their sources, and where each source's run starts and how long it is."""
        sources = self._sources[self.valid]
        counts = np.bincount(sources, minlength=self.valid.size)
        return np.flatnonzero(self.valid)[sources.argsort(kind="stable")], counts.cumsum() - counts, counts
