"""SHA-256 checksums: ``NAME.sha256`` beside one file, and ``SHA256SUMS`` for a folder. ``sha256sum -c`` reads both."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from simgen.errors import DamagedDataError, SimgenError
from simgen.files.atomic import rename_durably, write_text_atomically
from simgen.files.paths import checksum_path

CHECKSUMS = "SHA256SUMS"


def checksums_text(sha256_by_name: Mapping[str, str]) -> str:
    return "".join(f"{sha256}  {name}\n" for name, sha256 in sorted(sha256_by_name.items()))


def parse_checksums(content: bytes, label: object) -> dict[str, str]:
    """Return each listed file's SHA-256 by its name. Names that lead out of the folder are refused."""
    listed = {}
    for number, line in enumerate(content.splitlines(), 1):
        match = re.fullmatch(r"([0-9a-f]{64})  ([^\\]+)", line.decode(errors="replace"))
        if not match or {"", ".", ".."} & set(match[2].split("/")):
            raise DamagedDataError(f"{label}: damaged (line {number} of {CHECKSUMS} is no checksum and file name)")
        listed[match[2]] = match[1]
    return listed


def sha256_of(path: Path) -> str:
    """Read a whole file and return its SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stated_sha256(path: Path) -> str | None:
    """Return the SHA-256 in the checksum file beside ``path``, or None if there is no such file."""
    beside = checksum_path(path)
    return beside.read_bytes()[:64].decode(errors="replace") if beside.exists() else None


def verify_checksum(path: Path) -> None:
    """Raise ``DamagedDataError`` if ``path`` has a checksum file and does not match it."""
    if (stated := stated_sha256(path)) is not None and stated != sha256_of(path):
        raise DamagedDataError(f"{path}: damaged (its SHA-256 is not the one in {checksum_path(path).name})")


def write_checksum(path: Path, sha256: str) -> None:
    write_text_atomically(checksum_path(path), checksums_text({path.name: sha256}))


def refuse_existing(shard: Path) -> None:
    if shard.exists():
        raise SimgenError(f"{shard}: exists already, and a shard is never overwritten")


def commit_with_checksum(temporary: Path, path: Path) -> None:
    """Give a closed temporary file its name and a checksum file. An existing file is never replaced.

    The checksum is written first, so a kill at any moment leaves either no file or a whole one with its checksum.
    """
    sha256 = sha256_of(temporary)
    refuse_existing(path)
    write_checksum(path, sha256)
    try:
        rename_durably(temporary, path)
    finally:
        if not path.exists():
            checksum_path(path).unlink(missing_ok=True)
