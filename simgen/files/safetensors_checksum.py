"""Keep a checksum inside a safetensors file, so that it can be checked after any copy and without torch.

The metadata key ``sha256`` holds the SHA-256 that the whole file has with ``BLANK_CHECKSUM`` in that place.
"""

import hashlib
import re
from pathlib import Path
from typing import BinaryIO

from simgen.files.parsing import load_json

BLANK_CHECKSUM = {"sha256": "0" * 64}

_LENGTH_BYTES = 8
"""A safetensors file starts with the length of its JSON header, as a little-endian integer of this size."""

_LONGEST_HEADER_BYTES = 100_000_000
_CHECKSUM = re.compile(rb'"sha256":"([0-9a-f]{64})"')
"""This cannot match inside another value of the metadata, where the quotes would be escaped."""


def with_checksum(content: bytes) -> bytes:
    """Fill in the checksum of what ``safetensors`` has saved with ``BLANK_CHECKSUM`` among its metadata."""
    blank = _CHECKSUM.search(content)
    assert blank
    view = memoryview(content)
    return b"".join([view[: blank.start(1)], hashlib.sha256(content).hexdigest().encode(), view[blank.end(1) :]])


def _read_header(file: BinaryIO) -> bytes:
    """Read the header's length and the header itself."""
    length = file.read(_LENGTH_BYTES)
    return length + file.read(min(int.from_bytes(length, "little"), _LONGEST_HEADER_BYTES))


def read_metadata(path: Path) -> dict[str, str]:
    """Return the metadata in the file's header. Anything but a safetensors file raises ``ValueError`` or the like."""
    with path.open("rb") as file:
        return load_json(_read_header(file)[_LENGTH_BYTES:])["__metadata__"]


def is_intact(path: Path) -> bool:
    """Tell whether the file has a checksum and matches it."""
    with path.open("rb") as file:
        if not (stated := _CHECKSUM.search(head := _read_header(file))):
            return False
        blank = head.replace(stated[1], BLANK_CHECKSUM["sha256"].encode(), 1)
        return hashlib.file_digest(file, lambda: hashlib.sha256(blank)).hexdigest().encode() == stated[1]
