"""From a scenario's settings to a sensor."""

from simgen.errors import InputError
from simgen.scenario.sensor import SensorSettings
from simgen.sensor.base import Sensor
from simgen.sensor.models.ideal import IdealSensor
from simgen.sensor.models.v2e.sensor import V2eSensor
from simgen.sensor.models.v2e_upstream import UpstreamV2eSensor

_V2E_ARGUMENTS = set(SensorSettings.model_fields) - {"model", "domain", "log_eps"}


def make_sensor(settings: SensorSettings, *, threshold_pos: float, threshold_neg: float, seed: int) -> Sensor:
    """One camera of a clip. Give each its own ``seed``, and frames that are already in ``settings.domain``."""
    if settings.model == "carla-dvs":
        raise InputError("sensor.model carla-dvs runs only inside a CARLA server; choose ideal or v2e")
    if settings.model == "ideal":
        return IdealSensor(
            threshold_pos=threshold_pos,
            threshold_neg=threshold_neg,
            log_eps=settings.log_eps,
            refractory_period_s=settings.refractory_period_s or 0.0,
        )
    model = V2eSensor if settings.model == "v2e" else UpstreamV2eSensor
    arguments = {name: getattr(settings, name) for name in _V2E_ARGUMENTS}
    return model(pos_thres=threshold_pos, neg_thres=threshold_neg, seed=seed, **arguments)
