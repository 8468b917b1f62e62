"""Work out which columns of a table are t, x, y and p, and the unit of time, from the names and lines above them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from simgen.errors import InputError

ROLES = "txyp"
"""What a column can hold, in the order that is assumed when nothing names the columns."""
CAMERA, LEFT_OUT = "c", "_"
"""The letters of ``--columns`` for any further columns."""

_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|mseconds?|milli(?:s|secs?|seconds?)?",
    "us": "[u\N{GREEK SMALL LETTER MU}](?:s|secs?|seconds?)|micro(?:s|secs?|seconds?)?",
    "ns": "ns|nsecs?|nseconds?|nano(?:s|secs?|seconds?)?",
}
_OTHER_UNITS = r"ps|picos\w*|min|mins|minutes?|h|hours?|ticks?|\?s\w*"
"""Units that are recognised in order to be refused. The last is a micro sign that was saved in another encoding."""
_FINE_UNITS = "|".join(_UNITS[unit] for unit in ("ms", "us", "ns"))
_NAMES = {
    "t": "t|ts|times?|t?stamps?|timestamps?",
    "x": "x(?:s|pos|coords?|addr|pix|pixel)?",
    "y": "y(?:s|pos|coords?|addr|pix|pixel)?",
    "p": "ps?|pols?|polarity|polarities",
}
_SYNONYMS = {
    "t": "|".join(_UNITS.values()),
    "x": "cols?|columns?|horizontal|px|posx",
    "y": "rows?|vertical|py|posy",
    "p": "signs?|on|onoff",
}
_LETTERS = {"u": "x", "v": "y", "c": "x", "r": "y", "w": "x", "h": "y", "width": "x", "height": "y"}
"""These count only when they are a column's whole name. As in computer vision, u runs along a row."""
_CAMERA_NAME = re.compile(
    r"(cam(era)?|view|sensor|device|side|eye|serial) ?(id|idx|index|no|nr|num|number|name|serial|row|col|column|u|v)?"
)
_VAGUE_NAME = re.compile(
    r"(\w\w?|\d+|col|column|var|field|unnamed)?( \d+)?"
    r"|.*\b([ck][a\xe1]m\w*|views?|sensors?|devices?|channels?|chan|sources?|src|streams?|topics?|left|right|stereo)\b.*"
)
"""Such a name leaves open whether the column tells cameras apart."""
_FILLERS = ("in", "is", "are", "of", "given", "measured", "stored", "float", "int", "integer", "double")
_PIXEL_UNITS = ("px", "pix", "pixel", "pixels", "bool")
_BRACKETED = re.compile(r" ?[(\[]([^()\[\]]*)[)\]]")
_SEPARATOR = re.compile(r"[,;\t|]")
_LETTERS_ADVICE = (
    f"with t, x, y and p in the file's order, {CAMERA} for any camera's column and {LEFT_OUT} for any other"
)
_SHUFFLED = 0.1
"""A column cannot be time if it decreases at over this share of its steps."""


def role_of(name: str) -> str | None:
    """Return ``t``, ``x``, ``y`` or ``p`` for a name such as ``Timestamp [us]``, ``pixelRow`` or ``sign``, or None."""
    return _ranked_role(name)[1]


def is_time(name: str) -> bool:
    """Return whether a name starts with a word for time."""
    return any(re.fullmatch(_NAMES["t"], word) for word in _words(name)[:1])


def further_role(name: str) -> str | None:
    """Return ``CAMERA`` or ``LEFT_OUT`` for a column that is none of t, x, y and p, or None if its name is vague."""
    words = " ".join(_words(name))
    return CAMERA if _CAMERA_NAME.fullmatch(words) else None if _VAGUE_NAME.fullmatch(words) else LEFT_OUT


