"""Read a file with a time for each frame: alone on its line, after a frame's number, or beside an image's name."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simgen.errors import InputError
from simgen.exchange.readers import time_units
from simgen.exchange.readers.headings import is_time, role_of, unit_in, unit_in_header
from simgen.exchange.readers.images import FRAME_SUFFIXES
from simgen.exchange.readers.limits import text_lines
from simgen.exchange.recording import as_bad_file
from simgen.files.cells import FENCE, number_text, separator_of, split_cells, without_thousands_points
from simgen.files.parsing import short_repr

_TIME = r"(?P<time>[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?)"
_SUFFIX = "|".join(map(re.escape, (*FRAME_SUFFIXES, ".npy")))
_NAME = rf"(?P<name>.+(?:{_SUFFIX}))"
_GAP = r"[\s,;]+"
_REMARK = r"(?:[,;\t]\D*)?"
"""Further columns are ignored only if they cannot be the time."""
_LAYOUTS = [
    re.compile(layout + _REMARK, re.IGNORECASE) for layout in (_TIME, _TIME + _GAP + _NAME, _NAME + _GAP + _TIME)
]
_FRAME_NAME = re.compile(rf"\d\w*(?:{_SUFFIX})", re.IGNORECASE)
_NUMBERED = re.compile(rf"(?P<number>\d{{1,12}}){_GAP}{_TIME}", re.IGNORECASE)
_COMMENT = re.compile(rf"(?:^|\s)(?:#(?![A-Z/0]+[!?]|N/A)|%|//\s).*|^{FENCE}")
"""Matches a comment, but not a spreadsheet's error value such as #DIV/0!."""
_COLUMN_NAME = re.compile(r"\w+(?:\s*[(\[].*[)\]])?")
_COUNTER = re.compile(r"frames?|index|(frame[ _]?)?(number|no|id)", re.IGNORECASE)
_LONGEST_LINE = 1000
_SPARE_LINES = 10_000
_MAX_HEADING_CHARACTERS = 100_000
_DOUBTFUL_GAP_S = 0.15
"""Frames are seldom this far apart, so such times are as likely to be a fast camera's milliseconds."""


class _Row(NamedTuple):
    line: int
    text: str
    """The line without its quotes and outer separators."""
    whole: str = ""


def read_timestamps(path: Path, count: int, names: Sequence[str], time_unit: str | None) -> np.ndarray:
    """Return increasing microseconds, int64 (count). ``names`` are the frames' file names, if they have any.

    The unit is ``time_unit``, or a heading's, or that in which the times are dates, or else seconds if they have
    fractions and are close together. Anything else raises ``InputError``.
    """
    headings, rows = _read_lines(path, count)
    if cells := _time_cells(path, headings, rows, time_unit):
        found = [_parse(path, cell) for cell in cells]
    else:
        found = _numbered_times(path, rows) or [_parse(path, row) for row in rows]
    if len(found) != count:
        raise InputError(f"{path}: has {len(found)} times, but there are {count} frames")
    if names and all("name" in match.groupdict() for match in found):
        found, rows = _in_order_of(names, path, found, rows)
    texts = [match["time"].replace(",", ".") for match in found]
    # Whole numbers stay integers, since float64 cannot hold a date in nanoseconds.
    is_whole = all(re.fullmatch(r"[-+]?\d{1,19}", text) and abs(int(text)) < 2**63 for text in texts)
    times = np.array([int(text) if is_whole else float(text) for text in texts])
    if (backwards := times[1:] <= times[:-1]).any():
        row = int(backwards.argmax()) + 1
        raise InputError(
            f"{path}: time runs backwards or stands still at line {rows[row].line}, "
            f"from {short_repr(texts[row - 1])} to {short_repr(texts[row])}"
        )
    # DVS-Voltmeter's info.txt has names and then microseconds.
    is_voltmeter_info = is_whole and found[0].re is _LAYOUTS[2] and path.name.lower() == "info.txt"
    named = _unit_of_column(headings) or unit_in_header(headings) or ("us" if is_voltmeter_info else None)
    time_units.check_no_thousands_marks(path, times, None if time_unit else named)
    if not (unit := time_units.stated_unit(path, time_unit, named) or time_units.date_unit(times)):
        if not time_units.has_fractions(times):
            raise time_units.no_unit_error(path, times)
        if (gap := np.median(np.diff(times))) >= _DOUBTFUL_GAP_S:
            raise InputError(f"{path}: its times are {gap:g} apart, which may be seconds or not; give --time-unit")
    return time_units.to_microseconds(path, times, unit or "s")


