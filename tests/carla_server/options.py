"""The stand-in's switches, as Python values and as command-line options."""

import argparse
from dataclasses import dataclass, fields


@dataclass
class Options:
    """Lists are comma-separated. A "filmed" tick is a synchronous one in which somebody listens to a camera."""

    version: str = "0.9.16"
    maps: str = "base"  # "base", "additional" (base and AdditionalMaps), or names
    missing_blueprints: str = ""  # ids or wildcard patterns
    crash_on_map: str = ""  # loading one of these ends the process
    die_at_tick: int = 0  # the process ends in this filmed tick, counted from 1
    hang_at_tick: int = 0  # from this filmed tick on, only the version and the list of maps are told
    mute_at_tick: int = 0  # from this filmed tick on, the world goes on but the first camera sends nothing
    blocked_spawns: int = 0  # so many attempts to spawn a vehicle collide with something
    pictures: str = "drawn"  # "ready": a cheap loop that ignores poses; "black" or "white", whatever the exposure
    light_stops: float = 0.0  # how much brighter the world is than the default manual exposure suits
    mirrored: bool = False  # pictures are flipped left to right, as no right server's are
    deaf_console: bool = False  # console commands are answered, but change nothing
    dither: bool = False  # half a grey level of noise before rounding, which a real server cannot be rid of
    glass_m: float = 0.0  # a clear pane stands this far before each camera
    without_pavements: str = ""  # the maps whose roads have none
    tick_delay_s: float = 0.0  # rendering a filmed tick takes this much longer
    late_s: float = 0.004  # sensor data is held back for up to this long, differently for each stream
    start_delay_s: float = 0.0  # the port stays closed for this long
    owner_pid: int = 0  # the process ends when that one is gone


def _flag(name):
    return "--" + name.replace("_", "-")


def to_arguments(**switches):
    Options(**switches)
    return [f"{_flag(name)}={value}" for name, value in switches.items()]


def parse(arguments):
    """The port and the options. Unreal's own arguments, which have one dash, are accepted as CarlaUE4.sh does."""
    parser = argparse.ArgumentParser("python -m tests.carla_server", description="A stand-in CARLA server.")
    parser.add_argument("--port", "-carla-rpc-port", "-carla-port", "-carla-world-port", type=int, default=2000)
    for field in fields(Options):
        kind = (lambda text: text.lower() == "true") if field.type is bool else field.type
        parser.add_argument(_flag(field.name), type=kind, default=field.default)
    known, others = parser.parse_known_args(arguments)
    if unknown := [argument for argument in others if argument.startswith("--")]:
        parser.error(f"unknown options: {unknown}")
    switches = vars(known)
    return switches.pop("port"), Options(**switches)
