"""Read events from text: the Event-Camera Dataset's files, E2VID's, v2e's, and any table with named columns."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.readers import headings, time_units
from simgen.exchange.readers.camera_columns import ColumnRoles, split_cameras
from simgen.exchange.readers.images import listed_frames
from simgen.exchange.readers.limits import check_compression, text_blocks
from simgen.exchange.recording import Hints, Recording
from simgen.files.cells import FENCE, number_text, plain_text, separator_of, split_cells
from simgen.files.parsing import short_repr

_COMMENT = re.compile(rf"(?:#(?![A-Z/0]+[!?]|N/A)|%|//).*|{FENCE}")
"""Matches a comment, but not a spreadsheet's error value such as #DIV/0!."""
_EVENT = re.compile(r"""^[\s,;"']*[-+]?[.,]?\d|(?:[\s,;"']{1,9}-?\d{1,20}){3}[\s"']*$""")
"""A line that starts or ends like an event is not a heading, even if it cannot be parsed as an event."""
_SIZE = re.compile(r"""[\s"']*(\d+)[\s,;"']+(\d+)[\s,;"']*""")
"""E2VID's first line: the width and the height."""
_GROUPED_DIGITS = re.compile(r'"\d+,\d|\d[ \']\d{3}[ ,.;\t"]')
_MAX_HEADER_LINES = 1000
_MAX_HEADER_CHARACTERS = 100_000


@dataclass(frozen=True)
class _Cells:
    """A spreadsheet's table, whose heading says which cells to read. Those beside them may hold anything."""

    separator: str
    names: list[str]
    order: list[int]
    unit: str | None

    @classmethod
    def under(cls, header: list[str], first_line: str, given_unit: str | None) -> "_Cells | None":
        for line in reversed(header):
            if (separator := separator_of(line)) and separator in first_line:
                names = split_cells(line.lstrip("#%/ "), separator)
                if (order := headings.named_order(names)) and len(split_cells(first_line, separator)) <= len(names):
                    named = headings.unit_in(names[order[0]]) or headings.unit_in_header(header)
                    return cls(separator, names, order, given_unit or named)
        return None

    def parse(self, text: str, further: list[int]) -> list[np.ndarray] | None:
        """Return t, x, y and p as numbers and the ``further`` columns as text, or None if a line is no event."""
        comma, rows, words = time_units.comma_in_times(self.separator, self.unit), [], []
        for line in text.split("\n"):
            if not (cells := split_cells(line, self.separator)) or _COMMENT.match(cells[0]):
                continue
            if not max(self.order) < len(cells) <= len(self.names):
                return None
            t, *others = (_COMMENT.sub("", cells[place]) for place in self.order)
            numbers = number_text(t, comma, self.unit), *(number_text(cell, "thousands", "px") for cell in others)
            try:
                rows.append([float(_with_booleans(number)) for number in numbers])
            except ValueError:
                return None
            words.append([_with_booleans("".join(cells[place : place + 1])) for place in further])
        # As objects, since an array of strings would make every cell as long as the longest.
        return [*np.reshape(rows, (-1, len(self.order))).T, *np.array(words, object).reshape(len(rows), len(further)).T]


@dataclass(frozen=True)
class _Table:
    path: Path
    skipped_lines: int
    roles: ColumnRoles
    decimal_comma: bool
    cells: _Cells | None

    def batches(self) -> Iterator[list[np.ndarray]]:
        """Yield the columns ``roles.wanted``. t, x, y and p are float64."""
        with _open(self.path) as file:
            number = self.skipped_lines + 1
            for place, block in enumerate(text_blocks(self.path, file)):
                text = block if place else block.split("\n", self.skipped_lines)[-1]
                if (columns := self._parse(text)) is None:
                    raise self._bad_line_error(text, number)
                if len(columns[0]):
                    yield columns
                number += text.count("\n")

    def _parse(self, text: str) -> list[np.ndarray] | None:
        """Return the wanted columns, or None if a line is no event. Plain numbers are read far faster than cells."""
        text = plain_text(text)
        is_plain = not self.cells or not (any(mark in text for mark in "\"' ") and _GROUPED_DIGITS.search(text))
        columns = self._parse_numbers(text) if is_plain else None
        if columns is None and self.cells:
            return self.cells.parse(text, self.roles.cameras + self.roles.doubtful)
        return columns

    def _parse_numbers(self, text: str) -> list[np.ndarray] | None:
        text = _only_numbers(text, self.decimal_comma)
        if not text.strip():
            return [np.empty(0)]
        try:
            rows = np.loadtxt(text.split("\n"), ndmin=2, comments=None)
        except ValueError:
            return None
        return [*rows.T[self.roles.wanted]] if rows.shape[1] == len(self.roles.names) >= len(headings.ROLES) else None

    def _bad_line_error(self, text: str, number: int) -> InputError:
        lines = io.StringIO(text).readlines()
        while half := len(lines) // 2:  # Bisect, since parsing each line alone would take seconds.
            if self._parse("".join(lines[:half])) is None:
                lines = lines[:half]
            else:
                lines, number = lines[half:], number + half
        (line,) = lines
        cause = "is not an event" if line.endswith("\n") else "is truncated"
        count = max(len(self.roles.names), len(headings.ROLES))
        wanted = f"{count} cells, with a plain number for each of" if self.cells else f"{count} numbers with"
        return InputError(
            f"{self.path}: line {number} {cause}: {short_repr(line.strip())} (expected {wanted} t, x, y and p)"
        )


