"""Slots that each have a share of the cores, of this machine or of a Ray cluster."""

from collections.abc import Sequence

from simgen.formatting import counted
from simgen.runner.plan.report import is_first_use
from simgen.runner.slot import PoolSummary, Slot, SlotPool, SlotRequirements
from simgen.runner.workers.capacity import Capacity, on_nodes
from simgen.runner.workers.ray_cluster import Cluster
from simgen.runner.workers.worker_slot import WorkerSlot
from simgen.worlds.interface import World


class CpuPool(SlotPool):
    """Gives as many workers as cores, memory and jobs allow. Spare cores become their threads."""

    def __init__(self, world: World, cluster: Cluster | None = None) -> None:
        super().__init__(world)
        self._cluster = cluster

    def start(self, requirements: SlotRequirements) -> list[WorkerSlot]:
        capacity = Capacity(requirements, self._cluster)
        workers = min(requirements.workers or capacity.workers(threads=1), max(requirements.jobs, 1))
        threads = capacity.threads(workers)
        return [WorkerSlot(threads, self._cluster) for _ in range(workers)]

    def describe(self, slots: Sequence[Slot]) -> PoolSummary:
        workers = f"{counted(len(slots), 'worker')} of {counted(slots[0].threads, 'thread')}{on_nodes(self._cluster)}"
        return PoolSummary(self.world.name, workers + (", and half a minute once to compile" if is_first_use() else ""))
