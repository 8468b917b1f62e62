"""Write the parts of a shard that grow at every step: events and poses.

Their values are checked a buffer at a time, since a check's fixed overhead outweighs its work on one step's data.
"""

from collections.abc import Callable

import h5py
import numpy as np

from simgen.dataset.format import layout, rules
from simgen.dataset.format.header import Header
from simgen.dataset.write.appendable_arrays import BIT_PLANES, BYTE_PLANES, NOISY_BIT_PLANES, AppendableTable, Check
from simgen.dataset.write.compression_queue import CompressionQueue
from simgen.events import COLUMN_DTYPES, Events

Refuse = Callable[[str, str | None], None]
"""Takes the name of a part of the shard and its fault, and raises an error unless the fault is None."""

SMALL_BUFFER_ROWS = 1024
"""The buffer size for indexes, frame times and poses."""
TIMES = (np.dtype("i8"), BYTE_PLANES)

_EVENT_CODECS = {"x": NOISY_BIT_PLANES, "y": BYTE_PLANES, "t": BIT_PLANES, "p": NOISY_BIT_PLANES}
"""Chosen by measuring size and speed on street events."""
_INDEX_PIECE_MS = 1 << 16


class EventWriter:
    """Writes one view's four columns, and builds their index ``ms_to_idx`` along the way."""

    def __init__(
        self,
        file: h5py.File,
        queue: CompressionQueue,
        header: Header,
        refuse: Refuse,
        group: str,
        buffer_events: int,
        buffers: int,
    ) -> None:
        self._header, self._refuse, self._group = header, refuse, group
        columns = {f"{group}/{name}": (dtype, _EVENT_CODECS[name]) for name, dtype in COLUMN_DTYPES.items()}
        self._table = AppendableTable(file, queue, columns, buffer_events, self._on_flush, buffers)
        self._index = AppendableTable(
            file, queue, {f"{group}/ms_to_idx": (np.dtype("u8"), BIT_PLANES)}, SMALL_BUFFER_ROWS
        )
        self._count = self._indexed_ms = self._last_us = 0

    def append(self, events: Events) -> None:
        self._refuse(self._group, rules.column_fault(events))
        self._table.append(events.x, events.y, events.t, events.p)

    def finish(self) -> None:
        self._table.finish()
        self._index_up_to(layout.index_length(self._header.duration_us), np.empty(0, np.int64))
        self._index.finish()

    def _on_flush(self, *columns: np.ndarray) -> Check:
        events, not_before_us = Events(*columns), self._last_us
        if events and not_before_us <= events.t[-1] < self._header.duration_us:  # Otherwise the check below fails.
            self._last_us = int(events.t[-1])
            self._index_up_to(self._last_us // layout.US_PER_MS + 1, events.t)
            self._count += len(events)
        return lambda: self._refuse(self._group, rules.event_fault(events, self._header, not_before_us))

    def _index_up_to(self, entries: int, new_t_us: np.ndarray) -> None:
        """Extend the index to this many entries. It grows in pieces, since hours may pass without an event."""
        for first_ms in range(self._indexed_ms, entries, _INDEX_PIECE_MS):
            starts_us = np.arange(first_ms, min(first_ms + _INDEX_PIECE_MS, entries)) * layout.US_PER_MS
            self._index.append(self._count + np.searchsorted(new_t_us, starts_us))
        self._indexed_ms = entries


class PoseWriter:
    def __init__(self, file: h5py.File, queue: CompressionQueue, header: Header, refuse: Refuse) -> None:
        self._header, self._refuse = header, refuse
        columns = {"poses/t": TIMES, "poses/world_from_rig": (np.dtype(("f8", (4, 4))), BYTE_PLANES)}
        self._table = AppendableTable(file, queue, columns, SMALL_BUFFER_ROWS, self._on_flush)
        self._last_us = -1

    def append(self, t_us: int, world_from_rig: np.ndarray) -> None:
        times_us = np.array([t_us])
        self._refuse("poses", rules.time_type_fault(times_us))
        self._table.append(times_us, world_from_rig[None])

    def finish(self) -> None:
        self._table.finish()

    def _on_flush(self, t_us: np.ndarray, poses: np.ndarray) -> Check:
        after_us, self._last_us = self._last_us, int(t_us.max(initial=self._last_us))
        return lambda: self._refuse("poses", rules.time_fault(t_us, self._header, after_us) or rules.pose_fault(poses))
