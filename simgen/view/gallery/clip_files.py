"""Keep a file for each clip's page. It is named after the shard's checksum, so a second build draws only what is new.

A file is a script, since a page that is opened from the disk can load nothing else. Its first line marks it as ours,
its second is the clip's entry in the list, and the rest is what the clip's page shows. Both parts are JSON.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from simgen import machine
from simgen.dataset.format import layout
from simgen.dataset.read import hub
from simgen.dataset.read.label_series import find_added
from simgen.dataset.read.shard import Shard
from simgen.errors import DamagedDataError, SimgenError
from simgen.files.atomic import remove_empty, write_text_atomically
from simgen.files.checksums import stated_sha256
from simgen.files.paths import as_utf8
from simgen.lightfield.benchmark.workers import WorkerPool
from simgen.version import __version__
from simgen.view.excerpt import Excerpt
from simgen.view.gallery.clip import BRIEF, CLOSE, Entry, described_clip

PREVIEW_FOLDER, PUBLISHED_FOLDER = "preview", "gallery"
"""Where ``simgen view`` and ``simgen publish`` put a data set's gallery."""
CLIP_FILES = "clips/?/*.bin"
"""They are spread over sixteen folders, since the Hub takes only 10,000 files in one. It stores ``.bin`` with LFS,
whereas gigabytes of ``.js`` would go into the repository's Git history."""

_ENDING = "-v1.bin"
"""Raise the number when the files' contents change, so that a page is never given files that it cannot show."""
_FIRST_LINE, _END = "/* A clip of a gallery by simgen view. */ receiveClip([\n", "]);\n"
_CLOSE_MARK = "-close"
_FEW_CLIPS = 16
"""Fewer are drawn sooner than child processes start."""
_SLOW_CLIP_BYTES = 10e6
"""A larger clip takes seconds to draw in detail, which is worth a process of its own."""


class ClipChoice(NamedTuple):
    """A clip of the gallery. With a window, its page shows that part in more detail, and otherwise all of it."""

    path: Path
    window_us: tuple[int, int] | None = None


def write_clip_files(choices: Sequence[ClipChoice], root: Path, folder: Path) -> list[Entry]:
    """Write the files that ``folder`` lacks, and return each clip's entry, whose ``file`` is a name in the folder.

    What another gallery of the data set in ``root`` has is copied. A shard that cannot be read gets a warning and no
    file. The caller must hold a claim on ``CLIP_FILES``.
    """

    def kept(name: str) -> Entry | None:
        copies = (_copy(root / other / name, folder / name) for other in (PREVIEW_FOLDER, PUBLISHED_FOLDER))
        return _read_entry(folder / name) or next(filter(None, copies), None)

    named = [(_file_name(choice), choice) for choice in choices]
    entries = {name: kept(name) for name, _ in named}
    missing = {name: choice for name, choice in named if not entries[name]}
    with WorkerPool(_workers(list(missing.values())), progress=True) as pool:
        calls = [(choice, folder / name) for name, choice in missing.items()]
        results = pool.map(_draw, calls, "clip", "gallery")
        entries |= {name: None if isinstance(r, SimgenError) else r for name, r in zip(missing, results, strict=True)}
    return [entry | {"file": name} if (entry := entries[name]) else _unreadable(choice.path) for name, choice in named]


def _workers(choices: Sequence[ClipChoice]) -> int | None:
    """Return the number of processes that are to draw the clips, or None for as many as fit."""
    if len(choices) >= _FEW_CLIPS:
        return None
    slow = sum(each.path.stat().st_size > _SLOW_CLIP_BYTES for each in choices if each.window_us and each.path.exists())
    return max(min(slow, machine.cores()), 1)


def published_clip_files(mirror: hub.Mirror) -> list[str]:
    """Name the files of the gallery that a data set on the Hub has, if this release can show them."""
    names = (Path(name) for name in mirror.files if name.endswith(_ENDING))
    return ["/".join(name.parts[1:]) for name in names if name.parts[0] == PUBLISHED_FOLDER and is_clip_file(name)]


