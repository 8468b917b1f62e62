"""The checks of ``simgen doctor --carla``: a short clip's settings, and tests of its shard's geometry and timing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from simgen.dataset.format.layout import View
from simgen.dataset.read.shard import Shard
from simgen.luminance import luminance
from simgen.scenario.carla import ANY_EVENT_RATE_HZ, MAX_FALSE_EVENT_RATE_HZ
from simgen.scenario.sensor import SensorModel
from simgen.scenario.settings import Settings
from simgen.worlds.carla.cameras.brightness import brightness_fault, greys
from simgen.worlds.carla.server.catalogue import DVS_CAMERA
from simgen.worlds.carla.world import CarlaWorld

_CENTRE = (1, 1)
_SCALES = np.arange(-20, 21) / 10
"""The multiples of a predicted shift that are tried. A negative one fits a mirrored picture or swapped views."""
_SCALE_TOLERANCE = 0.15
_CLEARLY_BETTER = 0.9
"""The best alignment must leave less than this share of the difference that none leaves."""
_FURTHEST_M = 25.0
"""Pixels beyond this depth are ignored, since they hardly move."""
_SHORTEST_DRIVE_M = 0.1
_EVENT_RATE_HZ = (0.1, 1000.0)
_RARER_POLARITY = 0.2
_BUSIEST_OVER_QUIETEST = 3.0
_LAGS = (0, -1, 1, -2, 2)
"""The delays between events and frames that are tried, in steps. Of two that fit equally, the first counts."""


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    name: str
    ok: bool
    text: str


def sensor_models(world: CarlaWorld) -> list[SensorModel]:
    """Return the sensor models to record a clip with: ours, and CARLA's event camera if the server has it."""
    return ["ideal", "carla-dvs"] if DVS_CAMERA in world.info.blueprints else ["ideal"]


def clip_settings(model: SensorModel = "ideal") -> Settings:
    """Describe one clip of 30 steps on an empty, dry road, with a wide 3x3 array or one of CARLA's event cameras."""
    side = 1 if model == "carla-dvs" else 3
    return Settings.model_validate(
        {
            "world": "carla",
            "regions": 1,
            "duration_s": 0.15,
            "rig": {"rows": side, "cols": side, "width": 173, "height": 130, "baseline_m": 0.2},
            "sensor": {"model": model, "threshold_pos": 0.1, "threshold_neg": 0.1},
            "frames": {"rate_hz": 20, "labels": ["depth"]},
            "weather": {"time_of_day_h": 11, "cloudiness": 0.2, "visibility_m": 8000, "wetness": 0},
            "traffic": {"vehicles": 0, "walkers": 0, "speed_m_s": 8},
            "carla": {"obey_lights": False, "max_false_event_rate_hz": ANY_EVENT_RATE_HZ},
        }
    )


def quick_map(world: CarlaWorld) -> str:
    """Choose Town01 if the server has it, since it is quick to load, and otherwise its first map."""
    names = [info.name for info in world.maps()]
    return world.find_map("Town01" if "Town01" in names or not names else names[0]).name


def examine_shard(path: Path) -> list[Finding]:
    """Check a clip that was recorded with ``clip_settings``."""
    shard = Shard(path)
    checks: dict[str, Callable[[Shard], tuple[bool, str]]] = {"timing": _timing, "event rate": _event_rate}
    if shard.attributes["settings"]["sensor"]["model"] == "carla-dvs":
        checks = {f"carla-dvs {name}": check for name, check in checks.items()}
    else:
        checks = {"parallax": _parallax, "brightness": _brightness, "motion": _motion} | checks
        checks["false events"] = _false_events
    return [Finding(name, *check(shard)) for name, check in checks.items()]


def _parallax(shard: Shard) -> tuple[bool, str]:
    """Check that neighbouring views are shifted by what depth and the baseline predict."""
    offsets_m = shard.calibration().offsets_m
    across, down = (_best_scale(shard, 0, view, -offsets_m[view], np.eye(3)) for view in ((1, 2), (2, 1)))
    text = f"the views shift by {_times(across)} what depth predicts across, and {_times(down)} downwards"
    return _is_one(across) and _is_one(down), text


def _brightness(shard: Shard) -> tuple[bool, str]:
    rgb = np.stack([shard.rgb(frame) for frame in range(len(shard.frame_times_us))])
    fault, means = brightness_fault(rgb), greys(rgb).mean(axis=-1) * 255
    text = f"mean grey {means.min():.0f} to {means.max():.0f} of 255 at {shard.attributes['exposure_stops']:+g} stops"
    return fault is None, f"{fault}: {text}" if fault else text


