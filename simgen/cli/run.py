"""The commands that make a data set, and say what it can be made of."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simgen.cli.shared import AsJson, Changes, print_table, suggest
from simgen.errors import SimgenError

Servers = Annotated[
    list[str] | None, Option("--carla", metavar="HOST:PORT", help="A running CARLA server to use. Repeatable.")
]
Launcher = Annotated[
    Path | None, Option("--carla-launch", metavar="PATH", help="CARLA's folder, to start and stop servers from.")
]
Gpus = Annotated[
    list[str] | None,
    Option(
        "--gpus", metavar="0,1", help="The GPUs for --device cuda [default: all], or for --carla-launch [default: 0]."
    ),
]
OnDevice = Annotated[str, Option("--device", metavar="cpu|cuda", help="Where the built-in world is drawn and sensed.")]


def run(
    scenario: Annotated[
        str, Argument(metavar="SCENARIO", help="A shipped scenario or a YAML or Python file.")
    ] = "lfe-syn",
    maps: Annotated[
        list[str] | None, Option(metavar="all|A,B|FILE.xodr", help="The maps to drive. [default: the scenario's]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The data set's folder. [default: data/SCENARIO]")] = None,
    seed: Annotated[list[int] | None, Option(metavar="N", min=0, help="Short for --set seed=N.")] = None,
    changes: Changes = None,
    splits: Annotated[list[str] | None, Option(metavar="train,val,test", help="Only the maps in these splits.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Clips made at once. [default: one a core or GPU]")] = None,
    device: OnDevice = "cpu",
    carla: Servers = None,
    carla_launch: Launcher = None,
    gpus: Gpus = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="A Ray cluster's HOST:PORT, or auto.")] = None,
    part: Annotated[str | None, Option(metavar="I/N", help="Make only the Ith of N shares, from 1.")] = None,
    redraw: Annotated[
        list[str] | None, Option(metavar="CLIP[:N]", help="Replace a clip by its Nth new draw. Repeatable.")
    ] = None,
    leave_out: Annotated[
        list[str] | None, Option(metavar="CLIP", help="Take a clip out of the data set. Repeatable.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the plan, time a sample for its cost, and keep nothing.")
    ] = False,
) -> None:
    """Generate a data set, or go on with one."""
    from simgen.streaming.source import scenario_in_world

    changes = [*(changes or ()), *(f"seed={number}" for number in seed or ())]
    loaded = scenario_in_world(scenario, changes, in_carla=bool(carla or carla_launch))

    from simgen import generate

    result = generate.run(
        loaded,
        out,
        maps=maps or (),
        splits=splits or (),
        workers=workers,
        device=device,
        part=part,
        redraw=redraw or (),
        leave_out=leave_out or (),
        carla=carla or (),
        carla_launch=carla_launch,
        gpus=gpus or (),
        ray=ray,
        dry_run=dry_run,
    )
    if not (dry_run or result.preview):
        suggest("view", result.folder)


def maps(
    as_json: AsJson = False,
    carla: Annotated[
        list[str] | None, Option(metavar="HOST:PORT", help="A CARLA server. Repeat it for the maps that all have.")
    ] = None,
) -> None:
    """List the built-in maps, or a CARLA server's, and their splits."""
    from simgen.worlds.maps import listed, server_maps
    from simgen.worlds.streets.maps import MAPS

    found, note = server_maps(listed(carla)) if carla else (list(MAPS), None)
    if as_json:
        print(json.dumps([{"name": m.name, "split": m.split, "description": m.description} for m in found], indent=2))
    elif found:
        print_table({info.name: f"{info.split:<7}{info.description}" for info in found})
    if note:
        print(note, file=sys.stderr if as_json else sys.stdout)


def scenarios() -> None:
    """List the shipped scenarios."""
    from simgen.scenario.loading import shipped_scenarios

    print_table(shipped_scenarios())


def doctor(carla: Servers = None, carla_launch: Launcher = None, device: OnDevice = "cpu", gpus: Gpus = None) -> None:
    """Show what is installed and what this machine offers, or check a short clip from each CARLA server or GPU."""
    if carla or carla_launch or gpus or device != "cpu":
        from simgen.slots.options import open_pool
        from simgen.worlds.maps import listed

        faults = []
        with open_pool(None, listed(carla or []), carla_launch, listed(gpus or []), None, device) as pool:
            for rows, fault in pool.diagnose():
                print_table(rows)
                faults += [fault] if fault else []
        if faults:
            raise SimgenError("; ".join(faults))
        return
    from simgen.cli.installation import examine

    findings, broken = examine()
    print_table(findings)
    if broken:
        raise SimgenError(f"cannot load {', '.join(broken)}; install simgen again")
