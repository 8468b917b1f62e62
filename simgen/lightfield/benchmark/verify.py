"""Check every byte of a benchmark for ``simgen verify``."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from simgen.errors import DamagedDataError, SimgenError
from simgen.lightfield.benchmark.formats import benchmark_folder
from simgen.lightfield.benchmark.leaks import duplicates_across_splits
from simgen.lightfield.benchmark.manifest import manifest_path, read_benchmark

_ADVICE = "run the same `simgen convert` again"


def verify_benchmark(path: str | Path, progress: Callable[[list[Any]], Iterable[Any]] = iter) -> list[str]:
    """Return a line for each file that is missing, damaged or in no scene, and for each scene that is in two splits.

    Each line starts with the file. ``progress`` wraps the list of scenes, as ``tqdm`` does.
    """
    root = Path(path).absolute()
    try:
        benchmark = read_benchmark(root)
    except DamagedDataError as error:
        return [str(error)]
    folder = benchmark_folder(root, benchmark)
    problems: list[str] = []
    known: set[Path] = set()
    entries = {entry.key: entry for entry in benchmark.scenes}
    has_several_splits = len({entry.split for entry in benchmark.scenes}) > 1
    for entry in progress(list(benchmark.scenes)):
        try:
            known.update(files := folder.files(entry))
            if missing := [file for file in files if not file.is_file()]:
                problems.append(f"{missing[0]}: missing; {_ADVICE}")
            elif damaged := list(folder.problems(entry)):
                problems += [f"{problem}; delete it and {_ADVICE}" for problem in damaged]
            elif has_several_splits:
                entries[entry.key] = folder.with_fingerprints(entry)
        except SimgenError as error:
            problems.append(str(error))
    problems += [
        f"{manifest_path(root)}: {duplicate.key} and {entry.key} are the same scene, in two splits; "
        "convert into a new folder, without one of them"
        for entry, duplicate in duplicates_across_splits(entries.values())
    ]
    return problems + [f"{file}: belongs to no scene" for file in sorted(folder.stray_files(known))]
