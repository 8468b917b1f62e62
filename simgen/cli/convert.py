"""``simgen convert``: make a super-resolution benchmark from light fields, or shear event clips."""

import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from simgen.cli import lightfield_options as options
from simgen.cli.shared import suggest
from simgen.errors import InputError


def convert(
    sources: Annotated[list[Path], Argument(metavar="SRC...", help="Light fields, folders of them, or data sets.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write. Running again resumes, or adds scenes.")],
    format_: Annotated[
        Literal["simgen", "basiclfsr", "epit", "shards"] | None,
        Option(
            "--format",
            help="simgen's own format, that of the BasicLFSR or EPIT repository, or shards: sheared clips with their "
            "events. [default: simgen]",
        ),
    ] = None,
    scales: options.Scales = None,
    shears: options.Shears = None,
    shear_fill: options.ShearFill = None,
    views: options.Views = None,
    task: options.Task = None,
    blur: options.Blur = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    grid: options.Grid = None,
    layout: options.Layout = None,
    orientation: options.Orientation = "check",
    white: options.White = None,
    centre: options.Centre = True,
    split: options.Split = "test",
    splits: options.Splits = None,
    set_name: options.SetName = None,
    licence: options.Licence = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, help="Scenes to convert at once. [default: as many as fit]")
    ] = None,
) -> None:
    """Make a super-resolution benchmark from light fields, or shear event clips."""
    from tqdm import tqdm

    from simgen import lightfield
    from simgen.lightfield.benchmark.conversion import default_views, scenes_to_convert
    from simgen.lightfield.search import OnlyEventsError

    chosen = options.split_names(splits)
    images = {"scales": scales, "views": views, "task": task, "blur": blur, "noise": noise}
    shear_clips = partial(_shear_clips, sources, out, shears, shear_fill or "crop", chosen, workers, images)
    if format_ == "shards":
        return shear_clips()
    reading = lightfield.Reading(grid, layout, orientation, white, centre, split, set_name, licence, seed or 0)
    try:
        scenes, unreadable = scenes_to_convert(sources, out, reading, chosen)
    except OnlyEventsError:  # With no key frames, --shears can only mean sheared clips.
        if format_ or shears is None:
            raise
        return shear_clips()

    if views is None and task != "angular":
        views = default_views(scenes, format_ or "simgen")
    recipe = lightfield.recipe_of(scenes).changed(
        scales=scales, shears=shears, shear_fill=shear_fill, views=views, task=task, blur=blur, noise=noise, seed=seed
    )
    note = partial(tqdm.write, file=sys.stderr)
    lightfield.convert(scenes, out, recipe, format_ or "simgen", workers=workers, note=note, unreadable=unreadable)
    print(lightfield.summarise_benchmark(out).to_text())
    if not format_ and any(recipe.shears) and any(scene.reader.origin == "shard" for scene in scenes):
        note("This benchmark holds the clips' key frames. For sheared clips with their events, give --format shards.")
    suggest("eval", "plane-sweep" if recipe.task == "angular" else "bicubic", out)


def _shear_clips(
    sources: list[Path],
    out: Path,
    shears: str | None,
    fill: Literal["crop", "black"],
    splits: list[str] | None,
    workers: int | None,
    image_options: Mapping[str, object],
) -> None:
    from simgen import lightfield

    if given := [name for name, value in image_options.items() if value is not None]:
        raise InputError(f"clips are only sheared, so they take no --{given[0]}")
    if shears is None:
        raise InputError("--format shards needs --shears, in whole pixels")
    shears_px = lightfield.Recipe().changed(shears=shears).shears
    clips = lightfield.shear_clips(sources, out, shears_px, fill, splits=splits, workers=workers, progress=True)
    print(f"{out}: sheared clips: {len(clips)}")
