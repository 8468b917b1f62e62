"""Animations of events."""

import io
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from simgen.dataset.layout import US_PER_MS, View
from simgen.view.excerpt import Excerpt
from simgen.view.figure import ColourBar, Figure, mosaic, seconds, shrink

_FULL_COLOUR_EVENTS = 3
_LEVELS = 6
"""Shades of each polarity."""
_OFF, _QUIET, _ON, _GAP = (20, 80, 215), (255, 255, 255), (220, 35, 35), (120, 126, 138)
_PALETTE = np.vstack([np.linspace(_OFF, _QUIET, _LEVELS, endpoint=False), np.linspace(_QUIET, _ON, _LEVELS + 1), _GAP])
_PALETTE = _PALETTE.round().astype(np.uint8)
_BAR = ColourBar(_PALETTE[:-1], [f"-{_FULL_COLOUR_EVENTS} (OFF)", "0", f"+{_FULL_COLOUR_EVENTS} (ON)"])

_EVENTS_PER_PIXEL = 0.8
"""What an exposure aims to collect. It keeps edges sharp, and bounds the work whatever the window's length."""
_LONGEST_EXPOSURE_US = 50_000
_FRAME_MS = 60
_MOST_FRAMES, _FEWEST_FRAMES, _MOST_TILES = 24, 6, 1200


@dataclass(frozen=True)
class Film:
    """Short exposures spread over an excerpt's window."""

    excerpt: Excerpt
    starts_us: list[int]
    exposure_us: int

    def net_events(self, start_us: int, view: View) -> np.ndarray:
        """ON minus OFF events in one exposure, float32 (H, W)."""
        off, on = self.excerpt.shard.count_maps(start_us, start_us + self.exposure_us, [view])[0]
        return (on - off).astype(np.float32)


def plan_film(excerpt: Excerpt) -> Film:
    shard, window_us = excerpt.shard, excerpt.end_us - excerpt.start_us
    busiest = shard.event_counts(excerpt.start_us, excerpt.end_us).max()
    wanted_us = window_us * _EVENTS_PER_PIXEL * shard.header.width * shard.header.height / max(busiest, 1)
    exposure_us = min(max(round(wanted_us / US_PER_MS), 1) * US_PER_MS, _LONGEST_EXPOSURE_US, -(-window_us // 2))
    frames = int(np.clip(_MOST_TILES // len(shard.event_views), _FEWEST_FRAMES, _MOST_FRAMES))
    starts_us = np.linspace(excerpt.start_us, excerpt.end_us - exposure_us, frames).astype(np.int64)
    return Film(excerpt, starts_us.tolist(), exposure_us)


def colour_events(net: np.ndarray) -> np.ndarray:
    """uint8 (H, W, 3) of ON minus OFF counts."""
    return _PALETTE[_shades(net)]


def central_events(film: Film) -> Figure:
    excerpt = film.excerpt
    view = excerpt.central(excerpt.shard.event_views)
    frames = [_shades(shrink(film.net_events(start_us, view))) for start_us in film.starts_us]
    (count,) = excerpt.shard.event_counts(excerpt.start_us, excerpt.end_us, [view])
    caption = (
        f"View {view} from {seconds(excerpt.start_us)} to {seconds(excerpt.end_us)}: {count:,} events. "
        f"Each picture is ON minus OFF events per pixel in {film.exposure_us / US_PER_MS:g} ms."
    )
    return Figure("events.gif", _gif(frames), "Events", caption, _BAR)


def event_array(film: Film) -> Figure:
    shard = film.excerpt.shard
    frames = [
        _shades(mosaic(shard.header, shard.event_views, partial(film.net_events, start_us), np.nan))
        for start_us in film.starts_us
    ]
    speed = (film.starts_us[1] - film.starts_us[0]) / (_FRAME_MS * US_PER_MS)
    caption = f"All {len(shard.event_views)} views, with (0, 0) at the top left, at {speed:.3g} times real speed."
    return Figure("event-array.gif", _gif(frames), "Event array", caption, _BAR)


def _shades(net: np.ndarray) -> np.ndarray:
    """Indexes into the palette; NaN is the gap between views."""
    shades = np.rint(np.clip(net / _FULL_COLOUR_EVENTS, -1, 1) * _LEVELS) + _LEVELS
    return np.nan_to_num(shades, nan=len(_PALETTE) - 1).astype(np.uint8)


def _gif(frames: list[np.ndarray]) -> bytes:
    images = [Image.fromarray(frame) for frame in frames]
    for image in images:
        image.putpalette(_PALETTE.tobytes())
    file = io.BytesIO()
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=_FRAME_MS, loop=0, optimize=False)
    return file.getvalue()
