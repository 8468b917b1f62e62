"""Run all the benchmarks, or the named ones, and write their figures into the table of docs/performance.md.

Run it from the clone's root on an idle machine. A benchmark that skips or fails keeps its earlier rows. The exit status
is 1 if one fails or misses a target.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from scripts.benchmarks.reporting import RESULT_VARIABLE, Result
from scripts.benchmarks.table import with_rows
from simgen import machine

PACKAGE = "scripts.benchmarks"
FOLDER = Path(__file__).parent
PAGE = FOLDER.parents[1] / "docs" / "performance.md"


def run(name: str) -> Result | None:
    """Run a benchmark in a process of its own, since many pin it to a core or patch modules. None means it failed."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.json")
        command = [sys.executable, "-m", f"{PACKAGE}.benchmark_{name}"]
        subprocess.run(command, env=os.environ | {RESULT_VARIABLE: str(path)}, check=False)
        return Result(**json.loads(path.read_text())) if path.exists() else None


def describe_machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):  # Only Linux has this file, and only x86 has the line.
        processor = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[0]
    return f"{machine.cores()} core{'s' * (machine.cores() > 1)} of {processor}"


def outcome(result: Result | None) -> str:
    if result is None:
        return "FAILED; its error is above"
    if result.skipped:
        return f"skipped, because {result.skipped}"
    return "; ".join([f"{len(result.rows)} rows", *(f"MISSED: {target}" for target in result.missed)])


def main(arguments: list[str] | None = None) -> int:
    known = sorted(path.stem.removeprefix("benchmark_") for path in FOLDER.glob("benchmark_*.py"))
    parser = argparse.ArgumentParser(prog=f"python -m {PACKAGE}", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    names = parser.parse_args(arguments).names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(known)}")
    lines, passed = [], True
    for name in names:
        print(f"\n== {name} ==", flush=True)
        start_s, result = time.monotonic(), run(name)
        # The page is written after each one, so that stopping a long run loses nothing.
        if result and result.rows and not result.skipped:
            page = with_rows(PAGE.read_text("utf-8"), name, describe_machine(), result.rows, known)
            PAGE.write_text(page, "utf-8")
        lines.append(f"{name} ({time.monotonic() - start_s:.0f} s): {outcome(result)}")
        passed &= result is not None and not result.missed
    print("", *lines, sep="\n")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
