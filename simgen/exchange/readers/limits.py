"""Limits that keep a small or damaged file from taking much time or memory before it is refused."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from simgen.errors import InputError

MAX_LINE_CHARACTERS = 10_000
MAX_COMPRESSION = 100
"""Recorded events shrink about tenfold at best. Only a regular pattern shrinks a hundredfold."""
_SMALL_TEXT_BYTES, _SMALL_ARRAY_BYTES = 10_000_000, 100_000_000
"""Smaller data is read in a second or two, so it is exempt from ``MAX_COMPRESSION`` and may be a test pattern."""
_BLOCK_CHARACTERS = 1 << 20


def text_blocks(path: Path, file: IO[str], longest_line: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    """Yield the text in blocks of whole lines. Iterating over the file itself would read a line of any length."""
    lines_before = 0
    while block := file.read(_BLOCK_CHARACTERS) + file.readline(longest_line + 1):
        if "\0" in block:
            raise InputError(f"{path}: is damaged or not UTF-8 text; save it as UTF-8")
        lines = block.split("\n")
        if max(map(len, lines)) > longest_line:
            number = next(n for n, line in enumerate(lines, lines_before + 1) if len(line) > longest_line)
            raise InputError(f"{path}: line {number} is longer than the limit of {longest_line:,} characters")
        lines_before += len(lines) - 1
        yield block


def text_lines(path: Path, longest_line: int) -> Iterator[str]:
    """Yield a UTF-8 file's lines, without their ends."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for block in text_blocks(path, file, longest_line):
            yield from block.removesuffix("\n").split("\n")


def check_compression(path: Path, stored_bytes: int, unpacked_bytes: int, *, is_text: bool = False) -> None:
    """Refuse a decompression bomb from the sizes that the file states, before anything is unpacked."""
    if unpacked_bytes > max(MAX_COMPRESSION * stored_bytes, _SMALL_TEXT_BYTES if is_text else _SMALL_ARRAY_BYTES):
        raise InputError(
            f"{path}: {stored_bytes:,} bytes would unpack to {unpacked_bytes:,}, over the limit of {MAX_COMPRESSION} "
            "times as many; if they are events, store them uncompressed"
        )