def named_order(names: Sequence[str]) -> list[int] | None:
    """Return the indexes of t, x, y and p among these names, or None. One of four may be unnamed."""
    ranked, places = list(map(_ranked_role, names)), {}
    for role in ROLES:
        found = sorted((rank, place) for place, (rank, named) in enumerate(ranked) if named == role)
        if len(found) == 1 or (found and found[0][0] < found[1][0]):
            places[role] = found[0][1]
    if len(names) == len(ROLES) == len(places) + 1:
        (place,), (role,) = set(range(len(names))) - set(places.values()), set(ROLES) - set(places)
        is_opposite = {"off", "neg", "negative"} & set(_words(names[place]))  # Such a column is 1 where p is 0.
        if not ranked[place][1] and not is_opposite and further_role(names[place]) != CAMERA:
            places[role] = place
    return [places[role] for role in ROLES] if len(places) == len(ROLES) else None


def column_names(header: Sequence[str], fields: int) -> list[str] | None:
    """Return the names in the header's last line that identifies t, x, y and p among ``fields`` columns."""
    for line in reversed(header):
        for names in _ways_to_split(line, fields):
            order = named_order(names)
            if order and max(order) < fields and not any(map(str.strip, names[fields:])):
                return names
    return None


def unclear_heading(header: Sequence[str], fields: int) -> str | None:
    """Return a line that seems to name the columns but was not understood. The default order would then be a guess."""
    lines = [line.strip() for line in header if _words(line)]
    for line in reversed(lines):
        by_separator, by_space = _ways_to_split(line, fields)[:2]
        is_last = line == lines[-1] and line[0] not in "#%/" and not _is_row_of_units(_words(line))
        for names, enough in ((by_separator, 0 if is_last else 2), (by_space, 1 if is_last else 2)):
            is_note = any(name.strip().isdigit() for name in names)  # As in "width 240 height 180".
            if len(names) == fields and not is_note and sum(role_of(name) is not None for name in names) >= enough:
                return line
        mentioned = "".join(dict.fromkeys(filter(None, map(role_of, _words(line)))))
        if len(mentioned) == len(ROLES) and mentioned != ROLES:
            return line
    return None


def unit_in(name: str) -> str | None:
    """Return the unit in a time column's name: ``s``, ``ms``, ``us`` or ``ns``, or the name's words for another."""
    words, units = _words(name), []
    for before, word in zip(["", *words], words, strict=False):
        if unit := _unit(word):
            units.append(f"{before} {unit}" if before[:1].isdigit() else unit)
        elif before and re.fullmatch(_OTHER_UNITS, word):
            units.append(word)
    return " or ".join(dict.fromkeys(units)) or None


def unit_in_header(header: Sequence[str]) -> str | None:
    """Return the unit in a line such as ``time_ms,file``, ``# times are in seconds`` or ``ms,px,px,-``."""
    for line in reversed(header):
        words = [word for word in _words(line) if word not in _FILLERS]
        if _is_row_of_units(words):
            return unit_in(" ".join(words))
        for before, word, after in zip(words, words[1:], [*words[2:], ""], strict=False):
            # With a number after it, as in "exposure time (ms): 5", the unit is that number's.
            is_stated = (is_time(before) or before in ("unit", "units")) and not after[:1].isdigit()
            if is_stated and word != "ps" and (unit := unit_in(f"{before} {word}")):
                return unit
    return None


def given_letters(columns: str | None) -> str:
    """Return the letters of ``--columns``, after checking them."""
    letters = (columns or ROLES).lower().replace(",", "").replace(" ", "")
    if sorted(letters.replace(CAMERA, "").replace(LEFT_OUT, "")) != sorted(ROLES):
        raise InputError(f"--columns {columns}: write it as xytp or txyp{CAMERA}, {_LETTERS_ADVICE}")
    return letters


def given_order(path: Path, columns: str | None, count: int) -> list[int]:
    """Return the indexes of t, x, y and p according to ``--columns``, in a table of ``count`` columns."""
    if len(letters := given_letters(columns)) > max(count, len(ROLES)):
        raise InputError(f"{path}: has {count} columns, but --columns {columns} has {len(letters)} letters")
    return [letters.index(role) for role in ROLES]


