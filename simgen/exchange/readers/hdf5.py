"""Read HDF5 files. Each layout is a row of ``_LAYOUTS``."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import hdf5plugin  # noqa: F401  (registers Blosc)
import numpy as np

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.readers import headings, time_units
from simgen.exchange.readers.camera_columns import ColumnRoles, split_cameras
from simgen.exchange.readers.limits import check_compression
from simgen.exchange.recording import BATCH_EVENTS, MAX_SIDE_PX, Frame, Hints, Recording

_UNIT_KEYS = ("time_unit", "t_unit", "unit", "units")
_ECF_FILTER = 36559

_Frames = Iterable[tuple[Any, h5py.Dataset | np.ndarray]]
"""Each frame's time, in the events' unit, and its image."""


def _stacked_frames(images: str, times: str, group: h5py.Group) -> _Frames:
    if images not in group or times not in group:
        return ()
    _check_frame_shape(group[images], group[images].shape[1:])
    return zip(group[times], group[images], strict=True)


def _separate_frames(group: h5py.Group) -> Iterator[tuple[Any, h5py.Dataset]]:
    for image in group.get("images", {}).values():  # Their names are numbers of equal length, so they come in order.
        _check_frame_shape(image, image.shape)
        yield image.attrs["timestamp"], image


class _Layout(NamedTuple):
    name: str
    events: tuple[str, ...]
    """Within a camera's group: the four arrays t, x, y and p, or one table (N, 4), or one array with those fields."""
    cameras: str | None = None
    """The group that holds a group for each camera. None if the file's root is its only camera."""
    columns: str = "txyp"
    """The order in a table."""
    unit: str = "us"
    """The usual unit of time."""
    size: Callable[[h5py.Group], Any] = lambda group: None
    """Returns the width and the height, or raises ``KeyError``."""
    frames: Callable[[h5py.Group], _Frames] = lambda group: ()


_LAYOUTS = (
    _Layout("DSEC", ("events/t", "events/x", "events/y", "events/p")),
    _Layout("v2e", ("events",), frames=partial(_stacked_frames, "frame", "frame_ts")),
    _Layout("Metavision", ("CD/events",), size=lambda file: _text(file.attrs["geometry"]).split("x")),
    _Layout("MVSEC", ("events",), "davis", "xytp", "s", frames=partial(_stacked_frames, "image_raw", "image_raw_ts")),
    _Layout("M3ED", ("t", "x", "y", "p"), "prophesee", size=lambda camera: camera["calib/resolution"][:2]),
    _Layout("e2calib", ("t", "x", "y", "p")),
    _Layout(
        "event_utils",
        ("events/ts", "events/xs", "events/ys", "events/ps"),
        unit="s",
        size=lambda file: file.attrs["sensor_resolution"][1::-1],
        frames=_separate_frames,
    ),
)


class _Camera(NamedTuple):
    """One camera's group in a file."""

    path: Path
    layout: _Layout
    group: str
    roles: ColumnRoles

    def batches(self) -> Iterator[list[np.ndarray]]:
        """Yield the columns ``roles.wanted`` as they are stored."""
        with _open(self.path) as file:
            first, names = file[self.group][self.layout.events[0]], [self.roles.names[n] for n in self.roles.wanted]
            if first.id.get_create_plist().get_filter_by_id(_ECF_FILTER):
                from simgen.exchange.readers.prophesee import ecf  # It needs numba, which other files do not.

                yield from ecf.read_chunks(first)
                return
            arrays = [first.parent[name] for name in names] if len(self.layout.events) > 1 else [first]
            for start in range(0, len(first), BATCH_EVENTS):
                rows, *others = [array[start : start + BATCH_EVENTS] for array in arrays]
                if others:
                    yield [rows, *others]
                else:
                    yield [rows[name] for name in names] if first.dtype.names else [*rows.T[self.roles.wanted]]

    def read_frames(self, unit: str, origin_us: int) -> Iterator[Frame]:
        with _open(self.path) as file:
            for t, stored in self.layout.frames(file[self.group]):
                if (image := stored[()]).dtype != np.uint8:
                    raise InputError(f"{self.path}: its frames are {image.dtype}, not uint8; use --no-frames")
                t_us = int(time_units.to_microseconds(self.path, np.ravel(t), unit)[0]) + origin_us
                yield Frame(t_us, image[..., 0] if image.shape[2:] == (1,) else image)


def open_file(path: Path, hints: Hints) -> list[Recording]:
    with _open(path) as file:
        if "format_version" in file.attrs and "duration_us" in file.attrs:
            raise InputError(f"{path}: is a shard already, and needs no import")
        for layout in _LAYOUTS:
            groups = [file] if layout.cameras is None else _members(file.get(layout.cameras))
            if groups := [group for group in groups if _has_layout(path, group, layout)]:
                return [each for group in groups for each in _recordings(path, group, layout, hints)]
    known = "; ".join(
        f"{row.name}'s {posixpath.join(row.cameras or '', '*' * bool(row.cameras), row.events[0])}" for row in _LAYOUTS
    )
    raise InputError(f"{path}: has no events in a layout that simgen knows ({known})")


