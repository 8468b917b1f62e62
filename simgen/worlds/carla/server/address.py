"""Where a server listens."""

import socket
from contextlib import suppress
from urllib.parse import urlsplit

from simgen.errors import InputError
from simgen.worlds.carla.errors import ServerError

DEFAULT_PORT = 2000
ANSWER_S = 5.0
"""A running server accepts a connection, and tells its version, within this even while it renders."""

_VERSION_CALL = b"\x94\x00\x00\xa7version\x91\x91\xc2"
"""In msgpack."""
_MOMENT_S = 1.0


def split_address(address: str) -> tuple[str, int]:
    """The host and port of ``HOST:PORT``, or of ``HOST`` with CARLA's usual port."""
    text = address.strip()
    try:
        parts = urlsplit(f"//{text}")
        host, port = parts.hostname or "", DEFAULT_PORT if parts.port is None else parts.port
        host.encode("idna")
    except ValueError:
        host, port = "", 0
    if not host or not port or host.isdigit() or any(mark in host for mark in " ,:") or {*"/@?#"} & {*text}:
        raise InputError(f"{address!r} is no address of a CARLA server; write HOST:PORT, such as localhost:2000")
    return host, port


def knock(address: str) -> None:
    """Raise ``ServerError`` unless something listens. The client would wait out its whole time-out to say so."""
    try:
        _greet(address, ANSWER_S)
    except OSError as error:
        raise ServerError(
            f"no CARLA server answers at {address} ({error.strerror or error}); start one with CarlaUE4.sh"
        ) from None


def is_refused(address: str) -> bool:
    """Whether its port is closed for certain. A slow answer, or none, does not count."""
    try:
        _greet(address, _MOMENT_S)
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _greet(address: str, connect_s: float) -> None:
    """A connection that closes at once races with the thread that accepts it, which can crash a server."""
    with socket.socket() as link:
        link.settimeout(connect_s)
        link.connect(split_address(address))
        link.settimeout(_MOMENT_S)
        with suppress(OSError):
            link.sendall(_VERSION_CALL)
            link.recv(1024)
