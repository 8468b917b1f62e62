"""Turn off those of Unreal's effects that draw a still scene differently in each frame, and so fire false events.

No camera attribute reaches them. The server takes console commands, but its Python client lacks that call.
"""

import socket
from collections.abc import Mapping

import msgpack

from simgen.worlds.carla.errors import ServerError
from simgen.worlds.carla.server.address import split_address

_WITHOUT_GRAIN = {"r.Tonemapper.Quality": 3}  # A dither of one grey level remains, which cannot be turned off.
_WITHOUT_JITTER = {
    "r.DefaultFeature.AntiAliasing": 1,  # FXAA. The temporal kind shifts each frame, and trails what moves.
    # Screen-space reflections, contact shadows, ambient occlusion and fog sample anew in each frame, and count on
    # later frames to average that out.
    "r.SSR.Quality": 0,
    "r.ContactShadows": 0,
    "r.AOUseJitter": 0,
    "r.VolumetricFog.Jitter": 0,
}
AT_START = {
    "r.Tonemapper.Quality": 5,
    "r.DefaultFeature.AntiAliasing": 2,
    "r.SSR.Quality": 3,
    "r.ContactShadows": 1,
    "r.AOUseJitter": 1,
    "r.VolumetricFog.Jitter": 1,
}
"""The values with which a server of Epic quality starts. Changes outlast the loading of a map, and cannot be read."""


def variables_for(*, events: bool) -> dict[str, int]:
    """The values for a clip. A still is taken once its frames have been averaged, so it keeps all but the grain."""
    return AT_START | _WITHOUT_GRAIN | (_WITHOUT_JITTER if events else {})


def set_variables(address: str, variables: Mapping[str, int], timeout_s: float) -> None:
    """Send the commands. Replies do not tell whether they took effect, so ``false_events`` looks at the pictures."""
    try:
        with socket.create_connection(split_address(address), timeout_s) as link, link.makefile("rb", 0) as stream:
            replies = msgpack.Unpacker(stream)
            for number, (name, value) in enumerate(variables.items()):
                # A msgpack-RPC request. CARLA's first argument says whether the reply may be left out.
                link.sendall(msgpack.packb([0, number, "console_command", [[False], f"{name} {value}"]]))
                next(replies)
    except (OSError, StopIteration):
        raise ServerError(f"the CARLA server at {address} has stopped answering") from None
