from typing import get_args

import numpy as np
import pytest
from pydantic import ValidationError

from simgen.errors import InputError
from simgen.scenario.sensor import SensorModel, SensorSettings
from simgen.sensor import IdealSensor, UpstreamV2eSensor, V2eSensor, make_sensor
from simgen.sensor.models.registry import MODELS
from tests.sensor.helpers import assert_same, random_frames, run

NOISE = {
    "preset": "clean",
    "sigma_thres": 0.01,
    "cutoff_hz": 200,
    "leak_rate_hz": 3,
    "leak_jitter_fraction": 0.3,
    "noise_rate_cov_decades": 0.2,
    "shot_noise_rate_hz": 7,
    "hot_pixel_fraction": 0.1,
    "hot_pixel_rate_hz": 300,
}


@pytest.mark.parametrize(
    ("model", "key", "value"),
    [
        *(("ideal", key, value) for key, value in NOISE.items()),
        ("v2e", "log_eps", 0.03),
        ("v2e", "hot_pixel_rate_hz", 10),
        ("v2e-upstream", "hot_pixel_fraction", 0.1),
    ],
)
def test_a_key_that_would_be_ignored_is_refused_by_name(model, key, value):
    with pytest.raises(ValidationError, match=f"{key} has no effect"):
        SensorSettings(model=model, **{key: value})


@pytest.mark.parametrize("value", [-1, np.nan, np.inf, 1e7, True, "loud"])
@pytest.mark.parametrize("key", [*NOISE, "refractory_period_s", "pos_thres", "neg_thres"])
def test_a_bad_value_gives_one_line_that_names_it(key, value):
    if key.endswith("_thres") and value == -1 and key != "sigma_thres":
        value = -0.001
    with pytest.raises(InputError, match=f"^{key} is [^\n]*$"):
        V2eSensor(**{key: value})


def test_other_constructors_check_their_arguments_too():
    with pytest.raises(InputError, match="log_eps"):
        IdealSensor(threshold_pos=0.1, threshold_neg=0.1, log_eps=0)
    with pytest.raises(InputError, match="threshold_neg"):
        IdealSensor(threshold_pos=0.1, threshold_neg=0)
    with pytest.raises(InputError, match="hot_pixel_fraction has no effect"):
        UpstreamV2eSensor(hot_pixel_fraction=0.1)
    with pytest.raises(InputError, match="seed"):
        V2eSensor(seed=0.5)
    with pytest.raises(InputError, match="domain is no parameter of v2e; the choices are pos_thres"):
        V2eSensor(domain="linear")


def test_every_model_that_a_scenario_may_name_can_be_made():
    assert {*MODELS, "carla-dvs"} == set(get_args(SensorModel))


@pytest.mark.parametrize("values", [{}, {"model": "v2e", **NOISE}])
def test_settings_survive_a_round_trip(values):
    settings = SensorSettings(**values)
    assert SensorSettings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("values", "direct"),
    [
        ({"log_eps": 0.03}, lambda **values: IdealSensor(threshold_pos=0.1, threshold_neg=0.3, **values)),
        ({"model": "v2e", **NOISE}, lambda model, **values: V2eSensor(pos_thres=0.1, neg_thres=0.3, seed=4, **values)),
    ],
)
def test_every_setting_reaches_the_sensor(values, direct):
    values = {**values, "refractory_period_s": 0.002}
    made = make_sensor(SensorSettings(**values), threshold_pos=0.1, threshold_neg=-0.3, seed=4)
    frames, times_us = random_frames(0), np.arange(6) * 100_000
    assert_same(run(made, frames, times_us), run(direct(**values), frames, times_us))
