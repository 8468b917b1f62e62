"""Work out how many workers fit on this machine or a cluster, and how many threads each can have."""

from collections.abc import Sequence

from simgen import machine
from simgen.errors import InputError
from simgen.formatting import counted, size_text
from simgen.runner.slot import SlotRequirements
from simgen.runner.workers.ray_cluster import Cluster, Node
from simgen.streaming.memory import working_memory_bytes


class Capacity:
    """The room for a run's workers, each of which needs ``memory_factor`` times an ordinary worker's memory.

    Raises ``InputError`` if not even one fits, or if a node of the cluster cannot take part.
    """

    def __init__(self, requirements: SlotRequirements, cluster: Cluster | None, memory_factor: int = 1) -> None:
        self._requirements, self._cluster, self._memory_factor = requirements, cluster, memory_factor
        self.nodes = cluster.nodes if cluster else [Node("", "", machine.cores(), machine.memory_bytes(), {})]
        self._memory_text = size_text(max(node.memory_bytes for node in self.nodes))
        self.workers_in_memory = sum(self.in_memory(node, 1) for node in self.nodes)
        if not self.workers_in_memory:
            raise InputError(
                f"one clip needs about {size_text(self._worker_bytes(1))} of memory and "
                f"{'the largest node' if cluster else 'this machine'} has {self._memory_text}; "
                "reduce rig.rows, rig.cols, rig.width or rig.height"
            )
        if cluster:
            cluster.check(requirements.folder, [info.xodr for info in requirements.maps if info.xodr])

    def in_memory(self, node: Node, threads: int) -> int:
        """Count the workers of so many threads that the node's memory holds."""
        return int(node.memory_bytes // self._worker_bytes(threads))

    def workers(self, threads: int, nodes: Sequence[Node] = ()) -> int:
        """Count the workers of so many threads for which ``nodes``, or all nodes, have both cores and memory."""
        return sum(min(self.in_memory(node, threads), node.cores // threads) for node in nodes or self.nodes)

    def threads(self, workers: int, most: int | None = None, nodes: Sequence[Node] = ()) -> int:
        """Share the spare cores among so many workers. Raises ``InputError`` if the workers do not fit in memory."""
        if workers > self.workers_in_memory and not self._cluster:  # A cluster may grow.
            raise InputError(
                f"--workers cannot be {self._requirements.workers}: {self._memory_text} of memory holds "
                f"{self.workers_in_memory}"
            )
        rig = self._requirements.settings.rig
        views = rig.rows * rig.cols  # Threads share out the views, so more would be idle.
        candidates = range(min(most or views, views), 1, -1)
        return next((threads for threads in candidates if self.workers(threads, nodes) >= workers), 1)

    def _worker_bytes(self, threads: int) -> float:
        return working_memory_bytes(self._requirements.settings, threads) * self._memory_factor


def on_nodes(cluster: Cluster | None) -> str:
    """Say where the workers run, as the end of a phrase. It is empty for this machine."""
    return f" on {counted(len(cluster.nodes), 'Ray node')}" if cluster else ""
