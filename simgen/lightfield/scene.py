"""``LightFieldScene``: a light field on disk, with the options and the interface for reading it."""

import hashlib
import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from simgen.errors import DamagedDataError, InputError
from simgen.files.checksums import sha256_of
from simgen.files.paths import numbered_names
from simgen.lightfield.field import Grid, LightField, central_ranges
from simgen.lightfield.orientation import Orientation, measured_median_disparity, orient
from simgen.lightfield.shearing import shear
from simgen.lightfield.variants import Recipe
from simgen.seeds import stream

Layout = Literal["mosaic", "lenslet"]

UNKNOWN_LICENCE = "unknown"
SPLIT_NAMES = {"training": "train", "train": "train", "validation": "val", "val": "val", "test": "test"}
_LONGEST_NAME_BYTES = 160


@dataclass(frozen=True)
class Reading:
    """The options for finding and reading scenes, as the commands take them."""

    grid: str | None = None
    """``ROWSxCOLS``, for files that do not say."""
    layout: Layout | None = None
    """How one image holds all views: side by side (``mosaic``), or a block of views for each pixel (``lenslet``)."""
    orientation: Orientation = "check"
    """What to do about a grid whose axes are reversed or swapped."""
    white: float | None = None
    """The value that stands for white, where it is not the type's own."""
    centre: bool = True
    """Whether key frames of clips with no focus or shear are sheared so that their median disparity is zero."""
    split: str = "test"
    """The split of scenes that have none: a name, or shares such as ``train=0.8,test=0.2``."""
    set_name: str | None = None
    licence: str | None = None
    """The licence of scenes that state none."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.layout and not self.grid_shape:
            raise InputError(f"--layout {self.layout} needs the grid of views too, such as --grid 9x9")
        if self.white is not None and not 0 < self.white < math.inf:
            raise InputError(f"--white must be a positive number, not {self.white}")
        self._shares()

    @property
    def grid_shape(self) -> Grid | None:
        if self.grid is None:
            return None
        match = re.fullmatch(r"\s*([1-9]\d?)\s*(?:[xX\N{MULTIPLICATION SIGN},]\s*([1-9]\d?)\s*)?", self.grid)
        if not match:
            raise InputError(f"--grid must be ROWSxCOLS, such as 9x9, not {self.grid!r}")
        return int(match[1]), int(match[2] or match[1])

    def split_for(self, name: str) -> str:
        """Draw a scene's split, which depends on the seed and its own name alone."""
        shares = self._shares()
        return str(stream(self.seed, name, "split").choice(list(shares), p=list(shares.values())))

    def _shares(self) -> dict[str, float]:
        shares: dict[str, float] = {}
        for item in self.split.lower().split(","):
            name, _, share = (part.strip() for part in item.partition("="))
            if name not in SPLIT_NAMES or not re.fullmatch(r"(\d*\.?\d+)?", share):
                raise InputError(f"--split must be train, val, test or shares such as train=0.8,test=0.2, not {item!r}")
            shares[SPLIT_NAMES[name]] = float(share or 1)
        total = sum(shares.values())
        if not math.isclose(total, 1):
            raise InputError(f"--split: the shares in {self.split!r} must add up to 1")
        return {name: shares[name] / total for name in sorted(shares)}


@dataclass(frozen=True)
class Reader(ABC):
    """Reads one scene's files; ``readers/`` has one for each format. It keeps no file open, so it can be pickled."""

    path: Path
    grid: Grid

    origin: ClassVar[Literal["external", "shard", "benchmark"]] = "external"
    needs_centring = False

    @abstractmethod
    def read(self, rows: range, cols: range) -> LightField:
        """Return these rows and columns of views, in the files' own order."""

    def sha256(self) -> str:
        """Return a checksum of the scene's files."""
        return sha256_of(self.path)

    @property
    def label(self) -> str:
        """The name of the scene's files in messages."""
        return str(self.path)


