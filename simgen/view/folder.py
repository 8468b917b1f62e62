"""Writing a page with its pictures, or one animation, without replacing a file of the user's."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from simgen.errors import InputError
from simgen.files.atomic import write_bytes_atomically, write_text_atomically
from simgen.files.locks import claim_folder, claim_new_file
from simgen.files.paths import as_utf8, expanded, numbered_names
from simgen.view.drawing import Figure
from simgen.view.page import SIGNATURE

_INDEX = "index.html"


def page_root(path: Path, out: Path | None) -> Path:
    """The folder for the page about ``path``."""
    return expanded(out or (path / "preview" if path.is_dir() else f"{path.stem}-preview"))


class PageFolder:
    """A folder that is held for one page. Only an earlier page, and the pictures that it shows, are replaced."""

    def __init__(self, root: Path) -> None:
        self.index = root / _INDEX
        earlier = self.index.read_bytes() if self.index.exists() else SIGNATURE.encode()
        if SIGNATURE.encode() not in earlier:
            raise InputError(f"{self.index}: exists and is not a preview; choose another folder")
        self._replaceable = {unquote(name) for name in re.findall(rb'<img src="([^"]*)"', earlier)}
        self._written: set[str] = set()

    def save(self, figure: Figure, prefix: str) -> Figure:
        """Write the picture, and return the figure with the file's name and without the data."""
        paths = (self.index.with_name(f"{prefix}-{figure.file_name}") for prefix in numbered_names(as_utf8(prefix)))
        path = next(path for path in paths if self._may_write(path, figure.data))
        write_bytes_atomically(path, figure.data)
        self._written.add(path.name.lower())
        return replace(figure, file_name=path.name, data=b"")

    def finish(self, html: str) -> Path:
        write_text_atomically(self.index, as_utf8(html))
        return self.index

    def _may_write(self, path: Path, data: bytes) -> bool:
        if path.name.lower() in self._written or path.is_dir():
            return False
        # A killed command's pictures are in no page, but they are the same again.
        return not path.exists() or path.name in self._replaceable or path.read_bytes() == data


@contextmanager
def page_folder(root: Path) -> Iterator[PageFolder]:
    with claim_folder(root, files=(_INDEX, "*.png", "*.gif", "*.svg"), name="view", wait=True):
        yield PageFolder(root)


def write_gif(path: Path, draw: Callable[[], bytes]) -> None:
    """``draw`` is called only once the name is known to be free."""
    if path.suffix.lower() != ".gif":
        raise InputError(f"{path}: an animation's name must end in .gif")
    with claim_new_file(path):
        write_bytes_atomically(path, draw())
