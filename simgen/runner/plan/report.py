"""Put a run's plan and its forecast into words."""

from bisect import bisect_right
from collections import Counter

from simgen.files.paths import cache_folder
from simgen.formatting import DAY_S, counted, duration_text, size_text
from simgen.runner.plan.forecast import Forecast
from simgen.runner.plan.run_plan import RunPlan
from simgen.scenario.settings import Settings
from simgen.scenario.splits import SPLITS

_MAX_NAMED = 6
_SHORT_RUN_S = 120


def describe_plan(plan: RunPlan, *, is_sampled: bool) -> str:
    """List what the run will make. With ``is_sampled``, time and disk are left to ``describe_forecast``."""
    settings, slots = plan.scenario.settings, plan.pool.describe(plan.slots)
    rig = settings.rig
    rows = {
        "world": slots.world,
        "scenario": f"{plan.scenario.name}, seed {settings.seed}",
        "maps": _maps(plan),
        "clips": _clips(plan),
        "rig": f"{rig.rows}x{rig.cols} views of {rig.width}x{rig.height}",
        "records": _records(settings),
        **settings.assets.counts(),
        "folder": str(plan.folder),
    }
    notes = [*slots.notes, *settings.assets.notes({info.split for info in plan.plans})]
    if plan.jobs and not is_sampled:
        usable_bytes = plan.usable_disk_bytes()
        rows["time"] = f"measured as it runs on {slots.workers}"
        rows["disk"] = f"{size_text(usable_bytes)} available"
        notes += ["This won't fit: there is no room for any clip."] if usable_bytes < 0 else []
    return _table(rows, notes)


def describe_forecast(forecast: Forecast) -> str:
    """Give the run's time, disk and memory, what they rest on, and any warnings. Some clip must have been timed."""
    plan, timed = forecast.plan, forecast.timed.copy()
    names = [job.clip.name for job in plan.jobs if job.clip.name in timed]
    named = f" ({', '.join(names)})" if len(names) <= _MAX_NAMED else ""
    others = "; the others may cost half or twice as much" if len(names) < len(plan.jobs) else ""
    rows = {
        "sample": f"the first seconds of {counted(len(names), 'clip')}{named}{others}",
        "time": f"about {duration_text(forecast.finishing_times_s()[-1])} on {plan.pool.describe(plan.slots).workers}",
        "disk": f"about {size_text(forecast.total_bytes()[-1])} of {size_text(plan.usable_disk_bytes())} available",
        "memory": f"about {size_text(max(cost.memory_bytes for cost in timed.values()))} a worker",
    }
    return _table(rows, _warnings(forecast))


def is_worth_describing(forecast: Forecast) -> bool:
    """Tell whether a run that has started is long enough, or in enough trouble, to print its forecast."""
    return forecast.finishing_times_s()[-1] > _SHORT_RUN_S or bool(_warnings(forecast))


def is_first_use() -> bool:
    """Tell whether no kernel has been compiled on this machine yet."""
    return not any(cache_folder().glob("kernels/*/*/*.nbi"))


def _table(rows: dict[str, str], notes: list[str]) -> str:
    return "\n".join([*(f"{name + ':':<10}{text}" for name, text in rows.items()), *notes])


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
    if len(plan.plans) <= _MAX_NAMED:
        return ", ".join(f"{info.name} ({info.split})" for info in plan.plans)
    counts = Counter(info.split for info in plan.plans)
    return f"{len(plan.plans)} ({', '.join(f'{counts[split]} {split}' for split in SPLITS if counts[split])})"


def _records(settings: Settings) -> str:
    events = f"{settings.sensor.model} events" if settings.events else "no events"
    return f"{events}; key frames at {settings.frames.rate_hz:g} Hz with {', '.join(('RGB', *settings.frames.labels))}"


def _warnings(forecast: Forecast) -> list[str]:
    plan, ends_s, sizes = forecast.plan, forecast.finishing_times_s(), forecast.total_bytes()
    lines = []
    if ends_s[-1] > DAY_S:
        lines.append(
            f"This will take days: about {bisect_right(ends_s, DAY_S)} of {counted(len(ends_s), 'clip')} will be done "
            "in the first. Stop at any time; running again resumes."
        )
    if sizes[-1] > (usable_bytes := plan.usable_disk_bytes()):
        lines.append(
            f"This won't fit: there is room for about {bisect_right(sizes, usable_bytes)} of "
            f"{counted(len(sizes), 'clip')}, and the run will stop before the disk is full."
        )
    if lines and plan.scenario.settings.world == "builtin" and plan.scenario.name != "lfe-mini":
        lines.append("For every map in about 4 minutes on two cores, use `simgen run lfe-mini`.")
    return lines
