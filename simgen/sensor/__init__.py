"""Event-camera pixel models: frames in, events out."""

from simgen.sensor.base import Sensor
from simgen.sensor.factory import make_sensor
from simgen.sensor.ideal import IdealSensor
from simgen.sensor.parameters import PRESETS, V2eParameters
from simgen.sensor.upstream import UpstreamV2eSensor
from simgen.sensor.v2e import V2eSensor

REVISION: int = 1
"""Raised whenever the same frames, settings and seed would give other events."""

__all__ = [
    "PRESETS",
    "REVISION",
    "IdealSensor",
    "Sensor",
    "UpstreamV2eSensor",
    "V2eParameters",
    "V2eSensor",
    "make_sensor",
]
