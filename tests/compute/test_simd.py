"""The vector operations, against NumPy."""

import numpy as np
import pytest

from simgen.compute.jit import kernel
from simgen.compute.memory import aligned_zeros, gather_2x2, load, load_wide, padded, store, store_records
from simgen.compute.simd import WIDE, WIDTH, bits_as_float, from_double, reduce_max, reduce_sum, to_double


@pytest.fixture(autouse=True)
def no_cache(tmp_path, monkeypatch):
    """The cache's key follows imports only within simgen."""
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))


def test_gathers_and_reductions():
    @kernel
    def run(texels, indices, values, corners, picked):
        for n, corner in enumerate(gather_2x2(texels, load_wide(indices, 0), 10)):
            store(corners, n * WIDE, corner)
        store(picked, 0, load(values, load(indices, 0)))
        return reduce_max(load_wide(values, 3)), reduce_sum(load(values, 1))

    rng = np.random.default_rng(0)
    texels, indices = rng.integers(2**31, size=100, dtype=np.int32), rng.integers(89, size=WIDE, dtype=np.int32)
    values = rng.permutation(100).astype(np.float32)
    corners, picked = np.zeros((4, WIDE), np.int32), np.zeros(WIDTH, np.float32)
    assert run(texels, indices, values, corners, picked) == (values[3:][:WIDE].max(), values[1:][:WIDTH].sum())
    np.testing.assert_array_equal(corners, texels[indices + np.array([[0], [1], [10], [11]])])
    np.testing.assert_array_equal(picked, values[indices[:WIDTH]])


def test_records_get_their_fields_and_doubles_keep_their_digits():
    @kernel
    def run(numbers, doubles, singles, records):
        number, x = bits_as_float(load(numbers, 0)), load(singles, 0)
        store_records(records, 1, (number, from_double(load(doubles, 0) - to_double(x) * 2**40), x, x, x, x, x, -x))

    singles = np.arange(WIDTH, dtype=np.float32)
    records = np.zeros(WIDTH + 2, [("number", "i4"), ("rest", "f4"), ("others", "f4", 6)])
    run(np.arange(WIDTH, dtype=np.int32), singles.astype(float) * 2**40 + 0.5, singles, records)
    assert records["number"].tolist() == [0, *range(WIDTH), 0]
    assert records["rest"].tolist() == [0, *[0.5] * WIDTH, 0]
    np.testing.assert_array_equal(records["others"][1:-1], np.outer(singles, [1, 1, 1, 1, 1, -1]))


def test_arrays_are_aligned_and_padded():
    assert all(aligned_zeros(size, np.float32).ctypes.data % 64 == 0 for size in range(1, 40))
    assert padded(np.zeros((2, 9)), 1).sum(axis=1).tolist() == [7, 7]
