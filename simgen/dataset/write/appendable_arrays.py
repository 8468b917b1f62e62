"""HDF5 arrays that grow chunk by chunk, with the compression done outside HDF5.

HDF5 runs its filters under a global lock, so chunks are compressed here, without the GIL, and written with
``write_direct_chunk``. The buffers are fixed, so a slow disk holds the recording up instead of filling the memory.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import cast

import h5py
import hdf5plugin
import numpy as np
from imagecodecs import blosc_encode, h5checksum_fletcher32

from simgen.dataset.write.compression_queue import CompressionQueue

Check = Callable[[], None]
"""Raises an error if a buffer's rows must not be written."""

_BIT_SHUFFLE_GROUP = 8
_CHUNK_ROWS = 1 << 14
"""A window of events is read in whole chunks, so larger chunks slow a loader down, and save under 1% of space."""
_BLOCK_BYTES = 1 << 17
"""Blosc's block size, which holds a whole chunk of times. Its default is smaller, and costs both time and space."""
_CHECKSUM_BYTES = 4
_SHORT_COPY_BYTES = 1 << 17
"""Shorter copies keep the GIL. NumPy would release it, and getting it back takes longer than they do."""


@dataclass(frozen=True)
class Codec:
    """Blosc followed by a Fletcher-32 checksum, so that a damaged chunk is caught before it is decompressed."""

    compressor: str
    shuffle: int
    level: int = 1

    @property
    def filters(self) -> dict[str, object]:
        """The keyword arguments that make h5py's ``create_dataset`` declare these filters."""
        return {**hdf5plugin.Blosc(self.compressor, self.level, self.shuffle), "fletcher32": True}

    def encode(self, chunk: np.ndarray) -> bytes:
        """Return the bytes that HDF5's own filters would store for a contiguous chunk."""
        compressed = blosc_encode(
            cast(bytes, chunk),  # It takes any buffer.
            self.level,
            compressor=self.compressor,
            shuffle=self.shuffle,
            typesize=chunk.itemsize,
            blocksize=_BLOCK_BYTES,
            numthreads=1,
        )
        return bytes(compressed) + h5checksum_fletcher32(compressed).to_bytes(_CHECKSUM_BYTES, "little")


BYTE_PLANES = Codec("zstd", hdf5plugin.Blosc.SHUFFLE)
BIT_PLANES = Codec("zstd", hdf5plugin.Blosc.BITSHUFFLE)
NOISY_BIT_PLANES = Codec("lz4", hdf5plugin.Blosc.BITSHUFFLE, 9)
"""For values whose bits are either noise or always 0. Zstandard saves 2% on those, in twice the time."""


