"""Tell frames from events by a file's first bytes, where a suffix such as ``.npy`` or ``.dat`` is used for both."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

_VIDEO_START = re.compile(
    rb"\0\0..ftyp|\x1a\x45\xdf\xa3|RIFF....(AVI |CDXA)|\0\0\x01\xba|\x30\x26\xb2\x75\x8e\x66|FLV\x01|OggS\0", re.DOTALL
)
"""The signatures of MP4, Matroska, AVI, Video CD, MPEG, ASF, FLV and Ogg. FFmpeg's own guess is not used here, since it
also finds videos in text and in random bytes."""
_SIGNATURE_BYTES = 12
LEAST_SIDE_PX = 8
"""An array with a shorter side is a table of events."""


def holds_frames(path: Path) -> bool:
    """Return whether a file is in a usual video container, or is an array of one picture or more."""
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:  # Its reader will report a file that cannot be opened.
        return bool(_VIDEO_START.match(file.read(_SIGNATURE_BYTES))) or is_picture_array(path)
    return False


def is_picture_array(path: Path) -> bool:
    """Return whether a file is a ``.npy`` with two or more long axes."""
    if path.suffix.lower() != ".npy":
        return False
    try:
        shape = np.load(path, mmap_mode="r").shape
    except Exception:  # NumPy raises many kinds for a damaged header, which the file's reader will report.
        return False
    return sum(side >= LEAST_SIDE_PX for side in shape) >= 2


def is_numbered_array(path: Path) -> bool:
    """Return whether a file is a frame such as ``0001.npy``."""
    return any(map(str.isdigit, path.stem)) and is_picture_array(path)
