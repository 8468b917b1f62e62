"""Animate one clip as a single GIF: the central view in colour, its events, and the whole array."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from simgen.dataset.format.layout import View
from simgen.errors import InputError
from simgen.files.atomic import write_bytes_atomically
from simgen.files.locks import claim_new_file
from simgen.view.drawing import GAP_PX, gif, palette_of, quantise, shrink
from simgen.view.excerpt import Excerpt
from simgen.view.figures.events import FRAME_MS, PALETTE, choose_exposures

_PANEL_PX = 480
_MIN_FRAMES, _MAX_FRAMES = 24, 100
_COLOURS = 88
"""The key frames' share of the palette. More colours make a larger file, and look no better."""
_TITLE_SHADES = np.linspace((24, 28, 36), (240, 242, 246), 6).round().astype(np.uint8)
"""From the border's colour to the titles', so that the letters' edges are smooth."""
_FIXED_COLOURS, _BORDER = np.vstack([PALETTE, _TITLE_SHADES]), len(PALETTE)
_TEXT_PX, _MARGIN_PX = 13, 4

Panel = np.ndarray
"""Indexes into the palette, uint8 (H, W, frames)."""


def write_gif(path: Path, draw: Callable[[], bytes]) -> None:
    """Write a new GIF file. ``draw`` is slow, so it is called only once the name is known to be free."""
    if path.suffix.lower() != ".gif":
        raise InputError(f"{path}: an animation's name must end in .gif")
    with claim_new_file(path):
        write_bytes_atomically(path, draw())


def clip_gif(excerpt: Excerpt) -> bytes:
    """Draw the animation, leaving out any panel that the clip has no data for."""
    shard, grid, times_us = excerpt.shard, excerpt.grid, _times_us(excerpt)
    panels: dict[str, Panel] = {}
    tiles: dict[View, Panel] = {}
    palette = _FIXED_COLOURS
    side_px = min(_PANEL_PX, max(grid.width, grid.height))
    tile_px = max((side_px + GAP_PX) // max(grid.rows, grid.cols) - GAP_PX, 1)
    if shard.frame_views:
        centre = _key_frames(excerpt, excerpt.central(shard.frame_views), times_us, side_px)
        colours = Image.fromarray(np.vstack(centre)).quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
        palette = np.vstack([palette, palette_of(colours)])
        panels["Colour"] = quantise(centre, colours) + len(_FIXED_COLOURS)
        for view in set(shard.frame_views) - set(shard.event_views):  # In the array, these stay in colour.
            tiles[view] = quantise(_key_frames(excerpt, view, times_us, tile_px), colours) + len(_FIXED_COLOURS)
    if exposures := choose_exposures(excerpt):
        # Each window of events is centred on its colour frame's time, so that both panels show the same moment.
        starts_us = np.clip(times_us - exposures.length_us // 2, 0, shard.header.duration_us - exposures.length_us)
        exposures = replace(exposures, starts_us=starts_us.tolist())
        panels["Events"] = exposures.frames(excerpt.central(shard.event_views), side_px)
        tiles |= {view: exposures.frames(view, tile_px) for view in shard.event_views}
    if len(tiles) > 1:
        panels[f"All {len(tiles)} views"] = grid.mosaic(tiles, _BORDER)
    if not panels:
        raise InputError(f"{shard.header.clip} has neither events nor frames to animate")
    height = max(len(panel) for panel in panels.values())
    return gif(np.hstack([_titled(panel, title, height) for title, panel in panels.items()]), palette, FRAME_MS)


def _times_us(excerpt: Excerpt) -> np.ndarray:
    """Return the times to show: the window's key frames if they are enough for an animation, or else even steps."""
    keys_us = excerpt.frame_times_us if excerpt.shard.frame_views else np.empty(0, np.int64)
    keys_us = keys_us[(keys_us >= excerpt.start_us) & (keys_us < excerpt.end_us)]
    if len(keys_us) < _MIN_FRAMES:
        return np.linspace(excerpt.start_us, excerpt.end_us, _MIN_FRAMES, endpoint=False).astype(np.int64)
    return keys_us[:: -(-len(keys_us) // _MAX_FRAMES)]


def _key_frames(excerpt: Excerpt, view: View, times_us: np.ndarray, longest_px: int) -> list[np.ndarray]:
    return [shrink(excerpt.rgb(view, t_us), longest_px) for t_us in times_us]


def _titled(panel: Panel, title: str, height: int) -> Panel:
    """Put the panel in a border, under its title."""
    font = ImageFont.load_default(_TEXT_PX)
    width, top = max(panel.shape[1], round(font.getlength(title))) + 2 * GAP_PX, _TEXT_PX + 2 * _MARGIN_PX
    ink = Image.new("L", (width, top + height + GAP_PX))
    ImageDraw.Draw(ink).text((width / 2, top / 2), title, len(_TITLE_SHADES) - 1, font, "mm")
    framed = np.repeat(_BORDER + np.asarray(ink)[..., None], panel.shape[2], axis=2)
    framed[top:, GAP_PX:][: len(panel), : panel.shape[1]] = panel
    return framed
