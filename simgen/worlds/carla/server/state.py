"""What is learnt from a server, as plain values that can leave the client's process."""

import math
from dataclasses import dataclass
from typing import Any

from simgen.scenario.clip import CarlaClip, Clip


@dataclass(frozen=True)
class ServerState:
    """What a recording changes."""

    episode: int
    """Another number after each load of a map."""
    map: str
    settings: dict[str, Any]
    weather: dict[str, float]
    actors: int
    """How many a client has spawned. They could not be put back, so a server with any is left alone."""


@dataclass(frozen=True)
class ServerInfo:
    version: str
    maps: tuple[str, ...]
    """Every level that it lists, drivable or not."""
    blueprints: frozenset[str]
    state: ServerState


@dataclass(frozen=True)
class Pace:
    """How long a server takes, in seconds of wall time."""

    setup_s: float
    """Loading the map and warming up."""
    step_s: float
    """One tick. Between stills no camera runs."""
    key_frame_s: float
    """What a key frame adds."""

    def clip_seconds(self, clip: Clip) -> float:
        assert isinstance(clip, CarlaClip)
        duration_s = clip.duration_us / 1e6
        key_frames = math.ceil(duration_s * clip.key_frame_rate_hz)
        driven_s = duration_s if clip.events else (key_frames - 1) / clip.key_frame_rate_hz
        return self.setup_s + driven_s * tick_rate_hz(clip) * self.step_s + key_frames * self.key_frame_s


DRIVING_RATE_HZ = 20.0
"""The rate that the Traffic Manager is tuned for."""


def tick_rate_hz(clip: CarlaClip) -> float:
    """A multiple of the key frames' rate."""
    if clip.events and clip.sampling.rate_hz:
        return clip.sampling.rate_hz
    return clip.key_frame_rate_hz * math.ceil(DRIVING_RATE_HZ / clip.key_frame_rate_hz)
