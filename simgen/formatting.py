"""Format times, sizes, counts and tables for people to read. Every command uses these, so that they all read alike."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

DAY_S = 86_400

Progress = Callable[[list[Any]], Iterable[Any]]
"""Wraps a list of things to do, as ``tqdm`` does. ``iter`` shows nothing."""


def duration_text(seconds: float) -> str:
    """Format a waiting time roughly, such as "45 s" or "2.5 hours"."""
    for unit_s, unit in ((DAY_S, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:.{1 if seconds < 10 * unit_s else 0}f} {unit}"
    return f"{seconds:.0f} s"


def clip_time_text(t_us: float) -> str:
    """Format a time in a clip in seconds, such as "0.125 s"."""
    return f"{t_us / 1e6:.6g} s"


def size_text(size_bytes: float) -> str:
    """Format a size in decimal units, such as "1.5 GB"."""
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB")):
        if size_bytes >= 10**power:
            return f"{size_bytes / 10**power:.1f} {unit}"
    return f"{max(size_bytes, 0) / 1000:.0f} kB"


def counted(number: int, noun: str) -> str:
    """Format a number with its noun, such as "1 clip" or "1,200 clips"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def rig_text(rig: Mapping[str, Any]) -> str:
    return "{rows}x{cols} views of {width}x{height} pixels".format_map(rig)


def facts_text(title: str, facts: Iterable[tuple[str, str]]) -> str:
    """Lay out a title and its (heading, text) rows as ``simgen info`` prints them."""
    return "\n".join([title, *(f"  {heading:<16}{text}" for heading, text in facts)])
