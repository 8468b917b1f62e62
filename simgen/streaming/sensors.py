"""Build the event sensors of a clip's rig, on the CPU or on a GPU."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from typing import Any

from simgen.dataset.format.layout import View
from simgen.events import Events
from simgen.render.lights import daylight
from simgen.scenario.clip import Clip, Sampling
from simgen.scenario.settings import Settings
from simgen.seeds import derive_seed, stream
from simgen.sensor import make_sensor
from simgen.sensor.array import CpuSensorArray, SensorArray
from simgen.sensor.flicker import Flicker
from simgen.sensor.interpolation import InterpolatingSensor
from simgen.sensor.mains import Mains
from simgen.sensor.models.photometric import for_8_bit_frames
from simgen.sensor.spline import STEEPENING
from simgen.sensor.spline_sensor import SplineSensor
from simgen.streaming.source import ClipSource
from simgen.worlds.interface import Step

_CARLA_STEEPENING = 7.0
"""Near things move several pixels between CARLA's frames. This levels the event rate of our own streets at 200 Hz."""


def make_sensors(
    source: ClipSource, map_views: Callable[..., Iterable[Events]] = map, *, pinned: bool = False
) -> SensorArray | None:
    """Return the rig's sensors, or None if the clip has no events or the world's own cameras make them.

    On the CPU, ``map_views`` runs the views' sensors: it is ``map``, or a thread pool's. On a GPU, ``pinned`` is for
    a caller that uses the events at once, in this process.
    """
    settings, clip = source.settings, source.clip
    if not settings.events or settings.sensor.model == "carla-dvs":
        return None
    if source.device == "cpu":
        return CpuSensorArray([make_view_sensor(settings, clip, view) for view in clip.rig.views], map_views)
    from simgen.sensor.cuda.array import CudaSensorArray

    seeds = [_seed(clip, view) for view in clip.rig.views]
    on, off = zip(*map(clip.thresholds, clip.rig.views), strict=True)
    return CudaSensorArray(
        settings.sensor,
        threshold_pos=on,
        threshold_neg=off,
        seeds=seeds,
        mains=Mains.of(clip),
        domain=clip.domain,
        pinned=pinned,
    )


def with_white(source: ClipSource, white_cd_m2: float | None) -> ClipSource:
    """Tell a photometric sensor what the world's white stands for, unless the scenario has said so itself."""
    settings, weather = source.settings, source.clip.weather
    if settings.sensor.model != "photometric":
        return source
    if in_carla := settings.world == "carla":
        # CARLA's lights have no true units. Its frames are metered, as ours are, so they get our white for that hour.
        white_cd_m2 = daylight(weather.time_of_day_h, weather.cloudiness, weather.visibility_m, stream(0)).white_cd_m2
    sensor = settings.sensor.model_copy(update={"white_cd_m2": settings.sensor.white_cd_m2 or white_cd_m2})
    sensor = for_8_bit_frames(sensor) if in_carla else sensor
    return replace(source, settings=settings.model_copy(update={"sensor": sensor}))


class SensorInput:
    """Turns a clip's steps into the pictures that its sensors get: one for each step, or several if lamps flicker."""

    def __init__(self, source: ClipSource, map_views: Callable[..., Iterable[Any]] = map) -> None:
        self._source, self._map_views = source, map_views
        self._flicker: Flicker | None = None
        self.attributes: dict[str, Any] = {}
        """For the shard: the mains' frequency and phase, once a step has had flicker."""

    def pictures(self, step: Step) -> Iterable[tuple[Any, ...]]:
        """Give the arguments of ``SensorArray.step``, up to the step's time. A GPU's sensors add flicker themselves."""
        picture = step.luminance, step.t_us, step.slope
        if step.flicker is None:
            return [picture]
        if self._flicker is None:
            mains = Mains.of(self._source.clip)
            self.attributes, self._flicker = asdict(mains), Flicker(mains, self._source.clip.domain, self._map_views)
        if self._source.device == "cpu":
            return self._flicker.pictures(*picture, step.flicker)
        return [(*picture, step.flicker)]


def make_view_sensor(settings: Settings, clip: Clip, view: View) -> SplineSensor:
    """Return one view's sensor for the CPU. Raises ``InputError`` if the model's package is not installed."""
    on, off = clip.thresholds(view)
    sensor = make_sensor(settings.sensor, threshold_pos=on, threshold_neg=off, seed=_seed(clip, view))
    if motion_px := settings.carla.interpolate_px:
        return InterpolatingSensor(sensor, Sampling(max_motion_px=motion_px))
    return SplineSensor(sensor, _CARLA_STEEPENING if settings.world == "carla" else STEEPENING)


def _seed(clip: Clip, view: View) -> int:
    return derive_seed(clip.seed, clip.map, clip.region, "sensor", *view)
