"""Putting a borrowed CARLA server back. It is apart from the rest so that a keeper imports little."""

from dataclasses import dataclass

from simgen.worlds.carla.server.state import ServerState
from simgen.worlds.carla.world import CarlaWorld


@dataclass(frozen=True)
class Restore:
    """A keeper's duty."""

    world: CarlaWorld
    state: ServerState

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.world.restore(self.state)
