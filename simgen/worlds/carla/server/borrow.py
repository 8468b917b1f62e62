"""Take a running server for one command: lock it against other commands, and restore its state afterwards."""

import errno
import itertools
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from simgen.child_process import ChildProcess, wait_for_release
from simgen.errors import SimgenError
from simgen.extras import require_extra
from simgen.files.paths import cache_folder, local_lock_path
from simgen.worlds.carla.server.address import check_listening, is_local, port_is_free, resolve
from simgen.worlds.carla.server.state import ServerState
from simgen.worlds.carla.world import CarlaWorld

TIMEOUT_S = 60.0
"""The longest wait for a tick or a call."""
_FIRST_TRAFFIC_MANAGER_PORT = 21_000
"""Clear of CARLA's usual 8000, of Ray's ports, and of those that the system hands out."""


@contextmanager
def borrow_server(
    address: str, *, used_here: bool = True, is_lost: Callable[[], bool] = lambda: False
) -> Iterator[CarlaWorld]:
    """Lock the server at ``HOST:PORT``, and give its world. Its map, settings and weather are restored at the end.

    A separate process does the restoring, so it happens even after ``kill -9``. It is skipped if ``is_lost`` says that
    the server went down and it still does not answer. Clients on other machines (``used_here`` off) pick their own
    port for the Traffic Manager.
    """
    require_extra("carla", "Recording in CARLA")
    check_listening(address)
    with ExitStack() as locks:
        if not reserve(locks, address):
            raise SimgenError(f"the CARLA server at {address} is in use by another simgen command")
        world = reserve_world(locks, address) if used_here else CarlaWorld(address, None, TIMEOUT_S)
        restorer = ChildProcess(f"{__name__}:restore_on_release", world, world.info.state, outlives_parent=True)
        try:
            yield world
        finally:
            if is_lost() and not world.answers():
                restorer.kill()
                _warn(f"The CARLA server at {world.address} is dead or hung, and needs a restart.")
            try:
                restorer.release()
            except SimgenError as error:
                _warn(f"The CARLA server at {world.address} could not be put back as it was: {error}")


def restore_on_release(world: CarlaWorld, state: ServerState) -> None:
    """In the clean-up process: wait for the command to end, and restore the server."""
    wait_for_release()
    world.restore(state)


def reserve_world(locks: ExitStack, address: str) -> CarlaWorld:
    """Make a server's world, with a port of this machine reserved for its Traffic Manager."""
    return CarlaWorld(address, reserve_ports(locks, _FIRST_TRAFFIC_MANAGER_PORT, 1), TIMEOUT_S)


def reserve_ports(locks: ExitStack, first: int, count: int) -> int:
    """Return the first of ``count`` ports in a row that nothing listens on and that no other command has picked."""
    return next(
        port
        for port in itertools.count(first, count)
        if all(map(port_is_free, range(port, port + count))) and reserve(locks, f"127.0.0.1:{port}")
    )


def reserve(locks: ExitStack, address: str) -> bool:
    """Lock an address until ``locks`` closes, or return False if another command has.

    The lock holds against all machines that share the cache folder or, where that has no locks, against this one.
    It is the system's lock and not a lease, so that a command which is merely suspended never loses its server.
    """
    try:
        return _try_lock(locks, server_file(address, "lock"))
    except OSError as error:
        if error.errno != errno.ENOLCK:
            raise
        return _try_lock(locks, local_lock_path(server_id(address)))


def server_file(address: str, suffix: str) -> Path:
    return cache_folder() / "servers" / f"{server_id(address)}.{suffix}"


def server_id(address: str) -> str:
    """Name a server in the same way however its address is spelled, and apart from other machines' localhost."""
    host, port = resolve(address)
    return f"{socket.gethostname() if is_local(address) else host}-{port}"


def _try_lock(locks: ExitStack, path: Path) -> bool:
    try:
        locks.enter_context(FileLock(path, blocking=False))
    except Timeout:
        return False
    return True


def _warn(line: str) -> None:
    with suppress(OSError):  # A closed terminal must not keep the other servers from being restored.
        print(line, file=sys.stderr)
