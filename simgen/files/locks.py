"""Lock output folders and the files in them. Every command claims what it is about to write.

A claim is a lease: a file in the folder's ``.work`` that its holder keeps touching. That needs no lock service, which
NFS and Lustre are often mounted without. A dead process's claim is free at once on its own machine, and on others
when the lease expires. Only a claim's holder writes the files that it covers, so any temporary of those files that a
new holder finds was left by a killed process, and is removed.
"""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import SoftFileLease, Timeout

from simgen.errors import InputError
from simgen.files.atomic import (
    find_temporaries,
    new_folders,
    remove,
    remove_empty,
    remove_leftovers,
    target_of,
    write_errors,
)
from simgen.files.paths import nearest_existing, work_folder

_LEASE_S = 180.0
"""A lease expires after this long untouched. NFS caches a file's times for a minute, so it must be longer."""
_TOUCHES_PER_LEASE = 60
_POLL_S = 0.05
_QUIET_WAIT_S = 4.0
"""The wait before "waiting for" is printed: a little longer than the time between two touches of a lease."""
_IGNORED_PREFIXES = (".", "lost+found", "Thumbs.db", "desktop.ini", "@eaDir")
"""File systems, file browsers and Git put names that start like this into an otherwise empty folder."""


def lies_in(path: Path, folder: Path) -> bool:
    """Tell whether ``path`` is the folder or is below it, however either is spelled or linked."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def check_output(root: Path, *, marker: str | None = None, sources: Iterable[Path] = ()) -> None:
    """Raise ``InputError`` unless a command may write to the folder, which need not exist. Nothing is changed.

    With ``marker``, such as ``dataset.json``, the folder must be empty or hold that file. Without it the folder may
    hold anything, and the caller must itself refuse to replace a file that it did not make. None of ``sources`` may
    lie in the folder.
    """
    place = nearest_existing(root)
    if place.is_symlink() and not place.exists():
        raise InputError(f"--out: {place} is a link to {place.readlink()}, which does not exist")
    if not place.is_dir():
        raise InputError(f"--out: {place} is a file, not a folder")
    if not os.access(place, os.W_OK | os.X_OK):
        raise InputError(f"--out: {place} cannot be written to; choose another folder")
    for source in sources:
        if lies_in(source, root):
            raise InputError(f"{source}: lies in --out, among this command's own output; choose another --out")
    if marker and place == root:
        # Listed once, since another command may be writing the marker, and then other files, just now.
        names = sorted(path.name for path in root.iterdir())
        if marker not in names and (foreign := [name for name in names if not name.startswith(_IGNORED_PREFIXES)]):
            raise InputError(f"{root} holds other files ({foreign[0]!r}) and no {marker}; choose a new or empty --out")


@contextmanager
def claim_folder(
    root: Path,
    *,
    marker: str | None = None,
    sources: Iterable[Path] = (),
    files: Iterable[str] = ("*",),
    name: str = "folder",
    wait: bool = False,
) -> Iterator[None]:
    """Check the folder as ``check_output`` does, and lock ``files`` in it until the block ends.

    ``files`` are glob patterns below the folder. Commands that write different files of one folder side by side give
    their claims different ``name``s. If another command holds the claim, this raises ``InputError``, or with ``wait``
    waits for its turn. A new folder that stays empty is removed.
    """
    check_output(root, marker=marker, sources=sources)
    with _holding(work_folder(root.absolute()) / f"{name}.lease", root, wait=wait):
        check_output(root, marker=marker)  # Another command may have got here since the first check.
        for pattern in files:
            remove(find_temporaries(root, pattern))
        yield


@contextmanager
def claim_item(root: Path, path: Path, *, wait: bool = True) -> Iterator[None]:
    """Lock one file or folder below ``root`` until the block ends, while other commands write others.

    Check whether it exists inside the block. Items of one name share a claim, in any split and in upper or lower case.
    """
    with _holding(item_lease_path(root, path.name), path, wait=wait):
        remove_leftovers(path)
        yield


@contextmanager
def claim_new_file(path: Path) -> Iterator[None]:
    """Lock the name of a file that is about to be written, and raise ``InputError`` if the file exists."""
    check_output(path.parent)
    with claim_item(path.parent, path):
        if path.exists():
            raise InputError(f"{path}: exists already, and is never overwritten; choose another name")
        yield


def remove_dead_temporaries(root: Path, pattern: str) -> None:
    """Remove the temporaries of the items that match a glob pattern, except where a command holds the item's claim."""
    for temporary in find_temporaries(root, pattern):
        path = item_lease_path(root, str(target_of(temporary)))
        with suppress(OSError):  # What is left here, the next command finds.
            if try_acquire(held := new_lease(path)):
                try:
                    remove([temporary])
                finally:
                    held.release()
                    remove_empty(path.parents[:2])


def item_lease_path(root: Path, name: str) -> Path:
    """Return the lease file of an item. A shard and its checksum file share that of their clip's name."""
    clip = name.removesuffix(".sha256").removesuffix(".h5")
    return work_folder(root.absolute()) / "claims" / f"{clip.lower()}.lease"


def new_lease(path: Path) -> SoftFileLease:
    return SoftFileLease(
        path, lease_duration=_LEASE_S, heartbeat_interval=_LEASE_S / _TOUCHES_PER_LEASE, thread_local=False
    )


def try_acquire(held: SoftFileLease) -> bool:
    """Take the lease if it is free, without waiting, and tell whether it is now ours."""
    for _ in range(3):  # A try may only clear away a dead holder's file, or find that its folder was just removed.
        with suppress(Timeout, FileNotFoundError, FileExistsError):
            held.acquire(blocking=False)
            return True
    return False


@contextmanager
def _holding(path: Path, output: Path, *, wait: bool) -> Iterator[None]:
    work = next(folder for folder in path.parents if folder.name == work_folder(output).name)
    folders, held = [path.parent, work, *new_folders(work)], new_lease(path)
    try:
        with write_errors(output):
            _acquire(held, output, wait=wait)
        try:
            yield
        finally:
            held.release()
    finally:
        remove_empty(folders)


def _acquire(held: SoftFileLease, output: Path, *, wait: bool) -> None:
    """Wait for the lease, or without ``wait`` raise ``InputError`` as soon as its holder is known to be alive.

    A holder on another machine is known to be alive only once its lease is touched again. It may well be dead, for
    example after a cluster has moved a job.
    """
    started_s, touches_ns, said = time.monotonic(), set(), False
    while not try_acquire(held):
        if owner := held.owner:
            # Opened, because NFS would answer a plain stat from its cache.
            with suppress(FileNotFoundError), Path(held.lock_file).open("rb") as file:
                touches_ns.add(os.fstat(file.fileno()).st_mtime_ns)
            who = f"another simgen command (process {owner.pid} on {owner.hostname.partition('?')[0]})"
            is_alive = len(touches_ns) > 1 or _has_open(owner.pid, held.lock_file)
            if is_alive and not wait:
                raise InputError(f"{output}: {who} is writing it; wait for that to end, or choose another --out")
            if not said and time.monotonic() - started_s > _QUIET_WAIT_S:
                limit = "" if is_alive else f"; if it has died, this takes {_LEASE_S / 60:g} minutes"
                print(f"{output}: waiting for {who}{limit}", file=sys.stderr, flush=True)
                said = True
        time.sleep(_POLL_S)


def _has_open(pid: int, path: str) -> bool:
    """Tell whether a process of this machine has the file open, as a lease's holder does even when suspended."""
    with suppress(psutil.Error):
        return os.path.realpath(path) in (file.path for file in psutil.Process(pid).open_files())
    return False
