"""``simgen view``: draw clips or a network's results as a web page or an animation."""

from pathlib import Path
from typing import Annotated

from typer import Option

from simgen.cli.shared import Data, inferred_results, is_benchmark
from simgen.errors import InputError
from simgen.files.paths import expanded


def view(
    path: Data,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The page's folder. [default: PATH/preview, or CLIP-preview for a shard]"),
    ] = None,
    clips: Annotated[
        list[str] | None,
        Option("--clip", metavar="NAME", help="A clip or result to show. Repeatable. [default: up to four]"),
    ] = None,
    start_s: Annotated[
        float | None,
        Option("--start", metavar="SECONDS", help="The time to show from. [default: near the clip's middle]"),
    ] = None,
    duration_s: Annotated[
        float | None, Option("--duration", metavar="SECONDS", help="How long to show. [default: 1 on a page]")
    ] = None,
    maps: Annotated[
        list[str] | None, Option(metavar="FILE.xodr", help="An OpenDRIVE town's file, to draw its roads. Repeatable.")
    ] = None,
    animation: Annotated[
        Path | None, Option(metavar="FILE.gif", help="Write one clip as an animation instead of a page.")
    ] = None,
) -> None:
    """Write a page of pictures or an animation, and print its path."""
    from simgen.dataset.read.hub import local_path

    path = local_path(path)
    if is_benchmark(path):
        raise InputError(f"{path}: is a benchmark, but view shows clips; `simgen info` describes it")
    if animation and (out or maps or len(clips or ()) > 1):
        raise InputError("--animation shows one clip, and takes neither --out nor --maps")
    if results := inferred_results(path):
        from simgen.view.inferred import write_inferred_animation, write_inferred_preview
        from simgen.view.page import page_root

        if maps:
            raise InputError(f"{path}: holds a network's results, which have no route for --maps")
        file = expanded(animation) if animation else page_root(path, out)
        write = write_inferred_animation if animation else write_inferred_preview
        return print(write(path, results, file, names=clips or (), start_s=start_s, duration_s=duration_s).absolute())
    if animation:
        return _animate(path, clips or [], start_s, duration_s, expanded(animation))

    from simgen.runner.preview import preview
    from simgen.worlds.streets.world import StreetWorld

    world = StreetWorld()
    towns = [world.find_map(name) for name in maps or ()]
    page = preview(path, out, world=world, maps=towns, clips=clips or (), start_s=start_s, duration_s=duration_s)
    print(page.absolute())


def _animate(path: Path, clips: list[str], start_s: float | None, duration_s: float | None, file: Path) -> None:
    from simgen.view.animation import write_animation
    from simgen.view.excerpt import choose_shards, choose_window

    write_animation(choose_window(choose_shards(path, clips)[0], start_s, duration_s), file)
    print(file.absolute())
