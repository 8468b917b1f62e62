"""Read frames that are kept as image files: beside a text file of events, or as photographs of a checkerboard."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simgen.calibration.pixels import Size
from simgen.dataset.format.layout import US_PER_S
from simgen.errors import InputError
from simgen.exchange.readers.headings import unit_in_header
from simgen.exchange.readers.limits import text_lines
from simgen.exchange.readers.time_units import stated_unit, to_microseconds
from simgen.exchange.recording import MAX_SIDE_PX, Frame, Recording
from simgen.files.images import image_size, read_image
from simgen.files.parsing import short_repr

FRAME_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff")
FRAME_FOLDERS = ("images", "imgs", "frames")
_LISTED = re.compile(r'"?(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)"?[\s,;]++"?([^"]*?[^"\s,;])"?[\s,;]*(?:\s#.*)?')
"""Matches a time and a file's name, each with or without quotes, and an optional comment."""
_LONGEST_LINE = 1000
_MAX_HEADINGS = 1000


def read_frame(path: Path) -> np.ndarray:
    """Read an image file as a frame that a shard can store."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if max(size := Size(*image_size(path))) > MAX_SIDE_PX:
        raise InputError(f"{path}: {size} is over the limit of {MAX_SIDE_PX} pixels a side")
    return as_8bit_frame(read_image(path, upright=True))


def as_8bit_frame(image: np.ndarray) -> np.ndarray:
    """Turn an image (H, W, 1 or 3) of any depth into uint8, grey (H, W) or RGB (H, W, 3)."""
    if image.dtype != np.uint8:
        white = 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
        image = np.rint((image / white).clip(0, 1) * 255).astype(np.uint8)
    return np.ascontiguousarray(image[..., 0] if image.shape[2] == 1 else image)


def from_opencv(image: np.ndarray) -> np.ndarray:
    """Turn OpenCV's BGR or BGRA into RGB. Grey stays grey."""
    return image if image.ndim == 2 else np.ascontiguousarray(image[..., 2::-1])


def natural_sort_key(name: str) -> list[str | int]:
    """Return a key that sorts ``9.png`` before ``10.png``."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def listed_frames(listing: Path, events_unit: str) -> Iterator[Frame]:
    """Yield the frames of an ``images.txt``, whose lines hold a time and a file's name. Other lines are headings.

    Unless a heading names their unit, times with fractions are seconds, and whole ones are in the events' unit.
    """
    header, times, names = [], [], []
    for number, line in enumerate(map(str.strip, text_lines(listing, _LONGEST_LINE)), 1):
        if found := _LISTED.fullmatch(line):
            times.append(found[1].replace(",", "."))
            names.append(found[2].replace("\\", "/"))
        elif line[:1].isdigit() or number > 2 * len(times) + _MAX_HEADINGS:
            raise InputError(f"{listing}: line {number} is not a time and an image's name: {short_repr(line)}")
        elif not times:
            header.append(line)
    unit = stated_unit(listing, None, unit_in_header(header)) or (events_unit if all(map(str.isdigit, times)) else "s")
    for t_us, name in zip(to_microseconds(listing, np.array(times, float), unit).tolist(), names, strict=True):
        yield Frame(t_us, read_frame(listing.parent / name))


def image_files(folder: Path) -> list[Path]:
    """Return a folder's images in the order of their numbers."""
    files = [path for path in folder.glob("[!.]*") if path.suffix.lower() in FRAME_SUFFIXES]
    if not files:
        raise InputError(f"{folder}: holds no images")
    return sorted(files, key=lambda path: natural_sort_key(path.name))


def open_stills(folder: Path) -> Recording:
    """Open a folder of photographs as a recording with no events and one frame a second."""
    files = image_files(folder)

    def read_frames() -> Iterator[Frame]:
        return (Frame(index * US_PER_S, read_frame(path)) for index, path in enumerate(files))

    return Recording(folder, "images", Size.of(read_frame(files[0])), tuple, read_frames)
