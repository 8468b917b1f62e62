"""Event-camera pixel models: frames in, events out."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simgen.sensor.base import Sensor
    from simgen.sensor.factory import make_sensor
    from simgen.sensor.ideal import IdealSensor
    from simgen.sensor.parameters import PRESETS, V2eParameters
    from simgen.sensor.spline_sensor import SplineSensor
    from simgen.sensor.upstream import UpstreamV2eSensor
    from simgen.sensor.v2e import V2eSensor

REVISION: int = 2
"""Raised whenever the same frames, settings and seed would give other events."""

__all__ = [
    "PRESETS",
    "REVISION",
    "IdealSensor",
    "Sensor",
    "SplineSensor",
    "UpstreamV2eSensor",
    "V2eParameters",
    "V2eSensor",
    "make_sensor",
]

_HOMES = {
    "PRESETS": "parameters",
    "IdealSensor": "ideal",
    "Sensor": "base",
    "SplineSensor": "spline_sensor",
    "UpstreamV2eSensor": "upstream",
    "V2eParameters": "parameters",
    "V2eSensor": "v2e",
    "make_sensor": "factory",
}


def __getattr__(name: str) -> object:
    """On first use, so that planning a run does not load numba."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
