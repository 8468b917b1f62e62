"""A page of pictures, or an animation, of the results of ``simgen infer``."""

import io
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import US_PER_MS, US_PER_S, View
from simgen.dataset.read.hdf5 import open_file
from simgen.errors import InputError, nearest
from simgen.formatting import clip_time_text
from simgen.lightfield.field import to_uint8
from simgen.lightfield.inferred import Inferred, InferredCounts, InferredViews
from simgen.lightfield.inferred_summary import summarise_inferred
from simgen.lightfield.scene import safe_name
from simgen.view.drawing import Figure, mosaic, png, shrink, tile_px
from simgen.view.excerpt import DEFAULT_CLIPS, DEFAULT_WINDOW_US
from simgen.view.figures.events import EVENT_BAR, count_map_gif, count_map_picture
from simgen.view.figures.frames import WHITE, epipolar_planes
from simgen.view.folder import page_folder, write_gif
from simgen.view.page import Section, render_page

_MOST_WINDOWS = 30
_FRAME_MS = 100
_SWEEP_PX = 640
_EXPLANATIONS = {
    "attention": "Each block's weights from one line of the middle view to that line in the other views.",
    "attribution": "The input pixels on which the chosen place of the output depends.",
}


def write_inferred_preview(
    path: Path,
    results: Sequence[Inferred],
    out_dir: Path,
    *,
    names: Sequence[str] = (),
    start_s: float | None = None,
    duration_s: float | None = None,
) -> Path:
    """Write ``index.html`` and its pictures, and return the page's path. By default it shows up to four results."""
    chosen, sections = _choose(path, results, names), []
    with page_folder(out_dir) as folder:
        for result in chosen:
            rows = _rows(result, start_s, duration_s)
            saved = [[folder.save(figure, safe_name(result.name)) for figure in row] for row in rows]
            facts = summarise_inferred(result.path, [result]).facts() if len(results) > 1 else {}
            sections.append(Section(result.name, {name: facts[name] for name in facts if name != "results"}, saved))
        note = f"Results shown: {len(sections)} of {len(results)}. Click a picture to see it at full size."
        return folder.finish(
            render_page(path.resolve().name, note, summarise_inferred(path, results).facts(), sections)
        )


def write_inferred_animation(
    path: Path,
    results: Sequence[Inferred],
    file: Path,
    *,
    names: Sequence[str] = (),
    start_s: float | None = None,
    duration_s: float | None = None,
) -> Path:
    """The first chosen result as a GIF: a round through a light field's views, or all count maps in time."""
    result = _choose(path, results, names)[0]
    write_gif(file, lambda: _rows(result, start_s, duration_s)[0][1].data)
    return file


def _choose(path: Path, results: Sequence[Inferred], names: Sequence[str]) -> list[Inferred]:
    """The named results, of which the scene's own name is enough, or else a few that are spread over all."""
    if not names:
        return list(results[:: math.ceil(len(results) / DEFAULT_CLIPS)])
    named = {name: [one for one in results if f"/{one.name}".endswith(f"/{name}")] for name in names}
    if unknown := [name for name in names if not named[name]]:
        closest = nearest(unknown[0], [result.name for result in results])
        raise InputError(f"{path}: has no result {unknown[0]!r}; the nearest is {closest!r}")
    return list(dict.fromkeys(result for found in named.values() for result in found))


def _rows(result: Inferred, start_s: float | None, duration_s: float | None) -> list[list[Figure]]:
    """The first row has one view, and then the animation of all."""
    facts = result.facts()
    size = {name: facts[name] for name in ("rows", "cols", "width", "height")}
    header = Header(clip="", split="", duration_us=0, **size)
    if isinstance(result, InferredCounts):
        return _count_rows(result, header, start_s, duration_s)
    if start_s is not None or duration_s is not None:
        raise InputError(f"{result.path}: is one light field, so --start and --duration do not apply")
    return _view_rows(result, header)


def _view_rows(result: InferredViews, header: Header) -> list[list[Figure]]:
    reader, centre = result.reader(), (header.rows // 2, header.cols // 2)

    @cache
    def picture(view: View) -> np.ndarray:
        return shrink(to_uint8(reader.read(*(range(index, index + 1) for index in view)).views[0, 0]))

    full_size = (result.path / f"view_{centre[0]:02}_{centre[1]:02}.png").read_bytes()
    array = mosaic(header, {view: shrink(picture(view), tile_px(header)) for view in header.views}, WHITE)
    sweep = _colour_gif([shrink(picture(view), _SWEEP_PX) for view in _round_trip(header)])
    return [
        [
            Figure("rgb.png", full_size, "Central view", f"View {centre}, as the network made it."),
            Figure("sweep.gif", sweep, "Parallax", "Once round the grid's outermost views."),
        ],
        [
            Figure("rgb-array.png", png(array), "RGB array", f"All {len(header.views)} views."),
            *epipolar_planes(header, [("rgb", "RGB", picture)]),
        ],
        [
            Figure(file.name, file.read_bytes(), name.capitalize(), caption)
            for name, caption in _EXPLANATIONS.items()
            if (file := result.path / f"{name}.png").is_file()
        ],
    ]


def _count_rows(
    result: InferredCounts, header: Header, start_s: float | None, duration_s: float | None
) -> list[list[Figure]]:
    u, v = header.rows // 2, header.cols // 2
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
    is_grid = header.rows > 1  # The views of --at lie in one row, wherever they were asked for.
    places = "; ".join(f"{row:g},{column:g}" for row, column in coordinates[0])
    about = f"All {len(header.views)} views. The corners are the input." if is_grid else f"The views at {places}."
    title = f"events at {clip_time_text(windows_us[busiest, 0])}"
    return [
        [
            Figure("events.gif", central, "Events", caption, EVENT_BAR),
            Figure("event-array.gif", array, "Event array", about, EVENT_BAR),
        ],
        epipolar_planes(header, [("events", title, lambda view: count_map_picture(maps[view]))] if is_grid else []),
    ]


def _shown_windows(
    result: InferredCounts, windows_us: np.ndarray, start_s: float | None, duration_s: float | None
) -> list[int]:
    """Those that overlap the chosen time, which is by default a second in the middle."""
    first_us, last_us = windows_us[0, 0], windows_us[-1, 1]
    length_us = DEFAULT_WINDOW_US if duration_s is None else duration_s * US_PER_S
    start_us = first_us + max(last_us - first_us - length_us, 0) / 2 if start_s is None else start_s * US_PER_S
    inside = np.flatnonzero((windows_us[:, 1] > start_us) & (windows_us[:, 0] < start_us + length_us))
    if not len(inside) or length_us <= 0:
        span = f"{clip_time_text(first_us)} to {clip_time_text(last_us)}"
        raise InputError(f"{result.path}: --start and --duration choose none of its windows, which run from {span}")
    return inside[:: math.ceil(len(inside) / _MOST_WINDOWS)].tolist()


def _round_trip(header: Header) -> list[View]:
    """The grid's outermost views, clockwise."""
    bottom, right = header.rows - 1, header.cols - 1
    views = [(0, v) for v in range(right)] + [(u, right) for u in range(bottom)]
    return views + [(bottom - u, right - v) for u, v in views] or [(0, 0)]


def _colour_gif(frames: list[np.ndarray]) -> bytes:
    """With one palette, so that the colours do not flicker."""
    colours = Image.fromarray(frames[0]).quantize()
    first, *others = (Image.fromarray(frame).quantize(palette=colours, dither=Image.Dither.NONE) for frame in frames)
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=others, duration=_FRAME_MS, loop=0, optimize=False)
    return file.getvalue()
