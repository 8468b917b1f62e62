"""Paths as users type them, and their names as text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from platformdirs import user_cache_path

Value = TypeVar("Value")

_SURROGATE = re.compile("[\ud800-\udfff]")


def expanded(path: str | os.PathLike[str]) -> Path:
    """As a shell does it: ``~name`` stays as it is if there is no such user, where pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def as_utf8(value: Value) -> Value:
    """Text that can be stored: each byte of a file's name or an argument that is not UTF-8 is spelt as in ``caf%E9``.

    Python holds such bytes as lone surrogates, which no encoder takes. Dicts, lists and tuples are gone through, and
    anything else is returned as it is. The result no longer names the file, so keep the path for opening it.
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
    """The path, or if it is not UTF-8 a temporary link to it, for libraries that take a path only as UTF-8 text."""
    if not _SURROGATE.search(str(path.absolute())):
        yield path
        return
    with TemporaryDirectory(prefix="simgen-") as folder:
        (link := Path(folder, f"link{as_utf8(path.suffix)}")).symlink_to(path.absolute())
        yield link


def cache_folder() -> Path:
    """Where simgen keeps what it can make again: ``$SIMGEN_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("SIMGEN_CACHE") or user_cache_path("simgen"))


def work_folder(root: Path) -> Path:
    """Claims and logs; never published."""
    return root / ".work"


def checksum_path(shard: Path) -> Path:
    return shard.with_name(f"{shard.name}.sha256")
