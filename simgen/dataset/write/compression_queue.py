"""Compress chunks on a thread pool, and write them in order on one more thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Compressed = TypeVar("Compressed")


class CompressionQueue:
    """Chunks are written in the order in which they were put, so a file's bytes do not depend on ``threads``.

    One thread feeds the queue, and may use the file itself only between ``drain`` and the next ``put``. The queue has
    no limit of its own: the feeder has a fixed set of buffers, and waits for each to be written before it fills it
    again.
    """

    def __init__(self, threads: int) -> None:
        self._compressors = ThreadPoolExecutor(threads, "simgen-compress")
        self._writer = ThreadPoolExecutor(1, "simgen-write")
        self._last: Future[None] | None = None
        self._error: BaseException | None = None

    def put(self, compress: Callable[[], Compressed], write: Callable[[Compressed], None]) -> Future[None]:
        """Schedule ``write(compress())``. The future raises the error of this chunk or of any earlier one."""
        self._last = self._writer.submit(self._write, write, self._compressors.submit(compress))
        return self._last

    def drain(self) -> None:
        """Wait until everything is written, and raise the error of any chunk."""
        if self._last:
            self._last.result()

    def close(self) -> None:
        """Drop the chunks that still wait, and end the threads."""
        for pool in (self._writer, self._compressors):
            pool.shutdown(cancel_futures=True)

    def _write(self, write: Callable[[Compressed], None], compressed: Future[Compressed]) -> None:
        if self._error:  # HDF5 can crash if it is used after a failed write.
            raise self._error
        try:
            write(compressed.result())
        except BaseException as error:
            self._error = error
            raise
