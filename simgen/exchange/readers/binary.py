"""What the readers of binary files share: a header of text lines, records of one size, and a clock that wraps."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simgen.errors import InputError
from simgen.exchange.recording import BATCH_EVENTS

_TEXT_LINE = re.compile(rb"[^\x00-\x08\x0e-\x1f]*\n")
_LEAST_SURE_BYTES = 12
"""Events do not look like text for so long."""
_LONGEST_LINE_BYTES = 100_000
_LONGEST_HEADER_BYTES = 10_000_000
"""jAER writes all of a camera's settings into the header, which takes a few hundred kilobytes."""


def read_header(path: Path, mark: bytes, last_line: str) -> tuple[list[str], int]:
    """Return the lines that start with ``mark``, without it, and the offset of the data after them.

    Older files have no ``last_line``, and their data may start with the mark too, so a line must also be text.
    One that is not still counts if a line of text follows, since jAER has written binary serial numbers.
    """
    lines: list[str] = []
    start = 0
    with path.open("rb") as file:
        while (line := file.readline(_LONGEST_LINE_BYTES)).startswith(mark):
            if not _TEXT_LINE.fullmatch(line):
                line = file.readline(_LONGEST_LINE_BYTES)
                if not (line.startswith(mark) and _TEXT_LINE.fullmatch(line) and len(line) >= _LEAST_SURE_BYTES):
                    break
            lines.append(line[len(mark) :].decode("latin-1").strip())
            start = file.tell()
            if start > _LONGEST_HEADER_BYTES:
                raise InputError(f"{path}: its header is over the limit of {_LONGEST_HEADER_BYTES // 10**6} MB")
            if lines[-1] == last_line:
                break
    return lines, start


def read_records(path: Path, start: int, dtype: np.dtype) -> Iterator[np.ndarray]:
    """Yield the file's records from the offset ``start`` to its end, in batches, none empty."""
    if (path.stat().st_size - start) % dtype.itemsize:
        raise InputError(f"{path}: truncated, since it ends within a record of {dtype.itemsize} bytes")
    with path.open("rb") as file:
        file.seek(start)
        while data := file.read(BATCH_EVENTS * dtype.itemsize):
            yield np.frombuffer(data, dtype)


class WrappingClock:
    """Turns the readings of a counter of so many bits, batch after batch, into times that never wrap.

    Only a step from near the counter's end to near its start is a wrap. A camera that was reset steps back from
    anywhere, and that step is left for the check of the events' order to find.
    """

    def __init__(self, bits: int) -> None:
        self._period = 1 << bits
        self._last: int | None = None
        self._wraps = 0

    def unwrapped(self, readings: np.ndarray) -> np.ndarray:
        """Return the readings (N) plus a period for each wrap so far, as int64."""
        readings = readings.astype(np.int64)
        if not len(readings):
            return readings
        steps = np.diff(readings, prepend=readings[0] if self._last is None else self._last)
        self._last, far = int(readings[-1]), self._period - self._period // 16
        if -far < steps.min() and steps.max() < far:
            return readings + self._wraps * self._period
        # Events that are slightly out of order can step back over the wrap again.
        wraps = self._wraps + np.cumsum((steps <= -far).astype(np.int64) - (steps >= far))
        self._wraps = int(wraps[-1])
        return readings + wraps * self._period
