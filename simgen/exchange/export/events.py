"""Writers of event files. Each puts one view into a folder, keeping the times of the recording's clock."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import h5py
import hdf5plugin
import numpy as np
from numpy.lib import format as npy

from simgen.dataset.format import layout
from simgen.dataset.format.layout import US_PER_MS, US_PER_S, View
from simgen.dataset.write.hdf5 import create_hdf5
from simgen.errors import InputError
from simgen.events import COLUMN_DTYPES, TONIC_DTYPE
from simgen.exchange.export import aedat4
from simgen.exchange.export.selection import Selection
from simgen.exchange.recording import PIECE_EVENTS

_UINT32_END = 2**32
_DSEC_COMPRESSION = hdf5plugin.Blosc("zstd", 1, hdf5plugin.Blosc.SHUFFLE)
_CHUNK_EVENTS = PIECE_EVENTS // 4


def write_dsec(selection: Selection, view: View, folder: Path) -> None:
    shard, count = selection.shard, selection.count(view)
    dtypes = COLUMN_DTYPES | ({"t": np.dtype("u4")} if selection.duration_us <= _UINT32_END else {})
    in_ms = np.zeros(layout.index_length(selection.duration_us), np.uint64)
    with _create(folder / "events.h5", selection) as file:
        file["t_offset"] = np.int64(selection.origin_us)
        arrays = {name: _array(file, f"events/{name}", (count,), dtypes[name], **_DSEC_COMPRESSION) for name in dtypes}
        done = 0
        for events in selection.blocks(view, 0, _CHUNK_EVENTS):
            for name, array in arrays.items():
                array[done : done + len(events)] = getattr(events, name).astype(array.dtype)
            milliseconds, counts = np.unique(events.t // US_PER_MS, return_counts=True)
            in_ms[milliseconds + 1] += counts.astype(np.uint64)
            done += len(events)
        file.create_dataset("ms_to_idx", data=in_ms.cumsum(out=in_ms), **_DSEC_COMPRESSION)
    if selection.raw:
        with create_hdf5(folder / "rectify_map.h5") as file:
            file["rectify_map"] = shard.rectify_map(view)


def write_v2e(selection: Selection, view: View, folder: Path) -> None:
    """Where the clock does not fit v2e's 32 bits, times count from ``t_offset`` as in DSEC."""
    fits = 0 <= selection.origin_us <= _UINT32_END - selection.duration_us
    dtype = np.dtype("u4" if selection.duration_us <= _UINT32_END else "i8")
    with _create(folder / "events.h5", selection) as file:
        if not fits:
            file["t_offset"] = np.int64(selection.origin_us)
        table = _array(file, "events", (selection.count(view), 4), dtype, compression=1, shuffle=True)
        done = 0
        for events in selection.blocks(view, selection.origin_us if fits else 0, _CHUNK_EVENTS):
            table[done : done + len(events)] = np.c_[events.t, events.x, events.y, events.p].astype(dtype)
            done += len(events)


def write_aedat4(selection: Selection, view: View, folder: Path) -> None:
    if selection.origin_us < 0:
        raise InputError(
            f"{selection.shard.path}: starts at {selection.origin_us} us, but AEDAT4 has no negative times"
        )
    size = (selection.shard.header.width, selection.shard.header.height)
    packets = selection.blocks(view, selection.origin_us, aedat4.PACKET_EVENTS)
    aedat4.write_aedat4(folder / "events.aedat4", f"simgen_{layout.view_name(view)}", size, packets)


def write_e2vid(selection: Selection, view: View, folder: Path) -> None:
    header = selection.shard.header
    with (folder / "events.txt").open("x", encoding="ascii", newline="\n") as file:
        file.write(f"{header.width} {header.height}\n")
        for events in selection.pieces(view, selection.origin_us):
            # float64 seconds are good to a quarter of a microsecond until the year 2106.
            rows = zip(
                (events.t / US_PER_S).tolist(), events.x.tolist(), events.y.tolist(), events.p.tolist(), strict=True
            )
            file.writelines(map("%.6f %d %d %d\n".__mod__, rows))


def write_npy(selection: Selection, view: View, folder: Path) -> None:
    with (folder / "events.npy").open("xb") as file:
        pieces = (events.to_tonic() for events in selection.pieces(view, selection.origin_us))
        _stream_array(file, TONIC_DTYPE, selection.count(view), pieces)


def write_npz(selection: Selection, view: View, folder: Path) -> None:
    count = selection.count(view)
    with zipfile.ZipFile(folder / "events.npz", "x", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, dtype in COLUMN_DTYPES.items():
            with archive.open("t_us.npy" if name == "t" else f"{name}.npy", "w", force_zip64=True) as file:
                pieces = (getattr(events, name) for events in selection.pieces(view, selection.origin_us))
                _stream_array(file, dtype, count, pieces)
        for name in ("width", "height"):
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, getattr(selection.shard.header, name))


@contextmanager
def _create(path: Path, selection: Selection) -> Iterator[h5py.File]:
    with create_hdf5(path) as file:
        file.attrs.update(width=selection.shard.header.width, height=selection.shard.header.height)
        yield file


def _array(file: h5py.File, name: str, shape: tuple[int, ...], dtype: np.dtype, **compression: object) -> h5py.Dataset:
    chunks = (min(max(shape[0], 1), _CHUNK_EVENTS), *shape[1:])
    return file.create_dataset(name, shape, dtype, chunks=chunks, maxshape=(None, *shape[1:]), **compression)


def _stream_array(file: IO[bytes], dtype: np.dtype, count: int, pieces: Iterable[np.ndarray]) -> None:
    npy.write_array_header_1_0(file, {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": (count,)})
    for piece in pieces:
        file.write(piece.tobytes())
