"""Readers of other tools' event files. Each module has ``open_file(path, hints)``, which gives the file's cameras."""

from importlib import import_module
from pathlib import Path

from simgen.errors import InputError
from simgen.exchange.readers.images import IMAGE_SUFFIXES, by_number
from simgen.exchange.recording import Hints, Recording, reading

_READERS = {
    "aedat4": (".aedat4",),
    "hdf5": (".h5", ".hdf5"),
    "text": (".txt", ".csv", ".tsv", ".zip"),
    "numpy_files": (".npy", ".npz"),
    "rosbag": (".bag", ".db3", ".mcap"),
}
SUFFIXES = tuple(suffix for suffixes in _READERS.values() for suffix in suffixes)
VIDEO_SUFFIXES: tuple[str, ...] = (
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".wmv",
    ".mpg",
    ".mpeg",
    ".ts",
    ".mts",
    ".flv",
)
VIDEO_SUFFIXES += (".y4m", ".gif")
FRAME_FOLDERS = ("images", "imgs", "frames")


def is_video(path: Path) -> bool:
    """Whether the name is that of a video, or the path a folder that is no recording."""
    return not is_recording(path) if path.is_dir() else path.suffix.lower() in VIDEO_SUFFIXES


def is_recording(path: Path) -> bool:
    """Whether the name is that of an event file or a ROS 2 bag, or the path a folder of those."""
    return all(map(_reader_name, event_files(path)))


def event_files(path: Path) -> list[Path]:
    """The event files of a folder that has no frames, in the order of their numbers; or else the path itself."""
    if not path.is_dir() or _reader_name(path):
        return [path]
    inside = list(path.glob("[!.]*"))
    if any(file.name in FRAME_FOLDERS or file.suffix.lower() in IMAGE_SUFFIXES for file in inside):
        return [path]
    # Notes, poses, a calibration or DSEC's rectify_map.h5 may lie beside a recording.
    named = [file for file in inside if _reader_name(file) and "events" in file.stem.lower()]
    files = named or [file for file in inside if _reader_name(file) not in (None, "text")]
    return sorted(files, key=lambda file: by_number(file.name)) or [path]


def open_recordings(path: Path, hints: Hints | None = None) -> list[Recording]:
    """The cameras in a file: one, except in a bag or a stereo AEDAT4 file."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if (name := _reader_name(path)) is None:
        raise InputError(f"{path}: not an event recording, which is a {', '.join(SUFFIXES)} file or a ROS 2 bag")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path}: is empty")
    reader = import_module(f"{__name__}.{name}")
    with reading(path, reader.FORMAT):
        return reader.open_file(path, hints or Hints())


def _reader_name(path: Path) -> str | None:
    if path.is_dir():
        return "rosbag" if (path / "metadata.yaml").is_file() else None
    return next((name for name, suffixes in _READERS.items() if path.suffix.lower() in suffixes), None)
