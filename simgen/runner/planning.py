"""Everything that a run will do, worked out and checked before anything is written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from simgen.dataset import layout
from simgen.dataset.manifest import Manifest
from simgen.errors import InputError
from simgen.runner import estimate, machine
from simgen.runner.folder import Plans, check_folder, shard_of
from simgen.runner.machine import size_text
from simgen.runner.maps import check_overrides, find_maps, in_splits
from simgen.runner.record import Job, make_view_sensor, manifest_of
from simgen.scenario.loading import Scenario
from simgen.scenario.plan import plan_map
from simgen.scenario.settings import Settings
from simgen.worlds.interface import World

_BURST_BYTES = 4_000_000


@dataclass(frozen=True)
class RunPlan:
    scenario: Scenario
    world: World
    folder: Path
    manifest: Manifest
    plans: Plans
    jobs: list[Job]
    """The clips that are still to be made: one region of each map, then the next."""
    workers: int
    threads: int
    """For each worker."""

    @property
    def burst_bytes(self) -> int:
        """What a worker may write between two looks at the disk."""
        return _BURST_BYTES + estimate.key_frame_bytes(self.scenario.settings)


def plan_run(
    scenario: Scenario,
    world: World,
    out: str | os.PathLike[str] | None = None,
    maps: Sequence[str] = (),
    splits: Sequence[str] = (),
    workers: int | None = None,
) -> RunPlan:
    """Raises ``InputError`` for whatever would keep the run from starting."""
    settings = scenario.settings
    folder = Path("data", scenario.name) if out is None else Path(out).expanduser()
    infos = find_maps(world, maps or settings.maps, settings.splits)
    named = [*(Path(name).stem for name in settings.maps), *(path.stem for path in layout.find_plans(folder))]
    check_overrides(settings.splits, [*(info.name for info in (*infos, *world.maps())), *named])
    plans = {info: plan_map(settings, info.name, info.split) for info in in_splits(infos, splits)}
    manifest = manifest_of(world, settings)
    check_folder(folder, manifest, plans)

    jobs = [
        Job(world, settings, manifest, info, clip, shard_of(folder.absolute(), clip))
        for info, clips in plans.items()
        for clip in clips
    ]
    if settings.events:
        make_view_sensor(settings, jobs[0].clip, (0, 0))  # Refuses a model whose package is missing.
    jobs = sorted((job for job in jobs if not job.shard.exists()), key=lambda job: job.clip.region)
    workers, threads = _share_machine(settings, workers, len(jobs))
    jobs = [replace(job, threads=threads) for job in jobs]
    return RunPlan(scenario, world, folder, manifest, plans, jobs, workers, threads)


def _share_machine(settings: Settings, asked: int | None, clips: int) -> tuple[int, int]:
    """Workers, and threads for each: as many workers as cores, clips and memory allow, and spare cores as threads."""
    if asked is not None and asked < 1:
        raise InputError(f"--workers cannot be {asked}: must be at least 1")
    cores, memory_bytes, rig = machine.cores(), machine.memory_bytes(), settings.rig
    wanted = min(asked or cores, max(clips, 1))
    for workers in range(wanted, 0, -1):
        for threads in range(min(max(cores // workers, 1), rig.rows * rig.cols), 0, -1):
            if workers * estimate.working_memory_bytes(settings, threads) > memory_bytes:
                continue
            if asked and workers < wanted:
                raise InputError(f"--workers cannot be {asked}: {size_text(memory_bytes)} of memory holds {workers}")
            return workers, threads
    raise InputError(
        f"one clip needs about {size_text(estimate.working_memory_bytes(settings, 1))} of memory and this machine has "
        f"{size_text(memory_bytes)}; reduce rig.rows, rig.cols, rig.width or rig.height"
    )
