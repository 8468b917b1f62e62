"""Read image files. The size in the header is checked first, since a file of kilobytes can decode to gigabytes."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import BmpImagePlugin, JpegImagePlugin, PngImagePlugin, PpmImagePlugin, WebPImagePlugin

from simgen.errors import InputError

MAX_PICTURE_PIXELS = 8192 * 8192
_TIFF_STARTS = (b"II", b"MM")
_OTHER_FORMATS = (
    PngImagePlugin.PngImageFile,
    JpegImagePlugin.JpegImageFile,
    BmpImagePlugin.BmpImageFile,
    PpmImagePlugin.PpmImageFile,
    WebPImagePlugin.WebPImageFile,
)
"""These read headers. ``Image.open`` has a size limit of its own, below that of a large light field's mosaic."""
_MOST_TIFF_SAMPLES = 8
_ORIENTATION_TAG = 274
_TURNS = {2: (1, -1), 3: (-1, -1), 4: (-1, 1), 5: (1, 1), 6: (1, -1), 7: (-1, -1), 8: (-1, 1)}
"""The row and column steps that undo each Exif orientation. From 5 on, the image is transposed first."""


def check_picture_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PICTURE_PIXELS:
        limit = f"{MAX_PICTURE_PIXELS // 10**6} million pixels"
        raise InputError(f"{path}: {width}x{height} is over the limit of {limit} for a picture")


def image_size(path: Path, *, upright: bool = False, is_mosaic: bool = False) -> tuple[int, int]:
    """Return the width and height of what ``read_image`` would give, from the header alone."""
    with _reading(path) as file:
        width, height, orientation = _header(path, file, is_mosaic)
    return (height, width) if upright and orientation in range(5, 9) else (width, height)


def read_image(path: Path, *, upright: bool = False, is_mosaic: bool = False) -> np.ndarray:
    """Read an image as RGB (H, W, 3) or grey (H, W, 1), in the file's own data type. Alpha is left out.

    ``upright`` applies the Exif orientation. ``is_mosaic`` lifts the limit on size, which the caller must have checked.
    """
    with _reading(path) as file:
        _, _, orientation = _header(path, file, is_mosaic)
        image = _decode_tiff(file) if _is_tiff(file) else _decode_other(file)
    if upright and orientation in _TURNS:
        row_step, column_step = _TURNS[orientation]
        image = (image.swapaxes(0, 1) if orientation >= 5 else image)[::row_step, ::column_step]
    return image[..., : 3 if image.shape[2] >= 3 else 1]


@contextmanager
def _reading(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        try:
            yield file
        except InputError:
            raise
        except (
            OSError,
            ValueError,
            TypeError,
            RuntimeError,
            LookupError,
            struct.error,
            zlib.error,
            cv2.error,
        ) as error:
            raise InputError(f"{path}: cannot be read as a grey or RGB image; it may be cut short") from error


def _is_tiff(file: IO[bytes]) -> bool:
    file.seek(0)
    start = file.read(2)
    file.seek(0)
    return start in _TIFF_STARTS


def _header(path: Path, file: IO[bytes], is_mosaic: bool) -> tuple[int, int, int]:
    """Return the width, height and Exif orientation."""
    width, height, orientation = _tiff_header(file) if _is_tiff(file) else _other_header(file)
    if not is_mosaic:
        check_picture_size(path, width, height)
    return width, height, orientation


def _other_header(file: IO[bytes]) -> tuple[int, int, int]:
    for kind in _OTHER_FORMATS:
        file.seek(0)
        with suppress(SyntaxError):  # Pillow's word for a file of another format.
            image = kind(file)
            # Without that test, Pillow would decode a PNG to look for Exif data after its pixels.
            return *image.size, image.getexif().get(_ORIENTATION_TAG, 1) if "exif" in image.info else 1
    raise ValueError("unknown format")


@contextmanager
def _first_page(file: IO[bytes]) -> Iterator[Any]:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        yield tiff.pages.first


def _tiff_header(file: IO[bytes]) -> tuple[int, int, int]:
    with _first_page(file) as page:
        if page.samplesperpixel * page.imagedepth > _MOST_TIFF_SAMPLES:
            raise ValueError("a volume, or many channels")
        return page.imagewidth, page.imagelength, int(page.tags.valueof(_ORIENTATION_TAG, 1))


def _decode_other(file: IO[bytes]) -> np.ndarray:
    """Decode with OpenCV, since Pillow cuts 16-bit colour to 8 bits."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        image = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(level)
    if image is None:
        raise ValueError("damaged")
    return image[..., None] if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _decode_tiff(file: IO[bytes]) -> np.ndarray:
    """Decode with tifffile, since OpenCV multiplies a TIFF's colours by its alpha and scrambles 16-bit planes."""
    import tifffile

    with _first_page(file) as page:
        image, kind = page.asarray(), tifffile.PHOTOMETRIC(page.photometric).name
        if kind == "PALETTE" and page.colormap is not None:
            return (page.colormap.T[image] >> 8).astype(np.uint8)
    if kind not in ("MINISBLACK", "RGB") and not (kind == "YCBCR" and page.compression == tifffile.COMPRESSION.JPEG):
        raise ValueError(kind)
    image = image * np.uint8(255) if image.dtype == bool else image
    return np.moveaxis(image, 0, -1) if page.axes == "SYX" else np.atleast_3d(image)
