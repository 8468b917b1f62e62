"""Write files and folders atomically, so that a kill or a full disk never leaves half of one.

Everything is written under a hidden temporary name beside its target, flushed to the disk, and then renamed.
"""

import glob
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from simgen.errors import NO_ROOM, WriteError
from simgen.files.paths import as_utf8, checksum_path


def temporary_beside(path: Path) -> Path:
    """Return a hidden name beside ``path`` that no other process or machine picks. The folder is created."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")


def target_of(temporary: Path) -> str | None:
    """Return the name that a temporary file will get, or None if this is not a temporary file."""
    found = re.fullmatch(r"\.(.+)\.[0-9a-f]{32}\.tmp", temporary.name, re.DOTALL)
    return found[1] if found else None


def find_temporaries(folder: Path, pattern: str) -> list[Path]:
    """Find the temporaries of the files and folders that a glob pattern below ``folder`` would match."""
    parents, slash, name = pattern.rpartition("/")
    return sorted(path for path in folder.glob(f"{parents}{slash}.{name}.{'?' * 32}.tmp") if target_of(path))


def remove(paths: Iterable[Path]) -> None:
    """Delete files, and folders with all that they hold."""
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def remove_leftovers(item: Path) -> None:
    """Delete the temporaries of a file and its checksum that killed writers left. The caller must hold its lock."""
    for path in (item, checksum_path(item)):
        remove(find_temporaries(path.parent, glob.escape(path.name)))


def new_folders(path: Path) -> list[Path]:
    """Return the folders above ``path`` that do not exist yet, innermost first."""
    return [folder for folder in path.parents if not folder.exists()]


def remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Report a full disk inside the block as a ``WriteError`` that names ``path``, as the system's error does not.

    A ``WriteError`` that names a temporary file is also reported under ``path``, which the user knows.
    """
    try:
        yield
    except OSError as error:
        if isinstance(error, WriteError):
            is_ours = any(target_of(Path(part)) for part in Path(error.filename).parts)
        else:
            is_ours = error.errno in NO_ROOM
        if not (is_ours and error.errno):
            raise
        raise WriteError(error.errno, os.strerror(error.errno), str(path)) from error


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write to. The file becomes ``path`` if the block succeeds, and is removed if not."""
    with write_errors(path):
        temporary = temporary_beside(path)
        try:
            yield temporary
            rename_durably(temporary, path)
        finally:
            remove([temporary])


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill. It becomes ``path`` if the block succeeds, and nothing is left if not."""
    parents = new_folders(path)
    try:
        with atomic_path(path) as temporary:
            temporary.mkdir()
            yield temporary
    finally:
        remove_empty(parents)


def write_bytes_atomically(path: Path, data: bytes) -> None:
    """Create or replace a file in one step."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


def write_text_atomically(path: Path, text: str) -> None:
    """Create or replace a UTF-8 file in one step."""
    write_bytes_atomically(path, as_utf8(text).encode())


def write_json_atomically(path: Path, value: object) -> None:
    """Create or replace a JSON file in one step. Keys are sorted, so equal values give equal bytes."""
    write_text_atomically(path, json.dumps(value, indent=2, sort_keys=True, allow_nan=False) + "\n")


def rename_durably(temporary: Path, path: Path) -> None:
    """Rename so that even after a power cut the new name holds all of the data, or does not exist."""
    _sync(temporary)
    temporary.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