def _open(path: Path) -> h5py.File:
    return h5py.File(path, "r", locking=False)


def _members(parent: Any) -> list[h5py.Group]:
    return [node for node in parent.values() if isinstance(node, h5py.Group)] if isinstance(parent, h5py.Group) else []


def _has_layout(path: Path, group: h5py.Group, layout: _Layout) -> bool:
    first, *others = arrays = [group.get(name) for name in layout.events]
    if not all(isinstance(array, h5py.Dataset) for array in arrays):
        return False
    if any(array.shape != first.shape for array in others):
        raise InputError(f"{path}: truncated, since {', '.join(layout.events)} differ in length")
    if others or set(first.dtype.names or ()) >= set("txyp"):
        return first.ndim == 1
    return bool(first.shape[1:] == (4,))


def _roles(path: Path, arrays: list[h5py.Dataset], layout: _Layout, hints: Hints) -> ColumnRoles:
    """Return the roles of a table's columns or fields, or of the four arrays and those beside them of equal length."""
    first, *others = arrays
    if first.ndim == 2:
        return ColumnRoles.of([""] * 4, headings.given_order(path, hints.columns or layout.columns, 4), hints.columns)
    if others:
        own = [posixpath.basename(name) for name in layout.events]
        beside = [name for name, node in first.parent.items() if getattr(node, "shape", None) == first.shape]
    else:
        own, beside = [*headings.ROLES], [name for name in first.dtype.names if not first.dtype[name].shape]
    return ColumnRoles.of([*dict.fromkeys(own + beside)], [*range(len(own))], hints.columns)


def _recordings(path: Path, group: h5py.Group, layout: _Layout, hints: Hints) -> Iterator[Recording]:
    arrays = [group[name] for name in layout.events]
    if not any(array.is_virtual for array in arrays):
        check_compression(path, sum(a.id.get_storage_size() for a in arrays), sum(a.nbytes for a in arrays))
    camera = _Camera(path, layout, group.name, _roles(path, arrays, layout, hints))
    if (first := next(camera.batches(), None)) is None:
        raise InputError(f"{path}: holds no events")
    headings.check_time_column(path, first, camera.roles.events if arrays[0].ndim == 2 else None)
    stated = time_units.stated_unit(path, hints.time_unit, _named_unit(arrays[0]))
    # A layout's usual unit says little of a file that stores its times in another kind of number than usual.
    is_usual = (first[0].dtype.kind == "f") == (layout.unit == "s")
    unit = time_units.event_time_unit(path, first[0], stated, layout.unit if is_usual else None)
    origin_us, size, cameras = (
        _origin_us(group),
        _size(group, layout),
        split_cameras(path, camera.roles, camera.batches),
    )
    frames = partial(camera.read_frames, unit, origin_us) if len(cameras) == 1 else tuple
    for name, read in cameras.items():
        events = partial(time_units.in_microseconds, path, read, unit, origin_us)
        yield Recording(path, f"{layout.name} HDF5", size, events, frames, f"{group.name}/{name}".strip("/"), origin_us)


def _size(group: h5py.Group, layout: _Layout) -> Size | None:
    if "width" in group.attrs:  # `simgen export` adds it to layouts that have none.
        return Size(int(group.attrs["width"]), int(group.attrs["height"]))
    try:
        stated = layout.size(group)
    except KeyError:
        stated = None
    if stated is not None:
        return Size(*map(int, stated))
    return next((Size(*image.shape[1::-1]) for _, image in layout.frames(group)), None)


def _origin_us(group: h5py.Group) -> int:
    offset = group.get(
        "t_offset", group.get("events/t_offset") if isinstance(group.get("events"), h5py.Group) else None
    )
    if offset is not None and offset.size != 1:
        raise ValueError("t_offset is not one number")
    return 0 if offset is None else int(np.asarray(offset).item())


def _named_unit(times: h5py.Dataset) -> str | None:
    notes = [node.attrs[key] for node in (times, times.parent, times.file) for key in _UNIT_KEYS if key in node.attrs]
    return next(filter(None, (headings.unit_in(f"t {_text(note)}") for note in notes)), None)


def _text(attribute: Any) -> str:
    return str(np.asarray(attribute).astype(str))


def _check_frame_shape(images: h5py.Dataset, shape: tuple[int, ...]) -> None:
    if len(shape) < 2 or max(shape[:2]) > MAX_SIDE_PX or shape[2:] not in ((), (1,), (3,)):
        limit = f"{MAX_SIDE_PX} pixels a side"
        raise InputError(f"{images.file.filename}: its frames {images.shape} are not pictures of up to {limit}")
