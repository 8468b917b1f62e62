import gc
import sys
import weakref

import numpy as np
import pytest

from simgen.errors import InputError
from simgen.scenario.sensor import SensorSettings
from simgen.sensor import UpstreamV2eSensor, make_sensor
from tests.sensor.helpers import matched_fraction, random_frames, run, run_still

TIMES_US = np.arange(6) * 3000


@pytest.fixture
def v2e():
    return pytest.importorskip("v2ecore.emulator")


def test_a_missing_package_gives_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "v2ecore.emulator", None)
    with pytest.raises(InputError, match=r"^the model v2e-upstream needs the v2e package[^\n]*$"):
        make_sensor(SensorSettings(model="v2e-upstream"), threshold_pos=0.2, threshold_neg=0.2, seed=0)


@pytest.mark.parametrize("extra", [{}, {"cutoff_hz": 30}, {"refractory_period_s": 0.00171}])
def test_events_are_those_of_the_package(v2e, extra):
    values = {"pos_thres": 0.11, "neg_thres": 0.14, "sigma_thres": 0, "leak_rate_hz": 0, **extra}
    frames, emulator = random_frames(0), v2e.EventEmulator(**values, device="cpu")
    steps = [emulator.generate_events(255.0 * f.astype(float), t * 1e-6) for f, t in zip(frames, TIMES_US, strict=True)]
    t_s, x, y, sign = np.concatenate(steps[1:]).astype(float).T
    events = run(UpstreamV2eSensor(**values), frames, TIMES_US)
    assert matched_fraction(events, type(events)(x, y, t_s * 1e6, sign > 0), tolerance_us=1.1) == 1


def test_seeds_differ_and_leave_the_global_generator_alone(v2e):
    before = v2e.torch.get_rng_state()
    first, second = (run(UpstreamV2eSensor(preset="noisy", seed=seed), random_frames(0), TIMES_US) for seed in (0, 1))
    assert matched_fraction(first, second, tolerance_us=0) < 0.9
    assert v2e.torch.equal(v2e.torch.get_rng_state(), before)


def test_noise_is_fresh_at_every_step(v2e):
    events = run_still(UpstreamV2eSensor(shot_noise_rate_hz=5), 10, 0.1, 1000)
    assert len(set(zip(events.x, events.y, strict=True))) > 0.7 * len(events) > 1000


def test_silent_steps_log_nothing_and_the_emulator_is_freed(v2e, caplog):
    sensor = UpstreamV2eSensor(preset="clean")
    assert len(run_still(sensor, 100, 0.05)) == 0
    assert not [record for record in caplog.records if record.name.startswith("v2ecore")]
    emulator = weakref.ref(sensor._emulator)
    del sensor
    gc.collect()
    assert emulator() is None
