"""Animations of events."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import US_PER_MS, View
from simgen.formatting import clip_time_text
from simgen.view.drawing import SINGLE_PX, ColourBar, Figure, mosaic, shrink, tile_px
from simgen.view.excerpt import Excerpt

_FULL_COLOUR_EVENTS = 3
_LEVELS = 6
"""Shades of each polarity."""
_OFF, _QUIET, _ON, _GAP = (20, 80, 215), (255, 255, 255), (220, 35, 35), (120, 126, 138)
PALETTE = np.vstack([np.linspace(_OFF, _QUIET, _LEVELS, endpoint=False), np.linspace(_QUIET, _ON, _LEVELS + 1), _GAP])
PALETTE = PALETTE.round().astype(np.uint8)
EVENT_BAR = ColourBar(PALETTE[:-1], [f"-{_FULL_COLOUR_EVENTS} (OFF)", "0", f"+{_FULL_COLOUR_EVENTS} (ON)"])

_EVENTS_PER_PIXEL = 0.8
"""What an exposure aims to collect. It keeps edges sharp, and bounds the work whatever the window's length."""
_LONGEST_EXPOSURE_US = 50_000
FRAME_MS = 60
_FRAMES = 24


@dataclass(frozen=True)
class Film:
    """Short exposures spread over an excerpt's window."""

    excerpt: Excerpt
    starts_us: list[int]
    exposure_us: int

    def shades(self, view: View, longest_px: int) -> np.ndarray:
        """One view's exposures as indexes into the palette, uint8 (H, W, exposures)."""
        return np.dstack([_shades(shrink(net, longest_px)) for net in self._net_events(view, self.starts_us)])

    def first_picture(self, view: View) -> np.ndarray:
        """The first exposure at full size, uint8 (H, W, 3)."""
        (net,) = self._net_events(view, self.starts_us[:1])
        return PALETTE[_shades(net)]

    def _net_events(self, view: View, starts_us: list[int]) -> Iterator[np.ndarray]:
        windows_us = [(start_us, start_us + self.exposure_us) for start_us in starts_us]
        return ((on - off).astype(np.float32) for off, on in self.excerpt.shard.count_map_series(view, windows_us))


def plan_film(excerpt: Excerpt) -> Film:
    shard, window_us = excerpt.shard, excerpt.end_us - excerpt.start_us
    busiest = shard.raw().event_counts(excerpt.start_us, excerpt.end_us).max()
    wanted_us = window_us * _EVENTS_PER_PIXEL * shard.header.width * shard.header.height / max(busiest, 1)
    exposure_us = min(max(round(wanted_us / US_PER_MS), 1) * US_PER_MS, _LONGEST_EXPOSURE_US, -(-window_us // 2))
    starts_us = np.linspace(excerpt.start_us, excerpt.end_us - exposure_us, _FRAMES).astype(np.int64)
    return Film(excerpt, starts_us.tolist(), exposure_us)


def central_events(film: Film) -> Figure:
    excerpt = film.excerpt
    view = excerpt.central(excerpt.shard.event_views)
    (count,) = excerpt.shard.raw().event_counts(excerpt.start_us, excerpt.end_us, [view])
    caption = (
        f"View {view} from {clip_time_text(excerpt.start_us)} to {clip_time_text(excerpt.end_us)}: {count:,} events. "
        f"Each picture is ON minus OFF events per pixel in {film.exposure_us / US_PER_MS:g} ms."
    )
    return Figure("events.gif", _gif(film.shades(view, SINGLE_PX)), "Events", caption, EVENT_BAR)


def event_array(film: Film) -> Figure:
    shard = film.excerpt.shard
    tiles = {view: film.shades(view, tile_px(shard.header)) for view in shard.event_views}
    frames = mosaic(shard.header, tiles, len(PALETTE) - 1)
    speed = (film.starts_us[1] - film.starts_us[0]) / (FRAME_MS * US_PER_MS)
    caption = f"All {len(shard.event_views)} views, with (0, 0) at the top left, at {speed:.2g} times real speed."
    return Figure("event-array.gif", _gif(frames), "Event array", caption, EVENT_BAR)


def count_map_gif(counts: Iterable[np.ndarray], frame_ms: int = FRAME_MS) -> bytes:
    """An animation of an array, as in the preview, from one or more count maps (rows, cols, 2, H, W)."""
    frames = []
    for array in counts:
        rows, cols, _, height, width = array.shape
        header = Header(clip="", split="", rows=rows, cols=cols, width=width, height=height, duration_us=0)
        net = array[:, :, 1].astype(np.float32) - array[:, :, 0].astype(np.float32)
        tiles = {view: _shades(shrink(net[view], tile_px(header)))[..., None] for view in header.views}
        frames.append(mosaic(header, tiles, len(PALETTE) - 1))
    return _gif(np.dstack(frames), frame_ms)


def count_map_picture(counts: np.ndarray) -> np.ndarray:
    """A count map (2, H, W) in the preview's colours, uint8 (H, W, 3)."""
    return PALETTE[_shades(counts[1].astype(np.float32) - counts[0])]


def _shades(net: np.ndarray) -> np.ndarray:
    return (np.rint(np.clip(net / _FULL_COLOUR_EVENTS, -1, 1) * _LEVELS) + _LEVELS).astype(np.uint8)


def _gif(frames: np.ndarray, frame_ms: int = FRAME_MS) -> bytes:
    images = [Image.fromarray(frame) for frame in np.moveaxis(frames, -1, 0)]
    for image in images:
        image.putpalette(PALETTE.tobytes())
    file = io.BytesIO()
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=frame_ms, loop=0, optimize=False)
    return file.getvalue()
