"""Keep what is slow to build, such as a town, on the disk for other processes and later runs.

An entry is one file, named by a hash of its key, of all simgen's source code, of the installed libraries and of the
kind of processor. So it cannot go stale, and holds what this process would have built. Writers need no lock, since
they rename whole files into place. Whatever goes wrong, the value is built again.

Files are read and not mapped: on a network disk, a mapped file that another machine deletes would crash its reader.
"""

import io
import os
import pickle
import re
import stat
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import psutil
from llvmlite.binding import get_host_cpu_name
from xxhash import xxh3_128

from simgen.files.paths import cache_folder, cache_limit_bytes

Value = TypeVar("Value")

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = "numpy", "scipy", "shapely", "cv2", "PIL", "matplotlib", "numba", "carla"
_OUR_FILE = re.compile(r"[0-9a-f]{32}(\.[0-9a-f]{32}\.tmp)?")
_ALIGNMENT = 64
_CHECKSUM_BYTES = 16
_LEAST_FREE_BYTES = 2e9
"""A disk with less room than this is left to the data."""
_LOOKS_PER_LIMIT = 20
"""A process measures the folder at its first write, and again whenever it has written this part of the limit."""
_bytes_until_look = 0.0


def cached(key: object, build: Callable[[], Value]) -> Value:
    """Return ``build()``, from the disk if it is there.

    The key and the value must be picklable. The value may depend only on the key and on simgen's own code.
    """
    limit_bytes, code = cache_limit_bytes(), _code_hash()
    if not (limit_bytes and code):
        return build()
    text = io.BytesIO()
    pickler = pickle.Pickler(text)
    pickler.fast = True  # Else the bytes would depend on which of the key's parts are the same object.
    pickler.dump((code, key))
    name = xxh3_128(text.getvalue()).hexdigest()
    with suppress(OSError), _private_folder() as folder:
        return _read(folder, name)
    value = build()
    with suppress(OSError), _private_folder() as folder:
        _write(folder, name, value, limit_bytes)
    return value


@cache
def _code_hash() -> bytes | None:
    """A hash of all the code that builds values, or None if some is newer than this process, which may run the old."""
    code, started_s = xxh3_128(f"{sys.version} {get_host_cpu_name()}".encode()), psutil.Process().create_time()
    libraries = [Path(found.origin) for found in map(find_spec, _LIBRARIES) if found and found.origin]
    sources = sorted(_PACKAGE.rglob("*.py"))
    try:
        for path in sources:
            code.update(path.read_bytes() + b"\0")
        for path in libraries:
            code.update(bytes(path) + b"%d" % path.stat().st_mtime_ns)
        return code.digest() if all(path.stat().st_mtime < started_s for path in (*sources, *libraries)) else None
    except OSError:
        return None


@contextmanager
def _private_folder() -> Iterator[int]:
    """Open this user's folder. Unpickling runs code, so this raises ``OSError`` if anybody else can write there."""
    path = cache_folder() / f"maps-{os.getuid()}"
    path.mkdir(0o700, parents=True, exist_ok=True)
    # Files are opened through the descriptor, so that the folder cannot be swapped after the check.
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        _check_private(descriptor)
        yield descriptor
    finally:
        os.close(descriptor)


def _check_private(descriptor: int) -> None:
    status = os.fstat(descriptor)
    if status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError("others can write it")


def _read(folder: int, name: str) -> Any:
    with open(name, "rb", opener=partial(os.open, dir_fd=folder)) as file:
        _check_private(file.fileno())
        data = np.fromfile(file, np.uint8)
    body, checksum = data[:-_CHECKSUM_BYTES], xxh3_128(name.encode())
    checksum.update(body.data)
    if checksum.digest() != data[-_CHECKSUM_BYTES:].tobytes():
        raise OSError("it is damaged")
    with suppress(OSError):
        os.utime(name, dir_fd=folder)
    count = int(body[-8:].view(np.int64)[0])
    sizes = body[-8 * (count + 1) : -8].view(np.int64).tolist()
    starts = accumulate(map(_padded, sizes), initial=0)
    structure, *arrays = (body[start : start + size].data for start, size in zip(starts, sizes, strict=False))
    return pickle.loads(structure, buffers=arrays)


def _write(folder: int, name: str, value: object, limit_bytes: float) -> None:
    """A file has the pickle, each of its arrays, their sizes, their number, and a checksum that covers its name too."""
    arrays: list[pickle.PickleBuffer] = []
    parts = [memoryview(pickle.dumps(value, 5, buffer_callback=arrays.append)), *(array.raw() for array in arrays)]
    pieces = [piece for part in parts for piece in (part, bytes(_padded(len(part)) - len(part)))]
    pieces.append(np.array([*map(len, parts), len(parts)], np.int64).tobytes())
    size_bytes, disk = sum(map(len, pieces)), os.fstatvfs(folder)
    if size_bytes > limit_bytes or disk.f_bavail * disk.f_frsize < size_bytes + _LEAST_FREE_BYTES:
        return
    _make_room(folder, size_bytes, limit_bytes)
    temporary, checksum = f"{name}.{uuid.uuid4().hex}.tmp", xxh3_128(name.encode())
    try:
        # It is not flushed to the disk, since the checksum tells if a power cut has left part of it.
        with open(temporary, "xb", opener=partial(os.open, mode=0o600, dir_fd=folder)) as file:
            for piece in pieces:
                checksum.update(piece)
                file.write(piece)
            file.write(checksum.digest())
        os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary, dir_fd=folder)


def _make_room(folder: int, size_bytes: int, limit_bytes: float) -> None:
    """Delete the files that were used longest ago, which include what killed writers have left."""
    global _bytes_until_look
    _bytes_until_look -= size_bytes
    if _bytes_until_look > 0:
        return
    _bytes_until_look = limit_bytes / _LOOKS_PER_LIMIT
    files = []
    for name in filter(_OUR_FILE.fullmatch, os.listdir(folder)):
        with suppress(FileNotFoundError):
            status = os.stat(name, dir_fd=folder)
            files.append((status.st_mtime_ns, status.st_size, name))
    room_bytes = limit_bytes - size_bytes - _bytes_until_look
    for _, file_bytes, name in sorted(files, reverse=True):
        if (room_bytes := room_bytes - file_bytes) < 0:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)


def _padded(size_bytes: int) -> int:
    return size_bytes + -size_bytes % _ALIGNMENT
