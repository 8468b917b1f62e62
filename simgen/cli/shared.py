"""The arguments, printing and checks of paths that several commands share."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from simgen.errors import InputError

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Data = Annotated[Path, Argument(metavar="PATH", help="A data set's folder, or one shard.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting to a YAML value. Repeatable.")
]
Networks = Annotated[
    list[str] | None,
    Option(
        metavar="MODULE:CLASS", help="The code of a network of your own, which a checkpoint never imports. Repeatable."
    ),
]
TimeUnit = Annotated[
    str | None,
    Option(metavar="s|ms|us|ns", help="The unit of times in text, NumPy and HDF5 files. [default: detected]"),
]
Columns = Annotated[
    str | None,
    Option(
        metavar="ORDER", help="The order of unnamed columns, with c for a camera and _ to skip one. [default: txyp]"
    ),
]


def parse_pair(option: str, text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*([0-9]{1,6})\s*[xX,\N{MULTIPLICATION SIGN}]\s*([0-9]{1,6})\s*", text)):
        raise InputError(f"{option} {text}: write two whole numbers with an x between them")
    return int(found[1]), int(found[2])


def given_options(context: Context) -> dict[str, Any]:
    """Return the arguments and options that are not at their defaults, by their parameters' names."""
    defaults = {option.name: option.default for option in context.command.params}
    return {name: value for name, value in context.params.items() if value not in (defaults[name], (), [])}


def suggest(*arguments: object) -> None:
    """Print the command that usually comes next, if a person at a terminal is reading."""
    if sys.stderr.isatty():
        program = os.environ.get("SIMGEN_LAUNCHER", "simgen").removeprefix(f"{Path.cwd()}/")
        print(f"Next: {shlex.join([program, *map(str, arguments)])}", file=sys.stderr)


def print_table(rows: Mapping[str, str]) -> None:
    width = max(map(len, rows)) + 2
    print("\n".join(f"{name:<{width}}{text}" for name, text in rows.items()))


def is_benchmark(path: Path) -> bool:
    from simgen.dataset.format.layout import manifest_path

    if not path.is_dir() or manifest_path(path).exists():
        return False
    from simgen import lightfield  # Only now, since it is slow to import.

    return lightfield.is_benchmark(path)


def inferred_results(path: Path) -> list[Any]:
    """Return the results that ``infer`` has written at ``path``. A data set or a shard has none."""
    from simgen.dataset.format.layout import manifest_path

    # A rough test for ``inferred.COUNTS_SUFFIX``, which spares a plain shard the slow import below.
    if manifest_path(path).exists() or (path.is_file() and "counts" not in path.name):
        return []
    from simgen.lightfield.inferred import find_inferred  # Only now, since it is slow to import.

    return find_inferred(path)
