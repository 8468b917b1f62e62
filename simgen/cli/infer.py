"""``simgen infer``: apply a trained network to light fields or clips."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simgen.cli import lightfield_options as lightfield
from simgen.extras import require_extra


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
