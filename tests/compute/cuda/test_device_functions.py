import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

from simgen.compute.cuda import runtime
from simgen.compute.cuda.atomics import atomic_add, atomic_max
from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import GpuKernel
from simgen.compute.cuda.simulator import MAX_INTERPRETED_THREADS, SIMULATOR
from simgen.compute.jit import subkernel
from simgen.compute.simd import to_int, where
from simgen.render.raster.vectors import exp_negative, saturate
from simgen.render.shading.pixels import srgb
from tests.compute.cuda.backends import compiled_to_ptx, emulated

STEP = 0.1


@pytest.fixture(autouse=True)
def no_cache(tmp_path, monkeypatch):
    """The cache's key follows imports only within simgen."""
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))


@GpuKernel
@single_precision
def curves(thread, values, out, counts):
    x = values[thread]
    out[0, thread], out[1, thread], out[2, thread] = srgb(x), exp_negative(x), saturate((x - x) / (x - x))
    out[3, thread] = where(0 < thread <= 2, thread / 4 + STEP, 0)
    out[3, thread] *= 2
    atomic_add(counts, 0, 1)
    atomic_max(counts, 1, to_int(x))
    counts[2] = (np.int32(len(values) > 0) << 30) * 4 + 7


@subkernel
def later(t_us):
    return t_us + STEP


single_decay = single_precision(exp_negative)


@GpuKernel
def clocks(thread, values, out):
    out[0, thread], out[1, thread] = later(values[thread] + 2**30), single_decay(values[thread])


def launch_both():
    values = np.linspace(0, 7.5, 200, dtype=np.float32)
    out, counts, times = runtime.empty((4, 200), np.float32), runtime.zeros(3, np.int64), runtime.empty((2, 200), float)
    curves(200, runtime.upload(values), out, counts)
    clocks(200, runtime.upload(values), times)
    return values, *map(runtime.download, (out, counts, times))


def test_device_functions_compute_what_their_sources_say():
    with emulated():
        x, out, counts, times = launch_both()
    np.testing.assert_allclose(out[0], np.where(x > 0.0031308, 1.055 * x ** (1 / 2.4) - 0.055, 12.92 * x), atol=3e-4)
    np.testing.assert_allclose(out[1], np.exp(-x), atol=2e-4)
    assert (out[2] == 0).all(), "clamping makes NaN safe"
    np.testing.assert_allclose(out[3, :4], [0, 0.7, 1.2, 0], rtol=1e-6)
    assert list(counts) == [200, 7, 7], "int32 wraps around"
    np.testing.assert_array_equal(times, [x.astype(float) + 2**30 + STEP, out[1]])


def test_single_precision_code_uses_no_float64():
    with compiled_to_ptx() as ptx:
        launch_both()
    assert ".f64" not in ptx["curves"]
    assert "add.f64" in ptx["clocks"]


def test_the_simulator_hands_large_launches_to_compiled_code():
    command = [sys.executable, "-m", "tests.compute.cuda.test_device_functions"]
    subprocess.run(command, cwd=Path(__file__).parents[3], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True)


if __name__ == "__main__":
    for count, interprets in ((5, True), (MAX_INTERPRETED_THREADS + 1, False), (5, False)):
        times = runtime.empty((2, count), float)
        clocks(count, runtime.upload(np.arange(count, dtype=np.float32)), times)
        assert SIMULATOR.interprets == interprets
        np.testing.assert_allclose(runtime.download(times)[1], np.exp(-np.arange(count)), atol=2e-4)