class AppendableTable:
    """Arrays that grow together along their first axis, and reach the file a buffer at a time.

    ``columns`` gives each array's name, the type of a row (which may have a shape), and its codec. One of the
    ``buffers`` is filled while the others are compressed. ``on_flush`` sees the rows of each full buffer, and returns a
    check that runs on the compressing thread.
    """

    def __init__(
        self,
        file: h5py.File,
        queue: CompressionQueue,
        columns: Mapping[str, tuple[np.dtype, Codec]],
        buffer_rows: int,
        on_flush: Callable[..., Check] | None = None,
        buffers: int = 2,
    ) -> None:
        self._file, self._queue, self._columns, self._on_flush = file, queue, columns, on_flush
        self._buffer_rows, self._chunk_rows = buffer_rows, min(buffer_rows, _CHUNK_ROWS)
        self._max_rows: int | None = None
        self._datasets: list[h5py.h5d.DatasetID] = []
        self._flushed_rows = self._filled = 0
        self._buffers, *spare = ([np.empty(buffer_rows, row) for row, _ in columns.values()] for _ in range(buffers))
        self._spare_buffers: deque[tuple[list[np.ndarray], Future[None] | None]] = deque((one, None) for one in spare)

    def append(self, *columns: np.ndarray) -> None:
        """Append the same number of rows to each array. They are copied."""
        while len(columns[0]) >= (room := self._buffer_rows - self._filled):
            self._fill([column[:room] for column in columns])
            self._spare_buffers.append((self._buffers, self._flush()))
            self._take_next_buffers()
            columns = tuple(column[room:] for column in columns)
        self._fill(columns)

    def finish(self) -> None:
        """Flush the last rows. A table shorter than a buffer gets a chunk of its own size and a smaller index."""
        if not self._flushed_rows:
            # Blosc skips its bit shuffle unless a chunk's length is a multiple of eight.
            self._max_rows = (self._filled // _BIT_SHUFFLE_GROUP + 1) * _BIT_SHUFFLE_GROUP
            self._chunk_rows = min(self._max_rows, _CHUNK_ROWS)
        for buffer in self._buffers:  # Stale rows in the last chunk's padding would make the bytes vary.
            buffer[self._filled : self._filled + -self._filled % self._chunk_rows] = 0
        self._flush()

    def _take_next_buffers(self) -> None:
        """Switch to the oldest spare buffers, and wait until their previous rows have been written."""
        (self._buffers, written), self._filled = self._spare_buffers.popleft(), 0
        if written:
            written.result()

    def _fill(self, columns: Sequence[np.ndarray]) -> None:
        if not (rows := len(columns[0])):
            return
        for buffer, column in zip(self._buffers, columns, strict=True):
            place = buffer[self._filled : self._filled + rows]
            if place.nbytes > _SHORT_COPY_BYTES:
                place[...] = column
            else:
                place.data.cast("B")[:] = np.ascontiguousarray(column, buffer.dtype).data.cast("B")
        self._filled += rows

    def _flush(self) -> Future[None]:
        check = self._on_flush(*(buffer[: self._filled] for buffer in self._buffers)) if self._on_flush else None
        first, self._flushed_rows = self._flushed_rows, self._flushed_rows + self._filled
        return self._queue.put(
            partial(self._compress, self._buffers, self._filled, check), partial(self._write, first, self._flushed_rows)
        )

    def _compress(self, buffers: list[np.ndarray], rows: int, check: Check | None) -> list[list[bytes]]:
        if check:
            check()
        return [
            [codec.encode(buffer[first : first + self._chunk_rows]) for first in range(0, rows, self._chunk_rows)]
            for buffer, (_, codec) in zip(buffers, self._columns.values(), strict=True)
        ]

    def _write(self, first: int, stop: int, compressed: list[list[bytes]]) -> None:
        self._datasets = self._datasets or [
            _create(self._file, name, row.base, (self._chunk_rows, *row.shape), (self._max_rows, *row.shape), codec)
            for name, (row, codec) in self._columns.items()
        ]
        for dataset, (row, _), chunks in zip(self._datasets, self._columns.values(), compressed, strict=True):
            dataset.set_extent((stop, *row.shape))
            for start, chunk in zip(range(first, stop, self._chunk_rows), chunks, strict=True):
                dataset.write_direct_chunk((start, *[0] * row.ndim), chunk)


class ImageSeries:
    """An array that grows by one key frame at a time, with a chunk for each view's image.

    Every key frame has the shape and type of ``first``, whose first ``view_axes`` axes number the views.
    """

    def __init__(self, file: h5py.File, queue: CompressionQueue, name: str, first: np.ndarray, view_axes: int) -> None:
        self.shape = first.shape
        self._queue, self._view_axes = queue, view_axes
        chunk = (1,) * (1 + view_axes) + first.shape[view_axes:]
        self._create = partial(_create, file, name, first.dtype, chunk, (None, *first.shape), BYTE_PLANES)
        self._dataset: h5py.h5d.DatasetID | None = None
        self._length = 0
        self._buffer = np.empty(first.shape, first.dtype)
        self._written: Future[None] | None = None

    def append(self, images: np.ndarray) -> None:
        """Append a copy of one key frame. There is one buffer, so this waits until the last has been written."""
        if self._written:
            self._written.result()
        self._buffer[...] = images
        for view in np.ndindex(self.shape[: self._view_axes]):
            image = self._buffer[view]
            place = (self._length, *view, *[0] * image.ndim)
            self._written = self._queue.put(partial(BYTE_PLANES.encode, image), partial(self._write, place))
        self._length += 1

    def _write(self, place: tuple[int, ...], chunk: bytes) -> None:
        self._dataset = self._dataset or self._create()
        self._dataset.set_extent((place[0] + 1, *self.shape))
        self._dataset.write_direct_chunk(place, chunk)


def _create(
    file: h5py.File, name: str, dtype: np.dtype, chunk: tuple[int, ...], max_shape: tuple[int | None, ...], codec: Codec
) -> h5py.h5d.DatasetID:
    return file.create_dataset(name, (0, *max_shape[1:]), dtype, chunks=chunk, maxshape=max_shape, **codec.filters).id
