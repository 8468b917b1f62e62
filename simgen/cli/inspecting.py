"""The commands that look at a data set, a benchmark or a network's results."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from simgen.cli.shared import AsJson, Data
from simgen.errors import InputError, SimgenError
from simgen.paths import expanded


def info(
    path: Data,
    other: Annotated[Path | None, Argument(metavar="[OTHER]", help="What to compare it with.")] = None,
    compare: Annotated[bool, Option("--compare", help="Set two recordings or shards side by side.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="For --compare's plots. [default: comparison.png]")] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise a data set, a shard, a benchmark or infer's results, and show a run in progress."""
    from simgen.dataset.read.hub import local_path

    path = local_path(path)
    if compare and other:
        return _compare(path, other, out, as_json)
    if compare or other or out:
        raise InputError("give one PATH, or two as in: simgen info --compare A B --out plots.png")
    if _is_benchmark(path):
        from simgen.lightfield import summarise_benchmark

        summary: Any = summarise_benchmark(path)
    elif results := _inferred(path):
        from simgen.lightfield.inferred_summary import summarise_inferred

        summary = summarise_inferred(path, results)
    else:
        from simgen.dataset.summary import summarise

        summary = summarise(path)
        if summary.clips_done < summary.clips_planned:
            from simgen.runner.revisions import version_needed

            summary = replace(summary, version_needed=version_needed(path))
    print(summary.to_json() if as_json else summary.to_text())
    if summary.damaged:
        raise SimgenError(f"{path}: not every file can be read; run `simgen verify` on it")


def verify(
    path: Data,
    part: Annotated[str | None, Option(metavar="I/N", help="Expect only the clips that this part makes.")] = None,
) -> None:
    """Read every byte, and list what is damaged, missing or useless."""
    from tqdm import tqdm

    from simgen.dataset.format.layout import find_shards
    from simgen.dataset.format.part import Part
    from simgen.dataset.read.hub import whole_path
    from simgen.dataset.summary import shortfall_notes
    from simgen.dataset.verify import Findings, examine
    from simgen.runner.remedies import advice, leave_notes

    share, progress = Part.parse(part), partial(tqdm, unit="file", leave=False, disable=None, file=sys.stderr)
    path, notes = whole_path(path), []
    if _is_benchmark(path):
        from simgen.lightfield import verify_benchmark

        found = Findings(verify_benchmark(path, progress))
    elif results := _inferred(path):
        from simgen.lightfield.inferred_summary import verify_inferred

        found = Findings(verify_inferred(path, results, progress))
    else:
        found = examine(path, progress, share)
        notes = list(shortfall_notes([path] if path.is_file() else find_shards(path)))
    print("\n".join(found.problems) or f"{path}: {f'part {part} is ' if part else ''}complete and sound")
    for shard, reasons in found.useless.items():
        print(f"{shard}: valid but useless: {'; '.join(reasons)}")
    sys.stdout.writelines(f"{note}\n" for note in notes)
    if found.is_from_a_run:
        leave_notes(path, found)
        sys.stdout.writelines(f"{line}\n" for line in advice(path, found))
    if found.problems:
        raise SimgenError(f"{path}: problems found: {len(found.problems)}")


def view(
    path: Data,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write. [default: PATH/preview]")] = None,
    clips: Annotated[
        list[str] | None, Option("--clip", metavar="NAME", help="A clip or result to show. Repeatable.")
    ] = None,
    start_s: Annotated[float | None, Option("--start", metavar="SECONDS", help="Where the window starts.")] = None,
    duration_s: Annotated[float | None, Option("--duration", metavar="SECONDS", help="The window's length.")] = None,
    maps: Annotated[
        list[str] | None, Option(metavar="FILE.xodr", help="An OpenDRIVE town's file, to draw its roads. Repeatable.")
    ] = None,
    animation: Annotated[
        Path | None, Option(metavar="FILE.gif", help="Write one clip as a single animation instead.")
    ] = None,
) -> None:
    """Write a page of pictures or an animation, and print its path."""
    from simgen.dataset.read.hub import local_path

    path = local_path(path)
    if _is_benchmark(path):
        raise InputError(f"{path}: is a benchmark, but view shows clips; `simgen info` describes it")
    if animation and (out or maps or len(clips or ()) > 1):
        raise InputError("--animation shows one clip, and takes neither --out nor --maps")
    if results := _inferred(path):
        from simgen.view.folder import page_root
        from simgen.view.inferred_pictures import write_inferred_animation, write_inferred_preview

        if maps:
            raise InputError(f"{path}: holds a network's results, which have no route for --maps")
        file = expanded(animation) if animation else page_root(path, out)
        write = write_inferred_animation if animation else write_inferred_preview
        return print(write(path, results, file, names=clips or (), start_s=start_s, duration_s=duration_s).absolute())
    if animation:
        return _animate(path, clips or [], start_s, duration_s, expanded(animation))

    from simgen.runner.preview import preview
    from simgen.worlds.streets.world import BuiltinWorld

    world = BuiltinWorld()
    towns = [world.find_map(name) for name in maps or ()]
    page = preview(path, out, world=world, maps=towns, clips=clips or (), start_s=start_s, duration_s=duration_s)
    print(page.absolute())


def _animate(path: Path, clips: list[str], start_s: float | None, duration_s: float | None, file: Path) -> None:
    from simgen.view.animation import write_animation
    from simgen.view.excerpt import choose_shards, choose_window

    write_animation(choose_window(choose_shards(path, clips)[0], start_s, duration_s), file)
    print(file.absolute())


def _compare(a: Path, b: Path, out: Path | None, as_json: bool) -> None:
    from simgen.exchange.realism.comparison import compare
    from simgen.exchange.realism.plots import free_path, write_plots

    plot = free_path(out)
    write_plots(comparison := compare(a, b), plot)
    print(comparison.to_json(plot) if as_json else f"{comparison.to_text()}\nplots: {plot}")


def _is_benchmark(path: Path) -> bool:
    from simgen.dataset.format.layout import manifest_path

    if not path.is_dir() or manifest_path(path).exists():
        return False
    from simgen.lightfield import is_benchmark  # Only now, since it is slow to import.

    return is_benchmark(path)


def _inferred(path: Path) -> list[Any]:
    """What ``infer`` has written there, unless it is a data set or a shard."""
    from simgen.dataset.format.layout import manifest_path

    if manifest_path(path).exists() or (path.is_file() and "counts" not in path.name):
        return []
    from simgen.lightfield.inferred import find_inferred  # Only now, since it is slow to import.

    return find_inferred(path)


COMMANDS = (info, verify, view)
