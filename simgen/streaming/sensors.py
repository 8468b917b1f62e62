"""Build the event sensors of a clip's rig, on the CPU or on a GPU."""

from collections.abc import Callable, Iterable

from simgen.dataset.format.layout import View
from simgen.events import Events
from simgen.scenario.clip import Clip, Sampling
from simgen.scenario.settings import Settings
from simgen.seeds import derive_seed
from simgen.sensor import make_sensor
from simgen.sensor.array import CpuSensorArray, SensorArray
from simgen.sensor.interpolation import InterpolatingSensor
from simgen.sensor.spline import STEEPENING
from simgen.sensor.spline_sensor import SplineSensor
from simgen.streaming.source import ClipSource

_CARLA_STEEPENING = 7.0
"""Near things move several pixels between CARLA's frames. This levels the event rate of our own streets at 200 Hz."""


def make_sensors(source: ClipSource, map_views: Callable[..., Iterable[Events]] = map) -> SensorArray | None:
    """Return the rig's sensors, or None if the clip has no events or the world's own cameras make them.

    On the CPU, ``map_views`` runs the views' sensors: it is ``map``, or a thread pool's.
    """
    settings, clip = source.settings, source.clip
    if not settings.events or settings.sensor.model == "carla-dvs":
        return None
    if source.device == "cpu":
        return CpuSensorArray([make_view_sensor(settings, clip, view) for view in clip.rig.views], map_views)
    from simgen.sensor.cuda.array import CudaSensorArray

    seeds = [_seed(clip, view) for view in clip.rig.views]
    return CudaSensorArray(
        settings.sensor, threshold_pos=clip.threshold_pos, threshold_neg=clip.threshold_neg, seeds=seeds
    )


def make_view_sensor(settings: Settings, clip: Clip, view: View) -> SplineSensor:
    """Return one view's sensor for the CPU. Raises ``InputError`` if the model's package is not installed."""
    sensor = make_sensor(
        settings.sensor, threshold_pos=clip.threshold_pos, threshold_neg=clip.threshold_neg, seed=_seed(clip, view)
    )
    if motion_px := settings.carla.interpolate_px:
        return InterpolatingSensor(sensor, Sampling(max_motion_px=motion_px))
    return SplineSensor(sensor, _CARLA_STEEPENING if settings.world == "carla" else STEEPENING)


def _seed(clip: Clip, view: View) -> int:
    return derive_seed(clip.seed, clip.map, clip.region, "sensor", *view)
