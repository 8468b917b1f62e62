"""What several commands have in common."""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Data = Annotated[Path, Argument(metavar="PATH", help="A data set's folder, or one shard.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key to a YAML value. Repeatable.")
]


def suggest(*arguments: object) -> None:
    """Name the command that usually comes next, to a person at a terminal."""
    if sys.stderr.isatty():
        program = os.environ.get("SIMGEN_LAUNCHER", "simgen").removeprefix(f"{Path.cwd()}/")
        print(f"Next: {shlex.join([program, *map(str, arguments)])}", file=sys.stderr)


def print_table(rows: Mapping[str, str]) -> None:
    width = max(map(len, rows)) + 2
    print("\n".join(f"{name:<{width}}{text}" for name, text in rows.items()))