def _motion(shard: Shard) -> tuple[bool, str]:
    """Check that the picture moves between two key frames as the poses and depth predict."""
    later_from_first = np.linalg.inv(shard.frame_pose(1)) @ shard.frame_pose(0)
    shift_m = later_from_first[:3, 3]
    if np.linalg.norm(shift_m) < _SHORTEST_DRIVE_M:
        return False, "the camera vehicle hardly moved"
    scale = _best_scale(shard, 1, _CENTRE, shift_m, later_from_first[:3, :3])
    speed_m_s = -shift_m[2] * 1e6 / shard.frame_times_us[1]
    return _is_one(scale), f"at {speed_m_s:.1f} m/s the picture moves by {_times(scale)} what poses and depth predict"


def _timing(shard: Shard) -> tuple[bool, str]:
    """Check that events and frames share a clock.

    Between two key frames, a pixel's events must add up to its change in log brightness, to within a threshold at each
    end. They must do so best when no lag is added.
    """
    attributes, (start_us, end_us) = shard.attributes, map(int, shard.frame_times_us[1:3])
    step_us = shard.header.duration_us // attributes["steps"]
    log_eps = attributes["settings"]["sensor"]["log_eps"]
    first, second = (np.log(luminance(shard.rgb(frame)) + log_eps) for frame in (1, 2))

    rise, fall = attributes["threshold_pos"], attributes["threshold_neg"]

    def excess(summed: np.ndarray | float) -> np.ndarray:
        return np.maximum(np.abs(summed - (second - first)) - (rise + fall), 0).mean(axis=(1, 2))

    def mismatch(lag: int) -> np.ndarray:
        counts = shard.count_maps(start_us + lag * step_us, end_us + lag * step_us)
        return excess(counts[:, 1] * rise - counts[:, 0] * fall)

    mismatches = np.array([mismatch(lag) for lag in _LAGS])
    if not (mismatches.min(axis=0) < _CLEARLY_BETTER * excess(0.0)).all():
        return False, "the events do not add up to the change between two frames"
    mismatches[0] *= _CLEARLY_BETTER  # Anti-aliasing flickers, so a near tie is no sign of a lag.
    worst = max((_LAGS[index] for index in mismatches.argmin(axis=0)), key=abs)
    return worst == 0, f"events and frames agree best at a lag of {worst * step_us / 1000:g} ms"


def _event_rate(shard: Shard) -> tuple[bool, str]:
    """Check that every view has a plausible number of events, of both polarities."""
    counts = shard.count_maps()
    rates_hz = counts.sum(axis=1).mean(axis=(1, 2)) * 1e6 / shard.header.duration_us
    on_share = counts[:, 1].sum() / max(counts.sum(), 1)
    lowest_hz, highest_hz = _EVENT_RATE_HZ
    plausible = lowest_hz <= rates_hz.min() and rates_hz.max() <= min(
        highest_hz, _BUSIEST_OVER_QUIETEST * rates_hz.min()
    )
    text = f"{rates_hz.min():.1f} to {rates_hz.max():.1f} events per pixel per second, {on_share:.0%} of them ON"
    return bool(plausible and _RARER_POLARITY <= on_share <= 1 - _RARER_POLARITY), text


def _false_events(shard: Shard) -> tuple[bool, str]:
    rate_hz = shard.attributes["false_event_rate_hz"]
    return rate_hz <= MAX_FALSE_EVENT_RATE_HZ, f"a parked car gets {rate_hz:.2f} events per pixel per second"


def _best_scale(shard: Shard, frame: int, view: View, shift_m: np.ndarray, turn: np.ndarray) -> float | None:
    """Find the multiple of ``shift_m`` that best warps a picture onto the centre view's first, if one clearly does.

    ``turn`` (3, 3) and ``shift_m`` (3,) take points from the centre camera at frame 0 to ``view`` at ``frame``.
    """
    depth_m, camera = shard.labels("depth", 0, [_CENTRE])[0], shard.calibration().intrinsics[_CENTRE]
    near = depth_m < _FURTHEST_M
    ys, xs = np.indices(depth_m.shape)
    rays = np.stack([xs, ys, np.ones_like(xs)], axis=-1) @ np.linalg.inv(camera).T
    points_m = rays * np.minimum(depth_m, _FURTHEST_M)[..., None] @ turn.T
    wanted, other = luminance(shard.rgb(0, [_CENTRE])[0]), luminance(shard.rgb(frame, [view])[0])

    def difference(scale: float) -> np.ndarray:
        seen = (points_m + scale * shift_m) @ camera.T
        places = (seen[..., :2] / seen[..., 2:]).astype(np.float32)
        return np.abs(cv2.remap(other, places, None, cv2.INTER_LINEAR, borderValue=np.nan) - wanted)

    differences = np.array([difference(scale) for scale in _SCALES])
    errors = differences[:, near & np.isfinite(differences).all(axis=0)].sum(axis=1)
    return float(_SCALES[errors.argmin()]) if errors.min() < _CLEARLY_BETTER * errors[_SCALES == 0][0] else None


def _is_one(scale: float | None) -> bool:
    return scale is not None and abs(scale - 1) < _SCALE_TOLERANCE


def _times(scale: float | None) -> str:
    return "no clear multiple of" if scale is None else f"{scale:.1f} times"
