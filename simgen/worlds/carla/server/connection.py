"""Connect to a server, read its state, and restore that state later.

This loads CARLA's client, which can abort Python, so only workers and other child processes import it.
"""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import carla

from simgen.worlds.carla.errors import ClipError, ServerError, UnfitServerError
from simgen.worlds.carla.server import console
from simgen.worlds.carla.server.address import ANSWER_S, check_listening, port_is_free, split_address
from simgen.worlds.carla.server.catalogue import short_name
from simgen.worlds.carla.server.state import ServerInfo, ServerState

VERSION = "0.9.16"
LOAD_TIMEOUTS = 10
"""Loading a map may take this many times as long as a call."""

SPAWNABLE = ("sensor.*", "controller.*", "vehicle.*", "walker.*", "static.prop.*")
"""The kinds of actor that a client can spawn, in the order in which they must be removed."""

_MAPS_OWN_PROP = "static.prop.mesh"
_IDS_SEARCHED = 50_000
"""Actors are numbered upwards from the map's first, and this many numbers are looked up."""
_SAME_VERSION = re.compile(r"(0\.9\.16|294096e[0-9a-f]*)(-dirty)?")
"""A server built from the release's source reports its commit. Later commits change the wire format."""
_PROBE_TIMEOUT_S = 10.0


@contextmanager
def translate_errors(address: str) -> Iterator[None]:
    """Turn the client's ``RuntimeError`` into a ``ServerError`` if the server is down, and else a ``ClipError``."""
    try:
        yield
    except RuntimeError as error:
        reason = " ".join(str(error).split())
        if "time-out" in reason or "failed to connect" in reason or not is_up(address):
            raise stopped_answering(address) from error
        raise ClipError(f"the CARLA server at {address} refused: {reason}") from error


def stopped_answering(address: str) -> ServerError:
    return ServerError(f"the CARLA server at {address} has stopped answering")


def is_up(address: str) -> bool:
    try:
        check_listening(address)
    except ServerError:
        return False
    return True


def connect(address: str, timeout_s: float) -> carla.Client:
    """Connect, and check the version first, since any other call to another version can abort the client."""
    client = carla.Client(*split_address(address))
    client.set_timeout(ANSWER_S)
    try:
        version = client.get_server_version()
    except RuntimeError:
        raise ServerError(f"no CARLA server answers at {address}; what listens there is hung or is not CARLA") from None
    if not _SAME_VERSION.fullmatch(version):
        raise UnfitServerError(f"the server at {address} is CARLA {version!r}, and simgen needs {VERSION}")
    client.set_timeout(timeout_s)
    return client


def probe(address: str, timeout_s: float) -> ServerInfo:
    """Read the server's version, maps, blueprints and state, without changing anything."""
    client = connect(address, min(timeout_s, _PROBE_TIMEOUT_S))
    with translate_errors(address):
        world = client.get_world()
        blueprints = frozenset(blueprint.id for blueprint in world.get_blueprint_library())
        client.set_timeout(timeout_s)  # A large map's roads are a long download.
        loaded = short_name(world.get_map().name)
        state = ServerState(world.id, loaded, settings_of(world), weather_of(world), _spawned_actors(world))
        return ServerInfo(client.get_server_version(), tuple(client.get_available_maps()), blueprints, state)


def _spawned_actors(world: carla.World) -> int:
    """Count the actors that clients have spawned."""
    if world.get_settings().synchronous_mode:
        # It lists its actors only in a tick, which is not ours to ask for. The spectator is a map's first.
        first = world.get_spectator().id
        actors = world.get_actors(list(range(first, first + _IDS_SEARCHED)))
    else:
        actors = world.get_actors()
    return sum(actor.type_id != _MAPS_OWN_PROP for kind in SPAWNABLE for actor in actors.filter(kind))


def restore(address: str, timeout_s: float, state: ServerState, traffic_manager_port: int | None) -> None:
    """Bring back the map, settings and weather of ``state``. Reloading the map removes any actors that were left."""
    client = connect(address, timeout_s * LOAD_TIMEOUTS)
    with translate_errors(address):
        world = client.get_world()
        # A clip restores the settings last, so if they differ it was cut short and has left its actors behind.
        cut_short = settings_of(world) != state.settings
        if world.id != state.episode and (cut_short or short_name(world.get_map().name) != state.map):
            world = client.load_world(state.map)
            if cut_short:
                console.set_variables(address, console.AT_START, timeout_s)
            if cut_short and traffic_manager_port and port_is_free(traffic_manager_port):
                client.get_trafficmanager(traffic_manager_port).shut_down()  # Takes it off the server's list.
        restore_settings(world, state.settings, state.weather)


def restore_settings(world: carla.World, settings: dict[str, Any], weather: dict[str, float]) -> None:
    if weather_of(world) != weather:
        world.set_weather(carla.WeatherParameters(**weather))
    if settings_of(world) != settings:
        change_settings(world, **settings)


def change_settings(world: carla.World, **changes: Any) -> None:
    """Change some of the world's settings. The client then ticks until a new fixed step has taken effect."""
    settings = world.get_settings()
    for name, value in changes.items():
        setattr(settings, name, value)
    world.apply_settings(settings)


def settings_of(world: carla.World) -> dict[str, Any]:
    return _fields(world.get_settings())


def weather_of(world: carla.World) -> dict[str, float]:
    return _fields(world.get_weather())


def _fields(record: object) -> dict[str, Any]:
    """Read every field of one of the client's records. They are properties, so ``vars(record)`` has none of them."""
    return {name: getattr(record, name) for name, member in vars(type(record)).items() if type(member) is property}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
