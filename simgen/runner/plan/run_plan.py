"""Everything that a run will do, worked out and checked before anything is written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from simgen.dataset.format import layout
from simgen.dataset.format.manifest import Change, Manifest, read_changes
from simgen.dataset.format.part import Part
from simgen.dataset.info.run_status import read_notes
from simgen.errors import InputError
from simgen.files.paths import expanded
from simgen.formatting import size_text
from simgen.runner import machine
from simgen.runner.folder.changes import asked_changes, changed_clip, is_other_draw
from simgen.runner.folder.prepare import Plans, check_folder, grown_plans, shard_of, standing_manifest
from simgen.runner.folder.revisions import check_revisions
from simgen.runner.job import Job, manifest_of
from simgen.runner.plan import estimate
from simgen.scenario.loading import Scenario
from simgen.scenario.plan import plan_map
from simgen.scenario.settings import Settings
from simgen.slots.gpu.selection import Gpu
from simgen.slots.options import Farm
from simgen.worlds.carla.server.catalogue import drivable_maps
from simgen.worlds.carla.server.state import Pace
from simgen.worlds.interface import Device
from simgen.worlds.maps import check_overrides, find_maps, in_splits

_BURST_BYTES = 4_000_000
_MOST_THREADS_A_SERVER = 4
"""On a cluster. A server is slower than the sensors, so more would only keep cores from other work."""
_MOST_THREADS_A_GPU = 8
"""They compress. Real time needs about five."""
_GPU_WORKER_MEMORY = 2
"""In workers on the CPU. Its self-check holds the clip twice, and CUDA has libraries of its own."""


@dataclass(frozen=True)
class Choice:
    """Which of a scenario's clips a run makes, as the options of the same names say."""

    maps: Sequence[str] = ()
    splits: Sequence[str] = ()
    part: Part = Part()  # noqa: RUF009
    redraw: Sequence[str] = ()
    leave_out: Sequence[str] = ()


@dataclass(frozen=True)
class RunPlan:
    scenario: Scenario
    farm: Farm
    folder: Path
    manifest: Manifest
    """It is of another revision only if there is nothing to add to the folder."""
    plans: Plans
    """Every part's clips, as first drawn."""
    part: Part
    changes: dict[str, Change]
    """Those that this run was asked for, in its own part."""
    shards: list[Path]
    """Of this part's clips, apart from those left out."""
    left_out: int
    jobs: list[Job]
    """The clips that are still to be made: one region of each map, then the next."""
    workers: int
    threads: int
    """For each worker."""
    pace: Pace | None = None
    """Of a CARLA server, if it was measured."""

    @property
    def gpus(self) -> Sequence[Gpu]:
        """Those of this machine that get a worker."""
        return self.farm.gpus[: self.workers]

    @property
    def burst_bytes(self) -> int:
        """What a worker may write between two looks at the disk."""
        return _BURST_BYTES + estimate.key_frame_bytes(self.scenario.settings)

    @cached_property
    def costs(self) -> list[estimate.Cost]:
        return [estimate.clip_cost(job.settings, job.clip) for job in self.jobs]

    @cached_property
    def ends_s(self) -> list[float]:
        """When the first, the second and so on of the jobs should be done. Empty for GPUs, whose pace is unknown."""
        if self.farm.device == "cuda":
            return []
        if self.farm.servers:
            lengths_s = [(self.pace or estimate.reported_pace(job.clip)).clip_seconds(job.clip) for job in self.jobs]
            crowding = 1.0
        else:
            slowness = estimate.slowness()
            lengths_s = [cost.seconds(self.threads) * slowness for cost in self.costs]
            cores = sum(node.cores for node in self.farm.cluster.nodes) if self.farm.cluster else machine.cores()
            crowding = max(self.workers / cores, 1)
        return [end_s * crowding for end_s in estimate.finishing_times_s(lengths_s, self.workers)]

    @property
    def sizes_bytes(self) -> list[float]:
        """The disk's running total."""
        return list(accumulate(cost.disk_bytes for cost in self.costs))


def plan_run(
    scenario: Scenario,
    farm: Farm,
    out: str | os.PathLike[str] | None = None,
    choice: Choice | None = None,
    workers: int | None = None,
) -> RunPlan:
    """Raises ``InputError`` for whatever would keep the run from starting."""
    settings, choice = scenario.settings, choice or Choice()
    folder = Path("data", scenario.name) if out is None else expanded(out)
    plans, manifest = _plan_maps(settings, farm, folder, choice), manifest_of(farm.world, settings)
    standing = standing_manifest(folder, manifest)
    check_folder(folder, standing, plans)
    asked = asked_changes(settings, plans, choice.redraw, choice.leave_out)
    changes, damaged = read_changes(folder) | asked, read_notes(folder, "damaged")

    clips = [(info, clip) for info, planned in plans.items() for clip in planned]
    if settings.events and settings.sensor.model == "v2e-upstream":
        if farm.device == "cuda":
            raise InputError("sensor.model v2e-upstream runs only with --device cpu; v2e is its model for both")
        from simgen.streaming.sensors import make_view_sensor  # Only now, since the sensors are slow to import.

        make_view_sensor(settings, clips[0][1], (0, 0))  # Refuses it if its package is missing.
    share = choice.part.share((clip.map, clip.region) for _, clip in clips)
    ours = {clip.name: (info, clip) for info, clip in clips if (clip.map, clip.region) in share}
    shards, jobs = [], []
    for name, (info, first_draw) in ours.items():
        if clip := changed_clip(settings, first_draw, changes.get(name)):
            shards.append(shard := shard_of(folder, clip))
            if not shard.exists() or name in damaged or is_other_draw(shard, changes.get(name)):
                jobs.append(
                    Job(farm.world, settings, info, clip, scenario.script, manifest=manifest, shard=shard.absolute())
                )
    if jobs or grown_plans(folder, plans):
        check_revisions(folder, standing, manifest)

    workers, threads = _share_farm(settings, farm, workers, len(jobs))
    if farm.cluster:
        farm.cluster.check(folder, [info.xodr for info in plans if info.xodr])
    return RunPlan(
        scenario=scenario,
        farm=farm,
        folder=folder,
        manifest=standing,
        plans=plans,
        part=choice.part,
        changes={name: change for name, change in asked.items() if name in ours},
        shards=shards,
        left_out=len(ours) - len(shards),
        jobs=[
            replace(job, threads=threads, device=farm.device) for job in sorted(jobs, key=lambda job: job.clip.region)
        ],
        workers=workers,
        threads=threads,
    )


