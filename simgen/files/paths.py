"""Paths as users type them, file names as text, and the places where simgen keeps its own files."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from platformdirs import user_cache_path

from simgen.errors import InputError

Value = TypeVar("Value")

_SURROGATE = re.compile("[\ud800-\udfff]")


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expand ``~`` as a shell does: ``~name`` stays as it is if there is no such user, where pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def as_utf8(value: Value) -> Value:
    """Make text storable, by spelling each byte of a file name or argument that is not UTF-8 as in ``caf%E9``.

    Python holds such bytes as lone surrogates, which no encoder takes. Dicts, lists and tuples are converted item by
    item, and anything else is returned as it is. The result no longer names the file, so keep the path for opening it.
    """
    result: Any = value
    if isinstance(value, str):
        result = _SURROGATE.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", value)
    elif isinstance(value, dict):
        result = {as_utf8(key): as_utf8(item) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        result = [as_utf8(item) for item in value]
    return result


@contextmanager
def utf8_path(path: Path) -> Iterator[Path]:
    """Yield the path, or a temporary link to it if it is not UTF-8, for libraries that take only UTF-8 paths."""
    if not _SURROGATE.search(str(path.absolute())):
        yield path
        return
    with TemporaryDirectory(prefix="simgen-") as folder:
        (link := Path(folder, f"link{as_utf8(path.suffix)}")).symlink_to(path.absolute())
        yield link


def numbered_names(stem: str) -> Iterator[str]:
    """Yield ``stem``, ``stem-2``, ``stem-3`` and so on, for finding a name that is free."""
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))


def nearest_existing(path: Path) -> Path:
    """Return the path if it exists, even as a broken link, and otherwise the nearest folder above it that does."""
    return next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))


def cache_folder() -> Path:
    """Return the folder for what simgen can make again: ``$SIMGEN_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("SIMGEN_CACHE") or user_cache_path("simgen"))


def cache_limit_bytes() -> float:
    """Return the room that built maps may take in the cache folder: ``$SIMGEN_CACHE_GB``, or 2 GB."""
    text = os.environ.get("SIMGEN_CACHE_GB", "").strip() or "2"
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text):
        raise InputError(f"SIMGEN_CACHE_GB cannot be {text!r}: must be a number such as 0.5, or 0 to keep no maps")
    return float(text) * 1e9


def work_folder(root: Path) -> Path:
    """Return the hidden folder for an output folder's locks, logs and status files. It is never published."""
    return root / ".work"


def checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def local_lock_path(name: str) -> Path:
    """Return the path of a lock file for this user on this machine. The cache folder may be on NFS without locks."""
    return Path(tempfile.gettempdir(), f"simgen-{os.getuid()}-{name}.lock")
