"""``simgen info``: summarise a folder or a shard, or compare two recordings."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from simgen.cli.shared import AsJson, Data, inferred_results, is_benchmark
from simgen.errors import InputError, SimgenError


def info(
    path: Data,
    other: Annotated[
        Path | None, Argument(metavar="[OTHER]", help="The second recording or shard, for --compare.")
    ] = None,
    compare: Annotated[bool, Option("--compare", help="Compare the events of PATH and OTHER.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The file for --compare's plots. [default: comparison.png]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise a data set, a shard, a benchmark or infer's results, and show a run in progress."""
    from simgen.dataset.read.hub import local_path

    path = local_path(path)
    if compare and other:
        return _compare(path, other, out, as_json)
    if compare or other or out:
        raise InputError("give one PATH, or two as in: simgen info --compare A B --out plots.png")
    if is_benchmark(path):
        from simgen.lightfield import summarise_benchmark

        summary: Any = summarise_benchmark(path)
    elif results := inferred_results(path):
        from simgen.lightfield.inferred_summary import summarise_inferred

        summary = summarise_inferred(path, results)
    else:
        from simgen.dataset.summary import summarise

        summary = summarise(path)
        if summary.clips_done < summary.clips_planned:
            from simgen.runner.folder.revisions import version_needed

            summary = replace(summary, version_needed=version_needed(path))
    print(summary.to_json() if as_json else summary.to_text())
    if summary.damaged:
        raise SimgenError(f"{path}: not every file can be read; run `simgen verify` on it")


def _compare(a: Path, b: Path, out: Path | None, as_json: bool) -> None:
    from simgen.exchange.compare.comparison import compare
    from simgen.exchange.compare.plots import plot_path, write_plots

    plot = plot_path(out)
    write_plots(comparison := compare(a, b), plot)
    print(comparison.to_json(plot) if as_json else f"{comparison.to_text()}\nplots: {plot}")
