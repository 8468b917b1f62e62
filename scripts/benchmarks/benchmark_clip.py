"""Bytes an event and peak memory of a full-size downtown clip, and of one ten times as long."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py

import simgen

SETTINGS = ["regions=1", "traffic.speed_m_s=10", "weather.time_of_day_h=11", "weather.visibility_m=4000"]
MAX_BYTES_PER_EVENT, MAX_MEMORY_GB, MAX_GROWTH = 3.0, 1.5, 0.10
RUSAGE_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


def generate(folder: Path, duration_s: float) -> tuple[float, float]:
    """Run the command line. Returns the seconds it took and the peak memory of its largest process in GB."""
    changes = [word for setting in [*SETTINGS, f"duration_s={duration_s}"] for word in ("--set", setting)]
    command = [sys.executable, "-m", "simgen", "run", "--maps", "downtown", "--out", str(folder), *changes]
    start_s = time.perf_counter()
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("the run failed")
    return time.perf_counter() - start_s, usage.ru_maxrss * RUSAGE_UNIT_BYTES / 1e9


def measure(folder: Path, duration_s: float) -> tuple[float, float]:
    """Print a row, and return bytes an event and peak memory. All of the file but its pictures counts as events."""
    seconds, memory_gb = generate(folder, duration_s)
    (path,) = simgen.open_dataset(folder).paths
    with h5py.File(path) as shard:
        events = sum(len(view["t"]) for view in shard["events"].values())
        pictures = sum(array.id.get_storage_size() for group in ("frames", "labels") for array in shard[group].values())
        pixels = len(shard["events"]) * shard.attrs["width"] * shard.attrs["height"]
        steps = shard.attrs["steps"]
    per_event = (path.stat().st_size - pictures) / events
    rate = events / pixels / duration_s
    print(f"| {duration_s:g} s | {seconds:.0f} s | {steps} | {rate:.1f} | {per_event:.2f} | {memory_gb:.3f} GB |")
    return per_event, memory_gb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration-s", type=float, default=0.1, help="of the shorter clip")
    duration_s = parser.parse_args().duration_s
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch, "compile"), 0.001)
        print("| Clip | Time | Steps | Events/px/s | Bytes an event | Peak memory |\n" + "|---" * 6 + "|")
        sizes, memories = zip(*(measure(Path(scratch, f"x{n}"), n * duration_s) for n in (1, 10)), strict=True)
    growth = memories[1] / memories[0] - 1
    targets = {
        f"At most {MAX_BYTES_PER_EVENT:g} bytes an event": max(sizes) <= MAX_BYTES_PER_EVENT,
        f"Under {MAX_MEMORY_GB:g} GB": max(memories) < MAX_MEMORY_GB,
        f"Memory within {MAX_GROWTH:.0%} at ten times the length ({growth:+.1%})": abs(growth) <= MAX_GROWTH,
    }
    for target, met in targets.items():
        print(f"{target}: {'met' if met else 'MISSED'}")
    raise SystemExit(not all(targets.values()))


if __name__ == "__main__":
    main()
