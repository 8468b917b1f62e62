"""Times, sizes and counts in words."""

import re

from tqdm import tqdm

DAY_S = 86_400


def duration_text(seconds: float) -> str:
    for unit_s, unit in ((DAY_S, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:.{1 if seconds < 10 * unit_s else 0}f} {unit}"
    return f"{seconds:.0f} s"


def size_text(size_bytes: int) -> str:
    return re.sub(r"(?<=\d)(?=[A-Za-z])", " ", tqdm.format_sizeof(size_bytes, "B"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
