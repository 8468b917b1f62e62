"""Choose the GPUs of a run, and give each a few workers with a share of the cores."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import cast

from simgen import machine
from simgen.compute.gpu_batches import worker_memory_bytes
from simgen.compute.gpu_listing import SIMULATOR, VISIBLE_DEVICES, Gpu, visible_gpus
from simgen.errors import InputError
from simgen.extras import require_extra
from simgen.formatting import counted
from simgen.runner.job import Job
from simgen.runner.plan.run_plan import plan_run
from simgen.runner.progress import warn
from simgen.runner.slot import Diagnosis, PoolSummary, Slot, SlotPool, SlotRequirements
from simgen.runner.workers.capacity import Capacity, on_nodes
from simgen.runner.workers.ray_cluster import Cluster
from simgen.scenario.loading import DEFAULT_SCENARIO, load_scenario
from simgen.slots.gpu.slot import MEMORY_FACTOR, GpuSlot, RayGpuSlot, SelfCheckError
from simgen.worlds.interface import World

MAX_CLIPS_PER_GPU = 4
"""A GPU is idle while a worker plans, makes key frames or hands over events, so other workers take turns with it."""
_MEMORY_SHARE = 0.75
"""Of a GPU's memory. The rest is for floods of events, and for other programs."""
_CORES_PER_CLIP = 2
"""One drives the GPU, and spins while it waits for it. The other compresses."""
_MAX_THREADS = 8
"""For one worker. They compress its events, which at real time takes about two cores."""
_EVERY_LABEL = {"regions": 1, "frames.labels": ["depth", "semantic", "instance", "flow"]}
_TINY_RIG = {"rig.rows": 1, "rig.cols": 2, "rig.width": 16, "rig.height": 12}


class GpuPool(SlotPool):
    """GPUs of this machine."""

    def __init__(self, world: World, gpus: Sequence[Gpu]) -> None:
        super().__init__(world)
        self._gpus = gpus

    def start(self, requirements: SlotRequirements) -> list[GpuSlot]:
        rig, cores = requirements.settings.rig, machine.cores() // len(self._gpus)
        need_bytes = worker_memory_bytes(rig.rows * rig.cols * rig.height * rig.width)
        # Every GPU gets its first worker before any gets a second.
        turns = [
            gpu
            for clips in range(1, MAX_CLIPS_PER_GPU + 1)
            for gpu in self._gpus
            if clips == 1
            or (clips * need_bytes <= _MEMORY_SHARE * gpu.shared_bytes and clips * _CORES_PER_CLIP <= cores)
        ][: requirements.workers][: max(requirements.jobs, 1)]
        workers, threads = _workers_and_threads(requirements, None, [len(turns)])
        return [GpuSlot(gpu, threads) for gpu in turns[:workers]]

    def describe(self, slots: Sequence[Slot]) -> PoolSummary:
        notes = []
        if self._gpus[0].name == SIMULATOR:
            notes.append("NUMBA_ENABLE_CUDASIM is set, so no GPU is used, and this is far slower than --device cpu.")
        names = ", ".join(slot.name for slot in _one_for_each_gpu(slots))
        return PoolSummary(f"{self.world.name} on cuda: {names}", _workers_text(slots), notes)

    def check(self, slots: Sequence[Slot], job: Job, *, quiet: bool) -> None:
        if not quiet:
            warn("Checking each GPU against the CPU. The first time, this compiles the kernels of both.")
        for slot in cast(Sequence[GpuSlot], slots):
            slot.checked_job = job
        slots = _one_for_each_gpu(slots)
        try:
            super().check(slots, job, quiet=quiet)
        except SelfCheckError as error:
            others = "choose other --gpus, or " if len(slots) > 1 else ""
            raise SelfCheckError(f"{error}. No clip was made; {others}use --device cpu") from None
        if not quiet:
            print("Each GPU agrees with the CPU.", flush=True)

    def diagnose(self) -> Iterator[Diagnosis]:
        """Run the self-check on each GPU in turn, with the default scenario's first clip and every label."""
        for gpu in self._gpus:
            scenario = load_scenario(DEFAULT_SCENARIO, _EVERY_LABEL | (_TINY_RIG if gpu.name == SIMULATOR else {}))
            with tempfile.TemporaryDirectory(prefix="simgen-doctor-") as folder:
                plan = plan_run(scenario, GpuPool(self.world, [gpu]), folder)
            try:
                plan.slots[0].check(plan.jobs[0], lambda report: None)
            except SelfCheckError as error:
                yield Diagnosis({str(gpu): "WRONG"}, str(error))
            else:
                yield Diagnosis({str(gpu): "ok: it agrees with the CPU"}, None)


