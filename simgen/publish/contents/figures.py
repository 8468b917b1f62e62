"""A card's previews and plots."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from PIL import Image

from simgen.dataset.read.shard import Shard
from simgen.lightfield import LightFieldScene, to_uint8
from simgen.view.drawing import Figure, mosaic, png, shrink
from simgen.view.excerpt import choose_window
from simgen.view.figures.events import central_events, plan_film

Rows = Sequence[Mapping[str, Any]]
Item = TypeVar("Item")

_MOST_PREVIEWS = 3
_VIEW_PX = 400
_ARRAY_PX = 900
_JPEG_QUALITY = 85
_WHITE, _GREY = 255, 128
_BINS = 16
_PANEL_INCHES = (3.0, 2.6)
_SPLIT_ORDER = ("train", "val", "test")
_CLIP_PLOTS = {
    "baseline_m": "Baseline (m)",
    "threshold_pos": "ON threshold",
    "threshold_neg": "OFF threshold",
    "events_per_pixel_per_s": "Events per pixel per second",
}
_SCENE_PLOTS = {
    "width": "Width (px)",
    "height": "Height (px)",
    "disparity_low_px": "Disparity, 1st percentile (px)",
    "disparity_high_px": "Disparity, 99th percentile (px)",
    "files": "Files",
}


def split_order(split: str) -> tuple[int, str]:
    return _SPLIT_ORDER.index(split) if split in _SPLIT_ORDER else len(_SPLIT_ORDER), split


def clip_previews(shards: Sequence[Shard]) -> list[Figure]:
    """The central view of a clip from each split, and the whole array of the first."""
    shown = _spread(shards, lambda shard: (shard.header.split, shard.path.parent.name))
    figures = []
    for number, shard in enumerate(shown, 1):
        excerpt, title = choose_window(shard, None, None), f"{shard.header.clip} ({shard.header.split})"
        if shard.frame_views:
            (rgb,) = shard.nearest_rgb(excerpt.frame_us, [excerpt.central(shard.frame_views)])
            figures.append(Figure(f"view-{number}.jpg", _jpeg(shrink(rgb, _VIEW_PX)), title, "A key frame."))
        if shard.event_views and shard.header.duration_us:
            events = central_events(plan_film(excerpt))
            figures.append(replace(events, file_name=f"view-{number}.gif", title=title))
    return [*figures, *_arrays(shown[0])]


def scene_previews(scenes: Sequence[LightFieldScene]) -> list[Figure]:
    return [
        Figure(
            f"view-{number}.jpg",
            _jpeg(shrink(to_uint8(scene.load(1).views[0, 0]), _VIEW_PX)),
            f"{scene.set}/{scene.name} ({scene.split})",
            "The central view.",
        )
        for number, scene in enumerate(_spread(scenes, lambda scene: (scene.split, scene.map or scene.set)), 1)
    ]


def clip_plots(rows: Rows) -> list[Figure]:
    return _histograms(rows, _CLIP_PLOTS, "Clips")


def scene_plots(rows: Rows) -> list[Figure]:
    return _histograms(rows, _SCENE_PLOTS, "Scenes")


def loss_plots(losses_by_stage: Mapping[str, Mapping[int, float]]) -> list[Figure]:
    if not losses_by_stage:
        return []
    plot, panels = _panels(len(losses_by_stage))
    for panel, (stage, losses) in zip(panels, losses_by_stage.items(), strict=True):
        panel.plot(list(losses), list(losses.values()), marker="." if len(losses) < _BINS else "")
        panel.set(title=_literal(stage), xlabel="Step", ylabel="Loss")
    return [_saved(plot, "Training loss")]


def _spread(items: Sequence[Item], place: Callable[[Item], tuple[str, str]]) -> list[Item]:
    """A few, from as many splits and maps as there are."""
    seen: Counter[object] = Counter()
    chosen: list[Item] = []
    left = sorted(items, key=lambda item: split_order(place(item)[0]))
    while left and len(chosen) < _MOST_PREVIEWS:
        pick = min(left, key=lambda item: (seen[place(item)], seen[place(item)[0]]))
        seen.update([place(pick), place(pick)[0]])
        left.remove(pick)
        chosen.append(pick)
    return chosen


def _arrays(shard: Shard) -> Iterator[Figure]:
    header, excerpt = shard.header, choose_window(shard, None, None)
    if len(header.views) == 1:
        return
    tile_px, title = _ARRAY_PX // max(header.rows, header.cols), f"All views of {header.clip}"
    if shard.frame_views:
        tiles = {v: shrink(shard.nearest_rgb(excerpt.frame_us, [v])[0], tile_px) for v in shard.frame_views}
        yield Figure(
            "array.jpg", _jpeg(mosaic(header, tiles, _WHITE)), title, "A key frame, with view (0, 0) at the top left."
        )
    if shard.event_views and header.duration_us:
        film = plan_film(excerpt)
        tiles = {view: shrink(film.first_picture(view), tile_px) for view in shard.event_views}
        yield Figure("array.png", png(mosaic(header, tiles, _GREY)), title, "Events are red for ON and blue for OFF.")


def _histograms(rows: Rows, labels: Mapping[str, str], counted: str) -> list[Figure]:
    """One for each column that has values, stacked by split."""
    if not (columns := [name for name in labels if any(row.get(name) is not None for row in rows)]):
        return []
    splits = sorted({row["split"] for row in rows}, key=split_order)
    plot, panels = _panels(len(columns))
    for panel, name in zip(panels, columns, strict=True):
        values = [[row[name] for row in rows if row["split"] == s and row.get(name) is not None] for s in splits]
        *_, bars = panel.hist(values, _BINS, range=_span(chain(*values)), stacked=True, rwidth=0.9)
        panel.set_xlabel(labels[name])
        panel.xaxis.set_major_locator(MaxNLocator(4))
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panels[0].set_ylabel(counted)
    handles: Any = bars if len(splits) > 1 else [bars]
    plot.legend(handles, map(_literal, splits), loc="outside upper center", ncols=len(splits), frameon=False)
    return [_saved(plot, "Histograms: " + "; ".join(labels[name] for name in columns))]


def _span(values: Iterable[float]) -> tuple[float, float]:
    low, *_, high = sorted([*values] * 2)
    margin = 0 if high > low else abs(low) / 10 or 1
    return low - margin, high + margin


def _panels(count: int) -> tuple[matplotlib.figure.Figure, list[Axes]]:
    plot = matplotlib.figure.Figure(figsize=(_PANEL_INCHES[0] * count, _PANEL_INCHES[1]), layout="constrained")
    panels = list(plot.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return plot, panels


def _saved(plot: matplotlib.figure.Figure, title: str) -> Figure:
    file = io.BytesIO()
    plot.savefig(file, format="png", dpi=100, metadata={"Software": None})
    return Figure("plots.png", file.getvalue(), title, "")


def _literal(text: str) -> str:
    return text.replace("$", r"\$")


def _jpeg(image: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()
