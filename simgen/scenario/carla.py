"""What is different about a scenario in CARLA: its own keys, its defaults, and what a server cannot do."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from simgen.scenario.clip import Mount, Sampling
from simgen.scenario.ranges import Range, within

RATE_HZ = 200.0
LOWEST_RATE_HZ = 10.0
"""CARLA's physics takes at most ten substeps of 10 ms."""
HIGHEST_RATE_HZ = 2000.0
"""Unreal lengthens any step below 0.5 ms."""
FORWARD_M = 2.0
"""CARLA draws the camera vehicle, and from here its bonnet is out of sight."""
MOST_STOPS = 12
LOG_EPS = 0.04
"""Unreal dithers by one grey level, whatever it is told. With this, no such step reaches a threshold of 0.1."""
MAX_FALSE_EVENT_RATE_HZ = 0.5
"""For each pixel of a parked car. A drive fires tens."""
ANY_EVENT_RATE_HZ = 1e6


def _no_range(stops: Range | str) -> float | str:
    if isinstance(stops, tuple):
        raise ValueError("must be a number or auto")
    return stops


class CarlaSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    exposure_stops: Annotated[
        float | Literal["auto"], within(-MOST_STOPS, MOST_STOPS, word="auto"), AfterValidator(_no_range)
    ] = "auto"
    label_views: Literal["centre", "all"] = "centre"
    warm_up_s: float = Field(default=4.0, ge=0, le=60)
    obey_lights: bool = True
    interpolate_px: float | None = Field(default=None, ge=0.01, le=100)
    max_false_event_rate_hz: float | None = Field(default=None, ge=0, le=ANY_EVENT_RATE_HZ)


def with_defaults(given: dict[str, Any]) -> dict[str, Any]:
    """A scenario's values, not yet validated, with CARLA's defaults where they differ from the built-in world's."""
    sections = {name: _keys_given(given.get(name, {})) for name in ("sampling", "sensor", "mount")}
    if not all(isinstance(section, dict) for section in sections.values()):
        return given
    sampling, sensor, mount = sections.values()
    if sampling.get("rate_hz") is None:
        for key in ("max_motion_px", "max_rate_hz"):
            if sampling.pop(key, None) not in (None, getattr(Sampling, key)):
                remedy = "set sampling.rate_hz, or carla.interpolate_px for frames between its steps"
                raise ValueError(f"sampling.{key} has no effect in CARLA, whose step is fixed; {remedy}")
        sampling["rate_hz"] = RATE_HZ
    if sensor.get("domain") == "linear" and given.get("events") is not False:
        raise ValueError("sensor.domain cannot be linear in CARLA, whose film curve cannot be undone; use display")
    if sensor.get("model", "ideal") in ("ideal", "carla-dvs"):
        sensor.setdefault("log_eps", LOG_EPS)
    mount.setdefault("forward_m", FORWARD_M)
    return given | sections


def check_scene(labels: Iterable[str], shake: Range, key_frame_rate_hz: float) -> None:
    if key_frame_rate_hz > HIGHEST_RATE_HZ:
        raise ValueError(f"frames.rate_hz may be {HIGHEST_RATE_HZ:g} at most in CARLA")
    if "flow" in labels:
        raise ValueError("CARLA's optical flow is too coarse to be a label; remove flow from frames.labels")
    if shake != Mount.shake:
        raise ValueError("mount.shake has no effect in CARLA, whose physics moves the vehicle's body; remove it")


def check_clock(rate_hz: float | None, key_frame_rate_hz: float, duration_s: float) -> None:
    """A server shows nothing between two steps, so each key frame and the clip's end must fall on one."""
    if rate_hz is None or not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise ValueError(f"sampling.rate_hz must be from {LOWEST_RATE_HZ:g} to {HIGHEST_RATE_HZ:g} in CARLA")
    if not _is_whole(steps := duration_s * rate_hz):
        raise ValueError(
            f"duration_s must be a whole number of CARLA's steps at sampling.rate_hz {rate_hz:g}, "
            f"such as {math.ceil(steps) / rate_hz:.12g}"
        )
    if duration_s * key_frame_rate_hz > 1 and not _is_whole(steps := rate_hz / key_frame_rate_hz):
        raise ValueError(
            f"in CARLA sampling.rate_hz must be a multiple of frames.rate_hz {key_frame_rate_hz:g}, "
            f"such as {math.ceil(steps) * key_frame_rate_hz:.12g}"
        )


def _is_whole(steps: float) -> bool:
    return math.isclose(steps, round(steps), rel_tol=1e-10)


def _keys_given(section: Any) -> Any:
    if isinstance(section, BaseModel):
        return section.model_dump(exclude_unset=True)
    return dict(section) if isinstance(section, dict) else section