class RayGpuPool(SlotPool):
    """All the GPUs of a Ray cluster."""

    def __init__(self, world: World, cluster: Cluster) -> None:
        super().__init__(world)
        self._cluster = cluster
        cluster.require({"GPU": 1}, extras=["cuda"])
        if not cluster.nodes:
            raise InputError("--device cuda: no node of the Ray cluster has both a GPU and a CPU to offer")

    def start(self, requirements: SlotRequirements) -> list[RayGpuSlot]:
        gpu_counts = [min(int(node.resources["GPU"]), node.cores) for node in self._cluster.nodes]
        workers, threads = _workers_and_threads(requirements, self._cluster, gpu_counts)
        # The cluster may grow to as many as were asked for.
        workers = min(requirements.workers or workers, max(requirements.jobs, 1))
        passed: set[str] = set()
        return [RayGpuSlot(threads, self._cluster, passed) for _ in range(workers)]

    def describe(self, slots: Sequence[Slot]) -> PoolSummary:
        return PoolSummary(f"{self.world.name} on cuda", _workers_text(slots) + on_nodes(self._cluster))


def choose_gpus(numbers: Sequence[int] = ()) -> list[Gpu]:
    """Return the GPUs of these numbers, or all that are visible. Raises ``InputError`` rather than give none."""
    require_extra("cuda", "--device cuda")
    try:
        visible = visible_gpus()
    except InputError as error:
        raise InputError(f"--device cuda: {error}; --device cpu needs none") from None
    if absent := [number for number in numbers if number >= len(visible)]:
        setting = os.environ.get(VISIBLE_DEVICES)
        within = "" if setting is None else f" They count from 0 within {VISIBLE_DEVICES}={setting}"
        raise InputError(f"--gpus: there is no GPU {absent[0]}, only {', '.join(map(str, visible))}.{within}")
    return [visible[number] for number in numbers] or visible


def _workers_and_threads(
    requirements: SlotRequirements, cluster: Cluster | None, wanted: Sequence[int]
) -> tuple[int, int]:
    """Give each node so many workers, as far as memory allows, and then as many threads as cost no worker."""
    if requirements.settings.events and requirements.settings.sensor.model == "v2e-upstream":
        raise InputError("sensor.model v2e-upstream runs only with --device cpu; v2e is its model for both")
    capacity = Capacity(requirements, cluster, MEMORY_FACTOR)
    nodes = list(zip(capacity.nodes, wanted, strict=True))

    def workers(threads: int) -> int:
        return sum(min(count, capacity.in_memory(node, threads)) for node, count in nodes)

    most_threads = min(_MAX_THREADS, *(node.cores // count for node, count in nodes))
    return workers(1), next((threads for threads in range(most_threads, 1, -1) if workers(threads) == workers(1)), 1)


def _one_for_each_gpu(slots: Sequence[Slot]) -> list[Slot]:
    return list({slot.name: slot for slot in slots}.values())


def _workers_text(slots: Sequence[Slot]) -> str:
    return f"{counted(len(slots), 'worker')} of {counted(slots[0].threads, 'thread')}"
