"""One clip as a single GIF: the central view in colour, its events, and the whole array."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from simgen.dataset.format.layout import View
from simgen.errors import InputError
from simgen.view.drawing import GAP_PX, mosaic, shrink
from simgen.view.excerpt import Excerpt
from simgen.view.figures.events import FRAME_MS, PALETTE, plan_film
from simgen.view.folder import write_gif

_PANEL_PX = 480
_FEWEST_FRAMES, _MOST_FRAMES = 24, 100
_COLOURS = 88
"""For the key frames. More make a larger file, and look no better."""
_INKS = np.linspace((24, 28, 36), (240, 242, 246), 6).round().astype(np.uint8)
"""From the border's colour to that of its titles."""
_FIXED_COLOURS, _BORDER = np.vstack([PALETTE, _INKS]), len(PALETTE)
_TEXT_PX, _MARGIN_PX = 13, 4

Panel = np.ndarray
"""Indexes into the palette, uint8 (H, W, frames)."""


def write_animation(excerpt: Excerpt, path: Path) -> None:
    """Whatever the clip lacks is left out. An existing file is never replaced."""
    write_gif(path, lambda: _gif(*_panels(excerpt)))


def _panels(excerpt: Excerpt) -> tuple[dict[str, Panel], np.ndarray]:
    """The panels by their titles, and their palette. In the array, a view with no events is in colour."""
    shard, header, times_us = excerpt.shard, excerpt.shard.header, _times_us(excerpt)
    panels, palette, tiles = {}, _FIXED_COLOURS, {}
    side_px = min(_PANEL_PX, max(header.width, header.height))
    tile_px = max((side_px + GAP_PX) // max(header.rows, header.cols) - GAP_PX, 1)
    if shard.frame_views:
        centre = _key_frames(excerpt, excerpt.central(shard.frame_views), times_us, side_px)
        colours = Image.fromarray(np.vstack(centre)).quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
        palette = np.vstack([palette, np.array(colours.getpalette(), np.uint8).reshape(-1, 3)])
        panels["Colour"] = _indexed(centre, colours)
        in_colour = [view for view in shard.frame_views if view not in shard.event_views]
        tiles = {view: _indexed(_key_frames(excerpt, view, times_us, tile_px), colours) for view in in_colour}
    if shard.event_views and header.duration_us:
        film = plan_film(excerpt)
        starts_us = np.clip(times_us - film.exposure_us // 2, 0, header.duration_us - film.exposure_us)
        film = replace(film, starts_us=starts_us.tolist())
        panels["Events"] = film.shades(excerpt.central(shard.event_views), side_px)
        tiles |= {view: film.shades(view, tile_px) for view in shard.event_views}
    if len(tiles) > 1:
        panels[f"All {len(tiles)} views"] = mosaic(header, tiles, _BORDER)
    if not panels:
        raise InputError(f"{header.clip} has neither events nor frames to animate")
    return panels, palette


def _times_us(excerpt: Excerpt) -> np.ndarray:
    """The window's key frames, if they are enough for a film; otherwise even steps."""
    keys_us = excerpt.frame_times_us if excerpt.shard.frame_views else np.empty(0, np.int64)
    keys_us = keys_us[(keys_us >= excerpt.start_us) & (keys_us < excerpt.end_us)]
    if len(keys_us) < _FEWEST_FRAMES:
        return np.linspace(excerpt.start_us, excerpt.end_us, _FEWEST_FRAMES, endpoint=False).astype(np.int64)
    return keys_us[:: -(-len(keys_us) // _MOST_FRAMES)]


def _key_frames(excerpt: Excerpt, view: View, times_us: np.ndarray, longest_px: int) -> list[np.ndarray]:
    return [shrink(excerpt.shard.nearest_rgb(t_us, [view])[0], longest_px) for t_us in times_us]


def _indexed(frames: list[np.ndarray], colours: Image.Image) -> Panel:
    indexed = [Image.fromarray(frame).quantize(palette=colours, dither=Image.Dither.NONE) for frame in frames]
    return np.dstack([np.asarray(image) for image in indexed]) + len(_FIXED_COLOURS)


def _gif(panels: dict[str, Panel], palette: np.ndarray) -> bytes:
    height = max(len(panel) for panel in panels.values())
    strip = np.hstack([_titled(panel, title, height) for title, panel in panels.items()])
    first, *others = (Image.fromarray(frame) for frame in np.moveaxis(strip, -1, 0))
    for image in (first, *others):
        image.putpalette(palette.tobytes())
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=others, duration=FRAME_MS, loop=0, optimize=False)
    return file.getvalue()


def _titled(panel: Panel, title: str, height: int) -> Panel:
    """The panel in a border, under its title."""
    font = ImageFont.load_default(_TEXT_PX)
    width, top = max(panel.shape[1], round(font.getlength(title))) + 2 * GAP_PX, _TEXT_PX + 2 * _MARGIN_PX
    ink = Image.new("L", (width, top + height + GAP_PX))
    ImageDraw.Draw(ink).text((width / 2, top / 2), title, len(_INKS) - 1, font, "mm")
    framed = np.repeat(_BORDER + np.asarray(ink)[..., None], panel.shape[2], axis=2)
    framed[top:, GAP_PX:][: len(panel), : panel.shape[1]] = panel
    return framed
