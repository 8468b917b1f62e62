"""Check that training on live clips keeps its memory flat, and outlives a producer that is killed.

    python -m scripts.benchmarks.benchmark_live [--clips N]

It trains EPIT on a tiny ``lf-near`` with a buffer of two clips, so that the buffer turns over as often in minutes as it
would in hours at full size. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from scripts.benchmarks.measuring import print_header, print_row
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark
from simgen.live.folder import PLACE_VARIABLE

LARGEST_GROWTH = 1.02
STEPS_PER_CLIP = 2
BATCH = 4
CHANGES = (
    "scenario.maps=[shapes, layers, mobiles]",
    "scenario.rig={rows: 3, cols: 3, width: 48, height: 48}",
    f"live={{buffer_clips: 2, samples_per_clip: {STEPS_PER_CLIP * BATCH}}}",
    f"schedule.batch={BATCH}",
    "loop.checkpoint_every=10",
)


def watch(trainer: psutil.Popen, run: Path, memory: Path) -> tuple[dict[int, list[float]], bool]:
    """Return the MB of the trainer, the supervisor and the buffer by clips drawn, and whether a producer was killed."""
    readings: dict[int, list[float]] = {}
    has_killed = False
    while trainer.poll() is None:
        time.sleep(0.5)
        with suppress(psutil.Error, OSError, ValueError):  # Processes and files come and go.
            clips, (supervisor,) = (
                json.loads((run / "run.json").read_text())["data"]["live"]["clips"],
                trainer.children(),
            )
            sizes = [trainer.memory_info().rss, supervisor.memory_info().rss]
            sizes.append(sum(path.stat().st_size for path in memory.rglob("*")))
            readings[clips] = [size / 1e6 for size in sizes]
            if clips > 2 and not has_killed and (producers := supervisor.children()):
                producers[0].kill()
                has_killed = True
    return readings, has_killed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=40, help="how many clips to draw, from 16")
    clips = parser.parse_args().clips
    with tempfile.TemporaryDirectory() as run, tempfile.TemporaryDirectory() as memory:
        command = [sys.executable, "-m", "simgen", "train", "epit", "scenario:lf-near", "--out", run, "--producers=1"]
        command += [f"--steps={clips * STEPS_PER_CLIP}", *(f"--set={change}" for change in CHANGES)]
        trainer = psutil.Popen(command, env=os.environ | {PLACE_VARIABLE: memory}, stdin=subprocess.DEVNULL)
        readings, has_killed = watch(trainer, Path(run), Path(memory))
        is_clean = not any(Path(memory).iterdir())
    if trainer.returncode:
        raise SystemExit(1)

    print_header("Clips drawn", "Trainer, MB", "Supervisor, MB", "Buffer, MB")
    quarters = np.array_split(sorted(readings), 4)
    medians = [np.median([readings[number] for number in quarter], axis=0) for quarter in quarters]
    for quarter, sizes_mb in zip(quarters, medians, strict=True):
        print_row(f"{quarter[0]} to {quarter[-1]}", *(f"{size_mb:.1f}" for size_mb in sizes_mb))
    growth = medians[3].sum() / medians[1].sum()
    for process, sizes_mb in zip(
        ("The trainer", "The producers' supervisor", "The buffer"), np.transpose(medians), strict=True
    ):
        report_row(f"{process}, over {clips} live clips", f"{sizes_mb.min():.1f} to {sizes_mb.max():.1f} MB")
    report_target(f"Last over second quarter within {LARGEST_GROWTH} ({growth:.3f})", growth <= LARGEST_GROWTH)
    report_target("Finished after a producer was killed, and left no clip behind", has_killed and is_clean)


if __name__ == "__main__":
    run_benchmark(main)
