"""Read HDF5 files in the layouts of ``_LAYOUTS``: DSEC's array for each column, and v2e's one table."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import hdf5plugin  # noqa: F401  (registers Blosc)
import numpy as np

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.readers import headings, time_units
from simgen.exchange.readers.limits import check_compression
from simgen.exchange.recording import BATCH_EVENTS, MAX_SIDE_PX, Columns, Frame, Hints, Recording

_UNIT_KEYS = ("time_unit", "t_unit", "unit", "units")


class _Layout(NamedTuple):
    name: str
    description: str
    datasets: tuple[str, ...]
    """The four arrays t, x, y and p, or one table (N, 4)."""
    frames: tuple[str, ...] = ()
    """The images and their times."""


_LAYOUTS = (
    _Layout("DSEC", "events/t, x, y and p", ("events/t", "events/x", "events/y", "events/p")),
    _Layout("v2e", "table of events", ("events",), frames=("frame", "frame_ts")),
)


def open_file(path: Path, hints: Hints) -> list[Recording]:
    with _open(path) as file:
        if "format_version" in file.attrs and "duration_us" in file.attrs:
            raise InputError(f"{path}: is a shard already, and needs no import")
        # Neither layout states the sensor's size, but `simgen export` adds it.
        size = Size(int(file.attrs["width"]), int(file.attrs["height"])) if "width" in file.attrs else None
        origin_us, layout = _origin_us(file), _find_layout(path, file)
        order = headings.given_order(hints.columns) if len(layout.datasets) == 1 else []
        unit = _time_unit(path, [file[name] for name in layout.datasets], order[:1], hints)
        if not size and layout.frames and layout.frames[0] in file:
            size = Size(*file[layout.frames[0]].shape[2:0:-1])
    events = partial(_read_events, path, layout, origin_us, unit, order)
    frames = partial(_read_frames, path, layout, origin_us, unit)
    return [Recording(path, f"{layout.name} HDF5", size, events, frames, origin_us=origin_us)]


def _find_layout(path: Path, file: h5py.File) -> _Layout:
    for layout in _LAYOUTS:
        arrays = [file.get(name) for name in layout.datasets]
        if not all(isinstance(array, h5py.Dataset) for array in arrays):
            continue
        if len({array.shape for array in arrays}) > 1:
            raise InputError(f"{path}: truncated, since {layout.description} differ in length")
        if len(arrays) > 1 or arrays[0].shape[1:] == (4,):
            return layout
    known = " nor ".join(f"{layout.name}'s {layout.description}" for layout in _LAYOUTS)
    raise InputError(f"{path}: has neither {known}")


def _open(path: Path) -> h5py.File:
    return h5py.File(path, "r", locking=False)


def _origin_us(file: h5py.File) -> int:
    if "t_offset" not in file:
        return 0
    if file["t_offset"].size != 1:
        raise ValueError("t_offset is not one number")
    return int(np.asarray(file["t_offset"]).item())


def _time_unit(path: Path, arrays: list[h5py.Dataset], column: list[int], hints: Hints) -> str:
    """Return the unit of the first array or its ``column``. Not all files in these layouts use microseconds."""
    times = arrays[0]
    if times.dtype.kind not in "iu":
        raise InputError(f"{path}: {times.name} is {times.dtype}, but DSEC and v2e store whole microseconds")
    if not len(times):
        raise InputError(f"{path}: holds no events")
    if not any(array.is_virtual for array in arrays):
        check_compression(path, sum(a.id.get_storage_size() for a in arrays), sum(a.nbytes for a in arrays))
    notes = [node.attrs[key] for node in (times, times.parent, times.file) for key in _UNIT_KEYS if key in node.attrs]
    named = next(filter(None, (headings.unit_in(f"t {np.asarray(note).astype(str)}") for note in notes)), None)
    first = times[(slice(time_units.FIRST_EVENTS), *column)]
    return time_units.event_time_unit(path, first, time_units.stated_unit(path, hints.time_unit, named), "us")


def _read_events(path: Path, layout: _Layout, origin_us: int, unit: str, order: list[int]) -> Iterator[Columns]:
    with _open(path) as file:
        arrays = [file[name] for name in layout.datasets]
        spans = (slice(start, start + BATCH_EVENTS) for start in range(0, len(arrays[0]), BATCH_EVENTS))
        batches = (arrays[0][rows].T[order] if order else [array[rows] for array in arrays] for rows in spans)
        yield from time_units.in_microseconds(path, batches, unit, origin_us)


def _read_frames(path: Path, layout: _Layout, origin_us: int, unit: str) -> Iterator[Frame]:
    with _open(path) as file:
        if layout.frames and all(name in file for name in layout.frames):
            frames, times = (file[name] for name in layout.frames)
            if max(frames.shape[1:3]) > MAX_SIDE_PX or frames.shape[3:] not in ((), (1,), (3,)):
                raise InputError(
                    f"{path}: its frames {frames.shape} are not pictures of up to {MAX_SIDE_PX} pixels a side"
                )
            for t, image in zip(times, frames, strict=True):
                yield Frame(int(time_units.to_microseconds(path, np.array([t]), unit)[0]) + origin_us, image)
