"""A whole run: plan, make, report."""

import os
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from simgen.errors import SimgenError
from simgen.runner.folder import prepare_folder, shard_of
from simgen.runner.machine import size_text
from simgen.runner.planning import RunPlan, plan_run
from simgen.runner.progress import Progress
from simgen.runner.report import counted, describe_plan, duration_text
from simgen.runner.supervisor import Outcome, Supervisor
from simgen.scenario.loading import DEFAULT_SCENARIO, Scenario, load_scenario
from simgen.worlds.builtin.world import BuiltinWorld
from simgen.worlds.interface import World


@dataclass(frozen=True)
class RunResult:
    folder: Path
    shards: list[Path]
    """Every clip of the run's maps, whichever run made it. After a dry run they need not exist."""
    preview: Path | None = None


def run(
    scenario: Scenario | str | os.PathLike[str] = DEFAULT_SCENARIO,
    out: str | os.PathLike[str] | None = None,
    *,
    maps: str | Sequence[str | os.PathLike[str]] = (),
    splits: str | Sequence[str] = (),
    workers: int | None = None,
    dry_run: bool = False,
    quiet: bool = False,
    world: World | None = None,
) -> RunResult:
    """Make the clips that ``out`` does not hold yet, as ``simgen run`` does.

    Wrong input raises ``InputError`` before anything is written. If any clip is still missing at the end, the others
    are kept and ``SimgenError`` is raised. A ``world`` of your own must be picklable, and not defined in the
    main script.
    """

    def say(text: object) -> None:
        if not quiet:
            print(text, flush=True)

    scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    plan = plan_run(scenario, world or BuiltinWorld(), out, _listed(maps), _listed(splits), workers)
    shards = [shard_of(plan.folder, clip) for clips in plan.plans.values() for clip in clips]
    say(describe_plan(plan))
    if dry_run:
        return RunResult(plan.folder, shards)

    start_s = time.monotonic()
    prepare_folder(plan.folder, plan.manifest, plan.plans)
    with closing(Progress(len(plan.jobs), quiet=quiet)) as progress:
        outcome = Supervisor(plan, progress).run()
    say(_summary(plan, outcome, time.monotonic() - start_s))
    if missing := sum(not shard.exists() for shard in shards):
        raise SimgenError(f"{missing} of {counted(len(shards), 'clip')} not made: {_reason(outcome)}")
    if not scenario.settings.preview:
        return RunResult(plan.folder, shards)
    from simgen.runner.preview import preview  # Only now, since plotting is slow to import.

    page = preview(plan.folder, world=plan.world, maps=list(plan.plans))
    say(f"Open this preview:\n{page.absolute()}")
    return RunResult(plan.folder, shards, page)


def _listed(names: str | Sequence[str | os.PathLike[str]]) -> list[str]:
    """Each may itself be a list with commas, unless a file has that very name."""
    texts = [names] if isinstance(names, str) else [os.fspath(name) for name in names]
    return [name.strip() for text in texts for name in ([text] if _is_xodr(text) else text.split(","))]


def _is_xodr(text: str) -> bool:
    return text.lower().count(".xodr") == 1 and Path(text).is_file()


def _summary(plan: RunPlan, outcome: Outcome, seconds: float) -> str:
    made = [job for job in plan.jobs if job.clip.name in outcome.events]
    if not made:
        return f"Made no new clips in {plan.folder}."
    settings, size = plan.scenario.settings, size_text(sum(job.shard.stat().st_size for job in made))
    rig, events = settings.rig, sum(outcome.events.values())
    rate = events / (len(made) * settings.duration_s * rig.rows * rig.cols * rig.width * rig.height)
    counts = f", {events:,} events ({rate:.1f} per pixel per second)" if settings.events else ""
    return f"Made {counted(len(made), 'clip')} in {plan.folder}: {duration_text(seconds)}, {size}{counts}."


def _reason(outcome: Outcome) -> str:
    reasons = ["stopped before the disk was full; free some space"] if outcome.disk_full else []
    reasons += [f"{name} failed: {why}" for name, why in list(outcome.failures.items())[:1]]
    return f"{'; '.join(reasons) or 'their files were removed'}. Running again resumes"
