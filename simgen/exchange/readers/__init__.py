"""Readers of other tools' event files: a module for each row of ``formats.IMPORT_FORMATS``, and what they share."""

from importlib import import_module
from pathlib import Path

from simgen.errors import InputError
from simgen.exchange.formats import EVENT_SUFFIXES, IMPORT_FORMATS, ImportFormat
from simgen.exchange.readers.contents import holds_frames, is_numbered_array
from simgen.exchange.readers.images import FRAME_FOLDERS, FRAME_SUFFIXES, natural_sort_key
from simgen.exchange.recording import Hints, Recording, as_bad_file, check_source

_BOXES = "*_bbox.npy"
"""Prophesee's data sets have one beside each recording."""


def open_recordings(path: Path, hints: Hints | None = None) -> list[Recording]:
    """Open an event file, and return a ``Recording`` for each of its cameras. The suffix tells the format.

    Bags, tables, AEDAT and HDF5 files may hold several cameras. A file that cannot be read raises ``InputError``.
    """
    check_source(path)
    if holds_frames(path):
        raise InputError(f"{path}: holds frames, not events")
    if (found := _format_of(path)) is None:
        raise InputError(f"{path}: not an event recording, which is a {', '.join(EVENT_SUFFIXES)} file or a ROS 2 bag")
    with as_bad_file(path, found.name):
        found = _format_by_magic(path) or found
    reader = import_module(f"{__name__}.{found.module}")
    with as_bad_file(path, found.name):
        return reader.open_file(path, hints or Hints())


def is_recording(path: Path) -> bool:
    """Return whether the path is named like an event file or is a ROS 2 bag, or is a folder of those.

    Anything else is taken for frames.
    """
    return all(map(_format_of, event_files(path)))


def event_files(path: Path) -> list[Path]:
    """Return the event files of a folder that has no frames, in the order of their numbers; or else the path itself."""
    if not path.is_dir() or _format_of(path):
        return [path]
    inside = list(path.glob("[!.]*"))
    if any(file.name in FRAME_FOLDERS or file.suffix.lower() in FRAME_SUFFIXES for file in inside):
        return [path]
    if not any("events" in file.stem.lower() for file in inside) and any(map(is_numbered_array, inside)):
        return [path]
    # Notes, poses, a calibration or DSEC's rectify_map.h5 may lie beside a recording.
    formats = {file: found for file in inside if (found := _format_of(file)) and not file.match(_BOXES)}
    named = [file for file in formats if "events" in file.stem.lower()]
    files = named or [file for file in formats if not formats[file].is_common_suffix]
    return sorted(files, key=lambda file: natural_sort_key(file.name)) or [path]


def _format_by_magic(path: Path) -> ImportFormat | None:
    """All versions of AEDAT go by the suffix ``.aedat``, and jAER's first by ``.dat``."""
    if path.is_dir():
        return None
    with path.open("rb") as file:
        start = file.read(max(len(row.magic) for row in IMPORT_FORMATS))
    return next((row for row in IMPORT_FORMATS if row.magic and start.startswith(row.magic)), None)


def _format_of(path: Path) -> ImportFormat | None:
    if path.is_dir():
        return next((row for row in IMPORT_FORMATS if row.folder_marker and (path / row.folder_marker).is_file()), None)
    found = next((row for row in IMPORT_FORMATS if path.suffix.lower() in row.suffixes), None)
    return None if not found or holds_frames(path) else found
