"""Read image files. The size in the header is checked first, since a file of kilobytes can decode to gigabytes."""

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from simgen.errors import InputError

MAX_PICTURE_PIXELS = 8192 * 8192
_TIFF_STARTS = (b"II", b"MM")
_MAX_TIFF_SAMPLES = 8
_ORIENTATION_TAG = 274
_TURNS = {2: (1, -1), 3: (-1, -1), 4: (-1, 1), 5: (1, 1), 6: (1, -1), 7: (-1, -1), 8: (-1, 1)}
"""The row and column steps that undo each Exif orientation. From 5 on, the image is transposed first."""
_DECODING_ERRORS = (OSError, ValueError, TypeError, RuntimeError, LookupError, struct.error, zlib.error)

_Opened = tuple[int, int, int, Callable[[], np.ndarray]]
"""The width, height and Exif orientation in a file's header, and a function that decodes its pixels."""


def check_picture_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PICTURE_PIXELS:
        limit = f"{MAX_PICTURE_PIXELS // 10**6} million pixels"
        raise InputError(f"{path}: {width}x{height} is over the limit of {limit} for a picture")


def image_size(path: Path, *, upright: bool = False, is_mosaic: bool = False) -> tuple[int, int]:
    """Return the width and height of what ``read_image`` would give, from the header alone."""
    with _open_image(path, is_mosaic) as (width, height, orientation, _):
        return (height, width) if upright and orientation in range(5, 9) else (width, height)


def read_image(path: Path, *, upright: bool = False, is_mosaic: bool = False) -> np.ndarray:
    """Read an image as RGB (H, W, 3) or grey (H, W, 1), in the file's own data type. Alpha is left out.

    ``upright`` applies the Exif orientation. ``is_mosaic`` lifts the limit on size, which the caller must have checked.
    """
    with _open_image(path, is_mosaic) as (_, _, orientation, decode):
        image = decode()
    if upright and orientation in _TURNS:
        row_step, column_step = _TURNS[orientation]
        image = (image.swapaxes(0, 1) if orientation >= 5 else image)[::row_step, ::column_step]
    return image[..., : 3 if image.shape[2] >= 3 else 1]


@contextmanager
def _open_image(path: Path, is_mosaic: bool) -> Iterator[_Opened]:
    with path.open("rb") as file:
        try:
            opened = _open_tiff(file) if file.peek().startswith(_TIFF_STARTS) else _open_other(file)
            if not is_mosaic:
                check_picture_size(path, *opened[:2])
            yield opened
        except InputError:
            raise
        except _DECODING_ERRORS as error:
            raise InputError(f"{path}: cannot be read as a grey or RGB image; it may be cut short") from error


def _open_tiff(file: IO[bytes]) -> _Opened:
    import tifffile

    page = tifffile.TiffFile(file).pages.first  # It needs no closing, since the file is ours.
    if page.samplesperpixel * page.imagedepth > _MAX_TIFF_SAMPLES:
        raise ValueError("a volume, or many channels")
    return page.imagewidth, page.imagelength, int(page.tags.valueof(_ORIENTATION_TAG, 1)), partial(_decode_tiff, page)


def _open_other(file: IO[bytes]) -> _Opened:
    # Libraries are imported where they are used, since a video or a recording needs none of them.
    from PIL.BmpImagePlugin import BmpImageFile
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile
    from PIL.PpmImagePlugin import PpmImageFile
    from PIL.WebPImagePlugin import WebPImageFile

    # Pillow's header readers are called directly, since ``Image.open`` refuses a large light field's mosaic.
    for kind in PngImageFile, JpegImageFile, BmpImageFile, PpmImageFile, WebPImageFile:
        file.seek(0)
        with suppress(SyntaxError):  # Pillow raises this for a file of another format.
            image = kind(file)
            # Test ``info`` first, since ``getexif`` would decode a whole PNG to look for Exif data after its pixels.
            orientation = image.getexif().get(_ORIENTATION_TAG, 1) if "exif" in image.info else 1
            return *image.size, orientation, partial(_decode_other, file)
    raise ValueError("unknown format")


def _decode_other(file: IO[bytes]) -> np.ndarray:
    """Decode with OpenCV, since Pillow cuts 16-bit colour to 8 bits."""
    import cv2

    file.seek(0)
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        image = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise ValueError("damaged") from error
    finally:
        cv2.utils.logging.setLogLevel(level)
    if image is None:
        raise ValueError("damaged")
    return image[..., None] if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _decode_tiff(page: Any) -> np.ndarray:
    """Decode with tifffile, since OpenCV multiplies a TIFF's colours by its alpha and scrambles 16-bit planes."""
    import tifffile

    image, kind = page.asarray(), tifffile.PHOTOMETRIC(page.photometric).name
    if kind == "PALETTE" and page.colormap is not None:
        return (page.colormap.T[image] >> 8).astype(np.uint8)
    if kind not in ("MINISBLACK", "RGB") and not (kind == "YCBCR" and page.compression == tifffile.COMPRESSION.JPEG):
        raise ValueError(kind)
    image = image * np.uint8(255) if image.dtype == bool else image
    return np.moveaxis(image, 0, -1) if page.axes == "SYX" else np.atleast_3d(image)