@dataclass(frozen=True)
class LightFieldScene:
    """A light field on disk, as ``find_scenes`` returns it. ``load`` reads its views. It can be pickled."""

    name: str
    set: str
    split: str
    source: str
    """What it was read from, without any folder, so that it can be published."""
    reader: Reader = field(repr=False)
    licence: str = UNKNOWN_LICENCE
    credit: str = ""
    map: str = ""
    """The map that a simulated scene shows."""
    reading: Reading = field(default=Reading(), repr=False)
    recipe: Recipe | None = field(default=None, repr=False)
    """The variants of the benchmark that it belongs to, if any."""
    source_sha256: str = field(default="", repr=False)
    """For a benchmark's scene or a network's result, the checksum of the files that it was made from."""
    fingerprints: frozenset[str] = field(default=frozenset(), repr=False)
    """The fingerprints that its benchmark lists, if any. ``scene_fingerprints`` gives any scene's."""

    @property
    def path(self) -> Path:
        return self.reader.path

    @property
    def grid(self) -> Grid:
        return self.reader.grid

    def load(self, views: int | None = None) -> LightField:
        """Read the central ``views`` x ``views``, or all of them.

        Other tools' files have their order of views checked. Shards' key frames are centred on their median disparity,
        unless the clip has a focus or a shear, since otherwise all its disparities are positive.
        """
        return self.prepared(self.reader.read(*central_ranges(self.grid, views, self.reader.label)))

    def prepared(self, loaded: LightField) -> LightField:
        """Check the order of views that the reader has read, or centre them, as ``load`` does."""
        if self.reader.origin == "external":
            return orient(loaded, self.reading.orientation, self.path)
        return self._centred(loaded) if self.reader.needs_centring and self.reading.centre else loaded

    def _centred(self, loaded: LightField) -> LightField:
        if loaded.disparity is not None:
            median = float(np.median(loaded.disparity))
        else:
            median = measured_median_disparity(loaded.views) if loaded.grid[1] > 1 else 0
        try:
            return replace(shear(loaded, -round(median)), centring_px=-round(median))
        except InputError as error:
            raise InputError(f"{self.reader.label}: cannot be centred, as {error}; give --no-centre") from None


@contextmanager
def as_input_error() -> Iterator[None]:
    """Turn damage and unreadable files into ``InputError``, in a block that only reads a source."""
    try:
        yield
    except DamagedDataError as error:
        raise InputError(str(error)) from error
    except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror})") from error


@contextmanager
def collect_errors(unreadable: list[InputError] | None) -> Iterator[None]:
    """Add the block's ``InputError`` to the list instead of raising it, if a list is given."""
    if unreadable is None:
        yield
        return
    try:
        with as_input_error():
            yield
    except InputError as error:
        unreadable.append(error)


def joint_sha256(parts: Sequence[object]) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()


def safe_name(text: str) -> str:
    """Return a name that suits a file and BasicLFSR's loaders, which cut names at the first dot."""
    composed = unicodedata.normalize("NFC", text)  # macOS stores accents apart from their letters
    name = re.sub(r"[^\w+-]+", "_", composed).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    return name or "_"


def with_unique_names(scenes: Iterable[LightFieldScene]) -> list[LightFieldScene]:
    """Add ``-2``, ``-3`` and so on to names that repeat within a split and set."""
    taken: set[str] = set()
    return [with_unique_name(scene, taken) for scene in scenes]


def with_unique_name(scene: LightFieldScene, taken: set[str]) -> LightFieldScene:
    """Rename the scene until its lower-case ``split/set/name`` is not in ``taken``, and add that to it."""
    name = next(name for name in numbered_names(scene.name) if f"{scene.split}/{scene.set}/{name}".lower() not in taken)
    taken.add(f"{scene.split}/{scene.set}/{name}".lower())
    return replace(scene, name=name)
