"""Finding local paths, user names and server addresses in what is about to be published."""

import getpass
import re
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from simgen.dataset.read.hdf5 import open_file
from simgen.errors import InputError
from simgen.publish.about import ABOUT, About

_USUAL_FOLDERS = "home Users root tmp var mnt media srv opt data scratch work workspace private Volumes nfs gpfs lustre"
_SAME_EVERYWHERE = {"bin", "usr", "dev"}
_IMPERSONAL = "root user admin ubuntu runner carla simgen train val test data localhost builtin events"
"""Names of accounts and machines that tell nothing, and that are also words of the data."""
_SHORTEST_NAME = 3
_JSON_KEY = re.compile(r'"[a-z0-9_]+":')
"""Keys are simgen's own words, such as max_motion_px, which a user called Max must be able to publish."""

_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_ADDRESS = (
    rf"(?<![\w.])(?=\d\d){_OCTET}(?:\.{_OCTET}){{3}}(?!\.?\d)"  # One digit first is a version, such as 0.9.16.1.
    r"|\blocalhost\b|\[[0-9a-f]*:[0-9a-f:]+\]:\d+"
)
_HOST_AND_PORT = r"(?<![\w.-])[a-z][\w.-]*:\d{4,5}(?!\.?\d)"


class Screen:
    """Refuses what would give away this machine or its user. ``about.not_private`` lists what it lets through."""

    def __init__(self, root: Path, about: About, repo: str | None) -> None:
        self._allowed = about.not_private
        own_words = " ".join([*about.authors, about.contact, repo or ""])
        users = [name for name in _user_names() if not re.search(_words([name]), own_words, re.IGNORECASE)]
        self._in_words = {"a local path": _paths(root), "a server's address": _ADDRESS}
        self._in_data = self._in_words | {
            "a server's address": f"{_ADDRESS}|{_HOST_AND_PORT}",
            "your user name": _words(users),
            "this machine's name": _words([socket.gethostname().partition(".")[0]]),
        }

    def check_words(self, about: About) -> None:
        """The publisher may well name themselves."""
        self._check(ABOUT, about.model_dump(exclude={"not_private"}), self._in_words)

    def check_data(self, texts_by_file: Mapping[str, Any]) -> None:
        for name, texts in texts_by_file.items():
            self._check(name, texts, self._in_data)

    def _check(self, where: str, texts: Any, patterns: Mapping[str, str]) -> None:
        text = _JSON_KEY.sub(" ", "\n".join(_strings(texts)))
        for allowed in self._allowed:
            text = re.sub(re.escape(allowed), " ", text, flags=re.IGNORECASE)
        for what, pattern in patterns.items():
            if found := re.search(pattern, text, re.IGNORECASE):
                raise InputError(
                    f"not published, since {where} holds {what}: {found[0]!r}. Take it out, or if it is not private, "
                    f"list it under not_private in {ABOUT}"
                )


def hdf5_texts(path: Path) -> list[Any]:
    """Every name, link and attribute's value in a file, and every array of text, whichever program put them there."""
    texts: list[Any] = []

    def add(item: h5py.HLObject) -> None:
        texts.extend(item.attrs.values())
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "OS":
            texts.append(item[()])

    def visit(name: str, link: object) -> None:
        texts.append(name)
        if isinstance(link, h5py.HardLink):
            add(file[name])
        elif isinstance(link, h5py.ExternalLink):
            texts.append(link.filename)

    with open_file(path) as file:
        add(file)
        file.visititems_links(visit)
    return sorted(set(_strings(texts)))


def _strings(value: Any) -> Iterator[str]:
    """Without the keys of mappings."""
    if isinstance(value, str | bytes):
        yield value if isinstance(value, str) else value.decode(errors="replace")
    elif isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        yield from _strings(value.tolist())
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(inner)


def _paths(root: Path) -> str:
    here = {folder.parts[1] for folder in (root.absolute(), root.resolve(), Path.home()) if len(folder.parts) > 1}
    tops = {*_USUAL_FOLDERS.split(), *here, *(folder.name for folder in Path("/").glob("*/"))} - _SAME_EVERYWHERE
    starts = rf"(?<![\w./~-])(?:/(?:{'|'.join(map(re.escape, sorted(tops)))})/|~\w*/|file://|[a-z]:\\+\w+\\|\\\\\w+\\)"
    return rf"{starts}[^\s\"']*"


def _user_names() -> set[str]:
    names = {Path.home().name}
    with suppress(KeyError, OSError):  # In a container, the user may have no name.
        names.add(getpass.getuser())
    return names


def _words(names: Iterable[str]) -> str:
    telling = sorted(name for name in names if len(name) >= _SHORTEST_NAME and name.lower() not in _IMPERSONAL.split())
    return rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, telling))})\d{{0,4}}(?![a-z0-9])" if telling else "(?!)"
