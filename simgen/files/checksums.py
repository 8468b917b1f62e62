"""``SHA256SUMS``: the list of a published folder's files, as ``sha256sum -c`` reads it."""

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
    """Each file's SHA-256 by its name. No name leads out of the folder."""
    listed = {}
    for number, line in enumerate(content.splitlines(), 1):
        match = re.fullmatch(r"([0-9a-f]{64})  ([^\\]+)", line.decode(errors="replace"))
        if not match or {"", ".", ".."} & set(match[2].split("/")):
            raise DamagedDataError(f"{label}: damaged (line {number} of {CHECKSUMS} is no checksum and file name)")
        listed[match[2]] = match[1]
    return listed


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_existing(shard: Path) -> None:
    if shard.exists():
        raise SimgenError(f"{shard}: exists already, and a shard is never overwritten")


def commit_with_checksum(temporary: Path, shard: Path) -> None:
    """Give a closed temporary its name. The checksum goes first, so a shard is never seen without it."""
    digest = sha256_of(temporary)
    refuse_existing(shard)
    write_text_atomically(checksum_path(shard), f"{digest}  {shard.name}\n")
    try:
        rename_durably(temporary, shard)
    finally:
        if not shard.exists():
            checksum_path(shard).unlink(missing_ok=True)
