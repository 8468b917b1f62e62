"""How a benchmark reports its figures, so that ``python -m scripts.benchmarks`` can put them in the manual.

A benchmark is a module ``benchmark_NAME.py`` in this folder that needs no arguments::

    def main() -> None:
        checkout = peer_checkout("v2e")  # Or: if there is no card, skip("there is no CUDA card")
        ...
        report_row("Sensor `noisy`", "239 Mpx/s", peer="v2e: 9.2 Mpx/s", ratio=26.0)
        report_target("60 times as fast as v2e", ratio >= 60)

    if __name__ == "__main__":
        run_benchmark(main)

Its rows replace all of its earlier rows in docs/performance.md, unless it skips or fails. Targets, and whatever else it
prints, stay on the terminal.
"""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NoReturn

PEERS_VARIABLE = "SIMGEN_PEERS"
"""Names the folder that holds checkouts of the programs that simgen is compared with."""
RESULT_VARIABLE = "SIMGEN_BENCHMARK_RESULT"
"""Names the file in which a benchmark leaves its ``Result`` as JSON."""


@dataclass
class Result:
    rows: list[list[str]] = field(default_factory=list)
    """The cells of each row: job, figure, peer and ratio."""
    missed: list[str] = field(default_factory=list)
    skipped: str = ""
    """Why the benchmark did not run, if it did not."""


class _SkippedError(Exception):
    pass


_result = Result()


def report_row(job: str, figure: str, *, peer: str = "", ratio: float | None = None) -> None:
    """Report a row of the manual's table.

    ``figure`` has its unit, ``peer`` is another program's name and figure, and ``ratio`` is how many times as fast as
    the peer simgen is.
    """
    times = "" if ratio is None else f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x"
    _result.rows.append([job, figure, peer, times])
    print(f"{job}: {'; '.join(filter(None, (figure, peer, times)))}", flush=True)


def report_target(target: str, is_met: bool) -> bool:
    print(f"{target}: {'met' if is_met else 'MISSED'}", flush=True)
    if not is_met:
        _result.missed.append(target)
    return is_met


def skip(reason: str) -> NoReturn:
    """End the benchmark because this machine lacks something. The manual keeps its earlier rows."""
    raise _SkippedError(reason)


def peer_checkout(name: str) -> Path:
    """Return the checkout of a peer, such as ``BasicLFSR`` or ``v2e``, or skip the benchmark."""
    return _folder_in(PEERS_VARIABLE, name)


def reference_data(name: str) -> Path:
    """Return a folder of the public data that the tests marked ``reference`` read, or skip the benchmark."""
    return _folder_in("SIMGEN_REFERENCE_DATA", name)


def _folder_in(variable: str, name: str) -> Path:
    if not (parent := os.environ.get(variable)):
        skip(f"it needs {name}; set {variable} to a folder that holds it")
    if not (folder := Path(parent, name).absolute()).is_dir():
        skip(f"it needs {name}, and there is no folder {folder}")
    return folder


def run_benchmark(main: Callable[[], None]) -> NoReturn:
    """Run a benchmark as a program. The exit status is 1 if it fails or misses a target."""
    path = os.environ.pop(RESULT_VARIABLE, None)
    try:
        main()
    except _SkippedError as reason:
        _result.skipped = str(reason)
        print(f"Skipped: {reason}")
    if path:
        Path(path).write_text(json.dumps(asdict(_result)))
    sys.exit(bool(_result.missed))
