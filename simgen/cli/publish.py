"""``simgen publish``: write a card for a folder, and upload it to the Hugging Face Hub."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simgen.cli.shared import suggest


def publish(
    folder: Annotated[Path, Argument(metavar="DIR", help="A data set, a benchmark or a training run.")],
    repo: Annotated[str | None, Option(metavar="OWNER/NAME", help="Upload to this Hugging Face repository.")] = None,
    public: Annotated[bool, Option("--public", help="Let everyone see it. [default: private]")] = False,
    splits: Annotated[list[str] | None, Option(metavar="A,B", help="Only these splits.")] = None,
    maps: Annotated[list[str] | None, Option(metavar="A,B", help="Only these maps, or a benchmark's sets.")] = None,
    partial: Annotated[bool, Option("--partial", help="Publish the finished clips of an unfinished run.")] = False,
    sources: Annotated[
        list[Path] | None, Option("--source", metavar="FILE", help="Include the run's script or .xodr. Repeatable.")
    ] = None,
    tag: Annotated[str | None, Option(metavar="NAME", help="[default: v and the version in about.yaml]")] = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite and drop parts that are published.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Write the card and state the size; send nothing.")] = False,
) -> None:
    """Verify, write a card with index and checksums, and with --repo upload."""
    import simgen.publish

    simgen.publish.publish(
        folder,
        repo,
        public=public,
        splits=splits or (),
        maps=maps or (),
        partial_run=partial,
        sources=sources or (),
        tag=tag,
        replace=replace,
        dry_run=dry_run,
    )
    if not repo:
        suggest("publish", folder, "--repo", "OWNER/NAME")
