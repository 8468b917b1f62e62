"""Draw the results of ``simgen infer``: a light field's views, or an array's count maps."""

import math
from functools import cache

import numpy as np
from PIL import Image

from simgen.dataset.format.layout import US_PER_MS, US_PER_S, View
from simgen.dataset.read.hdf5 import open_file
from simgen.errors import InputError
from simgen.formatting import clip_time_text
from simgen.lightfield.field import to_uint8
from simgen.lightfield.inferred import Inferred, InferredCounts, InferredViews
from simgen.view.drawing import Figure, ImageGrid, gif, palette_of, png, quantise, shrink
from simgen.view.excerpt import DEFAULT_WINDOW_US
from simgen.view.figures.epipolar import EpiSource, epipolar_figures
from simgen.view.figures.events import EVENT_BAR, count_map_gif, count_map_picture

_MAX_WINDOWS = 30
_FRAME_MS = 100
_SWEEP_PX = 640
_EXPLANATIONS = {
    "attention": "Each block's weights from one line of the middle view to that line in the other views.",
    "attribution": "The input pixels on which the chosen place of the output depends.",
}


def inferred_figures(result: Inferred, start_s: float | None, duration_s: float | None) -> list[list[Figure]]:
    """Draw a result, in the page's rows. The first row has one view, and then the animation of all views."""
    facts = result.facts()
    grid = ImageGrid(*(facts[name] for name in ImageGrid._fields))
    if isinstance(result, InferredCounts):
        return _count_rows(result, grid, start_s, duration_s)
    if start_s is not None or duration_s is not None:
        raise InputError(f"{result.path}: is one light field, so --start and --duration do not apply")
    return _view_rows(result, grid)


def _view_rows(result: InferredViews, grid: ImageGrid) -> list[list[Figure]]:
    reader, centre = result.reader(), grid.centre

    @cache
    def picture(view: View) -> np.ndarray:
        return shrink(to_uint8(reader.read(*(range(index, index + 1) for index in view)).views[0, 0]))

    full_size = (result.path / f"view_{centre[0]:02}_{centre[1]:02}.png").read_bytes()
    array = grid.mosaic({view: shrink(picture(view), grid.tile_px) for view in grid.views})
    frames = [shrink(picture(view), _SWEEP_PX) for view in _outer_views(grid)]
    colours = Image.fromarray(frames[0]).quantize()
    sweep = gif(quantise(frames, colours), palette_of(colours), _FRAME_MS)
    return [
        [
            Figure("rgb.png", full_size, "Central view", f"View {centre}, as the network made it."),
            Figure("sweep.gif", sweep, "Parallax", "Once round the grid's outermost views."),
        ],
        [
            Figure("rgb-array.png", png(array), "RGB array", f"All {len(grid.views)} views."),
            *epipolar_figures(grid, [EpiSource("epi-rgb.png", "RGB", picture)]),
        ],
        [
            Figure(file.name, file.read_bytes(), name.capitalize(), caption)
            for name, caption in _EXPLANATIONS.items()
            if (file := result.path / f"{name}.png").is_file()
        ],
    ]


def _count_rows(
    result: InferredCounts, grid: ImageGrid, start_s: float | None, duration_s: float | None
) -> list[list[Figure]]:
    u, v = grid.centre
    with open_file(result.path) as file:
        counts, windows_us, coordinates = file["counts"], file["windows_us"][:], file["coordinates"][:]
        shown = _shown_windows(result, windows_us, start_s, duration_s)
        central = count_map_gif((counts[window, u : u + 1, v : v + 1] for window in shown), _FRAME_MS)
        array = count_map_gif((counts[window] for window in shown), _FRAME_MS)
        busiest = max(shown, key=lambda window: counts[window, u, v].sum())
        maps = counts[busiest]
    caption = (
        f"The view at {coordinates[u, v, 0]:g},{coordinates[u, v, 1]:g} from {clip_time_text(windows_us[shown[0], 0])} "
        f"to {clip_time_text(windows_us[shown[-1], 1])}. Each picture is ON minus OFF events per pixel in "
        f"{(windows_us[0, 1] - windows_us[0, 0]) / US_PER_MS:g} ms."
    )
    is_grid = grid.rows > 1  # The views of --at lie in one row, wherever they were asked for.
    places = "; ".join(f"{row:g},{column:g}" for row, column in coordinates[0])
    about = f"All {len(grid.views)} views. The corners are the input." if is_grid else f"The views at {places}."
    title = f"events at {clip_time_text(windows_us[busiest, 0])}"
    epi_source = EpiSource("epi-events.png", title, lambda view: count_map_picture(maps[view]))
    return [
        [
            Figure("events.gif", central, "Events", caption, EVENT_BAR),
            Figure("event-array.gif", array, "Event array", about, EVENT_BAR),
        ],
        epipolar_figures(grid, [epi_source]) if is_grid else [],
    ]


def _shown_windows(
    result: InferredCounts, windows_us: np.ndarray, start_s: float | None, duration_s: float | None
) -> list[int]:
    """Return the numbers of the windows that overlap the chosen time, by default a second in the middle."""
    first_us, last_us = windows_us[0, 0], windows_us[-1, 1]
    length_us = DEFAULT_WINDOW_US if duration_s is None else duration_s * US_PER_S
    start_us = first_us + max(last_us - first_us - length_us, 0) / 2 if start_s is None else start_s * US_PER_S
    inside = np.flatnonzero((windows_us[:, 1] > start_us) & (windows_us[:, 0] < start_us + length_us))
    if not len(inside) or length_us <= 0:
        span = f"{clip_time_text(first_us)} to {clip_time_text(last_us)}"
        raise InputError(f"{result.path}: --start and --duration choose none of its windows, which run from {span}")
    return inside[:: math.ceil(len(inside) / _MAX_WINDOWS)].tolist()


def _outer_views(grid: ImageGrid) -> list[View]:
    """Return the grid's outermost views, clockwise."""
    bottom, right = grid.rows - 1, grid.cols - 1
    views = [(0, v) for v in range(right)] + [(u, right) for u in range(bottom)]
    return views + [(bottom - u, right - v) for u, v in views] or [(0, 0)]
