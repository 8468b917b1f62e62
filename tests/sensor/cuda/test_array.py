import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("numba_cuda")


from simgen.compute import gpu_batches
from simgen.compute.cuda import runtime
from simgen.errors import InputError
from simgen.scenario.sensor import SensorSettings
from simgen.sensor import make_sensor
from simgen.sensor.array import CpuSensorArray
from simgen.sensor.cuda import event_buffer
from simgen.sensor.cuda.array import CudaSensorArray
from simgen.sensor.flicker import Flicker
from simgen.sensor.kernels import keys
from simgen.sensor.mains import Mains
from tests.compute.cuda.backends import compiled_to_ptx, emulated, real
from tests.sensor.cuda.rigs import MODELS, assert_agree, both, by_view, compare, random_slopes, run_rig
from tests.sensor.helpers import assert_same, random_frames

SHAPE = (2, 3, 5, 7)
TIMES_US = [0, 1000, 2500, 3000]


@pytest.fixture(params=[emulated, real], scope="module")
def backend(request):
    with request.param():  # Skips before hypothesis starts.
        return request.param


def test_the_kernels_compile_to_ptx():
    with compiled_to_ptx() as ptx:
        for model in ("ideal", "noise"):
            run_rig(sensors := both(model, 6)[1], random_frames(0, 2, SHAPE), TIMES_US[:2])
        sensors._sorter.sort(runtime.zeros(1, np.int64), 1, 0, 1)
    sorting = {"clear", "count_events", "scan_counts", "bin_events", "unpack_events"}
    assert set(ptx) == {"keep_frames", "follow_ideal", "follow_v2e"} | sorting
    assert ".f64" not in ptx["keep_frames"]
    assert not re.search(r"ld(\.global)?\.[ub]8", ptx["follow_ideal"]), "a record is not aligned"
    assert not any(re.search(r"\bcall\b", code) for code in ptx.values())
    assert re.search(r"abs\.f64\s+(%\w+),.*\n\s*add\.f64.*\1", ptx["follow_v2e"]), "a leak cycle's end is not fused"


def test_the_simulator_gives_the_events_of_the_cpu():
    done = subprocess.run(
        [sys.executable, "-m", "tests.sensor.cuda.rigs"],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.split()) == (0, list(MODELS)), done.stderr


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("curved", [False, True])
def test_a_longer_run_gives_the_events_of_the_cpu(backend, model, curved):
    with backend():
        compare(model, (2, 2, 19, 25), np.cumsum([0, *[1300] * 34, 1, 50_000, 900]), share=0.999, curved=curved)


def test_a_flood_of_noise_is_refused(backend):
    with backend(), pytest.raises(InputError, match="over 50,000,000 events"):
        run_rig(both("noise", 1)[1], np.zeros((2, 1, 1, 16, 16), np.float32), [0, 3_600_000_000])


@given(
    shape=st.tuples(st.integers(1, 2), st.integers(1, 3), st.integers(2, 5), st.integers(2, 9)),
    start_us=st.integers(-(2**61), 2**61),
    steps_us=st.lists(st.sampled_from([1, 2, 1000, 8193]), min_size=2, max_size=4),
)
def test_any_rig_and_clock_give_the_events_of_the_cpu(backend, shape, start_us, steps_us):
    frames, times_us = random_frames(2, len(steps_us) + 1, shape), np.cumsum([0, *steps_us])
    with backend():
        on_cpu, on_gpu = both("mismatch", shape[0] * shape[1])
        views = run_rig(on_gpu, frames, start_us + times_us)
    for events in views:
        events.t[:] -= start_us
    assert_agree(views, run_rig(on_cpu, frames, times_us, np.asarray))


def test_buffers_grow_for_a_flash_and_ties_keep_their_order(backend):
    frames = np.float32([0.01, 0.01, 0.013, 50, 50, 0.01, 0.02])[:, None, None, None, None] * np.ones(SHAPE, np.float32)
    with backend():
        on_cpu, on_gpu = both("ideal", 6)
        views = run_rig(on_gpu, frames, range(7), np.asarray)
    for events, expected in zip(views, run_rig(on_cpu, frames, range(7), np.asarray), strict=True):
        assert len(events) > 70 * 35
        assert_same(events, expected)


@pytest.mark.parametrize("model", ["ideal", "noise"])
def test_events_do_not_depend_on_the_batches(backend, monkeypatch, model):
    frames, times_us, runs = random_frames(0, 8, SHAPE), np.arange(8) * 900, []
    for steps in (1, 3, 32):
        monkeypatch.setattr(gpu_batches, "MAX_STEPS", steps)
        with backend():
            # The pool of pinned memory runs out, since every batch's events are kept.
            sensors = both(model, 6, pinned=True)[1]
            runs.append(run_rig(sensors, frames, times_us, slopes=random_slopes(frames, times_us)))
    for first, *others in zip(*runs, strict=True):
        assert len(first) > 100
        for other in others:
            assert_same(first, other)


def test_a_batch_ends_early_after_one_with_many_events(backend, monkeypatch):
    monkeypatch.setattr("simgen.sensor.cuda.array.BATCH_EVENTS", 10)
    frames = random_frames(0, 4, SHAPE)
    with backend():
        on_gpu = both("ideal", 6)[1]
        assert not on_gpu.step(frames[0], 0) and not on_gpu.step(frames[1], 1000)
        assert on_gpu.finish() and on_gpu.step(frames[2], 2000)


