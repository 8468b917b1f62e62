"""``simgen.run``: plan a data set, have the slots make its missing clips, and report the result."""

import os
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from simgen.dataset.format import layout
from simgen.dataset.format.part import Part
from simgen.errors import SimgenError
from simgen.files.paths import cache_limit_bytes
from simgen.formatting import counted, duration_text, size_text
from simgen.runner.folder.claims import Claims
from simgen.runner.folder.cleanup import clean_folder
from simgen.runner.folder.prepare import prepare_folder
from simgen.runner.outcome import Outcome
from simgen.runner.plan.forecast import sample_run
from simgen.runner.plan.report import describe_forecast, describe_plan, is_first_use
from simgen.runner.plan.run_plan import ClipFilter, RunPlan, plan_run
from simgen.runner.progress import Progress, warn
from simgen.scenario.loading import DEFAULT_SCENARIO, Scenario
from simgen.slots.options import open_pool
from simgen.streaming.source import scenario_in_world
from simgen.worlds.interface import World
from simgen.worlds.maps import flatten_names
from simgen.worlds.registry import rendered_world

_SAMPLING = "Timing the start of a few clips. This can take a minute, or several for a large rig."
_COMPILING = "Compiling kernels before the first step. They are kept, so later runs start in seconds."


@dataclass(frozen=True)
class RunResult:
    """What ``run`` returns."""

    folder: Path
    shards: list[Path]
    """Every clip of the run's maps and part, whichever run made it. After a dry run they need not exist."""
    preview: Path | None = None
    """The preview page, if the scenario asks for one."""


def run(
    scenario: Scenario | str | os.PathLike[str] = DEFAULT_SCENARIO,
    out: str | os.PathLike[str] | None = None,
    *,
    maps: str | Sequence[str | os.PathLike[str]] = (),
    splits: str | Sequence[str] = (),
    workers: int | None = None,
    device: str = "cpu",
    part: str | None = None,
    redraw: str | Sequence[str] = (),
    leave_out: str | Sequence[str] = (),
    carla: str | Sequence[str] = (),
    carla_launch: str | os.PathLike[str] | None = None,
    gpus: str | Sequence[int | str] = (),
    ray: str | None = None,
    dry_run: bool = False,
    quiet: bool = False,
    world: World | None = None,
) -> RunResult:
    """Make the clips that ``out`` does not hold yet, as ``simgen run`` does.

    Wrong input raises ``InputError`` before anything is written. If any clip is still missing at the end, the others
    are kept and ``SimgenError`` is raised. The arguments that are not listed here are the command's options.

    Args:
        scenario: A shipped scenario's name, a YAML or Python file, or the result of ``load_scenario``.
        out: The data set's folder, by default ``data/SCENARIO``.
        dry_run: Print the plan, and the cost that a timed sample of a few clips gives. Nothing is written to ``out``.
        quiet: Print nothing. A dry run then takes no sample.
        world: A world of your own. It must be picklable, and not defined in the main script.
    """

    def say(text: object) -> None:
        if not quiet:
            print(text, flush=True)

    cache_limit_bytes()  # A wrong one is refused now, and not by every worker.
    addresses = flatten_names(carla)
    in_carla = bool(addresses) or carla_launch is not None
    scenario = scenario_in_world(scenario, in_carla=in_carla, world=world)
    clip_filter = ClipFilter(
        flatten_names(maps), flatten_names(splits), Part.parse(part), flatten_names(redraw), flatten_names(leave_out)
    )
    if not in_carla:
        world = world or rendered_world(scenario.settings.world)
    with open_pool(world, addresses, carla_launch, flatten_names(gpus), ray, device) as pool:
        plan = plan_run(scenario, pool, out, clip_filter, workers)
        say(describe_plan(plan, is_sampled=dry_run))
        if dry_run:
            if plan.jobs and not quiet:  # The forecast is only printed, so a quiet run has no use for a sample.
                warn(f"{_SAMPLING} {_COMPILING}" if is_first_use() else _SAMPLING)
                say(describe_forecast(sample_run(plan)))
            return RunResult(plan.folder, plan.shards)
        if plan.jobs:
            pool.check(plan.slots, plan.jobs[0], quiet=quiet)
        start_s = time.monotonic()
        outcome = _make_clips(plan, quiet=quiet)
        say(_summary(plan, outcome, time.monotonic() - start_s))
    from simgen.dataset.summary import shortfall_notes  # Only now, since it loads HDF5.

    for note in shortfall_notes(job.shard for job in plan.jobs if job.clip.name in outcome.events):
        say(note)
    shards = _check_made(plan, outcome)
    if not scenario.settings.preview or not shards or plan.part.parts > 1:
        return RunResult(plan.folder, shards)
    from simgen.runner.preview import preview  # Only now, since plotting is slow to import.

    page = preview(plan.folder, world=pool.world, maps=list(plan.plans))
    say(f"Open this preview:\n{page.absolute()}")
    return RunResult(plan.folder, shards, page)


def _make_clips(plan: RunPlan, *, quiet: bool) -> Outcome:
    # Only now, so that the plan is shown without waiting for HDF5.
    from simgen.dataset.info.shard_stats import cached_stats
    from simgen.runner.supervisor import Supervisor

    prepare_folder(plan.folder, plan.manifest, plan.plans, plan.changes)
    claims = Claims(plan.folder)
    with closing(Progress(len(plan.jobs), quiet=quiet)) as progress:
        if plan.jobs and is_first_use():
            progress.say(_COMPILING)
        clean_folder(plan.folder, claims, progress)
        outcome = Supervisor(plan, claims, progress).run()
        clean_folder(plan.folder, claims, progress)  # By now, the claims of a machine that died have run out.
    cached_stats(plan.folder, layout.find_shards(plan.folder))  # For a quick `info`.
    return outcome


def _check_made(plan: RunPlan, outcome: Outcome) -> list[Path]:
    """Return the run's shards. Raises ``SimgenError`` if one is missing, or is still one that was to be replaced."""
    shards = [shard for shard in plan.shards if shard.absolute() not in outcome.left_out]
    unsettled = {job.clip.name for job in plan.jobs} - outcome.settled
    if missing := sum(shard.stem in unsettled or not shard.exists() for shard in shards):
        raise SimgenError(f"{missing} of {counted(len(shards), 'clip')} not made: {_reason(outcome)}")
    return shards


def _summary(plan: RunPlan, outcome: Outcome, seconds: float) -> str:
    made = [job for job in plan.jobs if job.clip.name in outcome.events]
    if not made:
        return f"Made no new clips in {plan.folder}."
    settings, size = plan.scenario.settings, size_text(sum(outcome.sizes_bytes.values()))
    rig, events = settings.rig, sum(outcome.events.values())
    rate = events / (len(made) * settings.duration_s * rig.rows * rig.cols * rig.width * rig.height)
    counts = f", {events:,} events ({rate:.1f} per pixel per second)" if settings.events else ""
    return f"Made {counted(len(made), 'clip')} in {plan.folder}: {duration_text(seconds)}, {size}{counts}."


def _reason(outcome: Outcome) -> str:
    reasons = sorted(outcome.endings)
    reasons += [f"{name} failed: {why}" for name, why in list(outcome.failures.items())[:1]]
    return f"{'; '.join(reasons) or 'their files were removed'}. Running again resumes"
