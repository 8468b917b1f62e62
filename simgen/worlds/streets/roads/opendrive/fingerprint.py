"""Hash the roads of an OpenDRIVE file, so that a town is recognised however its file was saved."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from simgen.worlds.streets.roads.opendrive.reader import parse

_NOTES = ("header", "userData")
"""Elements left out of the hash. They hold dates, names and an editor's own data, and nothing is built from them."""


def roads_sha256(path: Path) -> str | None:
    """Hash the file's elements and attributes, or return None if it is not OpenDRIVE.

    Line endings, encoding, indentation, comments, the header, the order of attributes and the spelling of numbers do
    not count. Plans store the hash, so the way in which it is computed must never change.
    """
    try:
        root = parse(path.read_bytes())
    except ValueError:
        return None
    digest = hashlib.sha256()
    for record in _records(root):
        digest.update(json.dumps(record).encode())
    return digest.hexdigest()


def _records(root: Element) -> Iterator[tuple[int, str, list[tuple[str, float | str]]]]:
    """Yield each element's depth, tag and attributes, in the file's order."""
    waiting = [(0, child) for child in reversed(root)]
    while waiting:
        depth, element = waiting.pop()
        if element.tag not in _NOTES:
            yield depth, element.tag, [(key, _value(text)) for key, text in sorted(element.items())]
            waiting += [(depth + 1, child) for child in reversed(element)]


def _value(text: str) -> float | str:
    try:
        return float(text) + 0.0  # The sum turns -0.0 into 0.0.
    except ValueError:
        return text
