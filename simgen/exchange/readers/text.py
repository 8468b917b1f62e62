"""Events as lines of text: the Event-Camera Dataset's, E2VID's, v2e's, and tables with named columns."""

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
from simgen.exchange.readers import headings
from simgen.exchange.readers import time_units as columns
from simgen.exchange.readers.images import listed_frames
from simgen.exchange.readers.limits import check_compression, text_blocks
from simgen.exchange.recording import Columns, Hints, Recording
from simgen.files.parsing import short_repr

FORMAT = "text"

_COMMENT = re.compile(r"(?:#(?![A-Z/0]+[!?]|N/A)|%|//).*")
"""A spreadsheet's error, such as #DIV/0!, is no comment."""
_EVENT = re.compile(r"""^[\s,;"']*[-+]?[.,]?\d|(?:[\s,;"']{1,9}-?\d{1,20}){3}[\s"']*$""")
"""A line that starts or ends like an event is not a heading, even if it is no good as an event."""
_SIZE = re.compile(r"""[\s"']*(\d+)[\s,;"']+(\d+)[\s,;"']*""")
_MAX_HEADER_LINES = 1000
_MAX_HEADER_CHARACTERS = 100_000


@dataclass(frozen=True)
class _Table:
    path: Path
    skipped_lines: int
    fields: int
    order: list[int]
    decimal_comma: bool

    def pieces(self) -> Iterator[np.ndarray]:
        """float64 (4, N): t, x, y and p."""
        with _open(self.path) as file:
            number = self.skipped_lines + 1
            for place, block in enumerate(text_blocks(self.path, file)):
                text = block if place else block.split("\n", self.skipped_lines)[-1]
                if (rows := self._parse(text)) is None:
                    raise self._fault(text, number)
                if len(rows):
                    yield rows.T[self.order]
                number += text.count("\n")

    def _parse(self, text: str) -> np.ndarray | None:
        text = _plain(text, self.decimal_comma)
        if not text.strip():
            return np.empty((0, self.fields))
        try:
            rows = np.loadtxt(text.split("\n"), ndmin=2, comments=None)
        except ValueError:
            return None
        return rows if rows.shape[1] == self.fields >= len(self.order) else None

    def _fault(self, text: str, number: int) -> InputError:
        lines = io.StringIO(text).readlines()
        while half := len(lines) // 2:  # Parsing each line alone would take seconds.
            if self._parse("".join(lines[:half])) is None:
                lines = lines[:half]
            else:
                lines, number = lines[half:], number + half
        (line,) = lines
        cause = "is not an event" if line.endswith("\n") else "is truncated"
        wanted = f"{max(self.fields, len(self.order))} numbers with t, x, y and p"
        return InputError(f"{self.path}: line {number} {cause}: {short_repr(line.strip())} (expected {wanted})")


def open_file(path: Path, hints: Hints) -> list[Recording]:
    header, first_line = _read_header(path)
    words = re.split(r"[\s;]+", _COMMENT.sub("", first_line).strip())
    decimal_comma = len(words) >= len("txyp") and not any(word.endswith(",") for word in words)
    fields = len(_plain(first_line, decimal_comma).split())
    order, named_unit = _order_and_unit(path, header, fields, hints)
    table = _Table(path, len(header), fields, order, decimal_comma)

    size = next((Size(*map(int, found.groups())) for found in map(_size_in, header) if found), None)
    first = next(table.pieces())
    columns.check_time_column(path, *first)
    columns.check_no_thousands_marks(path, first[0], None if hints.time_unit else named_unit)
    listing, stated = _frame_listing(path), columns.stated_unit(path, hints.time_unit, named_unit)
    # E2VID's files, which start with their size, and the Event-Camera Dataset's are in seconds.
    unit = columns.event_time_unit(path, first[0], stated, "s" if (size or listing) and "." in first_line else None)

    def read_events() -> Iterator[Columns]:
        return (Columns(columns.to_microseconds(path, t, unit), x, y, p) for t, x, y, p in table.pieces())

    if listing:
        read_frames = partial(listed_frames, listing, unit)
        size = size or next((Size.of(frame.image) for frame in read_frames()), None)
        return [Recording(path, FORMAT, size, read_events, read_frames)]
    return [Recording(path, FORMAT, size, read_events)]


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
    """The lines before the first event, and that event's."""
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


def _order_and_unit(path: Path, header: list[str], fields: int, hints: Hints) -> tuple[list[int], str | None]:
    """Where t, x, y and p are, and the unit of time if the header names one."""
    if (names := headings.column_names(header, fields)) and (order := headings.named_order(names)):
        return order, headings.unit_in(names[order[0]]) or headings.unit_in_header(header)
    if not hints.columns and fields >= len(headings.ROLES) and (line := headings.unclear_heading(header, fields)):
        raise InputError(
            f"{path}: its heading, {short_repr(line)}, does not tell which columns are t, x, y and p; "
            "give --columns, such as txyp, where x counts columns and y rows, or name them so"
        )
    return columns.given_order(hints.columns), headings.unit_in_header(header)


def _plain(text: str, decimal_comma: bool) -> str:
    """Only numbers and white space."""
    if any(mark in text for mark in "#%/"):
        text = _COMMENT.sub("", text)
    table = str.maketrans(",;\"'", ("." if decimal_comma else " ") + "   ")
    return text.translate(table).lower().replace("true", "1").replace("false", "0")


def _frame_listing(path: Path) -> Path | None:
    """The ``images.txt`` of the Event-Camera Dataset's layout, if it can belong to no other events."""
    listing = path.with_name("images.txt")
    return listing if listing.is_file() and list(path.parent.glob(f"events*{path.suffix}")) == [path] else None
