"""Writing an HDF5 file so that a full disk is an error, and not a crash.

HDF5 cannot close a file after a failed write, and then crashes the process. So it is never told of one: it writes
through a Python file that keeps in memory what the disk refuses, until the caller looks for the error.
"""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


class DeferredErrorFile(io.FileIO):
    """A new file whose writes never raise. ``check`` raises the first error instead."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "x+")
        self._error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []
        """Offsets and data, oldest first. HDF5 may read them back before it closes."""

    def check(self) -> None:
        if self._error:
            raise self._error

    def write(self, data: Any) -> int:
        start, whole = self.tell(), memoryview(data).cast("B")
        rest = whole
        try:
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error.with_traceback(None)  # The traceback would keep HDF5's own buffer alive.
        if rest:
            self._unwritten.append((start, bytes(whole)))
            self.seek(start + len(whole))
        return len(whole)

    def readinto(self, buffer: Any) -> int:
        start, whole = self.tell(), memoryview(buffer).cast("B")
        stored = os.pread(self.fileno(), len(whole), start)
        whole[:] = stored.ljust(len(whole), b"\0")
        for offset, data in self._unwritten:
            first, stop = max(start, offset), min(start + len(whole), offset + len(data))
            if first < stop:
                whole[first - start : stop - start] = data[first - offset : stop - offset]
        self.seek(start + len(whole))
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = self._error or error
            return self.tell() if size is None else size


@contextmanager
def create_hdf5(path: Path, **options: Any) -> Iterator[tuple[h5py.File, Callable[[], None]]]:
    """A new file, opened with ``h5py.File``'s options, and a function that raises ``OSError`` if a write has failed.

    Call the function after each piece of a long job, or else the rest piles up in memory. The block's end calls it too.
    """
    with DeferredErrorFile(path) as raw:
        with h5py.File(raw, "w", **options) as file:
            yield file, raw.check
        raw.check()
