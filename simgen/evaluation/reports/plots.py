"""Plot a report's PSNR by shear, by grid size and by view, at the size of a paper's columns."""

import io
from collections.abc import Iterator, Sequence
from itertools import cycle
from textwrap import fill

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from simgen.evaluation.reports.report import CONDITIONS, SCORES, Report, Row, describe, grouped, marked_name

FORMATS = ("pdf", "png")
_STYLE = {
    "font.family": "STIXGeneral",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""The Okabe-Ito palette, whose colours colour-blind readers can tell apart."""
_MARKERS = "os^Dv<>P"
_PANEL_IN = (3.3, 2.4)
_INCHES_PER_VIEW = 0.32
_TITLE_CHARACTERS = 56
_PANELS_PER_PAGE = 9
_MIN_SPAN_DB = 0.5
"""A narrower axis would make a flat curve look steep."""
_AXES = {"shear": "Shear (pixels per view step)", "views": "Views"}


def draw(report: Report) -> dict[str, bytes]:
    """Return the bytes of each figure that the report has data for, in each format, by file name."""
    files = {}
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        for name, figure in _figures(report):
            for suffix in FORMATS:
                file = io.BytesIO()
                metadata = {"CreationDate": None} if suffix == "pdf" else {}  # Equal scores give equal files.
                figure.savefig(file, format=suffix, dpi=200, bbox_inches="tight", metadata=metadata)
                files[f"{name}.{suffix}"] = file.getvalue()
    return files


def _figures(report: Report) -> Iterator[tuple[str, Figure]]:
    rows = [row | {"model": marked_name(row)} for row in report.summary if row.get("psnr") is not None]
    # Each size of event rig is a separate data set. So if sets and grid sizes pair up, one curve runs across the sets.
    joins_sets = len(grouped(rows, ["set"])) == len(grouped(rows, ["views"])) == len(grouped(rows, ["set", "views"]))
    curves = (
        ("psnr-by-shear", "shear", {"shear"}),
        ("psnr-by-grid", "views", {"views", "set"} if joins_sets else {"views"}),
    )
    for name, axis, free in curves:
        fixed = [condition for condition in CONDITIONS if condition not in free]
        panels = [panel for panel in grouped(rows, fixed).values() if len(grouped(panel, [axis])) > 1]
        for page, some in _pages(name, panels):
            scores = ("psnr", "epi_psnr", "epi_ssim") if axis == "views" and "epi_psnr" in rows[0] else ("psnr",)
            yield page, _curves(some, axis, scores, fixed)
    for page, some in _pages("psnr-by-view", list(grouped(rows, CONDITIONS).values())):
        yield page, _view_maps(some)


def _pages(name: str, panels: list[list[Row]]) -> Iterator[tuple[str, list[list[Row]]]]:
    for number, start in enumerate(range(0, len(panels), _PANELS_PER_PAGE), 1):
        yield f"{name}-{number}" if start else name, panels[start : start + _PANELS_PER_PAGE]


def _curves(panels: list[list[Row]], axis: str, scores: Sequence[str], fixed: list[str]) -> Figure:
    """Plot scores against ``axis``, with a panel for each condition and score, and a line for each method."""
    shown = [(panel, score) for panel in panels for score in scores]
    across = max(len(scores), min(len(shown), 2))
    down = -(-len(shown) // across)
    figure = Figure((_PANEL_IN[0] * across, _PANEL_IN[1] * down), layout="constrained")
    models = dict.fromkeys(row["model"] for panel in panels for row in panel)
    looks = dict(zip(models, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
    lines = {}
    for index, (panel, score) in enumerate(shown):
        plot = figure.add_subplot(down, across, index + 1)
        places = {row[axis]: row[axis] if axis == "shear" else np.sqrt(np.size(row["psnr_by_view"])) for row in panel}
        for (model,), rows in grouped(panel, ["model"]).items():
            x, y = zip(*sorted((places[row[axis]], row[score]) for row in rows), strict=True)
            colour, marker = looks[model]
            (lines[model],) = plot.plot(x, y, color=colour, marker=marker, markersize=3.5, linewidth=1.2)
        if axis == "views":
            plot.set_xticks(list(places.values()), list(places))
        unit = " (dB)" if score.endswith("psnr") else ""
        if unit and np.ptp(limits := plot.get_ylim()) < _MIN_SPAN_DB:
            plot.set_ylim(np.mean(limits) + np.array([-0.5, 0.5]) * _MIN_SPAN_DB)
        title = fill(_title(panel[0], fixed), _TITLE_CHARACTERS)
        plot.set(xlabel=_AXES[axis], ylabel=SCORES[score].heading + unit, title=title)
        plot.grid(linewidth=0.4, alpha=0.5)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=2 * across, frameon=False)
    return figure


def _view_maps(groups: list[list[Row]]) -> Figure:
    """Plot each view's PSNR as a heat map, with a row of maps and one colour scale for each condition."""
    side_in = max(_INCHES_PER_VIEW * max(len(rows[0]["psnr_by_view"][0]) for rows in groups), 1.5)
    figure = Figure(((side_in + 0.3) * len(groups[0]) + 0.9, (side_in + 0.7) * len(groups)), layout="constrained")
    for rows, strip in zip(groups, figure.subfigures(len(groups), squeeze=False).flat, strict=True):
        grids = np.array([row["psnr_by_view"] for row in rows], float)
        low, high = np.nanmin(grids), np.nanmax(grids)
        plots = strip.subplots(1, len(rows), squeeze=False, sharey=True)[0]
        for plot, row, grid in zip(plots, rows, grids, strict=True):
            image = plot.imshow(grid, vmin=low, vmax=high, cmap="viridis")
            for u, v in np.argwhere(np.isfinite(grid)):
                colour = "black" if grid[u, v] > (low + high) / 2 else "white"
                plot.text(v, u, f"{grid[u, v]:.2f}", ha="center", va="center", fontsize=6.5, color=colour)
            plot.set(xticks=range(grid.shape[1]), yticks=range(grid.shape[0]), xlabel="View column")
            plot.set_title(row["model"].replace(" (", "\n("))
            plot.spines[:].set_visible(False)
            plot.tick_params(length=0)
        plots[0].set_ylabel("View row")
        strip.colorbar(image, ax=plots, label="PSNR (dB)", shrink=0.9)
        strip.suptitle(fill(_title(rows[0], CONDITIONS), _TITLE_CHARACTERS * len(rows)), fontsize=9)
    return figure


def _title(row: Row, names: Sequence[str]) -> str:
    return ", ".join(describe(name, row[name]) for name in names if row.get(name) is not None)
