"""Measure what ``simgen label`` costs, beside the run that made the clip.

    python -m scripts.benchmarks.benchmark_labels

Each scenario's first clip is made at its full size, but shorter. Times are processor times of whole commands, with
start-up and building the scene. The exit status is 1 if depth at 50 Hz takes over 5% of the run.
"""

import argparse
import tempfile
from pathlib import Path

from scripts.benchmarks.measuring import run_simgen
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark

MAPS = {"lfe-syn": "downtown", "lfe-indoor": "office"}
RATES_HZ = {"depth": 50, "normals": 50, "displacement": 50, "boxes": 50, "imu": 1000}
MAX_SHARE = 0.05


def measure(folder: Path, scenario: str, duration_s: float) -> float:
    """Report a scenario's rows, and return the share that depth takes."""
    command = "run", scenario, "--maps", MAPS[scenario], "--set=regions=1"
    run_simgen(*command, "--out", f"{folder}-compile", "--set=duration_s=0.001", "--set=rig.rows=1")
    run_s = run_simgen(*command, "--out", folder, f"--set=duration_s={duration_s}").cpu_s
    report_row(f"Making {duration_s:g} s of `{MAPS[scenario]}`", f"{run_s:.0f} s")
    shares = {}
    for name, rate_hz in RATES_HZ.items():
        label_s = run_simgen("label", folder, "--rate", rate_hz, "--labels", name).cpu_s
        shares[name] = label_s / run_s
        report_row(f"Its `{name}` at {rate_hz} Hz", f"{label_s:.1f} s, or {shares[name]:.1%} of that")
    return shares["depth"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration-s", type=float, default=2.0)
    duration_s = parser.parse_args().duration_s
    with tempfile.TemporaryDirectory() as scratch:
        share = max(measure(Path(scratch, scenario), scenario, duration_s) for scenario in MAPS)
    report_target(f"Depth at 50 Hz in under {MAX_SHARE:.0%} of the run", share < MAX_SHARE)


if __name__ == "__main__":
    run_benchmark(main)
