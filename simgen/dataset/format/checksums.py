"""``SHA256SUMS``: the list of a published folder's files, as ``sha256sum -c`` reads it."""

import re
from collections.abc import Mapping

from simgen.errors import DamagedDataError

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
