"""``simgen infer``: apply a trained network to light fields or clips."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from simgen.cli import lightfield_options as lightfield
from simgen.cli.shared import Networks, given_options
from simgen.extras import require_extra


def infer(
    context: Context,
    model: Annotated[Path, Argument(metavar="MODEL", help="A run, a checkpoint, or a .pth file.")],
    sources: Annotated[list[Path], Argument(metavar="SRC...", help="Shards; for epit and sr, whatever convert reads.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    network: Networks = None,
    views: Annotated[
        str | None,
        Option(
            metavar="N|RxC",
            help="s2d-lfe, events: the grid to make, 2 to 9 a side (5 if unset). epit, sr: the central views to take. "
            "[default: all, or the grid that the network is built for]",
        ),
    ] = None,
    reduce: Annotated[
        bool, Option("--reduce", help="epit, sr: take SRC as the truth, and make the input as eval does.")
    ] = False,
    shears: lightfield.Shears = None,
    splits: lightfield.Splits = None,
    tiling: Annotated[
        str | None,
        Option(
            metavar="seamless|basiclfsr",
            help="epit, sr: basiclfsr cuts 32-pixel tiles, as published. [default: seamless, if the network's reach "
            "is known]",
        ),
    ] = None,
    attention: Annotated[
        str | None, Option(metavar="X,Y", help="epit: also draw the attention at this input pixel.")
    ] = None,
    attribution: Annotated[
        str | None, Option(metavar="X,Y", help="epit: also draw this input pixel's local attribution map.")
    ] = None,
    grid: lightfield.Grid = None,
    layout: lightfield.Layout = None,
    orientation: lightfield.Orientation = "check",
    white: lightfield.White = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="ROW,COL", help="s2d-lfe, events: make one view, from 0,0 (top left) to 1,1. Repeatable."),
    ] = None,
    format: Annotated[
        str | None,
        Option(
            metavar="counts|shards",
            help="s2d-lfe, events: write count maps, or a data set of event streams. [default: counts]",
        ),
    ] = None,
    window_ms: Annotated[
        float | None,
        Option(metavar="MS", help="s2d-lfe, events: the time window of each count map. [default: the run's]"),
    ] = None,
    start_s: Annotated[
        float | None, Option("--start", metavar="SECONDS", help="s2d-lfe, events: skip this long of each clip.")
    ] = None,
    duration_s: Annotated[
        float | None, Option("--duration", metavar="SECONDS", help="s2d-lfe, events: take only this long.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, help="s2d-lfe, events: seeds the noise. [default: 0]")
    ] = None,
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="Where the network runs, such as cpu or cuda:1. [default: a GPU, if any]"),
    ] = None,
) -> None:
    """Apply a trained network: enlarge light fields, or generate event views."""
    require_extra("train", "simgen infer")
    import lfgen_models

    # Each network takes its own options, under these parameters' names, and refuses the others.
    options = {name: value for name, value in given_options(context).items() if name not in ("model", "sources", "out")}
    options["splits"] = lightfield.split_names(splits)
    lfgen_models.infer(model, sources, out, **options)
