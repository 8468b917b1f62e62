"""``simgen run``, and the commands that list the maps and scenarios that it can use."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simgen.cli.shared import AsJson, Changes, print_table, suggest
from simgen.errors import InputError

Servers = Annotated[
    list[str] | None,
    Option("--carla", metavar="HOST:PORT", help="Use this running CARLA server. Repeat it for several."),
]
Launcher = Annotated[
    Path | None,
    Option(
        "--carla-launch",
        metavar="PATH",
        help="Start a CARLA server on each of --gpus, from CARLA's folder or a start script, and stop them at the end.",
    ),
]
Gpus = Annotated[
    list[str] | None,
    Option(
        "--gpus",
        metavar="0,1",
        help="Use these GPUs, counted from 0 within CUDA_VISIBLE_DEVICES. "
        "[default: all for --device cuda, 0 for --carla-launch]",
    ),
]
OnDevice = Annotated[
    str,
    Option("--device", metavar="cpu|cuda", help="Run simgen's renderer and sensors on the CPU or NVIDIA GPUs."),
]


def run(
    scenario: Annotated[
        str, Argument(metavar="SCENARIO", help="The name of a shipped scenario, or a YAML or Python file.")
    ] = "lfe-syn",
    maps: Annotated[
        list[str] | None,
        Option(metavar="all|A,B|FILE.xodr", help="Record these maps or OpenDRIVE files. [default: the scenario's]"),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the data set to this folder. [default: data/SCENARIO]")
    ] = None,
    seed: Annotated[list[int] | None, Option(metavar="N", min=0, help="Short for --set seed=N.")] = None,
    changes: Changes = None,
    splits: Annotated[
        list[str] | None, Option(metavar="train,val,test", help="Make only the maps in these splits. [default: all]")
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", help="Make this many clips at once. [default: one a core or server; up to 4 a GPU]"),
    ] = None,
    device: OnDevice = "cpu",
    carla: Servers = None,
    carla_launch: Launcher = None,
    gpus: Gpus = None,
    ray: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Make the clips on a running Ray cluster: its head's HOST:PORT, or auto."),
    ] = None,
    part: Annotated[
        str | None, Option(metavar="I/N", help="Make only the Ith of N shares of the clips, counted from 1.")
    ] = None,
    redraw: Annotated[
        list[str] | None,
        Option(metavar="CLIP[:N]", help="Replace a clip by its Nth new random draw, by default the first. Repeatable."),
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
    world: Annotated[
        str | None, Option(metavar="builtin|near", help="List the streets' or the near world's. [default: builtin]")
    ] = None,
    carla: Annotated[
        list[str] | None,
        Option(metavar="HOST:PORT", help="List this CARLA server's maps. Repeat it for those that all have."),
    ] = None,
) -> None:
    """List a world's maps and their splits."""
    from simgen.worlds.maps import MAPS_BY_WORLD, flatten_names, server_maps

    if world is not None and (carla or world not in MAPS_BY_WORLD):
        raise InputError(f"--world must be {' or '.join(MAPS_BY_WORLD)}; for CARLA's maps, give only --carla HOST:PORT")
    note = None if world or as_json else "For rooms, table tops and floating objects, add --world near."
    found, note = server_maps(flatten_names(carla)) if carla else (list(MAPS_BY_WORLD[world or "builtin"]), note)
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
