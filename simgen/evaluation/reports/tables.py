"""Format a report as text, Markdown, LaTeX and CSV. Names come from the user, so each format escapes them."""

import csv
import io
import math
from collections.abc import Callable, Sequence

from simgen.evaluation.reports.markup import latex, latex_table, markdown, markdown_table
from simgen.evaluation.reports.report import (
    CONDITIONS,
    FLOPS_SIDE_PX,
    SCORES,
    Report,
    Row,
    describe,
    grouped,
    marked_name,
    without_nan,
)

_TEXT_COLUMNS = ("model", "set", "scene", "split", "views", "crop", "degradation", "reference", "task")
_HEADINGS = {"window_ms": "Window (ms)", "flops": "FLOPs"} | {name: score.heading for name, score in SCORES.items()}


class Table:
    """A table of the summary, or of each scene's scores. Shared conditions, except the set, go into the caption."""

    def __init__(self, report: Report, by_scene: bool = False) -> None:
        self._rows = [without_nan(row) for row in (report.results if by_scene else report.summary)]
        for row in self._rows:
            row["model"] = marked_name(row)
        names = ("model", "set", "scene", *CONDITIONS[1:], "scenes", *SCORES, "parameters", "flops")
        present = [name for name in names if any(row.get(name) is not None for row in self._rows)]
        if not any(row["parameters"] for row in self._rows):
            present = [name for name in present if name != "parameters"]
        shared = [name for name in CONDITIONS[1:] if name in present and len(grouped(self._rows, [name])) == 1]
        self._columns = [name for name in present if name not in shared]
        facts = [describe(name, self._rows[0][name]) for name in shared]
        if centred := sorted({row["set"] for row in report.summary if row.get("centred")}):
            facts.append(f"scenes of {', '.join(centred)} were first centred, and cropped for that")
        if "flops" in present:
            facts.append(f"FLOPs for input views of {FLOPS_SIDE_PX}x{FLOPS_SIDE_PX}")
        self._caption = "; ".join([f"Task {report.task}", *facts])

    def to_text(self) -> str:
        lines = self._cells(str, str)
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        formats = [f"{align}{width}" for align, width in zip(self._aligned("<", ">"), widths, strict=True)]
        return "\n".join([self._caption, *("  ".join(map(format, line, formats)) for line in lines)])

    def to_markdown(self) -> str:
        return markdown_table(self._caption, self._cells(markdown, "**{}**".format), "".join(self._aligned("l", "r")))

    def to_latex(self) -> str:
        """Return a ``table*`` that needs the packages booktabs and graphicx."""
        lines = self._cells(latex, r"\textbf{{{}}}".format)
        return latex_table(f"{self._caption}.", lines, "".join(self._aligned("l", "r")))

    def _aligned(self, left: str, right: str) -> list[str]:
        return [left if name in _TEXT_COLUMNS else right for name in self._columns]

    def _cells(self, escape: Callable[[str], str], bold: Callable[[str], str]) -> list[list[str]]:
        """Return the heading and the rows as escaped cells, with the best score under equal conditions in bold."""
        lines = [[escape(_heading(name)) for name in self._columns]]
        for compared in grouped(self._rows, (*CONDITIONS, "scene")).values():
            for row in compared:
                cells = {name: escape(_cell(name, row.get(name))) for name in self._columns}
                lines.append([bold(cell) if _is_best(name, row, compared) else cell for name, cell in cells.items()])
        return lines


def to_csv(rows: Sequence[Row]) -> str:
    """Return the rows as CSV, unrounded. Values that are lists are left out."""
    names = list(dict.fromkeys(name for row in rows for name, value in row.items() if not isinstance(value, list)))
    text = io.StringIO()
    writer = csv.DictWriter(text, names, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _no_formula(value) for name, value in without_nan(row).items()} for row in rows)
    return text.getvalue()


def _heading(name: str) -> str:
    return _HEADINGS.get(name, name.capitalize())


def _cell(name: str, value: object) -> str:
    if value is None:
        return "-"
    if name in SCORES:
        return f"{value:z.{SCORES[name].digits}f}"
    if name == "flops" and isinstance(value, int | float):
        return f"{value / 1e9:.2f} G"
    if name == "parameters":
        return f"{value:,}"
    return f"{value:g}" if isinstance(value, float) else " ".join(str(value).split())


def _is_best(name: str, row: Row, compared: list[Row]) -> bool:
    """Scores are compared as they are printed, so that two which look equal are both bold."""
    values = [other[name] for other in compared if other.get(name) is not None]
    if name not in SCORES or math.isnan(SCORES[name].ideal) or len(values) < 2:
        return False
    ideal = SCORES[name].ideal
    best = min(
        values, key=lambda value: abs(value - ideal) if math.isfinite(ideal) else -value * math.copysign(1, ideal)
    )
    return _cell(name, row.get(name)) == _cell(name, best)


def _no_formula(value: object) -> object:
    """Put a quote before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
