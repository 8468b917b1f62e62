"""The CARLA servers of a run: borrowed ones, which are restored at the end, and launched ones, which are stopped."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from simgen.errors import InputError, SimgenError, UnavailableError
from simgen.extras import require_extra
from simgen.formatting import counted
from simgen.runner.plan.run_plan import ClipFilter, plan_run
from simgen.runner.progress import warn
from simgen.runner.slot import Diagnosis, PoolSummary, Slot, SlotPool, SlotRequirements
from simgen.runner.workers.capacity import Capacity, on_nodes
from simgen.runner.workers.ray_cluster import Cluster, Node
from simgen.scenario.loading import Scenario
from simgen.slots.carla.launcher import PORTS_PER_SERVER, ServerProcess, graphics_adapters
from simgen.slots.carla.slot import CarlaSlot, LaunchedCarlaSlot
from simgen.worlds.carla.errors import ServerError
from simgen.worlds.carla.server import borrow
from simgen.worlds.carla.server.address import DEFAULT_PORT, check_listening, is_local
from simgen.worlds.carla.server.catalogue import drivable_maps
from simgen.worlds.carla.world import CarlaWorld

_MAX_THREADS_ON_CLUSTER = 4
"""For one server. It is slower than the sensors, so more threads would only keep cores from other work."""


class CarlaPool(SlotPool):
    """One slot for each server. The run is planned with the first server's maps."""

    world: CarlaWorld

    def __init__(self, slots: Sequence[CarlaSlot], cluster: Cluster | None = None) -> None:
        super().__init__(slots[0].world)
        self._slots, self._cluster = slots, cluster
        self._nodes: list[Node] = []
        """The cluster's nodes whose cores set the number of threads. Empty means all."""
        for slot in slots:
            if cluster and is_local(slot.world.address):
                if not (own_node := cluster.own_node()):
                    raise InputError(
                        f"only this node can reach {slot.name}, and Ray has no CPU here; "
                        "give --carla an address that the other nodes can reach"
                    )
                slot.node_id, self._nodes = own_node.id, [own_node]

    def start(self, requirements: SlotRequirements) -> Sequence[CarlaSlot]:
        for slot in self._slots:
            slot.world.check(requirements.settings)
            installed = {info.name for info in drivable_maps(slot.world.info.maps)}
            if lacking := {info.name for info in requirements.maps} - installed:
                raise InputError(
                    f"{slot.name} lacks {', '.join(sorted(lacking))}, which the first has; "
                    "install the same maps on all, or choose others with --maps"
                )
        capacity = Capacity(requirements, self._cluster)
        slots = self._slots[: requirements.workers or (None if self._cluster else capacity.workers_in_memory)]
        threads = capacity.threads(len(slots), _MAX_THREADS_ON_CLUSTER if self._cluster else None, self._nodes)
        for slot in slots:
            slot.threads = threads
        return slots

    def describe(self, slots: Sequence[Slot]) -> PoolSummary:
        addresses = ", ".join(slot.world.address for slot in self._slots if slot in slots)
        workers = counted(len(slots), "server") + (f" with workers{on_nodes(self._cluster)}" if self._cluster else "")
        return PoolSummary(f"{self.world.name} at {addresses}", workers, [self.world.maps_note()])

    def diagnose(self) -> Iterator[Diagnosis]:
        """Record a short clip on each server, for each way of making events, and examine its shard."""
        from simgen.slots.carla import doctor_checks as checks  # Only now, since it loads OpenCV and HDF5.

        for slot in self._slots:
            world, findings = slot.world, []
            try:
                for model in checks.sensor_models(world):
                    scenario = Scenario("doctor", checks.clip_settings(model))
                    with tempfile.TemporaryDirectory(prefix="simgen-doctor-") as folder:
                        (job,) = plan_run(
                            scenario, CarlaPool([slot]), folder, ClipFilter([checks.quick_map(world)])
                        ).jobs
                        slot.record(job, Path(folder, "logs", "clip.log"), lambda report: None)
                        findings += checks.examine_shard(job.shard)
            except InputError:
                raise
            except SimgenError as error:
                slot.is_lost = isinstance(error, UnavailableError)
                findings.append(checks.Finding("recording", False, str(error)))
            rows = {"world": f"carla {world.info.version} at {world.address}", "maps": world.maps_note()}
            rows |= {found.name: f"{'ok' if found.ok else 'WRONG'}: {found.text}" for found in findings}
            wrong = ", ".join(found.name for found in findings if not found.ok)
            yield Diagnosis(rows, f"{world.address} fails the check of {wrong}" if wrong else None)


@contextmanager
def open_carla_pool(
    addresses: Sequence[str], program: Path | None, gpus: Sequence[int], cluster: Cluster | None = None
) -> Iterator[CarlaPool]:
    """Borrow the servers at ``addresses`` and, given a ``program``, launch one more on each of ``gpus``."""
    require_extra("carla", "Recording in CARLA")
    seen: dict[str, str] = {}
    for address in addresses:
        check_listening(address)
        if (name := borrow.server_id(address)) in seen:
            raise InputError(f"--carla: {seen[name]} and {address} are one server, which makes one clip at a time")
        seen[name] = address
    with ExitStack() as stack:
        borrowed = [_borrow(stack, address, cluster) for address in addresses]
        yield CarlaPool([*borrowed, *(_launch(stack, program, gpus, cluster) if program else ())], cluster)


def _borrow(stack: ExitStack, address: str, cluster: Cluster | None) -> CarlaSlot:
    used_here = not cluster or is_local(address)
    world = stack.enter_context(borrow.borrow_server(address, used_here=used_here, is_lost=lambda: slot.is_lost))
    slot: CarlaSlot = CarlaSlot(world, cluster)
    return slot


def _launch(stack: ExitStack, program: Path, gpus: Sequence[int], cluster: Cluster | None) -> list[LaunchedCarlaSlot]:
    """Start the servers side by side, and return those that come up. Raises ``ServerError`` if none does."""
    slots = []
    for gpu, adapter in zip(gpus, graphics_adapters(program, gpus), strict=True):
        port = borrow.reserve_ports(stack, DEFAULT_PORT, PORTS_PER_SERVER)
        world = borrow.reserve_world(stack, f"127.0.0.1:{port}")
        process = ServerProcess(program, gpu, adapter, port, borrow.server_file(world.address, "log"))
        stack.callback(process.stop)
        slots.append(LaunchedCarlaSlot(world, process, cluster))
    started, failures = [], []
    for slot in slots:
        try:
            slot.wait_until_up(threading.Event().wait)  # Nothing sets the event, so this just sleeps.
            started.append(slot)
        except ServerError as error:
            failures.append(str(error))
    if not started:
        raise ServerError("; ".join(failures))
    for failure in failures:
        warn(f"Going on with one server fewer, since {failure}")
    return started
