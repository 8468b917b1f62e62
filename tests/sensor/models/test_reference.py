"""Against results recorded from ESIM and v2e."""

import json

import numpy as np
import pytest

from simgen.events import Events
from simgen.sensor import IdealSensor, V2eSensor
from tests.sensor.helpers import matched_fraction, run, run_still

pytestmark = pytest.mark.reference


@pytest.fixture(scope="module")
def street(reference_data):
    return dict(np.load(reference_data / "expected/sensor/esim_street.npz"))


@pytest.mark.parametrize(("case", "refractory_period_s"), [("plain", 0.0), ("refractory", 0.001)])
def test_ideal_reproduces_esim(street, case, refractory_period_s):
    sensor = IdealSensor(threshold_pos=0.11, threshold_neg=0.14, refractory_period_s=refractory_period_s)
    expected = Events(*(street[f"{case}_{name}"] for name in ("x", "y", "t_us", "p")))
    assert matched_fraction(run(sensor, street["frames"], street["t_us"]), expected, tolerance_us=2) >= 0.999


def blended(street, times_us):
    frames = street["frames"] / 255
    for place in np.interp(times_us, street["t_us"], range(len(frames))):
        k = min(int(place), len(frames) - 2)
        yield frames[k] + (place - k) * (frames[k + 1] - frames[k])


def test_v2e_counts_agree(reference_data, street):
    fine_us = range(0, street["t_us"][-1] + 1, 100)
    inputs = {
        "street": lambda sensor: run(sensor, street["frames"], street["t_us"]),
        "street, blended linearly to 100 us steps": lambda sensor: run(sensor, blended(street, fine_us), fine_us),
        "64x64 constant grey 10, 2 s at 1 ms steps": lambda sensor: run_still(sensor, 10, 2, 1000),
        "64x64 constant grey 128, 2 s at 1 ms steps": lambda sensor: run_still(sensor, 128, 2, 1000),
        "64x64 constant grey 245, 2 s at 1 ms steps": lambda sensor: run_still(sensor, 245, 2, 1000),
        "64x64 constant grey 128, 40 s at 10 ms steps": lambda sensor: run_still(sensor, 128, 40, 10_000),
    }
    cases = json.loads((reference_data / "expected/sensor/v2e_counts.json").read_text())
    assert {case["input"] for case in cases} == set(inputs)
    for case in cases:
        values = case["parameters"]
        events = inputs[case["input"]](V2eSensor(**values, seed=1))
        random = values["sigma_thres"] or values["leak_rate_hz"] or values["shot_noise_rate_hz"]
        counts = np.bincount(events.p, minlength=2).tolist()
        assert counts == pytest.approx([case["off"], case["on"]], rel=0.05 if random else 0.02), case