def worker_memory_bytes(settings: Settings, threads: int, device: Device) -> float:
    """Of the machine's, not the GPU's."""
    return estimate.working_memory_bytes(settings, threads) * (_GPU_WORKER_MEMORY if device == "cuda" else 1)


def _plan_maps(settings: Settings, farm: Farm, folder: Path, choice: Choice) -> Plans:
    infos = find_maps(farm.world, choice.maps or settings.maps, settings.splits)
    check_overrides(
        settings, farm.world, [*(info.name for info in infos), *(path.stem for path in layout.find_plans(folder))]
    )
    infos = in_splits(infos, choice.splits)
    for server in farm.servers:
        server.world.check(settings)
        if lacking := {info.name for info in infos} - {info.name for info in drivable_maps(server.world.info.maps)}:
            raise InputError(
                f"the CARLA server at {server.address} lacks {', '.join(sorted(lacking))}, which the first has; "
                "install the same maps on all, or choose others with --maps"
            )
    return {info: plan_map(settings, info.name, info.split) for info in infos}


def _share_farm(settings: Settings, farm: Farm, asked: int | None, clips: int) -> tuple[int, int]:
    """Workers, and threads for each: as many workers as cores, clips and memory allow, and spare cores as threads."""
    if asked is not None and asked < 1:
        raise InputError(f"--workers cannot be {asked}: must be at least 1")
    cluster, most_threads = farm.cluster, settings.rig.rows * settings.rig.cols
    sizes = [(node.cores, node.memory_bytes) for node in cluster.nodes] if cluster else []
    sizes = sizes or [(machine.cores(), machine.memory_bytes())]

    def places(threads: int, *, crowded: bool = False) -> int:
        need_bytes = worker_memory_bytes(settings, threads, farm.device)
        return sum(
            int(min(memory // need_bytes, float("inf") if crowded else cores // threads)) for cores, memory in sizes
        )

    memory_text, room = size_text(max(memory for _, memory in sizes)), places(1, crowded=True)
    if not room:
        raise InputError(
            f"one clip needs about {size_text(worker_memory_bytes(settings, 1, farm.device))} of memory and "
            f"{'the largest node' if cluster else 'this machine'} has {memory_text}; "
            "reduce rig.rows, rig.cols, rig.width or rig.height"
        )
    if farm.device == "cuda":
        return _share_gpus(settings, farm, asked, clips)
    workers = min(asked or places(1), max(clips, 1))
    if farm.servers:
        workers = min(asked or (len(farm.servers) if cluster else room), len(farm.servers))
        most_threads = min(most_threads, _MOST_THREADS_A_SERVER) if cluster else most_threads
    if workers > room and not cluster:  # A cluster may grow.
        raise InputError(f"--workers cannot be {asked}: {memory_text} of memory holds {room}")
    if cluster and any(server.is_local for server in farm.servers):
        sizes = [(node.cores, node.memory_bytes) for node in cluster.nodes if node.id == cluster.own_node()]
    return workers, next((threads for threads in range(most_threads, 1, -1) if places(threads) >= workers), 1)


def _share_gpus(settings: Settings, farm: Farm, asked: int | None, clips: int) -> tuple[int, int]:
    """A worker for each GPU, as far as clips and memory allow, with its share of the cores."""
    if farm.cluster:
        sizes = [(node.cores, node.memory_bytes, min(node.gpus, node.cores)) for node in farm.cluster.nodes]
    else:
        gpus = min(len(farm.gpus), asked or len(farm.gpus), max(clips, 1))
        sizes = [(machine.cores(), machine.memory_bytes(), gpus)]

    def places(threads: int) -> int:
        return sum(
            int(min(gpus, memory // worker_memory_bytes(settings, threads, "cuda"))) for _, memory, gpus in sizes
        )

    most_threads = min(_MOST_THREADS_A_GPU, *(cores // gpus for cores, _, gpus in sizes))
    threads = next((threads for threads in range(most_threads, 1, -1) if places(threads) == places(1)), 1)
    return min(asked if asked and farm.cluster else places(1), max(clips, 1)), threads  # A cluster may grow.
