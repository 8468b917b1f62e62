"""DSEC's ``events.h5``, with an array for each column, and v2e's HDF5, with one table."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401  (registers Blosc)
import numpy as np

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.readers import headings
from simgen.exchange.readers import time_units as columns
from simgen.exchange.readers.limits import check_compression
from simgen.exchange.recording import MAX_SIDE_PX, PIECE_EVENTS, Columns, Frame, Hints, Recording

FORMAT = "HDF5"

_UNIT_KEYS = ("time_unit", "t_unit", "unit", "units")


def open_file(path: Path, hints: Hints) -> list[Recording]:
    """Neither format states the sensor's size, so the root's attributes ``width`` and ``height`` are taken if there."""
    with _open(path) as file:
        if "format_version" in file.attrs and "duration_us" in file.attrs:
            raise InputError(f"{path}: is a shard already, and needs no import")
        size = Size(int(file.attrs["width"]), int(file.attrs["height"])) if "width" in file.attrs else None
        origin_us = _origin_us(file)
        events = file.get("events")
        if isinstance(events, h5py.Group) and set("txyp") <= set(events):
            if len({events[name].shape for name in "txyp"}) > 1:
                raise InputError(f"{path}: truncated, since events/t, x, y and p differ in length")
            unit = _time_unit(path, [events[name] for name in "txyp"], (), hints)
            return [
                Recording(path, "DSEC HDF5", size, partial(_read_events, path, origin_us, unit), origin_us=origin_us)
            ]
        if isinstance(events, h5py.Dataset) and events.shape[1:] == (4,):
            order = columns.given_order(hints.columns)
            unit = _time_unit(path, [events], (order[0],), hints)
            size = size or (Size(*file["frame"].shape[2:0:-1]) if "frame" in file else None)
            streams = (
                partial(_read_events, path, origin_us, unit, order),
                partial(_read_v2e_frames, path, origin_us, unit),
            )
            return [Recording(path, "v2e HDF5", size, *streams, origin_us=origin_us)]
    raise InputError(f"{path}: has neither DSEC's events/t, x, y and p nor v2e's table of events")


def _open(path: Path) -> h5py.File:
    return h5py.File(path, "r", locking=False)


def _origin_us(file: h5py.File) -> int:
    if "t_offset" not in file:
        return 0
    if file["t_offset"].size != 1:
        raise ValueError("t_offset is not one number")
    return int(np.asarray(file["t_offset"]).item())


def _time_unit(path: Path, arrays: list[h5py.Dataset], column: tuple[int, ...], hints: Hints) -> str:
    """Of the first array, or of its ``column``. Both formats have microseconds, but their imitators may not."""
    times = arrays[0]
    if times.dtype.kind not in "iu":
        raise InputError(f"{path}: {times.name} is {times.dtype}, but DSEC and v2e store whole microseconds")
    if not len(times):
        raise InputError(f"{path}: holds no events")
    if not any(array.is_virtual for array in arrays):
        check_compression(path, sum(a.id.get_storage_size() for a in arrays), sum(a.nbytes for a in arrays))
    notes = [node.attrs[key] for node in (times, times.parent, times.file) for key in _UNIT_KEYS if key in node.attrs]
    named = next(filter(None, (headings.unit_in(f"t {np.asarray(note).astype(str)}") for note in notes)), None)
    first = times[(slice(columns.FIRST_EVENTS), *column)]
    return columns.event_time_unit(path, first, columns.stated_unit(path, hints.time_unit, named), "us")


def _read_events(path: Path, origin_us: int, unit: str, order: Sequence[int] = ()) -> Iterator[Columns]:
    with _open(path) as file:
        events = file["events"]
        arrays = [events[name] for name in "txyp"] if isinstance(events, h5py.Group) else []
        for start in range(0, len(arrays[0] if arrays else events), PIECE_EVENTS):
            rows = slice(start, start + PIECE_EVENTS)
            t, x, y, p = [array[rows] for array in arrays] or events[rows].T[list(order)]
            yield Columns(columns.to_microseconds(path, t, unit) + origin_us, x, y, p)


def _read_v2e_frames(path: Path, origin_us: int, unit: str) -> Iterator[Frame]:
    with _open(path) as file:
        if "frame" in file and "frame_ts" in file:
            frames, times = file["frame"], file["frame_ts"]
            if max(frames.shape[1:3]) > MAX_SIDE_PX or frames.shape[3:] not in ((), (1,), (3,)):
                raise InputError(
                    f"{path}: its frames {frames.shape} are not pictures of up to {MAX_SIDE_PX} pixels a side"
                )
            for t, image in zip(times, frames, strict=True):
                yield Frame(int(columns.to_microseconds(path, np.array([t]), unit)[0]) + origin_us, image)