def open_file(path: Path, hints: Hints) -> list[Recording]:
    header, first_line = _read_header(path)
    words = re.split(r"[\s;]+", _COMMENT.sub("", first_line).strip())
    # If spaces or semicolons already separate four values, a comma inside one is a decimal mark.
    decimal_comma = len(words) >= len("txyp") and not any(word.endswith(",") for word in words)
    cells = _Cells.under(header, first_line, hints.time_unit)
    fields = len(cells.names if cells else _only_numbers(first_line, decimal_comma).split())
    names = headings.column_names(header, fields)
    order, named_unit = _order_and_unit(path, header, names, fields, hints)
    all_names = cells.names if cells else [*(names or ()), *[""] * fields][:fields]
    roles = ColumnRoles.of(all_names, cells.order if cells else order, hints.columns)
    table = _Table(path, len(header), roles, decimal_comma, cells)

    size = next((Size(*map(int, found.groups())) for found in map(_size_in, header) if found), None)
    first = next(table.batches())
    headings.check_time_column(path, first, None if names else order, fields)
    cameras = split_cameras(path, roles, table.batches)
    time_units.check_no_thousands_marks(path, first[0], None if hints.time_unit else named_unit)
    listing = _frame_listing(path) if len(cameras) == 1 else None
    stated = time_units.stated_unit(path, hints.time_unit, named_unit)
    # E2VID's files, which start with their size, and the Event-Camera Dataset's are in seconds.
    unit = time_units.event_time_unit(path, first[0], stated, "s" if (size or listing) and "." in first_line else None)
    frames = partial(listed_frames, listing, unit) if listing else tuple
    size = size or next((Size.of(frame.image) for frame in frames()), None)
    return [
        Recording(path, "text", size, partial(time_units.in_microseconds, path, read, unit), frames, camera)
        for camera, read in cameras.items()
    ]


@contextmanager
def _open(path: Path) -> Iterator[IO[str]]:
    with ExitStack() as stack:
        raw: IO[bytes] = stack.enter_context(path.open("rb"))
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(raw))
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/") and name[-1] != "/"]
            if len(names) != 1:
                raise InputError(f"{path}: holds {len(names)} files, not one text file of events; unpack it first")
            member = archive.getinfo(names[0])
            check_compression(path, member.compress_size, member.file_size, is_text=True)
            raw = archive.open(names[0])
        yield stack.enter_context(io.TextIOWrapper(raw, "utf-8-sig", errors="replace"))


def _read_header(path: Path) -> tuple[list[str], str]:
    """Return the lines before the first event, and that event's line."""
    with _open(path) as file:
        start = next(text_blocks(path, file), "")
    header: list[str] = []
    for line in io.StringIO(start):
        if _EVENT.search(_COMMENT.sub("", line)) and not _size_in(line):
            return header, line
        header.append(line)
        if len(header) >= _MAX_HEADER_LINES or sum(map(len, header)) > _MAX_HEADER_CHARACTERS:
            break
    raise InputError(f"{path}: holds no events, which are lines of t, x, y and p")


def _size_in(line: str) -> re.Match[str] | None:
    return _SIZE.fullmatch(_COMMENT.sub("", line))


def _order_and_unit(
    path: Path, header: list[str], names: list[str] | None, fields: int, hints: Hints
) -> tuple[list[int], str | None]:
    """Return the indexes of t, x, y and p, and the unit of time if the header names one."""
    if names and (order := headings.named_order(names)):
        return order, headings.unit_in(names[order[0]]) or headings.unit_in_header(header)
    if not hints.columns and fields >= len(headings.ROLES) and (line := headings.unclear_heading(header, fields)):
        raise InputError(
            f"{path}: its heading, {short_repr(line)}, does not tell which columns are t, x, y and p; "
            "give --columns, such as txyp, where x counts columns and y rows, or name them so"
        )
    return headings.given_order(path, hints.columns, fields), headings.unit_in_header(header)


def _only_numbers(text: str, decimal_comma: bool) -> str:
    """Remove comments, quotes and separators, and turn a spreadsheet's TRUE and FALSE into 1 and 0."""
    if any(mark in text for mark in "#%/`"):
        text = _COMMENT.sub("", text)
    table = str.maketrans(",;\"'", ("." if decimal_comma else " ") + "   ")
    return _with_booleans(text.translate(table))


def _with_booleans(text: str) -> str:
    return text.lower().replace("true", "1").replace("false", "0")


def _frame_listing(path: Path) -> Path | None:
    """Return the ``images.txt`` of the Event-Camera Dataset's layout, if it can belong to no other events."""
    listing = path.with_name("images.txt")
    return listing if listing.is_file() and list(path.parent.glob(f"events*{path.suffix}")) == [path] else None
