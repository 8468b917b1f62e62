"""Compressing on several threads and writing on one, in the order of asking."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Packed = TypeVar("Packed")


class CompressionQueue:
    """For one thread to feed. That thread may use the file itself only between ``drain`` and the next ``put``.

    What waits is bounded by its feeder, who owns a fixed set of buffers and waits for a piece before reusing its own.
    """

    def __init__(self, threads: int) -> None:
        self._packers = ThreadPoolExecutor(threads, "simgen-pack")
        self._writer = ThreadPoolExecutor(1, "simgen-write")
        self._last: Future[None] | None = None
        self._error: BaseException | None = None

    def put(self, pack: Callable[[], Packed], write: Callable[[Packed], None]) -> Future[None]:
        """Have ``write(pack())`` done. The future raises the error of this piece or of any earlier one."""
        self._last = self._writer.submit(self._write, write, self._packers.submit(pack))
        return self._last

    def drain(self) -> None:
        """Wait until all is written. Raises the error of any piece."""
        if self._last:
            self._last.result()

    def close(self) -> None:
        """Drop what still waits, and end the threads."""
        for pool in (self._writer, self._packers):
            pool.shutdown(cancel_futures=True)

    def _write(self, write: Callable[[Packed], None], packed: Future[Packed]) -> None:
        if self._error:  # HDF5 can crash if it is used after a failed write.
            raise self._error
        try:
            write(packed.result())
        except BaseException as error:
            self._error = error
            raise
