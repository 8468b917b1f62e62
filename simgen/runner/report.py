"""A run's plan and outcome in words."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate

from simgen.jit import cache_folder
from simgen.runner import estimate, machine
from simgen.runner.machine import size_text
from simgen.runner.planning import RunPlan
from simgen.scenario.settings import Settings
from simgen.scenario.splits import SPLITS

_DAY_S = 86_400
_MOST_MAPS_NAMED = 6


def describe_plan(plan: RunPlan) -> str:
    settings = plan.scenario.settings
    rig, clips = settings.rig, len(plan.plans) * settings.regions
    done = f"; {clips - len(plan.jobs)} already made" if len(plan.jobs) < clips else ""
    rows = {
        "world": plan.world.name,
        "scenario": f"{plan.scenario.name}, seed {settings.seed}",
        "maps": _maps(plan),
        "clips": f"{clips} of {settings.duration_s:g} s, {settings.regions} a map{done}",
        "rig": f"{rig.rows}x{rig.cols} views of {rig.width}x{rig.height}",
        "records": _records(settings),
        "folder": str(plan.folder),
    }
    advice = []
    if plan.jobs:
        costs, slowness = [estimate.clip_cost(settings, job.clip) for job in plan.jobs], estimate.slowness()
        busy_cores = min(plan.workers, machine.cores())
        ends_s = list(accumulate(cost.seconds(plan.threads) * slowness / busy_cores for cost in costs))
        sizes = list(accumulate(cost.disk_bytes for cost in costs))
        usable = machine.usable_disk_bytes(plan.folder) - plan.burst_bytes
        crew = f"{counted(plan.workers, 'worker')} of {counted(plan.threads, 'thread')}"
        first_use = "" if any(cache_folder().glob("**/*.nbi")) else ", and a minute once to compile"
        rows["time"] = f"about {duration_text(ends_s[-1])} on {crew}{first_use}"
        rows["disk"] = f"about {size_text(sizes[-1])} of {size_text(usable)} available"
        advice = _advice(ends_s, sizes, usable, plan.scenario.name)
    return "\n".join([*(f"{name + ':':<10}{text}" for name, text in rows.items()), *advice])


def duration_text(seconds: float) -> str:
    for unit_s, unit in ((_DAY_S, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:.{1 if seconds < 10 * unit_s else 0}f} {unit}"
    return f"{seconds:.0f} s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _maps(plan: RunPlan) -> str:
    if len(plan.plans) <= _MOST_MAPS_NAMED:
        return ", ".join(f"{info.name} ({info.split})" for info in plan.plans)
    counts = Counter(info.split for info in plan.plans)
    return f"{len(plan.plans)} ({', '.join(f'{counts[split]} {split}' for split in SPLITS if counts[split])})"


def _records(settings: Settings) -> str:
    events = f"{settings.sensor.model} events" if settings.events else "no events"
    return f"{events}; key frames at {settings.frames.rate_hz:g} Hz with {', '.join(('RGB', *settings.frames.labels))}"


def _advice(ends_s: list[float], sizes: list[float], usable_bytes: int, scenario: str) -> list[str]:
    """From the running totals of time and disk."""
    lines = []
    if ends_s[-1] > _DAY_S:
        lines.append(
            f"This will take days: about {bisect_right(ends_s, _DAY_S)} of {counted(len(ends_s), 'clip')} will be done "
            "in the first. Stop at any time; running again resumes."
        )
    if sizes[-1] > usable_bytes:
        lines.append(
            f"This won't fit: there is room for about {bisect_right(sizes, usable_bytes)} of "
            f"{counted(len(sizes), 'clip')}, and the run will stop before the disk is full."
        )
    if lines and scenario != "lfe-mini":
        lines.append("For every map in about 10 minutes on two cores, use `simgen run lfe-mini`.")
    return lines
