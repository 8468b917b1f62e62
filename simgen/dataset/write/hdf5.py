"""Low-level HDF5 writing: every byte that a reader needs is under a checksum, and a full disk is a clean error."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from simgen.dataset.format.layout import View
from simgen.dataset.write.appendable_arrays import BYTE_PLANES
from simgen.errors import InputError, WriteError
from simgen.files.atomic import write_errors
from simgen.files.paths import as_utf8

MAX_ATTRIBUTE_BYTES = 64_000
"""An attribute that stays in the root's header can take 64 KiB at most."""
_MAX_ATTRIBUTES = 65_535
_METADATA_CACHE_BYTES = 32 << 10
_METADATA_BYTES_PER_VIEW = 96 << 10
"""Room for the last blocks of a view's chunk indexes, which each write would otherwise read again."""
_FAILED_WRITE = re.compile(r"(?:write failed|unable to extend|unable to close).*?errno = ([1-9][0-9]*)", re.DOTALL)


def _unbuffered_access() -> h5py.h5p.PropFAID:
    """Turn off HDF5's buffers. HDF5 crashes if flushing a buffer fails while it closes an array."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_cache(0, 1, 0, 1.0)
    access.set_sieve_buf_size(0)
    access.set_file_locking(False, True)
    return access


@contextmanager
def writing_hdf5(path: Path) -> Iterator[None]:
    """Report HDF5's failed writes as ``WriteError``. Some of h5py's errors state the cause only as text."""
    try:
        with write_errors(path):
            yield
    except (OSError, RuntimeError, ValueError) as error:
        if not (failed := _FAILED_WRITE.search(str(error))):
            raise
        raise WriteError(int(failed[1]), os.strerror(int(failed[1])), str(path)) from error


@contextmanager
def create_hdf5(path: Path) -> Iterator[h5py.File]:
    """Create an HDF5 file in which a full disk raises ``WriteError``. It has no chunk cache, so write whole chunks."""
    with writing_hdf5(path):
        access = _unbuffered_access()
        access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)  # as h5py does, for old readers
        file = h5py.File(h5py.h5f.create(os.fsencode(path), h5py.h5f.ACC_EXCL, fapl=access))
        try:
            yield file
            file.close()
        finally:
            close_failed(file)


def close_failed(file: h5py.File) -> None:
    """Close a file after a failure, ignoring further errors so that they do not hide the first."""
    with suppress(OSError, RuntimeError):
        file.close()


def create_shard_file(path: Path, event_views: int) -> h5py.File:
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_obj_track_times(False)  # Equal clips give equal files.
    # Past eight attributes HDF5 would move them to a heap, which leaves those over 4 kB without a checksum.
    creation.set_attr_phase_change(_MAX_ATTRIBUTES, _MAX_ATTRIBUTES)

    access = _unbuffered_access()
    access.set_libver_bounds(h5py.h5f.LIBVER_V110, h5py.h5f.LIBVER_V110)  # checksums on all metadata
    # The metadata cache has a fixed size, since by default it would grow with the clip.
    cache_bytes = _METADATA_CACHE_BYTES + event_views * _METADATA_BYTES_PER_VIEW
    cache = access.get_mdc_config()
    cache.set_initial_size = True
    cache.initial_size = cache.min_size = cache.max_size = cache_bytes
    access.set_mdc_config(cache)
    return h5py.File(h5py.h5f.create(os.fsencode(path), h5py.h5f.ACC_EXCL, fcpl=creation, fapl=access))


def write_attributes(file: h5py.File, attributes: Mapping[str, Any]) -> None:
    """Store numbers as they are, dicts and lists as JSON, and nothing for None.

    Text is stored at a fixed length, since HDF5 keeps variable-length strings in a heap that has no checksum.
    """
    for name, value in as_utf8(dict(attributes)).items():
        if isinstance(value, dict | list | tuple):
            value = json.dumps(value, sort_keys=True, allow_nan=False)
        if isinstance(value, str):
            text = value.encode()
            if len(text) > MAX_ATTRIBUTE_BYTES:
                raise InputError(f"attribute {name} takes {len(text)} bytes; the limit is {MAX_ATTRIBUTE_BYTES}")
            file.attrs[name] = np.array(text, h5py.string_dtype("utf-8", max(len(text), 1)))
        elif np.ndim(value) == 0 and np.asarray(value).dtype.kind in "biuf":
            file.attrs[name] = value
        elif value is not None:
            raise InputError(f"attribute {name} must be text, a 64-bit number, a dict or a list, not {value!r}")


def write_array(file: h5py.File, name: str, array: np.ndarray) -> None:
    """Store a small array whole."""
    file.create_dataset(name, data=array, chunks=array.shape, fletcher32=True)


def write_view_image(file: h5py.File, name: str, grid: tuple[int, int], view: View, image: np.ndarray) -> None:
    """Store one view's part of an array (rows, cols, H, W[, C]) with a chunk for each view."""
    if name not in file:
        shape, chunks = (*grid, *image.shape), (1, 1, *image.shape)
        file.create_dataset(name, shape, image.dtype, chunks=chunks, **BYTE_PLANES.filters)
    file[name][view] = image


def copy_stored(node: h5py.Group | h5py.Dataset, file: h5py.File) -> None:
    """Copy a group or a chunked array to the same name in ``file``, chunk by chunk and without decoding.

    HDF5's own copy aborts the process if a write fails. Below a shard's root there are no attributes to copy.
    """
    if isinstance(node, h5py.Group):
        file.create_group(node.name)
        for name in list(node):
            copy_stored(node[name], file)
        return
    source, offsets = node.id, []
    creation = source.get_create_plist()
    creation.set_obj_track_times(False)
    copy = h5py.h5d.create(file.id, node.name.encode(), source.get_type(), source.get_space(), creation)
    source.chunk_iter(lambda chunk: offsets.append(chunk.chunk_offset))
    for offset in offsets:
        skipped_filters, content = source.read_direct_chunk(offset)
        copy.write_direct_chunk(offset, content, skipped_filters)


def stored_bytes(node: h5py.Group | h5py.Dataset) -> int:
    """Return the space that a group or array takes in its file, with HDF5's own headers and indexes."""
    info = h5py.h5o.get_info(node.id)
    own = info.hdr.space.total + info.meta_size.obj.index_size + info.meta_size.obj.heap_size
    if isinstance(node, h5py.Dataset):
        return own + node.id.get_storage_size()
    return own + sum(stored_bytes(member) for member in node.values())
