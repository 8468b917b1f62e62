"""The commands that train a model and apply it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simgen.cli import lightfield_options as lightfield
from simgen.cli.shared import Changes, suggest
from simgen.errors import InputError
from simgen.extras import require_extra


def train(
    model: Annotated[str, Argument(metavar="epit|s2d-lfe", help="The model.")],
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Data sets or shards; for epit also benchmarks.")],
    out: Annotated[Path | None, Option(metavar="RUN", help="The run's folder. [default: runs/MODEL]")] = None,
    preset: Annotated[str | None, Option(metavar="tiny|paper", help="tiny learns on a CPU. [default: tiny]")] = None,
    changes: Changes = None,
    scale: Annotated[int | None, Option(metavar="N", help="epit: short for --set scale=N.")] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="Short for --set seed=N.")] = None,
    workers: Annotated[int | None, Option(metavar="N", min=0, help="Short for --set loop.workers=N.")] = None,
    steps: Annotated[int | None, Option(metavar="N", min=1, help="End each stage after step N.")] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Pause after M minutes.")] = None,
    stage: Annotated[str | None, Option(metavar="NAME", help="s2d-lfe: run only this stage.")] = None,
    init_from: Annotated[Path | None, Option(metavar="RUN", help="Start from this run or checkpoint.")] = None,
    follow: Annotated[bool, Option("--follow", help="Take in new shards while `simgen run` writes them.")] = False,
) -> None:
    """Train a model, or go on with a run."""
    if minutes is not None and not minutes > 0:
        raise InputError(f"--minutes must be above 0, not {minutes}")
    require_extra("train", "simgen train")
    import lfgen_models

    short = {"scale": scale, "seed": seed, "loop.workers": workers}
    model = model.lower().replace("_", "-")
    out = out or Path("runs", model)
    lfgen_models.train(
        model,
        data,
        out,
        preset=preset,
        changes=[*(changes or ()), *(f"{key}={value}" for key, value in short.items() if value is not None)],
        steps=steps,
        minutes=minutes,
        stage=stage,
        init_from=init_from,
        follow=follow,
    )
    suggest("eval", out, *data)


def infer(
    model: Annotated[Path, Argument(metavar="MODEL", help="A run, a checkpoint, or the EPIT authors' .pth file.")],
    sources: Annotated[list[Path], Argument(metavar="SRC...", help="Shards; for epit, whatever convert reads.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    views: Annotated[
        str | None, Option(metavar="N|RxC", help="s2d-lfe: the grid to make. epit: the central views to take.")
    ] = None,
    reduce: Annotated[bool, Option("--reduce", help="epit: first make the input from SRC, as eval does.")] = False,
    shears: lightfield.Shears = None,
    splits: lightfield.Splits = None,
    tiling: Annotated[str | None, Option(metavar="seamless|basiclfsr", help="epit. [default: seamless]")] = None,
    attention: Annotated[str | None, Option(metavar="X,Y", help="epit: draw the attention at this pixel.")] = None,
    attribution: Annotated[str | None, Option(metavar="X,Y", help="epit: draw this pixel's attribution map.")] = None,
    grid: lightfield.Grid = None,
    layout: lightfield.Layout = None,
    orientation: lightfield.Orientation = "check",
    white: lightfield.White = None,
    at: Annotated[list[str] | None, Option(metavar="ROW,COL", help="s2d-lfe: a view in 0..1. Repeatable.")] = None,
    window_ms: Annotated[float | None, Option(metavar="MS", help="s2d-lfe: each count map's window.")] = None,
    start: Annotated[float | None, Option(metavar="SECONDS", help="s2d-lfe: where to begin in the clip.")] = None,
    duration: Annotated[float | None, Option(metavar="SECONDS", help="s2d-lfe: how much of the clip.")] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="s2d-lfe: the noise's seed.")] = None,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="[default: a GPU if there is one]")] = None,
) -> None:
    """Apply a trained model."""
    require_extra("train", "simgen infer")
    import lfgen_models

    lfgen_models.infer(
        model,
        sources,
        out,
        device=device,
        views=views,
        reduce=reduce or None,
        shears=shears,
        splits=lightfield.split_names(splits),
        tiling=tiling,
        attention=attention,
        attribution=attribution,
        grid=grid,
        layout=layout,
        orientation=None if orientation == "check" else orientation,
        white=white,
        at=at or None,
        window_ms=window_ms,
        start_s=start,
        duration_s=duration,
        seed=seed,
    )


COMMANDS = (train, infer)
