"""Parse a server's address, and test its port without loading CARLA's client."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from simgen.errors import InputError
from simgen.worlds.carla.errors import ServerError

DEFAULT_PORT = 2000
ANSWER_S = 5.0
"""A running server accepts a connection, and tells its version, within this even while it renders."""

_VERSION_CALL = b"\x94\x00\x00\xa7version\x91\x91\xc2"
"""A msgpack-RPC request for the server's version."""
_BRIEF_S = 1.0


def split_address(address: str) -> tuple[str, int]:
    """Return the host and port of ``HOST:PORT``, or of ``HOST`` with CARLA's usual port."""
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


def resolve(address: str) -> tuple[str, int]:
    """Return the IPv4 address and the port."""
    host, port = split_address(address)
    return socket.gethostbyname(host), port


def is_local(address: str) -> bool:
    """Tell whether this is a loopback address, which would mean another server on any other machine."""
    return ipaddress.ip_address(resolve(address)[0]).is_loopback


def port_is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def check_listening(address: str) -> None:
    """Raise ``ServerError`` unless something listens. The client would wait out its whole time-out to say so."""
    try:
        _ask_version(address, ANSWER_S)
    except OSError as error:
        raise ServerError(
            f"no CARLA server answers at {address} ({error.strerror or error}); start one with CarlaUE4.sh"
        ) from None


def is_refused(address: str) -> bool:
    """Tell whether the port is closed for certain. A slow answer, or none, does not count."""
    try:
        _ask_version(address, _BRIEF_S)
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _ask_version(address: str, connect_s: float) -> None:
    """Connect and make one call. Closing at once would race with the server's accepting thread, and can crash it."""
    with socket.socket() as link:
        link.settimeout(connect_s)
        link.connect(split_address(address))
        link.settimeout(_BRIEF_S)
        with suppress(OSError):
            link.sendall(_VERSION_CALL)
            link.recv(1024)
