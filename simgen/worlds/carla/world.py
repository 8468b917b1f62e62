"""A CARLA 0.9.16 server as a world. Only ``open`` loads the client into the caller's process."""

from contextlib import AbstractContextManager
from functools import cached_property

import numpy as np

from simgen.errors import InputError
from simgen.extras import require_extra
from simgen.formatting import counted
from simgen.scenario.clip import CarlaClip, Clip
from simgen.scenario.script import Script
from simgen.scenario.settings import Settings
from simgen.worlds.carla.errand import run_errand
from simgen.worlds.carla.errors import UnfitServerError
from simgen.worlds.carla.server import catalogue
from simgen.worlds.carla.server.address import knock, split_address
from simgen.worlds.carla.server.state import Pace, ServerInfo, ServerState
from simgen.worlds.interface import Drive, MapInfo

_ERRAND_TIMEOUTS = 30
"""An errand's calls have time-outs of their own. This many only ends one that is stuck regardless."""
_SHORTEST_ERRAND_LIMIT_S = 120.0


class CarlaWorld:
    """The server at ``HOST:PORT``. Each clip reloads its map, which removes whatever actors the server held.

    Without a ``traffic_manager_port``, each clip takes a free one. ``timeout_s`` is the longest wait for a tick or a
    call, and loading a map may take ten times as long.
    """

    name = "carla"
    revision = 2

    def __init__(self, address: str, traffic_manager_port: int | None = None, timeout_s: float = 60.0) -> None:
        self.address = "{}:{}".format(*split_address(address))
        self.traffic_manager_port, self.timeout_s = traffic_manager_port, timeout_s

    def __repr__(self) -> str:
        return f"CarlaWorld({self.address!r})"

    @cached_property
    def info(self) -> ServerInfo:
        """What the first ``probe`` found."""
        return self.probe()

    def probe(self) -> ServerInfo:
        """Ask the server what it is and has, and change nothing. Raises ``ServerError`` or ``UnfitServerError``."""
        self._reach()
        info = run_errand("server.connection:probe", self.address, self.timeout_s, limit_s=self._errand_limit_s)
        vars(self).setdefault("info", info)
        return info

    def restore(self, state: ServerState) -> None:
        """Put back the map, settings and weather that ``probe`` found, however the recording ended."""
        if state.actors:
            return
        self._reach()
        arguments = (self.timeout_s, state, self.traffic_manager_port)
        run_errand("server.connection:restore", self.address, *arguments, limit_s=self._errand_limit_s, outlive=True)

    def check(self, settings: Settings) -> None:
        """Raise ``UnfitServerError`` if the server is in use, or lacks a blueprint that these settings need."""
        if actors := self.info.state.actors:
            raise UnfitServerError(
                f"the CARLA server at {self.address} holds {counted(actors, 'actor')} of another client, which "
                "recording would destroy; use another server, or restart this one if nobody needs it"
            )
        catalogue.check_blueprints(settings, self.info.blueprints, self.address)

    def measure(self, map_info: MapInfo, clip: Clip) -> Pace:
        """Time a few ticks of a clip, and leave the server as it was."""
        state = self.probe().state
        try:
            arguments = (self.timeout_s, self.traffic_manager_port, map_info.name, _for_carla(clip))
            return run_errand("pace:measure", self.address, *arguments, limit_s=self._errand_limit_s)
        finally:
            self.restore(state)

    def maps(self) -> list[MapInfo]:
        return [info for info in catalogue.drivable_maps(self.info.maps) if info.name != catalogue.BARREN_TOWN]

    def maps_note(self) -> str:
        """How the server's maps compare with the paper's."""
        return catalogue.maps_note(self.maps())

    def find_map(self, name: str) -> MapInfo:
        return catalogue.find_map(name, catalogue.drivable_maps(self.info.maps), self.address)

    def open(
        self, map_info: MapInfo, clip: Clip, *, threads: int = 1, script: Script | None = None
    ) -> AbstractContextManager[Drive]:
        """The client may abort this process if the server dies. The clip's map stays loaded until ``restore``."""
        self._reach()
        from simgen.worlds.carla.clip_setup import open_clip

        return open_clip(
            self.address, self.timeout_s, self.traffic_manager_port, map_info.name, _for_carla(clip), script
        )

    def outline(self, map_info: MapInfo) -> list[np.ndarray]:
        """None, since a server tells the roads only of the map that it has loaded."""
        return []

    @property
    def _errand_limit_s(self) -> float:
        return max(_ERRAND_TIMEOUTS * self.timeout_s, _SHORTEST_ERRAND_LIMIT_S)

    def _reach(self) -> None:
        require_extra("carla", "Recording in CARLA", "carla", "msgpack")
        knock(self.address)


def _for_carla(clip: Clip) -> CarlaClip:
    if not isinstance(clip, CarlaClip):
        raise InputError("this scenario is for the built-in world; set its key world to carla")
    return clip
