"""Describe a server in plain values, which can be used without loading CARLA's client."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ServerState:
    """The parts of a server's state that recording changes."""

    episode: int
    """CARLA's id of the world, which changes whenever a map is loaded."""
    map: str
    settings: dict[str, Any]
    weather: dict[str, float]
    actors: int
    """How many actors clients have spawned. They could not be restored, so a server with any is left alone."""


@dataclass(frozen=True)
class ServerInfo:
    """What a server is and has."""

    version: str
    maps: tuple[str, ...]
    """Every Unreal level that it lists, drivable or not."""
    blueprints: frozenset[str]
    state: ServerState
