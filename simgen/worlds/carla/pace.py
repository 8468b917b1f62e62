"""Timing a few ticks of a clip."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from simgen.scenario.clip import CarlaClip
from simgen.worlds.carla.cameras.camera import SETTLE_TICKS
from simgen.worlds.carla.clip_setup import open_clip
from simgen.worlds.carla.drive import lead_in_ticks
from simgen.worlds.carla.server.state import Pace, tick_rate_hz
from simgen.worlds.carla.stills import StillsDrive
from simgen.worlds.interface import Drive

_PLAIN_TICKS = 10
_TICKS = _PLAIN_TICKS + SETTLE_TICKS
"""The last of them lead up to a key frame."""
_TICKS_BETWEEN_STILLS = 20


def measure(address: str, timeout_s: float, traffic_manager_port: int | None, map_name: str, clip: CarlaClip) -> Pace:
    rate_hz = tick_rate_hz(clip)
    ticks = _TICKS if clip.events else _TICKS_BETWEEN_STILLS
    short = replace(clip, duration_us=round((ticks + 1) * 1e6 / rate_hz), key_frame_rate_hz=rate_hz / ticks)
    until_us, start_s = round(ticks * 1e6 / rate_hz), time.monotonic()
    with open_clip(address, timeout_s, traffic_manager_port, map_name, short) as drive:
        if isinstance(drive, StillsDrive):
            setup_s = time.monotonic() - start_s
            still_s = _seconds(partial(drive.still, 0))
            return Pace(setup_s, _seconds(partial(drive.drive_to, until_us)) / ticks, still_s)
        for _ in range(lead_in_ticks(rate_hz) + 1):
            drive.advance(0, key_frame=True)
        return Pace(time.monotonic() - start_s, *_time_steps(drive, clip, until_us))


def _time_steps(drive: Drive, clip: CarlaClip, until_us: int) -> tuple[float, float]:
    steps_s = [_seconds(partial(drive.advance, until_us, key_frame=False)) for _ in range(_TICKS)]
    plain_s, waking_s = statistics.median(steps_s[:_PLAIN_TICKS]), statistics.mean(steps_s[_PLAIN_TICKS:])
    return plain_s, max(waking_s - plain_s, 0) * min(SETTLE_TICKS, tick_rate_hz(clip) / clip.key_frame_rate_hz)


def _seconds(work: Callable[[], object]) -> float:
    start_s = time.monotonic()
    work()
    return time.monotonic() - start_s