def check_time_column(path: Path, first: Sequence[np.ndarray], order: Sequence[int] | None, count: int = 4) -> None:
    """Refuse first events, as t, x, y and p, whose times are shuffled while another column looks like time.

    ``order`` has their places in a table of ``count`` columns without names. The message then gives ``--columns``.
    """
    first = first[: len(ROLES)]
    rising = [place for place, column in enumerate(first) if not _is_shuffled(column) and column.min() < column.max()]
    binary = [place for place, column in enumerate(first) if np.isin(column, (-1, 0, 1)).all()]
    times = [place for place in rising if place not in binary]
    if not times or not (_is_shuffled(first[0]) or (0 in binary and 3 not in binary)):
        return
    if order is None:
        raise InputError(f"{path}: time runs backwards, while its {ROLES[times[0]]} rises; are the names mixed up?")
    advice = _LETTERS_ADVICE
    if len(times) == len(binary) == 1 and count == len(ROLES):
        named, pixel_axes = {order[times[0]]: "t", order[binary[0]]: "p"}, iter("xy")
        advice = "".join(named.get(place) or next(pixel_axes) for place in sorted(order)) + ", if x comes before y"
    raise InputError(f"{path}: time runs backwards, since it is in another column; give --columns {advice}")


def _is_shuffled(column: np.ndarray) -> bool:
    return bool(np.count_nonzero(column[1:] < column[:-1]) > _SHUFFLED * len(column) + 1)


@lru_cache(4096)
def _ranked_role(name: str) -> tuple[int, str | None]:
    """Return a rank and the role. A plainer name ranks lower and wins: ``x`` over ``x_rect``, ``y`` over ``row``."""
    words = _words(name)
    named = [role for word in words for role in ROLES if re.fullmatch(_NAMES[role], word)]
    plain = [word for place, word in enumerate(words) if not place or word not in _PIXEL_UNITS]
    meant = [role for word in plain for role in ROLES if re.fullmatch(_SYNONYMS[role], word)]
    if {"x", "y"} <= {*named, *meant} or (words and words[0] in ("dt", "delta")):
        return 0, None
    if named:
        is_first = re.fullmatch(_NAMES[named[0]], words[0]) is not None
        return (2 if not is_first else 0 if all(map(_unit, plain[1:])) else 1), named[0]
    return (3, meant[0]) if meant else (4, _LETTERS.get(" ".join(plain)))


def _ways_to_split(line: str, fields: int) -> list[list[str]]:
    line = line.lstrip("#%/ ").rstrip("\n")
    # What brackets hold belongs to the name before them, unless they hold the whole list.
    joined = _BRACKETED.sub(lambda found: "_" + re.sub(r"[\s,;|]", "_", found[1]), line)
    ways = [_SEPARATOR.split(joined), joined.split()]
    last = re.findall(r"[^\s,;|()\[\]]+", line)[-fields:]
    if len(last) == fields and set(map(role_of, last)) == set(ROLES):
        ways.append(last)  # As in "each line is (t, y, x, p)".
    return [*ways, joined.rpartition(":")[2].split()]


def _is_row_of_units(words: list[str]) -> bool:
    others = [word for word in words if word not in _PIXEL_UNITS]
    return len(others) == 1 and _unit(others[0]) is not None


def _unit(word: str) -> str | None:
    return next((unit for unit, spellings in _UNITS.items() if re.fullmatch(spellings, word)), None)


def _words(text: str) -> list[str]:
    """Split into lower-case words and numbers. ``timeMs``, ``timems`` and ``time (milli-seconds)`` each give two."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold().replace("\N{REPLACEMENT CHARACTER}", "?")
    text = " ".join(re.findall(r"\?s[a-z]*|[^\W\d_]+(?:\d+)?|\d+", text))
    text = re.sub(r"(?<=[a-z])\d+", "", text)  # The digits of cam0 or float32 are no multiplier, as in "10 us".
    text = re.sub(rf"\b(milli|micro|nano|[mun\N{{GREEK SMALL LETTER MU}}]) ({_UNITS['s']})\b", r"\1\2", text)
    return re.sub(rf"\b({_NAMES['t']})({_FINE_UNITS}|secs?|seconds?)\b", r"\1 \2", text).split()
