"""Where a run's clips are made: which world, on which CARLA servers or GPUs, and on this machine or a Ray cluster."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import cast, get_args

from simgen.errors import InputError
from simgen.runner.workers.ray_cluster import Cluster, connect
from simgen.slots.carla.launcher import find_program, parse_gpus
from simgen.slots.carla.slot import Server, borrow_servers, launch_servers
from simgen.slots.gpu.selection import Gpu, check_world, choose_gpus
from simgen.worlds.interface import Device, World
from simgen.worlds.streets.world import BuiltinWorld


@dataclass(frozen=True)
class Farm:
    world: World
    """With several servers, the first one's."""
    servers: Sequence[Server] = ()
    cluster: Cluster | None = None
    device: Device = "cpu"
    gpus: Sequence[Gpu] = ()
    """Of this machine. On a cluster, Ray hands them out."""


@contextmanager
def open_farm(
    world: World | None = None,
    carla: Sequence[str] = (),
    carla_launch: str | os.PathLike[str] | None = None,
    gpus: Sequence[str] = (),
    ray: str | None = None,
    device: str = "cpu",
) -> Iterator[Farm]:
    """Servers are put back or stopped at the end, however it comes."""
    _check_device(device, in_carla=bool(carla) or carla_launch is not None)
    if gpus and carla_launch is None and device == "cpu":
        raise InputError("--gpus chooses the GPUs for --device cuda or --carla-launch; give both")
    if gpus and device == "cuda" and ray is not None:
        raise InputError("--gpus cannot be used with --ray, which hands out the GPUs that `ray start` was given")
    if device == "cuda":
        check_world(world or BuiltinWorld())
    chosen = choose_gpus(gpus) if device == "cuda" and ray is None else []
    if world and (carla or carla_launch is not None):
        raise InputError("a world of your own cannot be combined with CARLA servers")
    launch = None if carla_launch is None else (find_program(carla_launch), parse_gpus(gpus or ["0"]))
    with ExitStack() as stack:
        cluster = None if ray is None else stack.enter_context(connect(ray))
        if cluster and device == "cuda":
            cluster.keep_to_gpus()
        servers = stack.enter_context(borrow_servers(carla, on_cluster=bool(cluster))) if carla else []
        if launch:
            servers = [*servers, *stack.enter_context(launch_servers(*launch))]
        if cluster and cluster.own_node() not in {node.id for node in cluster.nodes}:
            for server in (server for server in servers if server.is_local):
                raise InputError(
                    f"only this node can reach the CARLA server at {server.address}, and Ray has no CPU here; "
                    "give --carla an address that the other nodes can reach"
                )
        yield Farm(
            servers[0].world if servers else world or BuiltinWorld(), servers, cluster, cast(Device, device), chosen
        )


def _check_device(device: str, *, in_carla: bool) -> None:
    if device not in get_args(Device):
        hint = "; --gpus chooses among GPUs" if str(device).startswith("cuda") else ""
        raise InputError(f"--device cannot be {device!r}: must be {' or '.join(get_args(Device))}{hint}")
    if device == "cuda" and in_carla:
        raise InputError("--device cuda is for the built-in world; CARLA's server draws on a GPU without it")
