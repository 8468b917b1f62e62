"""Make uncompressed float32 HDF5 files quickly, by reusing the bytes that HDF5 puts around their arrays.

A training set is tens of thousands of files that differ only in their values, so HDF5 lays out just one file for each
set of shapes. That also keeps HDF5, which can crash after a failed write, away from a disk that fills up.
"""

import io
from functools import lru_cache

import h5py
import numpy as np

Pieces = list[bytes | memoryview]

_DTYPE = np.dtype("<f4")


def hdf5_pieces(**arrays: np.ndarray) -> Pieces:
    """Return the bytes of a file with these datasets, in pieces that are to be written one after the other."""
    surroundings, end = _file_template(tuple((name, array.shape) for name, array in arrays.items()))
    pieces: Pieces = []
    for before, name in surroundings:
        pieces += [before, np.ascontiguousarray(arrays[name], _DTYPE).data.cast("B")]
    return [*pieces, end]


@lru_cache(maxsize=16)
def _file_template(shapes: tuple[tuple[str, tuple[int, ...]], ...]) -> tuple[list[tuple[bytes, str]], bytes]:
    """Return the bytes before each array, with its name, in the file's order; and the bytes after the last."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    with io.BytesIO() as layout:
        with h5py.File(layout, "w") as file:
            empty = {n: file.create_dataset(n, shape, _DTYPE, dcpl=creation, fill_time="never") for n, shape in shapes}
            spans = sorted((dataset.id.get_offset(), dataset.nbytes, name) for name, dataset in empty.items())
        layout.seek(0)
        surroundings = []
        for offset, size, name in spans:
            surroundings.append((layout.read(offset - layout.tell()), name))
            layout.seek(offset + size)
        return surroundings, layout.read()
