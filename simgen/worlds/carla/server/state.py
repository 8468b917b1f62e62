"""What is learnt from a server, as plain values that can leave the client's process."""

import math
from dataclasses import dataclass
from typing import Any

from simgen.scenario.clip import CarlaClip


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


DRIVING_RATE_HZ = 20.0
"""The rate that the Traffic Manager is tuned for."""


def tick_rate_hz(clip: CarlaClip) -> float:
    """A multiple of the key frames' rate."""
    if clip.events and clip.sampling.rate_hz:
        return clip.sampling.rate_hz
    return clip.key_frame_rate_hz * math.ceil(DRIVING_RATE_HZ / clip.key_frame_rate_hz)
