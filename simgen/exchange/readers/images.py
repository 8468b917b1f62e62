"""Frames kept as image files."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from simgen.dataset.layout import US_PER_S
from simgen.errors import InputError
from simgen.exchange.readers.columns import to_microseconds
from simgen.exchange.recording import Frame, Recording, size_of
from simgen.parsing import echo

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff")
_LISTED = re.compile(r'"?(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)"?[\s,;]+"?([^"]+?)"?[\s,;]*(?:\s#.*)?')


def read_image(path: Path) -> np.ndarray:
    """uint8, grey (H, W) or RGB (H, W, 3)."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    data = np.fromfile(path, np.uint8)
    if not len(data) or (image := cv2.imdecode(data, cv2.IMREAD_ANYCOLOR)) is None:
        raise InputError(f"{path}: truncated, damaged or not an image")
    return from_opencv(image)


def from_opencv(image: np.ndarray) -> np.ndarray:
    """Grey stays grey, and BGR or BGRA becomes RGB."""
    return image if image.ndim == 2 else np.ascontiguousarray(image[..., 2::-1])


def by_number(name: str) -> list[str | int]:
    """A key that sorts ``9.png`` before ``10.png``."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def listed_frames(listing: Path) -> Iterator[Frame]:
    """The frames of an ``images.txt``, whose lines hold seconds and a file's name. Other lines are headings."""
    with listing.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if found := _LISTED.fullmatch(line):
                (t_us,) = to_microseconds(listing, np.array([float(found[1].replace(",", "."))]), "s")
                yield Frame(int(t_us), read_image(listing.parent / found[2].replace("\\", "/")))
            elif line[:1].isdigit():
                raise InputError(f"{listing}: line {number} is not a time and an image's name: {echo(line)}")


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

    return Recording(folder, "images", size_of(read_image(files[0])), tuple, read_frames)