def test_a_settled_step_gives_no_events_but_moves_the_references(backend):
    frames = random_frames(0, 3, SHAPE)
    with backend():
        on_cpu, on_gpu = both("ideal", 6)
        for sensors in (on_cpu, on_gpu):
            sensors.settle(frames[0], -2000)
            sensors.settle(frames[1], 0)
        assert_agree(run_rig(on_gpu, frames[2:], [1000]), on_cpu.step(frames[2], 1000))


def test_events_do_not_depend_on_the_order_of_threads():
    runs = []
    for seed in range(2):
        with emulated(seed):
            runs.append(run_rig(both("mismatch", 6)[1], random_frames(0, 4, SHAPE), TIMES_US))
    for first, second in zip(*runs, strict=True):
        assert_same(first, second)


def spoilt(value):
    frames = np.full(SHAPE, 0.5, np.float32)
    frames[1, 2, 3, 6] = value
    return frames


@pytest.mark.parametrize(
    ("bad", "t_us", "message"),
    [
        (spoilt(np.nan), 2000, "nan at x=6, y=3"),
        (spoilt(np.inf), 2000, "inf at x=6, y=3"),
        (spoilt(-0.01), 2000, "-0.01 at x=6, y=3"),
        (spoilt(1)[:, :, :4], 2000, r"shape \(2, 3, 4, 7\)"),
        (spoilt(1).astype(float), 2000, "not float64"),
        (spoilt(1), 1000, "time must advance"),
        (np.full(SHAPE, 1e30, np.float32), 2000, "could make over 2,000 events"),
    ],
)
def test_a_bad_frame_or_a_flood_is_refused(backend, monkeypatch, bad, t_us, message):
    frames = random_frames(0, 4, SHAPE)
    frames[1, 0, 0, 0, 0] = -0.0
    for module in (keys, event_buffer):
        monkeypatch.setattr(module, "MAX_EVENTS_PER_STEP", 2000)
    with backend():
        on_gpu = both("ideal", 6, threshold=0.05)[1]
        assert sum(map(len, run_rig(on_gpu, frames[:2], TIMES_US[:2]))) > 2000, "the limit is for each view"
        with pytest.raises(InputError, match=message):
            run_rig(on_gpu, [bad, frames[2]], [t_us, 5000])


@pytest.mark.parametrize("model", ["ideal", "noise"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ((spoilt(np.nan), spoilt(0), spoilt(0)), "nan at x=6, y=3"),
        ((spoilt(1), spoilt(np.inf), spoilt(0)), "slope at 20000 us is not finite"),
        ((spoilt(1), spoilt(0), spoilt(np.nan)), "flicker at 20000 us is not finite"),
        ((spoilt(1), None, None), "with every frame or with none"),
        ((spoilt(1), spoilt(0), None), "with every step or with none"),
    ],
)
def test_a_bad_end_of_a_curve_is_refused(backend, model, bad, message):
    with backend():
        on_gpu = both(model, 6, mains=Mains(100, 0))[1]
        on_gpu.step(spoilt(1), 0, spoilt(0), spoilt(0))
        with pytest.raises(InputError, match=message):
            by_view(on_gpu, [on_gpu.step(bad[0], 20_000, *bad[1:])])


def test_first_frames_and_models_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="with 4 views"):
        both("ideal", 4)[1].step(spoilt(1), 0)
    with pytest.raises(InputError, match="nan at x=6, y=3"):
        both("noise", 6)[1].step(spoilt(np.nan), 0)
    with pytest.raises(InputError, match="1,073,741,824 pixels in all"):
        both("ideal", 81)[1].step(np.broadcast_to(np.float32(1), (9, 9, 4096, 4096)), 0)
    with pytest.raises(InputError, match="v2e-upstream does not run on a GPU"):
        CudaSensorArray(SensorSettings(model="v2e-upstream"), threshold_pos=0.1, threshold_neg=0.1, seeds=[0])


def test_photometric_pixels_under_flicker_give_the_events_of_the_cpu(backend):
    settings = SensorSettings(model="photometric", white_cd_m2=5, shot_noise_rate_hz=200, refractory_period_s=0)
    thresholds, frames = {"threshold_pos": 0.2, "threshold_neg": 0.25}, random_frames(0, 5, (1, 2, 5, 7)) ** 2

    times_us, flicker = [0, 700, 5000, 5001, 55_000], Flicker(Mains(100, 0), "display")
    steps = [(frame, t_us, frame / 1e5, frames[0] % 1) for frame, t_us in zip(frames, times_us, strict=True)]
    steps.append((frames[0], 58_000, *steps[0][2:]))
    on_cpu = CpuSensorArray([make_sensor(settings, seed=seed, **thresholds) for seed in (0, 1)])
    expected = by_view(on_cpu, [on_cpu.step(*picture) for step in steps for picture in flicker.pictures(*step)])
    with backend():
        on_gpu = CudaSensorArray(settings, seeds=[0, 1], mains=Mains(100, 0), **thresholds)
        assert_agree(by_view(on_gpu, [on_gpu.step(*step) for step in steps]), expected, 0.99)
