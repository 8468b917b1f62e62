"""Turn generated count maps into events: round them without losing any, and take their times from the corner views."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from simgen.evaluation import plane_sweep
from simgen.evaluation.count_maps import Window
from simgen.evaluation.grids import grid_coordinates
from simgen.events import Events

_CORNERS = grid_coordinates(2, 2)
_TIME_BINS = 16
_SPREAD_PX = 0.6
"""The blur of the corners' histograms, so that a pixel beside an edge still finds the edge's times."""
_WHOLE_VIEW_EVENTS = 0.003
"""The weight, in events, of the corners' overall histogram. It decides only where they saw nothing nearby."""
_MATCH_SIDE_PX = 176
"""Larger views are reduced to at most this for matching."""
_MATCH_BLUR_PX = 0.8
_MATCH_WINDOW_PX = 9
_SEARCHED_SHARES = (-0.05, 0.35)
"""The disparities that are tried from corner to corner, beyond that of infinity, as shares of the longer side."""


class Rounding:
    """Rounds one view's count maps, window after window, and passes each pixel's remainder on to the next in its row.

    Every count goes to one of the two nearest whole numbers, and the running total of each polarity stays within half
    an event of the fractions'. Rounding each pixel alone would drop all faint edges.
    """

    def __init__(self) -> None:
        self._remainders = np.full((2, 1), 0.5)

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Round counts (2, H, W) to int64."""
        fractions, whole = np.modf(counts.reshape(2, -1).astype(np.float64))
        running = self._remainders + fractions.cumsum(axis=1)
        self._remainders = running[:, -1:] % 1
        return (whole + np.diff(np.floor(running), axis=1, prepend=0)).astype(np.int64).reshape(counts.shape)


class CornerTimes:
    """When each pixel of the four corner views fired within one window.

    ``corners`` are their events, row by row, in views of ``size`` (H, W). ``infinity_px`` is the disparity of a point
    at infinity, from corner to corner.
    """

    def __init__(self, corners: Sequence[Events], window: Window, size: tuple[int, int], infinity_px: float) -> None:
        self._window, self._size = window, size
        histograms = np.stack([self._histogram(events) for events in corners])
        self.counts = histograms.sum(axis=-1).reshape(2, 2, 2, *size)
        """The corners' count maps, float32 (2, 2, 2, H, W)."""
        overall = histograms.sum(axis=(0, 2, 3), dtype=np.float64) + 1 / _TIME_BINS
        self._overall = _WHOLE_VIEW_EVENTS * overall / overall.sum(axis=1, keepdims=True)
        self._histograms = np.array([[plane_sweep.blur(one, _SPREAD_PX) for one in both] for both in histograms])
        self._factor = math.ceil(max(size) / _MATCH_SIDE_PX)
        self._pictures = [self._picture(counts) for counts in self.counts.reshape(4, 2, *size)]
        first, last = (infinity_px + share * max(size) for share in _SEARCHED_SHARES)
        self._planes = np.arange(math.floor(first / self._factor), math.ceil(last / self._factor) + 2.0)

    def events(self, counts: np.ndarray, whole: np.ndarray, place: np.ndarray, rng: np.random.Generator) -> Events:
        """Return the events of the view at ``place`` (row, column), from its ``counts`` (2, H, W) and their rounding.

        A pixel's n events lie at evenly spaced quantiles, with a random phase, of the times at which the corners saw
        the same point with the same polarity.
        """
        p, y, x = np.nonzero(whole)
        if not len(p):
            return Events.empty()
        offsets = _CORNERS - place
        weights = np.prod(1 - np.abs(offsets), axis=1)
        disparity = self._disparity(counts, offsets, weights)[y // self._factor, x // self._factor]
        density = self._overall[p]
        for histogram, offset, weight in zip(self._histograms, offsets, weights, strict=True):
            row, column = np.rint(np.stack([y, x]) - offset[:, None] * disparity).astype(np.intp)
            seen = (row >= 0) & (row < self._size[0]) & (column >= 0) & (column < self._size[1])
            density[seen] += weight * histogram[p[seen], row[seen], column[seen]]
        pixels, shares = _quantiles(density, whole[p, y, x], rng)
        start_us, end_us = self._window
        t_us = np.minimum(start_us + (shares * (end_us - start_us)).astype(np.int64), end_us - 1)
        pixels, t_us = pixels[order := t_us.argsort(kind="stable")], t_us[order]
        return Events(x[pixels].astype(np.uint16), y[pixels].astype(np.uint16), t_us, p[pixels].astype(np.uint8))

    def _histogram(self, events: Events) -> np.ndarray:
        """Count a view's events as float32 (2, H, W, bins)."""
        (start_us, end_us), shape = self._window, (2, *self._size, _TIME_BINS)
        bins = (events.t - start_us) * _TIME_BINS // (end_us - start_us)
        cells = np.ravel_multi_index((events.p, events.y, events.x, bins), shape)
        return np.bincount(cells, minlength=math.prod(shape)).astype(np.float32).reshape(shape)

    def _picture(self, counts: np.ndarray) -> np.ndarray:
        """Return what is matched of counts (2, H, W): ON less OFF, reduced and blurred."""
        signed = np.pad(counts[1] - counts[0], [(0, -side % self._factor) for side in self._size]).astype(np.float32)
        reduced = cv2.resize(signed, None, fx=1 / self._factor, fy=1 / self._factor, interpolation=cv2.INTER_AREA)
        return plane_sweep.blur(reduced, _MATCH_BLUR_PX)

    def _disparity(self, counts: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Find the disparity at which the corners' blend is most like the new view, so that any method's view will do.

        It is in whole-size pixels from corner to corner, for each pixel of the reduced view.
        """
        picture, costs = self._picture(counts), []
        used = [corner for corner in zip(self._pictures, offsets, weights, strict=True) if corner[2] > 0]
        for plane in self._planes:
            blend = sum(weight * plane_sweep.aligned(corner, offset, plane) for corner, offset, weight in used)
            costs.append(cv2.blur(np.square(picture - blend), (_MATCH_WINDOW_PX, _MATCH_WINDOW_PX)))
        return self._factor * plane_sweep.best_disparity(np.stack(costs), self._planes)


def _quantiles(density: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw ``counts`` (K) stratified samples from each histogram (K, bins). Returns their rows, and values in 0..1."""
    rows = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    levels = (ranks + rng.random(len(counts))[rows]) / counts[rows]
    # Row k's cumulative distribution runs from k to k + 1, so one interpolation inverts them all.
    cumulative = np.append(0, (density / density.sum(axis=1, keepdims=True)).cumsum())
    values = np.interp(rows + levels, cumulative, np.arange(len(cumulative)) / density.shape[1]) - rows
    return rows, values.clip(0, 1)
