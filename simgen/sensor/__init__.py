"""Simulated event cameras: frames go in, and events come out. They know nothing of worlds.

``Sensor`` is one camera, and ``models`` has its pixel models. ``SplineSensor`` and ``interpolation`` decide what a
sensor sees between frames. ``array`` steps all the cameras of a rig, and ``cuda`` does so on a GPU.
``flicker`` puts the ``mains``' wave onto the frames that they get.

A pixel's *level* is its log brightness. It fires when its level is a contrast threshold away from its *reference*.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simgen.sensor.base import Sensor
    from simgen.sensor.models.ideal import IdealSensor
    from simgen.sensor.models.photometric import PhotometricSensor
    from simgen.sensor.models.registry import make_sensor
    from simgen.sensor.models.v2e.parameters import PRESETS, V2eParameters
    from simgen.sensor.models.v2e.sensor import V2eSensor
    from simgen.sensor.models.v2e_upstream import UpstreamV2eSensor
    from simgen.sensor.spline_sensor import SplineSensor

REVISION: int = 3
"""Raised whenever the same frames, settings and seed would give other events."""

__all__ = [
    "PRESETS",
    "REVISION",
    "IdealSensor",
    "PhotometricSensor",
    "Sensor",
    "SplineSensor",
    "UpstreamV2eSensor",
    "V2eParameters",
    "V2eSensor",
    "make_sensor",
]

_MODULES = {
    "PRESETS": "models.v2e.parameters",
    "IdealSensor": "models.ideal",
    "PhotometricSensor": "models.photometric",
    "Sensor": "base",
    "SplineSensor": "spline_sensor",
    "UpstreamV2eSensor": "models.v2e_upstream",
    "V2eParameters": "models.v2e.parameters",
    "V2eSensor": "models.v2e.sensor",
    "make_sensor": "models.registry",
}


def __getattr__(name: str) -> object:
    """Import a name on first use, so that planning a run does not load numba."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
