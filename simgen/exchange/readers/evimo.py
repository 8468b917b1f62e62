"""Read a sequence's folder of EVIMO2, which has NumPy files of the events' seconds, pixels and polarities."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from simgen.errors import InputError
from simgen.exchange.readers import time_units
from simgen.exchange.readers.numpy_files import row_batches
from simgen.exchange.recording import Hints, Recording


def open_file(path: Path, hints: Hints) -> list[Recording]:
    files = [path / f"dataset_events_{name}.npy" for name in ("t", "xy", "p")]
    if missing := [file.name for file in files if not file.is_file()]:
        raise InputError(f"{path}: has no {missing[0]}, so it is not a whole sequence of EVIMO2")
    t, xy, p = (np.load(file, mmap_mode="r") for file in files)
    if not len(t) == len(xy) == len(p) == t.size == xy.size / 2 == p.size:
        shapes = f"{t.shape}, {xy.shape} and {p.shape}"
        raise InputError(f"{path}: its events' t, xy and p have the shapes {shapes}, not (N), (N, 2) and (N)")
    unit = time_units.stated_unit(path, hints.time_unit, None) or "s"
    return [Recording(path, "EVIMO2", None, partial(time_units.in_microseconds, path, partial(_batches, files), unit))]


def _batches(files: list[Path]) -> Iterator[tuple[np.ndarray, ...]]:
    return ((t.ravel(), *xy.T, p.ravel()) for t, xy, p in zip(*map(row_batches, files), strict=True))
