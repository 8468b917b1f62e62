"""Draw what a clip's page plays: its colour frames, its events and its labels, each as a layer of pictures in time."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from simgen.dataset.format.layout import US_PER_MS, View
from simgen.dataset.read.label_series import LabelSeries
from simgen.formatting import clip_time_text
from simgen.view.drawing import ColourBar, Legend, shrink, webp
from simgen.view.excerpt import Excerpt
from simgen.view.figures.events import EVENT_BAR, EventWindows, count_map_picture
from simgen.view.figures.labels import COLOURINGS, LabelPicture, label_pictures
from simgen.view.gallery.moments import nearest

_PIXELS_AT_ONCE = 4_000_000
"""Views are read in batches of this size, so that a large array needs no more memory than a small one."""
_QUALITY = 82
_THUMBNAIL_SIZES_PX = (224, 176, 136)
_THUMBNAIL_QUALITY = 40
_THUMBNAIL_BYTES = 5000
"""All thumbnails are inside the page, so their size decides how soon it opens. A busy picture gets fewer pixels."""


class Layer(ABC):
    """Pictures of one kind. A *shot* holds those of one time, by view, and each moment shows its nearest shot."""

    is_exact = False
    """Whether the colours are few and stand for values, so that they are stored without loss."""

    def __init__(
        self, excerpt: Excerpt, name: str, title: str, views: list[View], times_us: np.ndarray, longest_px: int
    ) -> None:
        self.shard, self.name, self.title, self.views, self.times_us = excerpt.shard, name, title, views, times_us
        self.central, self.longest_px = excerpt.central(views), longest_px
        self.shots: dict[int, dict[str, Any]] = {}
        self.pixels = self.size_bytes = 0

    def add(self, t_us: int, views: Sequence[View]) -> None:
        """Draw those of the views that the shot nearest to a time still lacks."""
        index, cols = self._index(t_us), self.shard.header.cols
        shot = self.shots.setdefault(index, {"pictures": {}})
        missing = [(u, v) for u, v in views if u * cols + v not in shot["pictures"]]
        batch = max(_PIXELS_AT_ONCE // (self.shard.header.width * self.shard.header.height), 1)
        for start in range(0, len(missing), batch):
            chosen = missing[start : start + batch]
            for (u, v), (image, caption, legend) in zip(chosen, self._draw(index, chosen, shot), strict=True):
                address = _address(webp(self._masked(image, (u, v)), _QUALITY, is_exact=self.is_exact))
                shot["pictures"][u * cols + v] = {"address": address, "caption": caption, "legend": _legend(legend)}
                self.pixels += image.shape[0] * image.shape[1]
                self.size_bytes += len(address)

    def thumbnail(self, t_us: int) -> str:
        (picture,) = self._draw(self._index(t_us), [self.central], {})
        for size_px in _THUMBNAIL_SIZES_PX:
            if len(file := webp(shrink(picture.image, size_px), _THUMBNAIL_QUALITY, effort=4)) <= _THUMBNAIL_BYTES:
                break
        return _address(file)

    def described(self, moments_us: np.ndarray) -> dict[str, Any]:
        """Return the layer as the page takes it. Views are numbered row by row, and ``at`` has each moment's shot."""
        drawn = sorted(self.shots)
        shots, at = [self.shots[index] for index in drawn], nearest(self.times_us[drawn], moments_us).tolist()
        central = self.central[0] * self.shard.header.cols + self.central[1]
        return {"name": self.name, "title": self.title, "central": central, "shots": shots, "at": at}

    @abstractmethod
    def _draw(self, index: int, views: list[View], shot: dict[str, Any]) -> Iterator[LabelPicture]:
        """Yield each view at ``times_us[index]``, and put what they share, such as their time, in ``shot``."""

    def _index(self, t_us: int) -> int:
        return int(nearest(self.times_us, [t_us])[0])

    def _masked(self, image: np.ndarray, view: View) -> np.ndarray:
        """Make a warped view transparent where it has no data, so that refocusing leaves those pixels out."""
        if not self.shard.is_warped:
            return image
        is_valid = shrink(self.shard.valid([view])[0].astype(np.float32), self.longest_px) > 0.99
        return np.dstack([image, is_valid * np.uint8(255)])


class ColourLayer(Layer):
    def __init__(self, excerpt: Excerpt, longest_px: int) -> None:
        super().__init__(excerpt, "colour", "Colour", excerpt.shard.frame_views, excerpt.frame_times_us, longest_px)

    def _draw(self, index: int, views: list[View], shot: dict[str, Any]) -> Iterator[LabelPicture]:
        shot["time"] = f"frame at {clip_time_text(self.times_us[index])}"
        images = self.shard.nearest_rgb(self.times_us[index], views)
        return (LabelPicture(shrink(image, self.longest_px), "", None) for image in images)


class EventLayer(Layer):
    is_exact = True

    def __init__(self, exposures: EventWindows, moments_us: np.ndarray, longest_px: int) -> None:
        views = exposures.excerpt.shard.event_views
        super().__init__(exposures.excerpt, "events", "Events", views, moments_us, longest_px)
        self.length_us = exposures.length_us

    def _draw(self, index: int, views: list[View], shot: dict[str, Any]) -> Iterator[LabelPicture]:
        latest_us = self.shard.header.duration_us - self.length_us
        start_us = int(np.clip(self.times_us[index] - self.length_us // 2, 0, latest_us))
        counts = self.shard.count_maps(start_us, start_us + self.length_us, views)
        shot["time"] = f"{self.length_us / US_PER_MS:g} ms from {clip_time_text(start_us)}"
        if self.central in views:
            shot["events"] = int(counts[views.index(self.central)].sum())
        caption = "ON minus OFF events in each pixel."
        return (LabelPicture(count_map_picture(each, self.longest_px), caption, EVENT_BAR) for each in counts)


class LabelLayer(Layer):
    def __init__(self, excerpt: Excerpt, series: LabelSeries, longest_px: int) -> None:
        colouring = COLOURINGS[series.name]
        super().__init__(excerpt, series.name, colouring.title, series.views, series.t_us, longest_px)
        self.series, self.is_exact = series, colouring.is_exact

    def _draw(self, index: int, views: list[View], shot: dict[str, Any]) -> Iterator[LabelPicture]:
        shot["time"] = f"at {clip_time_text(self.times_us[index])}"
        pictures = label_pictures(self.series, index, views)
        return (picture._replace(image=shrink(picture.image, self.longest_px)) for picture in pictures)


def _legend(legend: Legend) -> dict[str, Any] | None:
    if isinstance(legend, ColourBar):
        return {"colours": legend.colours.tolist(), "ticks": legend.ticks}
    return {"keys": list(legend.items())} if legend else None


def _address(picture: bytes) -> str:
    """Embed a picture in a URL. A page that is opened from a file may not read the pixels of other files."""
    return f"data:image/webp;base64,{b64encode(picture).decode()}"