def _read_lines(path: Path, count: int) -> tuple[list[str], list[_Row]]:
    """Return the lines before the first time, and the rest without comments and quotes."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    headings: list[str] = []
    rows: list[_Row] = []
    heading_characters = 0
    lines = _array_lines(path) if path.suffix.lower() == ".npy" else text_lines(path, _LONGEST_LINE)
    for number, line in enumerate(lines, 1):
        if number > 3 * count + _SPARE_LINES or heading_characters > _MAX_HEADING_CHARACTERS:
            raise InputError(f"{path}: has far more lines than the times of {count} frames need")
        whole = _COMMENT.sub("", line)
        text = whole.replace('"', " ").replace("\N{MINUS SIGN}", "-").strip().strip(",; \t")
        if text and (rows or _is_row(text, headings)):
            rows.append(_Row(number, text, whole))
        elif not rows:
            headings.append(line)
            heading_characters += len(line)
    if not rows:
        raise InputError(f"{path}: is empty, or holds no times")
    if _COUNTER.fullmatch(heading := _last_heading(headings)[0]) and all(row.text.isdigit() for row in rows):
        raise InputError(f"{path}: has only the column {heading}, and no times")
    return headings, rows


def _is_row(text: str, headings: list[str]) -> bool:
    if text[0].isdigit() or _match(text) or _FRAME_NAME.search(text):
        return True
    # A row may also start with a cell that is no number, such as a spreadsheet's error value.
    _, separator, names = _last_heading(headings[-1:])
    cells = split_cells(text, separator) if separator else []
    return len(cells) == len(names) and any(is_time(n) and _match(c) for n, c in zip(names, cells, strict=True))


def _array_lines(path: Path) -> Iterator[str]:
    with as_bad_file(path, "NumPy"):
        times = np.load(path, mmap_mode="r").squeeze()
    if times.ndim != 1 or times.dtype.kind not in "iuf":
        raise InputError(f"{path}: is not a row of numbers, with a time for each frame")
    return map(str, times)


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (layout.fullmatch(text) for layout in _LAYOUTS)), None)


def _parse(path: Path, row: _Row) -> re.Match[str]:
    if not (match := _match(row.text)):
        raise InputError(
            f"{path}: line {row.line} is not a time, with or without an image's name: {short_repr(row.text)}"
        )
    return match


def _last_heading(headings: list[str]) -> tuple[str, str | None, list[str]]:
    """Return the last heading, its separator if it has one, and its parts."""
    heading = next(filter(None, (line.replace('"', " ").strip("#,; \t") for line in reversed(headings))), "")
    separator = separator_of(heading)
    return heading, separator, [name.strip() for name in heading.split(separator)]


def _unit_of_column(headings: list[str]) -> str | None:
    """Return the unit in the name of the time's column, such as ``frame_time_ms`` or ``elapsed [ms]``."""
    heading, separator, names = _last_heading(headings)
    times = [
        name for name in (names if separator else [heading]) if _COLUMN_NAME.fullmatch(name) and role_of(name) == "t"
    ]
    return next(map(unit_in, list(filter(is_time, times)) or times), None)


def _time_cells(path: Path, headings: list[str], rows: list[_Row], given_unit: str | None) -> list[_Row]:
    """Return only the time's column, if a heading names the columns of a table that has no images' names."""
    heading, separator, names = _last_heading(headings)
    places = [place for place, name in enumerate(names) if is_time(name)]
    places = places or [place for place, name in enumerate(names) if role_of(name) == "t"]
    others = [name for place, name in enumerate(names) if place not in places]
    is_table = len(places) == 1 and all(map(_COLUMN_NAME.fullmatch, names)) and not any(map(unit_in, others))
    if not separator or not is_table or re.search(_SUFFIX, rows[0].text, re.IGNORECASE):
        return []
    # Unnamed columns may come first: a margin, or pandas's index.
    named_line = next(line for line in reversed(headings) if line.strip('"#,; \t'))
    margin = next((n for n, name in enumerate(split_cells(named_line, separator)) if name.strip("# ")), 0)
    unit, column, cells = given_unit or _unit_of_column(headings), [], []
    comma = time_units.comma_in_times(separator, unit)
    for row in rows:
        values = split_cells(row.whole, separator)[margin:] if separator in row.whole else row.text.split()
        if not places[0] < len(values) <= len(names):
            raise InputError(
                f"{path}: line {row.line} does not fit the heading {short_repr(heading)}: {short_repr(row.text)}"
            )
        column.append(values[places[0]])
    for row, cell in zip(rows, without_thousands_points(column), strict=True):
        if "," in (text := number_text(cell, comma, unit)):
            raise InputError(f"{path}: line {row.line} has {short_repr(text)}, whose comma may mark thousands or not")
        cells.append(_Row(row.line, text))
    return cells


def _numbered_times(path: Path, rows: list[_Row]) -> list[re.Match[str]]:
    """Match the rows as a number and a time, if the numbers count up. That tells ``1,4166`` from a decimal comma."""
    found = [match for row in rows if (match := _NUMBERED.fullmatch(row.text))]
    if len(found) < len(rows):
        return []
    steps = np.diff([(int(match["number"]), float(match["time"].replace(",", "."))) for match in found], axis=0)
    if (steps[:, 0] == 1).all():
        return found
    if len(steps) > 1 and (steps > 0).all() and (steps[:, 0] == 1).any():
        line = rows[(steps[:, 0] != 1).argmax() + 1].line
        raise InputError(f"{path}: frame numbers seem to skip at line {line}; add a heading, such as frame,time_us")
    return []


def _in_order_of(
    names: Sequence[str], path: Path, found: list[re.Match[str]], rows: list[_Row]
) -> tuple[list[re.Match[str]], list[_Row]]:
    """Sort the rows as ``names``. Folders are ignored, since lists keep the paths of the machine that made them."""
    places = {re.split(r"[/\\]", match["name"])[-1].strip(): place for place, match in enumerate(found)}
    if missing := [name for name in names if name not in places]:
        raise InputError(f"{path}: has no time for {missing[0]}")
    return [found[places[name]] for name in names], [rows[places[name]] for name in names]