def download_clip_files(mirror: hub.Mirror, folder: Path) -> list[Entry]:
    """Copy the published files into ``folder``, and return their entries as ``write_clip_files`` does."""
    sources = {name: mirror.root / PUBLISHED_FOLDER / name for name in published_clip_files(mirror)}
    mirror.fetch(sources.values())
    entries = []
    for name, source in sources.items():
        if not (entry := _read_entry(folder / name) or _copy(source, folder / name)):
            raise DamagedDataError(f"{source}: damaged (it is not a gallery's file); --clip shows a clip without it")
        entries.append(entry | {"file": name})
    return entries


def is_clip_file(name: Path) -> bool:
    """Tell whether a path from a data set's folder is that of a clip's file in a gallery there."""
    return Path(*name.parts[1:]).match(CLIP_FILES) and len(name.parts) == 1 + len(Path(CLIP_FILES).parts)


def remove_unused(folder: Path, entries: Iterable[Entry], *, keeps_brief: bool = False) -> None:
    """Delete our files that no entry names. ``keeps_brief`` spares those that a gallery of all clips would use."""
    used = {folder / entry["file"] for entry in entries if entry["file"]}
    for path in folder.glob(CLIP_FILES):
        if path not in used and not (keeps_brief and _CLOSE_MARK not in path.name) and _read_entry(path):
            path.unlink()
            remove_empty([path.parent])


def _stamp(path: Path) -> object:
    """Return what tells a file's contents from others, without reading it."""
    with suppress(OSError):  # A run may have just moved the shard away.
        status = path.stat()
        return stated_sha256(path) or (path.name, status.st_mtime_ns), status.st_size
    return None


def _file_name(choice: ClipChoice) -> str:
    stamps = [_stamp(path) for path in (choice.path, *find_added(choice.path))]
    key = hashlib.sha256(ascii((__version__, stamps, choice.window_us)).encode()).hexdigest()
    return f"clips/{key[0]}/{key[:20]}{_CLOSE_MARK if choice.window_us else ''}{_ENDING}"


def _draw(choice: ClipChoice, path: Path) -> Entry:
    shard = Shard(choice.path)
    excerpt = Excerpt(shard, *(choice.window_us or (0, shard.header.duration_us)))
    entry, page = described_clip(excerpt, CLOSE if choice.window_us else BRIEF)
    # The pictures and their legends are nearly all of the page, and hold none of the user's text.
    texts = {key: value for key, value in page.items() if key not in ("layers", "labels")}
    return _write(path, as_utf8(entry), page | as_utf8(texts))


def _write(path: Path, entry: Entry, page: dict[str, Any]) -> Entry:
    lines = ",\n".join(json.dumps(part, separators=(",", ":")) for part in (entry, page))
    write_text_atomically(path, _FIRST_LINE + lines + _END)
    return entry


def _copy(source: Path, path: Path) -> Entry | None:
    """Copy a file if it is sound. Only its JSON is taken, so a data set from elsewhere brings no code into our page."""
    try:
        entry, page = json.loads(f"[{source.read_text('ascii').removeprefix(_FIRST_LINE).removesuffix(_END)}]")
    except (OSError, ValueError):
        return None
    return _write(path, entry, page)


def _read_entry(path: Path) -> Entry | None:
    """Return the entry in one of our files, or None for a file that is absent, cut short or somebody else's."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        if file.read(len(_FIRST_LINE)) == _FIRST_LINE.encode():
            entry = json.loads(file.readline().removesuffix(b",\n"))
            file.seek(-len(_END), os.SEEK_END)
            return entry if file.read() == _END.encode() else None
    return None


def _unreadable(path: Path) -> Entry:
    """The error itself stays off the page, since it names a local path."""
    known = {"name": path.stem, "split": layout.split_of(path), "map": layout.map_of(path), "light": "not stated"}
    warnings = {"useless": ["unreadable (simgen verify says why)"], "shortfalls": []}
    return as_utf8(known) | warnings | {"thumbnails": {}, "file": None}
