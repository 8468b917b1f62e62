"""What is learnt from a server, as plain values that can leave the client's process."""

from dataclasses import dataclass
from typing import Any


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
