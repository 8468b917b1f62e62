"""Frames kept as image files."""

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
from simgen.files import images
from simgen.files.parsing import short_repr

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff")
_LISTED = re.compile(r'"?(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)"?[\s,;]++"?([^"]*?[^"\s,;])"?[\s,;]*(?:\s#.*)?')
_LONGEST_LINE = 1000
_MOST_HEADINGS = 1000


def read_image(path: Path) -> np.ndarray:
    """uint8, grey (H, W) or RGB (H, W, 3)."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if max(size := Size(*images.image_size(path))) > MAX_SIDE_PX:
        raise InputError(f"{path}: {size} is over the limit of {MAX_SIDE_PX} pixels a side")
    image = images.read_image(path, upright=True)
    if image.dtype != np.uint8:
        white = 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
        image = np.rint((image / white).clip(0, 1) * 255).astype(np.uint8)
    return np.ascontiguousarray(image[..., 0] if image.shape[2] == 1 else image)


def from_opencv(image: np.ndarray) -> np.ndarray:
    """Grey stays grey, and BGR or BGRA becomes RGB."""
    return image if image.ndim == 2 else np.ascontiguousarray(image[..., 2::-1])


def by_number(name: str) -> list[str | int]:
    """A key that sorts ``9.png`` before ``10.png``."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def listed_frames(listing: Path, events_unit: str) -> Iterator[Frame]:
    """The frames of an ``images.txt``, whose lines hold a time and a file's name. Other lines are headings.

    Unless a heading names their unit, times with fractions are seconds, and whole ones are in the events' unit.
    """
    header, times, names = [], [], []
    for number, line in enumerate(map(str.strip, text_lines(listing, _LONGEST_LINE)), 1):
        if found := _LISTED.fullmatch(line):
            times.append(found[1].replace(",", "."))
            names.append(found[2].replace("\\", "/"))
        elif line[:1].isdigit() or number > 2 * len(times) + _MOST_HEADINGS:
            raise InputError(f"{listing}: line {number} is not a time and an image's name: {short_repr(line)}")
        elif not times:
            header.append(line)
    unit = stated_unit(listing, None, unit_in_header(header)) or (events_unit if all(map(str.isdigit, times)) else "s")
    for t_us, name in zip(to_microseconds(listing, np.array(times, float), unit).tolist(), names, strict=True):
        yield Frame(t_us, read_image(listing.parent / name))


def image_files(folder: Path) -> list[Path]:
    """A folder's images in the order of their numbers."""
    files = [path for path in folder.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES]
    if not files:
        raise InputError(f"{folder}: holds no images")
    return sorted(files, key=lambda path: by_number(path.name))


def open_stills(folder: Path) -> Recording:
    """A folder of photographs as a recording with no events and a frame each second."""
    files = image_files(folder)

    def read_frames() -> Iterator[Frame]:
        return (Frame(index * US_PER_S, read_image(path)) for index, path in enumerate(files))

    return Recording(folder, "images", Size.of(read_image(files[0])), tuple, read_frames)
