"""Split a table of events by the columns that tell its cameras apart, so that no two cameras are merged into one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from simgen.errors import InputError
from simgen.exchange.readers import headings
from simgen.exchange.readers.headings import CAMERA, LEFT_OUT, ROLES
from simgen.files.parsing import short_repr

_MAX_CAMERAS = 17 * 17

ReadBatches = Callable[[], Iterator[Sequence[np.ndarray]]]
"""Yields some columns of a table, batch by batch."""


class ColumnRoles(NamedTuple):
    """What a table's columns hold. Each list has their places, from 0."""

    names: Sequence[str]
    """Every column's name, which is empty if it has none."""
    events: list[int]
    """t, x, y and p."""
    cameras: list[int]
    doubtful: list[int]
    """Those that nothing explains. They are left out, unless their values look like cameras."""

    @classmethod
    def of(cls, names: Sequence[str], events: list[int], columns: str | None) -> Self:
        """Decide on the columns beside ``events``, by their letters in ``--columns`` or else by their names."""
        given = headings.given_letters(columns).ljust(len(names))
        others = {
            place: given[place] if given[place] in (CAMERA, LEFT_OUT) else headings.further_role(name)
            for place, name in enumerate(names)
            if place not in events
        }
        cameras, doubtful = ([place for place, role in others.items() if role == kind] for kind in (CAMERA, None))
        return cls(names, events, cameras, doubtful)

    @property
    def wanted(self) -> list[int]:
        """The columns that a reader must yield, in this order."""
        return self.events + self.cameras + self.doubtful

    def letters(self, cameras: Sequence[int]) -> str:
        """Return the ``--columns`` that takes these columns for the camera."""
        known = dict(zip(self.events, ROLES, strict=True)) | dict.fromkeys(cameras, CAMERA)
        return "".join(known.get(place, LEFT_OUT) for place in range(len(self.names)))

    def title(self, place: int) -> str:
        return f"column {short_repr(self.names[place].strip() or place + 1)}"


def split_cameras(path: Path, roles: ColumnRoles, read: ReadBatches) -> dict[str, ReadBatches]:
    """Return a reader of t, x, y and p for each camera, by its name. ``read`` yields the columns ``roles.wanted``.

    A table without a camera's column has one camera, whose name is empty. One with such a column is read through here.
    """
    read = partial(_without_doubtful, path, roles, read)
    if not roles.cameras:
        return {"": read}
    names: set[str] = set()
    for batch in read():
        names.update(_camera_names(batch[len(ROLES) :])[0])
        if len(names) > _MAX_CAMERAS:
            raise InputError(
                f"{path}: its {roles.title(roles.cameras[0])} names over {_MAX_CAMERAS} cameras; if it holds "
                f"something else, give --columns {roles.letters(())}"
            )
    return {name: partial(_of_camera, read, name) for name in sorted(names, key=lambda name: (len(name), name))}


def _without_doubtful(path: Path, roles: ColumnRoles, read: ReadBatches) -> Iterator[Sequence[np.ndarray]]:
    """Drop the doubtful columns, and refuse the table once one that could name cameras has had two values."""
    kept = len(roles.events + roles.cameras)
    seen: dict[int, set[str]] | None = None
    for batch in read():
        columns = dict(zip(roles.doubtful, batch[kept:], strict=True))
        if seen is None:
            seen = {place: set() for place, column in columns.items() if _could_be_cameras(column)}
        for place, values in seen.items():
            values.update(_camera_names([columns[place]])[0])
        if varying := [place for place, values in seen.items() if len(values) > 1]:
            listed = short_repr(", ".join(sorted(seen[varying[0]])))
            raise InputError(
                f"{path}: its {roles.title(varying[0])} ({listed}) may tell cameras apart; give --columns "
                f"{roles.letters(roles.cameras + varying)} if so, or else {roles.letters(roles.cameras)}, with the "
                "letters in the file's order"
            )
        yield batch[:kept]


def _could_be_cameras(column: np.ndarray) -> bool:
    """Return whether a column repeats a few words or whole numbers, as a row's number or a disparity does not."""
    values = np.unique(column)
    is_few = len(values) <= min(_MAX_CAMERAS, max(2, len(column) // 2))
    return is_few and not any("." in _name(value) for value in values.tolist())


def _of_camera(read: ReadBatches, name: str) -> Iterator[Sequence[np.ndarray]]:
    for batch in read():
        names, numbers = _camera_names(batch[len(ROLES) :])
        if (is_own := (np.array(names) == name)[numbers]).any():
            yield [column[is_own] for column in batch[: len(ROLES)]]


def _camera_names(columns: Sequence[np.ndarray]) -> tuple[list[str], np.ndarray]:
    """Return the names in these columns, such as ``left`` or ``0_2``, and each row's index (N) into them."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, places = np.unique(column, return_inverse=True)
        _, rows, numbers = np.unique(numbers * len(values) + places, return_index=True, return_inverse=True)
    cells = zip(*(column[rows].tolist() for column in columns), strict=True)
    return ["_".join(map(_name, row)) for row in cells], numbers


def _name(value: float | str | bytes) -> str:
    """Return one name for a number however it is written, such as 1 for 01 and 1.0."""
    with suppress(ValueError):
        return f"{float(value):.17g}"
    return short_repr(value.decode(errors="replace") if isinstance(value, bytes) else value or "none")
