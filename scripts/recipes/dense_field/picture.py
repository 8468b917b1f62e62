"""Draw one place: a row for each task, and a column for each light field."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from scripts.recipes.dense_field.field import Field
from scripts.recipes.dense_field.scores import CENTRE, Truth
from simgen.evaluation import to_picture

_PANEL_IN = 2.56
_TITLE_IN = 0.25


def draw(truth: Truth, fields: Mapping[str, tuple[Field, ...]], path: Path) -> None:
    """``fields`` has each light field without and with the fence."""
    scale = float(np.percentile(truth.centre, 99))

    def events(counts: np.ndarray) -> np.ndarray:
        return np.moveaxis(to_picture(np.moveaxis(counts, -1, 0), scale), 0, -1)

    def depth(disparity_px: np.ndarray) -> np.ndarray:
        colours = colormaps["viridis"](disparity_px / np.percentile(truth.disparity_px, 99.5))
        return np.where(truth.has_events[..., None], colours, 1)

    rows = [
        [("Colour, with the fence", truth.fenced.rgb(1, CENTRE)[0])],
        [("Central view, without the fence", events(truth.centre))],
        [("Labelled disparity", depth(truth.disparity_px))],
    ]
    for name, (clear, fenced) in fields.items():
        rows[0].append((f"Focused on the fence: {name}", events(fenced.refocused(truth.fence_px))))
        rows[1].append((f"Focused behind it: {name}", events(fenced.refocused(truth.disparity_px))))
        rows[2].append((f"Disparity: {name}", depth(clear.disparity_px(truth.planes_px))))
    height_in = _PANEL_IN * truth.clear.header.height / truth.clear.header.width + _TITLE_IN
    figure = Figure((_PANEL_IN * len(rows[0]), height_in * len(rows)), layout="constrained")
    panels = [panel for row in rows for panel in row]
    for axes, (title, image) in zip(np.ravel(figure.subplots(len(rows), len(rows[0]))), panels, strict=True):
        axes.imshow(image, interpolation="nearest")
        axes.set_title(title, fontsize=9)
        axes.set(xticks=[], yticks=[])
    figure.savefig(path, dpi=110)
