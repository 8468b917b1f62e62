"""The subcommands. Each imports what it needs when it runs, so that the others start quickly."""

import json
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from simgen.errors import InputError, SimgenError, nearest
from simgen.version import __version__


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands:
            raise InputError(f"unknown command {args[0]}; did you mean {nearest(args[0], self.commands)}?")
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands, add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)

_AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
_Data = Annotated[Path, Argument(metavar="PATH", help="A data set's folder, or one shard.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"simgen {__version__}")
        raise typer.Exit


@app.callback()
def _simgen(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Make light-field event-camera data sets. Start with `simgen run demo`."""


@app.command()
def run(
    scenario: Annotated[str, Argument(metavar="SCENARIO", help="A shipped scenario or a YAML file.")] = "lfe-syn",
    maps: Annotated[
        list[str] | None, Option(metavar="all|A,B|FILE.xodr", help="The maps to drive. [default: the scenario's]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The data set's folder. [default: data/SCENARIO]")] = None,
    seed: Annotated[list[int] | None, Option(metavar="N", min=0, help="Short for --set seed=N.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key to a YAML value. Repeatable.")
    ] = None,
    splits: Annotated[list[str] | None, Option(metavar="train,val,test", help="Only the maps in these splits.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Clips made at once. [default: one a core]")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan and its cost, and write nothing.")] = False,
) -> None:
    """Generate a data set, or go on with one."""
    from simgen.scenario.loading import load_scenario

    loaded = load_scenario(scenario, [*(changes or ()), *(f"seed={number}" for number in seed or ())])

    from simgen.runner import generate

    generate.run(loaded, out, maps=maps or (), splits=splits or (), workers=workers, dry_run=dry_run)


@app.command()
def maps(as_json: _AsJson = False) -> None:
    """List the built-in maps and their splits."""
    from simgen.worlds.builtin.maps import MAPS

    if as_json:
        print(json.dumps([{"name": m.name, "split": m.split, "description": m.description} for m in MAPS], indent=2))
    else:
        _print_table({found.name: f"{found.split:<7}{found.description}" for found in MAPS})


@app.command()
def scenarios() -> None:
    """List the shipped scenarios."""
    from simgen.scenario.loading import shipped_scenarios

    _print_table(shipped_scenarios())


@app.command()
def doctor() -> None:
    """Show what is installed and what this machine offers."""
    from simgen.runner.doctor import examine

    findings, broken = examine()
    _print_table(findings)
    if broken:
        raise SimgenError(f"cannot load {', '.join(broken)}; install simgen again")


@app.command()
def info(path: _Data, as_json: _AsJson = False) -> None:
    """Summarise a data set or a shard."""
    from simgen.dataset.summary import summarise

    summary = summarise(path)
    print(summary.to_json() if as_json else summary.to_text())
    if summary.damaged:
        raise SimgenError(f"{path}: not every shard can be read; run `simgen verify` on it")


@app.command()
def verify(path: _Data) -> None:
    """Read every byte, and list what is damaged or missing."""
    from tqdm import tqdm

    from simgen.dataset.verify import verify as find_problems

    problems = find_problems(path, partial(tqdm, unit="shard", leave=False, disable=None, file=sys.stderr))
    print("\n".join(problems) or f"{path}: complete and sound")
    if problems:
        raise SimgenError(f"{path}: problems found: {len(problems)}")


@app.command()
def view(
    path: _Data,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write. [default: PATH/preview]")] = None,
    clips: Annotated[list[str] | None, Option("--clip", metavar="NAME", help="A clip to show. Repeatable.")] = None,
    start_s: Annotated[float | None, Option("--start", metavar="SECONDS", help="Where the window starts.")] = None,
    duration_s: Annotated[float | None, Option("--duration", metavar="SECONDS", help="The window's length.")] = None,
    maps: Annotated[
        list[str] | None, Option(metavar="FILE.xodr", help="An OpenDRIVE town's file, to draw its roads. Repeatable.")
    ] = None,
) -> None:
    """Write a page of pictures, and print its path."""
    from simgen.runner.preview import preview
    from simgen.worlds.builtin.world import BuiltinWorld

    world = BuiltinWorld()
    towns = [world.find_map(name) for name in maps or ()]
    page = preview(path, out, world=world, maps=towns, clips=clips or (), start_s=start_s, duration_s=duration_s)
    print(page.absolute())


def _print_table(rows: Mapping[str, str]) -> None:
    width = max(map(len, rows)) + 2
    print("\n".join(f"{name:<{width}}{text}" for name, text in rows.items()))
