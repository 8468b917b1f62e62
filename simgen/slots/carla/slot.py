"""The CARLA servers of a run: borrowed ones, which are put back as they were, and launched ones, which are stopped."""

import errno
import ipaddress
import itertools
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from simgen.errors import InputError, SimgenError
from simgen.extras import require_extra
from simgen.files.paths import cache_folder
from simgen.runner.keeper import Keeper
from simgen.runner.locks import local_lock_path
from simgen.runner.progress import warn
from simgen.runner.restoring import Restore
from simgen.slots.carla.launcher import PORTS_A_SERVER, Launch, graphics_adapters, ports_are_free
from simgen.worlds.carla.errors import ServerError
from simgen.worlds.carla.server.address import DEFAULT_PORT, is_refused, knock, split_address
from simgen.worlds.carla.world import CarlaWorld

Pause = Callable[[float], object]
"""Waits for so many seconds, or returns True early if the server is no longer wanted."""

_TIMEOUT_S = 60.0
_PATIENCE_S = 1800.0
"""For one step, or for loading and warming up. The client's own time-out notices most hangs far sooner."""
_RETRY_PAUSES_S = (0, 5, 10, 20, 40, 80, 160)
_RESTARTS = 3
_START_S = 600
_START_POLL_S = 0.5
_FIRST_TRAFFIC_MANAGER_PORT = 21_000
"""Clear of CARLA's usual 8000, of Ray's ports, and of those that the system hands out."""


class Server:
    """One that was running already."""

    def __init__(self, world: CarlaWorld) -> None:
        self.world, self.address, self.patience_s = world, world.address, _PATIENCE_S
        self.is_lost = False
        self.is_local = _resolved(self.address)[0].is_loopback
        """Whether its address would mean another server on any other machine."""

    def answers(self) -> bool:
        try:
            self.world.probe()
        except SimgenError:
            return False
        return True

    def refuse_if_gone(self) -> None:
        """Raise ``ServerError`` if its port has closed. A slow answer, or none, is left to the client's time-out."""
        if is_refused(self.address):
            raise ServerError(f"the CARLA server at {self.address} has died")

    def recover(self, pause: Pause) -> bool:
        """After a failed clip: whether it can take another. It is given a few minutes to come back."""
        for seconds in _RETRY_PAUSES_S if self.is_lost else ():
            if pause(seconds):
                break
            if self.answers():
                self.is_lost = False
                break
        return not self.is_lost


class _LaunchedServer(Server):
    def __init__(self, world: CarlaWorld, launch: Launch) -> None:
        super().__init__(world)
        self._launch = launch
        launch.log.write_bytes(b"")
        self._keeper = Keeper(launch)

    def wait_until_up(self, pause: Pause) -> None:
        deadline_s = time.monotonic() + _START_S
        while self._keeper.is_alive() and time.monotonic() < deadline_s:
            with suppress(ServerError):
                self.world.probe()
                return
            if pause(_START_POLL_S):
                break
        how = f"does not answer after {_START_S} s" if self._keeper.is_alive() else "ended"
        raise ServerError(
            f"the CARLA server on GPU {self._launch.gpu} {how}: {self.stop() or f'see {self._launch.log}'}"
        )

    def recover(self, pause: Pause) -> bool:
        """Any failure restarts it, since a server that is short of GPU memory draws nonsense and stays up."""
        for _ in range(_RESTARTS):
            if pause(0):
                break
            self.stop()
            self._keeper = Keeper(self._launch)
            with suppress(SimgenError):
                self.wait_until_up(pause)
                self.is_lost = False
                return True
        return False

    def stop(self) -> str:
        return self._keeper.release()


@contextmanager
def borrow_servers(addresses: Sequence[str], *, on_cluster: bool) -> Iterator[list[Server]]:
    require_extra("carla", "Recording in CARLA")
    seen: dict[str, str] = {}
    for address in addresses:
        knock(address)
        if (name := _lock_name(address)) in seen:
            raise InputError(f"--carla: {seen[name]} and {address} are one server, which makes one clip at a time")
        seen[name] = address
    with ExitStack() as stack:
        servers = []
        for address in addresses:
            if not _reserve(stack, address):
                raise SimgenError(f"the CARLA server at {address} is in use by another simgen command")
            elsewhere = on_cluster and not _resolved(address)[0].is_loopback
            port = None if elsewhere else _reserve_ports(stack, _FIRST_TRAFFIC_MANAGER_PORT, 1)
            server = Server(CarlaWorld(address, port, _TIMEOUT_S))
            stack.callback(_give_back, server, Keeper(Restore(server.world, server.world.info.state)))
            servers.append(server)
        yield servers


@contextmanager
def launch_servers(program: Path, gpus: Sequence[int]) -> Iterator[list[Server]]:
    """Those that start. Raises ``ServerError`` if none does."""
    require_extra("carla", "Recording in CARLA")
    with ExitStack() as stack:
        servers = []
        for gpu, adapter in zip(gpus, graphics_adapters(program, gpus), strict=True):
            address = f"127.0.0.1:{(port := _reserve_ports(stack, DEFAULT_PORT, PORTS_A_SERVER))}"
            world = CarlaWorld(address, _reserve_ports(stack, _FIRST_TRAFFIC_MANAGER_PORT, 1), _TIMEOUT_S)
            servers.append(_LaunchedServer(world, Launch(program, gpu, adapter, port, _file_of(address, "log"))))
            stack.callback(servers[-1].stop)
        started: list[Server] = []
        failures = []
        for server in servers:
            try:
                server.wait_until_up(time.sleep)
                started.append(server)
            except ServerError as error:
                failures.append(str(error))
        if not started:
            raise ServerError("; ".join(failures))
        for failure in failures:
            warn(f"Going on with one server fewer, since {failure}")
        yield started


def _give_back(server: Server, keeper: Keeper) -> None:
    if server.is_lost and not server.answers():
        keeper.dismiss()
        warn(f"The CARLA server at {server.address} is dead or hung, and needs a restart.")
    elif complaint := keeper.release():
        warn(f"The CARLA server at {server.address} could not be put back as it was: {complaint}")


def _reserve_ports(stack: ExitStack, first: int, count: int) -> int:
    """The first of ``count`` ports in a row that nothing listens on and that no other run has picked."""
    return next(
        port
        for port in itertools.count(first, count)
        if ports_are_free(port, count) and _reserve(stack, f"127.0.0.1:{port}")
    )


def _reserve(stack: ExitStack, address: str) -> bool:
    """Against all machines that share the cache folder or, where that has no locks, against this one alone."""
    try:
        return _lock(stack, _file_of(address, "lock"))
    except OSError as error:
        if error.errno != errno.ENOLCK:
            raise
        return _lock(stack, local_lock_path(_lock_name(address)))


def _lock(stack: ExitStack, path: Path) -> bool:
    try:
        stack.enter_context(FileLock(path, blocking=False))
    except Timeout:
        return False
    return True


def _file_of(address: str, suffix: str) -> Path:
    return cache_folder() / "servers" / f"{_lock_name(address)}.{suffix}"


def _lock_name(address: str) -> str:
    """Machines may share the user's cache folder."""
    host, port = _resolved(address)
    return f"{socket.gethostname() if host.is_loopback else host}-{port}"


def _resolved(address: str) -> tuple[ipaddress.IPv4Address, int]:
    host, port = split_address(address)
    return ipaddress.IPv4Address(socket.gethostbyname(host)), port
