"""Reading HDF5 so that damage is always an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers Blosc)
import numpy as np

from simgen.dataset.layout import US_PER_MS
from simgen.errors import DamagedDataError, SimgenError
from simgen.events import COLUMN_DTYPES, Events

_PIECE_EVENTS = 1 << 18


@contextmanager
def open_file(path: Path) -> Iterator[h5py.File]:
    """Open a shard, and turn whatever HDF5 raises inside the block into ``DamagedDataError``.

    Test for a name with ``name in list(group)``: ``name in group`` and ``group.get`` can report damage as absence.
    """
    # Through a Python file, HDF5 takes no lock and shares no state with the caller's own handles on this shard.
    with path.open("rb") as raw:
        try:
            with h5py.File(raw, "r") as file:
                yield file
        except SimgenError:
            raise
        except (OSError, RuntimeError, LookupError, ValueError, TypeError, OverflowError) as error:
            raise DamagedDataError(f"{path}: damaged ({' '.join(str(error).split())})") from error


def read_attributes(file: h5py.File) -> dict[str, Any]:
    """The root's attributes as Python values."""
    attributes = {}
    for name in list(file.attrs):
        value = np.asarray(file.attrs[name]).tolist()
        attributes[name] = value.decode() if isinstance(value, bytes) else value
    return attributes


class StoredEvents:
    """One view's events in an open file."""

    def __init__(self, group: h5py.Group) -> None:
        self.columns = {name: group[name] for name in COLUMN_DTYPES}
        self.index = group["ms_to_idx"]

    def __len__(self) -> int:
        return len(self.columns["t"])

    def rows(self, start_us: int, end_us: int) -> slice:
        """The rows of the events with start_us <= t < end_us."""
        return slice(self._first_row_from(start_us), self._first_row_from(end_us))

    def read(self, rows: slice) -> Events:
        return Events(**{name: column[rows] for name, column in self.columns.items()})

    def _first_row_from(self, t_us: int) -> int:
        ms, rest_us = divmod(t_us, US_PER_MS)
        first = int(self.index[ms])
        if not rest_us:
            return first
        return first + int(np.searchsorted(self.columns["t"][first : int(self.index[ms + 1])], t_us))


def pieces(rows: slice) -> Iterator[slice]:
    """Cut a run of events' rows into pieces of a few megabytes, along the borders of chunks."""
    for start in range(rows.start - rows.start % _PIECE_EVENTS, rows.stop, _PIECE_EVENTS):
        yield slice(max(start, rows.start), min(start + _PIECE_EVENTS, rows.stop))
