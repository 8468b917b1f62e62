"""A safetensors file that carries its own checksum, so that it can be checked after any copy and without torch.

The metadata key ``sha256`` holds the SHA-256 of the whole file as it is with ``BLANK_CHECKSUM`` in that place.
"""

import hashlib
import re
from pathlib import Path
from typing import BinaryIO

BLANK_CHECKSUM = {"sha256": "0" * 64}

LENGTH_BYTES = 8
"""The file opens with the length of its JSON header."""

_LONGEST_HEADER_BYTES = 100_000_000
_SEAL = re.compile(rb'"sha256":"([0-9a-f]{64})"')
"""Within other metadata, the quotes would be escaped."""


def with_checksum(content: bytes) -> bytes:
    """From what ``safetensors`` saves when the metadata includes ``BLANK_CHECKSUM``."""
    blank = _SEAL.search(content)
    assert blank
    view = memoryview(content)
    return b"".join([view[: blank.start(1)], hashlib.sha256(content).hexdigest().encode(), view[blank.end(1) :]])


def read_header(file: BinaryIO) -> bytes:
    """With its length before it."""
    length = file.read(LENGTH_BYTES)
    return length + file.read(min(int.from_bytes(length, "little"), _LONGEST_HEADER_BYTES))


def is_intact(path: Path) -> bool:
    """Whether every bit is as it was sealed."""
    with path.open("rb") as file:
        if not (seal := _SEAL.search(head := read_header(file))):
            return False
        blank = head.replace(seal[1], BLANK_CHECKSUM["sha256"].encode(), 1)
        return hashlib.file_digest(file, lambda: hashlib.sha256(blank)).hexdigest().encode() == seal[1]
