"""Pictures of key frames: one view, the array, the drive, and epipolar planes."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import View
from simgen.formatting import clip_time_text
from simgen.view.drawing import Figure, mosaic, png, shrink, tile_px
from simgen.view.excerpt import Excerpt
from simgen.view.figures.events import Film

WHITE = 255
_STRIP_FRAMES, _STRIP_TILE_PX, _STRIP_GAP_PX = 6, 400, 3
_EPI_FIGURE_PX = 640
_EPI_SHARE = 0.16
"""The thickness of an epipolar-plane image, as a share of the picture beside it."""
_EPI_GAP_PX = 6
_LINE_COLOUR = (255, 200, 0)

Picture = Callable[[View], np.ndarray]


def central_rgb(excerpt: Excerpt) -> Figure:
    view = excerpt.central(excerpt.shard.frame_views)
    caption = f"View {view} at {clip_time_text(excerpt.frame_us)}."
    return Figure("rgb.png", png(shrink(_rgb(excerpt, view))), "Key frame", caption)


def rgb_array(excerpt: Excerpt) -> Figure:
    header, views = excerpt.shard.header, excerpt.shard.frame_views
    image = mosaic(header, {view: shrink(_rgb(excerpt, view), tile_px(header)) for view in views}, WHITE)
    when = "at" if excerpt.frame_us in excerpt.shard.frame_times_us else "in their frames nearest to"
    caption = f"All {len(views)} views {when} {clip_time_text(excerpt.frame_us)}."
    return Figure("rgb-array.png", png(image), "RGB array", caption)


def drive_strip(excerpt: Excerpt) -> Figure:
    view, count = excerpt.central(excerpt.shard.frame_views), len(excerpt.frame_times_us)
    times_us = excerpt.frame_times_us[np.linspace(0, count - 1, min(count, _STRIP_FRAMES)).round().astype(int)]
    tiles = [shrink(excerpt.shard.nearest_rgb(t_us, [view])[0], _STRIP_TILE_PX) for t_us in times_us]
    image = np.hstack([np.pad(tile, ((0, 0), (_STRIP_GAP_PX, 0), (0, 0)), constant_values=WHITE) for tile in tiles])
    caption = f"View {view} at {', '.join(map(clip_time_text, times_us))}."
    title = "Along the drive" if "poses" in excerpt.shard.groups else "Through the clip"
    return Figure("drive.png", png(image[:, _STRIP_GAP_PX:]), title, caption)


def epipolar_figures(excerpt: Excerpt, film: Film | None) -> list[Figure]:
    """Epipolar-plane images of the key frame and of the events, cut along the same two lines."""
    shard = excerpt.shard
    sources: list[tuple[str, str, Picture]] = []
    if shard.frame_views == shard.header.views:
        sources.append(("rgb", "RGB", partial(_rgb, excerpt)))
    if film and shard.event_views == shard.header.views:
        sources.append(("events", "events", film.first_picture))
    return epipolar_planes(shard.header, sources, shard.valid)


def epipolar_planes(
    header: Header, sources: list[tuple[str, str, Picture]], valid_in: Callable[[list[View]], np.ndarray] | None = None
) -> list[Figure]:
    """A figure for each source: its part of the file's name, its title, and each view's picture, uint8 (H, W, 3).

    ``valid_in`` gives the views' valid pixels, bool (N, H, W), if not all are.
    """
    if not sources or len(header.views) == 1:
        return []

    u, v = centre = header.rows // 2, header.cols // 2
    row = [(u, col) for col in range(header.cols)]
    column = [(line, v) for line in range(header.rows)]
    first = sources[0][2]
    # The lines where the outermost views differ most show the most parallax.
    valid = valid_in([*row, *column])[..., None].all(axis=0) if valid_in else True
    y = int((cv2.absdiff(first(row[0]), first(row[-1])) * valid).sum(axis=(1, 2)).argmax())
    x = int((cv2.absdiff(first(column[0]), first(column[-1])) * valid).sum(axis=(0, 2)).argmax())
    cuts = [f"Below: pixel row {y} of the views in row {u}, with column 0 on top."] * (len(row) > 1)
    cuts += [f"Right: pixel column {x} of the views in column {v}, with row 0 on the left."] * (len(column) > 1)
    caption = " ".join([*cuts, "The nearer a point, the more its line slants."])

    figures = []
    for name, title, picture in sources:
        across = np.stack([picture(view)[y].copy() for view in row])
        down = np.stack([picture(view)[:, x].copy() for view in column], axis=1)
        image = _epipolar_layout(picture(centre), across, down, x, y)
        figures.append(Figure(f"epi-{name}.png", png(image), f"Epipolar planes: {title}", caption))
    return figures


def _rgb(excerpt: Excerpt, view: View) -> np.ndarray:
    return excerpt.shard.nearest_rgb(excerpt.frame_us, [view])[0]


def _epipolar_layout(centre: np.ndarray, across: np.ndarray, down: np.ndarray, x: int, y: int) -> np.ndarray:
    """``centre`` (H, W, 3) with ``across`` (cols, W, 3) below it and ``down`` (H, rows, 3) to its right."""
    scale = _EPI_FIGURE_PX / max(centre.shape[:2])
    scale = np.ceil(scale) if scale > 1 else scale
    height, width = (max(round(side * scale), 1) for side in centre.shape[:2])
    thick = round(_EPI_SHARE * max(height, width))
    margin = thick + _EPI_GAP_PX
    has_across, has_down = len(across) > 1, down.shape[1] > 1
    resize = partial(cv2.resize, interpolation=cv2.INTER_NEAREST_EXACT)

    canvas = np.full((height + margin * has_across, width + margin * has_down, 3), WHITE, np.uint8)
    canvas[:height, :width] = resize(centre, (width, height))
    if has_across:
        canvas[int((y + 0.5) * scale) :, :width][:2] = _LINE_COLOUR
        canvas[-thick:, :width] = resize(across, (width, thick))
    if has_down:
        canvas[:height, int((x + 0.5) * scale) :][:, :2] = _LINE_COLOUR
        canvas[:height, -thick:] = resize(down, (thick, height))
    return canvas
