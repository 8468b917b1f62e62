"""``simgen verify``: check every stored byte of a data set, a benchmark or a network's results."""

import sys
from functools import partial
from typing import Annotated

from typer import Option

from simgen.cli.shared import Data, inferred_results, is_benchmark
from simgen.errors import SimgenError


def verify(
    path: Data,
    part: Annotated[str | None, Option(metavar="I/N", help="Expect only the clips of `run --part I/N`.")] = None,
) -> None:
    """Read every byte, and list what is damaged, missing or useless."""
    from tqdm import tqdm

    from simgen.dataset.format.layout import find_shards
    from simgen.dataset.format.part import Part
    from simgen.dataset.read.hub import whole_path
    from simgen.dataset.summary import shortfall_notes
    from simgen.dataset.verify import VerifyReport, verify_in_detail
    from simgen.runner.folder.repair import flag_damaged, repair_advice

    share, progress = Part.parse(part), partial(tqdm, unit="file", leave=False, disable=None, file=sys.stderr)
    path, notes = whole_path(path), []
    if is_benchmark(path):
        from simgen.lightfield import verify_benchmark

        found = VerifyReport(verify_benchmark(path, progress))
    elif results := inferred_results(path):
        from simgen.lightfield.inferred_summary import verify_inferred

        found = VerifyReport(verify_inferred(path, results, progress))
    else:
        found = verify_in_detail(path, progress, share)
        notes = list(shortfall_notes([path] if path.is_file() else find_shards(path)))
    print("\n".join(found.problems) or f"{path}: {f'part {part} is ' if part else ''}complete and sound")
    for shard, reasons in found.useless.items():
        print(f"{shard}: valid but useless: {'; '.join(reasons)}")
    sys.stdout.writelines(f"{note}\n" for note in notes)
    if found.is_from_a_run:
        flag_damaged(path, found)
        sys.stdout.writelines(f"{line}\n" for line in repair_advice(path, found))
    if found.problems:
        raise SimgenError(f"{path}: problems found: {len(found.problems)}")
