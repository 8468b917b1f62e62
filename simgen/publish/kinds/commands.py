"""Format the shell commands by which a card tells its readers to make the published thing again."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

OUT = "remade"

_LINE_CHARACTERS = 100


def set_options(values: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """Return a ``--set`` option for each key, with the plain values before the sections."""
    ordered = sorted(values.items(), key=lambda item: isinstance(item[1], dict))
    return [("--set", f"{key}={_yaml(value)}") for key, value in ordered]


def _yaml(value: Any) -> str:
    return value if isinstance(value, str) and value.isalpha() else json.dumps(value, ensure_ascii=False)


def number_list(numbers: Iterable[float]) -> str:
    return ",".join(repr(number).removesuffix(".0") for number in numbers)


def command_line(start: Sequence[str], options: Iterable[Sequence[str]]) -> str:
    """Quote a ``simgen`` command for the shell, and break it into lines between its options."""
    lines = [shlex.join(["simgen", *start])]
    for option in map(shlex.join, options):
        if len(lines[-1]) + len(option) < _LINE_CHARACTERS:
            lines[-1] += f" {option}"
        else:
            lines.append(option)
    return " \\\n    ".join(lines)
