"""``simgen train``: train a network, or resume its run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
