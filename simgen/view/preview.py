"""A page of pictures of a data set or a shard."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from simgen.dataset.summary import summarise
from simgen.view.drawing import Figure
from simgen.view.excerpt import Excerpt, choose_shards, choose_window
from simgen.view.figures.events import central_events, event_array, plan_film
from simgen.view.figures.frames import central_rgb, drive_strip, epipolar_figures, rgb_array
from simgen.view.figures.labels import label_figures
from simgen.view.figures.route import route_figure
from simgen.view.folder import page_folder
from simgen.view.page import Section, render_page

RoadOutline = Callable[[str], list[np.ndarray] | None]
"""From a map's name to its lane centre lines, each (N, 2) in world metres, or to None if they are not known."""

_CLIP_ATTRIBUTES: tuple[str, ...] = ("split", "map", "region", "shear_px")
_CLIP_FACTS = ("baseline", "thresholds", "events", "event rate", "largest motion")


def write_preview(
    path: str | Path,
    out_dir: str | Path,
    road_outline: RoadOutline | None = None,
    *,
    clips: Sequence[str] = (),
    start_s: float | None = None,
    duration_s: float | None = None,
) -> Path:
    """Write ``index.html`` and its pictures to ``out_dir``, and return the page's path. It needs no network.

    By default it shows up to four clips, and one second near the middle of each. A window stops at its clip's end.
    """
    path = Path(path)
    excerpts = [choose_window(shard, start_s, duration_s) for shard in choose_shards(path, clips)]
    summary, sections = summarise(path), []
    with page_folder(Path(out_dir)) as folder:
        for excerpt in excerpts:
            shard = excerpt.shard
            rows = [[folder.save(figure, shard.path.stem) for figure in row] for row in _rows(excerpt, road_outline)]
            facts = {name: str(shard.attributes[name]) for name in _CLIP_ATTRIBUTES if name in shard.attributes}
            if path.is_dir():
                facts |= {name: text for name, text in summarise(shard.path).facts().items() if name in _CLIP_FACTS}
            sections.append(Section(shard.header.clip, facts, rows))
        note = f"Finished clips shown: {len(sections)} of {summary.clips_done}. Click a picture to see it at full size."
        return folder.finish(render_page(path.resolve().name, note, summary.facts(), sections))


def _rows(excerpt: Excerpt, road_outline: RoadOutline | None) -> list[list[Figure]]:
    shard = excerpt.shard
    frames = len(excerpt.frame_times_us) if shard.frame_views else 0
    is_array = len(shard.header.views) > 1
    film = plan_film(excerpt) if shard.event_views and shard.header.duration_us else None
    single, arrays = [], []
    if frames:
        single.append(central_rgb(excerpt))
        arrays += [rgb_array(excerpt)] if is_array else []
    if film:
        single.append(central_events(film))
        arrays += [event_array(film)] if is_array else []
    if "poses" in shard.groups:
        lanes = road_outline(shard.attributes["map"]) if road_outline and "map" in shard.attributes else None
        single.append(route_figure(excerpt, lanes))
    drive = [drive_strip(excerpt)] if frames > 2 else []
    return [single, arrays, label_figures(excerpt), epipolar_figures(excerpt, film), drive]
