"""Finding the scenes to convert, apart from what earlier conversions wrote."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from simgen.errors import InputError
from simgen.files.locks import lies_in
from simgen.lightfield.benchmark.manifest import is_benchmark
from simgen.lightfield.benchmark.summary import benchmark_files
from simgen.lightfield.scene import LightFieldScene, Reading
from simgen.lightfield.search import find_inputs


def scenes_to_convert(
    sources: Sequence[Path], out: Path, reading: Reading, splits: Collection[str] | None = None
) -> tuple[list[LightFieldScene], list[InputError]]:
    """The scenes, and an error for each one that cannot be read. ``out`` may lie in a source, if it holds no scene."""
    own_files = own_files_of(out)
    unreadable: list[InputError] = []
    scenes = find_inputs(sources, lambda path: os.path.realpath(path) in own_files, reading, splits, unreadable)
    # A later search would see only the benchmark there, and miss the scenes beside it.
    if any(lies_in(out, source) for source in sources) and (inside := [s for s in scenes if lies_in(s.path, out)]):
        raise InputError(f"{inside[0].path}: is a source, but lies in --out; give the benchmark a folder of its own")
    return scenes, unreadable


def own_files_of(out: Path) -> set[str]:
    """The real paths of the files that ``convert`` has written there, or is about to."""
    return set(map(os.path.realpath, benchmark_files(out))) if is_benchmark(out) else set()
