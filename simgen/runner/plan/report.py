"""A run's plan and outcome in words."""

from bisect import bisect_right
from collections import Counter

from simgen.files.paths import cache_folder
from simgen.formatting import DAY_S, counted, duration_text, size_text
from simgen.runner import machine
from simgen.runner.plan.run_plan import RunPlan
from simgen.scenario.settings import Settings
from simgen.scenario.splits import SPLITS

_MOST_MAPS_NAMED = 6


def describe_plan(plan: RunPlan) -> str:
    settings, slots = plan.scenario.settings, plan.pool.describe(plan.slots)
    rig = settings.rig
    rows = {
        "world": slots.world,
        "scenario": f"{plan.scenario.name}, seed {settings.seed}",
        "maps": _maps(plan),
        "clips": _clips(plan),
        "rig": f"{rig.rows}x{rig.cols} views of {rig.width}x{rig.height}",
        "records": _records(settings),
        "folder": str(plan.folder),
    }
    advice = list(slots.notes)
    if plan.jobs:
        sizes, usable = plan.sizes_bytes, machine.usable_disk_bytes(plan.folder) - plan.burst_bytes
        rows["time"] = f"about {duration_text(plan.ends_s[-1])} on {slots.workers}"
        rows["disk"] = f"about {size_text(sizes[-1])} of {size_text(usable)} available"
        advice += _advice(
            plan.ends_s, sizes, usable, suggest_mini=settings.world == "builtin" and plan.scenario.name != "lfe-mini"
        )
    return "\n".join([*(f"{name + ':':<10}{text}" for name, text in rows.items()), *advice])


def is_first_use() -> bool:
    return not any(cache_folder().glob("kernels/*/*/*.nbi"))


def _clips(plan: RunPlan) -> str:
    settings, part = plan.scenario.settings, plan.part
    facts = [f"{len(plan.plans) * settings.regions} of {settings.duration_s:g} s, {settings.regions} a map"]
    if part.parts > 1:
        facts.append(f"{len(plan.shards) + plan.left_out} in part {part.number} of {part.parts}")
    counts = {
        "left out": plan.left_out,
        "already made": len(plan.shards) - len(plan.jobs),
        "to replace": sum(job.shard.exists() for job in plan.jobs),
    }
    return "; ".join([*facts, *(f"{count} {what}" for what, count in counts.items() if count)])


def _maps(plan: RunPlan) -> str:
    if len(plan.plans) <= _MOST_MAPS_NAMED:
        return ", ".join(f"{info.name} ({info.split})" for info in plan.plans)
    counts = Counter(info.split for info in plan.plans)
    return f"{len(plan.plans)} ({', '.join(f'{counts[split]} {split}' for split in SPLITS if counts[split])})"


def _records(settings: Settings) -> str:
    events = f"{settings.sensor.model} events" if settings.events else "no events"
    return f"{events}; key frames at {settings.frames.rate_hz:g} Hz with {', '.join(('RGB', *settings.frames.labels))}"


def _advice(ends_s: list[float], sizes: list[float], usable_bytes: int, *, suggest_mini: bool) -> list[str]:
    """From the running totals of time and disk."""
    lines = []
    if ends_s and ends_s[-1] > DAY_S:
        lines.append(
            f"This will take days: about {bisect_right(ends_s, DAY_S)} of {counted(len(ends_s), 'clip')} will be done "
            "in the first. Stop at any time; running again resumes."
        )
    if sizes[-1] > usable_bytes:
        lines.append(
            f"This won't fit: there is room for about {bisect_right(sizes, usable_bytes)} of "
            f"{counted(len(sizes), 'clip')}, and the run will stop before the disk is full."
        )
    if lines and suggest_mini:
        lines.append("For every map in about 5 minutes on two cores, use `simgen run lfe-mini`.")
    return lines
