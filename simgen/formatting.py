"""Times, sizes and counts in words."""

DAY_S = 86_400


def duration_text(seconds: float) -> str:
    for unit_s, unit in ((DAY_S, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:.{1 if seconds < 10 * unit_s else 0}f} {unit}"
    return f"{seconds:.0f} s"


def size_text(size_bytes: float) -> str:
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB")):
        if size_bytes >= 10**power:
            return f"{size_bytes / 10**power:.1f} {unit}"
    return f"{max(size_bytes, 0) / 1000:.0f} kB"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
